"""Buffers for Triton without PyTorch, from cuda-bindings."""

import numpy as np
from cuda.bindings import driver


class Buffer:
    """As much of a tensor as Triton needs."""

    def __init__(self, values: np.ndarray) -> None:
        self.values, self.dtype = values.copy(), values.dtype
        _, self.address = driver.cuMemAlloc(values.nbytes)
        driver.cuMemcpyHtoD(self.address, self.values, values.nbytes)

    def data_ptr(self) -> int:
        return int(self.address)

    def get(self) -> np.ndarray:
        (status,) = driver.cuMemcpyDtoH(self.values, self.address, self.values.nbytes)
        assert status == 0, status
        return self.values


driver.cuInit(0)
driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
