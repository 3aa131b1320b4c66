"""Finds what the process holds outside itself: files, locks, mappings, connections, children and threads.

A forked copy would share those or lack them, and ending the process would drop them.
"""

from __future__ import annotations

import contextlib
import gc
import io
import os
import socket
import stat
import sys
from typing import Any, Iterator

from . import descriptors, hazards
from .origin import members

_HAS_PROC = sys.platform == "linux" and os.environ.get("NBKEEL_PORTABLE") != "1"
_HARMLESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")


def _holding(kind: str, name: str = "") -> dict[str, str]:
    return {"kind": kind, "name": name}


class Holdings:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.checkpoints: set[int] = set()  # children that are nbkeel's
        self.settle(inherited=set())

    def settle(self, inherited: set[int]) -> None:
        """Notes what belongs to the kernel itself, before any of the user's code runs in this process."""
        hazards.settle()
        open_now = descriptors.open_now() if _HAS_PROC else {}
        self.own = {(fd, info.st_ino) for fd, info in open_now.items() if fd not in inherited}

    def find(self, shell: Any, children: list[dict[str, Any]] | None) -> dict[str, Any]:
        """`children` are the processes that the kernel has started, as the system lists them."""
        held = [*self._children(children or []), *(_holding("thread", name) for name in hazards.running_threads())]
        if not _HAS_PROC:
            return {"held": held + [_holding("file", str(file.name)) for file in _python_files()], "complete": False}
        held += [*self._descriptors(), *_mappings()]
        return {"held": held, "complete": True}

    def _children(self, children: list[dict[str, Any]]) -> Iterator[dict[str, str]]:
        workers = _workers()
        for child in children:
            if child["pid"] in self.checkpoints:
                continue
            if child["pid"] in workers or child["parent"] in workers:
                yield _holding("worker")
            else:
                yield _holding("ended" if child["ended"] else "job", f"{child['name']}, pid {child['pid']}")

    def kernels_descriptors(self) -> set[int]:
        app = self.shell.kernel.parent
        own = self.own | descriptors.of_zeromq(app)
        return {
            fd
            for fd, info in descriptors.open_now().items()
            if not stat.S_ISREG(info.st_mode) and ((fd, info.st_ino) in own or _serves_jupyter(app, fd, info))
        }

    def _descriptors(self) -> Iterator[dict[str, str]]:
        kernels = self.kernels_descriptors()
        users = {fd: info for fd, info in descriptors.open_now().items() if fd > 2 and fd not in kernels}
        internal = {fd for pair in descriptors.internal_pipes(users) for fd in pair}
        logs = _logs()
        for fd, info in users.items():
            with contextlib.suppress(OSError):  # a thread has closed it
                path, mode = os.readlink(f"/proc/self/fd/{fd}"), info.st_mode
                if stat.S_ISREG(mode) and ((info.st_dev, info.st_ino) in logs or self._is_history(path)):
                    continue
                if stat.S_ISSOCK(mode):
                    yield _holding("socket")
                elif stat.S_ISFIFO(mode) and fd not in internal:
                    yield _holding("pipe")
                elif (stat.S_ISCHR(mode) or stat.S_ISBLK(mode)) and path not in _HARMLESS_DEVICES:
                    yield _holding("device", path)
                elif (stat.S_ISREG(mode) or stat.S_ISDIR(mode)) and _is_locked(fd):
                    yield _holding("lock", path)
                elif stat.S_ISREG(mode) and descriptors.is_writable(fd):
                    yield _holding("file", path)

    def _is_history(self, path: str) -> bool:
        """IPython keeps that database open in a kernel that Jupyter has started."""
        history = os.path.realpath(getattr(self.shell.history_manager, "hist_file", ":memory:"))
        return path in (history, history + "-journal", history + "-wal", history + "-shm")


def _logs() -> set[tuple[int, int]]:
    """The files behind the standard streams that the kernel started with, such as its server's log."""
    found = set()
    for fd, stream in (1, sys.stdout), (2, sys.stderr):
        with contextlib.suppress(OSError, TypeError):
            info = os.fstat(getattr(stream, "_original_stdstream_copy", fd))
            found.add((info.st_dev, info.st_ino))
    return found


def _serves_jupyter(app: Any, fd: int, info: os.stat_result) -> bool:
    """Whether a descriptor is a client's connection to the kernel, which may be accepted late."""
    if not stat.S_ISSOCK(info.st_mode):
        return False
    with contextlib.suppress(OSError), socket.socket(fileno=os.dup(fd)) as duplicate:
        address = duplicate.getsockname()
        ports = app.shell_port, app.control_port, app.stdin_port, app.iopub_port, app.hb_port
        return any(address in ((app.ip, port), f"{app.ip}-{port}") for port in ports)
    return False


def _is_locked(fd: int) -> bool:
    with open(f"/proc/self/fdinfo/{fd}") as facts:
        return "\nlock:" in facts.read()


def _mappings() -> Iterator[dict[str, str]]:
    for mapping in descriptors.shared_mappings():
        if not mapping.is_semaphore():
            yield _holding("mapping", mapping.path)


def _workers() -> set[int]:
    """The processes of pools, and their helpers. They have no work of their own, and end with their pool."""
    started = members(sys.modules.get("multiprocessing.process")).get("_children", ())
    pids = {child.pid for child in list(started) if _is_worker(child)}
    for module, name, field in (
        ("multiprocessing.resource_tracker", "_resource_tracker", "_pid"),
        ("joblib.externals.loky.backend.resource_tracker", "_resource_tracker", "_pid"),
        ("multiprocessing.forkserver", "_forkserver", "_forkserver_pid"),
    ):
        pids.add(getattr(members(sys.modules.get(module)).get(name), field, None))
    return pids - {None}


def _is_worker(child: Any) -> bool:
    executors = members(sys.modules.get("concurrent.futures.process")).get("_threads_wakeups", ())
    in_executor = any(child.pid in (getattr(thread, "processes", None) or ()) for thread in list(executors))
    return in_executor or "PoolWorker" in child.name or "loky" in type(child).__module__


def _python_files() -> list[io.FileIO]:
    """The files that Python code has open for writing."""
    files = [found for found in gc.get_objects() if type(found) is io.FileIO]
    return [file for file in files if not file.closed and file.writable() and not isinstance(file.name, int)]
