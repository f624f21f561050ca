#!/bin/bash
# nvptx-verify: its inputs, its output, --arch, --resources and --link.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"
. "$T/verify/lib.sh"
need_commands ar jq

ptx >good.o
ptx sm_52 7.8 WRONG >small.o
{ ptx sm_75 7.8 WRONG && yes '// padding' | head -n 100; } >large.o
: >empty.o
{ cat good.o && printf '\0\0' && module T:f && printf '\0'; } >image

try nvptx-verify good.o empty.o image
is 'files pass in silence' "$status:$out:$err" 0::
ok 'standard input is passed on unchanged' cmp image <(nvptx-verify <image)
ok 'from a pipe too' cmp image <(nvptx-verify good.o - < <(cat image))
fails 'but not after a failure' 1 '<stdin>[2]:6: error' nvptx-verify < <(cat good.o small.o)
fails 'an empty pipe' 1 'the input is empty' nvptx-verify < <(:)
fails 'a missing file' 1 'cannot read nowhere.o' nvptx-verify good.o nowhere.o
sed 's/$/\r/; 1s/^/\xef\xbb\xbf/' good.o >windows.o
silent 'a byte-order mark and CRLF' nvptx-verify windows.o

ar rc lib.a good.o small.o
ptx sm_100 8.5 >new.o
printf '.global .u32 x;\n' >headless.o
try nvptx-verify small.o nowhere.o headless.o lib.a new.o large.o
is 'all failures, in input order' "$status $(sed -n 's/^nvptx-verify: \([^:]*\):.*/\1/p' <<<"$err" | uniq | xargs)" \
  '1 small.o cannot read nowhere.o headless.o lib.a(small.o) new.o large.o'
has 'what cannot be checked is one' "$err" 'new.o: not able to verify it: sm_100 is newer than'

calls >/dev/null
silent '--arch' nvptx-verify --arch sm_80,sm_90 --arch=sm_80 good.o
is 'checks each once' "$(calls | grep -o 'sm_[0-9]*' | sort | xargs)" 'sm_80 sm_90'
fails 'one below the target' 1 'good.o: code for sm_75 cannot be compiled for sm_52' nvptx-verify --arch sm_52 good.o
fails 'a bad list' 1 "invalid value 'sm_80,,' for '--arch'" nvptx-verify --arch sm_80,, good.o
try nvptx-verify --arch sm_52,sm_61 small.o
is 'one stand-in for two gives one report' "$(grep -c 'error: faux' <<<"$err")" 1

module K:zeta K:_Z5alphav T:f >kernels.o
try nvptx-verify --resources <kernels.o
is '--resources prints a table in place of the input' "$out$err" "\
KERNEL     ARCH   REGISTERS  SPILL-ST  SPILL-LD  STACK  SHARED  CONSTANT  MODULE-CONST  MODULE
zeta       sm_75         75         8        12     24     256       360            64  <stdin>
_Z5alphav  sm_75         75         8        12     24     256       360            64  <stdin>  alpha()"
is '--json' "$(nvptx-verify --resources --json --arch=sm_80,sm_90 kernels.o | jq -c '.kernels | length, .[3]')" '4
{"architecture":"sm_90","constant_bytes":360,"demangled":"alpha()","module":"kernels.o",'\
'"module_constant_bytes":64,"name":"_Z5alphav","registers":90,"shared_bytes":256,"spill_load_bytes":12,'\
'"spill_store_bytes":8,"stack_bytes":24}'
cp good.o $'a\e\xc2\x9b.o'
has 'names are escaped in JSON' "$(nvptx-verify --json $'a\e\xc2\x9b.o')" '"a\u001b\u009b.o"'
has 'and in the table' "$(nvptx-verify --resources $'a\e\xc2\x9b.o')" 'a\u{1b}\u{9b}.o'
module U:f K:k:f >caller.o
calls >/dev/null
nvptx-verify --resources --arch=sm_80 good.o >/dev/null
lacks 'a module that needs no other is compiled whole' "$(calls)" '-c '
try nvptx-verify --resources --arch=sm_80 caller.o
has 'and any other as a part, optimized' "$(calls)|" '-c ' 'sm_80 -v|'

has 'with a warning' "$err" 'caller.o: warning: k calls f in another module' --link
module U:_Z3farv U:vprintf t:near:near,_Z3farv K:indirect:near K:alone:vprintf >mixed.o
is 'for just the kernels that reach another module' "$(nvptx-verify --resources mixed.o 2>&1 >/dev/null | cut -d , -f 1)" \
  'nvptx-verify: mixed.o: warning: indirect calls _Z3farv (far()) in another module'

if ! nvptx-verify --link good.o 2>&1 | grep 'there is no nvlink' >/dev/null; then
  skip 'a real linker is installed'
else
  fails '--link without a linker' 1 'not able to link' nvptx-verify --link good.o
fi
cp "$T/verify/nvlink" standin/
module T:f:RECURSIVE >callee.o
module T:f:MISMATCH >mismatch.o
calls >/dev/null
silent '--link' nvptx-verify --link caller.o empty.o callee.o
has 'uses an architecture that both tools have' "$(calls)" 'nvlink -o linked -arch=sm_80 0.cubin 1.cubin'
fails 'a mismatch' 1 "Prototype doesn't match for 'f' in 'mismatch.o'" nvptx-verify --link caller.o mismatch.o
has 'names the other side' "$err" 'f is declared in caller.o'
try nvptx-verify --link --json caller.o callee.o
is "the linker's figures count the callees" \
  "$(jq -c '.kernels[] | [.registers, .stack_bytes, .shared_bytes, .spill_store_bytes]' <<<"$out")" '[99,4000,512,8]'
has 'with its doubt about the stack' "$err" 'cannot be statically determined'
lacks 'and no other warning' "$err" 'another module'
calls >/dev/null
fails 'a bad module' 1 'small.o:6: error' nvptx-verify --link good.o small.o
lacks 'is not linked' "$(calls)" 'nvlink -o'
fails 'a linker that is too old' 1 'takes no code from' env STANDIN_OLD_LINKER=1 nvptx-verify --link good.o
fails 'tools with nothing in common' 1 'share no architecture' env STANDIN_ARCHS=sm_75 nvptx-verify --link good.o
ptx sm_75 7.8 exit 32 >narrow.o
fails 'two address sizes' 1 'good.o has 64-bit addresses, and narrow.o has 32-bit' nvptx-verify --link good.o narrow.o
printf '.version 7.8\n.target sm_75\n.global .u8 v;\n' >unsized.o
calls >/dev/null
ok 'a module that states no address size links' nvptx-verify --link unsized.o good.o
ok 'and is checked in an image' nvptx-verify <(nvptx-ld good.o unsized.o)
lacks 'with the size of the others' "$(calls)" -m32
mkdir scratch
TMPDIR=$SCRATCH/scratch try nvptx-verify --link caller.o mismatch.o
is 'no temporary file stays' "$status $(ls -A scratch)" '1 '
finish
