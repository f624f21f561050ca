/* A stencil in double precision. Its weight is a power of two, so fusing changes no result. */
#include <stdio.h>

enum { SIDE = 200, STEPS = 1000 };
static double plates[2][SIDE][SIDE];

int main(void) {
  for (int x = 0; x < SIDE; x++) plates[0][0][x] = plates[1][0][x] = 100;
  for (int step = 0; step < STEPS; step++) {
    double (*from)[SIDE] = plates[step % 2], (*to)[SIDE] = plates[1 - step % 2];
    for (int y = 1; y < SIDE - 1; y++)
      for (int x = 1; x < SIDE - 1; x++) to[y][x] = (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4;
  }
  printf("%.6f degrees\n", plates[STEPS % 2][10][SIDE / 2]);
}
