// Nothing launches a kernel of this file.
__global__ void unused(int *value) {
  *value = 1; // runs 0
}
