"""What a file may not expect, unless it states INTERFACE = 2."""

from __future__ import annotations

from collections.abc import Iterator

from ulpgate_host.graph import Graph

LATEST = 2
FIRST_OPS = (
    *("matmul", "reduce", "lnorm", "bnorm", "softmax", "eltwise", "binary", "select"),
    *("accumulate", "reorder", "reshape", "transpose", "broadcast", "concat", "gen_index"),
)
FIRST_TYPES = ("float32", "float16", "bfloat16", "int32", "int8", "uint8", "bool")
FIRST_FLOAT_OPS = ("matmul", "reduce", "lnorm", "bnorm", "softmax")


def novelties(graph: Graph) -> Iterator[str]:
    """What the graph has that interface 1 lacks."""
    for tensor in graph.tensors:
        if tensor.dtype.name not in FIRST_TYPES:
            yield tensor.dtype.name
        if 0 in tensor.shape:
            yield "an empty tensor"
    for node in graph.nodes:
        tensors = [*node.inputs.values(), *node.outputs.values()]
        if node.op not in FIRST_OPS:
            yield node.op
        elif node.op in FIRST_FLOAT_OPS and any(t.dtype.kind in "iub" for t in tensors):
            yield f"{node.op} with integers"


def refuse_unread_attrs(graph: Graph) -> None:
    """A kernel that does not know of an attribute would only give wrong values."""
    if any(node.op == "accumulate" and node.attrs["zero_point"] != 0 for node in graph.nodes):
        raise NotImplementedError(f"the zero_point of accumulate needs INTERFACE = {LATEST}")
