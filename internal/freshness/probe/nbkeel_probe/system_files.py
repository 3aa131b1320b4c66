"""Lists the files of the system, of packages and of settings that an execution read.

Stamps leave those out, as they must travel. `verify` needs them to know that a checkpoint still holds.
"""

from __future__ import annotations

import contextlib
import os
import sys
from types import FrameType
from typing import Any

from .origin import file_of, is_foreign, is_standard, is_users, is_volatile, library_of
from .statement import Statement

_CODE = (".py", ".pyc", ".so", ".pyd")
_LISTED = 500


class SystemFiles:
    EVENTS = frozenset({"open"})

    def __init__(self, shell: Any) -> None:
        self.paths = _startup_files(shell)  # which count for the first execution
        self.volatile = ""

    def begin(self) -> None:
        self.volatile = ""

    def event(self, name: str, arguments: tuple[Any, ...]) -> None:
        given, _, flags = arguments
        if not isinstance(given, (str, bytes, os.PathLike)) or flags & os.O_WRONLY:
            return
        path = os.path.abspath(os.fsdecode(given))
        if path.endswith(_CODE) or path == os.devnull or not is_foreign(path):
            return
        if not is_volatile(path) and len(self.paths) < _LISTED:
            self.paths.add(path)
        elif not self.volatile and (not is_volatile(path) or _is_users_doing(path)):
            self.volatile = path

    def statement(self, statement: Statement) -> None:
        pass

    def end(self, facts: dict[str, Any]) -> None:
        facts["system_files"], self.paths = {"read": sorted(self.paths), "volatile": self.volatile}, set()


def module_files(shell: Any) -> list[str]:
    """The files of all the loaded modules that are not the user's own."""
    return sorted(filter(is_foreign, set(map(file_of, sys.modules.copy().values()))))


def _startup_files(shell: Any) -> set[str]:
    with contextlib.suppress(AttributeError, OSError):
        profile, startup = shell.profile_dir.location, os.path.join(shell.profile_dir.location, "startup")
        settings = {os.path.join(profile, name) for name in ("ipython_config.py", "ipython_kernel_config.py")}
        return {startup, *settings, *(os.path.join(startup, name) for name in os.listdir(startup))}
    return set()


def _is_users_doing(path: str) -> bool:
    """Libraries look at the machine to size their pools, and those that do more with it are in doubt anyway."""
    readers = () if "cgroup" in path or "cpu" in path else ("numpy", "pandas")  # of whatever they are asked to
    frame: FrameType | None = sys._getframe()
    while frame is not None and library_of(frame.f_globals.get("__name__")) == "nbkeel_probe":
        frame = frame.f_back
    while frame is not None and not is_users(frame.f_globals.get("__name__")):
        library = library_of(frame.f_globals.get("__name__"))
        if not is_standard(library) and library not in ("nbkeel_probe", "IPython", *readers):
            return False
        frame = frame.f_back
    return frame is not None
