"""What PyTorch's kernels do not give, so that no result credits them with it."""

from __future__ import annotations

import numpy as np
from ulpgate_host.graph import Node

from ulpgate_torch.eltwise import is_one_kernel
from ulpgate_torch.gradients import has_one_backward_kernel
from ulpgate_torch.norms import omitted_statistics


def omitted_roles(node: Node) -> list[str]:
    if node.op in ("lnorm", "bnorm", "gnorm"):
        return omitted_statistics(node)
    return ["stats"] if node.op == "softmax" else []


def is_formula(node: Node) -> bool:
    """Whether the node's value is this backend's own formula, in simpler calls to PyTorch."""
    attrs = node.attrs
    if node.op == "eltwise":
        return not is_one_kernel(node)
    if node.op == "eltwise_bwd":
        return not has_one_backward_kernel(node)
    if node.op == "lnorm" and attrs["rms"]:
        types = {node.dtype, *(tensor.dtype for tensor in node.inputs.values())}
        return "shift" in node.inputs or ("scale" in node.inputs and len(types) > 1)
    if node.op == "reduce" and attrs["alg"].startswith("norm"):
        return "power" in attrs["alg"] or attrs["eps"] != 0
    if node.op == "reduce" and attrs["alg"] == "mean":
        return is_integer(node, "src")
    return node.op == "bnorm_bwd" and "mask" in node.inputs


def is_integer(node: Node, role: str) -> bool:
    return "int" in node.inputs[role].dtype.name


def rounds_to_integer(node: Node) -> bool:
    """PyTorch's casts truncate and wrap, so the backend rounds and saturates for them."""
    if node.op in ("quantize", "gen_index") or not np.issubdtype(node.dtype, np.integer):
        return False
    return not all(is_integer(node, role) for role in node.inputs if role != "cond")


def composed_steps(node: Node) -> list[str]:
    name = " ".join(filter(None, (node.op, node.attrs.get("alg"))))
    steps = [name] if is_formula(node) else []
    return [*steps, f"rounding to {node.dtype.name}"] if rounds_to_integer(node) else steps
