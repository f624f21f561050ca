#!/bin/bash
# nvptx-launch: finding the kernel, and filling its parameters.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
export NVPTX_RUN_DEVICE=cpu
cp "$T"/launch/*.ptx "$T/demo/square.ptx" .

# gives NAME EXPECTED ARGUMENT...: the output, on one line.
gives() {
  try nvptx-launch "${@:3}"
  is "$1" "$status $(xargs <<<"$out")$err" "0 $2"
}

gives 'a filter' '1 4 9 16 25 36 49 64' --block=8 square.ptx square inout:f32:- 8 < <(seq 8)
gives 'options may come last' '1 4 9 4' square.ptx square inout:f32:- 3 --grid 2 --block=2 < <(seq 4)
echo 5 >five
gives 'the image from a pipe' 25 - square inout:f32:five 1 < <(nvptx-as --no-verify square.ptx | nvptx-ld)
fails 'but not a buffer too' 1 'standard input can be read only once' nvptx-launch - square inout:f32:- 1 <square.ptx
try nvptx-launch --time square.ptx square inout:f32:five 1
is '--time' "$out ${err//[0-9]/0}" "25 nvptx-launch: the kernel took $(sed -E 's/.*took ([0-9]+).*/\1/; s/./0/g' <<<"$err").000000 seconds"
for bad in --grid={0,1\,,1\,2\,3\,4,x,4294967296} --block=-1 --shared=1k --threads=0 --set=x --get=x; do
  fails "$bad" 1 'invalid value' nvptx-launch "$bad" square.ptx square
done
fails 'no kernel' 1 '--list shows them' nvptx-launch square.ptx

has '--list' "$(nvptx-launch --list parameters.ptx)" $'keep(u64)\n' 'scalars(u64, u8, u64, f32, f64, b32, u16)' \
  'structure(b8[24])' 'variables()' '_ZN2ns4fillIfEEvPT_S1_(b64, b32)  void ns::fill<float>(float*, float)'
is 'of a pipe' "$(nvptx-launch -l <opencl.ptx)" 'runtime(pointer, local pointer, local pointer, pointer)'
fails 'an unknown kernel' 1 'could not find kernel squar in parameters.ptx' nvptx-launch parameters.ptx squar
has 'lists those present' "$err" $'\n    keep_two\n' '_Z4idlev (idle())'
for name in _ZN2ns4fillIfEEvPT_S1_ 'void ns::fill<float>(float*, float)' 'ns::fill<float>(float *,float)' {ns::,}'fill<float>'; do
  gives "the name $name" 2 parameters.ptx "$name" out:f32:1 2
done
gives 'a name without its parameters' '' parameters.ptx idle
fails 'a name that fits two' 1 'fill could mean several kernels' nvptx-launch parameters.ptx fill
has 'shows both' "$err" 'fill<float>' 'fill<int>'
printf '.version 7.0\n.target sm_70\n.address_size 64\n.entry own {}\n\0%.0s' 1 2 >twice
fails 'so does one that two modules keep to themselves' 1 $'twice[1]:4\n    twice[2]:4' nvptx-launch twice own

numbers=(parameters.ptx scalars out:u64:6)
gives 'numbers take the types of their parameters' "255 18446744073709551614 $((0x40200000)) $((0xc008 << 48 ^ 1 << 63)) 16 7" \
  "${numbers[@]}" -1 -2 2.5 3 0x10 7
gives 'or are given one' "128 1 $((0xff800000)) $((0x3fe0 << 48)) $((0x3f800000)) $((0x3c00))" \
  "${numbers[@]}" s8:-128 u64:1 -inf f64:.5 f32:1 f16:1
gives 'untyped bits take a float too' "0 0 0 0 $((0x3f800000)) 0" "${numbers[@]}" 0 0 0 0 1.0 0
gives 'unless C++ says int' 2 parameters.ptx 'fill<int>' out:s32:1 2.0

# refuses PHRASE KERNEL ARGUMENT...
refuses() {
  fails "$1" 1 "$1" nvptx-launch parameters.ptx "${@:2}"
}
refuses 'scalars takes 7 arguments, not 2' scalars out:u64:6 1
has 'with the signature' "$err" 'the kernel is scalars(u64, u8, u64, f32, f64, b32, u16)'
refuses 'keep takes 1 argument, not 2' keep 0 0
refuses "argument 2 (256): '256' is out of range: it must be from -128 to 255" "${numbers[@]:1}" 256 0 0 0 0 0
has 'with the signature' "$err" 'the kernel is scalars('
refuses "'2.5' is not an integer" "${numbers[@]:1}" 0 2.5 0 0 0 0
refuses "'1e39' is too large for f32" "${numbers[@]:1}" 0 0 1e39 0 0 0
refuses "'x' is not a number" "${numbers[@]:1}" 0 0 x 0 0 0
refuses 'f32 takes no s32' "${numbers[@]:1}" 0 0 s32:1 0 0 0
refuses 'f32 takes no f64' "${numbers[@]:1}" 0 0 f64:1 0 0 0
refuses 'u64 takes no f64' "${numbers[@]:1}" 0 f64:1 0 0 0 0
refuses 'u64 takes 8 bytes, not 4' "${numbers[@]:1}" 0 u32:1 0 0 0 0
refuses 'f64 takes a number, not a buffer' "${numbers[@]:1}" 0 0 0 out:f64:1 0 0
refuses 'float* takes a buffer, or 0' 'fill<float>' 8 1
refuses 'argument 1 (out:f64:1): float* takes f32, not f64; raw passes any bytes' 'fill<float>' out:f64:1 1
refuses 'int* takes s32, not f32' 'fill<int>' inout:f32:five 1
refuses 'float* takes f32, not u8' 'fill<float>' scratch:u8:4 1
refuses 'float* takes f32, not f64' 'fill<float>' out:npy:f64:1 1
nvptx-launch parameters.ptx keep out:npy:f64:2:double.npy
refuses 'argument 1 (inout:npy:double.npy): float* takes f32, not f64' 'fill<float>' inout:npy:double.npy 1
gives 'raw bytes suit any pointer' abcd parameters.ptx 'fill<int>' out:raw:4 0x64636261
gives 'and so does either sign' 4294967295 parameters.ptx 'fill<int>' out:u32:1 -1
# f(float4 const*, __half2*, Pair*, double (*)[2], float2)
printf '.version 7.0\n.target sm_70\n.address_size 64\n.entry _Z1fPK6float4P7__half2P4PairPA2_d6float2 (%s.param .b8 e[8]) {}' \
  "$(printf '.param .u64 %s, ' a b c d)" >typed.ptx
gives 'vectors, structures and arrays' '' typed.ptx f scratch:{f32,f16,s8,f64}:4 f32:1,2
fails 'a vector has elements' 1 'float4 const* takes f32, not s32' nvptx-launch typed.ptx f scratch:s32:4 0 0 0 f32:1,2
fails 'of 16 bits too' 1 'takes f16, not bf16' nvptx-launch typed.ptx f 0 scratch:bf16:4 0 0 f32:1,2
fails 'as an array has' 1 'takes f64, not f32' nvptx-launch typed.ptx f 0 0 0 scratch:f32:4 f32:1,2
fails 'and a vector by value' 1 'float2 takes f32, not s32' nvptx-launch typed.ptx f 0 0 0 0 s32:1,2
refuses "'input' is not in, inout, out" keep input:f32:five
refuses "the type 'float' is not u8" keep in:float:five
refuses 'expected in:TYPE:FILE' keep in:five
refuses 'expected out:TYPE:COUNT' keep out:f32
refuses "'-1' is not a count" keep out:f32:-1
refuses "'0x10' is not a count" keep out:f32:0x10
refuses 'a buffer may have at most' keep out:f64:4294967296x4294967296
refuses 'no local memory; --shared' keep local:f32:4

gives 'a structure with a pointer' 497 parameters.ptx structure struct:s8:-3,inout:s32:five,s16:100
gives 'a vector' '1 -2 3 4.5' parameters.ptx vector f32:1,-2,3,4.5 out:f32:4
gives 'either from a file' '1 2 3 4' parameters.ptx vector in:f32:- out:f32:4 < <(seq 4)
refuses 'b8[16] takes 16 bytes, not 12' vector f32:1,2,3 out:f32:4
refuses 'b8[16] takes 16 bytes, not 4' vector in:f32:five out:f32:4
refuses "the field '1' needs a type" structure struct:1,2
refuses 'b8[24] takes TYPE:NUMBER' structure 1

gives '--get' 3 parameters.ptx variables --get=scale=f32
gives '--set' '-4 2' parameters.ptx variables --set=scale=-2 --set=weights=u32:1,2 --get=scale=f32 --get=total=u32
gives 'an array from a file, and a pointer' '25 10 20 30' parameters.ptx variables --set=weights=in:u32:- \
  --set=pointer=in:u32:five --get=ns::total=u32 --get=weights=u32 <<<'10 20 30'
refuses '--set=weights=u32:1,2,3,4: b8[12] takes 12 bytes, not 16' variables --set=weights=u32:1,2,3,4
refuses 'its 12 bytes are no whole number of f64' variables --get=weights=f64
refuses $'its variables are:\n    greeting\n    scale' variables --set=scal=1

opencl=(opencl.ptx runtime out:u32:5 local:u8:3 local:16 in:u32:five)
gives "an OpenCL kernel gets what its runtime would give" '3 2 105 7 8' --grid=1,3 "${opencl[@]}"
fails 'a local pointer takes nothing else' 1 'local pointer takes local:TYPE:COUNT' nvptx-launch "${opencl[@]/local:16/scratch:16}"
fails 'too little local memory is a fault, at its own line' 1 '(opencl.ptx:26)' nvptx-launch "${opencl[@]/local:16/local:0}"

cat "$T/extract/zstd.fatbin" >fatbin
has 'a fatbin' "$(nvptx-launch --list fatbin)" 'idle('
gives 'of which the CPU takes the oldest target' 75 fatbin idle --get=built_for=u32
for gpu in 75 80 90; do
  is "and an sm_$gpu the newest that it runs" \
    "$(nvptx-emulate --arch=sm_$gpu nvptx-launch --device=cuda fatbin idle --get=built_for=u32)" $((gpu < 80 ? 75 : 80))
done
finish
