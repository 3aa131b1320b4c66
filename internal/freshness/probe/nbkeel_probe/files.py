"""Finds the files and environment variables that an execution used, and says how much of that it could not see."""

from __future__ import annotations

import os
import threading
import time
from typing import Any

from . import contents, effects, libraries, lookups, named, native, scans, world
from .environment import Environment
from .modules import LocalModules, ModuleUse
from .origin import is_local, working_folder
from .signatures import database_signature, signature
from .statement import Statement
from .variables import Variables

_HANDLES = 32
_LEVELS = {native.NONE: "", native.OPENS: "opens", native.LOOKS: "looks"}


class Files:
    EVENTS = frozenset({*world.EVENTS, lookups.GETENV})

    def __init__(self, variables: Variables, modules: LocalModules) -> None:
        self.variables, self.modules = variables, modules
        self.handles: dict[str, bool] = {}  # files that may still be open for writing, and whether named absolutely
        self.databases: dict[str, dict[str, bool]] = {}  # the same, by the variable or library that may have them open
        self.sqlite: set[str] = set()  # the databases that Python's own module has opened
        self.environment = Environment()
        self.busy: set[int] = set()  # the threads that are noting an event
        lookups.install()
        self.begin()

    def begin(self) -> None:
        self.world = world.World()
        self.environment.begin()
        self.module_use = ModuleUse()
        self.level, self.may_write = native.NONE, False
        self.statements: list[Statement] = []
        self.names: set[str] = set()  # that may be paths
        self.began = time.time()
        self.processes = effects.processes_started()

    def event(self, name: str, arguments: tuple[Any, ...]) -> None:
        thread = threading.get_ident()
        if thread not in self.busy:  # what it takes to note an event raises others
            self.busy.add(thread)
            try:
                self._event(name, arguments)
            finally:
                self.busy.discard(thread)

    def _event(self, name: str, arguments: tuple[Any, ...]) -> None:
        if name == lookups.GETENV:
            self.environment.looked_up(*arguments)
            return
        started = len(self.world.commands)
        world.EVENTS[name](self.world, *arguments)
        for command in self.world.commands[started:]:
            self._starting(command)

    def statement(self, statement: Statement) -> None:
        self.module_use.add(statement)
        if not statement.acts:
            return
        self.statements.append(statement)
        self.world.words |= statement.words
        self.world.strings.update(*(code.scan.strings for code in statement.codes))
        holders = self._holders(statement)
        if holders:
            self.world.watch(self.handles)
        for holder in holders & self.databases.keys():
            for path, absolute in self.databases[holder].items():
                self.world.use_database(path, absolute)
        words = native.words_of(statement)
        level = native.of_libraries(words, statement.libraries)
        if self._has_child(statement):
            level, self.may_write = native.LOOKS, True
        if level or "sqlite3" in statement.libraries:
            self.may_write |= native.may_write(words, statement.libraries)
            self._name_paths(statement, level)

    def _name_paths(self, statement: Statement, level: int) -> None:
        texts = named.texts(statement)
        if native.may_connect(statement, texts) and not self._reads_files(statement):
            for name in filter(named.is_path, named.candidates(texts)):
                self.world.use_database(os.path.abspath(name), os.path.isabs(name))
        if level:
            self._doubt(native.LOOKS if native.catches(statement) else level, named.candidates(texts))

    @staticmethod
    def _reads_files(statement: Statement) -> bool:
        return any(word.startswith(("read_", "scan_")) and "sql" not in word for word in statement.words)

    def _doubt(self, level: int, names: set[str]) -> None:
        self.level = max(self.level, level)
        for name in filter(named.is_path, names - self.names):
            self.world.suspect(name, even_absent=level == native.LOOKS and named.is_far_file(name))
        self.names |= names

    def _starting(self, given: Any) -> None:
        commands = native.commands(given)
        self.may_write = True
        self._doubt(native.LOOKS if commands is None else native.OPENS, self._texts())
        for command in commands or ():
            self._doubt(native.of_command(command), named.candidates(set(command[1:])))
            if native.is_python(command):
                self.world.imported_from.update(os.path.abspath(os.path.dirname(word)) for word in command[1:2])
            elif command[0] not in ("echo", "printf"):
                self._name_arguments(command)

    def _name_arguments(self, command: list[str]) -> None:
        """A missing file is noted by name only if the cell spells that out, as a value must not get into a stamp."""
        self.names.update([named.HERE] if command[0] in ("ls", "grep") else [])
        spelt = " ".join(self.statements[-1].codes[0].scan.strings) if self.statements else ""
        for word in command[1:]:
            if word[:1] in "-<>" or len(word) >= 300 or not word.isprintable():
                continue
            path, is_plain = os.path.expanduser(word), native.of_command(command) == native.OPENS
            self.world.suspect(path, even_absent=is_plain and word in spelt and "*" not in word)
            if word not in spelt and signature(path) == "absent":
                self.level = native.LOOKS

    def _texts(self) -> set[str]:
        return named.candidates(named.texts(self.statements[-1])) if self.statements else set()

    def _has_child(self, statement: Statement) -> bool:
        """Whether it may talk to a program that an earlier cell started."""
        values = (statement.namespace.get(name) for name in statement.names)
        return any("Popen" in reach.calls and reach.objects for reach in statement.reaches) or any(
            type(value).__name__ == "Process" for value in values
        )

    def _holders(self, statement: Statement) -> set[str]:
        """The variables and libraries of a statement that may have a file open."""
        entries = self.variables.entries
        names = (statement.names | statement.codes[0].scan.stores) & entries.keys()
        return {name for name in names if entries[name].print.opaque} | {
            "@" + name
            for name in statement.libraries
            if is_local(name) or libraries.is_unknown(name) or libraries.field(name, "stateful") == ".*"
        }

    def _note_workers(self) -> None:
        started = effects.processes_started() != self.processes
        if started or effects.has_workers():
            for statement in self.statements:
                if native.uses_pool(statement) and (started or native.hands_over(statement)):
                    self.may_write = True
                    self._doubt(native.in_workers(statement), named.candidates(named.texts(statement)))

    def _remember_open(self, files: list[dict[str, Any]]) -> None:
        for file in files:
            if file["use"] in ("write", "append", "database"):
                self.handles.pop(file["path"], None)
                self.handles[file["path"]] = file["absolute"]
        self.handles = dict(list(self.handles.items())[-_HANDLES:])
        databases = {file["path"]: file["absolute"] for file in files if file["use"] == "database"}
        for statement in self.statements:
            bound = statement.codes[0].scan.stores
            for name in bound:
                self.databases.pop(name, None)
            for holder in self._holders(statement) | bound if databases else ():
                if self._may_keep(holder, statement):
                    self.databases[holder] = {**self.databases.get(holder, {}), **databases}

    @staticmethod
    def _may_keep(holder: str, statement: Statement) -> bool:
        """A described library has only those databases open that were given to its default connection."""
        is_described = holder.startswith("@") and libraries.is_described(holder[1:])
        return not is_described or native.may_attach(statement, named.texts(statement))

    def _contents(self, files: list[dict[str, Any]]) -> list[dict[str, str]]:
        found = []
        self.sqlite |= self.world.sqlite
        for path, before in ((file["path"], file["signature"]) for file in files if file["use"] == "database"):
            if database_signature(path) not in (before, "absent") and self.statements:
                values = list(self.statements[0].namespace.values())
                content = contents.of_database(path, values, by_sqlite3=path in self.sqlite)
                found += [{"path": path, **content}] if content else []
        return found

    def end(self, uses_local: bool) -> dict[str, Any]:
        """Returns its part of the facts."""
        self._note_workers()
        for statement in filter(scans.may_keep_lazy_frame, self.statements):
            for path, use in scans.uses(named.texts(statement)):
                self.world.note(path, use)
        for words, imports in self.modules.ran_on_import():
            level = native.of_libraries(words, set(map(libraries.owner, imports)))
            self._doubt(level, named.candidates(words) if level else set())
        files = self.world.report(self.may_write)
        self._remember_open(files)
        trees = [
            {"path": os.path.abspath(t), "use": "tree", "absolute": os.path.isabs(t)} for t in named.trees(self.names)
        ]
        loaded, self.modules.unreported = self.modules.unreported, []
        return {
            "files": files + (list(self.modules.loaded.values()) if uses_local else []),
            "databases": self._contents(files),
            "cwd": working_folder(),
            "folders": sorted(self.world.folders),
            "checked_results": self.world.checked_results(),
            "modules": loaded,
            "module_use": self.module_use.report() if uses_local else None,
            "effects": sorted(self.world.effects),
            "environment": self.environment.report(self.world.words),
            "native": {
                "level": _LEVELS[self.level],
                "may_write": self.may_write,
                "began": self.began,
                "trees": trees,
                "imported_from": sorted(self.world.imported_from | {working_folder()}),
            },
        }
