"""tinygrad's TinyJit, which replays its kernels as a graph from the third call on, and its half precision."""

import numpy as np
from tinygrad import Tensor, TinyJit, dtypes


@TinyJit
def step(a: Tensor, b: Tensor) -> Tensor:
    return ((a @ b).relu().contiguous() @ b).contiguous().sum(axis=1).realize()


for a, b in np.random.default_rng(1).normal(size=(5, 2, 16, 16)).astype(np.float32):
    got = step(Tensor(a).realize(), Tensor(b).realize()).numpy()
    np.testing.assert_allclose(got, (np.maximum(a @ b, 0) @ b).sum(axis=1), atol=1e-3)
a, b = np.random.default_rng(2).normal(size=(2, 64, 64)).astype(np.float16)
got = Tensor(a).matmul(Tensor(b), dtype=dtypes.float32).numpy()
np.testing.assert_allclose(got, a.astype(float) @ b.astype(float), atol=1e-4)
np.testing.assert_allclose((Tensor(a) @ Tensor(b)).numpy(), got, atol=2e-2)
print("every call agrees")
