"""Keeps what each execution replaced or changed, so that it can be taken back and done again in this same process."""

from __future__ import annotations

import builtins
import contextlib
import os
import time
from typing import Any

from . import background, hazards, state
from .copies import MISSING, Copy, Part, swap_all
from .hidden import Hidden
from .origin import is_users
from .reach import identity, is_array
from .statement import Statement
from .variables import Entry, Variables

NOTHING = "-"  # in place of an ID, for an execution that left nothing to take back
_STEPS = 256
_FREED = 64 << 20  # bytes, from which `del` is taken for a wish to have the memory
_WRITING = frozenset("inplace out copy sort shuffle fill put place putmask copyto fill_diagonal partition".split())
_COUNTING = frozenset({"getrefcount", "memoryview", "frombuffer"})
_ON_DEVICES = frozenset({"torch", "cupy", "jax", "jaxlib", "tensorflow", "keras"})
# An object of these that can't be seen into still holds nothing but memory.
IN_MEMORY = frozenset(
    "builtins numpy pandas polars pyarrow scipy sklearn matplotlib mpl_toolkits seaborn collections _collections "
    "datetime dateutil zoneinfo pytz decimal fractions pathlib re functools operator typing weakref".split()
)


def _may_outlive(entry: Entry, value: Any) -> bool:
    """Whether it changes nothing, but for the memory, if a value lives longer than the code meant."""
    reach = entry.reach
    if reach.finalised or not _ON_DEVICES.isdisjoint(reach.libraries):
        return False
    others = {name for name in reach.libraries - IN_MEMORY if name and not is_users(name)}
    if not entry.print.opaque:
        return True
    return not others and not reach.calls & {"generator", "memmap", "NativeFile", "MemoryMappedFile"}


def _minds_references(statement: Statement) -> bool:
    """Whether code may act otherwise because an object has one more reference."""
    used = statement.libraries
    resizes = "resize" in statement.words and "numpy" in used
    return resizes or not _COUNTING.isdisjoint(statement.words) or not used.isdisjoint(("weakref", "tracemalloc"))


def _looks_like_a_write(statement: Statement) -> bool:
    words = statement.words.union(*(code.scan.strings for code in statement.codes))
    return any(code.scan.assigns for code in statement.codes) or not _WRITING.isdisjoint(words)


def _exchange(held: dict[str, Any], other: dict[str, Any], missing: Any) -> None:
    for name, value in other.items():
        other[name] = held.get(name, missing)
        if value is missing:
            held.pop(name, None)
        else:
            held[name] = value


class Step:
    """One execution. Swapping takes it back, and swapping again redoes it."""

    def __init__(self, parent: str, generators: state.SavedGenerators, links: Any) -> None:
        self.parent, self.generators, self.links = parent, generators, links
        self.values: dict[str, Any] = {}
        self.entries: dict[str, Entry | None] = {}
        self.parts: list[Part] = []
        self.doubted: set[str] = set()  # variables that may have changed in ways that were not copied
        self.size = 0


class Keeper:
    def __init__(self, shell: Any, variables: Variables, hidden: Hidden, generators: state.Generators) -> None:
        self.shell, self.variables, self.hidden, self.generators = shell, variables, hidden, generators
        self.namespace = variables.namespace
        self.budget = self.spare = 0
        self.minded = False  # the user's code has counted references, so none is held any more
        self.steps: dict[str, Step] = {}
        self.head = ""  # the ID of the last execution that changed the kernel
        self.running: tuple[Step, Copy] | None = None

    def size(self) -> int:
        return sum(step.size for step in list(self.steps.values()))

    def release(self, *_: Any) -> None:
        """Is also called from another thread, when memory runs short."""
        self.steps, self.running = {}, None

    def begin(self, wanted: bool) -> None:
        """A request from nbkeel says how much may be kept, and that holds for others' requests too."""
        with contextlib.suppress(Exception):
            self.shell.kernel.control_handlers["nbkeel_release"] = self.release
            self.budget, self.spare = self.shell.get_parent()["metadata"]["nbkeel_keep"]
        self.room = 0 if self.minded else min(self.budget, (self.spare + self.size()) // 3)
        self.before: dict[str, Entry] = dict(self.variables.entries) if self.room > 0 else {}
        self.older = set(self.variables.older)
        self.copied: set[str] = set()
        self.running = None
        if self.room > 0 and wanted:
            step = Step(self.head, self.generators.save(), self.hidden.save())
            self.running = step, Copy((self.namespace, vars(builtins)), self.room)

    def statement(self, statement: Statement, handled: set[str]) -> None:
        """Is called before a statement runs, with the variables that the execution may have changed by its end."""
        self.minded |= statement.acts and _minds_references(statement)
        if self.is_in_the_way(statement):
            self.release()
        running = self.running
        if running is None:
            return
        step, copy = running
        for name in self.older - self.variables.older - self.before.keys():
            self.before[name] = self.variables.entries[name]
        deleted = set().union(*(scan.deletes for scan in statement.scans))
        stored = set().union(*(scan.stores for scan in statement.scans))
        for name in (handled | deleted | stored) & self.before.keys():
            entry, value = self.before[name], step.values.get(name, self.namespace.get(name, MISSING))
            if entry.print.size > (_FREED if name in deleted else self.room if name in stored else float("inf")):
                self.release()
                return
            if name not in step.values and not self.variables.has_moved(name) and _may_outlive(entry, value):
                step.values[name] = value
        try:
            names = step.values.keys() & statement.handled
            copy.before(statement, {name: step.values[name] for name in names}, _looks_like_a_write(statement))
            self.copied |= names
        except Exception:  # as when a thread changes a container, or memory is short
            self.running = None

    def is_in_the_way(self, statement: Statement) -> bool:
        """Whether a statement may act otherwise because values are kept."""
        minds = statement.acts and ("gc" in statement.libraries or _minds_references(statement))
        return self.minded or minds or self._writes_under_a_view(statement)

    def _writes_under_a_view(self, statement: Statement) -> bool:
        """pandas writes in place only if no other frame has that memory, and an array over it would show that."""
        if "pandas" not in statement.libraries or not _looks_like_a_write(statement):
            return False
        arrays = {identity(value) for value in list(self.namespace.values()) if is_array(type(value))}
        arrays = arrays.union(*(entry.reach.parts for entry in self.variables.entries.values() if entry.reach.bare))
        return any("pandas" in reach.libraries and not arrays.isdisjoint(reach.parts) for reach in statement.reaches)

    def end(self, facts: dict[str, Any], handled: set[str]) -> None:
        """Adds the execution's ID to its facts if it can be taken back, or else the reason."""
        running, self.running = self.running, None
        ways = {**{w["name"]: w["how"] for w in facts["writes"]}, **dict.fromkeys(facts["deletes"], "bound")}
        refusal = self._finish(*running, facts, ways, handled) if running else ""
        step = running[0] if running and not refusal else None
        self.before = {}
        if step and not (ways or step.parts or self.generators.has_moved(step.generators)):
            facts["kept"] = {"id": NOTHING, "bytes": self.size()}
            return
        self.head = f"{os.getpid()}-{time.monotonic_ns()}"
        self.steps = {**self.steps, self.head: step} if step else {}  # there is no way past one that was not kept
        while len(self.steps) > _STEPS or self.size() > self.room:
            self.steps.pop(next(iter(self.steps), ""), None)
        facts["kept"] = {"id": self.head if step else "", "refusal": refusal, "bytes": self.size()}

    def _finish(self, step: Step, copy: Copy, facts: dict[str, Any], ways: dict[str, str], handled: set[str]) -> str:
        """Returns why the step can't be taken back, or ""."""
        if facts["blind"] or facts["settings"] or facts["modules"]:
            return facts["blind"] or ("it changed a setting" if facts["settings"] else "it loaded a local module")
        values, step.values = step.values, {}
        changed = {name for name, how in ways.items() if how in ("changed", "maybe")}
        for name in sorted(ways.keys() - state.GENERATORS.keys()):
            old, new = self.before.get(name), self.variables.entries.get(name)
            if name.startswith("@"):
                return f"it changed the state of {name[1:]}"
            if (new and not _may_outlive(new, self.namespace[name])) or (
                name in handled and old and name not in values
            ):
                return f"`{name}` is more than data"
            step.entries[name] = old
            if name not in changed and (old or name in self.older) and name not in values:
                return f"the earlier value of `{name}` was not kept"
            if name not in changed:
                step.values[name] = values.get(name, MISSING)
            if old and (name in changed or name in handled):
                shares_only = old.is_large and not old.print.opaque and name not in handled  # with what was copied
                if not copy.whole or (name not in self.copied and not shares_only):
                    step.doubted.add(name)
                if name in step.doubted and (old.print.opaque or old.print.is_put_off):
                    return f"`{name}` can't be seen into"
            step.size += max(entry.print.size if entry else 0 for entry in (old, new))
        parts = copy.changed(unseen_too=bool(changed or handled & step.values.keys()))
        if parts is None:
            return "it changed the shape or the class of an object"
        step.parts = parts
        return "its values are too large to keep" if step.size > self.room else ""

    def rewind(self, shell: Any, back: list[str], forward: list[str], dry: bool) -> str:
        """Takes steps back, the newest first, and then redoes others. Returns why that is not possible, or ""."""
        steps, head = self.steps, self.head
        if not steps.keys() >= {*back, *forward}:
            return "its values are no longer kept"
        for name in back:
            head = steps[name].parent if head == name else NOTHING
        for name in forward:
            head = name if steps[name].parent == head else NOTHING
        if head == NOTHING:
            return "the kernel has run other code since"
        path = [steps[name] for name in (*back, *forward)]
        names = {name for step in path for name in step.entries}
        for name in sorted(names & background.at_work(hazards.users_threads(), self.variables)):
            return f"a thread is at work on `{name}`"
        if dry and not any(step.doubted for step in path):
            return ""
        for step in path:
            self._swap(step)
        doubted = {name for step in path for name in step.doubted}
        wrong = [name for name in sorted(names) if not self._is_right(name, name in doubted)]
        if wrong or dry:
            for step in reversed(path):
                self._swap(step)
        else:
            self.head = head
        return f"`{wrong[0]}` did not come back as it was" if wrong else ""

    def _swap(self, step: Step) -> None:
        swap_all(step.parts)
        _exchange(self.namespace, step.values, MISSING)
        _exchange(self.variables.entries, step.entries, None)
        self.variables.were_put_back()
        generators, links = self.generators.save(), self.hidden.save()
        self.generators.restore(step.generators)
        self.hidden.restore(step.links)
        step.generators, step.links = generators, links

    def _is_right(self, name: str, doubted: bool) -> bool:
        entry = self.variables.entries.get(name)
        if entry is None or not entry.print.digest or not (doubted or entry.print.is_quick):
            return True
        return entry.print.is_of(self.namespace[name])
