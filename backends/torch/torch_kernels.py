"""PyTorch as a Python backend: its settings, and the way of arrays to it and back."""

from __future__ import annotations

import importlib.util
import os
import platform
import sys

from ulpgate_host.graph import Array, Graph, Node
from ulpgate_host.kernels import UsageError

if importlib.util.find_spec("torch") is None:
    raise UsageError(
        f"{sys.executable} has no PyTorch; install torch and ml_dtypes, "
        "or set ULPGATE_PYTHON to another interpreter"
    )

import torch
from ulpgate_torch.compiled import run_compiled
from ulpgate_torch.coverage import composed_steps, omitted_roles
from ulpgate_torch.eager import run_eagerly
from ulpgate_torch.ops import OPS
from ulpgate_torch.types import WIDENED, torch_type

# TF32 is on only where a node's fpmath asks for it, and configure() turns off the reduced-precision
# reductions that PyTorch allows itself on CUDA.
CONTRACT: dict[str, str] = {}
DESCRIPTION = {
    "version": str(torch.__version__),
    "ops": ", ".join(OPS),
    "settings": "device=cpu|cuda, compile=false|true, threads=N",
}
SETTINGS: dict[str, str] = {}


def configure(device: str = "cpu", compile: str = "false") -> None:
    SETTINGS.update(device=device, compile=compile)
    if compile not in ("false", "true"):
        raise UsageError(f"compile: expected false or true, got '{compile}'")
    if device not in ("cpu", "cuda"):
        raise UsageError(f"device: expected cpu or cuda, got '{device}'")
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError(f"device=cuda: PyTorch {torch.__version__} finds no GPU")
    if device == "cuda":
        DESCRIPTION["device"] = "gpu"
        DESCRIPTION["version"] += f" ({torch.cuda.get_device_name()})"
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
    name = "torch.compile" if SETTINGS["compile"] == "true" else "graph()"
    return f"{name}, composed by the adapter: {', '.join(steps)}" if steps else name


def shared(array: Array) -> torch.Tensor:
    """The same memory, with the same strides."""
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(torch_type(array.dtype))


def loaded(array: Array) -> torch.Tensor:
    host = shared(array.astype(WIDENED[array.dtype.name]) if array.dtype.name in WIDENED else array)
    if SETTINGS["device"] == "cpu":
        return host
    # Tensor.to() would close the gaps between strides, and so hide them from the kernel.
    whole = torch.empty(0, dtype=host.dtype).set_(host.untyped_storage())
    return whole.cuda().as_strided(host.shape, host.stride())


def graph(graph: Graph, inputs: dict[str, Array]) -> dict[str, Array]:
    if missing := {node.op for node in graph.nodes} - set(OPS):
        raise NotImplementedError(f"the torch backend has no {', '.join(sorted(missing))}")
    run = run_compiled if SETTINGS["compile"] == "true" else run_eagerly
    results = run(graph, {name: loaded(array) for name, array in inputs.items()})
    for name, tensor in graph.outputs.items():
        shared(tensor.array).copy_(results[name])
    return {name: tensor.array for name, tensor in graph.outputs.items()}
