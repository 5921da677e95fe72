"""Answers the plugin's requests. A reply starts with "ok", "unsupported" or "error"."""

from __future__ import annotations

import contextlib
import mmap
import os
import traceback
from collections.abc import Mapping

import numpy as np

from ulpgate_host.channel import Channel
from ulpgate_host.graph import Tensor, read_graph
from ulpgate_host.kernels import Kernels, Plan, UsageError
from ulpgate_host.nibbles import PACKED_TYPES, Unpacked

GUARD_BYTES = 1 << 16


def failure_reply(error: BaseException) -> list[str]:
    if isinstance(error, UsageError):
        return ["error", str(error)]
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, NotImplementedError):
        return ["unsupported", str(error) or f"{frames[-1].name}() raised NotImplementedError"]
    theirs = [f for f in frames if os.path.dirname(f.filename) != os.path.dirname(__file__)]
    # The exception comes first, as the one-line summary.
    lines = traceback.format_exception_only(type(error), error)
    if theirs:
        lines += ["Traceback (most recent call last):\n", *traceback.format_list(theirs)]
    return ["error", "".join(lines).strip()]


def flattened(pairs: Mapping[str, object]) -> list[str]:
    return [str(word) for pair in pairs.items() for word in pair]


def map_guarded(fd: int) -> mmap.mmap:
    """Maps past the end of the file, so that a kernel that reaches there gets SIGBUS."""
    size = os.fstat(fd).st_size
    os.ftruncate(fd, size + GUARD_BYTES)
    memory = mmap.mmap(fd, 0)
    os.ftruncate(fd, size)
    return memory


class Server:
    def __init__(self, kernels: Kernels) -> None:
        self._kernels = kernels
        self._plans: dict[str, Plan] = {}
        self._files: dict[str, mmap.mmap] = {}

    def note(self, request: str, key: str, fds: list[int]) -> None:
        """Follows a request that gets no reply."""
        if request == "map":
            self._files[key] = map_guarded(fds[0])
            os.close(fds[0])
        elif request == "unmap":
            del self._files[key]
        else:
            del self._plans[key]

    def answer(self, request: str, fields: list[str]) -> list[str]:
        if request == "describe":
            return flattened(self._kernels.description())
        if request == "contract":
            return flattened(self._kernels.contract())
        if request == "prepare":
            plan = self._kernels.plan(read_graph(iter(fields[1:])))
            reply = [self._kernels.implementation(plan), *self._kernels.omitted(plan.graph)]
            self._plans[fields[0]] = plan
            return reply
        self._run(self._plans[fields[0]], fields[1::2], fields[2::2])
        return []

    def _run(self, plan: Plan, files: list[str], offsets: list[str]) -> None:
        stored = [tensor for tensor in plan.graph.tensors if tensor.kind != "inner"]
        unpacked: dict[Tensor, Unpacked] = {}
        for index, tensor in enumerate(stored):
            memory, at = self._files[files[index]], int(offsets[index])
            if tensor.dtype.name in PACKED_TYPES:
                unpacked[tensor] = Unpacked(tensor, memory, at)
                tensor.array = unpacked[tensor].array
            else:
                tensor.array = np.ndarray(tensor.shape, tensor.dtype, memory, at, tensor.strides)
        try:
            plan.run()
            for tensor, copy in unpacked.items():
                if tensor.kind == "output":
                    copy.write_back()
        finally:
            # A plan must not keep a closed file's memory alive.
            for tensor in stored:
                del tensor.array


def serve(channel: Channel, file: str, settings: dict[str, str]) -> None:
    # Fills hold infinities and NaN on purpose, and NumPy would warn of each.
    np.seterr(all="ignore")
    # BaseException, because sys.exit() in a kernel is its failure, not the end of the host.
    try:
        server = Server(Kernels(file, settings))
    except BaseException as error:
        channel.send(["error", failure_reply(error)[1]])
        return
    channel.send(["ok"])

    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            (request, *fields), fds = channel.receive()
            if request in ("map", "unmap", "release"):
                server.note(request, fields[0], fds)
                continue
            try:
                reply = ["ok", *server.answer(request, fields)]
            except BaseException as error:
                reply = failure_reply(error)
            channel.send(reply)
