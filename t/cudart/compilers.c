/* A client of NVRTC and nvJitLink. It runs a cubin that it compiles `alone` or `linked`, or that a file holds. */
#include <cuda.h>
#include <nvJitLink.h>
#include <stdio.h>
#include <string.h>

/* The wheels that the tests use have no nvrtc.h. */
int nvrtcCreateProgram(void **, const char *, const char *, int, void *, void *);
int nvrtcCompileProgram(void *, int, const char **);
int nvrtcGetCUBINSize(void *, size_t *), nvrtcGetCUBIN(void *, char *);
int nvrtcGetLTOIRSize(void *, size_t *), nvrtcGetLTOIR(void *, char *);

#define OK(call) if (call) fprintf(stderr, "%s failed\n", #call), exit(1)
#define KERNEL "extern \"C\" __global__ void store(int *out) {\n *out = twice(21);\n}\n"
#define TWICE "__device__ int twice(int x) { return 2 * x; }"

static char *compile(const char *source, const char *option, size_t *size) {
  void *program;
  const char *options[] = {"-arch=sm_75", option};
  int is_lto = !strcmp(option, "-dlto");
  OK(nvrtcCreateProgram(&program, source, "store.cu", 0, NULL, NULL));
  OK(nvrtcCompileProgram(program, 2, options));
  OK((is_lto ? nvrtcGetLTOIRSize : nvrtcGetCUBINSize)(program, size));
  char *code = malloc(*size);
  OK((is_lto ? nvrtcGetLTOIR : nvrtcGetCUBIN)(program, code));
  return code;
}

/* A kernel in LTO form, and a cubin with its callee. */
static char *compile_and_link(size_t *size) {
  nvJitLinkHandle link;
  const char *options[] = {"-arch=sm_75", "-lto", "-maxrregcount=48"};
  OK(nvJitLinkCreate(&link, 3, options));
  char *code = compile("__device__ int twice(int);" KERNEL, "-dlto", size);
  OK(nvJitLinkAddData(link, NVJITLINK_INPUT_LTOIR, code, *size, "kernel"));
  code = compile(TWICE, "-rdc=true", size);
  OK(nvJitLinkAddData(link, NVJITLINK_INPUT_CUBIN, code, *size, "callee"));
  OK(nvJitLinkComplete(link));
  OK(nvJitLinkGetLinkedCubinSize(link, size));
  OK(nvJitLinkGetLinkedCubin(link, code = malloc(*size)));
  OK(nvJitLinkDestroy(&link));
  return code;
}

int main(int count, char **words) {
  size_t size;
  char *cubin = NULL;
  if (!strcmp(words[1], "linked")) cubin = compile_and_link(&size);
  if (!strcmp(words[1], "alone")) cubin = compile(TWICE KERNEL, "--maxrregcount=40", &size);

  CUcontext context;
  CUmodule module;
  CUfunction function;
  CUdeviceptr word;
  void *arguments[] = {&word};
  int got, registers;
  OK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) || cuMemAlloc(&word, 4));
  OK(cubin ? cuModuleLoadData(&module, cubin) : cuModuleLoad(&module, words[1]));
  OK(cuModuleGetFunction(&function, module, "store"));
  OK(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, NULL) || cuMemcpyDtoH(&got, word, 4));
  word = 0;
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, NULL));
  printf("%d %d %d\n", got, cuCtxSynchronize(), registers);
}
