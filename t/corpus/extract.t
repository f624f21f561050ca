#!/bin/bash
# nvptx-extract gives the PTX that cuobjdump shows in programs of Clang's and in NVIDIA's own library.
. "$(dirname "$0")/../lib.sh"
need_peers cuda13
need_commands clang-19
cuobjdump=$PEERS/cuobjdump/nvidia/cu13/bin/cuobjdump
[ -x "$cuobjdump" ] || python3 -m pip install -q --no-deps --target "$PEERS/cuobjdump" 'nvidia-cuda-cuobjdump==13.*' &>pip.log ||
  skip_all "needs cuobjdump, and pip says: $(tail -n 1 pip.log)"

# same FILE
same() {
  rm -rf theirs ours && mkdir theirs && (cd theirs && "$cuobjdump" -all -xptx all "$1" >/dev/null) &&
    nvptx-extract -d ours "$1" && diff <(cat theirs/* | grep .) <(cat ours/* | grep .) && test "$(cat ours/* | wc -l)" -gt 10
}

ok libcudadevrt.a same "$PEERS/cuda13/lib/libcudadevrt.a"

cat >k.cu <<'END'
extern "C" int cudaLaunchKernel (...), cudaSetupArgument (void *, unsigned long, unsigned long), cudaLaunch (void *);
extern "C" __attribute__ ((global)) void twice (int *x) { *x *= 2; }
END
cuda=(clang-19 -O2 -nocudainc -nocudalib --cuda-path=/nonexistent)
for sm in 75 80; do
  "${cuda[@]}" --cuda-device-only --cuda-gpu-arch=sm_$sm -Xclang -target-feature -Xclang +ptx78 -S k.cu -o $sm.ptx
done
for mode in none speed size; do
  "$PEERS/cuda13/bin/fatbinary" --create=k.fatbin --compress-mode=$mode --image3=kind=ptx,sm={75\,file=75,80\,file=80}.ptx
  "${cuda[@]}" --cuda-host-only -Xclang -fcuda-include-gpubinary -Xclang k.fatbin -fPIC -c k.cu -o k.o
  cc -shared -s k.o -o k.so
  ok "Clang's object, compressed for $mode" same "$PWD/k.o"
  ok 'and a stripped library' same "$PWD/k.so"
done
ok 'nvptx-verify takes the library' nvptx-verify --cuda-path="$PEERS/cuda13" --link k.so
if [ -x "$PEERS/nvcc/bin/nvcc" ]; then
  echo '__global__ void nothing() {} int main() { nothing<<<1, 1>>>(); }' >plain.cu
  for rdc in false true; do
    "$PEERS/nvcc/bin/nvcc" -rdc=$rdc plain.cu -o plain
    is "a program of nvcc -rdc=$rdc draws no warning" "$(nvptx-extract -l plain 2>&1 | wc -l)" 2
  done
else
  skip "needs \$PEERS/nvcc"
fi
finish
