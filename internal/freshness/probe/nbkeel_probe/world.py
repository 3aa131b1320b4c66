"""Sees, through Python's audit events, the files, folders, programs and network that a cell uses."""

from __future__ import annotations

import os
import re
import sys
from types import FrameType
from typing import Any, Callable

from . import callers, lookups, native
from .origin import is_foreign, is_volatile, working_folder
from .signatures import database_signature, signature

_LISTED = 10_000  # uses of files; for the rest, only their folders are noted
_CHANGES = ("write", "append")
_METADATA = ("exists", "size", "stat")
_PRESENCE = frozenset("exists lexists isfile isdir islink is_file is_dir is_symlink is_mount ismount".split())
_INCIDENTAL = frozenset("realpath resolve which makedirs mkdir rmtree copy copy2 copyfile copystat copymode".split())
_NO_PATH = re.compile(r'[{}<>",]')
_TIMES = re.compile(r"(st_|get)(\wtime|birthtime)(_ns)?|st_(mode|[ug]id)")


def _from_folder(name: Any, folder: int | None) -> Any:
    """shutil.rmtree names each file from an open folder, whose path only Linux tells."""
    if folder in (-1, None) or not isinstance(name, (str, bytes, os.PathLike)):
        return name
    if sys.platform != "linux":
        return None
    path = os.path.join(os.readlink(f"/proc/self/fd/{folder}"), os.fsdecode(name))
    inside = os.path.join(working_folder(), "")
    return path[len(inside) :] if path.startswith(inside) else path


class World:
    """What one execution did outside the process."""

    def __init__(self) -> None:
        self.files: dict[tuple[str, str], dict[str, Any]] = {}  # by path and use
        self.effects: set[str] = set()
        self.folders: set[str] = set()
        self.suspects: dict[str, tuple[str, bool]] = {}  # with the signature before, and whether named absolutely
        self.watched: dict[str, tuple[str, bool]] = {}
        self.missing: set[str] = set()  # suspects whose absence matters too
        self.imported_from: set[str] = set()  # folders that were listed only to find modules
        self.commands: list[Any] = []  # that it started
        self.words: set[str] = set()  # of its code so far
        self.strings: set[str] = set()  # the same
        self.sqlite: set[str] = set()  # the databases that it opened with Python's own module
        self.first_checks: dict[str, tuple[str, int] | None] = {}  # the line that first asked whether a path exists
        self.users_looks: set[str] = set()  # the paths whose metadata its own code asked for
        self.awaited = ""  # the path that such a line is asking for again

    def note(self, name: Any, use: str, updates: bool = False) -> None:
        """Notes a use of a path. What a cell has itself written is no input to it."""
        if not isinstance(name, (str, bytes, os.PathLike)):
            return
        given = os.fsdecode(name)
        path = os.path.abspath(given)
        if (path, use) in self.files or (path, "write") in self.files or self._is_left_out(given, path):
            return
        if len(self.files) >= _LISTED:
            self._add(os.path.dirname(path), "fill" if use in _CHANGES else "tree", "", os.path.isabs(given))
            return
        before = database_signature(path) if use == "database" else signature(path)
        if (use == "list" or path.endswith(".py") or (before == "absent" and use == "read")) and callers.is_machinery():
            self.imported_from.update([path] if use == "list" else [])
            return
        self._add(path, use, before, os.path.isabs(given), updates=updates)

    def _is_left_out(self, given: str, path: str) -> bool:
        """The files of Python, of packages and of the system count only where the cell names them."""
        return "ipykernel_" in path or (is_foreign(path) and (given not in self.strings or is_volatile(path)))

    def _add(self, path: str, use: str, before: str, absolute: bool, **marks: bool) -> None:
        self.files[path, use] = {"path": path, "use": use, "signature": before, "absolute": absolute, **marks}

    def opened(self, name: Any, mode: Any, flags: int) -> None:
        if flags & os.O_APPEND:
            self.note(name, "append")
            return
        if not flags & (os.O_TRUNC | os.O_WRONLY | os.O_EXCL | getattr(os, "O_DIRECTORY", 0)):
            self.note(name, "read")
        if flags & (os.O_WRONLY | os.O_RDWR):
            self.note(name, "write")

    def looked_at(self, name: Any, folder: int | None, function: str, frame: FrameType | None) -> None:
        who, through = callers.asker(frame)
        if who == callers.MACHINERY or not through.isdisjoint(_INCIDENTAL):
            return
        name = _from_folder(name, folder)
        if not isinstance(name, (str, bytes, os.PathLike)):
            return
        given = os.fsdecode(name)
        path, here = os.path.join(os.path.abspath(given), ""), os.path.join(working_folder(), "")
        if here.startswith(path) or len(given) > 1000 or not given.isprintable():
            return
        if who == callers.LIBRARY and not (path.startswith(here) or given.startswith(os.pardir)):
            return  # its own settings and caches
        if who == callers.LIBRARY and _NO_PATH.search(given):
            return  # it takes either a path or the data itself
        if who == callers.USER and len(self.users_looks) < _LISTED:
            self.users_looks.add(os.path.abspath(given))
        if function in _PRESENCE or not through.isdisjoint(_PRESENCE):
            self._checked(given, callers.users_line(frame))
        else:
            self.note(given, self._metadata_use(surely_no_times=who == callers.LIBRARY))

    def _checked(self, name: str, line: tuple[str, int] | None) -> None:
        """A line that asks for a path over and over is waiting for it, and the cell goes on with the last answer."""
        path = os.path.abspath(name)
        if (path, "exists") not in self.files:
            self.note(name, "exists")
            self.first_checks.update({path: line} if (path, "exists") in self.files else {})
        elif line is not None and self.first_checks.get(path) == line:
            self.awaited = path

    def answered(self) -> None:
        path, self.awaited = self.awaited, ""
        if path:
            self.files[path, "exists"]["signature"] = signature(path)

    def _metadata_use(self, surely_no_times: bool = False) -> str:
        only_size = surely_no_times or not self.words.isdisjoint(("st_size", "getsize"))
        return "size" if only_size and not any(map(_TIMES.fullmatch, self.words)) else "stat"

    def scanned(self, name: Any) -> None:
        """The entries that os.scandir gives have a stat of their own, which raises no event."""
        self.note(name or ".", "list")
        if "stat" in self.words and not isinstance(name, int) and not callers.is_machinery():
            folder = os.fsdecode(name or ".")
            for entry in os.listdir(folder) if signature(folder) == "folder" else ():
                self.note(os.path.join(folder, entry), self._metadata_use())

    def renamed(self, source: Any, target: Any, from_folder: int | None, to_folder: int | None) -> None:
        source, target = _from_folder(source, from_folder), _from_folder(target, to_folder)
        if source is None or target is None:
            return
        source, target = os.fsdecode(source), os.fsdecode(target)
        inside = [
            os.path.relpath(os.path.join(folder, name), source)
            for folder, _, names in (os.walk(source) if signature(source) == "folder" else ())
            for name in names
        ]
        for rest in ["", *inside]:
            self.note(os.path.join(source, rest), "write", updates=True)
            self.note(os.path.join(target, rest), "write")

    def made_folder(self, name: Any, mode: int, folder: int | None) -> None:
        name = _from_folder(name, folder)
        path = os.path.abspath(os.fsdecode(name or "."))
        if name and not is_foreign(path) and not callers.is_machinery():
            self.folders.add(path)

    def removed(self, name: Any, folder: int | None) -> None:
        self.note(_from_folder(name, folder), "write", updates=True)

    def connected(self, database: Any) -> None:
        name = os.fsdecode(database)
        path = re.sub(r"^file:(//(?=/))?([^?]*).*", r"\2", name)
        if path not in ("", ":memory:") and "mode=memory" not in name:
            self.note(path, "database")
            self.sqlite.add(os.path.abspath(path))

    def started(self, command: Any) -> None:
        if not callers.is_machinery():
            self.effects.add("subprocess")
            self.commands.append(native.command_line() or command)

    def affect(self, effect: str) -> None:
        if effect not in self.effects and not callers.is_machinery():
            self.effects.add(effect)

    def watch(self, paths: dict[str, bool]) -> None:
        """A handle that an earlier cell opened writes to its file with no event."""
        for path, absolute in paths.items():
            if path not in self.watched:
                self.watched[path] = signature(path), absolute

    def use_database(self, path: str, absolute: bool) -> None:
        if (path, "database") not in self.files and not is_foreign(path):
            self._add(path, "database", database_signature(path), absolute)

    def suspect(self, name: str, even_absent: bool) -> None:
        """Native code and other programs open files unseen, so text that names a file stands for that."""
        path = os.path.abspath(name)
        if path not in self.suspects and not self._is_left_out(name, path):
            self.suspects[path] = signature(path), os.path.isabs(name)
        if even_absent:
            self.missing.add(path)

    def report(self, may_write: bool) -> list[dict[str, Any]]:
        """Unless code that can't be followed `may_write`, a suspect that has changed was changed by somebody else."""
        seen = {path for path, use in self.files if use not in _METADATA}
        for path, (before, absolute) in self.suspects.items():
            if path in seen:
                continue
            if may_write and signature(path) != before:
                self._add(path, "write", before, absolute, updates=True, inferred=True)
            elif before == "folder" or (before == "absent" and path in self.missing):
                self._add(path, "exists", before, absolute)
            elif before != "absent":
                self._add(path, "read", before, absolute)
        for path, (before, absolute) in self.watched.items():
            if all((path, use) not in self.files for use in (*_CHANGES, "database")) and signature(path) != before:
                self._add(path, "write", before, absolute)
        results = self._results()
        return [
            file
            for (path, use), file in self.files.items()
            if not (use in _METADATA and path in results) and (use != "database" or _is_file(file))
        ]

    def _results(self) -> set[str]:
        return self.folders | {path for path, use in self.files if use in _CHANGES}

    def checked_results(self) -> list[str]:
        """The paths that its code looked at and then changed, so that the same look would now show something else."""
        results = self._results() & self.users_looks
        return sorted(
            path
            for (path, use), file in self.files.items()
            if path in results and use in _METADATA and (use != "exists" or file["signature"] == "absent")
        )[:10]


def _is_file(database: dict[str, Any]) -> bool:
    return not {database["signature"], signature(database["path"])} <= {"absent", "folder"}


EVENTS: dict[str, Callable[..., None]] = {
    "open": World.opened,
    lookups.STAT: World.looked_at,
    lookups.STATTED: World.answered,
    "os.rename": World.renamed,
    "os.mkdir": World.made_folder,
    "os.remove": World.removed,
    "os.rmdir": World.removed,
    "os.truncate": lambda world, path, _: world.note(path, "write", updates=True),
    "os.link": lambda world, _, path, __, folder: world.note(_from_folder(path, folder), "write"),
    "os.symlink": lambda world, _, path, folder: world.note(_from_folder(path, folder), "write"),
    "os.listdir": lambda world, path: world.note(path or ".", "list"),
    "os.scandir": World.scanned,
    "sqlite3.connect": World.connected,
    "socket.connect": lambda world, _, to: world.affect("network") if isinstance(to, tuple) else None,
    "socket.getaddrinfo": lambda world, *_: world.affect("network"),
    "subprocess.Popen": lambda world, _, arguments, folder, *__: world.started(None if folder else arguments),
    "os.system": World.started,
    **dict.fromkeys(("os.forkpty", "os.fork", "os.spawn", "os.startfile"), lambda world, *_: world.started(None)),
    "os.posix_spawn": lambda world, _, arguments, *__: world.started(arguments),
}
