"""Finds the paths that code names. Native code and other programs may use those unseen, wherever they are."""

from __future__ import annotations

import glob
import itertools
import os
import re
import tempfile
from typing import Any, Iterator

from .origin import is_foreign, is_local, is_users, members, module_of
from .statement import Statement

HERE = "./*"

_FILE_NAME = re.compile(r"[\w./~-]*\w\.[A-Za-z]\w*")
_ENDING = re.compile(r"[\w-]*\.[A-Za-z]\w*")
_QUOTED = re.compile(r"""['"]([^'"\n]+)['"]|([^\s'"<>|;=(),]+)""")
_SCHEME = re.compile(r"^(?:file:(?://)?|[\w+]+:///)([^?]*).*")
_WILDCARD = re.compile(r"[*?[{]")
_PATTERN_HERE = re.compile(r"\.|[\w.-]*[*?][\w.*?-]*")
_ITEMS = 1000  # of one container


def texts(statement: Statement) -> set[str]:
    """The strings and paths in a statement's code, and in the values that it uses."""
    found = statement.texts()
    for name in statement.names & statement.namespace.keys():
        found.update(_paths_in(statement.namespace[name], depth=3))
    for code in statement.codes:
        if code.scope is not statement.namespace:
            for name in code.scan.loads & code.scope.keys():
                found.update(_paths_in(code.scope[name], depth=3))
    return found


def _paths_in(value: Any, depth: int) -> Iterator[str]:
    kind = type(value)
    if kind is str or module_of(kind).startswith("pathlib"):
        yield str(value)[:2000]
    elif depth and kind in (list, tuple, set, frozenset, dict):
        items = list(itertools.islice(value.values() if kind is dict else value, _ITEMS))
        for item in items if depth == 3 else items[:20]:
            yield from _paths_in(item, depth - 1)
    elif depth and (is_local(members(value).get("__name__")) or _is_record(kind)):
        held = members(value) or object.__getattribute__(value, "__dict__")
        yield from _paths_in([member for name, member in held.items() if name[:2] != "__"], depth)


def _is_record(kind: type) -> bool:
    """Whether a class is one in which users keep their settings."""
    is_theirs = is_users(module_of(kind)) or module_of(kind) in ("argparse", "types")
    return is_theirs and any("__dict__" in members(base) for base in kind.__mro__)


def candidates(found: set[str]) -> set[str]:
    """What may be a path: a whole text, a word of a command or a query, or a folder joined to a name."""
    names = set(found)
    for text in found:
        names.update(quoted or word for quoted, word in _QUOTED.findall(text[:20_000])[:500])
    names = {_SCHEME.sub(r"\1", name) for name in names if 0 < len(name) < 300 and name.isprintable()}
    names = {os.path.expanduser(name) for name in names if name and "://" not in name}
    names.update(HERE for text in found if _PATTERN_HERE.fullmatch(text))
    pieces = sorted(names & found)[:40]
    folders = [piece for piece in pieces if os.path.isdir(piece) and piece != os.sep]
    return names | {os.path.join(folder, name) for folder in folders for name in pieces if is_file_name(name)}


def is_file_name(name: str) -> bool:
    return bool(_FILE_NAME.fullmatch(name))


def is_far_file(name: str) -> bool:
    """Whether a name may be that of a file outside the workspace, for which nothing else stands."""
    return is_file_name(name) and (os.path.isabs(name) or name.startswith(os.pardir))


def is_path(name: str) -> bool:
    """Whether a word looks like a path, whether or not there is one."""
    return "." in name[1:] or "/" in name[1:] or os.sep in name[1:]


def trees(names: set[str]) -> Iterator[str]:
    """The folders, each perhaps with a pattern for its entries, anywhere in which a computed path may lie."""
    has_ending = any(map(_ENDING.fullmatch, names))
    for name in filter(is_path, names):
        wildcard = _WILDCARD.search(name)
        start = name[: wildcard.start()] if wildcard else name
        folder, rest = os.path.split(start)
        if not wildcard and os.path.isdir(name):
            tree = name
        elif os.path.isdir(folder or ".") and (wildcard or (has_ending and not is_file_name(name))):
            tree = os.path.join(folder, glob.escape(rest) + "*") if rest else folder or "."
        else:
            continue
        path = os.path.abspath(tree)
        if path not in _shared_folders() and os.path.dirname(path) != path and not is_foreign(path):
            yield tree


def _shared_folders() -> tuple[str, ...]:
    """Other programs change these all the time."""
    return os.path.expanduser("~"), tempfile.tempdir or "", "/tmp", "/var/tmp", "/dev/shm"
