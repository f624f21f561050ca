#!/bin/bash
# Dot products that Faizan A. Khattak and Mantas Mikaitis recorded on five GPUs, for "Accurate Models of NVIDIA
# Tensor Cores", give the same bits through `mma`.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need_commands python3 xz
recordings=${SHARED:-$ROOT/../shared}/vectors/tensor-cores.tar.xz
[ -f "$recordings" ] || skip_all "needs the recordings, as $recordings"
export NVPTX_RUN_DEVICE=cpu

tar xf "$recordings"
files=(tensor-cores/sm_*.txt)
is 'there are 22 combinations of GPU and types' "${#files[@]}" 22
for file in "${files[@]}"; do
  is "${file#*/}" "$(python3 -B "$T/matrix/recordings.py" "$file")" '1000 of 1000'
done
finish
