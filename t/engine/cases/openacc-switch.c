// GCC turns these switches into loops with several entries, in which the lanes diverge. It prints nothing if
// the device and the host agree.
#include <stdio.h>
#pragma acc routine seq
static unsigned f0(unsigned i, int yes, int no) {
  unsigned h = i, n = 0, flag = i >> 6 & 1, s = i >> 7 & 3;
  if (yes) {
    while (++n < 14) switch (s) {
      case 0:;
      h = h * 7 + 8;
      if (no) { s = 3; break; }
      s = 3; break;
      case 1:;
      if ((h & 4)) return h;
      if ((h & 1)) { s = 3; break; }
      s = 3; break;
      case 2:;
      while (s == 3 && ++n < 12) {
        if ((h & 4)) return h;
        if ((h & 16)) return h;
      }
      if (no) { s = 0; break; }
      s = 3; break;
      case 3:;
      while (1 && ++n < 12) {
        if ((h & 8)) break;
        if (!flag) continue;
        h = h * 3 + 4;
      }
      if ((h & 32)) { s = 2; break; }
      s = 1; break;
    }
    if (!flag) {
      s = 1;
      while (1 && ++n < 12) {
        if ((h & 32)) return h;
        if (yes) return h;
      }
      while (1 && ++n < 12) {
        h = h * 3 + 3;
        if ((h & 1)) break;
        h = h * 7 + 7;
      }
    } else {
      while (1 && ++n < 12) {
        if ((h & 16)) continue;
        if ((h & 32)) break;
      }
      h = h * 5 + 4;
      h = h * 7 + 8;
      flag = 0;
    }
  }
  while ((h & 8) && ++n < 12) {
    s = 0;
    if ((h & 4)) {
      if ((h & 4)) {
        if ((h & 16)) continue;
      } else {
        if ((h & 2)) return h;
        if (!flag) return h;
        if ((h & 1)) return h;
        if (s == 3) continue;
      }
    }
    flag = 1;
    h = h * 3 + 2;
  }
  h = h * 7 + 4;
  s = 2;
  while (++n < 14) switch (s) {
    case 0:;
    while (1 && ++n < 12) {
      if ((h & 2)) return h;
      if (s == 0) continue;
      if ((h & 8)) continue;
      h = h * 5 + 7;
    }
    if ((h & 2)) { s = 3; break; }
    s = 1; break;
    case 1:;
    if ((h & 2)) {
      if ((h & 16)) return h;
    } else {
      if ((h & 8)) continue;
    }
    if (flag) { s = 3; break; }
    s = 1; break;
    case 2:;
    while (++n < 14) switch (s) {
      case 0:;
      if ((h & 2)) continue;
      if ((h & 4)) { s = 1; break; }
      s = 3; break;
      case 1:;
      h = h * 3 + 7;
      if ((h & 4)) { s = 3; break; }
      s = 3; break;
      case 2:;
      h = h * 7 + 7;
      if (flag) { s = 3; break; }
      s = 2; break;
      case 3:;
      s = 2;
      if (s == 3) { s = 1; break; }
      s = 3; break;
    }
    if (yes) { s = 0; break; }
    s = 0; break;
    case 3:;
    while (1 && ++n < 12) {
      if (flag) continue;
    }
    if (s == 2) { s = 1; break; }
    s = 3; break;
  }
  s = 3;
  if ((h & 8)) {
    if ((h & 2)) {
      s = 0;
      s = 0;
    }
    if (!flag) {
      flag = 0;
    }
  }
  return h;
}
static unsigned out[1000000];
int main(int argc, char **argv) {
  int yes = argc, no = argc - 1, bad;
#pragma acc parallel loop gang vector copyout(out)
  for (unsigned i = 0; i < 1000000; i++) out[i] = f0(i, yes, no);
  bad = 0;
  for (unsigned i = 0; i < 1000000; i++) bad += out[i] != f0(i, yes, no);
  if (bad) printf("f0: %d wrong\n", bad);
}
