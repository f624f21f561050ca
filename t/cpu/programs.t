#!/bin/bash
# Each program, kernel and table of edge values gives its results, interpreted and compiled.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
export NVPTX_RUN_DEVICE=cpu

for file in "$T"/cpu/programs/*.ptx "$T"/cpu/edges/*.txt; do
  image_of "$file" >image
  output_of "$file" >expected
  for native in never always; do
    NVPTX_CPU_NATIVE=$native nvptx-run --timeout=60 -L "$(lanes_of "$file")" image >output 2>&1 ||
      echo "exit status $?" >>output
    ok "${file#"$T"/cpu/}, native code $native" diff expected output
  done
done

for file in "$T"/cpu/kernels/*.ptx; do
  while IFS='|' read -r line expected; do
    read -ra words <<<"$line"
    for way in 'never --threads=1' 'never --threads=4' 'always --threads=4'; do
      NVPTX_CPU_NATIVE=${way% *} try nvptx-launch --timeout=60 "${way#* }" "$file" "${words[@]}"
      is "${file##*/}: $line, native code $way" "$status $(in_runs <<<"$out")$err" "0 $expected"
    done
  done < <(launches_of "$file")
done

for file in "$T"/cpu/cases/*.ptx; do
  for native in never always; do
    NVPTX_CPU_NATIVE=$native ok "${file#"$T"/cpu/}, native code $native" nvptx-run "$file"
  done
done

{ printf '\xef\xbb\xbf' && image_of "$T/cpu/programs/calls.ptx" | sed 's/$/\r/' | head -c -2; } >image
is "CRLF, a byte-order mark and no last newline change nothing" "$(nvptx-run image)" \
  "$(output_of "$T/cpu/programs/calls.ptx")"

module '.extern .func (.param .b32 n) vprintf (.param .b64 f, .param .b64 a);
'"$(c_string format '%s %s %p\n')"'
.entry __main (.param .u64 status, .param .u32 argc, .param .u64 argv) {
  .reg .b64 %a, %b; .reg .b32 %r;
  ld.param.u64 %a, [argv]; cvta.global.u64 %b, format; call (%r), vprintf, (%b, %a);
  ld.param.u64 %a, [status]; ld.param.u32 %r, [argc]; st.u32 [%a], %r;
}' >image
try nvptx-run image 'two words'
is "the kernel gets argc and argv, and gives the status" "$status $out" "2 image two words (nil)"

with_test 'mov.u64 %a, %clock64; L: add.u32 %r, %r, 1; setp.lt.u32 %p, %r, 99999; @%p bra L;
  mov.u64 %v, %globaltimer; call show, (%v); setp.le.u64 %p, %v, %a; @%p trap;' >image
try env NVPTX_CPU_NATIVE=never nvptx-run image
is "the clock advances, the same way in every run" "$status $out" "0 $(nvptx-run image)"
finish
