/* A stand-in for libnvJitLink, of release 13.MINOR, which has sm_80 only. Its "machine code" is its
   input. It acts on the words WRONG, CRASH and HANG, and, as the real one does, answers MISMATCH
   with a line on standard error and success. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char code[1 << 16], errors[256];
static int relocatable;

int nvJitLinkVersion(unsigned *major, unsigned *minor) { *major = 13; *minor = MINOR; return 0; }

int nvJitLinkCreate(void **handle, unsigned count, const char **options)
{
  int status = 17;
  *handle = code;
  for (unsigned i = 0; i < count; i++) {
    if (!strcmp(options[i], "-arch=sm_80")) status = 0;
    if (!strcmp(options[i], "-r")) relocatable = 1;
  }
  return status;
}

int nvJitLinkAddData(void *handle, int kind, const char *data, size_t size, const char *name)
{
  if (kind != 2 || data[size - 1] || strlen(code) + size > sizeof code) return 3;
  strcat(code, data);
  if (strstr(data, "CRASH")) abort();
  while (strstr(data, "HANG")) pause();
  if (!relocatable && strstr(data, "MISMATCH"))
    fprintf(stderr, "error   : Prototype doesn't match for 'f' in '%s'\nERROR 9: finish\n", name);
  const char *wrong = strstr(data, "WRONG");
  if (!wrong) return 0;
  int line = 1;
  for (; data < wrong; data++) line += *data == '\n';
  sprintf(errors, "ptxas application ptx input, line %d; error   : faux\n", line);
  return 4;
}

int nvJitLinkComplete(void *handle) { return 0; }
int nvJitLinkGetLinkedCubinSize(void *handle, size_t *size) { *size = strlen(code); return 0; }
int nvJitLinkGetLinkedCubin(void *handle, char *to) { memcpy(to, code, strlen(code)); return 0; }
int nvJitLinkGetErrorLogSize(void *handle, size_t *size) { *size = strlen(errors) + 1; return 0; }
int nvJitLinkGetErrorLog(void *handle, char *to) { strcpy(to, errors); return 0; }
int nvJitLinkGetInfoLogSize(void *handle, size_t *size) { *size = 0; return 0; }
int nvJitLinkGetInfoLog(void *handle, char *to) { return 0; }
