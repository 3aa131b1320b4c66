"""Raises audit events for the two inputs that Python has none for: a path's metadata, and an environment variable."""

from __future__ import annotations

import functools
import os
import sys
import types
from typing import Any, Callable

STAT, STATTED, GETENV = "nbkeel.stat", "nbkeel.statted", "nbkeel.getenv"

# Windows answers these without os.stat.
_PATH_CHECKS = ("exists", "lexists", "isfile", "isdir", "islink")


class _Audited:
    """Stands for a built-in function. Unlike a Python function, it does not become a method in a class."""

    def __init__(self, function: Callable[..., Any], module: str, name: str) -> None:
        functools.update_wrapper(self, function)
        self.function, self.__module__, self.name = function, module, name

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        path = arguments[0] if arguments else named.get("path")
        sys.audit(STAT, path, named.get("dir_fd"), self.name, sys._getframe().f_back)
        try:
            return self.function(*arguments, **named)
        except BaseException as error:
            error.__traceback__ = None  # leaves this frame out
            raise
        finally:
            sys.audit(STATTED)

    def __reduce__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return repr(self.function)


@functools.lru_cache(maxsize=None)
def install() -> None:
    accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)  # up to Python 3.10
    for owner, names in ((os, ("stat", "lstat", "access")), (os.path, _PATH_CHECKS)):
        for name in names:
            function = getattr(owner, name)
            if type(function) is not types.BuiltinFunctionType:
                continue
            audited = _Audited(function, owner.__name__, name)
            setattr(owner, name, audited)
            if getattr(accessor, name, None) is function:
                setattr(accessor, name, audited)
            for abilities in (
                os.supports_fd,
                os.supports_dir_fd,
                os.supports_follow_symlinks,
                os.supports_effective_ids,
            ):
                if function in abilities:
                    abilities.add(audited)
    _audit_environment(type(os.environ))


def _audit_environment(kind: Any) -> None:
    """Every way to read os.environ goes through this one method."""
    get = kind.__getitem__

    @functools.wraps(get)
    def audited(self: Any, key: Any) -> Any:
        sys.audit(GETENV, key, sys._getframe().f_back)
        try:
            return get(self, key)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise

    kind.__getitem__ = audited
