"""Lists what an execution does outside the process, and can stop that before it happens.

Going back must not repeat or contradict any of it. So unlike `world`, which looks for a cell's inputs and results, this
leaves out only the housekeeping of Python and its libraries.
"""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Any, Callable, Iterator

from . import hazards, libraries
from .origin import is_users, library_of, members
from .reach import address
from .signatures import signature

_HOUSEKEEPING = (
    "importlib._bootstrap _frozen_importlib platform uuid ctypes.util threadpoolctl matplotlib.font_manager "
    "joblib.externals.loky.backend.context".split()
)
_NOWHERE = ("/dev/null", "/dev/tty", "/dev/stdout", "/dev/stderr", "/proc/self/", "\\\\.\\nul")
_LISTED = 200  # paths


class OutsideEffect(BaseException):
    """Stops code that is about to act outside the kernel. It is no Exception, so that little catches it."""


def _callers() -> Iterator[FrameType]:
    """The frames of the libraries between the probe and the user's code."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and library_of(frame.f_globals.get("__name__")) == "nbkeel_probe":
        frame = frame.f_back
    while frame is not None and not is_users(frame.f_globals.get("__name__")):
        yield frame
        frame = frame.f_back


def _is_housekeeping() -> bool:
    """tempfile, for one, finds its folder by making a file there and removing it."""
    return any(
        frame.f_globals.get("__name__") in _HOUSEKEEPING
        or frame.f_code.co_name in ("_get_default_tempdir", "TemporaryFile", "NamedTemporaryFile")
        for frame in _callers()
    )


def _receivers() -> Iterator[Any]:
    """The objects whose methods are running."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_argcount:
            yield frame.f_locals.get(frame.f_code.co_varnames[0])
        frame = frame.f_back


def _path(name: Any, folder: int | None = None) -> str:
    """A descriptor's path is known only on Linux."""
    try:
        if isinstance(name, int):
            return os.readlink(f"/proc/self/fd/{name}")
        base = "" if folder in (None, -1) else os.readlink(f"/proc/self/fd/{folder}")
        return os.path.abspath(os.path.join(base, os.fsdecode(name)))
    except (OSError, TypeError):
        return ""


def processes_started() -> str:
    return str(members(sys.modules.get("multiprocessing.process")).get("_process_counter", "count(1)"))


class Restraint:
    """Which effects are stopped: all, or those that come through some objects."""

    def __init__(self, everything: bool = False, objects: dict[int, str] | None = None) -> None:
        self.everything = everything
        self.objects = objects or {}  # the variable that holds each, by address

    def stops(self, effect: str) -> str:
        if self.everything:
            return effect
        names = (self.objects.get(address(receiver)) for receiver in _receivers()) if self.objects else ()
        return next((f"{effect}, through `{name}`" for name in names if name), "")


class Effects:
    """What one execution did."""

    def __init__(self, restraint: Restraint) -> None:
        self.restraint = restraint
        self.paths: dict[str, str] = {}  # the signature of each before its first change
        self.others: set[str] = set()
        self.undescribed: set[str] = set()
        self.scratch: tuple[str, ...] = ()  # temporary files and folders that it made
        self.stopped = ""
        self.count = 0
        self.threads = hazards.running_threads()
        self.processes = processes_started()

    def _check(self, effect: str) -> None:
        stopped, self.count = self.restraint.stops(effect), self.count + 1
        if stopped:
            self.stopped = self.stopped or stopped
            raise OutsideEffect(f"nbkeel stopped this code before an outside effect: {stopped}")

    def change(self, path: str, if_exists: bool | None = None) -> None:
        if not path or path.startswith(_NOWHERE + self.scratch) or "__pycache__" in path:
            return
        if (if_exists is None or if_exists == os.path.lexists(path)) and not _is_housekeeping():
            self._check(f"changing {os.path.basename(path)}")
            if path not in self.paths and len(self.paths) < _LISTED:
                self.paths[path] = signature(path)

    def affect(self, effect: str) -> None:
        if not _is_housekeeping():
            self._check(effect)
            self.others.add(effect)

    def opened(self, name: Any, mode: Any, flags: int) -> None:
        if flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT) and not isinstance(name, int):
            self.change(_path(name))

    def renamed(self, source: Any, target: Any, from_folder: int | None, to_folder: int | None) -> None:
        self.change(_path(source, from_folder), if_exists=True)
        self.change(_path(target, to_folder))

    def connected(self, database: Any) -> None:
        name = os.fsdecode(database)
        if name not in ("", ":memory:") and not name.startswith("file::memory:") and "mode=memory" not in name:
            self.affect("using the database " + os.path.basename(name.partition("?")[0]))

    def locked(self, fd: Any, *_: Any) -> None:
        self.affect("taking a lock")
        self.change(_path(fd))

    def made_scratch(self, path: Any) -> None:
        self.scratch += (os.path.abspath(os.fsdecode(path)),)

    def statement(self, words: set[str], used: set[str], texts: Callable[[], set[str]]) -> None:
        """Is told the names and the libraries that a statement uses, before it runs."""
        calls = {f"writing through {call}" for call in libraries.writers(words, used, texts)}
        if not used.isdisjoint(libraries.POOL_USERS) and has_workers():
            calls.add("worker processes")
        self.others |= calls
        self.undescribed |= libraries.in_doubt(words, used)

    def local_code(self, words: set[str], used: set[str]) -> None:
        """Is told the names and the libraries in the user's modules as they load, when any part may run."""
        self.undescribed |= libraries.in_doubt(words, used) | libraries.writers(words, used, set)
        if not used.isdisjoint(libraries.POOL_USERS) and has_workers():
            self.undescribed.add("worker processes")

    def report(self, files: list[dict[str, Any]]) -> dict[str, Any]:
        """`files` are the uses that `world` saw, among them writes by native code and through older handles."""
        paths = {f["path"]: f["signature"] for f in files if f["use"] in ("write", "append")}
        paths = {path: before for path, before in paths.items() if not path.startswith(self.scratch)}
        paths.update(self.paths)
        if processes_started() != self.processes:
            self.others.add("worker processes")
        if not set(hazards.running_threads()) <= set(self.threads):
            self.undescribed.add("a thread that goes on")
        gone = {path for path in paths if not os.path.lexists(path)}
        return {
            "written": sorted(paths.keys() - gone),
            "deleted": sorted(path for path in gone if paths[path] != "absent"),
            "others": sorted(self.others),
            "unknown": sorted(self.undescribed),
            "stopped": self.stopped,
        }


def has_workers() -> bool:
    return bool(members(sys.modules.get("multiprocessing.process")).get("_children"))


def _existing(effects: Effects, name: Any, *rest: Any) -> None:
    effects.change(_path(name), if_exists=True)


def _removed(effects: Effects, name: Any, folder: int | None) -> None:
    effects.change(_path(name, folder), if_exists=True)


def _linked(effects: Effects, source: Any, target: Any, *rest: Any) -> None:
    effects.change(_path(target, rest[-1]))


def _as(effect: str) -> Callable[..., None]:
    return lambda effects, *_: effects.affect(effect)


def _each(events: str, handler: Callable[..., None]) -> dict[str, Callable[..., None]]:
    return dict.fromkeys(events.split(), handler)


EVENTS: dict[str, Callable[..., None]] = {
    "open": Effects.opened,
    "os.rename": Effects.renamed,
    "os.mkdir": lambda effects, name, _, folder: effects.change(_path(name, folder), if_exists=False),
    "sqlite3.connect": Effects.connected,
    "syslog.syslog": _as("the system's log"),
    **_each("os.remove os.rmdir", _removed),
    **_each("os.link os.symlink", _linked),
    **_each("os.truncate os.chmod os.chown os.utime os.setxattr os.removexattr os.chflags shutil.rmtree", _existing),
    **_each("fcntl.flock fcntl.lockf msvcrt.locking", Effects.locked),
    **_each("tempfile.mkstemp tempfile.mkdtemp", Effects.made_scratch),
    **_each("socket.connect socket.bind socket.sendto socket.sendmsg socket.getaddrinfo", _as("network")),
    **_each("subprocess.Popen os.system os.fork os.forkpty os.posix_spawn os.spawn os.startfile", _as("subprocess")),
    **_each("os.kill os.killpg", _as("a signal to a process")),
}
