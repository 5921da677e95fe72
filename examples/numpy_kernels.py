"""NumPy as a backend: ulpgate --backend=python:file=examples/numpy_kernels.py --batch=inputs/smoke

Each kernel computes in f32 and rounds once, as the default contract asks.
"""

from __future__ import annotations

import numpy as np
from ulpgate_host.graph import Array, Node


def f32(node: Node, array: Array) -> Array:
    if node.dtype.name not in ("float32", "float16", "bfloat16"):
        raise NotImplementedError("these kernels give f32, f16 and bf16 only")
    return array.astype(np.float32, copy=False)


def matmul(node: Node, src: Array, wei: Array, bias: Array | None = None) -> Array:
    if "int" in src.dtype.name and "int" in wei.dtype.name:
        product: Array = f32(node, src.astype(np.int64) @ wei.astype(np.int64))
    else:
        product = f32(node, src) @ f32(node, wei)
    if bias is not None:
        product += f32(node, bias)
    return product.astype(node.dtype, copy=False)


def softmax(node: Node, src: Array) -> dict[str, Array]:
    if node.attrs["alg"] != "softmax" or node.attrs["inf_as_zero"]:
        raise NotImplementedError("the plain softmax only")
    x, axis = f32(node, src), node.attrs["axis"]
    largest = x.max(axis, keepdims=True)
    powers = np.exp(x - largest)
    total = powers.sum(axis, keepdims=True)
    return {"dst": (powers / total).astype(node.dtype), "stats": largest + np.log(total)}


def reshape(node: Node, src: Array) -> Array:
    return src.reshape(node.shape)


def transpose(node: Node, src: Array) -> Array:
    return src.transpose(node.attrs["perm"])
