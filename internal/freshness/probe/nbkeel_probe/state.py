"""Watches what lives outside the variables: random generators, options and the environment.

Each is reported under a name that starts with @, as if it were a variable.
"""

from __future__ import annotations

import functools
import importlib
import re
import sys
import types
from typing import Any, Callable, Dict, Iterator, Set, Tuple

from . import libraries
from .bytecode import Scan
from .fingerprint import Fingerprint
from .origin import library_of, loaded, members
from .statement import Statement

Snapshot = Dict[str, Any]
SavedGenerators = Tuple[Snapshot, Snapshot, Set[str]]  # their whole states, the hashes of those, and which are seeded


def _flatten(options: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in dict.items(options):
        if type(value) is dict:
            yield from _flatten(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", repr(value)


def _formats() -> Snapshot:
    shell = sys.modules["IPython"].get_ipython()
    formatters = shell.display_formatter.formatters
    return {
        "precision": formatters["text/plain"].float_format,
        "init_printing": [repr(formatters[kind].type_printers.get(float)) for kind in ("text/plain", "text/latex")],
        "ast_node_interactivity": shell.ast_node_interactivity,
    }


def _search_path() -> Snapshot:
    """By the last word of each folder, which the code likely spells. A folder added again is no change."""
    folders: Snapshot = {}
    for folder in sorted(set(map(str, sys.path))):
        folders.setdefault("path." + ["path", *re.findall(r"\w+", folder)][-1], []).append(folder)
    return folders


def _loggers() -> Snapshot:
    logging = sys.modules["logging"]
    root = logging.root
    found = {"root.basicConfig": (root.level, len(root.handlers)), "disable": root.manager.disable}
    for name, logger in list(root.manager.loggerDict.items()):
        handlers = [h for h in getattr(logger, "handlers", ()) if not isinstance(h, logging.NullHandler)]
        found[f"{name}.setLevel"] = getattr(logger, "level", 0) or None
        found[f"{name}.addHandler"] = len(handlers) or None
    return found


@functools.lru_cache(maxsize=None)
def _families() -> list[tuple[str, str, str, frozenset[str], types.CodeType]]:
    """The name, library, module, words and code of each family of options."""
    return [
        (f["name"], library, f.get("module", library), frozenset(f["words"].split()), compile(f["value"], "", "eval"))
        for library, f in libraries.options()
    ]


def loaded_families() -> set[str]:
    return {name for name, _, module, _, _ in _families() if module in sys.modules}


def _take(module: str, code: types.CodeType) -> Snapshot:
    helpers = {"formats": _formats, "search_path": _search_path, "loggers": _loggers}
    return dict(_flatten(eval(code, {**members(sys.modules[module]), **helpers})))


# The module that holds each generator, the function that seeds it, and its state.
GENERATORS: dict[str, tuple[str, str, Callable[[Any], Any]]] = {
    "@random": ("random", "seed", lambda random: hash(random.getstate()[1])),
    "@numpy.random": ("numpy.random", "seed", lambda random: Fingerprint(random.get_state(legacy=False)).digest),
    "@torch.random": ("torch", "manual_seed", lambda torch: hash(bytes(torch.get_rng_state().numpy()))),
}
_WHOLE_STATES: dict[str, tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = {
    "@random": (lambda random: random.getstate(), lambda random, state: random.setstate(state)),
    "@numpy.random": (lambda random: random.get_state(legacy=False), lambda random, state: random.set_state(state)),
    "@torch.random": (lambda torch: torch.get_rng_state(), lambda torch, state: torch.set_rng_state(state)),
}
_SEEDERS = {"set_seed", "seed_everything", "set_random_seed"}  # libraries' ways to seed them all


def _generator(name: str) -> Any:
    module, _, take = GENERATORS[name]
    try:
        return take(loaded(module))
    except AttributeError:
        return None


def _resolve(chain: list[str], namespace: dict[str, Any]) -> Iterator[Any]:
    """Yields what each part of a dotted name is, as far as modules and classes lead."""
    held: Any = namespace
    for name in chain:
        if name not in held:
            return
        yield held[name]
        held = members(held[name])


def _imports_itself(scan: Scan, module: str) -> bool:
    """Whether a function imports, for itself, that generator's library. No chain of global names shows its use."""
    return library_of(module) in scan.imports and (module != "numpy.random" or "random" in scan.words)


class Generators:
    """The global random generators. One that was never seeded is noise, and no state."""

    def __init__(self) -> None:
        self.states = {name: _generator(name) for name in GENERATORS}
        self.seeded: set[str] = set()
        self.drawn: set[str] = set()  # in this execution, before any seeding
        self.reseeded: set[str] = set()

    def before(self, scan: Scan, namespace: dict[str, Any]) -> None:
        for name, (module, seeder, _) in GENERATORS.items():
            if self.states[name] is None and module in sys.modules:
                self.states[name] = _generator(name)
            if name not in self.reseeded and self._seeds(scan, namespace, module, seeder):
                self._look(name)
                self.reseeded.add(name)

    @staticmethod
    def _seeds(scan: Scan, namespace: dict[str, Any], module: str, seeder: str) -> bool:
        if not _SEEDERS.isdisjoint(scan.words):
            return module in sys.modules
        if seeder in scan.words and _imports_itself(scan, module):
            return True
        for chain in scan.chains:
            if chain[0] not in namespace and ".".join(chain).replace("np.", "numpy.") == f"{module}.{seeder}":
                return True  # in a local module, whose imports are its own
            if chain[-1] == seeder:  # by its name too, as numpy loads numpy.random only when it is first used
                found = list(_resolve(chain, namespace))
                spelled = [
                    getattr(found[0], "__name__", "") if found and type(found[0]) is type(sys) else "",
                    *chain[1:],
                ]
                real = members(sys.modules.get(module)).get(seeder)
                if ".".join(spelled) == f"{module}.{seeder}" or (found and real is not None and found[-1] is real):
                    return True
        return False

    def _look(self, name: str) -> None:
        state, before = _generator(name), self.states[name]
        self.states[name] = state
        if state != before and before is not None and name not in self.reseeded:
            self.drawn.add(name)

    def save(self) -> SavedGenerators:
        whole = {name: _WHOLE_STATES[name][0](loaded(GENERATORS[name][0])) for name in self._loaded()}
        return whole, dict(self.states), set(self.seeded)

    def restore(self, saved: SavedGenerators) -> None:
        """One that was loaded only later gets new entropy, as it would at that import."""
        whole, self.seeded = saved[0], set(saved[2])
        for name in self._loaded():
            module = loaded(GENERATORS[name][0])
            _WHOLE_STATES[name][1](module, whole[name]) if name in whole else module.seed()
        self.states = {name: _generator(name) for name in GENERATORS}

    def seed(self, whole: Snapshot) -> None:
        """Gives some of them a whole state, as the running code's own doing."""
        for name, state in whole.items():
            _WHOLE_STATES[name][1](importlib.import_module(GENERATORS[name][0]), state)
            self.reseeded.add(name)

    def has_moved(self, saved: SavedGenerators) -> bool:
        return any(state is not None and state != self.states[name] for name, state in saved[1].items())

    def _loaded(self) -> list[str]:
        return [name for name, state in self.states.items() if state is not None]

    def after(self, may_seed: bool) -> tuple[set[str], dict[str, str]]:
        """Returns the generators drawn from, and the new states of the seeded ones that moved.

        With `may_seed`, code ran that was not followed, so a generator that moved may have been seeded.
        """
        for name in GENERATORS:
            self._look(name)
        self.seeded |= self.reseeded | (self.drawn if may_seed else set())
        drawn, moved = self.drawn, (self.drawn | self.reseeded) & self.seeded
        self.drawn, self.reseeded = set(), set()
        return drawn, {name: str(self.states[name]) for name in moved}


class Options:
    """The options of libraries, during one execution. Looking costs time, so it is done only where they may change."""

    def __init__(self) -> None:
        self.before: dict[str, Snapshot] = {}

    def watch(self, statement: Statement) -> None:
        names = statement.words | (statement.texts() if "get_ipython" in statement.words else set())
        words = {part for name in names if len(name) < 50 for part in name.lower().split("_")}
        unknown = statement.acts and any(map(libraries.is_unknown, statement.libraries))
        used = libraries.with_uses(statement.libraries) if statement.acts else set()
        for name, library, module, triggers, code in _families():
            named = not triggers.isdisjoint(words)
            if (named or unknown or ("*" in triggers and library in used)) and loaded(module):
                if name not in self.before:
                    self.before[name] = _take(module, code)
                if named and library in used:
                    statement.watched.add(library)

    def after(self) -> dict[str, Snapshot]:
        """Returns what has changed in each family, with the new values."""
        watched = [(name, module, code) for name, _, module, _, code in _families() if name in self.before]
        changes = {name: differences(self.before[name], _take(module, code)) for name, module, code in watched}
        return {name: changed for name, changed in changes.items() if changed}


def differences(before: Snapshot, after: Snapshot) -> Snapshot:
    return {key: after.get(key) for key in {*before, *after} if before.get(key) != after.get(key)}
