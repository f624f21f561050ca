"""Triton's matrix product and attention on tensor cores, against NumPy."""

# The compiler would take annotations for the types of a kernel.
# ruff: noqa: ANN001, ANN201

import numpy as np
import triton
import triton.language as tl
from buffers import Buffer


@triton.jit
def product(a, b, out, size, BLOCK: tl.constexpr):
    rows = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))[:, None]
    columns = (tl.program_id(1) * BLOCK + tl.arange(0, BLOCK))[None, :]
    total = tl.zeros((BLOCK, BLOCK), out.dtype.element_ty)
    for start in range(0, size, 32):
        inner = start + tl.arange(0, 32)
        left, right = tl.load(a + rows * size + inner[None, :]), tl.load(b + inner[:, None] * size + columns)
        total = tl.dot(left, right, total, out_dtype=total.dtype)
    tl.store(out + rows * size + columns, total)


@triton.jit
def attention(q, k, v, out, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    rows, across = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.arange(0, WIDTH)[None, :]
    queries = tl.load(q + rows[:, None] * WIDTH + across)
    peak, weight = tl.full((BLOCK,), -1e9, tl.float32), tl.zeros((BLOCK,), tl.float32)
    total = tl.zeros((BLOCK, WIDTH), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        keys = start + tl.arange(0, BLOCK)
        scores = tl.dot(queries, tl.trans(tl.load(k + keys[:, None] * WIDTH + across))) / 8
        scores = tl.where(keys[None, :] <= rows[:, None], scores, -1e9)
        higher = tl.maximum(peak, tl.max(scores, 1))
        powers, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        total = tl.dot(powers.to(tl.float16), tl.load(v + keys[:, None] * WIDTH + across), total * decay[:, None])
        peak, weight = higher, weight * decay + tl.sum(powers, 1)
    tl.store(out + rows[:, None] * WIDTH + across, total / weight[:, None])


random = np.random.default_rng(1)
for kind, sums, tolerance in (np.float16, np.float32, 1e-3), (np.float32, np.float32, 1), (np.int8, np.int32, 0):
    a, b = (4 * random.normal(size=(2, 128, 128))).astype(kind)
    out = Buffer(np.zeros(a.shape, sums))
    kernel = product[(2, 2)](Buffer(a), Buffer(b), out, 128, BLOCK=64, num_stages=3)
    assert "mma.sync" in kernel.asm["ptx"] and "cp.async" in kernel.asm["ptx"]
    np.testing.assert_allclose(out.get(), a.astype(float) @ b.astype(float), atol=tolerance)

q, k, v = random.normal(size=(3, 192, 64)).astype(np.float16)
out = Buffer(np.zeros(q.shape, np.float32))
assert "ldmatrix" in attention[(3,)](Buffer(q), Buffer(k), Buffer(v), out, WIDTH=64, BLOCK=64).asm["ptx"]
powers = np.tril(np.exp(q.astype(float) @ k.astype(float).T / 8))
np.testing.assert_allclose(out.get(), powers @ v / powers.sum(1, keepdims=True), atol=2e-3)
print("all agree")
