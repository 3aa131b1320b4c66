"""nbkeel's eyes inside an IPython kernel. It must never change a result or break a cell.

It runs on every Python that ipykernel 6 does, imports only the standard library, and reports in
IOPub messages of its own type.
"""

from __future__ import annotations

import gc
import json
import sys
from typing import Any, Callable

from . import ai, describe, hooks, leaving, libraries, placeholders
from .holdings import Holdings

_sharing: Any = None


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython()


def _publish(content: dict[str, Any]) -> None:
    shell = _shell()
    kernel = shell.kernel
    kernel.session.send(kernel.iopub_socket, "nbkeel_report", content, parent=shell.get_parent())


def install(track: bool, shared: bool, descriptions: dict[str, Any]) -> None:
    """Starts reporting on every execution; with `track`, on what it reads and changes too."""
    global _sharing
    libraries.load(descriptions)
    tracker, holdings = None, Holdings(_shell())
    _methods.update(holdings=holdings.find)
    if track:
        from .tracker import Tracker

        tracker = Tracker(_shell())
        _methods.update(restrain=tracker.restrain, rewind=tracker.rewind)
        _methods.update(begin_trial=tracker.trials.begin, end_trial=tracker.trials.end)
        _methods.update(
            reload=lambda shell, **named: placeholders.load("reloading").Reloader(tracker).reload(shell, **named),
            store=lambda shell, **named: placeholders.load("storing").Store(tracker).save(shell, **named),
            load=lambda **named: placeholders.load("storing").Store(tracker).load(**named),
        )
    if shared:
        from .sharing import Sharing

        _sharing = Sharing(_shell(), tracker)
        _methods.update(join=_sharing.join, part=_sharing.part, recall=_sharing.recall)
    elif track:
        from .forking import Forker
        from .system_files import module_files

        forker = Forker(tracker, holdings)
        _methods.update(checkpoint=forker.checkpoint, resumed=forker.resumed, module_files=module_files)
    placeholders.install(_shell(), _sharing)
    hooks.Hooks(_shell(), _publish, tracker, _sharing).install()
    ai.Ai(_shell(), tracker, _sharing).install()
    if not shared:
        gc.freeze()  # collections then leave the kernel's own objects alone, whose pages a checkpoint shares


_methods: dict[str, Callable[..., Any]] = {
    "variables": describe.variables,
    "failure": lambda shell: placeholders.load("failure").last(shell),
    "leave": leaving.leave,
}


def load(arguments: str) -> Any:
    """Returns stored values to the code that binds them."""
    return _methods["load"](**json.loads(arguments))


def call(method: str, arguments: str) -> None:
    """Answers a question from nbkeel."""
    result = _methods[method](_shell(), **json.loads(arguments))
    _publish({"result": result, "position": _sharing and _sharing.position()})
