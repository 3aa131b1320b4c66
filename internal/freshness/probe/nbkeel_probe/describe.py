"""Says what the kernel's variables are, without running more of the user's code than it must."""

from __future__ import annotations

import collections
import contextlib
import re
import reprlib
import sys
import types
from typing import Any, Callable

from . import placeholders
from .origin import library_of, members, module_of

_OWN_NAME = re.compile(r"_+|_i+|_i?\d+|_[iod]h|_exit_code|__\w+__")
_SCALARS = (int, float, complex, bool, str, bytes, type(None))
_COLLECTIONS = (list, tuple, dict, set, frozenset, str, bytes, bytearray, range)
_WRAPPERS = (collections.ChainMap, collections.UserDict, collections.UserList)  # round what may be lazy
_ARRAY_LIBRARIES = ("numpy", "pandas", "polars", "pyarrow", "scipy", "torch", "xarray", "jax", "jaxlib", "geopandas")
_MEASURES = frozenset("shape columns dtype dtypes nbytes __len__ __getattribute__".split())
_MAX_COLUMNS = 200

# Takes credentials out of a text before it is shortened, once the kernel has any.
conceal: Callable[[str], str] = str


def is_users_name(shell: Any, name: Any) -> bool:
    """Whether a name in the namespace is not one of IPython's own."""
    if not isinstance(name, str) or _OWN_NAME.fullmatch(name):
        return False
    return name not in shell.user_ns_hidden or shell.user_ns_hidden[name] is not shell.user_ns.get(name)


def user_variables(shell: Any) -> dict[str, Any]:
    return {name: value for name, value in list(shell.user_ns.items()) if is_users_name(shell, name)}


def variables(shell: Any, names: list[str] | None) -> list[dict[str, Any]]:
    """Describes the named variables in detail, or all but the modules in brief."""
    held = user_variables(shell)
    if names:
        return [placeholders.load("tables").detail(name, held[name]) for name in names if name in held]
    listed = {name: value for name, value in held.items() if not issubclass(type(value), types.ModuleType)}
    return list(placeholders.load("masking").listing(listed))


def describe(name: str, value: Any, detail: bool = False) -> dict[str, Any]:
    facts: dict[str, Any] = {"name": name, "type": type(value).__name__, "bytes": 0}
    for add in (_add_shape, _add_size, _add_value):
        with contextlib.suppress(Exception):
            add(facts, value, detail)
    return facts


def outline(name: str, value: Any) -> dict[str, Any]:
    """The facts that cost nothing, and show how a variable has changed."""
    facts: dict[str, Any] = {"name": name, "type": type(value).__name__}
    with contextlib.suppress(Exception):
        _add_shape(facts, value, detail=False)
        if type(value) in (int, float, bool) or (type(value).__module__ == "numpy" and not facts["shape"]):
            facts["value"] = str(value)[:30]
    return facts


def is_array(value: Any) -> bool:
    """Whether a value is an array or a table that can be measured by its own library's code alone."""
    kind = type(value)
    others = [base for base in kind.__mro__ if library_of(module_of(base)) not in _ARRAY_LIBRARIES]
    overridden = any(not _MEASURES.isdisjoint(members(base)) for base in others if module_of(base) != "builtins")
    return kind.__name__ != "LazyFrame" and len(others) < len(kind.__mro__) and not overridden


def _add_shape(facts: dict[str, Any], value: Any, detail: bool) -> None:
    if type(value) in _COLLECTIONS or (type(value).__module__ == "collections" and type(value) not in _WRAPPERS):
        facts["shape"] = [len(value)]
    elif is_array(value) and hasattr(type(value), "shape"):
        facts["shape"] = [int(n) for n in value.shape]
        if hasattr(type(value), "columns"):
            columns = value.column_names if hasattr(type(value), "column_names") else value.columns
            facts["columns"] = [str(column) for column in columns[:_MAX_COLUMNS]]
            if detail:
                facts["dtypes"] = [str(dtype) for dtype in value.dtypes][:_MAX_COLUMNS]
        else:
            facts["dtype"] = str(value.dtype)


def _add_size(facts: dict[str, Any], value: Any, detail: bool) -> None:
    kind = type(value)
    if not is_array(value):
        facts["bytes"] = sys.getsizeof(value) if issubclass(kind, _COLLECTIONS + _SCALARS) else 0
    elif hasattr(kind, "estimated_size"):
        facts["bytes"] = int(value.estimated_size())
    elif hasattr(kind, "nbytes"):
        facts["bytes"] = int(value.nbytes)
    elif hasattr(kind, "memory_usage"):
        facts["bytes"] = int(value.memory_usage(deep=detail and len(value) < 1_000_000).sum())


class _Brief(reprlib.Repr):
    """Shows other objects by their type alone, as their own repr may be slow or do something."""

    def repr1(self, x: Any, level: int) -> str:
        if conceal is not str and type(x) is bytes:
            x = conceal(x.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")
        return super().repr1(conceal(x) if type(x) is str else x, level)

    def repr_instance(self, x: Any, level: int) -> str:
        plain = type(x) in _SCALARS or type(x).__module__ in ("datetime", "decimal", "fractions", "pathlib")
        if plain or (type(x).__module__ == "numpy" and getattr(x, "shape", None) == ()):
            return super().repr_instance(x, level)
        return f"<{type(x).__name__}>"


def _add_value(facts: dict[str, Any], value: Any, detail: bool) -> None:
    if type(value) is types.FunctionType:
        code = value.__code__
        facts["value"] = f"({', '.join(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])})"
    elif detail and not issubclass(type(value), _COLLECTIONS):
        facts["value"] = conceal(repr(value))[:2000]
    else:
        brief = _Brief()
        brief.maxstring = brief.maxother = 1000 if detail else 60
        brief.maxlist = brief.maxdict = brief.maxtuple = brief.maxset = 30 if detail else 5
        brief.maxlevel = 3 if detail else 2
        text = brief.repr(value)
        facts["value"] = "" if text == f"<{facts['type']}>" else text[: 2000 if detail else 100]
