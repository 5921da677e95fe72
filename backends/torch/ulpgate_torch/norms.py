"""Layer, RMS, batch and group norm.

PyTorch's kernels give out 1/sqrt(var + eps), not the variance, so the statistics that a case asks
for come from torch.var_mean().
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional
from ulpgate_host.graph import Node

from ulpgate_torch.types import floating


def parameters(src: Tensor, *given: Tensor | None) -> list[Tensor | None]:
    """A 16-bit kernel takes them all in its own type, or all in f32."""
    same = all(tensor is None or tensor.dtype == src.dtype for tensor in given)
    return [tensor if same or tensor is None else tensor.float() for tensor in given]


def affine(x: Tensor, scale: Tensor | None, shift: Tensor | None) -> Tensor:
    x = x if scale is None else x * scale.float()
    return x if shift is None else x + shift.float()


def lnorm(
    node: Node,
    src: Tensor,
    scale: Tensor | None = None,
    shift: Tensor | None = None,
    mean: Tensor | None = None,
    var: Tensor | None = None,
) -> dict[str, Tensor]:
    x, axis, eps = floating(node, src), node.attrs["axis"], node.attrs["eps"]
    row, axes = x.shape[axis:], tuple(range(axis, x.ndim))
    if var is not None:
        per_row = (*x.shape[:axis], *(1 for _ in axes))
        x = x.float() if mean is None else x.float() - mean.reshape(per_row)
        return {"dst": affine(x * torch.rsqrt(var.float().reshape(per_row) + eps), scale, shift)}

    if not node.attrs["rms"]:
        weight, bias = parameters(x, scale, shift)
        # Only the CPU kernel takes f32 parameters beside a 16-bit input.
        if x.is_cuda and any(p is not None and p.dtype != x.dtype for p in (weight, bias)):
            x = x.float()
        results = {"dst": functional.layer_norm(x, row, weight, bias, eps)}
        if len(node.outputs) > 1:
            results["var"], results["mean"] = torch.var_mean(x.float(), axes, correction=0)
        return results

    if shift is None and (scale is None or scale.dtype == x.dtype):
        results = {"dst": functional.rms_norm(x, list(row), scale, eps)}
    else:
        results = {
            "dst": affine(functional.rms_norm(x.float(), list(row), None, eps), scale, shift)
        }
    if len(node.outputs) > 1:
        results["var"] = x.float().square().mean(axes)
    return results


def bnorm(
    node: Node,
    src: Tensor,
    scale: Tensor | None = None,
    shift: Tensor | None = None,
    mean: Tensor | None = None,
    var: Tensor | None = None,
) -> dict[str, Tensor]:
    axis = node.attrs["axis"]
    x = floating(node, src)
    x = x.unsqueeze(0) if x.ndim == 1 else x.movedim(axis, 1)
    weight, bias, mean, var = parameters(x, scale, shift, mean, var)
    dst = torch.batch_norm(x, weight, bias, mean, var, var is None, 0, node.attrs["eps"], True)
    results = {"dst": dst.squeeze(0) if src.ndim == 1 else dst.movedim(1, axis)}
    if len(node.outputs) > 1:
        others = (0, *range(2, x.ndim))
        results["var"], results["mean"] = torch.var_mean(x.float(), others, correction=0)
    return results


def gnorm(
    node: Node,
    src: Tensor,
    scale: Tensor | None = None,
    shift: Tensor | None = None,
    mean: Tensor | None = None,
    var: Tensor | None = None,
) -> dict[str, Tensor]:
    if var is not None or mean is not None:
        raise NotImplementedError("PyTorch's group norm takes no statistics")
    x, groups = floating(node, src), node.attrs["groups"]
    weight, bias = parameters(x, scale, shift)
    results = {"dst": torch.group_norm(x, groups, weight, bias, node.attrs["eps"])}
    if len(node.outputs) > 1:
        rows = x.float().unflatten(1, (groups, -1)).flatten(2)
        results["var"], results["mean"] = torch.var_mean(rows, 2, correction=0)
    return results
