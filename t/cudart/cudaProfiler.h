/* PyCUDA includes this header of the toolkit, which NVIDIA's wheels leave out. */
#include <cuda.h>

extern "C" {
typedef enum { CU_OUT_KEY_VALUE_PAIR, CU_OUT_CSV } CUoutput_mode;
CUresult cuProfilerInitialize(const char *, const char *, CUoutput_mode);
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);
}
