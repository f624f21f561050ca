/* A stand-in for NVIDIA's compiler library, for what the real one does not do on request. Its PTX
   has one kernel, and comments that repeat the options and the source.

   STANDIN_DO  crash, exit, chatter (on standard output), warn, or drop-sm_52 */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int ordered(const char *what) { return getenv("STANDIN_DO") && !strcmp(getenv("STANDIN_DO"), what); }

int NvCliCompileProgram(const char **sources, unsigned count, const size_t *lengths, const char *options,
                        char **log, char **ptx) {
  if (ordered("crash")) raise(SIGSEGV);
  if (ordered("exit")) exit(0);
  if (ordered("chatter")) puts("chatter");
  if (ordered("warn")) *log = strdup("<kernel>:1:1: warning: as ordered \033[31m");
  if (count != 1 || (ordered("drop-sm_52") && strstr(options, "sm_52"))) {
    *log = strdup("libnvvm : error: -arch=compute_52 is an unsupported option");
    return 1;
  }
  *ptx = malloc(strlen(options) + *lengths + 100);
  sprintf(*ptx, ".version 7.4\n.target sm_52\n// options: %s\n/* %.*s */\n.entry k()\n{\nret;\n}\n", options,
          (int)*lengths, *sources);
  return 0;
}

void NvCliCompileLogFree(char *log) { free(log); }
void NvCliCompiledProgramFree(char *ptx) { free(ptx); }
