"""Triton's usual kernels against NumPy, and then one that faults."""

# The compiler would take annotations for the types of a kernel.
# ruff: noqa: ANN001, ANN201

import numpy as np
import triton
import triton.language as tl
from buffers import Buffer
from cuda.bindings import driver


@triton.jit
def add(x, y, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < count) + tl.load(y + at, at < count), at < count)  # runs 2048


@triton.jit
def softmax(x, out, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + columns
    row = tl.load(x + at, columns < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, powers / tl.sum(powers, 0), columns < width)


@triton.jit
def product(a, b, out, N: tl.constexpr, BLOCK: tl.constexpr):
    rows = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))[:, None]
    columns = (tl.program_id(1) * BLOCK + tl.arange(0, BLOCK))[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, N, BLOCK):
        inner = start + tl.arange(0, BLOCK)
        total += tl.dot(tl.load(a + rows * N + inner[None, :]), tl.load(b + inner[:, None] * N + columns))
    tl.store(out + rows * N + columns, total)


@triton.jit
def running_sums(x, out, total, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.cumsum(tl.load(x + at), 0))
    tl.atomic_add(total, tl.sum(tl.load(x + at), 0))


@triton.jit
def stray(out):
    tl.store(out + (1 << 36), 1.0)  # the fault


a, b = np.random.default_rng(1).normal(size=(2, 64, 64)).astype(np.float32)
x, y, out, total = Buffer(a), Buffer(b), Buffer(np.zeros_like(a)), Buffer(np.zeros(1, np.float32))

add[(16,)](x, y, out, a.size, BLOCK=256)
np.testing.assert_array_equal(out.get(), a + b)
softmax[(64,)](x, out, 64, BLOCK=128)
np.testing.assert_allclose(out.get(), np.exp(a) / np.exp(a).sum(1, keepdims=True), rtol=1e-5)
product[(2, 2)](x, y, out, N=64, BLOCK=32)
np.testing.assert_allclose(out.get(), a @ b, atol=1e-4)
running_sums[(64,)](x, out, total, BLOCK=64)
np.testing.assert_allclose(out.get(), a.cumsum(1), atol=1e-4)
np.testing.assert_allclose(total.get(), a.sum(), atol=1e-2)
stray[(1,)](out)
print(driver.cuCtxSynchronize()[0].name)
