"""Answers from the descriptions in libraries.toml. A library that has none is in doubt in every way."""

from __future__ import annotations

import functools
import re
import sys
from typing import Any, Callable, Iterable, Pattern

from .origin import is_standard, is_users

_descriptions: dict[str, Any] = {}
_owners: dict[str, str] = {}

_BY_NAME = frozenset({"getattr", "methodcaller", "attrgetter"})
_IMPORTERS = frozenset({"__import__", "import_module"})
_OTHER_DATABASE = re.compile(r"\b(attach|vacuum\s+into)\b", re.IGNORECASE)

# These hand work to the processes of a pool that is already there.
POOL_USERS = frozenset({"joblib", "sklearn", "scipy", "concurrent", "tqdm", "torch"})


def load(descriptions: dict[str, Any]) -> None:
    _descriptions.update(descriptions)
    for name, fields in descriptions.items():
        if type(fields) is dict and name not in ("standard", "magics"):
            _owners.update(dict.fromkeys([name, *fields.get("modules", "").split()], name))


def owner(module: str) -> str:
    """The library that a top-level module belongs to."""
    return _owners.get(module, module)


def is_described(library: str) -> bool:
    return not library or library in _owners or is_standard(library)


def is_unknown(library: str) -> bool:
    """Whether a library is neither described nor the user's own."""
    return not is_described(library) and not is_users(library)


def field(library: str, name: str) -> Any:
    fields = _descriptions[_owners[library]] if library in _owners else None
    return (fields or (_descriptions["standard"] if is_standard(library) else {})).get(name)


@functools.lru_cache(maxsize=None)
def _compiled(pattern: str) -> Pattern[str]:
    return re.compile(pattern.replace("\\\n", ""))


def _matching(pattern: str | None, names: Iterable[str]) -> list[str]:
    return list(filter(_compiled(pattern).fullmatch, names)) if pattern else []


def matching(library: str, name: str, names: Iterable[str]) -> list[str]:
    """Those of the names that one of a library's patterns matches."""
    return _matching(field(library, name), names)


def is_setter(names: Iterable[str]) -> bool:
    return bool(_matching(_descriptions["setters"], names))


def is_output(name: str) -> bool:
    return bool(_matching(_descriptions["outputs"], [name]))


def is_inert_magic(name: str) -> bool:
    return bool(_matching(_descriptions["magics"]["inert"], [name]))


def options() -> Iterable[tuple[str, dict[str, str]]]:
    """Each description of options, with its library."""
    tables = ((name, fields) for name, fields in _descriptions.items() if type(fields) is dict)
    return [(name, family) for name, fields in tables for family in fields.get("options", ())]


def with_uses(libraries: set[str]) -> set[str]:
    """Adds the libraries whose options these go by, as far as they are loaded."""
    uses = {other for name in libraries for other in (field(name, "uses") or "").split()}
    return libraries | (uses & sys.modules.keys())


def evaluates(words: set[str], libraries: set[str]) -> bool:
    """Whether code with these names may look variables up by the words of a string."""
    return any(is_unknown(name) or matching(name, "evaluates", words) for name in libraries)


def writers(words: set[str], libraries: set[str], texts: Callable[[], set[str]]) -> set[str]:
    """The calls among these words by which a described library writes unseen. Its objects can come from anywhere."""
    loaded = _writing_libraries() & sys.modules.keys()
    found = {f"{library}'s {word}" for library in loaded for word in matching(library, "writers", words)}
    if "torch" in libraries and "save" in words:
        found.add("torch's save")
    if "sqlite3" in libraries and any(map(_OTHER_DATABASE.search, texts())):
        found.add("another SQLite database")
    return found


@functools.lru_cache(maxsize=None)
def _writing_libraries() -> frozenset[str]:
    return frozenset(name for name in _owners.values() if field(name, "writers"))


def in_doubt(words: set[str], libraries: set[str]) -> set[str]:
    """The libraries whose doings outside the kernel can't be told."""
    found = {name for name in libraries if is_unknown(name) or field(name, "opaque")}
    if not _BY_NAME.isdisjoint(words):
        found |= libraries & _writing_libraries() - {"os", "numpy"}
    return found | ({"a module that is chosen as it runs"} if words & _IMPORTERS else set())
