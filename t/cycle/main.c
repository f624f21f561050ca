/* Calls two copies of ring.c.
   main.s is the output of GCC 15: nvptx-none-gcc -O1 -ffreestanding -S main.c */

int printf(const char *format, ...), walk(void), stroll(void);

int main(void)
{
  int first = walk(), second = walk();
  printf("%d %d %d\n", first, second, stroll());
  return 0;
}
