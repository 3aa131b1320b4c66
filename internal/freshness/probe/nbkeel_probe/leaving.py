"""Ends the process as Python would, less the slow part: taking every module apart."""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import os
import sys
import threading
import time
from typing import Any

from . import hazards
from .origin import members
from .signatures import database_signature

_THREAD_SECONDS = 5  # for the threads that Python would wait for without end
_LAYERS: dict[type, int] = {io.TextIOWrapper: 2, io.BufferedWriter: 4, io.BufferedRandom: 4, io.FileIO: 5}


def leave(shell: Any, only: list[str] | None, databases: dict[str, str]) -> None:
    """With `only`, a checkpoint takes over the other variables, so no other clean-up may run.

    The exit status is 0 only if the databases still had these signatures after all of the user's code.
    """
    status = 1
    try:
        gc.disable()  # it would close a file before the layers above it have been flushed
        if only is None:
            _run_exit_handlers(shell)
        connections = _duckdb_connections(shell) if databases else []  # closing the last one changes the signature
        for name in list(shell.user_ns) if only is None else [*only, *_results(shell)]:
            shell.user_ns.pop(name, None)  # what it alone held is finalised, and so flushed
        _forget_results(shell)
        _close_files()
        gc.collect()
        status = int(any(database_signature(path) != signature for path, signature in databases.items()))
        connections.clear()
        _flush_native_files()
    finally:
        os._exit(status)


def _run_exit_handlers(shell: Any) -> None:
    for slow in (shell.kernel.parent.close, shell.atexit_operations):
        atexit.unregister(slow)
    for stop_pools in reversed(members(threading).get("_threading_atexits", ())):
        with contextlib.suppress(Exception):
            stop_pools()
    deadline = time.monotonic() + _THREAD_SECONDS
    for thread in hazards.users_threads():
        if not thread.daemon:
            thread.join(max(deadline - time.monotonic(), 0))
    atexit._run_exitfuncs()


def _duckdb_connections(shell: Any) -> list[Any]:
    held = gc.get_referents(shell.user_ns, *gc.get_objects())
    return [found for found in held if type(found).__name__ == "DuckDBPyConnection"]


def _results(shell: Any) -> list[str]:
    return ["_", "__", "___", *(f"_{count}" for count in shell.history_manager.output_hist)]


def _forget_results(shell: Any) -> None:
    """IPython keeps the last values and the last traceback, which may hold anything."""
    shell.history_manager.output_hist.clear()
    shell.user_ns_hidden.clear()
    shell.displayhook._ = shell.displayhook.__ = shell.displayhook.___ = shell.last_execution_result = None
    for name in ("last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)


def _close_files() -> None:
    """Closes the outer layers first: text over gzip over a buffer over a descriptor."""
    layers: dict[type, int] = {}
    files = []
    for found in gc.get_objects():
        kind = type(found)
        if kind not in layers:
            layers[kind] = _layer(kind)
        if layers[kind]:
            files.append(found)
    for file in sorted(files, key=lambda file: layers[type(file)]):
        with contextlib.suppress(Exception):
            if layers[type(file)] == 1 or file.writable():
                file.close()


def _layer(kind: type) -> int:
    """Is 0 for what is no file, and grows towards the descriptor."""
    names = {base.__name__ for base in type.__getattribute__(kind, "__mro__")}
    if not names.isdisjoint(("ZipFile", "TarFile", "Shelf")):
        return 1
    if "_IOBase" not in names or "OutStream" in names:
        return 0
    return _LAYERS.get(kind, 3)


def _flush_native_files() -> None:
    if os.name == "posix":
        import ctypes

        ctypes.CDLL(None).fflush(None)
