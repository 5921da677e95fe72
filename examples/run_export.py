"""The far side of `ulpgate export`: python3 run_export.py FOLDER

It needs no ulpgate. Put your own kernels in `compute`; this one is NumPy's f32 matmul.
"""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def compute(op: dict[str, Any], inputs: dict[str, Array]) -> Array:
    if op["op"] != "matmul":
        raise NotImplementedError("matmul only")
    if op["type"] != "f32" or any(array.dtype != np.float32 for array in inputs.values()):
        raise NotImplementedError("f32 only")
    result: Array = inputs["src"] @ inputs["wei"]
    return result + inputs["bias"] if "bias" in inputs else result


def run(folder: Path) -> None:
    case = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    tensors = {name: np.load(folder / entry["file"]) for name, entry in case["inputs"].items()}
    for op in case["ops"]:
        inputs = {role: tensors[name] for role, name in op["inputs"].items()}
        tensors[op.get("dst", op["name"])] = compute(op, inputs)
    (folder / "outputs").mkdir()
    for name in case["outputs"]:
        np.save(folder / "outputs" / f"{quote(name, safe='')}.npy", tensors[name])


def main(export: Path) -> None:
    for case in export.glob("*/case.json"):
        # Nothing from an earlier attempt may stand in for this one.
        shutil.rmtree(case.parent / "outputs", ignore_errors=True)
        (case.parent / "skipped.txt").unlink(missing_ok=True)
        try:
            run(case.parent)
        except NotImplementedError as reason:
            (case.parent / "skipped.txt").write_text(str(reason), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
