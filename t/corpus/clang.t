#!/bin/bash
# Clang's code links with GCC's start-up code and newlib, and nvlink takes the result.
. "$(dirname "$0")/../lib.sh"
. "$T/ld/lib.sh"
need_peers corpus cuda13
need_commands clang-19
lib=$PEERS/corpus/lib
libraries=("$lib/crt0.o" -L"$lib" -lm -lgcc -lc)

# compile SOURCE OBJECT [OPTION...]
compile() {
  clang-19 --target=nvptx64-nvidia-cuda -march=sm_75 -Xclang -target-feature -Xclang +ptx78 -nogpulib -fno-builtin \
    -O2 -S "$1" -o "$2" "${@:3}"
}

for case in clang-constructor:0 weak-undefined:3 clang-calls-newlib:0; do
  compile "$T/ld/${case%:*}.c" "${case%:*}.o"
  exits "${case%:*}" "${case#*:}" "${case%:*}.o" "${libraries[@]}"
done
exits 'constructors under --gc-sections' 0 --gc-sections clang-constructor.o "${libraries[@]}"
echo 'int hook (void) { return 11; }' >hook.c
compile hook.c hook.o
exits 'a weak reference with a definition' 11 weak-undefined.o hook.o "${libraries[@]}"

for file in 1 2; do
  cat >order$file.c <<END
int putchar (int);
__attribute__ ((constructor (30$file))) static void late (void) { putchar ('b' + $file); }
__attribute__ ((constructor (20$file))) static void early (void) { putchar ('a' + $file - 1); }
__attribute__ ((destructor (20$file))) static void last (void) { putchar ($file == 1 ? '\n' : 'z'); }
__attribute__ ((weak)) int main (int argc, char **argv) { putchar ('-'); return 0; }
END
  compile order$file.c order$file.o
done
exits 'priorities, and destructors' $'abcd-z\n0' order2.o order1.o "${libraries[@]}"

compile "$T/ld/dotted-name.c" dotted.s -O0 -g
ok 'the assembler makes a usable object of dotted names' nvptx-as --verify --cuda-path="$PEERS/cuda13" dotted.s -o dotted.o
exits 'and so does the linker' $'main\nhi\n0' dotted.s "${libraries[@]}"

try nvptx-ld --merge "$PEERS"/corpus/llvm/{main,total}-g.ptx -o merged
has 'two modules with DWARF merge, with a warning' "$status $err" '0 nvptx-ld: warning: --merge keeps the DWARF of'
is 'and run' "$(nvptx-run --device=cpu merged)" "$(cat "$PEERS/corpus/llvm/main.stdout")"
is 'with the lines of both' "$(grep -c '^\.file.*\(main\|total\)\.c"' merged)" 2
ptxas_takes 'for a debugger' merged -g
compile order1.c order1.o -g -O0
nvptx-ld --merge order2.o order1.o "${libraries[@]}" -o merged
ptxas_takes 'DWARF that describes an overridden function' merged -g

try nvptx-ld "$T/ld/child-launch.ptx" -L"$PEERS/cuda13/lib" -lcudadevrt
has 'libcudadevrt.a' "$status $err" '1 ' 'machine code for nvlink or the driver to add' '--ignore-unresolved-symbol=NAME'
nvptx-ld "$T/ld/child-launch.ptx" --merge --ignore-unresolved-symbol=__cudaCDP2LaunchDeviceV2 -o child.ptx
"$PEERS/cuda13/bin/ptxas" -c --gpu-name sm_75 child.ptx -o child.cubin
ok 'and that advice works' "$PEERS/cuda13/bin/nvlink" -arch sm_75 child.cubin -L"$PEERS/cuda13/lib" -lcudadevrt -o child
finish
