"""Follows a statement into all the code and the variables that it may use."""

from __future__ import annotations

import copy
from types import CodeType
from typing import Any, Callable

from . import callees, libraries, links
from .bytecode import Scan
from .modules import LocalModules
from .origin import is_local, library_of
from .reach import Reach, address
from .run import HISTORY, Run
from .statement import Code, Statement
from .variables import Variables


class Follower:
    def __init__(
        self, variables: Variables, modules: LocalModules, known: links.Links, watch: Callable[[Scan], None]
    ) -> None:
        """`watch` is told of each piece of code that is found."""
        self.shell: Any = variables.shell
        self.namespace, self.variables = variables.namespace, variables
        self.modules, self.links, self.watch = modules, known, watch

    def follow(self, run: Run, code: Code) -> Statement:
        """Gathers all that a statement may use: through its functions, its strings and what libraries have kept."""
        statement = Statement(code, self.namespace)
        seen: set[CodeType] = set()
        taken = 0
        while True:
            for current in statement.codes[taken:]:
                scan = current.scan if current.scope is self.namespace else _without_names(current.scan)
                taken += 1
                statement.words |= scan.words
                statement.libraries |= set(map(libraries.owner, _imports_to_use(scan)))
                self._use(
                    run, statement, self._take(run, scan, code.scan.looped if current is not code else set()), seen
                )
            if taken == len(statement.codes) and not self._follow_further(run, statement, seen):
                return statement

    def _follow_further(self, run: Run, statement: Statement, seen: set[CodeType]) -> bool:
        """Reports whether there was more to find."""
        size = len(statement.codes), len(statement.names)
        tables = self.shell.magics_manager.magics.values()
        for name, _ in statement.magics():
            statement.libraries.update(libraries.owner(library_of(t[name].__module__)) for t in tables if name in t)
        if statement.acts and any(map(is_local, statement.libraries)):
            for reach, codes in callees.in_modules(statement.words, self.modules.globals):
                self._add(statement, reach)
                statement.codes += [code for code in codes if code.scan.code not in seen]
                seen.update(code.scan.code for code in codes)
        if statement.acts:
            named, variables = links.named(statement), self.variables
            linked = self.links.of(statement.names - run.bound, statement.libraries)
            linked |= {
                name for name in named if name in variables.entries or name in variables.older or name in run.bound
            }
            statement.linked |= linked
            self._use(run, statement, self._read(run, linked), seen)
        return size != (len(statement.codes), len(statement.names))

    def _use(self, run: Run, statement: Statement, names: set[str], seen: set[CodeType]) -> None:
        for name in sorted(names - statement.names):
            statement.names.add(name)
            reach = self.reach(run, name)
            self._add(statement, reach)
            for code, own in reach.functions:
                if code not in seen:
                    seen.add(code)
                    scope = self.namespace if own else self.modules.scope_of(code)
                    statement.codes.append(Code(callees.scan_function(code), scope, is_function=True))

    @staticmethod
    def _add(statement: Statement, reach: Reach) -> None:
        statement.reaches.append(reach)
        statement.words |= reach.calls
        statement.libraries.update(map(libraries.owner, reach.libraries))

    def _take(self, run: Run, scan: Scan, bound_by_caller: set[str]) -> set[str]:
        """Notes what some code reads, and returns the variables that it uses."""
        run.imports |= scan.imports
        run.taken |= scan.taken
        self.watch(scan)
        # A function that a loop calls usually finds the loop's variable already bound.
        return self._read(run, (scan.reads | self._listed(scan)) - bound_by_caller)

    def _read(self, run: Run, names: set[str]) -> set[str]:
        run.read |= names - run.bound
        self.variables.meet(names - run.bound)
        return names & self.namespace.keys()

    def _listed(self, scan: Scan) -> set[str]:
        """The variables that code reaches by listing them, or by asking about one."""
        magics = scan.strings if "get_ipython" in scan.words else set()
        if scan.lists_names or not magics.isdisjoint(("who", "whos", "who_ls")):
            return {"@variables", *self.variables.entries, *self.variables.older}
        if not magics.isdisjoint(("pinfo", "pinfo2", "pdoc", "psource")):
            return {text.partition(".")[0] for text in magics} & self.namespace.keys()
        return set()

    def reach(self, run: Run, name: str) -> Reach:
        if name not in run.bound and name not in run.unsure and name in self.variables.entries:
            return self.variables.entries[name].reach
        key = name, address(self.namespace[name])
        if key not in run.reaches:
            run.reaches[key] = Reach(None if HISTORY.fullmatch(name) else self.namespace[name], self.namespace, 300)
        return run.reaches[key]


def _imports_to_use(scan: Scan) -> set[str]:
    """The libraries that code imports and goes on to use, which no variable shows beforehand."""
    return scan.imports if scan.code.co_name != "<module>" or scan.attributes or scan.loads & scan.stores else set()


def _without_names(scan: Scan) -> Scan:
    """The globals of a function from a module are not the notebook's."""
    other = copy.copy(scan)
    other.loads, other.reads, other.stores, other.lists_names = set(), set(), set(), False
    other.chains = [chain for chain in scan.chains if chain[-1].endswith("seed")]
    return other
