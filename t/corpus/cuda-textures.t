#!/bin/bash
# Arrays, textures and surfaces through the runtime, and the forms of their instructions against ptxas.
. "$(dirname "$0")/../lib.sh"
. "$T/cudart/lib.sh"
need_commands python3

ok 'textures.cu builds' nvptx-emulate nvcc -w "$T/cudart/textures.cu" -o textures
run_cases textures
for case in weights_have_eight_bits cube_maps_may_be_seamless mipmaps_and_views; do
  ok "and the checks agree: ${case//_/ }" nvptx-emulate --check=all ./textures $case
done
line=$(grep -n '// the fetch' "$T/cudart/textures.cu" | cut -d : -f 1)
try nvptx-emulate --check=all ./textures a_texture_longer_than_its_memory
has 'a fetch past the end of memory is found' "status $status: $err" 'status 125' \
  '4-byte load from offset 40 of an allocation of 40 bytes, past its end' "textures.cu:$line"
try nvptx-emulate --check=all ./textures an_array_that_nothing_wrote
has 'and one of unset texels' "status $status: $err" 'status 125' 'of a CUDA array of' 'which nothing has written'

mkdir forms
for name in fetches surfaces; do
  KEEP_PTX=forms PYTHONDONTWRITEBYTECODE=1 ok "random $name run" nvptx-emulate python3 "$T/textures/$name.py" 0 69
done
{ head -q -n 3 forms/* | head -n 3 && tail -q -n +4 forms/* | awk '{ sub(/entry k/, "entry k" NR) } 1'; } >forms.ptx
ok 'and ptxas takes each of their forms' ptxas -O0 -arch=sm_89 forms.ptx -o forms.cubin
finish
