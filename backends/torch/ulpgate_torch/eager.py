"""Runs a graph's nodes one after another."""

from __future__ import annotations

from typing import Any

from torch import Tensor
from ulpgate_host.graph import Graph, Node

from ulpgate_torch.coverage import omitted_roles
from ulpgate_torch.ops import OPS
from ulpgate_torch.quantized import Coded
from ulpgate_torch.types import WIDENED, converted, torch_type


def fused_nodes(graph: Graph) -> set[Node]:
    """Those that dequantize an operand for matmuls alone, which may then read its codes."""
    needed_as_values = {
        tensor
        for reader in graph.nodes
        for role, tensor in reader.inputs.items()
        if reader.op != "matmul" or role == "bias"
    }
    return {
        node
        for node in graph.nodes
        if node.op == "dequantize"
        and (dst := node.outputs["dst"]).kind == "inner"
        and dst.dtype.itemsize >= 4
        and dst not in needed_as_values
    }


def run_eagerly(graph: Graph, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    values: dict[str, Any] = dict(inputs)
    last_reader = {tensor: node for node in graph.nodes for tensor in node.inputs.values()}
    fused = fused_nodes(graph)
    for node in graph.nodes:
        operands = {role: values[tensor.name] for role, tensor in node.inputs.items()}
        if node in fused:
            bits = 4 if node.inputs["src"].dtype.name in WIDENED else 8
            values[node.outputs["dst"].name] = Coded(operands.pop("src"), **operands, bits=bits)
            continue
        results = OPS[node.op](node, **operands)
        if isinstance(results, Tensor):
            results = {"dst": results}
        for role, tensor in node.outputs.items():
            if role in omitted_roles(node):
                if tensor in last_reader:
                    raise NotImplementedError(f"PyTorch's {node.op} does not give out its {role}")
                continue
            # Statistics come without their extents of 1, or as a scalar.
            result = results[role] if role == "dst" else results[role].reshape(tensor.shape)
            values[tensor.name] = converted(result, torch_type(tensor.dtype))
        for tensor in node.inputs.values():
            if last_reader[tensor] is node and tensor.kind == "inner":
                values.pop(tensor.name, None)
    return {name: values[name] for name in graph.outputs}
