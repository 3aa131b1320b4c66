"""Spares large values from being hashed where a statement's syntax already says what becomes of them.

One that is plainly assigned to has changed. A pandas 3 frame that only its own methods read has not. Any other use
is hashed before and after.
"""

from __future__ import annotations

import ast
import contextlib
import operator
import sys
import types
from typing import Any, Iterator

from . import syntax
from .columns import copies_on_write
from .origin import library_of, members, module_of
from .reach import ATOMS, is_array
from .statement import Statement

LARGE = 8 << 20  # bytes to hash
_ITEM = 80  # what one object of a container weighs

_MODULES = frozenset({"numpy", "pandas", "polars", "math", "time"})
_BUILTINS = frozenset(
    "abs all any bool dict display enumerate float format int isinstance len list max min print range repr round set "
    "sorted str sum tuple zip".split()
)
_CODE = (*syntax.DEFINITIONS, ast.ClassDef, ast.GeneratorExp, ast.Import, ast.ImportFrom)
_MUTATORS = {
    "dict": "update pop popitem setdefault clear",
    "list": "append extend insert pop remove clear sort reverse",
    "set": "add discard remove update pop clear",
    "ndarray": "sort fill put partition",
    "pandas": "insert isetitem pop update",
}
_CHANGING = frozenset(" ".join(_MUTATORS.values()).split()) - {"add"} | {"inplace"}
_OF_OBJECTS = ("add", "append", "extend", "pop", "rotate", "move_to_end", "subtract", "resize", "shuffle")
# These lead past copy-on-write to a frame's memory, or call a method by a name that may be made as the code runs.
_BEHIND = frozenset(
    "array asarray asanyarray values to_numpy base flags setflags out copyto putmask place fill_diagonal shuffle "
    "apply applymap map pipe transform eval query attrs".split()
)


def weight(value: Any) -> int:
    """Roughly the bytes that hashing a value would go through. Arrow's columns are known by their addresses."""
    kind = type(value)
    if kind in (dict, list, set):
        return len(value) * _ITEM
    if is_array(kind) and module_of(kind) == "numpy":
        return int(value.size * (_ITEM if value.dtype.hasobject else value.itemsize))
    if library_of(module_of(kind)) == "pandas" and kind.__name__ in ("DataFrame", "Series"):
        return sum(map(weight, arrays_of(value)))
    return 0


def arrays_of(frame: Any) -> list[Any]:
    """The NumPy arrays in a pandas frame's blocks."""
    blocks = [block.values for block in getattr(frame._mgr, "blocks", ())]
    wrappers = [values for values in blocks if library_of(module_of(type(values))) == "pandas"]
    inner = [getattr(values, name, None) for values in wrappers for name in ("_ndarray", "_mask")]
    inner += [values._data for values in wrappers if hasattr(values, "_mask")]
    return [array for array in blocks + inner if is_array(type(array))]


def is_simple(statement: Statement) -> bool:
    """Whether a statement has only data, and runs only Python's own operations and those of the array libraries."""
    code, namespace = statement.codes[0], statement.namespace
    if len(statement.codes) > 1 or code.nodes is None or any(isinstance(node, _CODE) for node in code.parents):
        return False
    if not all(reach.plain and not reach.objects for reach in statement.reaches):
        return False
    return not any(word.startswith("_") for word in code.scan.attributes) and all(
        _is_data(namespace[name]) if name in namespace else name in _BUILTINS or name in code.scan.stores
        for name in code.scan.loads
    )


def _is_data(value: Any) -> bool:
    if issubclass(type(value), types.ModuleType):
        return members(value).get("__name__") in _MODULES
    return not callable(value) or value is members(sys.modules.get("IPython.core.display_functions")).get("display")


def keeps_to_frames(statement: Statement) -> bool:
    """Whether a simple statement can come at the memory of a pandas 3 frame only through copy-on-write."""
    scan, namespace = statement.codes[0].scan, statement.namespace
    values = [namespace[name] for name in statement.names if not issubclass(type(namespace[name]), types.ModuleType)]
    calls_numpy = any(members(namespace[name]).get("__name__") == "numpy" for name in statement.names)
    return (
        _BEHIND.isdisjoint(scan.attributes | statement.texts())
        and not statement.hides_keywords
        and (not calls_numpy or all(map(_is_pure_numpy, statement.codes[0].parents)))
        and all(copies_on_write(value) or _is_label(value) for value in values)
        and not (_may_change_objects(statement) and any(map(_has_objects, values)))
    )


def _has_objects(value: Any) -> bool:
    return copies_on_write(value) == "pandas" and any(array.dtype.hasobject for array in arrays_of(value))


def _is_pure_numpy(node: ast.AST) -> bool:
    """A ufunc writes to an argument past its inputs."""
    return not isinstance(node, ast.Call) or len(node.args) < 2 or getattr(node.func, "attr", "") == "where"


def _is_label(value: Any) -> bool:
    kind = type(value)
    if kind in (list, tuple, dict) and len(value) <= 1000:
        return set(map(type, value.values() if kind is dict else value)) <= ATOMS
    return kind in ATOMS


def leaves_alone(statement: Statement, frame: Any) -> bool:
    """Whether a statement that keeps to frames surely does not change this one."""
    code, namespace = statement.codes[0], statement.namespace
    roots = {chain.root if chain else "" for chain in map(syntax.chain_of, _targets(statement))}
    if (
        not _CHANGING.isdisjoint(code.scan.attributes | statement.texts())
        or not roots <= statement.names - code.scan.stores
    ):
        return False
    return not any(namespace[root] is frame for root in roots)


def _targets(statement: Statement) -> Iterator[ast.AST]:
    """The items, attributes and names that it changes by assignment."""
    for node in statement.codes[0].parents:
        if isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
            yield node
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            yield node.target


def _may_change_objects(statement: Statement) -> bool:
    """Whether it may change a list, or the like, that is in a frame."""
    code = statement.codes[0]
    chains = [chain.steps if chain else [syntax.ITEM, ""] for chain in map(syntax.chain_of, _targets(statement))]
    inner = any(syntax.CALL in steps or syntax.ITEM in steps[:-1] for steps in chains)
    grows = any(isinstance(node, ast.AugAssign) for node in code.parents)
    words = code.scan.attributes
    return inner or grows or bool(words & _CHANGING) or any(w.startswith(_OF_OBJECTS) or "_update" in w for w in words)


def written_by(statement: Statement) -> set[str]:
    """The variables that a simple statement plainly changes."""
    chains = [chain for chain in map(syntax.chain_of, _targets(statement)) if chain and syntax.CALL not in chain.steps]
    names = {chain.root for chain in chains}
    for node in statement.codes[0].parents:
        chain = syntax.chain_of(node) if isinstance(node, ast.Call) else None
        if isinstance(node, ast.Call) and chain and chain.root in statement.names and len(chain.steps) == 2:
            in_place = any(k.arg == "inplace" and getattr(k.value, "value", None) is True for k in node.keywords)
            if in_place or chain.steps[0] in _mutators(statement.namespace[chain.root]):
                names.add(chain.root)
    return names


def _mutators(value: Any) -> list[str]:
    kind = type(value)
    return _MUTATORS.get("pandas" if library_of(module_of(kind)) == "pandas" else kind.__name__, "").split()


def assigned_item(statement: Statement) -> tuple[str, Any, Any] | None:
    """Tells if a simple statement assigns to one item of a variable, and does nothing else with that.

    Returns the name, and either a dict and its key, or an array and a view of that one element.
    """
    code, namespace = statement.codes[0], statement.namespace
    node: Any = code.nodes[0] if code.nodes and len(code.nodes) == 1 else None
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AugAssign) else []
    target: Any = targets[0] if len(targets) == 1 else None
    chain = syntax.chain_of(target) if isinstance(target, ast.Subscript) else None
    if not chain or chain.root not in namespace or any(isinstance(other, ast.NamedExpr) for other in code.parents):
        return None
    indexes = target.slice.elts if isinstance(target.slice, ast.Tuple) else [target.slice]
    keys = [i.value if isinstance(i, ast.Constant) else namespace.get(getattr(i, "id", ""), namespace) for i in indexes]
    uses = sum(isinstance(other, ast.Name) and other.id == chain.root for other in code.parents)
    if uses != 1 or not all(type(key) in (int, str) for key in keys):
        return None
    value = namespace[chain.root]
    if type(value) is dict and chain.steps == [syntax.ITEM]:
        return chain.root, value, tuple(keys) if isinstance(target.slice, ast.Tuple) else keys[0]
    with contextlib.suppress(LookupError, TypeError, ValueError):
        return chain.root, *_element(value, chain.steps[:-1], keys)
    return None


def _element(value: Any, indexer: list[str], keys: list[Any]) -> tuple[Any, Any]:
    if (
        copies_on_write(value) == "pandas"
        and value.ndim == len(keys) == 2 == value.index.nlevels + value.columns.nlevels
    ):
        if indexer in (["loc"], ["at"]):
            keys = [value.index.get_loc(keys[0]), value.columns.get_loc(keys[1])]
        elif indexer not in (["iloc"], ["iat"]):
            raise TypeError
        value, keys = value._get_column_array(operator.index(keys[1])), keys[:1]
    elif indexer:
        raise TypeError
    if type(value) is not sys.modules["numpy"].ndarray or value.ndim != len(keys):
        raise TypeError
    return value, value[(*map(operator.index, keys), ...)]
