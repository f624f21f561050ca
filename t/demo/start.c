/* The little that a program needs of a C library: an entry kernel and printf.
   start.s is the output of GCC 15: nvptx-none-gcc -O2 -ffreestanding -S start.c */

int main(int argc, char **argv);

/* The device provides this one.  */
int vprintf(const char *format, __builtin_va_list arguments);

int printf(const char *format, ...)
{
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  int result = vprintf(format, arguments);
  __builtin_va_end(arguments);
  return result;
}

__attribute__((kernel)) void __main(int *status, int argc, char **argv)
{
  *status = main(argc, argv);
}
