"""Matmul, reductions and data movement, and the table of every op."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
from torch import Tensor
from ulpgate_host.graph import Node

from ulpgate_torch.eltwise import accumulate, binary, eltwise, select
from ulpgate_torch.gradients import bnorm_bwd, eltwise_bwd, lnorm_bwd, softmax_bwd
from ulpgate_torch.norms import bnorm, gnorm, lnorm
from ulpgate_torch.quantized import Coded, coded_product, dequantize, quantize
from ulpgate_torch.types import alike, converted, floating, torch_type

MATMUL_PRECISION = {"tf32": "high", "bf16": "medium", "any": "medium"}
# That of scaled_dot_product_attention, which gives zeros for a row of -inf.
SAFE_SOFTMAX: Callable[[Tensor, int], Tensor] = torch.ops.aten._safe_softmax


def matmul_precision(node: Node) -> str:
    return MATMUL_PRECISION.get(node.attrs["fpmath"], "highest")


def matmul(
    node: Node, src: Tensor | Coded, wei: Tensor | Coded, bias: Tensor | None = None
) -> Tensor:
    src, wei = (x if isinstance(x, Coded) else Coded(x) for x in (src, wei))
    product = coded_product(src, wei, torch_type(node.dtype) if bias is None else torch.float32)
    if product is None:
        return plain_matmul(node, src.values(), wei.values(), bias)
    return product if bias is None else torch.add(*alike(node, product, bias))


def plain_matmul(node: Node, src: Tensor, wei: Tensor, bias: Tensor | None) -> Tensor:
    if not src.is_floating_point() and not wei.is_floating_point():
        sums = torch.matmul(src.long(), wei.long())
        return sums if bias is None else torch.add(*alike(node, sums, bias))
    torch.set_float32_matmul_precision(matmul_precision(node))
    if bias is None:
        return torch.matmul(*alike(node, src, wei))

    # addmm and baddbmm add the bias before they round.
    src, wei, bias = alike(node, src, wei, bias)
    if len(node.shape) == 2:
        return torch.addmm(bias, src, wei)

    def stacked(matrices: Tensor) -> Tensor:
        return matrices.expand(*node.shape[:-2], -1, -1).flatten(0, -3)

    return torch.baddbmm(stacked(bias.expand(node.shape)), stacked(src), stacked(wei)).view(
        node.shape
    )


def lp_norm(x: Tensor, alg: str, axes: tuple[int, ...], p: float, eps: float) -> Tensor:
    is_root = "power" not in alg
    if is_root and eps == 0:
        norm: Tensor = torch.linalg.vector_norm(x, p, axes, keepdim=True)
        return norm
    total = x.float().abs().pow(p).sum(axes, keepdim=True)
    total = total + eps if alg.endswith("sum") else total.clamp(min=eps)
    return total.pow(1 / p) if is_root else total


def reduce(node: Node, src: Tensor) -> Tensor:
    alg, axes = node.attrs["alg"], node.attrs["axes"]
    x = alike(node, src)[0] if alg in ("sum", "max", "min") else floating(node, src)
    if alg in ("sum", "mean") and not src.is_floating_point():
        sums = src.sum(axes, keepdim=True) if axes else src
        return sums if alg == "sum" else sums / math.prod(src.shape[axis] for axis in axes)
    if not axes:
        # To PyTorch, no axes means all of them.
        return reduce_over(node, x.unsqueeze(0), (0,)).squeeze(0)
    return reduce_over(node, x, axes)


def reduce_over(node: Node, x: Tensor, axes: tuple[int, ...]) -> Tensor:
    alg = node.attrs["alg"]
    if alg == "mul":
        # prod() takes one axis.
        front = tuple(range(len(axes)))
        kept = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
        return x.movedim(axes, front).flatten(0, front[-1]).prod(0).reshape(kept)
    if alg.startswith("norm"):
        return lp_norm(x, alg, axes, node.attrs["p"], node.attrs["eps"])
    if alg in ("max", "min") and any(x.shape[axis] == 0 for axis in axes):
        raise NotImplementedError(f"PyTorch has no {alg} of no elements")
    method = {"sum": "sum", "mean": "mean", "max": "amax", "min": "amin"}[alg]
    result: Tensor = getattr(x, method)(axes, keepdim=True)
    return result


def softmax(node: Node, src: Tensor) -> Tensor:
    x, axis = floating(node, src), node.attrs["axis"]
    if node.attrs["alg"] == "softmax":
        return SAFE_SOFTMAX(x, axis) if node.attrs["inf_as_zero"] else x.softmax(axis)
    if node.attrs["inf_as_zero"]:
        raise NotImplementedError("PyTorch's log_softmax has no inf_as_zero")
    return x.log_softmax(axis)


def concat(node: Node, **sources: Tensor) -> Tensor:
    parts = [converted(sources[f"src{i}"], torch_type(node.dtype)) for i in range(len(sources))]
    return torch.cat(parts, node.attrs["axis"])


def gen_index(node: Node, src: Tensor) -> Tensor:
    axis = node.attrs["axis"]
    index = torch.arange(src.shape[axis], dtype=torch.int32, device=src.device)
    return index.view([-1 if other == axis else 1 for other in range(src.ndim)]).expand(src.shape)


OPS: dict[str, Callable[..., Tensor | dict[str, Tensor]]] = {
    "matmul": matmul,
    "reduce": reduce,
    "lnorm": lnorm,
    "bnorm": bnorm,
    "gnorm": gnorm,
    "softmax": softmax,
    "eltwise": eltwise,
    "lnorm_bwd": lnorm_bwd,
    "bnorm_bwd": bnorm_bwd,
    "softmax_bwd": softmax_bwd,
    "eltwise_bwd": eltwise_bwd,
    "binary": binary,
    "select": select,
    "accumulate": accumulate,
    "quantize": quantize,
    "dequantize": dequantize,
    "reorder": lambda node, src: src,
    "reshape": lambda node, src: src.reshape(node.shape),
    "transpose": lambda node, src: src.permute(node.attrs["perm"]),
    "broadcast": lambda node, src: src.expand(node.shape),
    "concat": concat,
    "gen_index": gen_index,
}
