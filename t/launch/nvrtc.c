/* nvrtc OPTION... < SOURCE > PTX: compiles CUDA C++ with NVIDIA's run-time compiler. */
#include <nvrtc.h>
#include <stdio.h>

static char source[1 << 20], log_text[1 << 20], ptx[1 << 24];

int main(int argc, char **argv) {
  nvrtcProgram program;
  size_t size;
  if (!fread(source, 1, sizeof source - 1, stdin) || nvrtcCreateProgram(&program, source, "source.cu", 0, NULL, NULL)) return 1;
  if (nvrtcCompileProgram(program, argc - 1, (const char **)argv + 1)) {
    if (!nvrtcGetProgramLogSize(program, &size) && size < sizeof log_text) nvrtcGetProgramLog(program, log_text);
    fputs(log_text, stderr);
    return 1;
  }
  return nvrtcGetPTXSize(program, &size) || size > sizeof ptx || nvrtcGetPTX(program, ptx) || fputs(ptx, stdout) < 0;
}
