"""Which type PyTorch computes an op in.

Its kernels mostly have one type for all tensors. Where a node's types agree, that kernel runs.
Where they differ, are fp8, or an op takes several calls, the work is done in f32 and rounded once.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import torch
from ulpgate_host.graph import Node

FP8 = (torch.float8_e4m3fn, torch.float8_e5m2)
# PyTorch has no arithmetic on 4-bit values. Only its weights-only matmul reads them.
WIDENED = {"int4": np.int8, "uint4": np.uint8}


@functools.cache
def torch_type(dtype: np.dtype[Any]) -> torch.dtype:
    if dtype.name in WIDENED or not hasattr(torch, dtype.name):
        raise NotImplementedError(f"PyTorch cannot convert to or from {dtype.name}")
    found: torch.dtype = getattr(torch, dtype.name)
    return found


def working_type(node: Node, *operands: torch.Tensor) -> torch.dtype:
    types = {torch_type(node.dtype), *(operand.dtype for operand in operands)}
    if any(dtype.is_floating_point for dtype in types):
        return types.pop() if len(types) == 1 and node.dtype.itemsize > 1 else torch.float32
    # Wide enough to saturate afterwards.
    return torch.int64


def alike(node: Node, *operands: torch.Tensor) -> list[torch.Tensor]:
    dtype = working_type(node, *operands)
    return [operand.to(dtype) for operand in operands]


def floating(node: Node, src: torch.Tensor) -> torch.Tensor:
    return alike(node, src)[0] if src.is_floating_point() else src.float()


def converted(value: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """As Tensor.to(), but rounds and saturates where that would truncate and wrap."""
    if value.dtype != dtype and not dtype.is_floating_point and dtype != torch.bool:
        limits = torch.iinfo(dtype)
        value = value.double().nan_to_num().round().clamp(limits.min, limits.max)
    return value.to(dtype)
