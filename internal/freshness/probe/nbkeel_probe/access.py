"""Tells from a statement's syntax which parts of a variable it reads, and whether it only reads an object."""

from __future__ import annotations

import ast
import re
import sys
from typing import Any, Iterator

from . import libraries, sql, syntax
from .origin import library_of, members, module_of
from .statement import Code, Statement

_LOOKING = frozenset("print display len repr str type isinstance array asarray imshow inspect".split())
_READING_SQL = re.compile(r"read_sql(_query)?|read_database")
_SELECTING = frozenset({"select", "union", "union_all"})


def _uses(statement: Statement, name: str) -> Iterator[tuple[Code, ast.Name | None]]:
    """Yields each load of a variable, or None for code that loads it and can't be looked at."""
    for code in statement.codes:
        if code.scope is statement.namespace and code.is_global(name):
            loads = [n for n in code.parents if type(n) is ast.Name and n.id == name and type(n.ctx) is not ast.Store]
            yield from ((code, load) for load in loads) if loads else [(code, None)]


def keys_used(statement: Statement, name: str) -> tuple[set[str], list[str]] | None:
    """The keys or columns that a statement reads and those that it assigns, or None if it uses more of the variable."""
    value = statement.namespace[name]
    read: set[str] = set()
    assigned: list[str] = []
    for code, load in _uses(statement, name):
        part = code.parents[load] if load else None
        if part is None or getattr(part, "value", None) is not load:
            return None
        above = code.parents[part]
        keys = _keys(part, above, value)
        if keys is not None and isinstance(getattr(part, "ctx", None), ast.Load):
            read.update(keys)
        elif (
            keys is not None
            and isinstance(above, ast.Assign)
            and code is statement.codes[0]
            and not code.parents[above]
        ):
            assigned += keys
        else:
            return None
    return (read, assigned) if read or assigned else None


def _keys(node: ast.AST, above: ast.AST | None, value: Any) -> list[str] | None:
    if isinstance(node, ast.Subscript):
        index = getattr(node.slice, "value", None) if type(node.slice).__name__ == "Index" else node.slice
        keys = list(map(syntax.constant_text, index.elts if isinstance(index, ast.List) else [index]))
    elif not isinstance(node, ast.Attribute) or not isinstance(node.ctx, ast.Load):
        return None
    elif node.attr in ("get", "get_column") and isinstance(above, ast.Call) and above.args:
        keys = [syntax.constant_text(above.args[0])]
    else:
        is_column = library_of(module_of(type(value))) == "pandas" and not hasattr(type(value), node.attr)
        keys = [node.attr if is_column and node.attr not in vars(value) else None]
    return None if None in keys or "" in keys else [key for key in keys if key]


def fills_caches(value: Any) -> bool:
    return bool(libraries.field(libraries.owner(library_of(module_of(type(value)))), "caches"))


def only_reads(statement: Statement, name: str) -> bool:
    """Whether a statement leaves a variable as it is, by the description of its library."""
    value = statement.namespace[name]
    is_module = type(value) is type(sys)
    library = libraries.owner(library_of(members(value).get("__name__") if is_module else module_of(type(value))))
    if libraries.matching(library, "constants", [type(value).__name__]):
        return True
    if libraries.field(library, "classes") and not libraries.matching(library, "classes", [type(value).__name__]):
        return False
    if type(value) is type(len):
        return bool(libraries.matching(libraries.owner(library_of(value.__module__)), "results", [value.__name__]))
    if not is_module and not any(libraries.field(library, field) for field in ("readers", "queries", "results")):
        return _is_only_shown(statement, name)
    uses = list(_uses(statement, name))
    keeps_rows = is_module or type(value).__name__ in ("Cursor", "cursor", "DuckDBPyConnection")
    return bool(uses) and all(load and _Use(statement, code, library, keeps_rows).reads(load) for code, load in uses)


def _is_only_shown(statement: Statement, name: str) -> bool:
    uses = list(_uses(statement, name))
    above = [code.parents[load] if load else None for code, load in uses]
    return bool(uses) and all(isinstance(node, (ast.Expr, ast.FormattedValue)) for node in above)


class _Use:
    """One chain of attributes, calls and subscripts on an object."""

    def __init__(self, statement: Statement, code: Code, library: str, keeps_rows: bool) -> None:
        self.statement, self.code, self.library = statement, code, library
        self.keeps_rows = keeps_rows  # execute() leaves its rows in the object itself, for the next fetch

    def _is(self, field: str, attribute: str) -> bool:
        return bool(libraries.matching(self.library, field, [attribute]))

    def reads(self, node: ast.AST) -> bool:
        start, asked, pending = node, not self.keeps_rows, False
        while True:
            above = self.code.parents[node]
            if not isinstance(getattr(above, "ctx", ast.Load()), ast.Load):
                return False
            if isinstance(above, ast.Attribute):
                call = self.code.parents[above]
                if self._is("changers", above.attr):
                    return False
                if self._is("queries", above.attr):
                    if not isinstance(call, ast.Call) or not self._is_reading_sql(call):
                        return False
                    asked, pending = True, self.keeps_rows and above.attr == "execute"
                elif self._is("results", above.attr):
                    fetches = above.attr.startswith("fetch") or above.attr in ("df", "pl", "arrow")
                    takes_some = above.attr in ("fetchone", "fetchmany") and (pending or node is start)
                    return not fetches or (asked and not (takes_some and self.library != "duckdb" and self.keeps_rows))
                elif not self._is("readers", above.attr):
                    return False
                else:
                    asked = True
            elif not (isinstance(above, ast.Call) and above.func is node) and not self._is_subscripted(node, above):
                return not pending and self._ends_well(start, node, above)
            node = above  # type: ignore[assignment]

    def _is_subscripted(self, node: ast.AST, above: ast.AST | None) -> bool:
        return (
            isinstance(above, ast.Subscript) and above.value is node and bool(libraries.field(self.library, "readers"))
        )

    def _ends_well(self, start: ast.AST, node: ast.AST, above: ast.AST | None) -> bool:
        """Looks at what becomes of the chain's value, which may still be a way to the object."""
        above = self.code.parents[above] if isinstance(above, ast.keyword) else above
        if isinstance(above, ast.withitem) and node is not start:
            return self._alias_reads(above.optional_vars)
        if isinstance(above, ast.Assign) and node is not start:
            return self._alias_reads(above.targets[0]) if self.code.is_function else True
        if isinstance(above, ast.Call):
            callee = getattr(above.func, "attr", None) or getattr(above.func, "id", "")
            if _READING_SQL.fullmatch(callee):
                return self._is_reading_sql(above)
            if callee in _LOOKING or callee == "read_sql_table":
                return bool(libraries.field(self.library, "readers") or libraries.field(self.library, "results"))
        return isinstance(above, (ast.Expr, ast.FormattedValue)) or (
            node is not start and not self._changes_arguments()
        )

    def _changes_arguments(self) -> bool:
        return any(code.scan.assigns for code in self.statement.codes)

    def _alias_reads(self, target: ast.AST | None) -> bool:
        if not isinstance(target, ast.Name):
            return target is None
        loads = [n for n in self.code.parents if type(n) is ast.Name and n.id == target.id and type(n.ctx) is ast.Load]
        alias = _Use(self.statement, self.code, self.library, keeps_rows=False)
        start = target.lineno, target.col_offset
        return all(alias.reads(load) for load in loads if (load.lineno, load.col_offset) > start)

    def _is_reading_sql(self, call: ast.Call) -> bool:
        given = [*call.args, *(k.value for k in call.keywords if k.arg in ("sql", "query"))]
        return bool(given) and self._is_query(given[0], self.code)

    def _is_query(self, node: ast.AST, code: Code) -> bool:
        text = _text_of(node, code)
        if text is not None:
            return sql.only_reads(text)
        chain = syntax.chain_of(node)
        if isinstance(node, ast.Call) and chain and [chain.root, *chain.until_call()][-1] == "text" and node.args:
            return self._is_query(node.args[0], code)
        if isinstance(node, ast.Name) and code.is_function:
            return self._is_given_queries(node.id, code)
        return chain is not None and [chain.root, *chain.until_call()][-1] in _SELECTING and syntax.CALL in chain.steps

    def _is_given_queries(self, parameter: str, function: Code) -> bool:
        """Whether the SQL is a function's first parameter, and the statement itself only ever passes it queries."""
        compiled, caller = function.scan.code, self.statement.codes[0]
        stored = any(type(n) is ast.Name and n.id == parameter and type(n.ctx) is ast.Store for n in function.parents)
        if stored or compiled.co_varnames[: min(compiled.co_argcount, 1)] != (parameter,):
            return False
        uses = list(_uses(self.statement, compiled.co_name))
        calls = [code.parents[load] if load and code is caller else None for code, load in uses]
        return bool(calls) and all(
            isinstance(call, ast.Call) and call.func is load and call.args and self._is_query(call.args[0], caller)
            for call, (_, load) in zip(calls, uses)
        )


def _text_of(node: ast.AST, code: Code) -> str | None:
    """A string as far as it is known, with a word that is no SQL for each part of an f-string that is not."""
    if isinstance(node, ast.JoinedStr):
        parts = (part.value if isinstance(part, ast.FormattedValue) else part for part in node.values)
        return "".join(_text_of(part, code) or "_" for part in parts)
    if isinstance(node, ast.Name) and code.is_global(node.id) and node.id not in code.scan.stores:
        value = code.scope.get(node.id)
        return value if type(value) is str else None
    return syntax.constant_text(node)
