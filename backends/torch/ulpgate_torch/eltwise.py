"""Functions of one operand, and of two."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from ulpgate_host.graph import Node

from ulpgate_torch.types import alike, floating

# The only slope and offset that PyTorch's hardsigmoid and hardswish have.
HARD_DEFAULTS = (float(np.float32(1 / 6)), 0.5)


def swish(x: Tensor, alpha: float, _beta: float) -> Tensor:
    return functional.silu(x) if alpha == 1 else x.float() * torch.sigmoid(alpha * x.float())


def hardsigmoid(x: Tensor, alpha: float, beta: float) -> Tensor:
    if (alpha, beta) == HARD_DEFAULTS:
        return functional.hardsigmoid(x)
    return (alpha * x.float() + beta).clamp(0, 1)


def hardswish(x: Tensor, alpha: float, beta: float) -> Tensor:
    if (alpha, beta) == HARD_DEFAULTS:
        return functional.hardswish(x)
    return x.float() * hardsigmoid(x.float(), alpha, beta)


def power(x: Tensor, alpha: float, beta: float) -> Tensor:
    return x.pow(beta) if alpha == 1 else alpha * x.float().pow(beta)


PLAIN: dict[str, Callable[[Tensor], Tensor]] = {
    "abs": torch.abs,
    "exp": torch.exp,
    "log": torch.log,
    "sqrt": torch.sqrt,
    "square": torch.square,
    "tanh": torch.tanh,
    "logistic": torch.sigmoid,
    "gelu_erf": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "mish": functional.mish,
    "round": torch.round,
}

WITH_PARAMETERS: dict[str, Callable[[Tensor, float, float], Tensor]] = {
    "relu": lambda x, alpha, _: functional.leaky_relu(x, alpha) if alpha else torch.relu(x),
    "elu": lambda x, alpha, _: functional.elu(x, alpha),
    "soft_relu": lambda x, alpha, _: functional.softplus(x, alpha),
    "linear": lambda x, alpha, beta: alpha * x.float() + beta,
    "clip": torch.clamp,
    "clip_v2": torch.clamp,
    "swish": swish,
    "pow": power,
    "hardsigmoid": hardsigmoid,
    "hardswish": hardswish,
}

BINARY: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "max": torch.maximum,
    "min": torch.minimum,
    "prelu": torch.ops.aten._prelu_kernel,
    "ge": torch.ge,
    "gt": torch.gt,
    "le": torch.le,
    "lt": torch.lt,
    "eq": torch.eq,
    "ne": torch.ne,
}


def is_one_kernel(node: Node) -> bool:
    """Whether PyTorch has the node's function with these parameters."""
    alg, alpha, beta = (node.attrs[key] for key in ("alg", "alpha", "beta"))
    if alg in ("hardsigmoid", "hardswish"):
        return (alpha, beta) == HARD_DEFAULTS
    return bool(alpha == 1 if alg in ("swish", "pow") else alg != "linear")


def function_of(node: Node, x: Tensor) -> Tensor:
    alg = node.attrs["alg"]
    if alg in PLAIN:
        return PLAIN[alg](x)
    return WITH_PARAMETERS[alg](x, node.attrs["alpha"], node.attrs["beta"])


def eltwise(node: Node, src: Tensor) -> Tensor:
    return function_of(node, floating(node, src))


def binary(node: Node, src: Tensor, src1: Tensor) -> Tensor:
    if node.attrs["alg"] == "prelu":
        # The kernel takes floats, and broadcasts only the slopes.
        src, src1 = floating(node, src).expand(node.shape), floating(node, src1)
    return BINARY[node.attrs["alg"]](*alike(node, src, src1))


def select(node: Node, cond: Tensor, src: Tensor, src1: Tensor) -> Tensor:
    src, src1 = alike(node, src, src1)
    return torch.where(cond.bool(), src, src1)


def accumulate(node: Node, src: Tensor, old: Tensor) -> Tensor:
    return torch.add(src.float(), old.float() - node.attrs["zero_point"], alpha=node.attrs["scale"])
