"""Numbers and keeps what a kernel on another machine publishes, so that nbkeel can fetch what it has missed."""

from __future__ import annotations

import base64
import collections
import itertools
import json
import os
import threading
from typing import Any

_KEPT = 128 << 20  # bytes
_PIECE = 4 << 20
_REQUESTS = 64


class Resending:
    def __init__(self, kernel: Any) -> None:
        self.session, self.pid = kernel.session, os.getpid()
        self.lock = threading.Lock()
        self.count = self.size = 0
        self.published: collections.deque[list[bytes]] = collections.deque()
        self.replies: collections.deque[list[bytes]] = collections.deque(maxlen=_REQUESTS)
        self.begun: collections.deque[str] = collections.deque(maxlen=_REQUESTS)
        self.publish, self.serialize = kernel.iopub_thread._really_send, self.session.serialize
        kernel.iopub_thread._really_send, self.session.serialize = self.number, self.note
        kernel.control_handlers["nbkeel_resend"] = self.resend

    def number(self, frames: list[Any], *rest: Any, **named: Any) -> Any:
        """All output passes here, in order. That of forked children comes by way of this process."""
        if os.getpid() != self.pid:
            return self.publish(frames, *rest, **named)
        frames = [bytes(frame) for frame in frames]
        at = frames.index(b"<IDS|MSG>") + 2
        with self.lock:
            self.count += 1
            frames[at + 2] = json.dumps({**json.loads(frames[at + 2]), "nbkeel_number": self.count}).encode()
            frames[at - 1] = self.session.sign(frames[at : at + 4])
            self.published.append(frames[at:])
            self.size += _size(frames[at:])
            while self.size > _KEPT and len(self.published) > 1:
                self.size -= _size(self.published.popleft())
        return self.publish(frames, *rest, **named)

    def note(self, message: dict[str, Any], *rest: Any, **named: Any) -> Any:
        frames = self.serialize(message, *rest, **named)
        kind, parent = message["header"]["msg_type"], message["parent_header"]
        if kind == "execute_reply":
            self.replies.append(frames[-4:])
        elif kind == "status" and parent.get("msg_type") == "execute_request":
            self.begun.append(parent["msg_id"])
        return frames

    def resend(self, stream: Any, identities: Any, request: dict[str, Any]) -> None:
        with self.lock:
            oldest = self.count - len(self.published) + 1
            first = max(request["content"]["after"] + 1, oldest)
            missed = list(itertools.islice(self.published, first - oldest, None))
        sizes = itertools.accumulate(map(_size, missed))
        piece = missed[: 1 + sum(size < _PIECE for size in sizes)]
        answer = {
            "first": first,
            "more": len(piece) < len(missed),
            "messages": [_describe(frames) for frames in piece],
            "replies": [_describe(frames) for frames in list(self.replies)],
            "begun": list(self.begun),
        }
        self.session.send(stream, "nbkeel_resend", answer, request, identities)


def _size(frames: list[bytes]) -> int:
    return sum(map(len, frames))


def _describe(frames: list[bytes]) -> dict[str, Any]:
    header, parent, metadata, content = (frame.decode(errors="replace") for frame in frames[:4])
    buffers = [base64.b64encode(frame).decode() for frame in frames[4:]]
    return {
        "header": json.loads(header),
        "parent": json.loads(parent),
        "metadata": metadata,
        "content": content,
        "buffers": buffers,
    }
