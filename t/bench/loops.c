/* Eight kinds of loop, for scripts/bench-device: `loops NAME [large]` prints a checksum and the loop's
   milliseconds. -DTEAMS, -DSIMD and -DOPENACC offload them; otherwise they run as host OpenMP.
   With `large`, divergent and compute cover the whole array, as the other loops always do. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#if defined OPENACC
#define LOOP(...) PRAGMA(acc parallel loop gang vector __VA_ARGS__)
#define USING(...) present(__VA_ARGS__)
#define DATA(...) PRAGMA(acc data copy(__VA_ARGS__))
#define ATOMIC PRAGMA(acc atomic)
#elif defined SIMD || defined TEAMS
#ifdef SIMD
#define LOOP(...) PRAGMA(omp target teams distribute parallel for simd __VA_ARGS__)
#else
#define LOOP(...) PRAGMA(omp target teams distribute parallel for __VA_ARGS__)
#endif
#define DATA(...) PRAGMA(omp target data map(__VA_ARGS__))
#define ATOMIC PRAGMA(omp atomic)
#else
#define LOOP(...) PRAGMA(omp parallel for __VA_ARGS__)
#define DATA(...)
#define ATOMIC PRAGMA(omp atomic)
#endif

#ifndef USING
#define USING(...)
#endif

enum { SIDE = 2048, N = SIDE * SIDE, BINS = 4096, SHORT = N / 16 };

static double stencil(float *a, float *b) {
  for (int step = 0; step < 40; step++) {
    LOOP(USING(a[0 : N], b[0 : N]))
    for (int i = SIDE; i < N - SIDE; i++) b[i] = 0.2f * (a[i] + a[i - 1] + a[i + 1] + a[i - SIDE] + a[i + SIDE]);
    float *swap = a;
    a = b, b = swap;
  }
  return 0;
}

static double reduction(const float *a, const int *index) {
  double sum = 0;
  for (int step = 0; step < 40; step++) {
    LOOP(USING(a[0 : N], index[0 : N]) reduction(+ : sum))
    for (int i = 0; i < N; i++) sum += (double)a[i] * (index[i] & 7);
  }
  return sum;
}

static double gather(const float *a, float *b, const int *index) {
  for (int step = 0; step < 12; step++) {
    LOOP(USING(a[0 : N], b[0 : N], index[0 : N]))
    for (int i = 0; i < N; i++) b[i] += a[index[i]];
  }
  return 0;
}

static double divergent(float *b, int count) {
  LOOP(USING(b[0 : N]))
  for (int i = 0; i < count; i++) {
    int steps = 0;
    for (unsigned long n = i + 1; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
    b[i] = steps;
  }
  return 0;
}

static double atomics(const int *index, int *bins) {
  for (int step = 0; step < 3; step++) {
    LOOP(USING(index[0 : N], bins[0 : BINS]))
    for (int i = 0; i < N; i++) {
      ATOMIC
      bins[index[i] % BINS] += 1;
    }
  }
  return 0;
}

static double compute(const float *a, float *b, int count) {
  LOOP(USING(a[0 : N], b[0 : N]))
  for (int i = 0; i < count; i++) {
    double x = a[i], y = 0.5;
    for (int round = 0; round < 100; round++) y = 0.25 * y * y + 0.125 * x, x = x * 0.99 + 0.01;
    b[i] = y;
  }
  return 0;
}

/* These two are short and bound by memory, as the loops of a solver are, so each launch counts. */
static double triad(const float *a, float *b) {
  for (int step = 0; step < 600; step++) {
    LOOP(USING(a[0 : N], b[0 : N]))
    for (int i = 0; i < SHORT; i++) b[i] = a[i] + 0.5f * b[i];
  }
  return 0;
}

static double sweeps(float *a, float *b, int side) {
  for (int step = 0; step < 400; step++) {
    LOOP(USING(a[0 : N], b[0 : N]) collapse(2))
    for (int y = 1; y < side - 1; y++)
      for (int x = 1; x < side - 1; x++) {
        int i = y * side + x;
        b[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - side] + a[i + side]);
      }
    float *swap = a;
    a = b, b = swap;
  }
  return 0;
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
  const char *name = argc > 1 ? argv[1] : "";
  int large = argc > 2 && !strcmp(argv[2], "large");
  float *a = malloc(N * sizeof *a), *b = malloc(N * sizeof *b);
  int *index = malloc(N * sizeof *index), *bins = calloc(BINS, sizeof *bins);
  for (unsigned i = 0, state = 1; i < N; i++) {
    state = state * 1664525 + 1013904223;
    a[i] = b[i] = (state >> 24) / 256.0f, index[i] = (state >> 8) % N;
  }
  double sum, start, end;
  DATA(a[0 : N], b[0 : N], index[0 : N], bins[0 : BINS]) {
    start = milliseconds();
    sum = !strcmp(name, "stencil")     ? stencil(a, b)
          : !strcmp(name, "reduction") ? reduction(a, index)
          : !strcmp(name, "gather")    ? gather(a, b, index)
          : !strcmp(name, "divergent") ? divergent(b, large ? N : N / 8)
          : !strcmp(name, "atomics")   ? atomics(index, bins)
          : !strcmp(name, "compute")   ? compute(a, b, large ? N : N / 4)
          : !strcmp(name, "triad")     ? triad(a, b)
          : !strcmp(name, "sweeps")    ? sweeps(a, b, SIDE / 4 + argc - 2)
                                       : -1;
    end = milliseconds();
  }
  if (sum < 0) return fprintf(stderr, "loops: no loop is named '%s'\n", name), 1;
  for (int i = 0; i < N; i++) sum += b[i] + (i < BINS ? bins[i] * (i % 7) : 0);
  printf("%.5e %.1f\n", sum, end - start);
}
