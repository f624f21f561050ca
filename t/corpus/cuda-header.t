#!/bin/bash
# Holds our runtimes to the headers of CUDA 12 and 13: their names, their errors and their structures.
. "$(dirname "$0")/../lib.sh"
. "$T/cudart/lib.sh"
need_peers cuda12
need_commands python3 nm

runtime12=$PEERS/cuda-runtime-12.9.79
[ -d "$runtime12" ] || python3 -m pip install --quiet --no-deps --disable-pip-version-check --root-user-action=ignore \
  --target "$runtime12" nvidia-cuda-runtime-cu12==12.9.79 >&2 || exit

for release in 12 13; do
  if [ $release = 12 ]; then root=$runtime12/nvidia/cuda_runtime crt=$PEERS/cuda12; else root=$TOOLKIT crt=$TOOLKIT; fi
  includes=(-I"$root/include" -I"$crt/include")
  header() { cc -E -P "${includes[@]}" "$@" "$root/include/cuda_runtime_api.h"; }
  { header && header -DCUDA_API_PER_THREAD_DEFAULT_STREAM; } >all.i
  grep -v '^ *typedef' all.i | grep -oE '\bcuda[A-Z]\w+ *\(' | tr -d ' (' | sort -u >declared
  nm -D --defined-only --without-symbol-versions "$BIN/libnvptx_cudart$release.so" | awk '{ print $3 }' | sort >exported
  ok "CUDA $release: the header has hundreds of functions" test "$(wc -l <declared)" -gt 300
  is 'each is exported' "$(comm -23 declared exported)" ''

  grep -oE '\bcudaError[A-Z]\w+ *=' all.i | sort -u | sed -E 's/(\w+).*/ERROR(\1)/' >errors.h
  ok 'a client builds' g++ -w "${includes[@]}" -I. "$T/cudart/layouts.cpp" "$root/lib/libcudart.so.$release" -o "layouts$release"
  run_cases "layouts$release"
  is 'in silence about symbol versions' "$(nvptx-emulate "./layouts$release" errors 2>&1)" ''
done

# The wheel of CUDA 12 has no static runtime, so this archive has only the name that tells the release.
echo 'void cudaGetDeviceProperties_v2(void) {}' | cc -c -x c - -o old.o
ar rc libcudart_static.a old.o
ok 'the static runtime of CUDA 12 is replaced by ours for that release' nvptx-emulate g++ -w -I. -I"$PEERS/cuda12/include" \
  -I"$runtime12/nvidia/cuda_runtime/include" -DWITHOUT_ERRORS "$T/cudart/layouts.cpp" -L . -lcudart_static -o static12
ok 'which runs' nvptx-emulate ./static12 properties
finish
