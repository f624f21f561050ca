#!/bin/bash
# Python's clients that compile kernels as they run: Triton, numba-cuda, PyCUDA and tinygrad.
. "$(dirname "$0")/../lib.sh"
. "$T/cudart/lib.sh"
. "$T/coverage/lib.sh"
need_peers cuda13
need_commands python3

environment=$PEERS/python-compilers
if ! cmp -s "$T/cudart/requirements.txt" "$environment/installed"; then
  python3 -m venv --clear "$environment" || skip_all 'needs the venv module of Python'
  pip=("$environment/bin/pip" install --quiet --disable-pip-version-check --no-compile)
  "${pip[@]}" -r "$T/cudart/requirements.txt" >&2 || exit
  # It has no wheel, and takes a minute to build even without optimization.
  printf '%s\n' "CUDA_ROOT = '$TOOLKIT'" 'CUDA_ENABLE_CURAND = False' "CXXFLAGS = ['-O0', '-g0', '-w', '-I$T/cudart']" >siteconf.py
  "$environment/bin/pip" download --quiet --disable-pip-version-check --no-deps --no-build-isolation pycuda==2026.1 >&2 || exit
  tar -xf pycuda-2026.1.tar.gz
  mv siteconf.py pycuda-2026.1
  nvptx-emulate "${pip[@]}" --no-build-isolation ./pycuda-2026.1 >&2 || exit
  cp "$T/cudart/requirements.txt" "$environment/installed"
fi
export XDG_CACHE_HOME=$PWD/cache TRITON_CACHE_DIR=$PWD/triton PYTHONWARNINGS=ignore PYTHONPYCACHEPREFIX=$environment/bytecode
client() { nvptx-emulate --require-launch "${@:2}" "$environment/bin/python" "$T/cudart/with_$1.py"; }

for name in triton numba; do
  line=$(grep -n '# the fault' "$T/cudart/with_$name.py" | cut -d : -f 1)
  for round in first 'from its cache'; do
    try client $name
    is "$name computes, and then gets a fault, $round" "$out" CUDA_ERROR_ILLEGAL_ADDRESS
    has 'at its line' "$err" "with_$name.py:$line"
  done
done
client triton --coverage=triton.info &>/dev/null
check_marks "Triton's lines are counted" triton.info "$T/cudart/with_triton.py"
nvptx-emulate --coverage=numba.info "$environment/bin/python" "$T/coverage/with_numba.py"
check_marks "and so are numba's" numba.info "$T/coverage/with_numba.py"
check_page 'genhtml has no warning' numba.info
is "Triton's cubins are apart from those of a GPU" "$(ls triton)" nvptx-emulate
has "and so are numba's" "$(find cache/numba/nvptx-emulate -name '*.nbc')" histogram

try client tensor_cores --arch=sm_80
is "Triton's matrix product and attention run on tensor cores" "$status $out$err" '0 all agree'
try client tensor_cores --arch=sm_80 --check=all
is 'and draw no report' "$status $out$err" '0 all agree'

try client pycuda
has 'PyCUDA computes, and then gets a fault' "$out" 'an illegal memory access was encountered'
has 'at its line' "$err" 'kernel.cu:3'

for gpu in sm_75 sm_80; do
  DEV=CUDA CUDA_PATH=$PEERS/cuda13 LD_LIBRARY_PATH=$PEERS/cuda13/lib try client tinyjit --arch=$gpu
  is "tinygrad replays a graph, and multiplies halves, at $gpu" "$status $out$err" '0 every call agrees'
done
finish
