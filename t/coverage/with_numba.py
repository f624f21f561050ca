"""A comment gives the count of its line."""

# The compiler would take annotations for the types of a kernel.
# ruff: noqa: ANN001, ANN201

import numpy as np
from numba import cuda


@cuda.jit(lineinfo=True)
def count(values, totals):
    value = values[cuda.grid(1)]
    if value % 4 == 0:
        cuda.atomic.add(totals, 0, 1)  # runs 16
    if value < 0:
        cuda.atomic.max(totals, 1, value)  # runs 0


count[2, 32](cuda.to_device(np.arange(64)), cuda.to_device(np.zeros(2, np.int64)))
cuda.synchronize()
