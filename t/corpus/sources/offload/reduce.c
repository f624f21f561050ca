/* A reduction that is too wide for one atomic instruction, so it needs libatomic. */
int main(void) {
  _Complex double total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total) map(total)
  for (int term = 0; term < 100; term++) total += term;
  return total != 4950;
}
