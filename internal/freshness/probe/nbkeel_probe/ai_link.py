"""Puts a question to nbkeel, which holds the keys. It goes out on IOPub, and the reply comes on the control channel."""

from __future__ import annotations

import contextlib
import itertools
import queue
from typing import Any, Iterator

_SILENCE = 15  # seconds after which a guest counts as gone; one that is at work says so far more often
_serials = itertools.count(1)
_waiting: dict[int, queue.SimpleQueue[dict[str, Any]]] = {}


class ModelError(Exception):
    """A fact and the next step, which is the last line of the traceback."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint

    def _render_traceback_(self) -> list[str]:
        return [f"ModelError: {self}", "  " + self.hint]


def _receive(stream: Any, identities: Any, message: dict[str, Any]) -> None:
    with contextlib.suppress(KeyError):
        _waiting[message["content"]["id"]].put(message["content"])


def ask(shell: Any, sharing: Any, question: dict[str, Any]) -> dict[str, Any]:
    """Whoever runs the cell replies. For a person's cell, the guests are tried in turn, so that only one pays."""
    shell.kernel.control_handlers["nbkeel_reply"] = _receive
    by_hand = sharing and shell.get_parent().get("header", {}).get("username") != "nbkeel"
    for guest in sorted(sharing.guests) if by_hand else [""]:
        with _asked(shell, guest, question) as replies, contextlib.suppress(queue.Empty):
            reply = {"working": True}
            while reply.get("working"):
                reply = replies.get(timeout=_SILENCE if sharing else None)
            return _checked(reply)
    raise ModelError(
        "nbkeel asks the model for this cell, and it is not connected to this kernel",
        "run `nbkeel status` on the notebook, which connects it, and then run the cell again",
    )


@contextlib.contextmanager
def _asked(shell: Any, guest: str, question: dict[str, Any]) -> Iterator[queue.SimpleQueue[dict[str, Any]]]:
    kernel, serial = shell.kernel, next(_serials)

    def publish(**content: Any) -> None:
        content.update(id=serial, guest=guest)
        kernel.session.send(kernel.iopub_socket, "nbkeel_question", content, parent=shell.get_parent())

    _waiting[serial] = queue.SimpleQueue()
    try:
        publish(question=question)
        yield _waiting[serial]
    finally:
        del _waiting[serial]
        publish()  # nobody waits any more, so a call that is still going is stopped


def _checked(reply: dict[str, Any]) -> dict[str, Any]:
    if reply.get("error"):
        raise ModelError(reply["error"]["message"], reply["error"]["hint"])
    return reply
