"""Answers questions about files, on the machine of a Jupyter server. It only reads.

internal/freshness/evidence/remote.go asks, and has the types of the answers.
"""

from __future__ import annotations

import fnmatch
import hashlib
import json
import os
import stat
import time
from typing import Any

_LOGS = ("-wal", ".wal")  # of SQLite and DuckDB


def place(workspace: str, notebook: str) -> dict[str, Any]:
    """The notebook's folder is the nearest that exists, as for a kernel that Jupyter starts."""
    root = os.path.join(os.getcwd(), workspace)
    if not os.path.isdir(root):
        raise OSError(f"there is no folder {workspace}")
    while not os.path.isdir(os.path.join(root, notebook)):
        notebook = os.path.dirname(notebook)
    folder, home = os.path.realpath(os.path.join(root, notebook)), os.path.expanduser("~")
    return {"root": os.path.realpath(root), "dir": folder, "home": home, "now": time.time_ns()}


def _signature(info: os.stat_result) -> str:
    return "folder" if stat.S_ISDIR(info.st_mode) else f"{info.st_size} {info.st_mtime_ns}"


def _logs(path: str) -> list[str]:
    return [path + ending for ending in _LOGS if os.path.isfile(path + ending) and os.path.getsize(path + ending)]


def _is_database(path: str, size: int) -> bool:
    if size < 512 or size % 512 or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        head = file.read(16)
    return head == b"SQLite format 3\0" or head[8:12] == b"DUCK"


def _entry(path: str) -> dict[str, Any]:
    try:
        info = os.stat(path)
        logs = [os.stat(log) for log in _logs(path)]
        regular = stat.S_ISREG(info.st_mode)
        return {
            "signature": _signature(info),
            "with_logs": " ".join(map(_signature, [info, *logs])),
            "changed": max(part.st_ctime_ns for part in [info, *logs]),
            "size": info.st_size,
            "regular": regular,
            "database": regular and _is_database(path, info.st_size),
        }
    except (OSError, ValueError):
        return {"signature": "absent", "with_logs": "absent"}


def entries(paths: list[str]) -> list[dict[str, Any]]:
    return [_entry(path) for path in paths]


def _hash(path: str) -> str:
    digest = hashlib.sha256()
    try:
        for part in [path, *_logs(path)]:
            with open(part, "rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
    except OSError:
        return "unreadable"
    return digest.hexdigest()[:12]


def hashes(paths: list[str]) -> list[str]:
    return [_hash(path) for path in paths]


def text(path: str) -> str | None:
    try:
        with open(path, encoding="utf-8", newline="") as file:
            return file.read()
    except (OSError, ValueError):
        return None


def names(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except OSError:
        return []


def tree(path: str, pattern: str, skip: list[str], most: int) -> list[tuple[str, str, str]]:
    """Lists the path, signature and time of change of what is below a folder, apart from environments."""
    found: list[tuple[str, str, str]] = []
    seen, folders = {os.path.realpath(path)}, [""]
    while folders and len(found) <= most:
        folder = folders.pop()
        for name in sorted(names(os.path.join(path, folder))):
            whole = os.path.join(path, folder, name)
            if name in skip or not folder and not fnmatch.fnmatchcase(name, pattern) or not os.path.exists(whole):
                continue
            info = os.stat(whole)
            if stat.S_ISDIR(info.st_mode):
                if any(os.path.exists(os.path.join(whole, mark)) for mark in ("pyvenv.cfg", "conda-meta")):
                    continue
                if os.path.realpath(whole) not in seen:
                    seen.add(os.path.realpath(whole))
                    folders.append(f"{folder}{name}/")
            elif not stat.S_ISREG(info.st_mode):
                continue
            found.append((folder + name, _signature(info), str(info.st_ctime_ns)))
    return found


class _Plain(str):
    """IPython shows an expression's repr."""

    def __repr__(self) -> str:
        return str.__str__(self)


def answer(function: str, arguments: str) -> str:
    return _Plain(json.dumps(globals()[function](**json.loads(arguments))))
