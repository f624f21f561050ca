kernel void add(global float *sums, global const float *terms) {
  size_t item = get_global_id(0);
  sums[item] += terms[item];
}
