#!/bin/bash
# Two clients from PyPI run unchanged on the driver library: NVIDIA's cuda-bindings, and tinygrad.
. "$(dirname "$0")/../lib.sh"
need_peers cuda13
need_commands python3

environment=$PEERS/python-clients
if ! cmp -s "$T/driver/requirements.txt" "$environment/installed"; then
  python3 -m venv --clear "$environment" || skip_all 'needs the venv module of Python'
  "$environment/bin/pip" install --quiet --disable-pip-version-check --no-compile -r "$T/driver/requirements.txt" >&2 || exit
  cp "$T/driver/requirements.txt" "$environment/installed"
fi
# NVRTC compiles their kernels.
export LD_LIBRARY_PATH=$PEERS/cuda13/lib CUDA_PATH=$PEERS/cuda13 XDG_CACHE_HOME=$PWD/cache
client() { nvptx-emulate --require-launch "$environment/bin/python" "$T/driver/$1.py"; }

try client bindings
is 'cuda-bindings computes a dot product, and then gets a fault' "$status $out" $'0 1.4985e+06\nCUDA_ERROR_ILLEGAL_ADDRESS'
has 'which is explained' "$err" "which is the host's" 'in kernel dot'
for renderer in CUDA PTX; do
  DEV=CUDA:$renderer try client network
  is "tinygrad trains a network through its $renderer renderer" "$status $out$err" '0 the loss and both gradients agree on CUDA'
done
finish
