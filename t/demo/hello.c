/* Greets its arguments and counts primes. It exits with its number of arguments.
   hello.s is the output of GCC 15: nvptx-none-gcc -O2 -ffreestanding -S hello.c */

int printf(const char *format, ...);

enum { LIMIT = 10000 };
static char composite[LIMIT];

int main(int argc, char **argv)
{
  for (int i = 1; i < argc; i++)
    printf("hello, %s\n", argv[i]);

  int primes = 0;
  for (int n = 2; n < LIMIT; n++)
    if (!composite[n]) {
      primes++;
      for (int multiple = n * n; multiple < LIMIT; multiple += n)
        composite[multiple] = 1;
    }
  printf("there are %d primes below %d\n", primes, LIMIT);
  return argc - 1;
}
