"""Hands stored values to nbkeel piece by piece, on the control channel, while other cells run.

nbkeel looks for credentials in each piece before it writes that to the disk.
"""

from __future__ import annotations

import os
import threading
from typing import Any, Iterator

_PIECE = 4 << 20
_PATIENCE = 3  # seconds in which nbkeel must ask for a piece while code waits


class Parcel:
    def __init__(self, blocks: Iterator[Any], parts: set[int], crowds: bool) -> None:
        """`parts` are the objects that must not change until all is sent.

        It keeps its values alive. One that `crowds` the memory is sent before any code can make others in their place.
        """
        self.pieces, self.parts, self.crowds = self._cut(blocks), parts, crowds
        self.sent, self.pid = 0, os.getpid()
        self.done = threading.Event()

    @staticmethod
    def _cut(blocks: Iterator[Any]) -> Iterator[memoryview]:
        gathered = bytearray()
        for block in blocks:
            if gathered and len(gathered) + len(block) > _PIECE:
                yield memoryview(gathered)
                gathered = bytearray()
            if len(block) <= _PIECE:
                gathered += block
            else:
                yield from (memoryview(block)[at : at + _PIECE] for at in range(0, len(block), _PIECE))
        yield memoryview(gathered)


class Outbox:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.parcels: dict[str, Parcel] = {}

    def add(self, name: str, parcel: Parcel) -> None:
        self.shell.kernel.control_handlers["nbkeel_pull"] = self._send
        self.parcels[name] = parcel

    def _send(self, stream: Any, identities: Any, request: dict[str, Any]) -> None:
        """An empty reply says that all was sent. Until nbkeel asks again, the last piece may be on its way."""
        name, status, pieces = request["content"]["name"], "error", []
        try:
            parcel = self.parcels[name]
            if not request["content"]["drop"]:
                pieces, parcel.sent = [piece for piece in [next(parcel.pieces, None)] if piece], parcel.sent + 1
                status = "ok" if name in self.parcels else "error"
        except BaseException:  # polars panics with one
            pieces = []
        if not pieces:
            self._drop(name)
        self.shell.kernel.session.send(stream, "nbkeel_piece", {"status": status}, request, identities, buffers=pieces)

    def _drop(self, name: str) -> None:
        parcel = self.parcels.pop(name, None)
        if parcel:
            parcel.done.set()

    def wait(self, parts: set[int] | None = None) -> None:
        """Returns once these objects, or any, may be changed."""
        for name, parcel in list(self.parcels.items()):
            if parcel.pid != os.getpid():  # it came through a fork
                del self.parcels[name]
            elif parcel.crowds or parcel.parts and (parts is None or not parts.isdisjoint(parcel.parts)):
                sent = -1
                while sent != parcel.sent:
                    sent = parcel.sent
                    parcel.done.wait(_PATIENCE)
                self._drop(name)
