"""Remembers what each variable was after the last execution, to tell which the next one changes."""

from __future__ import annotations

import copy
from itertools import compress
from operator import ne
from typing import Any, NamedTuple

from . import arrow
from .columns import copies_on_write
from .describe import is_users_name, outline
from .fingerprint import Fingerprint
from .large import LARGE, weight
from .parts import hash_parts
from .reach import Reach, address

_WALK = 50_000  # objects of one value
_PARTS = 1_000_000
_COSTLY = 0.002  # seconds of hashing, above which code that only looks at a value is trusted
_ROOM = 1 << 30  # bytes that are hashed of a value which is not made from a large one
_PER_SECOND = 150 << 20  # bytes more for each second that an execution took, which adds about a tenth to that


class Entry:
    """One variable. It holds no reference to the value, whose life it must not lengthen.

    Only its fingerprint holds Arrow's large buffers, until the execution that replaces them ends.
    """

    def __init__(self, value: Any, reach: Reach, whole: Fingerprint, known: dict[str, str] | None = None) -> None:
        self.reach, self.print, self.parts = reach, whole, hash_parts(value, whole, known or {})
        self.tied = False  # some of its Arrow buffers are another variable's array

    @property
    def is_large(self) -> bool:
        return self.print.size > LARGE

    def shares(self, other: Entry) -> bool:
        mine, theirs = self.reach, other.reach
        if mine.bare and theirs.bare:
            return not mine.parts.isdisjoint(theirs.parts)
        return mine.root in theirs.parts or theirs.root in mine.parts

    def digest(self) -> str:
        if self.print.opaque or not self.print.by_content:
            return ""
        return self.print.digest + (f"+{self.reach.repeats}" if self.reach.bare and self.reach.repeats else "")


class Uses(NamedTuple):
    """What an execution did with the variables that it found."""

    read: set[str]
    handled: set[str]  # it did more than look at them
    spared: set[str]  # it is known to have left their unseen parts alone
    cached: set[str]  # it only filled their caches
    assigned: dict[str, list[str]]  # it set these keys or columns and no others, even if to the values that they had
    changed: set[str]  # large ones that it plainly changed
    involved: set[str]  # those that a statement which is not simple handled
    seconds: float


class Variables:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.namespace: dict[str, Any] = shell.user_ns
        self.addresses: dict[str, int] = {}  # in the namespace's order
        self.entries: dict[str, Entry] = {}
        self.catch_up()
        self.older: set[str] = set()  # from before the probe was watching, and not looked at since
        self.parts: set[int] = set()  # those of all the entries, and others that are gone
        self.late: set[str] = set()  # first hashed in the midst of the running execution
        self.vouched: set[str] = set()  # large values that it has loaded from the disk, and checked
        self.room = _ROOM  # bytes that may be hashed of a value that the last execution wrote

    def start_over(self) -> None:
        """Takes the namespace as it is. Its values may be huge, so each is hashed only when code first uses it."""
        self.catch_up()
        self.entries = {}
        self.older = {name for name in self.addresses if is_users_name(self.shell, name)}

    def meet(self, names: set[str]) -> None:
        """Is told which names code is about to use."""
        for name in names & self.older & self.namespace.keys():
            self._tie(self._enter(name, Fingerprint(self.namespace[name], room=_ROOM)))
            self._meet_parts([self.entries[name]])
            self.older.remove(name)

    def hash_now(self, name: str, handled: set[str]) -> None:
        """Is called before code that may or may not change a value whose hashing was put off.

        The hash stands for the value from before the execution too, unless that has `handled` some of it.
        """
        entry, value = self.entries[name], self.namespace[name]
        if any(
            not entry.reach.parts.isdisjoint(self.entries[other].reach.parts) for other in handled & self.entries.keys()
        ):
            entry = self.entries[name] = copy.copy(entry)
        entry.reach, entry.print = self._reach(value), Fingerprint(value, room=0)
        self._tie(entry)
        self._meet_parts([entry])
        self.late.add(name)

    def were_put_back(self) -> None:
        """Is told that names and arrays have earlier values again."""
        self.catch_up()
        self._list_parts()
        for entry in self.entries.values():
            if entry.tied:
                arrow.forget(entry.reach.buffers)

    def enter_again(self, names: list[str]) -> None:
        """Is told of values that have changed, and not by an execution."""
        for name in names:
            self._tie(self._enter(name))
        self._list_parts()

    def _reach(self, value: Any) -> Reach:
        return Reach(value, self.namespace, _WALK, with_memory=True)

    def _enter(self, name: str, whole: Fingerprint | None = None, reach: Reach | None = None) -> Entry:
        value = self.namespace[name]
        reach, size, room = reach or self._reach(value), weight(value), LARGE if name in self.vouched else self.room
        if whole is None and size > room:
            whole = Fingerprint.put_off(size, {address(value)} if reach.objects else set())
        self.entries[name] = entry = Entry(value, reach, whole or Fingerprint(value, room=room))
        return entry

    def _tie(self, entry: Entry) -> None:
        """polars and pyarrow take a NumPy array's memory without a copy, and then change when that does."""
        for other in self.entries.values() if entry.reach.buffers else ():
            for start, end, array in other.reach.spans if other is not entry else ():
                if any(start <= at < end for at in entry.reach.buffers):
                    entry.reach.parts.add(array)
                    entry.tied = True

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
        found = {name: entry for name in read for entry in [old.get(name) or self.entries.get(name)] if entry}
        follows_large = any(entry.is_large for entry in found.values())
        self.room = (LARGE if follows_large else _ROOM) + int(uses.seconds * _PER_SECOND)
        disturbed = [entry for name, entry in old.items() if name in read and name in handled]
        for name in read & self.entries.keys():
            entry = self.entries[name]
            if name in uses.changed:
                written[name] = "changed"
            elif not self._check(name, written, name in handled or not entry.reach.plain):
                continue
            if name in uses.cached or (written[name] == "maybe" and name in spared and not entry.print.gave_up):
                del written[name]
            else:
                disturbed.append(entry)
        written.update({name: "changed" for name in uses.assigned if name in self.entries and name not in written})
        holders = self._holders(uses, found, written)
        self._check_sharers(disturbed, written, read - spared - self.late, self._unaffected(uses, found))
        for name in (unsure & self.entries.keys()) - written.keys():
            # The same object, or a new one at the old address: only the value tells.
            before, now = self.entries[name].print, self._enter(name).print
            written[name] = "unsure" if now.digest == before.digest and not now.is_put_off else "bound"
        # Of a huge value only some parts are known, so what is made while it is read may be another.
        huge = {
            entry.reach.root for name in read for entry in [self.entries.get(name)] if entry and entry.reach.partial
        }
        for name in rebound:
            entry = self._enter(name)
            if entry.reach.root:
                entry.reach.parts |= huge - {0}
        used = [*found.values(), *(self.entries[name] for name in rebound)]
        for name in ((uses.changed - rebound) & self.entries.keys()) | holders:
            self._enter_changed(name, uses, used, found)
        for name in written:
            self._tie(self.entries[name])
        self.late, self.vouched = set(), set()
        may_share = self._meet_parts([self.entries[name] for name in written])
        return [self._describe(name, how, may_share) for name, how in written.items()], deleted

    def _meet_parts(self, entries: list[Entry]) -> bool:
        """Whether any of their parts has been met before. If not, no other variable need be looked at."""
        if len(self.parts) > _PARTS:
            self._list_parts()
        size = len(self.parts) + sum(len(entry.reach.parts) for entry in entries)
        self.parts.update(*(entry.reach.parts for entry in entries))
        return len(self.parts) < size

    def _list_parts(self) -> None:
        self.parts = set().union(*(entry.reach.parts for entry in self.entries.values()))

    def _holders(self, uses: Uses, found: dict[str, Entry], written: dict[str, str]) -> set[str]:
        """Marks as changed, and returns, the large variables that are or hold one which was plainly changed."""
        roots = {found[name].reach.root for name in uses.changed & found.keys()}
        entries = self.entries.items() if roots else ()
        names = {n for n, e in entries if e.is_large and n not in written and not roots.isdisjoint(e.reach.parts)}
        written.update(dict.fromkeys(names, "changed"))
        return names

    def _unaffected(self, uses: Uses, found: dict[str, Entry]) -> set[str]:
        """The large frames that copy-on-write has kept from whatever was done to the others."""
        values = [self.namespace.get(name) for name in uses.handled & found.keys() if found[name].reach.parts]
        libraries = set(map(copies_on_write, values))
        if not uses.involved.isdisjoint(found) or libraries != {"pandas"}:
            return set()
        return {n for n, e in self.entries.items() if e.is_large and copies_on_write(self.namespace[n]) == "pandas"}

    def _enter_changed(self, name: str, uses: Uses, used: list[Entry], found: dict[str, Entry]) -> None:
        """A huge container is not walked again either, if only simple statements have changed it."""
        old, value = self.entries[name], self.namespace[name]
        involved = [found[other].reach for other in uses.involved & found.keys()]
        simple = not any(reach.partial or not reach.parts.isdisjoint(old.reach.parts) for reach in involved)
        size = max(weight(value), old.print.size if not weight(value) and not old.print.columns else 0)
        if not simple or size <= self.room:
            self._enter(name)
        elif type(value) in (dict, list, set):
            reach = old.reach.joined([entry.reach for entry in used if entry.reach.root])
            self._enter(name, Fingerprint.put_off(size, set()), reach)
        else:
            known = {key: digest for key, digest in old.parts if key not in uses.assigned.get(name, [key])}
            self.entries[name] = Entry(value, self._reach(value), Fingerprint.put_off(size, old.print.opaque), known)

    def _check(self, name: str, written: dict[str, str], handled: bool) -> bool:
        old = self.entries[name]
        if not handled and (not old.reach.parts or old.print.opaque or old.is_large or old.print.seconds > _COSTLY):
            return False
        unseen = old.print.gave_up or old.print.is_put_off
        now = old.print if unseen else Fingerprint(self.namespace[name], room=self.room)
        if now.digest != old.print.digest:
            self._enter(name, now)
            written[name] = "maybe" if now.gave_up else "changed"
        elif old.print.opaque or unseen:
            written[name] = "maybe"
        else:
            old.print.columns = now.columns  # the same values may be in other buffers by now
        return name in written

    def _check_sharers(
        self, disturbed: list[Entry], written: dict[str, str], checked: set[str], safe: set[str]
    ) -> None:
        parts = set().union(*(entry.reach.parts for entry in disturbed))
        roots = {entry.reach.root for entry in disturbed}
        arrays = {array for entry in disturbed for _, _, array in entry.reach.spans}
        for name, entry in list(self.entries.items()) if parts else ():
            if name in written or name in safe or entry.reach.parts.isdisjoint(parts):
                continue
            if entry.tied and not arrays.isdisjoint(entry.reach.parts):
                arrow.forget(entry.reach.buffers)
            elif name in checked:
                continue
            # A cursor has its connection inside it, and a generator the list that it runs over.
            unseen = not entry.print.digest or bool(entry.print.opaque & parts or entry.reach.parts & roots)
            if self._check(name, written, handled=True) and written[name] == "maybe" and not unseen:
                del written[name]
            elif name in self.late:
                written.setdefault(name, "maybe")

    def _describe(self, name: str, how: str, may_share: bool) -> dict[str, Any]:
        entry = self.entries[name]
        others = self.entries.items() if may_share and entry.reach.parts else ()
        return {
            **outline(name, self.namespace[name]),
            "how": how,
            "fingerprint": entry.digest(),
            "parts": entry.parts,
            "finalised": entry.reach.finalised,
            "shares": sorted(other for other, theirs in others if other != name and entry.shares(theirs)),
        }
