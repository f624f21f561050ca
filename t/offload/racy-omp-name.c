/* A race in a function whose name looks like one of libgomp's. */
#pragma omp declare target
__attribute__((noipa)) void omp_total(int *sum) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++) *sum += i;
}
#pragma omp end declare target
int main(void) {
  int sum = 0;
#pragma omp target map(sum)
  omp_total(&sum);
}
