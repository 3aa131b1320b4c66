"""Watches what lives outside the variables: random generators, options, the environment, patched modules.

Each is reported under a name that starts with @, as if it were a variable.
"""

from __future__ import annotations

import os
import re
import sys
import types
from typing import Any, Callable, Dict, Iterator

from .bytecode import Scan
from .fingerprint import Fingerprint
from .origin import is_users, library_of, loaded, members, module_of
from .reach import address

Snapshot = Dict[str, Any]


def _flatten(options: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in dict.items(options):
        if type(value) is dict:
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", repr(value)


def _pandas(config: Any, display: bool) -> Snapshot:
    options = getattr(config, "_global_config", {})
    return {key: value for key, value in _flatten(options) if key.startswith(("display.", "styler.")) == display}


def _formats(ipython: Any) -> Snapshot:
    shell = ipython.get_ipython()
    formatters = shell.display_formatter.formatters
    return {
        "precision": formatters["text/plain"].float_format,
        "init_printing": [repr(formatters[kind].type_printers.get(float)) for kind in ("text/plain", "text/latex")],
        "ast_node_interactivity": shell.ast_node_interactivity,
    }


def _search_path(_: Any) -> Snapshot:
    """By the last word of each folder, which the code likely spells. A folder added again is no change."""
    folders: Snapshot = {}
    for folder in sorted(set(map(str, sys.path))):
        folders.setdefault("path." + ["path", *re.findall(r"\w+", folder)][-1], []).append(folder)
    return folders


def _loggers(logging: Any) -> Snapshot:
    root = logging.root
    found = {"root.basicConfig": (root.level, len(root.handlers)), "disable": root.manager.disable}
    for name, logger in list(root.manager.loggerDict.items()):
        handlers = [h for h in getattr(logger, "handlers", ()) if not isinstance(h, logging.NullHandler)]
        found[f"{name}.setLevel"] = getattr(logger, "level", 0) or None
        found[f"{name}.addHandler"] = len(handlers) or None
    return found


def _family(
    module: str, words: str, take: Callable[[Any], Snapshot]
) -> tuple[str, set[str], Callable[[Any], Snapshot]]:
    return module, set(words.split()), take


# Looking costs time, so each is looked at only round code that has one of its words in a name.
_OPTIONS = {
    "@pandas": _family("pandas._config.config", "option options", lambda config: _pandas(config, False)),
    "@pandas.display": _family("pandas._config.config", "option options eng", lambda config: _pandas(config, True)),
    "@numpy": _family("numpy", "seterr", lambda numpy: numpy.geterr()),
    "@numpy.display": _family("numpy", "printoptions ipython", lambda numpy: dict(_flatten(numpy.get_printoptions()))),
    "@matplotlib": _family(
        "matplotlib",
        "rc rcparams rcdefaults style use set theme xkcd reset",
        lambda mpl: {k: v for k, v in _flatten(mpl.rcParams) if not k.startswith(("backend", "interactive"))},
    ),
    "@sklearn": _family("sklearn", "config", lambda sklearn: dict(_flatten(sklearn.get_config()))),
    "@decimal": _family(
        "decimal", "getcontext setcontext", lambda d: {"prec": d.getcontext().prec, "rounding": d.getcontext().rounding}
    ),
    "@display": _family("IPython", "ipython printing interactivity", _formats),
    "@environ": _family("os", "environ dotenv env", lambda _: dict(os.environ)),
    "@cwd": _family("os", "chdir ipython", lambda _: {"chdir": os.getcwd()}),
    "@sys": _family("sys", "sys", _search_path),
    "@logging": _family("logging", "basicconfig setlevel addhandler removehandler dictconfig disable", _loggers),
}

# The module that holds each generator, the function that seeds it, and its state.
_GENERATORS: dict[str, tuple[str, str, Callable[[Any], Any]]] = {
    "@random": ("random", "seed", lambda random: hash(random.getstate())),
    "@numpy.random": ("numpy.random", "seed", lambda random: Fingerprint(random.get_state(legacy=False)).digest),
    "@torch.random": ("torch", "manual_seed", lambda torch: hash(bytes(torch.get_rng_state().numpy()))),
}
_MUTATORS = frozenset("append extend insert remove pop clear update add discard setdefault".split())
_SEEDERS = {"set_seed", "seed_everything", "set_random_seed"}  # libraries' ways to seed them all


def _generator(name: str) -> Any:
    module, _, take = _GENERATORS[name]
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
        self.states = {name: _generator(name) for name in _GENERATORS}
        self.seeded: set[str] = set()
        self.drawn: set[str] = set()  # in this execution, before any seeding
        self.reseeded: set[str] = set()

    def before(self, scan: Scan, namespace: dict[str, Any]) -> None:
        for name, (module, seeder, _) in _GENERATORS.items():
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

    def after(self, may_seed: bool) -> tuple[set[str], dict[str, str]]:
        """Returns the generators drawn from, and the new states of the seeded ones that moved.

        With `may_seed`, code ran that was not followed, so a generator that moved may have been seeded.
        """
        for name in _GENERATORS:
            self._look(name)
        self.seeded |= self.reseeded | (self.drawn if may_seed else set())
        drawn, moved = self.drawn, (self.drawn | self.reseeded) & self.seeded
        self.drawn, self.reseeded = set(), set()
        return drawn, {name: str(self.states[name]) for name in moved}


class Settings:
    """The options and patches of libraries, during one execution."""

    def __init__(self) -> None:
        self.options: dict[str, Snapshot] = {}
        self.patches: dict[tuple[str, str], tuple[Any, int]] = {}
        self.tables: dict[tuple[str, str], tuple[Any, Any]] = {}

    def watch_options(self, names: set[str]) -> None:
        words = {part for name in names if len(name) < 50 for part in name.lower().split("_")}
        for family, (module, triggers, take) in _OPTIONS.items():
            if family not in self.options and not triggers.isdisjoint(words) and loaded(module):
                self.options[family] = take(sys.modules[module])

    def before(self, scan: Scan, namespace: dict[str, Any]) -> None:
        self.watch_options(scan.words | (scan.strings if "get_ipython" in scan.words else set()))
        if scan.assigns or not _MUTATORS.isdisjoint(scan.attributes):
            self._watch_tables(scan, namespace)
        keys = scan.assigned | (scan.strings if "setattr" in scan.words else set())
        for owner in (found for chain in scan.chains if keys for found in _resolve(chain, namespace)):
            if issubclass(type(owner), (types.ModuleType, type)):
                is_class = issubclass(type(owner), type)
                name = type.__getattribute__(owner, "__name__") if is_class else members(owner).get("__name__")
                module = module_of(owner) if is_class else name
                for key in () if is_users(module) else keys:
                    place = "@" + library_of(module), f"{name}.{key}"
                    self.patches.setdefault(place, (owner, address(members(owner).get(key))))

    def _watch_tables(self, scan: Scan, namespace: dict[str, Any]) -> None:
        """Remembers the libraries' own lists and dicts that the code names."""
        for chain in scan.chains:
            found = list(_resolve(chain, namespace))
            for owner, key, table in zip(found, chain[1:], found[1:]):
                if type(owner) is types.ModuleType and type(table) in (list, dict, set) and len(table) < 1000:
                    place = "@" + library_of(owner.__name__), f"{owner.__name__}.{key}"
                    if place[1] not in ("sys.path", "sys.modules") and not is_users(owner.__name__):
                        self.tables.setdefault(place, (table, table.copy()))

    def patched(self) -> Iterator[tuple[str, Any]]:
        """Yields the name and the new value of each attribute that was replaced."""
        for (_, key), (owner, before) in self.patches.items():
            attribute = key.rpartition(".")[2]
            if address(members(owner).get(attribute)) != before:
                yield attribute, members(owner).get(attribute)

    def after(self) -> dict[str, Snapshot]:
        """Returns what has changed in each family, with the new values."""
        changes: dict[str, Snapshot] = {}
        for family, before in self.options.items():
            module, _, take = _OPTIONS[family]
            changes[family] = differences(before, take(sys.modules[module]))
        for (family, key), (owner, before_address) in self.patches.items():
            now = members(owner).get(key.rpartition(".")[2])
            if address(now) != before_address:
                changes.setdefault(family, {})[key] = Fingerprint(now).digest
        for (family, key), (table, copied) in self.tables.items():
            if _addresses(table) != _addresses(copied):
                changes.setdefault(family, {})[key] = Fingerprint(table).digest
        return {family: changed for family, changed in changes.items() if changed}


def _addresses(table: Any) -> list[int]:
    """Compares by identity, as == may run the user's code."""
    found = list(map(address, [*table, *table.values()] if type(table) is dict else table))
    return sorted(found) if type(table) is set else found


def differences(before: Snapshot, after: Snapshot) -> Snapshot:
    return {key: after.get(key) for key in {*before, *after} if before.get(key) != after.get(key)}
