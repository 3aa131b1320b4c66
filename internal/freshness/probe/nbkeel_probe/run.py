"""What one execution has done so far."""

from __future__ import annotations

import re
import time
from typing import Any

from . import effects, hazards, state
from .reach import Reach

HISTORY = re.compile(r"_{1,3}|_\d+|Out|In|_[io]h")  # the names of IPython's earlier results


class Run:
    def __init__(self, restraint: effects.Restraint) -> None:
        self.read: set[str] = set()
        self.handled: set[str] = set()
        self.changed: set[str] = set()  # large variables that it has plainly changed
        self.involved: set[str] = set()  # variables that it has handled other than through simple statements
        self.began = time.perf_counter()
        self.unspared: set[str] = set()  # variables whose unseen parts it may have changed
        self.cached: set[str] = set()  # variables in which it has filled caches
        self.assigns = False  # to an attribute or an item
        self.keys: dict[str, tuple[set[str], list[str]] | None] = {}  # as in access.keys_used
        self.bound: set[str] = set()
        self.unsure: set[str] = set()  # names that are stored on some paths only
        self.last_bound: set[str] = set()  # by the latest statement, which may yet fail
        self.defined: set[str] = set()  # last bound by an import, a plain definition or a constant
        self.words: set[str] = set()
        self.imports: set[str] = set()
        self.taken: set[tuple[str, str]] = set()
        self.libraries: set[str] = set()
        self.reaches: dict[tuple[str, int], Reach] = {}
        self.effects = effects.Effects(restraint)
        self.options = state.Options()
        self.states: dict[str, str] = {}  # that the probe's own magics have set, with their fingerprints
        self.threads = hazards.users_threads()  # that were there before it
        self.shows_source = False
        self.compiled: Any = None  # what was last given to compile()
        self.blind = ""  # why the report can't be trusted
