"""PyTorch as a Python backend: runs a graph's nodes in eager mode."""

from __future__ import annotations

import importlib.util
import os
import platform
import sys
from typing import Any

from ulpgate_host.graph import Array, Graph, Node
from ulpgate_host.kernels import UsageError

if importlib.util.find_spec("torch") is None:
    raise UsageError(
        f"{sys.executable} has no PyTorch; install torch and ml_dtypes, "
        "or set ULPGATE_PYTHON to another interpreter"
    )

import torch
from ulpgate_torch.coverage import composed_steps, omitted_roles
from ulpgate_torch.ops import OPS
from ulpgate_torch.quantized import Coded
from ulpgate_torch.types import WIDENED, converted, torch_type

INTERFACE = 2
# TF32 is on only where a node's fpmath asks for it, and configure() turns off the reduced-precision
# reductions that PyTorch allows itself on CUDA.
CONTRACT: dict[str, str] = {}
DESCRIPTION = {
    "version": str(torch.__version__),
    "ops": ", ".join(OPS),
    "settings": "device=cpu|cuda, threads=N",
}


def configure(device: str = "cpu") -> None:
    if device not in ("cpu", "cuda"):
        raise UsageError(f"device: expected cpu or cuda, got '{device}'")
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError(f"device=cuda: PyTorch {torch.__version__} finds no GPU")
    DESCRIPTION["device"] = "gpu" if device == "cuda" else "cpu"
    # Tensor cores truncate, and Arm's bf16 dot products may round to odd.
    if device == "cpu" and platform.machine() == "x86_64":
        CONTRACT["acc-rounding"] = "nearest"
    torch.set_grad_enabled(False)
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    # Left to itself, PyTorch takes no more threads than there are cores.
    if os.environ.get("OMP_NUM_THREADS", "").isdigit():
        torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))


def omits(node: Node) -> list[str]:
    return omitted_roles(node)


def implementation_of(graph: Graph) -> str:
    steps = dict.fromkeys(step for node in graph.nodes for step in composed_steps(node))
    return f"graph(), composed by the adapter: {', '.join(steps)}" if steps else "graph()"


def shared(array: Array) -> torch.Tensor:
    """The same memory, with the same strides."""
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(torch_type(array.dtype))


def loaded(array: Array) -> torch.Tensor:
    return shared(array.astype(WIDENED[array.dtype.name]) if array.dtype.name in WIDENED else array)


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


def graph(graph: Graph, inputs: dict[str, Array]) -> dict[str, Array]:
    device = "cuda" if DESCRIPTION["device"] == "gpu" else "cpu"
    if missing := {node.op for node in graph.nodes} - set(OPS):
        raise NotImplementedError(f"the torch backend has no {', '.join(sorted(missing))}")
    values: dict[str, Any] = {name: loaded(array).to(device) for name, array in inputs.items()}
    last_reader = {tensor: node for node in graph.nodes for tensor in node.inputs.values()}
    fused = fused_nodes(graph)
    for node in graph.nodes:
        operands = {role: values[tensor.name] for role, tensor in node.inputs.items()}
        if node in fused:
            bits = 4 if node.inputs["src"].dtype.name in WIDENED else 8
            values[node.outputs["dst"].name] = Coded(operands.pop("src"), **operands, bits=bits)
            continue
        results = OPS[node.op](node, **operands)
        if isinstance(results, torch.Tensor):
            results = {"dst": results}
        for role, tensor in node.outputs.items():
            if role in omits(node):
                if tensor in last_reader:
                    raise NotImplementedError(f"PyTorch's {node.op} does not give out its {role}")
                continue
            # Statistics come without their extents of 1, or as a scalar.
            result = results[role] if role == "dst" else results[role].reshape(tensor.shape)
            values[tensor.name] = converted(result, torch_type(tensor.dtype))
        for tensor in node.inputs.values():
            if last_reader[tensor] is node and tensor.kind == "inner":
                values.pop(tensor.name, None)

    for name, tensor in graph.outputs.items():
        shared(tensor.array).copy_(values[name])
    return {name: tensor.array for name, tensor in graph.outputs.items()}
