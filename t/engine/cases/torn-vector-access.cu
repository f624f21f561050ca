// Block 1 counts the pairs of 16 and of 8 bytes that it sees half written. CUB counts on there being none.
__device__ __align__(16) unsigned long long wide[2];
__device__ __align__(8) unsigned narrow[2];
extern "C" __global__ void tear(unsigned *torn) {
  for (unsigned i = 0; i < 2000000; i++) {
    unsigned long long a = i, b = i;
    unsigned c = i, d = i;
    if (blockIdx.x == 0) {
      asm volatile("st.relaxed.gpu.v2.u64 [%0], {%1, %1};" ::"l"(wide), "l"(a));
      asm volatile("st.relaxed.gpu.v2.u32 [%0], {%1, %1};" ::"l"(narrow), "r"(c));
    } else {
      asm volatile("ld.relaxed.gpu.v2.u64 {%0, %1}, [%2];" : "=l"(a), "=l"(b) : "l"(wide));
      asm volatile("ld.relaxed.gpu.v2.u32 {%0, %1}, [%2];" : "=r"(c), "=r"(d) : "l"(narrow));
      if (a != b) torn[0]++;
      if (c != d) torn[1]++;
    }
  }
}
// For the GPU kit:
// launch: --grid=2 tear out:u32:2
// => 2*0
