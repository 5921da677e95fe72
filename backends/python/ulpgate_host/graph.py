"""What a kernel is told about its work. docs/python.md describes these classes."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    "f32": np.dtype(np.float32),
    "f16": np.dtype(np.float16),
    "s32": np.dtype(np.int32),
    "s8": np.dtype(np.int8),
    "u8": np.dtype(np.uint8),
    "bool": np.dtype(np.bool_),
}
ML_DTYPES = {
    "bf16": "bfloat16",
    "f8_e4m3": "float8_e4m3fn",
    "f8_e5m2": "float8_e5m2",
    "f4_e2m1": "float4_e2m1fn",
    "e8m0": "float8_e8m0fnu",
    "s4": "int4",
    "u4": "uint4",
}


@dataclass(eq=False)
class Tensor:
    name: str
    dtype: np.dtype[Any]
    kind: str  # "input", "output" or "inner"
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In bytes, as in NumPy
    array: Array = field(init=False, repr=False)  # During a call; an inner tensor has none


@dataclass(eq=False)
class Node:
    name: str
    op: str
    attrs: dict[str, Any]
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.outputs["dst"].dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.outputs["dst"].shape


@dataclass(eq=False)
class Graph:
    tensors: list[Tensor]
    nodes: list[Node]

    @property
    def inputs(self) -> dict[str, Tensor]:
        return {tensor.name: tensor for tensor in self.tensors if tensor.kind == "input"}

    @property
    def outputs(self) -> dict[str, Tensor]:
        return {tensor.name: tensor for tensor in self.tensors if tensor.kind == "output"}


@functools.cache
def numpy_type(name: str) -> np.dtype[Any]:
    if name in NUMPY_TYPES:
        return NUMPY_TYPES[name]
    if name not in ML_DTYPES:
        raise NotImplementedError(f"neither NumPy nor ml_dtypes has the type {name}")
    try:
        import ml_dtypes

        found: np.dtype[Any] = np.dtype(getattr(ml_dtypes, ML_DTYPES[name]))
    except (ImportError, AttributeError):
        raise NotImplementedError(
            f"{name} arrays need the Python package ml_dtypes, with {ML_DTYPES[name]}"
        ) from None
    return found


def integers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(","))) if text else ()


def typed_attr(key: str, text: str) -> object:
    if key in ("axes", "perm", "shape"):
        return integers(text)
    if key in ("axis", "groups", "runtime", "runtime_src", "runtime_wei"):
        return int(text)
    if text in ("true", "false"):
        return text == "true"
    try:
        return float(np.float32(text))
    except ValueError:
        return text


def read_graph(fields: Iterator[str]) -> Graph:
    """Reads what append_graph() in bridge.cpp wrote."""

    def pairs() -> list[tuple[str, str]]:
        return [(next(fields), next(fields)) for _ in range(int(next(fields)))]

    def tensor() -> Tensor:
        name, dtype, kind = next(fields), numpy_type(next(fields)), next(fields)
        shape, strides = integers(next(fields)), integers(next(fields))
        return Tensor(name, dtype, kind, shape, tuple(n * dtype.itemsize for n in strides))

    def ports() -> dict[str, Tensor]:
        return {role: tensors[int(index)] for role, index in pairs()}

    def node() -> Node:
        name, op = next(fields), next(fields)
        attrs = {key: typed_attr(key, text) for key, text in pairs()}
        return Node(name, op, attrs, ports(), ports())

    tensors = [tensor() for _ in range(int(next(fields)))]
    return Graph(tensors, [node() for _ in range(int(next(fields)))])
