"""4-bit values lie two to a byte in a case's memory, and one to a byte in an array."""

from __future__ import annotations

import mmap

import numpy as np

from ulpgate_host.graph import Array, Tensor

PACKED_TYPES = ("int4", "uint4", "float4_e2m1fn")


class Unpacked:
    """A copy of all that a tensor spans, with its gaps."""

    def __init__(self, tensor: Tensor, memory: mmap.mmap, offset: int) -> None:
        steps = zip(tensor.shape, tensor.strides, strict=True)
        span = 0 if 0 in tensor.shape else 1 + sum((n - 1) * stride for n, stride in steps)
        self._packed = np.frombuffer(memory, np.uint8, (span + 1) // 2, offset)
        self._codes = np.stack([self._packed & 15, self._packed >> 4], axis=-1)
        self.array: Array = np.ndarray(tensor.shape, tensor.dtype, self._codes, 0, tensor.strides)

    def write_back(self) -> None:
        self._packed[:] = self._codes[:, 0] & 15 | self._codes[:, 1] << 4
