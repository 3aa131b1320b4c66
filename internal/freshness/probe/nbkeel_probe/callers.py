"""Tells on whose behalf a file or a variable is looked at."""

from __future__ import annotations

import sys
from types import FrameType

from .origin import is_standard, is_users, library_of

USER, LIBRARY, MACHINERY = "user", "library", "machinery"

# These start processes, list folders and open sockets for ends of their own.
_MACHINERY = frozenset(
    "importlib importlib_metadata _frozen_importlib _frozen_importlib_external pkg_resources pkgutil linecache "
    "joblib multiprocessing platform ctypes threadpoolctl matplotlib_inline tempfile uuid".split()
)
_KERNEL = frozenset("nbkeel_probe IPython ipykernel inspect traceback pexpect ptyprocess subprocess".split())


def is_machinery() -> bool:
    """Whether the running code works for one of those, and not for the user's code that they have called."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and library_of(frame.f_globals.get("__name__")) == "nbkeel_probe":
        frame = frame.f_back
    while frame is not None and not is_users(frame.f_globals.get("__name__")):
        module = str(frame.f_globals.get("__name__"))
        if library_of(module) in _MACHINERY or module.startswith("IPython.extensions."):  # as %autoreload
            return True
        frame = frame.f_back
    return False


def users_line(frame: FrameType | None) -> tuple[str, int] | None:
    """The innermost line of the user's code that is running."""
    while frame is not None:
        module = frame.f_globals.get("__name__")
        if library_of(module) != "nbkeel_probe" and is_users(module):
            return frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back
    return None


def asker(frame: FrameType | None) -> tuple[str, set[str]]:
    """Returns who is behind a call, and the functions of the standard library that it went through."""
    who = USER
    through: set[str] = set()
    while frame is not None:
        module = frame.f_globals.get("__name__")
        library = library_of(module)
        if library != "nbkeel_probe" and is_users(module):
            return who, through
        if library in _MACHINERY or library in _KERNEL:
            return MACHINERY, through
        if not is_standard(library):
            who = LIBRARY
        elif who == USER:
            through.add(frame.f_code.co_name)
        frame = frame.f_back
    return LIBRARY, through  # a thread that runs none of the user's code
