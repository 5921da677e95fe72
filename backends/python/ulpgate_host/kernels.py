"""The user's file: finds the function for a graph, calls it, and checks what it returns."""

from __future__ import annotations

import functools
import importlib.machinery
import inspect
import platform
import sys
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ulpgate_host.channel import leave_if_forked
from ulpgate_host.graph import ML_DTYPES, NUMPY_TYPES, Graph, Tensor

OPS = (
    *("matmul", "reduce", "lnorm", "bnorm", "softmax", "eltwise", "binary", "select"),
    *("accumulate", "reorder", "reshape", "transpose", "broadcast", "concat", "gen_index"),
    *("quantize", "dequantize"),
    *("gnorm", "lnorm_bwd", "bnorm_bwd", "softmax_bwd", "eltwise_bwd"),
)


class UsageError(Exception):
    """The file breaks a rule of the interface. The message says all, so no traceback is shown."""


@dataclass
class Plan:
    graph: Graph
    name: str
    call: Callable[[], object]
    outputs: dict[str, Tensor]

    def run(self) -> None:
        returned = self.call()
        leave_if_forked()
        if not isinstance(returned, Mapping):
            returned = {next(iter(self.outputs)): returned}
        missing = [key for key in self.outputs if key not in returned]
        if missing:
            raise UsageError(
                f"{self.name}() returned no {', '.join(missing)}; "
                f"expected a dict with {', '.join(self.outputs)}"
            )
        for key, tensor in self.outputs.items():
            if returned[key] is not tensor.array:
                self._store(key, returned[key], tensor)

    def _store(self, key: str, value: object, tensor: Tensor) -> None:
        if not hasattr(value, "__array__"):
            got = type(value).__name__
            raise UsageError(f"{self.name}(): expected an array for {key}, got {got}")
        array = np.asarray(value)
        if array.shape != tensor.shape:
            raise UsageError(
                f"{self.name}(): expected {key} of shape {tensor.shape}, got {array.shape}"
            )
        # Rounding is part of what is judged, so it is left to the kernel.
        if array.dtype != tensor.dtype:
            raise UsageError(
                f"{self.name}(): expected {key} of type {tensor.dtype}, got {array.dtype}"
            )
        np.copyto(tensor.array, array)


def import_file(path: Path) -> types.ModuleType:
    if not path.is_file():
        raise UsageError(f"{path} is not a file" if path.exists() else f"there is no file {path}")
    sys.path.insert(0, str(path.resolve().parent))
    # Not under the file's own name, which might hide a package that it imports.
    loader = importlib.machinery.SourceFileLoader("ulpgate_kernels", str(path))
    module = sys.modules[loader.name] = types.ModuleType(loader.name)
    module.__file__ = str(path)
    # Not through cached bytecode, which misses an edit of equal length within one second.
    exec(loader.source_to_code(path.read_bytes(), str(path)), module.__dict__)
    return module


@functools.cache
def misfit(function: Callable[..., object], keys: tuple[str, ...]) -> str:
    """Why `function` cannot take a first argument and these named ones, or nothing."""
    try:
        inspect.signature(function).bind(None, **dict.fromkeys(keys))
    except TypeError as error:
        return str(error)
    return ""


class Kernels:
    def __init__(self, file: str, settings: dict[str, str]) -> None:
        self._name = Path(file).name
        self._module = import_file(Path(file))
        found = {name: getattr(self._module, name, None) for name in (*OPS, "graph")}
        self._functions = {name: value for name, value in found.items() if callable(value)}
        if not self._functions:
            raise UsageError(f"{file} defines no kernel; expected any of {', '.join(found)}")

        configure = getattr(self._module, "configure", lambda: None)
        signature = inspect.signature(configure)
        self._settings = ", ".join(["threads", *signature.parameters])
        try:
            signature.bind(**settings)
        except TypeError as error:
            raise UsageError(f"the settings are {self._settings}; {error}") from None
        configure(**settings)

    def description(self) -> Mapping[str, object]:
        return {
            "version": f"Python {platform.python_version()}, NumPy {np.__version__}",
            "ops": ", ".join(self._functions),
            "types": f"{', '.join(NUMPY_TYPES)}; with ml_dtypes, {', '.join(ML_DTYPES)}",
            "settings": self._settings,
            **self._stated("DESCRIPTION"),
        }

    def contract(self) -> Mapping[str, object]:
        return self._stated("CONTRACT")

    def _stated(self, name: str) -> Mapping[str, object]:
        value = getattr(self._module, name, {})
        if not isinstance(value, Mapping):
            raise UsageError(f"{name}: expected a dict, got {type(value).__name__}")
        return value

    def implementation(self, plan: Plan) -> str:
        name_of = getattr(self._module, "implementation_of", None)
        return f"{plan.name}()" if name_of is None else str(name_of(plan.graph))

    def omitted(self, graph: Graph) -> list[str]:
        """The names of the graph's outputs that its nodes' kernels do not compute."""
        omits = getattr(self._module, "omits", lambda _: ())
        names = []
        for node in graph.nodes:
            roles = omits(node) or ()
            if isinstance(roles, str):
                raise UsageError(f"omits(): expected a list of roles, got the string {roles!r}")
            tensors = [node.outputs[role] for role in roles if role in node.outputs]
            names += [tensor.name for tensor in tensors if tensor.kind == "output"]
        return names

    def plan(self, graph: Graph) -> Plan:
        node = graph.nodes[0]
        name = node.op if len(graph.nodes) == 1 else "graph"
        if name not in self._functions and "graph" not in self._functions:
            found = ", ".join(self._functions)
            raise NotImplementedError(f"{self._name} has no function {name}(); it has {found}")
        if name == "graph" or name not in self._functions:
            whole, inputs = self._functions["graph"], graph.inputs
            return Plan(graph, "graph", lambda: whole(graph, arrays(inputs)), graph.outputs)

        function = self._functions[name]
        if reason := misfit(function, tuple(node.inputs)):
            raise NotImplementedError(f"{name}() cannot take {', '.join(node.inputs)}: {reason}")
        outputs = {role: tensor for role, tensor in node.outputs.items() if tensor.kind != "inner"}
        return Plan(graph, name, lambda: function(node, **arrays(node.inputs)), outputs)


def arrays(tensors: dict[str, Tensor]) -> dict[str, object]:
    return {key: tensor.array for key, tensor in tensors.items()}
