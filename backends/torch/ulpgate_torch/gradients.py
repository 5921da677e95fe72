"""Backward passes: the ATen kernels that autograd calls, on the tensors that a node gives."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor
from ulpgate_host.graph import Node

from ulpgate_torch.eltwise import function_of, is_one_kernel
from ulpgate_torch.norms import beside
from ulpgate_torch.types import alike, torch_type

aten = torch.ops.aten


def lnorm_bwd(
    node: Node,
    src: Tensor,
    diff_dst: Tensor,
    var: Tensor,
    mean: Tensor | None = None,
    scale: Tensor | None = None,
) -> dict[str, Tensor]:
    if node.attrs["global_stats"] or mean is None:
        raise NotImplementedError("PyTorch's layer norm gradient needs the mean of src")
    x, dy = alike(node, src, diff_dst)
    axis = node.attrs["axis"]
    row, per_row = x.shape[axis:], (*x.shape[:axis], *(1 for _ in x.shape[axis:]))
    # The CPU kernel reads f32 statistics only beside f32 parameters. CUDA's has one type for all
    # but the statistics, and the parameters' gradients come in that type.
    weight = x.new_ones(row) if scale is None else scale
    types = {weight.dtype, *(torch_type(tensor.dtype) for tensor in node.outputs.values())}
    weight = weight if x.is_cuda and types == {x.dtype} else weight.float()
    x, dy = beside(x, weight), beside(dy, weight)
    statistics = mean.float(), torch.rsqrt(var.float() + node.attrs["eps"])
    mean, rstd = (statistic.reshape(per_row).contiguous() for statistic in statistics)
    wanted = [role in node.outputs for role in ("dst", "diff_scale", "diff_shift")]
    results = aten.native_layer_norm_backward(dy, x, row, mean, rstd, weight, weight, wanted)
    return dict(zip(("dst", "diff_scale", "diff_shift"), results, strict=True))


def bnorm_bwd(
    node: Node,
    src: Tensor,
    diff_dst: Tensor,
    mean: Tensor,
    var: Tensor,
    scale: Tensor | None = None,
    mask: Tensor | None = None,
) -> dict[str, Tensor]:
    if src.ndim < 2:
        raise NotImplementedError("PyTorch's batch norm needs two axes or more")
    if src.numel() == 0:
        raise NotImplementedError("autograd never hands this kernel an empty batch")
    axis, eps = node.attrs["axis"], node.attrs["eps"]
    x, dy = alike(node, src, diff_dst)
    dy = dy if mask is None else torch.where(mask, dy, 0)
    mean, var = mean.float().contiguous(), var.float().contiguous()
    dx, diff_scale, diff_shift = aten.native_batch_norm_backward(
        dy.movedim(axis, 1),
        x.movedim(axis, 1),
        torch.ones_like(mean) if scale is None else scale.float(),
        mean,
        var,
        mean,
        torch.rsqrt(var + eps),
        not node.attrs["global_stats"],
        eps,
        [True, True, True],
    )
    return {
        "dst": dx.movedim(1, axis),
        "diff_scale": diff_scale,
        "diff_shift": diff_shift,
        "diff_src1": dy,
    }


def softmax_bwd(node: Node, fwd_dst: Tensor, diff_dst: Tensor) -> Tensor:
    y, dy = alike(node, fwd_dst, diff_dst)
    is_log = node.attrs["alg"] == "logsoftmax"
    kernel = aten._log_softmax_backward_data if is_log else aten._softmax_backward_data
    result: Tensor = kernel(dy, y, node.attrs["axis"], y.dtype)
    return result


# By dy, y, alpha and beta.
FROM_RESULT: dict[str, Callable[[Tensor, Tensor, float, float], Tensor]] = {
    "relu": lambda dy, y, alpha, _: aten.leaky_relu_backward(dy, y, alpha, True),
    "elu": lambda dy, y, alpha, _: aten.elu_backward(dy, alpha, 1, 1, True, y),
    "tanh": lambda dy, y, *_: aten.tanh_backward(dy, y),
    "logistic": lambda dy, y, *_: aten.sigmoid_backward(dy, y),
    "exp": lambda dy, y, *_: dy * y,
    "sqrt": lambda dy, y, *_: dy.float() / (2 * y.float()),
    "clip_v2": lambda dy, y, alpha, beta: aten.hardtanh_backward(dy, y, alpha, beta),
}


# Autograd differentiates each of these with one kernel, which reads the function's argument.
FROM_SOURCE = (
    *("relu", "elu", "gelu_erf", "gelu_tanh", "mish", "soft_relu"),
    *("swish", "hardsigmoid", "hardswish"),
)


def has_one_backward_kernel(node: Node) -> bool:
    alg = node.attrs["alg"]
    if "src" not in node.inputs or alg == "clip_v2":
        return alg not in ("exp", "sqrt")
    return alg in FROM_SOURCE and is_one_kernel(node)


def eltwise_bwd(
    node: Node, diff_dst: Tensor, src: Tensor | None = None, fwd_dst: Tensor | None = None
) -> Tensor:
    alg, alpha, beta = (node.attrs[key] for key in ("alg", "alpha", "beta"))
    if alg == "clip":
        raise NotImplementedError("PyTorch has no clip that is closed at one end only")
    (kept,) = (tensor for tensor in (src, fwd_dst) if tensor is not None)
    kept, dy = (tensor.expand(node.shape) for tensor in alike(node, kept, diff_dst))
    if src is None or alg == "clip_v2":
        return FROM_RESULT[alg](dy, kept, alpha, beta)
    # Elsewhere autograd keeps results and chains kernels, and would round each to a narrow type.
    if not (has_one_backward_kernel(node) and kept.is_floating_point()):
        kept, dy = kept.float(), dy.float()
    x = kept.detach().requires_grad_()
    with torch.enable_grad():
        return torch.autograd.grad(function_of(node, x), x, dy)[0]
