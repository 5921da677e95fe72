"""Prints what PyTorch's fp64 autograd gives for the nodes in the JSON file that it is handed."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

Attrs = dict[str, str]
Tensors = dict[str, Tensor]


def functions(alpha: float, beta: float) -> dict[str, Callable[[Tensor], Tensor]]:
    return {
        **{name: getattr(torch, name) for name in ("abs", "square", "sqrt", "exp", "tanh", "log")},
        "relu": lambda x: functional.leaky_relu(x, alpha),
        "clip": lambda x: x.clamp(alpha, beta),
        "clip_v2": lambda x: functional.hardtanh(x, alpha, beta),
        "linear": lambda x: alpha * x + beta,
        "hardsigmoid": lambda x: (alpha * x + beta).clamp(0, 1),
        "hardswish": lambda x: x * (alpha * x + beta).clamp(0, 1),
        "logistic": torch.sigmoid,
        "gelu_erf": functional.gelu,
        "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
        "swish": lambda x: x * torch.sigmoid(alpha * x),
        "mish": functional.mish,
        "elu": lambda x: functional.elu(x, alpha),
        "soft_relu": lambda x: functional.softplus(x, alpha),
        "pow": lambda x: alpha * x.pow(beta),
    }


def argument_of(alg: str, alpha: float, y: Tensor) -> Tensor:
    """An input whose result is y."""
    inverses: dict[str, Callable[[Tensor], Tensor]] = {
        "softmax": torch.log,
        "exp": torch.log,
        "sqrt": torch.square,
        "tanh": torch.atanh,
        "logistic": torch.logit,
        "elu": lambda y: torch.where(y > 0, y, torch.log1p(y / alpha)),
    }
    return inverses.get(alg, torch.clone)(y)


def norm(op: str, attrs: Attrs, t: Tensors) -> Tensor:
    x, scale, shift, eps = t["src"], t["scale"], t["shift"], float(attrs["eps"])
    is_global = attrs.get("global_stats") == "true"
    if op == "gnorm":
        return functional.group_norm(x, int(attrs["groups"]), scale, shift, eps)
    if op == "bnorm_bwd":
        mean, var = (t["mean"], t["var"]) if is_global else (None, None)
        y = functional.batch_norm(x, mean, var, scale, shift, not is_global, 0, eps)
        return (y + t["src1"]) * t["mask"]
    if is_global:
        return (x - t["mean"][..., None]) * torch.rsqrt(t["var"][..., None] + eps) * scale + shift
    if attrs["rms"] == "true":
        return functional.rms_norm(x, list(scale.shape), scale, eps) + shift
    return functional.layer_norm(x, scale.shape, scale, shift, eps)


def forward(op: str, attrs: Attrs, t: Tensors) -> Tensor:
    if op == "eltwise_bwd":
        return functions(float(attrs["alpha"]), float(attrs["beta"]))[attrs["alg"]](t["src"])
    if op == "softmax_bwd":
        softmax = torch.softmax if attrs["alg"] == "softmax" else torch.log_softmax
        return softmax(t["src"], int(attrs["axis"]))
    return norm(op, attrs, t)


def outputs(op: str, attrs: Attrs, t: Tensors) -> Tensors:
    if "fwd_dst" in t:
        t["src"] = argument_of(attrs["alg"], float(attrs.get("alpha", 0)), t["fwd_dst"])
    if "scale" in t:
        t.setdefault("shift", torch.zeros_like(t["scale"]))
    if "mask" in t:
        t["src1"] = torch.zeros_like(t["src"])
    if "diff_dst" not in t:
        return {"dst": forward(op, attrs, t)}
    roles = {"src": "dst", "scale": "diff_scale", "shift": "diff_shift", "src1": "diff_src1"}
    leaves = {role: t[name].requires_grad_() for name, role in roles.items() if name in t}
    gradients = torch.autograd.grad(forward(op, attrs, t), list(leaves.values()), t["diff_dst"])
    return dict(zip(leaves, gradients, strict=True))


def main() -> None:
    results = []
    for node in json.loads(Path(sys.argv[1]).read_text()):
        tensors = {
            role: torch.tensor(given["values"], dtype=torch.float64).reshape(given["dims"])
            for role, given in node["inputs"].items()
        }
        found = outputs(node["op"], node["attrs"], tensors)
        results.append({role: tensor.flatten().tolist() for role, tensor in found.items()})
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
