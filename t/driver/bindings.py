"""Compiles a kernel with NVRTC and runs it through NVIDIA's cuda-bindings. Prints what it computed."""

from typing import Any

import numpy as np
from cuda.bindings import driver, nvrtc

SOURCE = b"""
extern "C" __global__ void dot(const float *x, const float *y, float *total, int count) {
  __shared__ float products[128];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  products[threadIdx.x] = i < count ? x[i] * y[i] : 0;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) products[threadIdx.x] += products[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, products[0]);
}
"""
COUNT = 1000


def checked(answer: tuple[Any, ...]) -> Any:
    status, *values = answer
    if status.value != 0:
        raise RuntimeError(status.name)
    return values[0] if values else None


def compile_for(device: Any) -> bytes:
    attributes = driver.CUdevice_attribute
    major = checked(driver.cuDeviceGetAttribute(attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device))
    minor = checked(driver.cuDeviceGetAttribute(attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))
    program = checked(nvrtc.nvrtcCreateProgram(SOURCE, b"dot.cu", 0, [], []))
    checked(nvrtc.nvrtcCompileProgram(program, 1, [f"--gpu-architecture=compute_{major}{minor}".encode()]))
    ptx = b" " * checked(nvrtc.nvrtcGetPTXSize(program))
    checked(nvrtc.nvrtcGetPTX(program, ptx))
    return bytes(ptx)


def main() -> None:
    checked(driver.cuInit(0))
    device = checked(driver.cuDeviceGet(0))
    context = checked(driver.cuCtxCreate(None, 0, device))
    module = checked(driver.cuModuleLoadData(compile_for(device)))
    kernel = checked(driver.cuModuleGetFunction(module, b"dot"))
    stream = checked(driver.cuStreamCreate(0))

    arrays = [np.arange(COUNT, dtype=np.float32), np.full(COUNT, 3, np.float32), np.zeros(1, np.float32)]
    buffers = [checked(driver.cuMemAlloc(array.nbytes)) for array in arrays]
    for buffer, array in zip(buffers, arrays):
        checked(driver.cuMemcpyHtoDAsync(buffer, array, array.nbytes, stream))
    values = np.array([*map(int, buffers), COUNT], np.uint64)
    pointers = np.array([values.ctypes.data + 8 * index for index in range(len(values))], np.uint64)
    checked(driver.cuLaunchKernel(kernel, 8, 1, 1, 128, 1, 1, 0, stream, pointers.ctypes.data, 0))
    checked(driver.cuMemcpyDtoHAsync(arrays[2], buffers[2], 4, stream))
    checked(driver.cuStreamSynchronize(stream))
    print(arrays[2][0])

    values[0] = arrays[0].ctypes.data
    checked(driver.cuLaunchKernel(kernel, 8, 1, 1, 128, 1, 1, 0, stream, pointers.ctypes.data, 0))
    print(driver.cuCtxSynchronize()[0].name)
    checked(driver.cuCtxDestroy(context))


main()
