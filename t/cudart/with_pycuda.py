"""PyCUDA's arrays and a module of our own against NumPy, and then a fault."""

import numpy as np
import pycuda.driver as driver
from pycuda import gpuarray
from pycuda.compiler import SourceModule

driver.init()
context = driver.Device(0).make_context()
values = np.arange(1000, dtype=np.float32)
on_device = gpuarray.to_gpu(values)
store = SourceModule("__global__ void store(float *out) {\n out[threadIdx.x] = 7;\n}").get_function("store")
store(on_device, block=(4, 1, 1))
values[:4] = 7
np.testing.assert_array_equal((2 * on_device).get(), 2 * values)
try:
    store(np.intp(0), block=(1, 1, 1))
    context.synchronize()
except driver.LogicError as error:
    print(error)
context.pop()
