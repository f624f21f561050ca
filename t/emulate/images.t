#!/bin/bash
# What the driver takes as an image: kinds of input, a fatbin's entries, and objects and archives.
. "$(dirname "$0")/../lib.sh"
. "$T/driver/lib.sh"
need_commands ar
build_client images || exit
CUBIN=0 PTX=1 FATBIN=2 OBJECT=3 LIBRARY=4

loaded() { IMAGE=$1 nvptx-emulate "${@:2}" ./images load 2>&1; }
linked() { INPUTS=$* nvptx-emulate ./images load 2>&1; }
module() { printf '.version 7.8\n.target sm_75\n.address_size 64\n%s\n' "$1"; }
numbered() { module ".visible .global .u32 built_for = $1;"; }

# fatbin KIND:ARCHITECTURE:FILE...: the kind 1 is PTX, and 2 is machine code.
fatbin() {
  perl -e 'for (@ARGV) {
      my ($kind, $architecture, $path) = split /:/;
      my $text = `cat $path`;
      $text .= "\0" x (8 - length($text) % 8);
      $all .= pack("vvVQ<x12Vx32", $kind, 0x101, 64, length $text, $architecture) . $text;
    }
    print pack("VvvQ<", 0xba55ed50, 1, 16, length $all), $all' "$@"
}

# object NAME TEXT: NAME.o, as nvcc -dc would make it of this PTX.
object() {
  module "$2" >"$1.ptx" && fatbin "1:75:$1.ptx" >"$1.fatbin" &&
    printf '.section __nv_relfatbin,"a"\n.incbin "%s"\n' "$1.fatbin" | cc -c -xassembler - -o "$1.o"
}

numbered 1 >one.ptx
numbered 2 >two.ptx
{ module '' && printf '\0' && cat one.ptx; } >both
has 'a file ends at its first NUL' "$(loaded both)" 'only up to the first NUL' --merge CUDA_ERROR_NOT_FOUND
has "and so does the linker's input" "$(linked $PTX both)" CUDA_ERROR_NOT_FOUND

fatbin 1:75:one.ptx 1:75:two.ptx >equals
is 'the linker takes each kind by its name' "$(linked $PTX one.ptx) $(linked $FATBIN equals)" '1 1'
has 'PTX is no cubin' "$(linked $CUBIN one.ptx)" 'one.ptx: the input is given as a cubin' CUDA_ERROR_INVALID_IMAGE
has 'nor a fatbin' "$(linked $FATBIN one.ptx)" CUDA_ERROR_INVALID_IMAGE
has 'and a fatbin is no PTX' "$(linked $PTX equals)" 'given as PTX, and is a fatbin' CUDA_ERROR_INVALID_PTX
is 'an unknown kind' "$(linked 6 one.ptx)" CUDA_ERROR_INVALID_VALUE

is "the first of a fatbin's equals" "$(loaded equals)" 1
fatbin 1:90:one.ptx >labelled
has "an entry's header counts" "$(loaded labelled --arch=sm_80)" CUDA_ERROR_NO_BINARY_FOR_GPU
printf '\177ELF' >cubin
fatbin 1:75:one.ptx 2:80:cubin >mixed
has '--trace says what a GPU would run' "$(loaded mixed --trace --arch=sm_86)" \
  "mixed: an sm_86 would run the fatbin's machine code for sm_80; the CPU device runs its PTX for sm_75"
lacks 'which is not the code of another generation' "$(loaded mixed --trace --arch=sm_90)" 'machine code'

module '.extern .func g; .visible .func f { call g; } .visible .global .u32 built_for = 3;' >needy.ptx
has 'a module by itself may lack no function' "$(loaded needy.ptx)" 'unresolved symbol g' CUDA_ERROR_INVALID_PTX
is 'while the linker minds only those that a kernel needs' "$(linked $PTX needy.ptx)" 3
sed 's/7.8/99.0/' one.ptx >future.ptx
has 'a version from the future' "$(loaded future.ptx)" 'PTX 99.0 is not known' CUDA_ERROR_UNSUPPORTED_PTX_VERSION
module '.func never { add.u32; }' >bad.ptx
has 'a mistake in a function that never runs' "$(loaded bad.ptx)" 'bad.ptx:4: ' CUDA_ERROR_INVALID_PTX
{ cat one.ptx && echo '// résumé'; } >comment.ptx
is 'a comment may have any characters' "$(loaded comment.ptx)" 1
{ cat one.ptx && echo '.file 1 "résumé.c"'; } >string.ptx
has 'and a string may not' "$(loaded string.ptx)" 'string.ptx:5: ' 'is not ASCII' CUDA_ERROR_INVALID_PTX

object user '.extern .func f; .visible .entry k { call f; }'
object f '.extern .func g; .visible .func f { call g; }'
object g '.visible .func g { ret; } .visible .global .u32 built_for = 7;'
object again '.visible .entry k { ret; }'
echo 'int host;' | cc -c -xc - -o host.o
ar rc library.a g.o again.o host.o f.o
is 'objects link' "$(linked $OBJECT user.o $OBJECT f.o $OBJECT g.o)" 7
is 'an archive gives the members that are needed, and no others' "$(linked $LIBRARY library.a $PTX user.ptx)" 7
has 'an object without device code' "$(linked $OBJECT host.o)" 'nvcc -dc' CUDA_ERROR_NO_BINARY_FOR_GPU
has 'an object is no module' "$(loaded g.o)" 'only the linker takes' CUDA_ERROR_INVALID_IMAGE
head -c 100 g.o >cut.o
has 'a damaged one' "$(linked $OBJECT cut.o)" 'cut.o: the object is damaged' CUDA_ERROR_INVALID_IMAGE
head -c 300 library.a >cut.a
has 'and a damaged archive' "$(linked $LIBRARY cut.a)" 'cut.a: the archive is damaged' CUDA_ERROR_INVALID_IMAGE
finish
