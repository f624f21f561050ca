// Two warps take turns. One kernel waits with a vote, and the other with a plain load.
extern "C" __global__ void vote(int *out, int rounds) {
  __shared__ volatile int turn;
  int w = threadIdx.x / 32;
  if (!threadIdx.x) turn = 0;
  __syncthreads();
  for (int i = 0; i < rounds; i++) {
    while (__any_sync(~0u, turn != 2 * i + w));
    if (threadIdx.x % 32 == 0) turn = 2 * i + w + 1;
    __syncwarp();
  }
  __syncthreads();
  *out = turn;
}
extern "C" __global__ void plain(int *out, int rounds) {
  __shared__ volatile int turn;
  int w = threadIdx.x / 32;
  if (!threadIdx.x) turn = 0;
  __syncthreads();
  for (int i = 0; i < rounds; i++) {
    while (turn != 2 * i + w);
    __syncwarp();
    if (threadIdx.x % 32 == 0) turn = 2 * i + w + 1;
    __syncwarp();
  }
  __syncthreads();
  *out = turn;
}
// For the GPU kit:
// launch: --block=64 vote out:s32:1 1000
// => 2000
