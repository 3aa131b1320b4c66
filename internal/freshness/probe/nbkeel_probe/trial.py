"""Tries code in the kernel itself, and then takes it back.

A statement runs only if all that it may change has been copied. Any other is stopped first, and nbkeel then takes the
trial to another process.
"""

from __future__ import annotations

import ast
import builtins
import copy
import gc
import sys
from typing import TYPE_CHECKING, Any

from . import access, background, hazards, libraries, settings, state
from .copies import Copy, swap_all
from .keeping import IN_MEMORY
from .origin import is_local, is_standard, library_of, members, module_of
from .reach import Reach
from .run import Run
from .statement import Statement

if TYPE_CHECKING:
    from .tracker import Tracker

# These of Python's own modules reach nothing but the values that they are given, and files, which are watched.
_HARMLESS = IN_MEMORY | frozenset(
    "abc bisect calendar cmath copy csv dataclasses enum glob hashlib heapq io itertools json math numbers pprint "
    "posixpath genericpath ntpath random sqlite3 statistics string textwrap time types unicodedata".split()
)
_OF_OS = frozenset("path getpid getcwd getenv listdir walk stat sep cpu_count".split())
_PREDICTING = frozenset("predict predict_proba decision_function transform score feature_importances_".split())
_RISKY = frozenset("exec eval globals vars locals setattr delattr input exit quit breakpoint __import__".split())
_RESHAPING = frozenset("shape dtype strides writeable __class__ __dict__ __bases__".split())
_MAGICS = frozenset({"time", "whos", "who"})


class Declined(BaseException):
    """Stops a statement that could not be taken back. It is no Exception, so that little catches it."""


def _catches_all(node: ast.AST) -> bool:
    """Such code could go on after it was stopped or interrupted."""
    if not isinstance(node, ast.ExceptHandler):
        return False
    named = {getattr(part, "id", "") for part in ast.walk(node.type)} if node.type else {"BaseException"}
    return not named.isdisjoint(("BaseException", "KeyboardInterrupt"))


def _only_asks_os(statement: Statement) -> bool:
    """Whether all that a statement has of `os` is that name, and it takes only harmless members of it."""
    ways = [name for name in statement.names if "os" in Reach(statement.namespace[name], {}, 300).libraries]
    uses = [
        above for code in statement.codes for node, above in code.parents.items() if getattr(node, "id", "") == "os"
    ]
    taken = any(module == "os" for code in statement.codes for module, _ in code.scan.taken)
    return set(ways) <= {"os"} and not taken and all(getattr(above, "attr", "") in _OF_OS for above in uses)


def _only_predicts(statement: Statement, name: str) -> bool:
    """A fitted model may hold native trees, which can't be copied."""
    uses = [
        above for code in statement.codes for node, above in code.parents.items() if getattr(node, "id", "") == name
    ]
    is_model = library_of(module_of(type(statement.namespace[name]))) == "sklearn" and len(statement.codes) == 1
    return is_model and bool(uses) and all(getattr(above, "attr", "") in _PREDICTING for above in uses)


class Trial:
    def __init__(self, tracker: Tracker, back: list[str], room: int) -> None:
        """`back` are the kept steps that have been taken back for it."""
        self.tracker, self.back, self.steps = tracker, back, tracker.keeper.steps
        self.namespace, variables = tracker.namespace, tracker.variables
        self.values, self.older = dict(self.namespace), set(variables.older)
        self.entries = {name: copy.copy(e) if e.print.is_put_off else e for name, e in variables.entries.items()}
        self.generators, self.links = tracker.generators.save(), tracker.hidden.save()
        self.copy = Copy((self.namespace, vars(builtins)), room)
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.declined = self.spoilt = ""
        self.uses_modules = self.has_classes = False
        self.globals = dict(tracker.modules.globals)
        hook = variables.shell.displayhook
        self.results, hook.cache_size = hook.cache_size, 0  # so that `_` and `Out` stay as they are

    def statement(self, run: Run, statement: Statement) -> None:
        try:
            self.declined = self.declined or self._objection(run, statement) or self._copy(run, statement)
        except Exception as error:
            self.declined = f"its values could not be copied ({type(error).__name__})"
        if self.declined:
            raise Declined(self.declined)

    def _objection(self, run: Run, statement: Statement) -> str:
        tracker, scans = self.tracker, [code.scan for code in statement.codes]
        used = statement.libraries.union(*(scan.imports for scan in scans))
        used -= {"os"} if _only_asks_os(statement) else set()
        for name in sorted(filter(None, used - {"__main__"})):
            harmless = name in _HARMLESS or name[0] == "_" if is_standard(name) else libraries.is_described(name)
            if not harmless and not is_local(name) and (name not in _HARMLESS or name in sys.modules):
                return f"it uses {name}"
        if run.effects.others or run.effects.undescribed - set(map(libraries.owner, used)):
            return "it may act outside the kernel"
        if tracker.hidden.touched or statement.watched or settings.find(statement, True, tracker.hidden.imported):
            return "it may change a library's state"
        if "matplotlib" in libraries.with_uses(used) and (tracker.figures.current or tracker.figures.switched):
            return "it may draw on an open figure"
        written = [code for code in statement.codes if code.scan.code.co_filename != "<string>"]  # not by dataclass()
        if any(code.nodes is None or any(map(_catches_all, code.parents)) for code in written):
            return "it could not be stopped"
        words = set().union(*(scan.loads & _RISKY | scan.assigned & _RESHAPING for scan in scans))
        words |= statement.words & {"setflags", "spawn"} | {name for name, _ in statement.magics()} - _MAGICS
        if words or ("get_ipython" in statement.words and not any(statement.magics())):
            return f"it uses {min(words, default='the shell')}"
        return "it minds what else holds its values" if tracker.keeper.is_in_the_way(statement) else ""

    def _copy(self, run: Run, statement: Statement) -> str:
        variables = self.tracker.variables
        for name in self.older - variables.older - self.entries.keys() - self.written:
            self.entries[name] = variables.entries[name]
        self.read |= run.read & self.entries.keys()
        for name in sorted(run.unspared & self.read):
            if self.entries[name].print.opaque and not self.entries[name].print.gave_up:
                return f"`{name}` can't be seen into"
        handled = {name for name in statement.handled if name in self.namespace}
        own = {name for name in handled & self.read if self.namespace[name] is self.values[name]}
        names = {name for name in own if not access.only_reads(statement, name) and not _only_predicts(statement, name)}
        for reach in (self.tracker.follower.reach(run, name) for name in handled - own):  # what the trial has made
            earlier = ((name, self.entries[name].reach) for name in self.read)
            names |= {n for n, r in earlier if reach.partial or r.partial or not reach.parts.isdisjoint(r.parts)}
        values = {name: self.values[name] for name in names}
        self.uses_modules |= any(map(is_local, statement.libraries | run.imports))
        self.has_classes |= any(isinstance(node, ast.ClassDef) for code in statement.codes for node in code.parents)
        if statement.acts and self.uses_modules:
            for module in self.tracker.modules.globals:
                scope = members(sys.modules.get(module))
                self.copy.seen.update(id(value) for key, value in scope.items() if key.startswith("__"))
                values["@" + module] = scope
        self.copy.before(statement, values, heavy_too=True)
        return "" if self.copy.whole else "not all that it may change can be copied"

    def note(self, facts: dict[str, Any]) -> None:
        """Takes the facts of an execution, and adds why it was stopped."""
        written = {write["name"] for write in facts["writes"]}
        self.written |= written | set(facts["deletes"])
        lasting = sorted(name for name in written if name[0] == "@" and name not in (*state.GENERATORS, "@modules"))
        if (lasting or facts["settings"]) and not self.declined:
            self.spoilt = "it changed the state of " + (lasting[0][1:] if lasting else "a library")
        facts["declined"] = self.declined or facts["outside"]["stopped"]

    def end(self) -> str:
        """Returns what did not go back, or ""."""
        tracker, variables = self.tracker, self.tracker.variables
        variables.shell.displayhook.cache_size = self.results
        parts = self.copy.changed(unseen_too=True)
        swap_all(parts or [])
        for name in self.namespace.keys() - self.values.keys():
            del self.namespace[name]
        self.namespace.update(self.values)
        variables.entries, variables.older = self.entries, self.older - self.entries.keys()
        variables.were_put_back()
        tracker.generators.restore(self.generators)
        tracker.hidden.restore(self.links)
        tracker.modules.changes()
        if self.uses_modules and tracker.modules.globals != self.globals:
            self.spoilt = "a local module did not come back as it was"
        for name in sorted(self.written & self.entries.keys()):
            before = self.entries[name].print
            if before.is_quick and not before.is_of(self.values[name]):
                self.spoilt = f"`{name}` did not come back as it was"
        tracker.keeper.steps = self.steps
        refusal = tracker.keeper.rewind(variables.shell, [], self.back[::-1], dry=False)
        return "it changed the shape or the class of an object" if parts is None else self.spoilt or refusal


class Trials:
    """Begins and ends the one trial that there may be. Code that is no part of it ends it first."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self.current: Trial | None = None
        self.wanted = False  # the running execution was sent as part of one
        self.outcome = ""

    def begin(self, shell: Any, back: list[str], room: int) -> str:
        """Returns why there can be none, or ""."""
        self.end(shell)
        if background.at_work(hazards.users_threads(), self.tracker.variables):
            return "a thread is at work on its variables"
        refusal = self.tracker.rewind(shell, back, [], dry=False)
        self.current = None if refusal else Trial(self.tracker, back, room)
        return refusal

    def end(self, shell: Any) -> str:
        self._finish()
        outcome, self.outcome = self.outcome, ""
        return outcome

    def _finish(self) -> None:
        trial, self.current = self.current, None
        if trial:
            self.outcome = "it was cut short"
            self.tracker.outbox.wait()
            self.outcome, has_classes = trial.end(), trial.has_classes
            del trial
            if has_classes:  # which their bases list until they are collected
                gc.collect()

    def execution_begins(self, metadata: dict[str, Any]) -> None:
        self.wanted = bool(metadata.get("nbkeel_trial"))
        if not self.wanted:
            self._finish()

    def statement(self, run: Run, statement: Statement) -> None:
        if self.current:
            self.current.statement(run, statement)
        elif self.wanted:
            raise Declined("other code came between")

    def execution_ends(self, facts: dict[str, Any]) -> None:
        if self.current:
            self.current.note(facts)
        else:
            facts["declined"] = "other code came between"
