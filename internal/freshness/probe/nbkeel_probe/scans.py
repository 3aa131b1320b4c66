"""Finds the files behind a lazy frame.

polars lists them and reads their headers when the frame is first collected, and never again. So the statement
that makes the frame counts as reading them, and runs again when they change.
"""

from __future__ import annotations

import fnmatch
import os
import re
from typing import Iterator

from . import named
from .origin import working_folder
from .statement import Statement

_WILDCARD = re.compile(r"[*?[]")
_EAGER = frozenset("DataFrame Series Schema Table ndarray NoneType bool float int str".split())
_MOST = 256  # uses, beyond which a folder stands for its files


def may_keep_lazy_frame(statement: Statement) -> bool:
    if "polars" not in statement.libraries or not any(word.startswith("scan_") for word in statement.words):
        return False
    kept = {type(statement.namespace.get(name)).__name__ for name in statement.codes[0].scan.stores}
    return not any(word.startswith(("collect", "sink_")) for word in statement.words) or not kept <= _EAGER


def uses(texts: set[str]) -> list[tuple[str, str]]:
    """The paths, each with its use. A statement that names none may mean any."""
    found = [use for pattern in _patterns(texts) for use in _matches(pattern)]
    if found or any(map(os.path.isfile, named.candidates(texts))) or any("://" in text for text in texts):
        return found
    return [(os.curdir, "tree")]


def _patterns(texts: set[str]) -> list[str]:
    pieces = sorted(os.path.expanduser(text) for text in texts if 0 < len(text) < 300 and text.isprintable())[:200]
    folders = [piece for piece in pieces if os.path.isdir(piece) and not _holds_project(piece)]
    wildcards = [piece for piece in pieces if _WILDCARD.search(piece) and named.is_path(piece)]
    if wildcards:
        whole = [pattern for pattern in wildcards if not folders or os.path.dirname(pattern).strip("/*")]
        return whole + [os.path.join(folder, pattern.lstrip("/")) for folder in folders for pattern in wildcards]
    files = [name for name in named.candidates(texts) if os.path.isfile(name)]
    return [os.path.join(f, "**") for f in folders if not any(name.startswith(os.path.join(f, "")) for name in files)]


def _holds_project(folder: str) -> bool:
    return os.path.join(working_folder(), "").startswith(os.path.join(os.path.abspath(folder), ""))


def _matches(pattern: str) -> list[tuple[str, str]]:
    top = os.path.dirname(_WILDCARD.split(pattern)[0]) or os.curdir
    found = []
    for use in _walk(top, os.path.relpath(pattern, top)) if top != os.sep else ():
        found.append(use)
        if len(found) > _MOST:
            return [(top, "tree")]
    return found


def _walk(top: str, pattern: str) -> Iterator[tuple[str, str]]:
    for folder, inner, names in os.walk(top):
        yield folder, "list"
        inner[:] = [name for name in inner if name[0] != "."] if os.sep in pattern or "**" in pattern else []
        for path in (os.path.join(folder, name) for name in names):
            if fnmatch.fnmatch(os.path.relpath(path, top), pattern.replace("**" + os.sep, "*")):
                yield path, "read"
