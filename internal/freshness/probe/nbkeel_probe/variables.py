"""Remembers what each variable was after the last execution, to tell which the next one changes."""

from __future__ import annotations

from itertools import compress
from operator import ne
from typing import Any, NamedTuple

from .describe import is_users_name, outline
from .fingerprint import Fingerprint
from .parts import hash_parts
from .reach import Reach, address

_WALK = 50_000  # objects of one value
_COSTLY = 0.002  # seconds of hashing, above which code that only looks at a value is trusted


class Entry:
    """One variable. It holds no reference to the value, whose life it must not lengthen."""

    def __init__(self, value: Any, namespace: dict[str, Any], known: Fingerprint | None = None) -> None:
        self.reach = Reach(value, namespace, _WALK)
        self.print = known or Fingerprint(value)
        self.parts = hash_parts(value, self.print)

    def shares(self, other: Entry) -> bool:
        mine, theirs = self.reach, other.reach
        if mine.bare and theirs.bare:
            return not mine.parts.isdisjoint(theirs.parts)
        return mine.root in theirs.parts or theirs.root in mine.parts

    def digest(self) -> str:
        if self.print.opaque:
            return ""
        return self.print.digest + (f"+{self.reach.repeats}" if self.reach.bare and self.reach.repeats else "")


class Uses(NamedTuple):
    """What an execution did with the variables that it found."""

    read: set[str]
    handled: set[str]  # it did more than look at them
    spared: set[str]  # it is known to have left their unseen parts alone
    cached: set[str]  # it only filled their caches
    assigned: set[str]  # it set a key or a column, even if to the value that this had


class Variables:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.namespace: dict[str, Any] = shell.user_ns
        self.addresses: dict[str, int] = {}  # in the namespace's order
        self.entries: dict[str, Entry] = {}
        self.catch_up()
        self.older: set[str] = set()  # from before the probe was watching, and not looked at since

    def start_over(self) -> None:
        """Takes the namespace as it is. Its values may be huge, so each is hashed only when code first uses it."""
        self.catch_up()
        self.entries = {}
        self.older = {name for name in self.addresses if is_users_name(self.shell, name)}

    def meet(self, names: set[str]) -> None:
        """Is told which names code is about to use."""
        for name in names & self.older & self.namespace.keys():
            self.entries[name] = Entry(self.namespace[name], self.namespace)
            self.older.remove(name)

    def catch_up(self) -> tuple[set[str], set[str]]:
        """Returns the names that are bound anew, and those that are gone. IPython adds some for every cell."""
        namespace, before = self.namespace.copy(), self.addresses  # a thread may be binding names
        names, addresses = list(namespace), map(address, namespace.values())
        if names[: len(before)] != list(before):
            self.addresses = dict(zip(names, addresses))
            return {name for name, _ in self.addresses.items() - before.items()}, before.keys() - namespace.keys()
        moved = [*compress(names, map(ne, before.values(), addresses)), *names[len(before) :]]
        before.update((name, address(namespace[name])) for name in moved)
        return set(moved), set()

    def has_moved(self, name: str) -> bool:
        """Whether a name is bound to another object than after the last execution."""
        return name in self.namespace and self.addresses.get(name) != address(self.namespace[name])

    def objects(self, names: set[str]) -> list[str]:
        """Those of these variables that were more than plain data after the last execution."""
        reaches = {name: self.entries[name].reach for name in names & self.entries.keys()}
        return sorted(name for name, reach in reaches.items() if reach.objects or (reach.partial and not reach.plain))

    def update(self, uses: Uses, bound: set[str], unsure: set[str]) -> tuple[list[dict[str, Any]], list[str]]:
        """Returns the variables written and those deleted.

        `bound` are the names that code surely stored, and `unsure` those that it stored on some paths only.
        """
        read, handled, spared = uses.read, uses.handled, uses.spared
        moved, gone = self.catch_up()
        rebound = {name for name in moved | bound if name in self.addresses and is_users_name(self.shell, name)}
        deleted = [name for name in gone if name in self.entries or name in self.older]
        self.older -= {*rebound, *deleted}
        old = {name: self.entries.pop(name) for name in (*rebound, *deleted) if name in self.entries}
        written = dict.fromkeys(rebound, "bound")
        disturbed = [entry for name, entry in old.items() if name in read and name in handled]
        for name in read & self.entries.keys():
            entry = self.entries[name]
            if not self._check(name, written, name in handled or not entry.reach.plain):
                continue
            if name in uses.cached or (written[name] == "maybe" and name in spared and not entry.print.gave_up):
                del written[name]
            else:
                disturbed.append(entry)
        written.update({name: "changed" for name in uses.assigned & self.entries.keys() - written.keys()})
        self._check_sharers(disturbed, written, read - spared)
        for name in (unsure & self.entries.keys()) - written.keys():
            # The same object, or a new one at the old address: only the value tells.
            now = Entry(self.namespace[name], self.namespace)
            same = now.print.digest == self.entries[name].print.digest
            self.entries[name], written[name] = now, "unsure" if same else "bound"
        # Of a huge value only some parts are known, so what is made while it is read may be another.
        huge = {
            entry.reach.root for name in read for entry in [self.entries.get(name)] if entry and entry.reach.partial
        }
        for name in rebound:
            self.entries[name] = entry = Entry(self.namespace[name], self.namespace)
            if entry.reach.root:
                entry.reach.parts |= huge - {0}
        return [self._describe(name, how) for name, how in written.items()], deleted

    def _check(self, name: str, written: dict[str, str], handled: bool) -> bool:
        old = self.entries[name]
        if (not old.reach.parts and not handled) or (not handled and (old.print.opaque or old.print.seconds > _COSTLY)):
            return False
        now = old.print if old.print.gave_up else Fingerprint(self.namespace[name])
        if now.digest != old.print.digest:
            self.entries[name] = Entry(self.namespace[name], self.namespace, now)
            written[name] = "maybe" if now.gave_up else "changed"
        elif old.print.opaque:
            written[name] = "maybe"
        return name in written

    def _check_sharers(self, disturbed: list[Entry], written: dict[str, str], checked: set[str]) -> None:
        parts = set().union(*(entry.reach.parts for entry in disturbed))
        roots = {entry.reach.root for entry in disturbed}
        for name, entry in list(self.entries.items()) if parts else ():
            if name in checked or name in written or entry.reach.parts.isdisjoint(parts):
                continue
            # A cursor has its connection inside it, and a generator the list that it runs over.
            unseen = entry.print.gave_up or bool(entry.print.opaque & parts or entry.reach.parts & roots)
            if self._check(name, written, handled=True) and written[name] == "maybe" and not unseen:
                del written[name]

    def _describe(self, name: str, how: str) -> dict[str, Any]:
        entry = self.entries[name]
        others = self.entries.items() if entry.reach.parts else ()
        return {
            **outline(name, self.namespace[name]),
            "how": how,
            "fingerprint": entry.digest(),
            "parts": entry.parts,
            "finalised": entry.reach.finalised,
            "shares": sorted(other for other, theirs in others if other != name and entry.shares(theirs)),
        }
