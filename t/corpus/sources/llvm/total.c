int total(const int *terms, int count) {
  int sum = 0;
  while (count--) sum += terms[count];
  return sum;
}
