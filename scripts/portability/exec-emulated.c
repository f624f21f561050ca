/* Preloaded into programs under qemu-user, so that they can start themselves again, as the commands
   do to host NVIDIA's libraries. The kernel refuses a program for another processor, and this
   passes it to the script EMULATOR. */

#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The machine's own programs cannot load this library. */
__attribute__((constructor)) static void hide_from_children(void) { unsetenv("LD_PRELOAD"); }

/* Under qemu, posix_spawn cannot report that a program did not start. Rust uses fork and execvp
   instead with a C library this old. */
const char *gnu_get_libc_version(void) { return "2.23"; }

int execvp(const char *file, char *const arguments[]) {
  char program[PATH_MAX] = "";
  if (!strchr(file, '/')) return execvpe(file, arguments, environ);
  execv(file, arguments);
  if (errno != ENOEXEC) return -1;
  /* qemu answers this with the emulated program, while the kernel would name qemu. */
  if (!strcmp(file, "/proc/self/exe") && readlink(file, program, sizeof program - 1) > 0) file = program;

  size_t count = 0;
  while (arguments[count]) count++;
  char *emulated[count + 2];
  emulated[0] = EMULATOR;
  emulated[1] = (char *)file;
  memcpy(emulated + 2, arguments + 1, count * sizeof *arguments);
  unsetenv("LD_PRELOAD");
  return execv(EMULATOR, emulated);
}
