"""Messages to and from the plugin: a length, then fields that each end in a zero byte."""

from __future__ import annotations

import os
import socket
import struct

CHANNEL_FD = 3
LENGTH = struct.Struct("=I")
HOST_PID = os.getpid()


def leave_if_forked() -> None:
    """If the user's code has forked and both processes return, only one of them may answer."""
    if os.getpid() != HOST_PID:
        os._exit(0)


class Channel:
    def __init__(self) -> None:
        self._socket = socket.socket(fileno=CHANNEL_FD)
        self._socket.set_inheritable(False)

    def send(self, fields: list[str]) -> None:
        leave_if_forked()
        text = "".join(field.replace("\0", " ") + "\0" for field in fields)
        body = text.encode(errors="replace")
        self._socket.sendall(LENGTH.pack(len(body)) + body)

    def receive(self) -> tuple[list[str], list[int]]:
        """The fields, and the file descriptors that came with them. Raises EOFError at the end."""
        head, fds, _, _ = socket.recv_fds(self._socket, LENGTH.size, 1)
        (length,) = LENGTH.unpack(self._complete(head, LENGTH.size))
        return self._complete(b"", length).decode(errors="replace").split("\0")[:-1], fds

    def _complete(self, data: bytes, size: int) -> bytes:
        while len(data) < size:
            more = self._socket.recv(size - len(data), socket.MSG_WAITALL)
            if not more:
                raise EOFError
            data += more
        return data
