#!/bin/bash
# nvptx-launch: buffers as text, as bytes and as NumPy's files, and where they go.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
export NVPTX_RUN_DEVICE=cpu
cp "$T/launch/parameters.ptx" "$T/demo/square.ptx" .

keep() {
  nvptx-launch parameters.ptx keep "$@"
}
# reads TYPE TEXT EXPECTED: with printf's escapes in the text.
reads() {
  is "$1: $2" "$(printf '%b' "$2" | keep "inout:$1:-" 2>&1 | xargs)" "$3"
}
# refuses TYPE TEXT PHRASE
refuses() {
  printf '%b' "$2" >input
  fails "$1: $2" 1 "$3" keep "inout:$1:input"
}

reads s32 '+1 -0x10 010' '1 -16 10'
reads s64 '3.000000000000000000e+00 1e+06 -2. 9007199254740993.0 1500e-2' '3 1000000 -2 9007199254740993 15'
reads u8 '0 255' '0 255'
reads s8 '-128 127' '-128 127'
reads s16 '-32768' '-32768'
reads u64 18446744073709551615 18446744073709551615
reads f32 '0.1 -0 1e-45 3.4028235e38 16777217 1e-5 1e16 Infinity -inf NaN' '0.1 -0 1e-45 3.4028235e38 16777216 1e-5 1e16 inf -inf nan'
reads f32 '1.00000005960464477539062500001' 1.0000001
reads f64 '0.1 5e-324 1.7976931348623157E+308 1.5D+02 0.30000000000000004' '0.1 5e-324 1.7976931348623157e308 150 0.30000000000000004'
reads f16 '0.1 65504 2049 6e-8' '0.099975586 65504 2048 5.9604645e-8'
reads bf16 '1 257' '1 256'
refuses f32 '1 2\n3 x4 5' "input:2: 'x4' is not a number"
refuses f16 65520 "'65520' is too large for f16"
refuses u8 -1 'it must be from 0 to 255'
refuses s32 2147483648 'it must be from -2147483648 to 2147483647'
refuses s32 1.5 "'1.5' is not an integer"
refuses s32 nan "'nan' is not an integer"
refuses s32 '\xff\xfe1\x00' 'this is UTF-16'
refuses s32 '\x1b[2J' "'\\u{1b}[2J' is not a number"
fails 'a missing file' 1 'cannot read nothing' keep in:f32:nothing
fails 'a failed stage before it' 1 'the input is empty' keep inout:f32:- < <(true)
refuses f32 '' 'input: there is no number in it'
ok '/dev/null is an empty buffer' keep inout:f32:/dev/null

# Text that was printed for any bits but a NaN's must give those bits again.
cat >copy.ptx <<'END'
.version 7.0
.target sm_70
.address_size 64
.entry copy (.param .u64 from, .param .u64 to) {
  .reg .u64 %a, %v; .reg .u32 %i; mov.u32 %i, %ctaid.x;
  ld.param.u64 %a, [from]; mad.wide.u32 %a, %i, 8, %a; ld.u64 %v, [%a];
  ld.param.u64 %a, [to]; mad.wide.u32 %a, %i, 8, %a; st.u64 [%a], %v;
}
END
perl -e 'srand 1; print pack "v*", grep { ($_ & 0x7c00) != 0x7c00 } map { int rand 65536 } 1 .. 9000' | head -c 16000 >bits
for type in f16:8000 bf16:8000 f32:4000 f64:2000 s16:8000 u64:2000; do
  nvptx-launch --grid=2000 copy.ptx copy in:raw:bits "out:$type" |
    nvptx-launch --grid=2000 copy.ptx copy "in:${type%:*}:-" out:raw:16000:again
  ok "${type%:*} reads back exactly" cmp bits again
done

# npy DESCRIPTION ORDER SHAPE DATA: a file as NumPy writes it.
npy() {
  printf '\x93NUMPY\x01\x00\x76\x00%-117s\n%b' "{'descr': $1, 'fortran_order': $2, 'shape': $3, }" "$4"
}
one_and_two='\x00\x00\x80\x3f\x00\x00\x00\x40'
npy "'<f4'" False '(2, 1)' "$one_and_two" >array
ok 'inout:npy keeps the type and the shape' cmp <(npy "'<f4'" False '(2, 1)' '\x00\x00\x80\x3f\x00\x00\x80\x40') \
  <(nvptx-launch --block=2 square.ptx square inout:npy:array 2)
ok 'out:npy' cmp <(npy "'<i2'" False '(1, 2)' '\0\0\0\0') <(keep out:npy:s16:1x2)
ok 'of one dimension' cmp <(npy "'|u1'" False '(3,)' '\0\0\0') <(keep out:npy:u8:3)
ok 'records' keep in:npy:<(npy "[('x', '<f4'), ('y', '<f4')]" False '(1,)' "$one_and_two")
fails 'big-endian' 1 'the array is big-endian' keep in:npy:<(npy "'>f4'" False '(2,)' "$one_and_two")
fails 'Fortran order' 1 ascontiguousarray keep in:npy:<(npy "'<i2'" True '(2, 2)' "$one_and_two")
fails 'objects' 1 'Python objects' keep in:npy:<(npy "'|O'" False '(1,)' "$one_and_two")
fails 'cut short' 1 'promises 8 bytes of data, and there are 7' keep in:npy:<(head -c -1 array)
fails 'in its header' 1 'header is cut short' keep in:npy:<(head -c 50 array)
fails 'a damaged header' 1 'header is damaged' keep in:npy:<(npy "'<f4" False '(2,)' "$one_and_two")
fails 'a shape that overflows' 1 header keep in:npy:<(npy "'<f4'" False '(4294967296, 4294967296, 2)' '')
fails 'text for npy' 1 'not a NumPy .npy file' keep in:npy:square.ptx
fails 'npy for text' 1 'give npy as its type' keep in:f32:array
fails 'out:npy needs a type' 1 'as in out:npy:f32:3x4' keep out:npy:4
fails 'text is not written to a .npy file' 1 'the type is npy:f32' keep out:f32:4:result.npy

two() {
  nvptx-launch parameters.ptx keep_two "$@"
}
echo 7 >'a:b,c'
is 'outputs follow each other, and a name may have any characters' "$(two out:u8:2 inout:u8:a:b,c | xargs)" '0 0 7'
is 'a file, and a scratch buffer' "$(two out:u8:2x2:zeros scratch:f32:9; xargs <zeros)" '0 0 0 0'
fails 'two outputs in one file' 1 'two outputs would be written to ./new' two out:u8:1:new out:u8:1:./new
fails 'an output that is an input' 1 'is also the input zeros' two in:u8:zeros out:u8:1:zeros
fails 'or the image' 1 'is also the input parameters.ptx' keep out:u8:1:parameters.ptx
fails 'a fault writes nothing' 1 trap nvptx-launch parameters.ptx crash out:u8:1:zeros out:u8:1
fails 'nor does an output that cannot be written' 1 'cannot write no/where' two out:u8:1:zeros out:u8:1:no/where
fails 'not to standard output either' 1 'cannot write no/where' two out:u8:1 out:u8:1:no/where
is 'and the old file stays' "$(xargs <zeros)" '0 0 0 0'
is 'a closed pipe is quiet' "$({ keep out:u8:1000000 | head -n 1; } 2>&1)" 0
try eval 'nvptx-launch --grid=100000 parameters.ptx greet out:u8:2:late | head -n 1'
is 'a reader that leaves while the kernel prints costs no file' "$status $out$err $(xargs <late)" '0 hi 0 0'
nvptx-launch --trace --grid=100000 parameters.ptx greet out:u8:2:traced 2>&1 | head -n 1 >trace
is 'one that leaves a trace fails the run' "$? $(wc -l <trace) $(find . -name traced)" '1 1 '
two out:u8:1000000:>(true) out:u8:2:second
is 'nor does the reader of another output cost one' "$? $(xargs <second)" '0 0 0'

fails 'a log that is an input' 1 'the output zeros is also the input zeros' keep --check-log=zeros in:u8:zeros
fails 'or that of a variable' 1 'is also the input zeros' keep --check-log=zeros 0 --set=weights=in:u8:zeros
fails 'or standard input' 1 'the output zeros is also standard input' eval 'keep --check-log=zeros 0 <zeros'
fails 'or an output' 1 'two outputs would be written to ./zeros' keep --check-log=./zeros out:u8:1:zeros
fails 'or a new one' 1 'two outputs would be written to new' keep --check-log=new 0 --get=scale=f32:new
fails 'or standard output' 1 'the output zeros is also standard output' eval 'keep --check-log=zeros 0 >>zeros'
fails "nvptx-emulate's log replaces only a log" 125 'would replace zeros, which is not a log' nvptx-emulate --check-log=zeros cat zeros
is 'and the file stays' "$(xargs <zeros)" '0 0 0 0'
try nvptx-emulate --check-log=made sh -c 'echo result >made'
has 'also one that the command makes' "$status $(<made) $err" '125 result ' 'would replace made'

# Both files are large enough to be mapped. The kernel prints more than a pipe holds, so it is still running.
{ cat parameters.ptx && printf '%100000s' ''; } >large.ptx
seq 30000 >large.txt
nvptx-launch --grid=100000 large.ptx greet in:u32:large.txt --get=scale=f32:scale |
  { read -r _ && : >large.ptx && : >large.txt && cat >/dev/null; }
is 'files that are rewritten during the run change nothing' "$? $(cat scale)" '0 1.5'

try nvptx-launch parameters.ptx greet out:u8:1:zeros
is 'printf goes to standard output' "$out/$err" hi/
try nvptx-launch parameters.ptx greet out:u8:1
is 'unless a buffer does' "$out/$err" 0/hi
finish
