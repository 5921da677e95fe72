"""Runs a graph through torch.compile."""

from __future__ import annotations

import functools
from collections.abc import Callable
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx
from ulpgate_host.graph import Graph

from ulpgate_torch.eager import run_eagerly
from ulpgate_torch.ops import matmul_precision

Compiled = Callable[[dict[str, Tensor]], dict[str, Tensor]]

# A graph lives as long as its plan.
COMPILED: WeakKeyDictionary[Graph, Compiled] = WeakKeyDictionary()


def run_compiled(graph: Graph, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    # The eager calls for these depend on the values of scales and zero points.
    if any(node.op in ("quantize", "dequantize") for node in graph.nodes):
        raise NotImplementedError("under compile=true, the torch backend has no quantized ops")
    precisions = {matmul_precision(node) for node in graph.nodes if node.op == "matmul"}
    if len(precisions) > 1:
        raise NotImplementedError("a compiled graph has one fpmath for all its matmuls")
    torch.set_float32_matmul_precision(precisions.pop() if precisions else "highest")
    if graph not in COMPILED:
        # Traced first, so that the compiler sees PyTorch's calls and none of the adapter's Python.
        traced = make_fx(functools.partial(run_eagerly, graph), tracing_mode="fake")(inputs)
        COMPILED[graph] = torch.compile(traced.forward, fullgraph=True, dynamic=False)
    return COMPILED[graph](inputs)
