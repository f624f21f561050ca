/* Clang declares a double as .b64, and GCC's newlib defines it as .f64.  */
/* Compile with -fno-builtin: Clang 19 crashes on its own built-in sin.  */
double sin (double);
int main (int argc, char **argv) { return (int) (10 * sin (argc)) != 8; }
