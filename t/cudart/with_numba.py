"""Kernels of numba-cuda against NumPy, and then one that faults."""

# The compiler would take annotations for the types of a kernel.
# ruff: noqa: ANN001, ANN201

import numpy as np
from cuda.bindings import driver
from numba import cuda


@cuda.jit(cache=True)
def histogram(values, counts):
    own = cuda.shared.array(8, np.int32)
    if cuda.threadIdx.x < 8:
        own[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    cuda.atomic.add(own, values[cuda.grid(1)], 1)
    cuda.syncthreads()
    if cuda.threadIdx.x < 8:
        cuda.atomic.add(counts, cuda.threadIdx.x, own[cuda.threadIdx.x])


@cuda.jit
def reverse(values):
    grid, index = cuda.cg.this_grid(), cuda.grid(1)
    for _ in range(3):
        other = values[values.size - 1 - index]
        grid.sync()
        values[index] = other
        grid.sync()


@cuda.jit(lineinfo=True, lto=False)
def stray(values):
    values[1 << 36] = 1  # the fault


values = np.random.default_rng(1).integers(0, 8, 1024)
counts = cuda.to_device(np.zeros(8, np.int32))
histogram[8, 128](cuda.to_device(values), counts)
np.testing.assert_array_equal(counts.copy_to_host(), np.bincount(values))
reverse[2, 4](counts)
np.testing.assert_array_equal(counts.copy_to_host(), np.bincount(values)[::-1])
stray[1, 1](counts)
print(driver.cuCtxSynchronize()[0].name)
