"""Finds the statements that set something in a library where nothing watches it.

Code runs for a reason. A statement that is there only for its effect, and whose effect was not seen, has changed hidden
state that any later code may read: a call whose value is dropped or None, an assignment through a module, a library's
decorator, a magic, or the import of a library that is not described.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import sys
import types
from typing import Any, Iterator, Mapping, NamedTuple

from . import libraries, syntax
from .bytecode import Scan
from .origin import is_local, is_users, library_of, members, module_of
from .reach import ATOMS, address
from .signatures import signature
from .statement import Code, Statement

_GROWS = frozenset("append extend insert pop remove add_handler addFilter".split())  # a second time is not the first
_UNWATCHED = "<unwatched>"
_PASS = ast.Pass()
_CALLS = ("function", "builtin_function_or_method", "cython_function_or_method", "method", "_ArrayFunctionDispatcher")


class Setting(NamedTuple):
    library: str
    target: str = ""  # what it assigns to, which a later assignment replaces whole
    grows: bool = False
    arguments: frozenset[str] | None = None  # of a dropped call, whose effect may have been on one of them


def find(statement: Statement, result_is_none: bool, imported: set[str]) -> list[Setting]:
    """Is called when the statement has run. `imported` are the variables that `from … import` has bound."""
    found = [Setting("IPython") for name, _ in statement.magics() if not libraries.is_inert_magic(name)]
    for code in statement.codes:
        if code.scan.code.co_filename != "<magic-timeit>":
            found += _Finder(code, result_is_none, imported).settings()
    return found


class _Finder:
    def __init__(self, code: Code, result_is_none: bool, imported: set[str]) -> None:
        self.code, self.result_is_none, self.imported = code, result_is_none, imported
        self.aliases: dict[str, list[str]] = {}  # what a function's local names stand for

    def settings(self) -> Iterator[Setting]:
        for node, parent in self.code.parents.items():
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                yield from self._imports(node)
            elif isinstance(node, ast.Call) and not (isinstance(parent, ast.Attribute) and self._goes_on(parent)):
                yield from self._call(node, parent)
            elif isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
                yield from self._assignment(node, parent)
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) and self.code.is_function:
                chain = syntax.chain_of(node.value)
                if chain and syntax.CALL not in chain.steps and self._path(chain.root):
                    self.aliases[node.targets[0].id] = self._path(chain.root) + chain.steps
            for decorator in getattr(node, "decorator_list", ()):
                yield from self._effect(syntax.chain_of(decorator), dropped=True, arguments=frozenset())

    def _goes_on(self, attribute: ast.AST) -> bool:
        """Whether a call is only the start of a longer one, as in a.b().c()."""
        above = self.code.parents[attribute]
        return isinstance(above, ast.Call) and above.func is attribute

    def _imports(self, node: ast.Import | ast.ImportFrom) -> Iterator[Setting]:
        for alias in node.names:
            path = [*(getattr(node, "module", None) or "").split("."), *alias.name.split(".")]
            path = [part for part in path if part]
            whole = alias.asname or isinstance(node, ast.ImportFrom)
            self.aliases[alias.asname or alias.name.partition(".")[0]] = path if whole else path[:1]
            enables = path[0] == "__future__" or path[-1].startswith("enable_")
            if not getattr(node, "level", 0) and path[0] in sys.modules and (libraries.is_unknown(path[0]) or enables):
                yield Setting(path[0])
            elif any(_loading_sets(".".join(path[:end])) for end in range(1, len(path) + 1)):
                yield Setting("builtins")

    def _call(self, node: ast.Call, parent: ast.AST | None) -> Iterator[Setting]:
        chain = syntax.chain_of(node)
        if chain and chain.root in ("setattr", "delattr") and node.args:
            yield from self._assignment(node.args[0], node)
        elif not isinstance(parent, ast.withitem):
            names = frozenset(
                n.id for part in (*node.args, *node.keywords) for n in ast.walk(part) if type(n) is ast.Name
            )
            yield from self._effect(chain, self._is_dropped(node, parent), names, node)

    def _is_dropped(self, node: ast.AST, parent: ast.AST | None) -> bool:
        parent = self.code.parents[parent] if isinstance(parent, ast.Await) else parent
        if isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Name):
            name = parent.targets[0].id
            return name == "_" or (not self.code.is_function and self.code.scope.get(name, 0) is None)
        if isinstance(parent, ast.Expr):
            shown = not self.code.is_function and self.code.parents[parent] is None
            return self.result_is_none or not shown
        return self.result_is_none and (parent is None or isinstance(parent, ast.Return))

    def _effect(
        self, chain: syntax.Chain | None, dropped: bool, arguments: frozenset[str], node: ast.AST | None = None
    ) -> Iterator[Setting]:
        path = self._path(chain.root) if chain else []
        if not chain or not path or self._is_scoped(path[0], node):
            return
        library, callee = libraries.owner(path[0]), path + chain.until_call()
        last = [step for step in path + chain.steps if step != syntax.CALL][-1]
        if self._is_watched(library, path + chain.steps):
            return
        shows = libraries.is_output(last) and libraries.is_described(library) and last != callee[-1]
        if libraries.is_setter(callee[-1:]):
            replaces = libraries.is_described(library) and last.startswith("set") and last == callee[-1]
            yield Setting(library, _target_of(callee, node) if replaces else "")
        elif dropped and not shows and not libraries.matching(library, "inert", [*callee, last]):
            yield Setting(library, grows=last in _GROWS, arguments=arguments)

    def _is_watched(self, library: str, path: list[str]) -> bool:
        return self.code.scan.code.co_name != _UNWATCHED and bool(libraries.matching(library, "watched", path))

    def _is_scoped(self, module: str, node: ast.AST | None) -> bool:
        """Whether a call to `warnings` is within catch_warnings(), which takes it back."""
        while module == "warnings" and node is not None:
            chains = (syntax.chain_of(item.context_expr) for item in getattr(node, "items", ()))
            if any(chain and "catch_warnings" in (chain.root, *chain.steps) for chain in chains):
                return True
            node = self.code.parents[node]
        return False

    def _assignment(self, target: ast.AST, parent: ast.AST | None) -> Iterator[Setting]:
        chain = syntax.chain_of(target)
        path = self._path(chain.root) if chain else []
        if chain and path and not self._is_watched(libraries.owner(path[0]), path + chain.steps):
            plain = isinstance(parent, ast.Assign) and {syntax.CALL, syntax.ITEM}.isdisjoint(chain.steps)
            named = ".".join(path + chain.steps) if plain else ""
            yield Setting(libraries.owner(path[0]), named, grows=isinstance(parent, ast.AugAssign))

    def _path(self, name: str) -> list[str]:
        """The dotted name of what a name stands for, if that belongs to a library. Otherwise it is empty."""
        path = self.aliases.get(name, [])
        if not path and self.code.is_global(name) and name in self.code.scope and name != "get_ipython":
            path = _place_of(self.code.scope[name], name in self.imported or self.code.is_function)
        return [] if not path or is_users(path[0]) or is_users(".".join(path)) else path


def _target_of(callee: list[str], call: ast.AST | None) -> str:
    """A call such as set_width(80) or set_option('a', 1) replaces an earlier one that differs only in the value."""
    if not isinstance(call, ast.Call) or not all(isinstance(a, (ast.Constant, ast.Attribute)) for a in call.args):
        return ""
    keywords = [keyword.arg or "" for keyword in call.keywords]
    return "" if "" in keywords else " ".join([".".join(callee), *map(ast.dump, call.args[:-1]), *sorted(keywords)])


_sets_when_loaded: dict[tuple[str, str], bool] = {}  # by path and signature


def _loading_sets(module_name: str) -> bool:
    """Whether a local module sets something as it loads, or calls a function of its own that may."""
    if not is_local(module_name):
        return False
    scope = members(sys.modules[module_name])
    version = scope["__file__"], signature(scope["__file__"])
    if version not in _sets_when_loaded:
        _sets_when_loaded[version] = False  # for modules that import each other
        tree = syntax.parse(syntax.file_text(scope["__file__"]))
        body = [n for n in getattr(tree, "body", ()) if "'__main__'" not in ast.dump(getattr(n, "test", _PASS))]
        _sets_when_loaded[version] = any(_top_level_sets(node, scope) for node in body)
    return _sets_when_loaded[version]


def a_module_has_set() -> bool:
    return any(_sets_when_loaded.values())


def _top_level_sets(node: ast.stmt, scope: Mapping[str, Any]) -> bool:
    chain = syntax.chain_of(node.value) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else None
    if chain and type(scope.get(chain.root)) is types.FunctionType and is_users(scope[chain.root].__module__):
        return True
    return any(_Finder(unwatched(ast.Module([node], []), scope, called=False), True, set(scope)).settings())


def unwatched(tree: ast.Module, scope: Mapping[str, Any], called: bool) -> Code:
    """Code that ran while no options were being compared, so that setting one is a setting too."""
    scan = Scan(compile(tree, "", "exec").replace(co_name=_UNWATCHED), top_level=True, called=called)
    return Code(scan, scope, is_function=False, tree=tree)


def _place_of(value: Any, imported: bool) -> list[str]:
    kind = type(value)
    if issubclass(kind, types.ModuleType):
        return str(members(value).get("__name__")).split(".")
    if issubclass(kind, type):
        return [*module_of(value).split("."), value.__name__]
    if kind.__name__ in _CALLS:
        with contextlib.suppress(AttributeError):
            owner = _place_of(value.__self__, imported) if kind is types.MethodType else None
            module = getattr(value, "__module__", None) or ""
            return [*(module.split(".") if owner is None else owner), value.__name__] if owner or module else []
    library = library_of(module_of(kind))
    if kind in ATOMS or is_users(module_of(kind)):
        return []
    if library != "builtins":
        return _globals_of(library, len(sys.modules)).get(address(value), [])
    return _globals_of("", len(sys.modules)).get(address(value), []) if imported else []


@functools.lru_cache(maxsize=32)
def _globals_of(library: str, loaded: int) -> dict[int, list[str]]:
    """Where a library keeps each of its objects, by address. With no library, the lists, dicts and sets of all."""
    found: dict[int, list[str]] = {}
    for module_name, module in list(sys.modules.items()):
        if (library_of(module_name) == library or not library) and not is_users(module_name):
            for name, value in list(members(module).items()):
                if (library or type(value) in (list, dict, set)) and not name.startswith("_"):
                    found.setdefault(address(value), [*module_name.split("."), name])
    return found
