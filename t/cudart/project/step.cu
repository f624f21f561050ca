__device__ int total = 1;
__device__ void step(int amount) { atomicAdd(&total, amount); }
