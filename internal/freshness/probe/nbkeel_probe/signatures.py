"""What tells one state of a file from another, without reading it."""

from __future__ import annotations

import os
import stat

_stat = os.stat  # which raises no event


def signature(path: str) -> str:
    """Changes when a file does. nbkeel compares it with its own, to know that it hashes what the cell saw."""
    try:
        info = _stat(path)
    except (OSError, ValueError):
        return "absent"
    return "folder" if stat.S_ISDIR(info.st_mode) else f"{info.st_size} {info.st_mtime_ns}"


def modified(path: str) -> int:
    return _stat(path).st_mtime_ns


def database_signature(path: str) -> str:
    """A database's latest changes are in its write-ahead log."""
    logs = (signature(path + ending) for ending in ("-wal", ".wal"))
    return " ".join([signature(path), *(log for log in logs if log[0] in "123456789")])
