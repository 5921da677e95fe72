"""Writes a first corpus for each fuzz target: seeds.py ULPGATE FOLDER"""

from __future__ import annotations

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(ulpgate: Path, folder: Path, arguments: str) -> bytes:
    command = [str(ulpgate), *arguments.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout


def arguments(ulpgate: Path, scratch: Path) -> Iterator[bytes]:
    listed = run(ulpgate, scratch, "--mode=L --batch=inputs/ci").splitlines()
    for line in listed[:: len(listed) // 400 + 1]:
        yield line.partition(b"__REPRO: ")[2]
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for line in page.read_bytes().splitlines():
            if b"ulpgate --" in line:
                yield b"!--" + line.partition(b"ulpgate --")[2].partition(b"`")[0]
    for batch in ROOT.glob("inputs/regressions/*"):
        yield batch.read_bytes()


def graph(ulpgate: Path, scratch: Path) -> Iterator[bytes]:
    run(ulpgate, scratch, "export out --batch=inputs/smoke")
    for path in [*ROOT.glob("cases/**/*.json"), *sorted(scratch.glob("out/*/case.json"))[:60]]:
        yield path.read_bytes()


def tensor(ulpgate: Path, scratch: Path) -> Iterator[bytes]:
    types = ["f32", "bf16", "f8_e4m3", "f4_e2m1", "u8", "s4"]
    readings = [
        ("2x4", ""),
        ("4x2", ":transpose"),
        ("8", ":reshape"),
        ("2x8", ":packed=u4"),
        ("2x4", ":as=e8m0"),
    ]
    for dtype, form in itertools.product(types, ["npy", "safetensors"]):
        folder = f"{dtype}-{form}"
        problem = f"--reorder --sdt={dtype} --fill=uniform 2x4"
        run(ulpgate, scratch, f"export {folder} --tensor-format={form} {problem}")
        for path in sorted(scratch.glob(f"{folder}/**/*.{form}"))[:1]:
            name = "" if form == "npy" else ":src"
            for wanted, (shape, suffix) in itertools.product([dtype, "f16"], readings):
                yield f"{wanted} {shape} {name}{suffix}\n".encode() + path.read_bytes()
            foreign = path.read_bytes().replace(b"<f4", b">i2").replace(b"False", b"True ")
            yield b"s32 2x4 \n" + foreign.replace(b"F32", b"U32")


def results(ulpgate: Path, scratch: Path) -> Iterator[bytes]:
    for shard in (1, 2):
        cases = "--backend=model --reduce --fill=normal --sweep=K=2..3 2xK:2x1"
        run(ulpgate, scratch, f"--json=shard.jsonl --shard={shard}/2 {cases}")
    yield b"\f".join(path.read_bytes() for path in scratch.glob("shard*"))
    cases = "--backend=model:acc=bf16 --batch=inputs/smoke --graph --case=attention_small.json"
    run(ulpgate, scratch, f"--json=all.jsonl {cases}")
    lines = (scratch / "all.jsonl").read_bytes().splitlines(keepends=True)
    yield from lines[::5] + lines[-4:]
    yield from (ROOT / "tests/cli/data/results-0.1.jsonl").read_bytes().splitlines(keepends=True)
    run(ulpgate, scratch, "accept --known-failures=known --reason=simulated all.jsonl")
    for known in [scratch / "known", *ROOT.glob("inputs/known/*")]:
        yield known.read_bytes()[:2000].rpartition(b"\n")[0].replace(b"model:acc=bf16", b"onednn")


def main(ulpgate: Path, corpora: Path) -> None:
    for target in (arguments, graph, tensor, results):
        folder = corpora / target.__name__
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            for number, seed in enumerate(target(ulpgate, Path(scratch))):
                (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
