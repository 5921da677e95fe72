"""Triton as a backend: a matmul, a softmax, and causal flash attention for cases/attention.json.

    ulpgate --backend=python:file=examples/triton_kernels.py --matmul --dt=f32,bf16 70x300:300x50

Without a GPU, set TRITON_INTERPRET=1. The interpreter has no bf16 arithmetic.
"""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from ulpgate_host.graph import Array, Graph, Node

DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"
TYPES = ("float32", "float16") if DEVICE == "cpu" else ("float32", "float16", "bfloat16")
DESCRIPTION = {
    "version": f"Triton {triton.__version__}",
    "device": "gpu" if DEVICE == "cuda" else "cpu",
}
ATTENTION = "matmul binary gen_index gen_index binary select softmax matmul"
TILE = 64


def torch_type(dtype: np.dtype[Any]) -> torch.dtype:
    if dtype.name not in TYPES:
        raise NotImplementedError(f"these kernels have {', '.join(TYPES)} only")
    return getattr(torch, dtype.name)


def to_device(array: Array) -> torch.Tensor:
    dtype = torch_type(array.dtype)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(dtype).to(DEVICE).contiguous()


def result_of(node: Node) -> torch.Tensor:
    return torch.full(node.shape, torch.nan, dtype=torch_type(node.dtype), device=DEVICE)


def to_host(node: Node, tensor: torch.Tensor) -> Array:
    array: Array = tensor.view(torch.uint8).cpu().numpy()
    return array.view(node.dtype)


@triton.jit
def matmul_kernel(a: Any, b: Any, c: Any, m: int, n: int, k: int, tile: tl.constexpr) -> None:
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for first in range(0, k, tile):
        terms = first + tl.arange(0, tile)
        left = tl.load(a + rows * k + terms[None, :], (rows < m) & (terms[None, :] < k), 0.0)
        right = tl.load(b + terms[:, None] * n + columns, (terms[:, None] < k) & (columns < n), 0.0)
        # Left to itself, tl.dot cuts f32 operands to TF32.
        total = tl.dot(left, right, total, input_precision="ieee")
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


def matmul(node: Node, src: Array, wei: Array) -> Array:
    if len(node.shape) != 2 or src.dtype != wei.dtype:
        raise NotImplementedError("two matrices of one type only")
    dst, (m, n) = result_of(node), node.shape
    grid = triton.cdiv(m, TILE), triton.cdiv(n, TILE)
    matmul_kernel[grid](to_device(src), to_device(wei), dst, m, n, len(wei), TILE)
    return to_host(node, dst)


@triton.jit
def softmax_kernel(src: Any, dst: Any, length: int, padded: tl.constexpr) -> None:
    along = tl.arange(0, padded)
    at = tl.program_id(0) * length + along
    x = tl.load(src + at, along < length, float("-inf")).to(tl.float32)
    powers = tl.exp(x - tl.max(x))
    tl.store(dst + at, powers / tl.sum(powers), along < length)


def softmax(node: Node, src: Array) -> Array:
    attrs, length = node.attrs, src.shape[-1]
    if attrs["alg"] != "softmax" or attrs["inf_as_zero"] or attrs["axis"] != src.ndim - 1:
        raise NotImplementedError("the plain softmax over the last axis only")
    dst, padded = result_of(node), triton.next_power_of_2(length)
    softmax_kernel[(src.size // length,)](to_device(src), dst, length, padded)
    return to_host(node, dst)


def omits(node: Node) -> list[str]:
    return ["stats"] if node.op == "softmax" else []


@triton.jit
def attention_kernel(
    q: Any, k: Any, v: Any, dst: Any, scale: float, n: int, width: tl.constexpr, tile: tl.constexpr
) -> None:
    head = tl.program_id(1) * n * width + tl.arange(0, width)[None, :]
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    queries = tl.load(q + head + rows * width, rows < n, 0.0)
    largest = tl.full((tile, 1), float("-inf"), tl.float32)
    total = tl.zeros((tile, 1), tl.float32)
    context = tl.zeros((tile, width), tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * tile, tile):
        at = first + tl.arange(0, tile)
        keys = tl.load(k + head + at[:, None] * width, at[:, None] < n, 0.0)
        values = tl.load(v + head + at[:, None] * width, at[:, None] < n, 0.0)
        scores = tl.dot(queries, tl.trans(keys), input_precision="ieee") * scale
        scores = tl.where(at[None, :] <= rows, scores, float("-inf"))
        new_largest = tl.maximum(largest, tl.max(scores, 1, keep_dims=True))
        rescale, weights = tl.exp(largest - new_largest), tl.exp(scores - new_largest)
        largest, total = new_largest, total * rescale + tl.sum(weights, 1, keep_dims=True)
        context = tl.dot(weights.to(values.dtype), values, context * rescale, "ieee")
    tl.store(dst + head + rows * width, context / total, rows < n)


def graph(graph: Graph, inputs: dict[str, Array]) -> dict[str, Array]:
    if " ".join(node.op for node in graph.nodes) != ATTENTION:
        raise NotImplementedError("the only graph is causal attention")
    last = graph.nodes[-1]
    q, k, v = inputs["q"], inputs["k"].swapaxes(-1, -2), inputs["v"]
    *_, n, width = q.shape
    if not q.shape == k.shape == v.shape or width not in (16, 32, 64, 128):
        raise NotImplementedError("q, k and v need one shape, with heads of 16, 32, 64 or 128")
    dst, grid = result_of(last), (triton.cdiv(n, TILE), q.size // (n * width))
    scale = inputs["scale"].item()
    attention_kernel[grid](*map(to_device, (q, k, v)), dst, scale, n, width, TILE)
    return {last.outputs["dst"].name: to_host(last, dst)}
