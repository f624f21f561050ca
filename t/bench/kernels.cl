// Twelve kinds of kernel, for scripts/bench-device. Each takes an input, an output and a size, and
// runs on one dimension of work-groups of 256.

enum { GROUP = 256, TILE = 16 };

// n work-items, on a picture that is 1,024 wide.
kernel void blur(global const float *in, global float *out, int n) {
  int i = get_global_id(0), x = i % 1024, y = i / 1024;
  float sum = 0;
  for (int dy = -2; dy <= 2; dy++)
    for (int dx = -2; dx <= 2; dx++) sum += in[min(max(y + dy, 0), n / 1024 - 1) * 1024 + min(max(x + dx, 0), 1023)];
  out[i] = sum / 25;
}

// n work-items, each with a loop of its own length.
kernel void mandelbrot(global const float *in, global float *out, int n) {
  int i = get_global_id(0), steps = 0;
  float cx = (i % 1024) / 400.0f - 2, cy = 2.0f * (i / 1024) / (n / 1024) - 1, x = 0, y = 0;
  for (; steps < 200 && x * x + y * y < 4; steps++) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy, x = next;
  }
  out[i] = steps;
}

// n work-items, each of which reads all n inputs.
kernel void forces(global const float *in, global float *out, int n) {
  float own = in[get_global_id(0)], sum = 0;
  for (int j = 0; j < n; j++) {
    float distance = in[j] - own;
    sum += distance / (distance * distance + 0.01f);
  }
  out[get_global_id(0)] = sum;
}

// n * n work-items square a matrix, a tile at a time.
kernel void product(global const float *in, global float *out, int n) {
  local float left[TILE][TILE], right[TILE][TILE];
  int x = get_local_id(0) % TILE, y = get_local_id(0) / TILE;
  int column = get_group_id(0) % (n / TILE) * TILE + x, row = get_group_id(0) / (n / TILE) * TILE + y;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    left[y][x] = in[row * n + start + x];
    right[y][x] = in[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[row * n + column] = sum;
}

// n work-items make the running sums of each group.
kernel void scan(global const float *in, global float *out, int n) {
  local float sums[GROUP];
  int own = get_local_id(0);
  sums[own] = in[get_global_id(0)];
  for (int distance = 1; distance < GROUP; distance *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    float before = own >= distance ? sums[own - distance] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[own] += before;
  }
  out[get_global_id(0)] = sums[own];
}

// n work-items, each a weighted sum of 48 neighbours. The weights are the first inputs.
kernel void filter(global const float *in, global float *out, int n) {
  int i = get_global_id(0);
  float sum = 0;
  for (int tap = 0; tap < 48; tap++) sum += in[tap] * in[i + tap];
  out[i] = sum;
}

// n work-items, each with 16 rounds of an integer hash.
kernel void hash(global const uint *in, global float *out, int n) {
  uint h = in[get_global_id(0)] + get_global_id(0);
  for (int round = 0; round < 16; round++) {
    h = (h ^ h >> 16) * 0x85ebca6b;
    h = (h ^ h >> 13) * 0xc2b2ae35 + round;
  }
  out[get_global_id(0)] = h >> 24;
}

// n work-items each find the nearest of 256 points in a plane.
kernel void nearest(global const float *in, global float *out, int n) {
  int i = get_global_id(0), best = 0;
  float x = in[i], y = in[n + i], least = INFINITY;
  for (int point = 0; point < 256; point++) {
    float dx = in[point] - x, dy = in[300 + point] - y, distance = dx * dx + dy * dy;
    if (distance < least) least = distance, best = point;
  }
  out[i] = least + best;
}

// n work-items, whose neighbours' loops have quite other lengths.
kernel void collatz(global const float *in, global float *out, int n) {
  int steps = 0;
  for (uint value = get_global_id(0) % 100000 + 1; value != 1; steps++) value = value & 1 ? 3 * value + 1 : value / 2;
  out[get_global_id(0)] = steps;
}

// n work-items add two streams.
kernel void sum(global const float *in, global float *out, int n) {
  int i = get_global_id(0);
  out[i] = in[i] + in[n + i];
}

// n work-items, each with 16 lookups in a table, of which each depends on the last.
kernel void lookup(global const uint *in, global float *out, int n) {
  uint state = get_global_id(0);
  for (int round = 0; round < 16; round++) state = state * 5 + (in[state >> 3 & 4095] >> 8);
  out[get_global_id(0)] = state & 255;
}

// n work-items sort each group's inputs, with 72 barriers.
kernel void bitonic(global const float *in, global float *out, int n) {
  local float keys[GROUP];
  uint own = get_local_id(0);
  keys[own] = in[get_global_id(0)];
  for (uint size = 2; size <= GROUP; size *= 2)
    for (uint distance = size / 2; distance > 0; distance /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      float key = keys[own], other = keys[own ^ distance];
      bool wants_less = ((own & size) == 0) == ((own & distance) == 0);
      barrier(CLK_LOCAL_MEM_FENCE);
      keys[own] = (other < key) == wants_less ? other : key;
    }
  out[get_global_id(0)] = keys[own] * own;
}
