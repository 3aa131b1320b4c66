"""Reports on the state of libraries that no variable shows and nothing watches."""

from __future__ import annotations

import ast
import sys
import types
from typing import Any

from . import access, libraries, links, settings, sql, syntax
from .origin import library_of, members, module_of
from .packages import Packages
from .statement import Statement
from .variables import Variables

SETTINGS = "@settings"


class Hidden:
    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.links = links.Links()
        self.packages = Packages()
        self.imported: set[str] = set()  # the variables that `from … import` has bound
        self.configured: set[str] = set()  # the libraries that have had a setting
        self.begin()

    def save(self) -> Any:
        """What it knows of the variables."""
        tables = ({name: set(names) for name, names in held.items()} for held in (self.links.reads, self.links.sources))
        return (*tables, set(self.imported))

    def restore(self, saved: Any) -> None:
        self.links.reads, self.links.sources, self.imported = saved

    def begin(self) -> None:
        self.read: set[str] = set()
        self.touched: set[str] = set()  # the libraries whose state may have changed
        self.drew = False  # with no seed, from a generator that can't be seen
        self.evaluated = False
        self.running: list[Statement] = []  # a statement of the cell, and then those that it has had executed
        self.ran: list[Statement] = []
        self.settings: list[tuple[Statement, list[settings.Setting]]] = []
        self.plain: list[Statement] = []  # those that do something, and are no setting
        self.seen_before = (0, 0)
        self.setup: set[int] | None = set()  # the lines of the statements that set something, if they can run alone

    def before(self, statement: Statement, effects: int) -> None:
        if not self.running:
            self.seen_before = effects, _figures()
        self.running.append(statement)
        self.evaluated |= libraries.evaluates(statement.words, statement.libraries)
        self.imported.update(statement.codes[0].scan.stores if statement.codes[0].scan.taken else ())
        for library in statement.libraries if statement.acts else ():
            self._use(statement, library)

    def _use(self, statement: Statement, library: str) -> None:
        if libraries.is_unknown(library):
            self.packages.meet(library)
        elif libraries.matching(library, "draws", statement.words) and "seed" not in statement.texts():
            self.read.add("@" + library)
            self.drew |= library not in self.configured
            if library not in self.configured:
                return
        elif not libraries.matching(library, "stateful", statement.words | statement.names):
            return
        elif libraries.field(library, "readers"):
            self._query(statement, library)
            return
        self.read.add("@" + library)
        self.touched.add(library)

    def _query(self, statement: Statement, library: str) -> None:
        """Deals with a library that has a connection of its own, beside those that variables hold."""
        namespace, state = statement.namespace, "@" + library
        ways = [name for name in statement.names if self._leads_to(name, namespace[name], library)]
        texts = ["\n".join(arguments) for name, arguments in statement.magics() if name.startswith(library)]
        unseen = any(
            library in map(libraries.owner, code.scan.imports) or code.scope is not namespace
            for code in statement.codes
        )
        reads = all(access.only_reads(statement, name) for name in ways) and all(map(_is_query, texts)) and not unseen
        if not reads:
            self.touched.add(library)
        if not reads or texts or (ways and "connect" not in statement.words):
            self.read.add(state)
            statement.views.add(state)

    def _leads_to(self, name: str, value: Any, library: str) -> bool:
        if issubclass(type(value), types.ModuleType):
            module = members(value).get("__name__")
        else:
            module = value.__module__ if type(value) is types.BuiltinFunctionType else ""
        return libraries.owner(library_of(module)) == library or "@" + library in self.links.sources.get(name, ())

    def after(self, result_is_none: bool, effects: int) -> None:
        """Is called when a statement of the cell has run."""
        if not self.running:
            return
        running, self.running, found = self.running, [], []
        for statement in running:
            value_dropped = statement is running[0] or statement.filename.startswith("<timed")
            found += settings.find(statement, result_is_none and value_dropped, self.imported)
        if self.seen_before != (effects, _figures()) and len(running[0].codes) == 1:
            found = [setting for setting in found if setting.arguments is None]
        self.ran += running
        self.packages.forget({libraries.owner(name) for s in running for code in s.codes for name in code.scan.imports})
        for statement in running[1:]:
            running[0].names |= statement.names
        if self.setup is not None and (found or any(statement.watched for statement in running)):
            self.setup = self.setup | {running[0].line} if _can_run_alone(running[0]) else None
        if found:
            self.settings.append((running[0], found))
            self.configured.update(setting.library for setting in found)
        elif running[0].acts:
            self.plain.append(running[0])

    def end(self, written: dict[str, str], deleted: list[str]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """Takes how each variable was written. Returns the writes of libraries' state, and the settings."""
        changed = {name for name, how in written.items() if how == "changed"}
        applied = []
        for statement, found in self.settings:
            found = [setting for setting in found if changed.isdisjoint(setting.arguments or ())]
            if found:
                applied.append(_describe(statement, found))
            else:
                self.plain.append(statement)
        self._link(written, deleted)
        if self.plain:
            self.read.add(SETTINGS)
        touched = [
            name for name in sorted(self.touched) if not (libraries.is_unknown(name) and self.packages.unchanged(name))
        ]
        self.running, self.ran, self.settings, self.plain = [], [], [], []
        return [{"name": "@" + name, "how": "maybe", "fingerprint": ""} for name in touched], applied

    def _link(self, written: dict[str, str], deleted: list[str]) -> None:
        for name in (*deleted, *(name for name, how in written.items() if how == "bound")):
            self.links.forget(name)
        keepers = {name for name in written if self._keeps_links(name)}
        set_by = {statement: {setting.library for setting in found} for statement, found in self.settings}
        for statement in self.ran:
            holders = keepers & (statement.names | statement.codes[0].scan.stores)
            owners = set_by.get(statement, set()) | (self.touched & statement.libraries) | statement.watched
            if not holders and not owners:
                continue
            later = links.callbacks(statement) | (links.named(statement) & statement.names)
            later = {name for name in later if not _is_fixed(statement.namespace, name)}
            for library in owners:
                self.links.give_to_library(library, later)
            sources = statement.views | {name for name in statement.names if self._is_source(name)}
            for name in holders:
                self.links.give_to_variable(name, later, sources if name in statement.codes[0].scan.stores else set())

    def _keeps_links(self, name: str) -> bool:
        entry = self.variables.entries[name]
        return bool(entry.print.opaque) or libraries.evaluates({""}, set(map(libraries.owner, entry.reach.libraries)))

    def _is_source(self, name: str) -> bool:
        return name in self.variables.entries and self.is_view(self.variables.namespace[name])

    @staticmethod
    def is_view(value: Any) -> bool:
        """Whether a value is a connection or a file, or something taken from one."""
        library = libraries.owner(library_of(module_of(type(value))))
        return bool(libraries.field(library, "opaque") or libraries.field(library, "queries"))


def _is_fixed(namespace: dict[str, Any], name: str) -> bool:
    """Whether a name is a module's or a builtin's, which is not worth a link."""
    value = namespace[name] if name in namespace else vars(sys.modules["builtins"]).get(name)
    return issubclass(type(value), types.ModuleType) or (name not in namespace and value is not None)


def _can_run_alone(statement: Statement) -> bool:
    """Whether a statement imports, or only calls into libraries with constants."""
    scan = statement.codes[0].scan
    given = {name for name in statement.names - {"get_ipython"} if not _is_fixed(statement.namespace, name)}
    return bool(statement.line) and len(statement.codes) == 1 and not given and not (scan.stores and statement.acts)


def _figures() -> int:
    return len(getattr(members(sys.modules.get("matplotlib._pylab_helpers")).get("Gcf"), "figs", ()))


def _is_query(text: str) -> bool:
    """Of the text of a magic, which may start by naming a variable for the result."""
    head, arrow, rest = text.partition("<<")
    return sql.only_reads(rest if arrow and head.strip().rstrip("=").isidentifier() else text)


def _describe(statement: Statement, found: list[settings.Setting]) -> dict[str, Any]:
    nodes = statement.codes[0].nodes or []
    simple = (
        len(found) == 1
        and len(nodes) == 1
        and isinstance(nodes[0], (ast.Assign, ast.Expr))
        and len(statement.codes) == 1
    )
    magics = [f"%{name} {arguments[0]}".strip() for name, arguments in statement.magics() if len(arguments) == 1]
    text = (
        magics[0] if len(magics) == 1 and isinstance(nodes[0], ast.Expr) else syntax.text_of(nodes, statement.filename)
    )
    given = {name for name in statement.names if name != "get_ipython" and not _is_fixed(statement.namespace, name)}
    return {
        "text": text,
        "target": found[0].target if simple else "",
        "grows": any(setting.grows for setting in found),
        "reads": sorted(given),
    }
