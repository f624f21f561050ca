#!/bin/bash
# nvptx-extract takes images, fatbins and host programs apart, and the other tools read them too.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"
cp "$T"/extract/*.{fatbin,ptx} .

object a.o T:first
object b.o T:second K:kernel
nvptx-ld a.o b.o -o image
is '--list' "$(nvptx-extract --list image | tr -s ' \t' ' ')" "number bytes target version module
 1 $(wc -c <a.o) sm_52 6.3 image[1] (defines first)
 2 $(wc -c <b.o) sm_52 6.3 image[2] (defines second)"
ok 'one module, from a pipe' cmp b.o <(nvptx-extract --module=2 < <(cat image))
ok 'all into a folder' eval 'nvptx-extract -d out/parts image && cmp a.o out/parts/1.ptx && cmp b.o out/parts/2.ptx'
ar qcS lib.a a.o b.o
ok 'an archive' cmp image <(nvptx-extract lib.a)
fails 'a number that is not there' 1 'image: there is no module 3; the last is 2' nvptx-extract -n 3 image
fails 'two ways at once' 1 'give only one of' nvptx-extract -l -n 1 image
fails 'the output is not the input' 1 'is also the input' nvptx-extract -d out/parts out/parts/1.ptx
: >empty
fails 'an empty file' 1 'empty: it holds no PTX' nvptx-extract empty

# code: standard input less its blank lines, of which fatbinary adds some.
code() {
  tr '\0' '\n' | grep .
}
for kind in plain zstd lz4 grouped; do
  is "a $kind fatbin" "$(nvptx-extract --all $kind.fatbin | code)" "$(cat sm_80.ptx sm_75.ptx)"
done
try nvptx-extract zstd.fatbin
is 'by default, the oldest target' "$(code <<<"$out")" "$(cat sm_75.ptx)"
has 'and a word about the rest' "$err" 'took 1 of 2 modules' '--all'
is '-m takes the newest that the GPU runs' "$(nvptx-extract -m sm_86 zstd.fatbin 2>&1 | code)" "$(cat sm_80.ptx)"
fails 'a GPU that runs none' 1 'zstd.fatbin[2] (defines idle): it needs sm_75 or later' nvptx-extract -m sm_70 zstd.fatbin
fails 'machine code only' 1 'machine-code.fatbin: it holds no PTX, only machine code for sm_75' nvptx-extract machine-code.fatbin

# damaged FILE OFFSET BYTES
damaged() {
  cp "$1" damaged
  printf '%b' "$3" | dd of=damaged bs=1 seek="$2" conv=notrunc status=none
  nvptx-extract damaged
}
fails 'a fatbin that is cut short' 1 'it is cut short of its' nvptx-extract <(head -c 100 lz4.fatbin)
fails 'an entry that is too long' 1 'at its byte 16: the entry does not fit' damaged lz4.fatbin 27 '\1'
fails 'a bomb' 1 'it expands past the limit of 1073741824 bytes' damaged lz4.fatbin 76 '\1'
fails 'a wrong size' 1 'does not expand to the' damaged grouped.fatbin 74 '\1'
fails 'damaged data' 1 'the compressed data is damaged' damaged lz4.fatbin 96 '\0\0\0\0'
fails 'an unknown compression' 1 'neither zstd nor LZ4' damaged lz4.fatbin 57 '\20'
for kind in 0 2 10; do
  fails "PTX whose kind has become \\$kind" 1 'at its byte 16: the entry holds PTX, but its kind is' damaged zstd.fatbin 16 "\\0$kind"
done
fails 'an entry of zeros' 1 'at its byte 16: the entry is empty' damaged plain.fatbin 96 "$(printf '\\0%.0s' {1..120})"

if ! command -v cc >/dev/null; then
  skip 'needs cc, to make host programs'
  finish
  exit
fi

# host NAME SECTION FILE...: a program with these files in a section, after some other strings.
host() {
  {
    printf '%s\n' 'const char *strings[] = {".version 7.8\n.target sm_75\n", ".version %d.%d", "x.version"};'
    echo 'int main (void) { return 0; }'
    for file in "${@:3}"; do
      printf '%s\n' "__asm__ (\".pushsection $2,\\\"a\\\"; .balign 8; .incbin \\\"$file\\\"; .byte 0; .popsection\");"
    done
  } >"$1.c"
  cc "$1.c" -o "$1"
}
host gcc-like .rodata a.o b.o
cc -c gcc-like.c -o gcc-like.o
cc -shared -fPIC gcc-like.c -o gcc-like.so
cc -s gcc-like.c -o stripped
# No table of sections: its offset, and its count with the index of its names.
cp stripped bare
head -c 8 /dev/zero | dd of=bare bs=1 seek=40 conv=notrunc status=none
head -c 4 /dev/zero | dd of=bare bs=1 seek=60 conv=notrunc status=none
for file in gcc-like gcc-like.o gcc-like.so stripped bare; do
  ok "the modules of $file" cmp image <(nvptx-extract $file)
done
ok 'and of a pipe' cmp image <(nvptx-extract < <(cat stripped))
host none .rodata
fails 'a program without PTX' 1 'none: this is a host ELF object, and it holds no PTX' nvptx-extract none
cc -c none.c -o none.o
ar qcS libhost.a none.o gcc-like.o
ar qcST libthin.a none.o gcc-like.o
for file in libhost.a libthin.a; do
  has "a static library, $file" "$(nvptx-extract -l $file)" "$file(gcc-like.o)[2] (defines second)"
done
fails 'a program that is cut short' 1 'a damaged one' nvptx-extract <(head -c 2000 stripped)

host cuda-like .nv_fatbin lz4.fatbin machine-code.fatbin zstd.fatbin
try nvptx-extract -l cuda-like
is 'several fatbins' "$(cut -f 3 <<<"$out" | paste -sd ' ')" 'target sm_80 sm_75 sm_80 sm_75'
is 'machine code that has its PTX elsewhere draws no warning' "$status$err" 0
host lacking .rodata machine-code.fatbin a.o
has 'any other does' "$(nvptx-extract -l lacking 2>&1)" 'only machine code in 1 of its fatbins'
host rust-like .rodata grouped.fatbin a.o
is 'a fatbin among other data' "$(nvptx-extract -l rust-like | cut -f 3 | paste -sd ' ')" 'target sm_80 sm_75 sm_52'

is 'nm reads a host program' "$(nvptx-nm stripped)" "$(nvptx-nm image)"
is 'and a library by member' "$(nvptx-nm -A libhost.a | cut -d ' ' -f 1,3 | sed 's/:0* / /' | paste -sd ,)" \
  'libhost.a:gcc-like.o first,libhost.a:gcc-like.o kernel,libhost.a:gcc-like.o second'
has 'arch names a module as --list does' "$(nvptx-arch cuda-like)" 'sm_75' 'cuda-like[2]'
fails 'ld refuses it, and names the cure' 1 $'this is a host ELF object, not PTX\n  hint: nvptx-extract writes' nvptx-ld stripped
fails 'also in a thin archive' 1 'this is a host ELF object' nvptx-ld a.o libthin.a
finish
