/* Compiles and links an image with nvJitLink, module by module, as the driver does at a cold start.
   Usage: bench-jit IMAGE OPTION... */
#include <nvJitLink.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  FILE *image = argc > 1 ? fopen(argv[1], "r") : NULL;
  nvJitLinkHandle link;
  if (!image || nvJitLinkCreate(&link, argc - 2, (const char **)argv + 2)) {
    fputs("bench-jit: expected an image, then options of nvJitLink such as -arch=sm_75\n", stderr);
    return 1;
  }
  char *module = NULL;
  size_t room = 0, size;
  int failed = 0;
  for (ssize_t length; !failed && (length = getdelim(&module, &room, 0, image)) > 0;)
    failed = nvJitLinkAddData(link, NVJITLINK_INPUT_PTX, module, length, argv[1]);
  if (!failed && !nvJitLinkComplete(link)) return 0;

  char *log = nvJitLinkGetErrorLogSize(link, &size) ? NULL : calloc(size + 1, 1);
  fprintf(stderr, "bench-jit: %s: %s\n", argv[1], log && !nvJitLinkGetErrorLog(link, log) ? log : "the link failed");
  return 1;
}
