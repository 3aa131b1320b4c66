"""Says what one statement does with frames: which go in, which come out, and the words that it uses."""

from __future__ import annotations

import contextlib
import dis
from typing import Any

from .bytecode import Scan
from .columns import library_of_table, reader
from .measure import MAX_COLUMNS

_JOINS = frozenset({"merge", "join"})
_COUNTED = _JOINS | {"dropna", "drop_nulls", "drop_nans"}
_KEY_ROWS = 50_000
_WORDS = 400


def may_write(scans: list[Scan]) -> bool:
    return any(scan.stores for scan in scans) or _may_change(scans)


def _may_change(scans: list[Scan]) -> bool:
    in_place = ("insert", "update", "extend", "insert_column", "replace_column")
    return any(s.assigns or "inplace" in s.strings or not s.attributes.isdisjoint(in_place) for s in scans)


class Step:
    """Is made just before its statement runs. It holds no reference to a frame."""

    def __init__(self, scans: list[Scan], names: set[str], namespace: dict[str, Any]) -> None:
        self.scans, self.namespace = scans, namespace
        in_order = dict.fromkeys([*(name for scan in scans for name in scan.code.co_names), *sorted(names)])
        self.inputs = [_size(n, namespace[n]) for n in in_order if n in names and library_of_table(namespace[n])]
        self.outputs: list[dict[str, Any]] = []
        self.words: set[str] = set().union(*(scan.words | scan.strings for scan in scans))
        self.selects = False
        if self.inputs:
            self.words.update(text for name in names for text in _texts(namespace[name]))
            self.selects = not self.words.isdisjoint(_COUNTED) and any(_selects(s, namespace) for s in scans)

    def is_join(self) -> bool:
        return len(self.inputs) > 1 and not self.words.isdisjoint(_JOINS)

    def count_keys(self) -> None:
        """The keys are taken to be the columns that the code names, and above all those that two frames have."""
        for size in self.inputs:
            table, own = reader(self.namespace[size["name"]]), size["columns"]
            shared = {column for other in self.inputs if other is not size for column in other["columns"]} & set(own)
            by_default = shared if "merge" in self.words and "right_index" not in self.words else set()
            keys = (shared & self.words) or (set(own) & self.words) or by_default
            with contextlib.suppress(Exception):  # keys that can't be hashed
                size["repeats"] = table.repeats([at for at, name in enumerate(own) if name in keys][:4], _KEY_ROWS)
                size["keys"], size["read"] = [name for name in own if name in keys][:4], min(table.rows, _KEY_ROWS)

    def finish(self) -> None:
        names: set[str] = set().union(*(scan.stores for scan in self.scans))
        if _may_change(self.scans):
            names |= {size["name"] for size in self.inputs}
        self.outputs = [_size(n, self.namespace[n]) for n in sorted(names) if library_of_table(self.namespace.get(n))]

    def report(self) -> dict[str, Any]:
        return {
            "inputs": self.inputs,
            "outputs": self.outputs,
            "words": sorted(word for word in self.words if len(word) <= 100 and word.isprintable())[:_WORDS],
            "stores": sorted(set().union(*(scan.stores for scan in self.scans))),
            "selects": self.selects,
        }


def _size(name: str, frame: Any) -> dict[str, Any]:
    table = reader(frame)
    columns = [str(label) for label in table.labels[:MAX_COLUMNS]]
    return {"name": name, "library": library_of_table(frame), "rows": table.rows, "columns": columns}


def _texts(value: Any) -> list[str]:
    """The names of columns that a variable may hold."""
    items = value[:MAX_COLUMNS] if type(value) in (list, tuple) else [value]
    return [item for item in items if type(item) is str]


def _selects(scan: Scan, namespace: dict[str, Any]) -> bool:
    """Whether code has a subscript that is not plainly a column, or a list of them."""
    instructions = list(dis.get_instructions(scan.code))
    for index, use in zip(instructions, instructions[1:]):
        if use.opname in ("BINARY_SUBSCR", "BINARY_SLICE") or (use.opname, use.argrepr) == ("BINARY_OP", "[]"):
            held = namespace.get(index.argval) if index.opname in ("LOAD_NAME", "LOAD_GLOBAL") else None
            constant = index.opname == "LOAD_CONST" and type(index.argval) is str
            if not (constant or _texts(held) or index.opname in ("BUILD_LIST", "LIST_EXTEND")):
                return True
    return False
