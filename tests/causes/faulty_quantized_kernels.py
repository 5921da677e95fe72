"""The zoo's faults in quantized kernels, written afresh. `fault=NAME` picks one."""

from typing import Any

import ml_dtypes
import numpy as np

Array = Any  # Its type varies with the case
F32 = np.float32
chosen: set[str] = set()


def configure(fault: str = "") -> None:
    chosen.add(fault)


def numbers(codes: Array) -> Array:
    if "nibbles-swapped" in chosen and "int4" in codes.dtype.name:
        codes = codes.reshape(-1, 2)[:, ::-1].reshape(codes.shape)
    if "s4-not-sign-extended" in chosen and codes.dtype == ml_dtypes.int4:
        codes = codes.view(ml_dtypes.uint4)
    if "u8-read-as-s8" in chosen and codes.dtype == np.uint8:
        codes = codes.view(np.int8)
    if "e4m3-read-with-bias-8" in chosen and codes.dtype == ml_dtypes.float8_e4m3fn:
        return codes.astype(F32) / 2
    if "e8m0-off-by-one" in chosen and codes.dtype == ml_dtypes.float8_e8m0fnu:
        return np.exp2(codes.view(np.uint8).astype(F32) - 128)
    return codes.astype(np.int64 if "int" in codes.dtype.name else F32)


def by_element(values: Array, shape: tuple[int, ...]) -> Array:
    for axis in range(-values.ndim, 0):
        values = values.repeat(shape[axis] // values.shape[axis], axis)
    return values


def dequantize(node: Any, src: Array, scale: Array = None, zero_point: Array = None) -> Array:
    x = numbers(src)
    if zero_point is not None and "zero-point-lost" not in chosen:
        sign = -1 if "zero-point-sign" in chosen else 1
        x = x - sign * by_element(zero_point.astype(np.int64), x.shape)
    if scale is not None:
        if "scale-in-bf16" in chosen:
            scale = scale.astype(ml_dtypes.bfloat16)
        if "scale-of-first-channel" in chosen:
            scale = scale[..., :1]
        x = x.astype(F32) * by_element(numbers(scale), x.shape)
    return x.astype(node.dtype)


def quantize(node: Any, src: Array, scale: Array) -> Array:
    x = (src / by_element(scale, src.shape)).astype(np.float64)
    x = np.trunc(x + np.copysign(0.5, x)) if "quantize-ties-away" in chosen else np.rint(x)
    if "quantize-wraps" in chosen:
        return (x % 256).astype(np.uint8).view(node.dtype)
    return x.clip(np.iinfo(node.dtype).min, np.iinfo(node.dtype).max).astype(node.dtype)


def reorder(node: Any, src: Array) -> Array:
    return src


def matmul(node: Any, src: Array, wei: Array) -> Array:
    terms = numbers(src)[:, :, None] * numbers(wei)
    if "pairs-saturate-s16" in chosen:
        pairs = np.add.reduceat(terms, np.arange(0, terms.shape[1], 2), axis=1)
        terms = pairs.clip(-32768, 32767)
    if "integers-added-in-f32" in chosen:
        return terms.cumsum(axis=1, dtype=F32)[:, -1].astype(node.dtype)
    return terms.sum(axis=1).astype(node.dtype)
