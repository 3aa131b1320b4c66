"""Finds the environment variables that an execution read, of those that the kernel was started with."""

from __future__ import annotations

import os
from types import FrameType
from typing import Any

from . import callers

_ALL_AT_ONCE = frozenset({"__iter__", "copy", "__or__", "__ror__"})


class Environment:
    def __init__(self) -> None:
        self.at_start = dict(os.environ)
        self.read: set[str] = set()
        self.copied = False  # by a library, which may have used any

    def begin(self) -> None:
        self.read, self.copied = set(), False

    def looked_up(self, key: Any, frame: FrameType | None) -> None:
        if not isinstance(key, (str, bytes)) or os.fsdecode(key) in self.read:
            return
        who, through = callers.asker(frame)
        if who == callers.LIBRARY and not through.isdisjoint(_ALL_AT_ONCE):
            self.copied = True
        elif who != callers.MACHINERY:
            self.read.add(os.fsdecode(key))

    def report(self, words: set[str]) -> list[str]:
        """`words` are those of the cell's code. What a cell has set is the state @environ, and no input."""
        names = self.read | ({word.upper() for word in words} & self.at_start.keys() if self.copied else set())
        return sorted(name for name in names if os.environ.get(name) == self.at_start.get(name))
