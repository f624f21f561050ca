/* square.ptx is what Clang 19 makes of this: clang -x cuda --cuda-device-only -nogpuinc -nogpulib -O2 -S */
#include <__clang_cuda_builtin_vars.h>

extern "C" __attribute__((global)) void square(float *values, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= values[i];
}
