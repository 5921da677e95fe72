"""Quantize, dequantize, and the matmuls that take quantized operands as they are stored."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import torch
from torch import Tensor
from ulpgate_host.graph import Node

from ulpgate_torch.types import FP8, torch_type

warnings.filterwarnings("ignore", "torch.quantize_per_tensor")

QUANTIZED = {torch.int8: torch.qint8, torch.uint8: torch.quint8}
INT4_GROUPS = (32, 64, 128, 256)
UNWRITTEN = -0x5A5A5A5A


def stretched(values: Tensor, shape: torch.Size) -> Tensor:
    """Repeats each element over its group, for broadcasting against `shape`."""
    for axis in range(-values.ndim, 0):
        if values.shape[axis] not in (1, shape[axis]):
            values = values.repeat_interleave(shape[axis] // values.shape[axis], axis)
    return values


@dataclass
class Coded:
    """A tensor as it is stored, and what dequantizes it."""

    codes: Tensor
    scale: Tensor | None = None
    zero_point: Tensor | None = None
    bits: int = 8  # 4-bit integers are held in 8

    def values(self) -> Tensor:
        if self.scale is None and self.zero_point is None:
            return self.codes
        x = self.codes.float() if self.codes.is_floating_point() else self.codes.long()
        if self.zero_point is not None:
            x = x - stretched(self.zero_point, x.shape)
        return x if self.scale is None else x.float() * stretched(self.scale.float(), x.shape)

    def scale_along(self, axis: int) -> Tensor | None:
        """A matrix's scale for each index along `axis`, if it varies along no other."""
        shape = [extent if other == axis else 1 for other, extent in enumerate(self.codes.shape)]
        scale = torch.ones(1) if self.scale is None else self.scale.float()
        scale = torch.atleast_2d(stretched(scale, self.codes.shape))
        return scale.expand(shape).contiguous() if scale.shape[1 - axis] == 1 else None


def affine_arguments(coded: Coded, dtype: torch.dtype) -> tuple[Tensor, Tensor, int] | None:
    """Scales, zero points and their axis, where PyTorch's quantized tensors can hold them."""
    x = coded.codes
    if dtype not in QUANTIZED or coded.scale is None or x.ndim == 0 or not x.is_cpu:
        return None
    zero_point = torch.zeros(1) if coded.zero_point is None else coded.zero_point
    ones = torch.ones([1] * x.ndim)
    scale, zero_point, _ = torch.broadcast_tensors(
        stretched(coded.scale.float(), x.shape), stretched(zero_point.long(), x.shape), ones
    )
    axes = [axis for axis, extent in enumerate(scale.shape) if extent != 1]
    limits = torch.iinfo(dtype)
    if len(axes) > 1 or not zero_point.equal(zero_point.clamp(limits.min, limits.max)):
        return None
    return scale.flatten().double(), zero_point.flatten(), axes[0] if axes else -1


def quantize(
    node: Node, src: Tensor, scale: Tensor | None = None, zero_point: Tensor | None = None
) -> Tensor:
    dtype = torch_type(node.dtype)
    if src.dtype == torch.float32 and (
        arguments := affine_arguments(Coded(src, scale, zero_point), dtype)
    ):
        scales, zeros, axis = arguments
        if axis >= 0:
            return torch.quantize_per_channel(src, scales, zeros, axis, QUANTIZED[dtype]).int_repr()
        return torch.quantize_per_tensor(
            src, float(scales), int(zeros), QUANTIZED[dtype]
        ).int_repr()
    x = src.float() if src.is_floating_point() else src.long()
    if scale is not None:
        x = x.float() / stretched(scale.float(), x.shape)
    return x if zero_point is None else x + stretched(zero_point, x.shape)


def dequantize(
    node: Node, src: Tensor, scale: Tensor | None = None, zero_point: Tensor | None = None
) -> Tensor:
    coded = Coded(src, scale, zero_point)
    if not (arguments := affine_arguments(coded, src.dtype)):
        return coded.values()
    scales, zeros, axis = arguments
    if axis >= 0:
        return torch._make_per_channel_quantized_tensor(src, scales, zeros, axis).dequantize()
    return torch._make_per_tensor_quantized_tensor(src, float(scales), int(zeros)).dequantize()


def int_mm(src: Coded, wei: Coded, dtype: torch.dtype) -> Tensor | None:
    rows, columns = src.scale_along(0), wei.scale_along(1)
    is_int8 = src.codes.dtype in QUANTIZED and wei.codes.dtype == torch.int8
    if not is_int8 or rows is None or columns is None or src.zero_point is not None:
        return None
    # What the kernel leaves unwritten must look the same in every run, and never like a result.
    sums = torch.full((len(src.codes), wei.codes.shape[1]), UNWRITTEN, dtype=torch.int32)
    torch._int_mm(src.codes, wei.codes, out=sums)
    return sums if src.scale is None and wei.scale is None else sums * (rows * columns)


def scaled_mm(src: Coded, wei: Coded, dtype: torch.dtype) -> Tensor | None:
    rows, columns = src.scale_along(0), wei.scale_along(1)
    is_fp8 = src.codes.dtype in FP8 and wei.codes.dtype in FP8
    if not is_fp8 or rows is None or columns is None or src.zero_point is not None:
        return None
    if all(coded.scale is None or coded.scale.numel() == 1 for coded in (src, wei)):
        rows, columns = rows[0, 0], columns[0, 0]
    out_dtype = dtype if dtype.is_floating_point and dtype.itemsize > 1 else torch.float32
    return torch._scaled_mm(src.codes, wei.codes, rows, columns, out_dtype=out_dtype)


def weights_only_mm(src: Coded, wei: Coded, dtype: torch.dtype) -> Tensor | None:
    """These kernels have one type for src, the scales and dst."""
    x, (depth, width) = src.codes, wei.codes.shape
    if src.scale is not None or src.zero_point is not None or wei.scale is None:
        return None
    if (
        not (x.dtype == wei.scale.dtype == dtype)
        or dtype in FP8
        or wei.codes.dtype not in QUANTIZED
    ):
        return None
    groups = wei.scale.shape[0] if wei.scale.ndim == 2 else 1
    scale = stretched(wei.scale, torch.Size([groups, width])).expand(groups, width)
    if wei.bits == 4 and depth // groups in INT4_GROUPS and width % 16 == 0:
        # The kernel's weight is (code - 8) * scale + offset.
        is_signed = wei.codes.dtype == torch.int8
        codes = (wei.codes.T.int() + (8 if is_signed else 0)).contiguous()
        packed = torch._convert_weight_to_int4pack_for_cpu(codes, 1)
        pairs = torch.stack([scale, scale * (0 if is_signed else 8)], -1)
        return torch._weight_int4pack_mm_for_cpu(x.contiguous(), packed, depth // groups, pairs)
    if wei.codes.dtype == torch.int8 and groups == 1:
        weights = wei.codes.T.contiguous()
        return torch._weight_int8pack_mm(x.contiguous(), weights, scale[0].contiguous())
    return None


def coded_product(src: Coded, wei: Coded, dtype: torch.dtype) -> Tensor | None:
    """By PyTorch's own kernel for such operands, if it has one. `dtype` is the narrowest that the
    result may have."""
    is_matrix = src.codes.ndim == wei.codes.ndim == 2 and src.codes.numel() * wei.codes.numel() > 0
    if not is_matrix or not src.codes.is_cpu or wei.zero_point is not None:
        return None
    products = (kernel(src, wei, dtype) for kernel in (int_mm, scaled_mm, weights_only_mm))
    return next((product for product in products if product is not None), None)
