// Each block waits for the one that took its ticket before it.
__device__ int ticket; __device__ volatile int prefix[100000];
extern "C" __global__ void lookback(int *out) {
  if (threadIdx.x) return;
  int id = atomicAdd(&ticket, 1), v = 0;
  if (id) while (!(v = prefix[id - 1]));
  prefix[id] = v + 1;
  if (id == gridDim.x - 1) *out = v + 1;
}
// For the GPU kit:
// launch: --grid=100000 --block=64 lookback out:s32:1
// => 100000
