#!/bin/bash
# nvptx-arch: the -march= for a GPU, the table of targets, and the GPU for an image.
. "$(dirname "$0")/../lib.sh"
. "$T/verify/lib.sh"
need_commands jq

gpus=(sm_30 sm_32 sm_35 sm_37 sm_50 sm_52 sm_53 sm_60 sm_61 sm_62 sm_70 sm_72 sm_75 sm_86 sm_89 sm_90a sm_121f)
is 'GCC 15 is the default' "$(nvptx-arch "${gpus[@]}" | cut -c4- | xargs)" \
  '30 30 35 37 37 52 53 53 61 61 70 70 75 80 89 89 89'
for release in 12 13 14.2.0; do
  is "GCC $release" "$(nvptx-arch --gcc $release "${gpus[@]}" | cut -c4- | xargs)" \
    '30 30 35 35 35 35 53 53 53 53 70 70 75 80 80 80 80'
done
is 'GCC 16' "$(nvptx-arch --gcc 16 "${gpus[@]}" | cut -c4- | xargs)" '30 30 35 37 50 52 53 53 61 61 70 70 75 80 89 89 89'
is 'models, and names as nvidia-smi prints them' "$(nvptx-arch --json A100 a10 rtx4090 'NVIDIA A100-SXM4-80GB' 'Tesla T4' \
  'NVIDIA GeForce RTX 3080 Ti' 'NVIDIA RTX 6000 Ada Generation' 'NVIDIA H100 80GB HBM3' 'Jetson Nano' 'Jetson Orin Nano' |
  jq -r '.gpus[].gpu' | cut -c4- | xargs)" '80 86 89 80 75 86 89 90 53 87'
fails 'a model that is not known' 1 "unknown GPU 'NVIDIA A1000'" nvptx-arch 'NVIDIA A1000'
ptx sm_52 >t4
has 'a file comes before a model' "$(nvptx-arch t4)" 'target   sm_52'
is 'other spellings, and a GPU of the future' "$(nvptx-arch 8.6 75 compute_61 sm_200 | xargs)" 'sm_80 sm_75 sm_61 sm_89'
is 'as JSON' "$(nvptx-arch --json --gcc=12 8.9 | jq -c .)" '{"gcc":12,"gpus":[{"gpu":"sm_89","march":"sm_80"}]}'
fails 'a GPU that is too old' 1 'GCC 15 cannot generate code for sm_20' nvptx-arch sm_75 sm_20
fails 'one that never was' 1 "unknown GPU 'sm_74'" nvptx-arch sm_74
fails 'a misspelt one' 1 "unknown GPU 'sm_9O'" nvptx-arch sm_9O
fails 'a GCC that is too old' 1 '12 or later' nvptx-arch --gcc 11 sm_75
fails '--gcc without a GPU' 1 '--gcc needs a GPU' nvptx-arch --gcc 12

if command -v cc >/dev/null; then
  cc -shared -fPIC "$T/cuda/libcuda.c" -o libcuda.so.1
  is 'native asks the driver' "$(LD_LIBRARY_PATH=. STANDIN_SM=72 nvptx-arch native)" sm_70
  fails 'which may have no GPU' 1 'nvptx-arch: ' env LD_LIBRARY_PATH=. STANDIN_FAIL='cuInit 100' nvptx-arch native
else
  skip 'the stand-in for libcuda needs cc'
fi

is '--list' "$(nvptx-arch --list | sed -n '1p; /sm_90/p; $p' | xargs)" 'sm_20 2.0 sm_90 7.8 sm_90a 8.0 sm_121a 8.8'
is 'as JSON' "$(nvptx-arch --list --json | jq -r '.targets[] | .target, .ptx_version' | xargs)" "$(nvptx-arch --list | xargs)"
fails '--list stands alone' 1 '--list takes no' nvptx-arch --list sm_75

ptx sm_52 7.10 >a.o
ptx 'sm_80, debug' 7.8 >b.o
ptx sm_90a 8.0 >specific.o
ptx sm_100f 8.8 >family.o
ptx sm_103 8.8 >later.o
is 'what an image needs, and why' "$(cat a.o b.o b.o | nvptx-arch)" "\
target   sm_80    <stdin>[2] (defines k)
version  7.10     <stdin>[1] (defines k)"
is 'as JSON' "$(nvptx-arch --json a.o b.o | jq -c .)" \
  '{"ptx_version":"7.10","ptx_version_module":"a.o","target":"sm_80","target_module":"b.o"}'
has 'a variant shows' "$(nvptx-arch b.o specific.o)" 'sm_90a   specific.o'
has 'a family has later members' "$(nvptx-arch family.o later.o)" 'sm_103   later.o'
fails 'no GPU suits' 1 'specific.o is for sm_90a, which needs exactly sm_90' nvptx-arch specific.o later.o
ptx pascal >word.o
fails 'a target that is none' 1 'word.o:2: malformed .target directive' nvptx-arch a.o word.o
fails 'an empty pipe' 1 'the input is empty' nvptx-arch < <(:)
fails 'GPUs and files' 1 'not both' nvptx-arch sm_75 a.o
finish
