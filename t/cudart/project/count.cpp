#include <cuda_runtime_api.h>

int main() {
  int count;
  return cudaGetDeviceCount(&count) != cudaSuccess || count != 1;
}
