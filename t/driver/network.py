"""A small network's forward and backward pass in tinygrad, against the same by hand in NumPy."""

import numpy as np
from tinygrad import Device, Tensor

random = np.random.default_rng(1)
inputs, first, second = (random.normal(0, 0.3, shape).astype(np.float32) for shape in [(32, 48), (48, 64), (64, 10)])
labels = np.eye(10, dtype=np.float32)[random.integers(0, 10, 32)]

hidden = np.maximum(inputs @ first, 0)
powers = np.exp(hidden @ second)
probabilities = powers / powers.sum(axis=1, keepdims=True)
loss = -(np.log(probabilities) * labels).sum() / 32
slope = (probabilities - labels) / 32
gradients = [inputs.T @ (slope @ second.T * (hidden > 0)), hidden.T @ slope]

weights = [Tensor(first), Tensor(second)]
result = -(((Tensor(inputs) @ weights[0]).relu() @ weights[1]).log_softmax() * Tensor(labels)).sum() / 32
for got, expected in zip([result, *result.gradient(*weights)], [loss, *gradients], strict=True):
    np.testing.assert_allclose(got.numpy(), expected, rtol=1e-4, atol=1e-6)
print("the loss and both gradients agree on", Device.DEFAULT)
