"""Follows each execution statement by statement, and reports what it read and changed.

IPython executes a cell one statement at a time, and each raises an audit event with its code just
before it runs. So does code that a magic or exec() runs. Nothing is rewritten or wrapped.
"""

from __future__ import annotations

import copy
import functools
import os
import re
import sys
from types import CodeType
from typing import Any

from . import effects, libraries, modules, world
from .bytecode import Scan
from .figures import Figures
from .fingerprint import Fingerprint
from .frames import Frames
from .origin import is_local, library_of, module_of
from .reach import Reach, address
from .state import Generators, Settings
from .variables import Variables


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LOOKERS = _words(
    "head tail shape describe info columns dtypes dtype index size ndim nbytes empty loc iloc at iat sum mean median "
    "min max std var count nunique unique value_counts isna isnull notna notnull any all memory_usage groupby corr "
    "quantile round keys items get T schema height width nlargest nsmallest sort_values to_string tolist name"
)
_LOOKING_BUILTINS = _words("print len display repr str type round min max sum abs int float list sorted isinstance")
_COUNTERS = _words("range enumerate zip sorted reversed list len")
_NATIVE_READERS = _words(
    "polars pyarrow duckdb h5py tables netCDF4 xarray cv2 geopandas rasterio xgboost lightgbm torch"
)
_FILE_WORDS = re.compile(
    r"(read|scan|load|to|write|sink)_\w+|exists|isfile|is_file|getsize|system|getoutput|subprocess"
)
_NAMES_IN_TEXT = re.compile(r"(?:@|\b(?:from|join)\s+)(\w+)", re.IGNORECASE)
_SEEDING = _words("seed manual_seed set_seed")
_CONFIGURED = _words("numpy pandas matplotlib seaborn sklearn decimal logging")
_HANDLES = 32
_CHECKS = _words("exists isfile is_file")
_WORD = re.compile(r"\w+")
_INTERPRETERS = _words("query eval evaluate sql execute run_cell_magic")  # of text that may name variables
_HISTORY = re.compile(r"_{1,3}|_\d+|Out|In|_[io]h")
_TO_TEXT = _words("str repr format to_string to_html to_latex to_markdown array2string")
_PLOTS = _words("plot hist boxplot scatter_matrix")


@functools.lru_cache(maxsize=4096)
def _scan_function(code: CodeType) -> Scan:
    return Scan(code, top_level=False, called=True)


class Run:
    """What one execution has done so far."""

    def __init__(self, restraint: effects.Restraint) -> None:
        self.read: set[str] = set()
        self.handled: set[str] = set()
        self.bound: set[str] = set()
        self.unsure: set[str] = set()  # names that are stored on some paths only
        self.last_bound: set[str] = set()  # by the latest statement, which may yet fail
        self.words: set[str] = set()
        self.imports: set[str] = set()
        self.taken: set[tuple[str, str]] = set()
        self.libraries: set[str] = set()
        self.reaches: dict[tuple[str, int], Reach] = {}
        self.world = world.World()
        self.effects = effects.Effects(restraint)
        self.settings = Settings()
        self.states: dict[str, str] = {}  # that the probe's own magics have set, with their fingerprints
        self.blind = ""  # why the report can't be trusted


class Tracker:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.namespace: dict[str, Any] = shell.user_ns
        self.variables = Variables(shell)
        self.generators = Generators()
        self.figures = Figures()
        self.frames = Frames(shell, self.variables)
        self.patches: dict[str, Reach] = {}  # what cells have put into libraries, by attribute
        self.modules = modules.LocalModules()
        self.handles: dict[str, bool] = {}  # files that may still be open for writing, and whether named absolutely
        self.run: Run | None = None
        self.restraint = effects.Restraint()
        self.pid = os.getpid()
        watched = {"exec", *world.EVENTS, *effects.EVENTS}

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in watched:
                self._observe(event, arguments)

        sys.addaudithook(audit)

    def _observe(self, event: str, arguments: tuple[Any, ...]) -> None:
        run = self.run
        if run is None or os.getpid() != self.pid:
            return
        try:
            if event in effects.EVENTS:
                effects.EVENTS[event](run.effects, *arguments)
            if event in world.EVENTS:
                world.EVENTS[event](run.world, *arguments)
            if event == "exec" and type(arguments[0]) is CodeType:
                self._executing(run, arguments[0], sys._getframe(2))
        except Exception as error:
            run.blind = f"nbkeel's probe failed ({type(error).__name__}: {error})"
            run.effects.undescribed.add("code that could not be followed")

    def _executing(self, run: Run, code: CodeType, caller: Any) -> None:
        owner = library_of(caller.f_globals.get("__name__"))
        if "importlib" in owner:
            self.modules.executed(code)
        elif owner in ("IPython", "cProfile") or caller.f_globals is self.namespace:
            in_namespace = caller.f_code.co_name == "run_code" or code.co_filename.startswith("<timed ")
            self.run = None  # the probe's own doings are not the cell's
            try:
                self._statement(run, Scan(code, top_level=True, called=not in_namespace), in_namespace)
            finally:
                self.run = run

    def _statement(self, run: Run, scan: Scan, in_namespace: bool) -> None:
        self._catch_up(run)
        run.bound |= {name for name in run.unsure if self.variables.has_moved(name)}
        scans = [scan]
        names: set[str] = set()
        reached: list[Reach] = []
        seen: set[tuple[CodeType, bool]] = set()
        for current in scans:  # grows, with the functions that the statement may call
            loads = self._take(run, current, scan.looped if current is not scan else set())
            reaches = [self._reach(run, name) for name in loads - names]
            for reach in reaches + [self.patches[name] for name in current.attributes & self.patches.keys()]:
                run.libraries |= reach.libraries
                reached.append(reach)
                for code, own in reach.functions - seen:
                    scans.append(_scan_function(code) if own else _without_names(_scan_function(code)))
                seen |= reach.functions
            names |= loads
        if any(map(is_local, run.libraries)):
            run.words |= self.modules.words
            run.libraries |= self.modules.words & _CONFIGURED
            run.settings.watch_options(self.modules.words)
        if len(scans) > 1 or not self._only_looks(run, scan):
            run.handled |= names | self._sources(run, names)
        self._suspect_files(run, scans, names)
        self._suspect_effects(run, scans, names, reached)
        self.frames.before(scans, names)
        binds = scan.binds if self._goes_round(scan) else scan.binds_without_loops
        run.last_bound = binds - run.bound if in_namespace else set()
        run.bound |= run.last_bound
        run.unsure |= set().union(*(s.stores for s in scans)) - run.bound
        run.reaches = {key: reach for key, reach in run.reaches.items() if not scan.assigns or reach.partial}

    def _catch_up(self, run: Run) -> None:
        """Notes what only shows once an import has run."""
        self.modules.settle()
        for module, name in [taken for taken in run.taken if taken[1] == "*"]:
            run.taken.remove((module, name))
            run.bound |= modules.starred(module, self.namespace)

    def _sources(self, run: Run, names: set[str]) -> set[str]:
        """The variables, so far only looked at, that those which the cell has bound may be parts of."""
        parts = set().union(
            *(self._reach(run, name).parts for name in names if name in run.bound or name in run.unsure)
        )
        looked_at = (run.read - run.handled) & self.variables.entries.keys() if parts else ()
        reaches = {name: self.variables.entries[name].reach for name in looked_at}
        return {name for name, reach in reaches.items() if reach.partial or not reach.parts.isdisjoint(parts)}

    def _goes_round(self, scan: Scan) -> bool:
        """Whether a statement is, by the look of it, a loop over something that is not empty."""
        return scan.loop_over is not None and all(
            _has_items(self.namespace[name]) if name in self.namespace else name in _COUNTERS for name in scan.loop_over
        )

    def _take(self, run: Run, scan: Scan, bound_by_caller: set[str]) -> set[str]:
        """Notes what some code reads, and returns the variables that it uses."""
        named = self._named(scan)
        # A function that a loop calls usually finds the loop's variable already bound.
        used = (scan.reads | named) - bound_by_caller
        run.read |= used - run.bound
        self.variables.meet(used - run.bound)
        run.words |= scan.words
        run.imports |= scan.imports
        run.taken |= scan.taken
        run.settings.before(scan, self.namespace)
        self.figures.before(scan)
        self.generators.before(scan, self.namespace)
        return used & self.namespace.keys()

    def _named(self, scan: Scan) -> set[str]:
        """The variables that code reaches by other means than loading their names."""
        magics = scan.strings if "get_ipython" in scan.words else set()
        if scan.lists_names or not magics.isdisjoint(("who", "whos", "who_ls")):
            return {"@variables", *self.variables.entries, *self.variables.older}
        if not magics.isdisjoint(("pinfo", "pinfo2")):
            return {text.partition(".")[0] for text in magics} & self.namespace.keys()
        if scan.words.isdisjoint(_INTERPRETERS):
            return set()
        held = [self.namespace.get(name) for name in scan.loads]
        texts = [*scan.strings, *(value[:10_000] for value in held if type(value) is str)]
        known = self.variables.entries.keys() | self.variables.older
        pattern = _NAMES_IN_TEXT if scan.attributes.isdisjoint(("eval", "evaluate")) else _WORD
        return {name for text in texts for name in pattern.findall(text)} & known

    def _reach(self, run: Run, name: str) -> Reach:
        if name not in run.bound and name not in run.unsure and name in self.variables.entries:
            return self.variables.entries[name].reach
        key = name, address(self.namespace[name])
        if key not in run.reaches:
            run.reaches[key] = Reach(None if _HISTORY.fullmatch(name) else self.namespace[name], self.namespace, 300)
        return run.reaches[key]

    def _only_looks(self, run: Run, scan: Scan) -> bool:
        if scan.assigns or not scan.attributes <= _LOOKERS or not scan.strings.isdisjoint(("inplace", "out")):
            return False
        return all(
            self._reach(run, name).plain and not callable(self.namespace[name])
            if name in self.namespace
            else name in _LOOKING_BUILTINS
            for name in scan.loads
        )

    def _suspect_files(self, run: Run, scans: list[Scan], names: set[str]) -> None:
        if any(self.variables.entries[name].print.opaque for name in names & self.variables.entries.keys()):
            run.world.watch(self.handles)
        native = not _NATIVE_READERS.isdisjoint(run.libraries)
        if native or any(_FILE_WORDS.fullmatch(word) for scan in scans for word in scan.words):
            values = [self.namespace[name] for name in names]
            held = {
                str(value) for value in values if type(value) is str or type(value).__module__.startswith("pathlib")
            }
            texts = held.union(*(scan.strings for scan in scans))
            checks = any(not _CHECKS.isdisjoint(scan.words) for scan in scans)
            run.world.suspect(texts | world.joined(texts, with_gaps=native), even_absent=checks)

    def _suspect_effects(self, run: Run, scans: list[Scan], names: set[str], reached: list[Reach]) -> None:
        if scans[0].loads:  # or else it only imports or defines
            words = set().union(*(scan.words for scan in scans), *(reach.calls for reach in reached))
            used = set().union(*(reach.libraries for reach in reached), *map(_imports_to_use, scans))
            texts = set().union(*(scan.strings for scan in scans))
            texts.update(self.namespace[name][:10_000] for name in names if type(self.namespace[name]) is str)
            if "get_ipython" in words:
                used |= libraries.of_magics(self.shell, texts)
            run.effects.statement(words, used, texts)

    def restrain(self, shell: Any, what: str) -> None:
        """Stops all outside effects from now on, those that come through the objects that are now held, or none."""
        entries = self.variables.entries if what == "objects" else {}
        objects = {part: name for name, entry in entries.items() for part in entry.reach.objects}
        self.restraint = effects.Restraint(everything=what == "all", objects=objects)

    def begin(self) -> None:
        self.frames.begin()
        self.run = Run(self.restraint)

    def turn_to_text(self, expressions: list[str]) -> None:
        """Is told by a magic which values it is about to format."""
        run, self.run = self.run, None
        try:
            if run and expressions:
                code = compile(", ".join(expressions), "<prompt>", "eval")
                self._statement(run, Scan(code, top_level=True, called=False), in_namespace=False)
                run.words.add("format")
        finally:
            self.run = run

    def read_state(self, name: str) -> None:
        if self.run and name not in self.run.states:
            self.run.read.add(name)

    def set_state(self, name: str, fingerprint: str) -> None:
        if self.run:
            self.run.states[name] = fingerprint

    def end(self, failed: bool) -> dict[str, Any]:
        run, self.run = self.run or Run(self.restraint), None
        self._catch_up(run)
        objects = self.variables.objects(run.read)
        bound = run.bound - run.last_bound if failed else run.bound
        written, deleted = self.variables.update(run.read, run.handled, bound, run.unsure - bound)
        if any(_HISTORY.fullmatch(name) for name in run.read):
            run.blind = run.blind or "it read IPython's history of results"
            run.effects.undescribed.add("IPython's history of results")
        imported = {name for name in run.imports if name in sys.modules}
        run.libraries |= {library_of(module) for module, name in run.taken if modules.is_data(module, name)}
        uses_local = any(map(is_local, run.libraries | imported))
        drawn, moved = self.generators.after(may_seed=uses_local and not _SEEDING.isdisjoint(self.modules.words))
        changed = [self.variables.entries[w["name"]] for w in written if w["how"] == "changed"]
        touches_local = uses_local or any(self.modules.holds(entry.reach.parts) for entry in changed)
        files = run.world.report()
        figure_read, figure_written = self.figures.after(_plots(run))
        self._remember_handles(files)
        loaded, self.modules.unreported = self.modules.unreported, []
        if loaded or uses_local:
            run.effects.local_code(self.modules.words, self.modules.imports)
        return {
            "blind": run.blind,
            "reads": sorted((run.read | drawn | figure_read | self._state_read(run, files, uses_local)) - {"__name__"}),
            "display_reads": self._display_read(run),
            "to_text": not _TO_TEXT.isdisjoint(run.words),
            "writes": written + figure_written + self._state_written(run, moved, touches_local),
            "deletes": deleted,
            "frames": self.frames.end(written, deleted),
            "files": files + (list(self.modules.loaded.values()) if uses_local else []),
            "cwd": world.working_folder(),
            "folders": sorted(run.world.folders),
            "modules": loaded,
            "effects": sorted(run.world.effects | ({"random"} if drawn - self.generators.seeded else set())),
            "outside": run.effects.report(files),
            "objects": objects,
            "packages": list(filter(None, map(modules.package, sorted(imported)))),
        }

    def _remember_handles(self, files: list[dict[str, Any]]) -> None:
        for file in files:
            if file["use"] in ("write", "append", "database"):
                self.handles.pop(file["path"], None)
                self.handles[file["path"]] = file["absolute"]
        self.handles = dict(list(self.handles.items())[-_HANDLES:])

    def _state_read(self, run: Run, files: list[dict[str, Any]], uses_local: bool) -> set[str]:
        libraries = {name for name in run.libraries if name and not name.startswith("_") and not is_local(name)}
        if _plots(run):
            libraries.add("matplotlib")
        read = {"@" + name for name in libraries - {"builtins", "random", "IPython", "ipykernel"}}
        if "subprocess" in run.world.effects or not run.words.isdisjoint(("environ", "getenv", "expandvars")):
            read.add("@environ")
        if "subprocess" in run.world.effects or "getcwd" in run.words or any(not f["absolute"] for f in files):
            read.add("@cwd")
        if any(map(is_local, run.imports)):
            read.add("@sys")
        return read | ({"@modules"} if uses_local and any(map(is_local, run.libraries)) else set())

    @staticmethod
    def _display_read(run: Run) -> list[str]:
        return ["@display", *(f"@{name}.display" for name in ("numpy", "pandas") if name in run.libraries)]

    def _state_written(self, run: Run, moved: dict[str, str], uses_local: bool) -> list[dict[str, Any]]:
        written: list[dict[str, Any]] = [
            {"name": n, "how": "bound", "fingerprint": state} for n, state in {**moved, **run.states}.items()
        ]
        for attribute, value in run.settings.patched():
            self.patches[attribute] = Reach(value, self.namespace, 300)
        for name, changes in run.settings.after().items():
            digest = Fingerprint(sorted(changes.items())).digest
            written.append({"name": name, "how": "set", "keys": sorted(changes), "fingerprint": digest})
        if uses_local and self.modules.changes():
            written.append(
                {"name": "@modules", "how": "changed", "fingerprint": Fingerprint(self.modules.globals).digest}
            )
        return written


def _imports_to_use(scan: Scan) -> set[str]:
    """The libraries that code imports and goes on to use, which no variable shows beforehand."""
    return scan.imports if scan.code.co_name != "<module>" or scan.attributes or scan.loads & scan.stores else set()


def _plots(run: Run) -> bool:
    return not run.libraries.isdisjoint(("matplotlib", "seaborn")) or not _PLOTS.isdisjoint(run.words)


def _has_items(value: Any) -> bool:
    kind = type(value)
    if kind is int:
        return bool(value > 0)
    if module_of(kind).startswith(("numpy", "pandas")) and kind.__name__ in ("ndarray", "DataFrame", "Series", "Index"):
        return bool(value.size)
    return kind in (list, tuple, dict, set, str, range) and bool(value)


def _without_names(scan: Scan) -> Scan:
    """The globals of a function from a module are not the notebook's."""
    other = copy.copy(scan)
    other.loads, other.reads, other.stores, other.lists_names = set(), set(), set(), False
    other.chains = [chain for chain in scan.chains if chain[-1].endswith("seed")]
    return other
