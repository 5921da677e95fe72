"""Layer, RMS, batch and group norm.

The kernels give out their mean, and 1/sqrt(var + eps). A variance worked back from that would carry
more roundings and cancel against eps, so none is given.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional
from ulpgate_host.graph import Node

from ulpgate_torch.types import floating


def parameters(src: Tensor, *given: Tensor | None) -> list[Tensor | None]:
    """A 16-bit kernel takes them all in its own type, or all in f32."""
    same = all(tensor is None or tensor.dtype == src.dtype for tensor in given)
    return [tensor if same or tensor is None else tensor.float() for tensor in given]


def beside(x: Tensor, *given: Tensor | None) -> Tensor:
    """On CUDA, layer and group norm take no f32 parameters beside a 16-bit input."""
    is_mixed = any(tensor is not None and tensor.dtype != x.dtype for tensor in given)
    return x.float() if x.is_cuda and is_mixed else x


def omitted_statistics(node: Node) -> list[str]:
    """A kernel with 16-bit tensors alone rounds its mean to their type, which cannot be undone."""
    types = {node.dtype, *(tensor.dtype for tensor in node.inputs.values())}
    is_rounded = len(types) == 1 and node.dtype.itemsize == 2
    mean = node.outputs.get("mean")
    is_lost = mean is not None and is_rounded and mean.dtype != node.dtype
    return ["mean", "var"] if is_lost or 0 in node.shape else ["var"]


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
    if var is not None or mean is not None:
        raise NotImplementedError("PyTorch's layer norm takes no statistics")
    x, eps = floating(node, src), node.attrs["eps"]
    row = list(x.shape[node.attrs["axis"] :])
    if not node.attrs["rms"]:
        weight, bias = parameters(x, scale, shift)
        dst, mean, _ = torch.native_layer_norm(beside(x, weight, bias), row, weight, bias, eps)
        return {"dst": dst, "mean": mean}

    if shift is None and (scale is None or scale.dtype == x.dtype):
        return {"dst": functional.rms_norm(x, row, scale, eps)}
    return {"dst": affine(functional.rms_norm(x.float(), row, None, eps), scale, shift)}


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
    # torch.batch_norm() is this call, which picks the kernel, with all but dst thrown away.
    dst, mean, *_ = torch._batch_norm_impl_index(
        x, weight, bias, mean, var, var is None, 0, node.attrs["eps"], True
    )
    return {"dst": dst.squeeze(0) if src.ndim == 1 else dst.movedim(1, axis), "mean": mean}


def dense(x: Tensor) -> Tensor:
    """In the layout that torch.group_norm() hands to its kernel."""
    last = {4: torch.channels_last, 5: torch.channels_last_3d}.get(x.ndim)
    if last is not None and x.is_cpu and torch.ops.aten.is_strides_like_format(x, last):
        return x.contiguous(memory_format=last)
    return x.contiguous()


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
    weight, bias = (p if p is None else p.contiguous() for p in parameters(x, scale, shift))
    dst, mean, _ = torch.native_group_norm(
        dense(beside(x, weight, bias)),
        weight,
        bias,
        len(x),
        x.shape[1],
        math.prod(x.shape[2:]),
        groups,
        node.attrs["eps"],
    )
    return {"dst": dst, "mean": mean}
