/* Gangs and vectors, with a reduction. */
int main(void) {
  int total = 0;
#pragma acc parallel loop gang vector reduction(+ : total) copy(total)
  for (int term = 0; term < 1000; term++) total += term % 7;
  return total != 2997;
}
