"""Finds the files that an execution used."""

from __future__ import annotations

import re
from typing import Any

from . import world
from .modules import LocalModules
from .statement import Statement
from .variables import Variables

_NATIVE_READERS = frozenset(
    "polars pyarrow duckdb h5py tables netCDF4 xarray cv2 geopandas rasterio xgboost lightgbm torch".split()
)
_FILE_WORDS = re.compile(
    r"(read|scan|load|to|write|sink)_\w+|exists|isfile|is_file|getsize|system|getoutput|subprocess"
)
_HANDLES = 32
_CHECKS = frozenset({"exists", "isfile", "is_file"})


class Files:
    EVENTS = frozenset(world.EVENTS)

    def __init__(self, variables: Variables, modules: LocalModules) -> None:
        self.variables, self.modules = variables, modules
        self.handles: dict[str, bool] = {}  # files that may still be open for writing, and whether named absolutely
        self.world = world.World()

    def begin(self) -> None:
        self.world = world.World()

    def event(self, name: str, arguments: tuple[Any, ...]) -> None:
        world.EVENTS[name](self.world, *arguments)

    def statement(self, statement: Statement) -> None:
        scans, names, entries = statement.scans, statement.names, self.variables.entries
        if any(entries[name].print.opaque for name in names & entries.keys()):
            self.world.watch(self.handles)
        native = not _NATIVE_READERS.isdisjoint(statement.libraries)
        if native or any(_FILE_WORDS.fullmatch(word) for scan in scans for word in scan.words):
            values = [statement.namespace[name] for name in names]
            held = {
                str(value) for value in values if type(value) is str or type(value).__module__.startswith("pathlib")
            }
            texts = held.union(*(scan.strings for scan in scans))
            checks = any(not _CHECKS.isdisjoint(scan.words) for scan in scans)
            self.world.suspect(texts | world.joined(texts, with_gaps=native), even_absent=checks)

    def end(self, uses_local: bool) -> dict[str, Any]:
        """Returns its part of the facts."""
        files = self.world.report()
        for file in files:
            if file["use"] in ("write", "append", "database"):
                self.handles.pop(file["path"], None)
                self.handles[file["path"]] = file["absolute"]
        self.handles = dict(list(self.handles.items())[-_HANDLES:])
        loaded, self.modules.unreported = self.modules.unreported, []
        return {
            "files": files + (list(self.modules.loaded.values()) if uses_local else []),
            "cwd": world.working_folder(),
            "folders": sorted(self.world.folders),
            "modules": loaded,
            "effects": sorted(self.world.effects),
        }
