#!/bin/bash
# A failed link says who needs what, and what to do.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

mkdir -p lib/mgomp
object main.o U:_Z3addii U:helper U:spare U:lock T:main:_Z3addii,helper T:other:_Z3addii
object helper.o U:lock U:hidden T:helper:lock,hidden
object lock.o T:lock
object static.o t:hidden
ar qcS lib/libhelp.a helper.o
ar qcS lib/liblock.a lock.o

try nvptx-ld main.o static.o -Llib -lhelp -o out
is 'every unresolved symbol, in one run' "$err" "nvptx-ld: unresolved symbol _Z3addii (add(int, int))
  referenced by main.o, in main, other
nvptx-ld: unresolved symbol spare
  referenced by main.o, which declares it without using it
nvptx-ld: unresolved symbol lock
  referenced by main.o, which declares it without using it
  referenced by lib/libhelp.a(helper.o), in helper
  defined in lib/liblock.a, which is not on the command line
  hint: add -llock (with GCC offloading: -foffload-options=nvptx-none=-llock)
nvptx-ld: unresolved symbol hidden
  referenced by lib/libhelp.a(helper.o), in helper
  static.o defines it, but as a static that other modules cannot see
nvptx-ld: build again with: -llock"
is 'it exits 1 and leaves no file' "$status $(find . -name out)" '1 '

try nvptx-ld --warn-unresolved-symbols helper.o -o out
has '--warn-unresolved-symbols' "$status $(definitions <out) $err" '0 helper nvptx-ld: warning: unresolved symbol lock'

object omp.o U:__nvptx_uni T:region:__nvptx_uni
try nvptx-ld omp.o -Llib -lhelp
has '-mgomp code with plain libraries' "$err" 'omp.o is -mgomp code, and the libraries are not' '-Llib/mgomp'
object crt0.o D:__nvptx_uni
object team.o U:__nvptx_uni U:team
try nvptx-ld crt0.o team.o -Llib -lhelp
has 'also when only other symbols are missing' "$err" 'unresolved symbol team' 'team.o is -mgomp code'
ar qcS lib/mgomp/libhelp.a omp.o
try nvptx-ld crt0.o team.o -Llib/mgomp -lhelp
lacks 'but not with mgomp libraries' "$err" -mgomp

object again.o T:first T:lock
try nvptx-ld lock.o again.o
is 'duplicates name both places' "$err" "nvptx-ld: multiple definitions of 'lock'
  first defined in lock.o:6
  defined again in again.o:11"
object malloc.o T:malloc
fails "the driver's functions can't be defined again" 1 'first defined by the CUDA driver' nvptx-ld malloc.o
fails 'a missing library' 1 $'cannot find -lnone: no libnone.a in the -L folders\n  searched lib' nvptx-ld lock.o -Llib -lnone
fails 'a plain file name is not searched for' 1 'cannot read liblock.a' nvptx-ld -Llib liblock.a
fails 'every missing file' 1 $'x.o: No such file or directory\nnvptx-ld: cannot read y.o' nvptx-ld x.o y.o

sed 's/size 64/size 32/' static.o >narrow.o
fails 'address sizes' 1 $'lock.o has 64-bit addresses\n  narrow.o has 32-bit' nvptx-ld lock.o narrow.o

elf() {
  printf '\177ELF\2\1\1\0\0\0\0\0\0\0\0\0\1\0%b\0%s' "$1" "${2:-}"
}
elf '\076' >host.o
elf '\276' >gpu.cubin
elf '\076' .gnu.lto_main >lto.o
printf 'BC\300\336' >llvm.bc
ar qcS libhost.a host.o
for tool in ld nm 'as --no-verify'; do
  for case in 'host.o:a host ELF object' 'gpu.cubin:a cubin' 'lto.o:GCC LTO bytecode' 'llvm.bc:LLVM bitcode'; do
    # shellcheck disable=SC2086 # the tool's words
    fails "$tool names ${case#*:}" 1 "${case%:*}: this is ${case#*:}" nvptx-$tool "${case%:*}"
  done
done
fails 'also in an archive' 1 'libhost.a(host.o): this is a host ELF object' nvptx-ld lock.o libhost.a
fails 'and in a stream' 1 ':11: this is a host ELF object' nvptx-ld < <(cat lock.o host.o)

printf '// BEGIN GLOBAL VAR DECL: a\033[2Jb\n.extern .global .u8 a;\n' >escape.o
fails 'control characters in a name are escaped' 1 'unresolved symbol a\u{1b}[2Jb' nvptx-ld escape.o
finish
