// The lanes of a warp hand a lock to each other, and those that wait for it sleep.
#include <cuda/semaphore>
__device__ cuda::binary_semaphore<cuda::thread_scope_device> lock(1);
extern "C" __global__ void take(int *count) { lock.acquire(); ++*count; lock.release(); }
// For the GPU kit:
// launch: --block=32 take out:s32:1
// => 32
