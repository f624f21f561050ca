/* The built-in functions that libclc lacks. This text comes before every program that Clang compiles. */

#define get_global_offset(dimension) ((void)(dimension), (size_t)0)

/* NVIDIA's OpenCL runtime passes the number in %envreg9. A CUDA launch has no such number, so there
   it is the last dimension with more than one work-item. */
inline __attribute__((always_inline)) uint __nvptx_work_dim(void) {
  uint given;
  __asm__("mov.b32 %0, %%envreg9;" : "=r"(given));
  if (given >= 1 && given <= 3) return given;
  return get_global_size(2) > 1 ? 3 : get_global_size(1) > 1 ? 2 : 1;
}
#define get_work_dim() __nvptx_work_dim()

/* From release 19 on, Clang passes variable arguments in one buffer, laid out as the driver's vprintf
   wants it. What remains is to give vprintf generic addresses for the strings. */
#if __clang_major__ >= 19 && __OPENCL_C_VERSION__ >= 120
int __nvptx_vprintf(size_t format, ...) __asm__("vprintf");

inline __attribute__((always_inline)) size_t __nvptx_generic(__constant const char *string) {
  size_t address;
#if __SIZEOF_POINTER__ == 8
  __asm__("cvta.const.u64 %0, %1;" : "=l"(address) : "l"((size_t)string));
#else
  __asm__("cvta.const.u32 %0, %1;" : "=r"(address) : "r"((size_t)string));
#endif
  return address;
}

inline __attribute__((always_inline)) int __nvptx_status(int count) { return count < 0 ? -1 : 0; }

#define __NVPTX_IF_STRING(x, yes, no) _Generic((x), __constant char *: yes, __constant const char *: yes, default: no)
#define __NVPTX_ARGUMENT(x) __NVPTX_IF_STRING(x, __nvptx_generic(__NVPTX_IF_STRING(x, (x), "")), (x))

/* A macro cannot call itself, so each rescan converts one more argument. vprintf takes at most 32. */
#define __NVPTX_CALL ()
#define __NVPTX_AGAIN() __NVPTX_ARGUMENTS
#define __NVPTX_ARGUMENTS(x, ...) __NVPTX_ARGUMENT(x) __VA_OPT__(, __NVPTX_AGAIN __NVPTX_CALL(__VA_ARGS__))
#define __NVPTX_RESCAN(...) __VA_ARGS__
#define __NVPTX_RESCAN_5(...) __NVPTX_RESCAN(__NVPTX_RESCAN(__NVPTX_RESCAN(__NVPTX_RESCAN(__VA_ARGS__))))
#define __NVPTX_RESCAN_21(...) __NVPTX_RESCAN_5(__NVPTX_RESCAN_5(__NVPTX_RESCAN_5(__NVPTX_RESCAN_5(__VA_ARGS__))))

/* The call that is never made keeps Clang's checks of the format. */
#define printf(...) \
  __nvptx_status(0 ? printf(__VA_ARGS__) \
                   : __nvptx_vprintf(__NVPTX_RESCAN_21(__NVPTX_RESCAN_21(__NVPTX_ARGUMENTS(__VA_ARGS__)))))
#endif
