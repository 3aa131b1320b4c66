"""Follows each execution statement by statement, and reports what it read and changed.

IPython executes a cell one statement at a time, and each raises audit events with its syntax tree and its code just
before it runs. So does code that a magic or exec() runs. Nothing is rewritten or wrapped.
"""

from __future__ import annotations

import os
import sys
import time
from types import CodeType
from typing import Any

from . import access, background, effects, large, libraries, links, modules, observers, state
from .bytecode import Scan
from .columns import copies_on_write
from .figures import Figures
from .files import Files
from .fingerprint import Fingerprint
from .follower import Follower
from .frames import Frames
from .hidden import Hidden
from .keeping import Keeper
from .origin import is_local, is_standard, library_of, module_of
from .outbox import Outbox
from .run import HISTORY, Run
from .statement import Code, Statement
from .trial import Trials
from .variables import Uses, Variables


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LOOKERS = _words(
    "head tail shape describe info columns dtypes dtype index size ndim nbytes empty loc iloc at iat sum mean median "
    "min max std var count nunique unique value_counts isna isnull notna notnull any all memory_usage groupby corr "
    "quantile round keys items get T schema height width nlargest nsmallest sort_values to_string tolist name"
)
_LOOKING_BUILTINS = _words("print len display repr str type round min max sum abs int float list sorted isinstance")
_COUNTERS = _words("range enumerate zip sorted reversed list len")
_SEEDING = _words("seed manual_seed set_seed")
_TO_TEXT = _words("str repr format to_string to_html to_latex to_markdown array2string")
_PLOTS = _words("plot hist boxplot scatter_matrix")
_SOURCE = _words("getsource getsourcelines findsource co_firstlineno f_lineno tb_lineno traceback linecache dis")
_READ_ENVIRONMENT = _words("os time datetime locale tempfile pathlib getpass shutil urllib zoneinfo subprocess")


def _saves_history(event: str) -> bool:
    """IPython's thread for that connects to its database at some time during the first cell."""
    return event == "sqlite3.connect" and sys._getframe(3).f_globals.get("__name__") == "IPython.core.history"


def _loads_package(event: str, arguments: tuple[Any, ...]) -> bool:
    """An import opens and runs hundreds of installed modules, and no observer has a use for those."""
    what = arguments[0] if arguments else None
    if event == "open":
        return arguments[1] == "r" and type(what) is str and what.endswith(".pyc") and "__pycache__" in what
    if event != "exec" or type(what) is not CodeType or "site-packages" not in what.co_filename.split(os.sep):
        return False
    return sys._getframe(2).f_code.co_name == "_call_with_frames_removed"


class Tracker:
    def __init__(self, shell: Any) -> None:
        self.namespace: dict[str, Any] = shell.user_ns
        self.variables = Variables(shell)
        self.generators = state.Generators()
        self.figures = Figures()
        self.frames = Frames(shell, self.variables)
        self.hidden = Hidden(self.variables)
        self.keeper = Keeper(shell, self.variables, self.hidden, self.generators)
        self.modules = modules.LocalModules()
        self.follower = Follower(self.variables, self.modules, self.hidden.links, self._watch)
        self.files = Files(self.variables, self.modules)
        self.observers = observers.make(shell)
        self.listeners: list[Any] = [self.files, *self.observers]
        self.outbox = Outbox(shell)
        self.trials = Trials(self)
        self.scratch: tuple[str, ...] = ()  # the temporary files of the last execution
        self.run: Run | None = None
        self.restraint = effects.Restraint()
        self.pid = os.getpid()
        watched = {"compile", "exec", *effects.EVENTS}.union(*(o.EVENTS for o in self.listeners))

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in watched and not _loads_package(event, arguments):
                self._observe(event, arguments)
            elif event == "open" and "site-packages" not in arguments[0]:
                modules.drop_old_bytecode(arguments[0])

        sys.addaudithook(audit)

    def _observe(self, event: str, arguments: tuple[Any, ...]) -> None:
        run = self.run
        if run is None or os.getpid() != self.pid or _saves_history(event):
            return
        try:
            if event in effects.EVENTS:
                effects.EVENTS[event](run.effects, *arguments)
            for observer in self.listeners:
                if event in observer.EVENTS:
                    observer.event(event, arguments)
            if event == "compile":
                run.compiled = arguments[0]
            elif event == "exec" and type(arguments[0]) is CodeType:
                self._executing(run, arguments[0], sys._getframe(2))
        except Exception as error:
            run.blind = f"nbkeel's probe failed ({type(error).__name__}: {error})"
            run.effects.undescribed.add("code that could not be followed")

    def _executing(self, run: Run, code: CodeType, caller: Any) -> None:
        owner, tree, run.compiled = library_of(caller.f_globals.get("__name__")), run.compiled, None
        if "importlib" in owner:
            self.modules.executed(code)
        elif owner in ("IPython", "cProfile") or caller.f_globals is self.namespace:
            of_cell = caller.f_code.co_name == "run_code"
            in_namespace = of_cell or code.co_filename.startswith("<timed ")
            self.run = None  # the probe's own doings are not the cell's
            try:
                if of_cell:
                    self.hidden.after(result_is_none=True, effects=run.effects.count)
                scan = Scan(code, top_level=True, called=not in_namespace)
                self._statement(run, Code(scan, self.namespace, is_function=False, tree=tree), in_namespace)
            finally:
                self.run = run

    def _statement(self, run: Run, code: Code, in_namespace: bool) -> None:
        self._catch_up(run)
        run.bound |= {name for name in run.unsure if self.variables.has_moved(name)}
        statement, scan = self.follower.follow(run, code), code.scan
        scans, names = statement.scans, statement.names
        run.libraries |= statement.libraries
        run.words |= statement.words
        run.shows_source |= any(name in ("pinfo2", "psource", "history") for name, _ in statement.magics())
        if len(statement.codes) > 1 or not self._only_looks(run, scan) or (names and statement.hides_keywords):
            statement.handled = names | self._sources(run, names)
            self._spare_large(run, statement)
            run.handled |= statement.handled
        self._await_outbox(run, statement)
        if not self.trials.wanted:
            self.keeper.statement(statement, run.handled)
        self._note_access(run, statement)
        run.options.watch(statement)
        self.hidden.before(statement, run.effects.count)
        for observer in self.listeners:
            observer.statement(statement)
        if statement.acts:
            run.effects.statement(statement.words, statement.libraries, statement.texts)
        self.trials.statement(run, statement)
        self.frames.before(scans, names)
        binds = scan.binds if self._goes_round(scan) else scan.binds_without_loops
        run.last_bound = binds - run.bound if in_namespace else set()
        run.bound |= run.last_bound
        run.defined = (run.defined - scan.stores) | (set() if statement.acts else scan.stores)
        run.unsure |= set().union(*(s.stores for s in scans)) - run.bound
        run.reaches = {key: reach for key, reach in run.reaches.items() if not scan.assigns or reach.partial}

    def _spare_large(self, run: Run, statement: Statement) -> None:
        variables, handled = self.variables, statement.handled
        entries = {n: variables.entries[n] for n in handled & variables.entries.keys() if not variables.has_moved(n)}
        big = {name for name, entry in entries.items() if entry.is_large}
        for name in set().union(*(scan.deletes for scan in statement.scans)) & variables.entries.keys():
            variables.entries[name].print.columns = []  # so that their memory is free at once
        statement.simple = bool(big or run.changed) and large.is_simple(statement)
        statement.keeps_to_frames = statement.simple and large.keeps_to_frames(statement)
        frames = {name for name in handled if copies_on_write(self.namespace.get(name)) == "pandas"}
        if statement.simple:
            run.changed |= {name for name in big & large.written_by(statement) if large.weight(self.namespace[name])}
        if statement.keeps_to_frames:
            handled -= {name for name in big & frames if large.leaves_alone(statement, self.namespace[name])}
        else:
            run.involved |= frames if statement.simple else handled
        for name in big & handled - run.changed:
            if entries[name].print.is_put_off:
                variables.hash_now(name, run.handled)

    def _await_outbox(self, run: Run, statement: Statement) -> None:
        if not self.outbox.parcels:
            return
        self.outbox.wait(set())
        for reach in (self.follower.reach(run, name) for name in statement.handled & self.namespace.keys()):
            self.outbox.wait(None if reach.partial else reach.parts)

    def _watch(self, scan: Scan) -> None:
        self.figures.before(scan)
        self.generators.before(scan, self.namespace)

    def _note_access(self, run: Run, statement: Statement) -> None:
        entries, sources = self.variables.entries, self.hidden.links.sources
        loads = set().union(*(scan.loads for scan in statement.scans))
        for name in statement.names:
            entry = entries.get(name) if name not in run.bound else None
            if entry and run.keys.get(name, ()) is not None:
                keys = access.keys_used(statement, name) if entry.parts and name not in statement.linked else None
                read, assigned = run.keys.get(name) or (set(), [])
                run.keys[name] = keys and (read | keys[0] - set(assigned), assigned + keys[1])
            value = self.namespace[name]
            caches = access.fills_caches(value)
            if (entry and not entry.print.opaque and not caches) or (name not in loads and name in statement.linked):
                continue
            if not access.only_reads(statement, name):
                run.unspared |= {name, *sources.get(name, ())}
                if not entry and (caches or self.hidden.is_view(value)):  # the cell has made it, perhaps of another
                    run.unspared |= run.read
            elif caches:
                run.cached.add(name)
        run.assigns |= any(scan.assigns for scan in statement.scans)

    def _catch_up(self, run: Run) -> None:
        """Notes what only shows once an import has run."""
        self.modules.settle()
        for module, name in [taken for taken in run.taken if taken[1] == "*"]:
            run.taken.remove((module, name))
            run.bound |= modules.starred(module, self.namespace)

    def _sources(self, run: Run, names: set[str]) -> set[str]:
        """The variables, so far only looked at, that those which the cell has bound may be parts of."""
        parts = set().union(
            *(self.follower.reach(run, name).parts for name in names if name in run.bound or name in run.unsure)
        )
        looked_at = (run.read - run.handled) & self.variables.entries.keys() if parts else ()
        reaches = {name: self.variables.entries[name].reach for name in looked_at}
        return {name for name, reach in reaches.items() if reach.partial or not reach.parts.isdisjoint(parts)}

    def _goes_round(self, scan: Scan) -> bool:
        """Whether a statement is, by the look of it, a loop over something that is not empty."""
        return scan.loop_over is not None and all(
            _has_items(self.namespace[name]) if name in self.namespace else name in _COUNTERS for name in scan.loop_over
        )

    def _only_looks(self, run: Run, scan: Scan) -> bool:
        if scan.assigns or not scan.attributes <= _LOOKERS or not scan.strings.isdisjoint(("inplace", "out")):
            return False
        return all(
            self.follower.reach(run, name).plain and not callable(self.namespace[name])
            if name in self.namespace
            else name in _LOOKING_BUILTINS
            for name in scan.loads
        )

    def restrain(self, shell: Any, what: str) -> None:
        """Stops all outside effects from now on, those that come through the objects that are now held, or none."""
        entries = self.variables.entries if what == "objects" else {}
        objects = {part: name for name, entry in entries.items() for part in entry.reach.objects}
        self.restraint = effects.Restraint(everything=what == "all", objects=objects)

    def begin(self) -> None:
        request = self.variables.shell.get_parent() if hasattr(self.variables.shell, "get_parent") else {}
        self.trials.execution_begins(request.get("metadata") or {})
        self.frames.begin()
        self.hidden.begin()
        self.keeper.begin(wanted=not self.trials.wanted)
        for part in self.listeners:
            part.begin()
        self.run = Run(effects.Restraint(everything=True) if self.trials.wanted else self.restraint)

    def turn_to_text(self, expressions: list[str]) -> None:
        """Is told by a magic which values it is about to format."""
        run, self.run = self.run, None
        try:
            if run and expressions:
                text = ", ".join(expressions)
                scan = Scan(compile(text, "<prompt>", "eval"), top_level=True, called=False)
                self._statement(run, Code(scan, self.namespace, is_function=False, tree=text), in_namespace=False)
                run.words.add("format")
        finally:
            self.run = run

    def read_state(self, name: str) -> None:
        if self.run and name not in self.run.states:
            self.run.read.add(name)

    def set_state(self, name: str, fingerprint: str) -> None:
        if self.run:
            self.run.states[name] = fingerprint

    def end(self, result: Any) -> dict[str, Any]:
        """Takes IPython's result of the execution, which is None after some interrupts."""
        run, self.run = self.run or Run(self.restraint), None
        self._catch_up(run)
        self.hidden.after(result_is_none=getattr(result, "result", None) is None, effects=run.effects.count)
        imported = {name for name in run.imports if name in sys.modules}
        run.libraries |= {libraries.owner(library_of(module)) for module, n in run.taken if modules.is_data(module, n)}
        uses_local = any(map(is_local, run.libraries | imported))
        if self.modules.unreported:
            run.effects.local_code(self.modules.words, set(map(libraries.owner, self.modules.imports)))
        facts = self.files.end(uses_local)
        if self.hidden.evaluated:
            in_files = links.named_in_files([f["path"] for f in facts["files"] if f["use"] == "read"])
            run.read |= in_files & self.variables.entries.keys() - run.bound
            run.keys.update(dict.fromkeys(in_files))
        if any(HISTORY.fullmatch(name) for name in run.read):
            run.blind = run.blind or "it read IPython's history of results"
            run.effects.undescribed.add("IPython's history of results")
        for name in sorted(run.read & background.at_work(run.threads, self.variables))[:1]:
            run.blind = run.blind or f"it read `{name}`, which a thread that is still running may change"
        facts.update(self._variables_facts(run, failed=result is None or not result.success))
        self._add_state(run, facts, uses_local)
        facts.update(
            blind=run.blind,
            display_reads=["@display", *(f"@{n}.display" for n in ("numpy", "pandas") if n in _with_uses(run))],
            to_text=not _TO_TEXT.isdisjoint(run.words),
            shows_source=run.shows_source or not _SOURCE.isdisjoint(run.words),
            outside=run.effects.report(facts["files"]),
            packages=list(filter(None, map(modules.package, sorted(imported)))),
        )
        for observer in self.observers:
            observer.end(facts)
        self.scratch = run.effects.scratch
        if self.trials.wanted:
            self.trials.execution_ends(facts)
        else:
            self.keeper.end(facts, run.handled)
        return facts

    def rewind(self, shell: Any, back: list[str], forward: list[str], dry: bool) -> str:
        self.outbox.wait()
        return self.keeper.rewind(shell, back, forward, dry)

    def _variables_facts(self, run: Run, failed: bool) -> dict[str, Any]:
        objects = self.variables.objects(run.read)
        bound = run.bound - run.last_bound if failed else run.bound
        uses = Uses(
            run.read,
            run.handled,
            spared=run.read - run.unspared,
            cached=set() if run.assigns else run.cached - run.unspared,
            assigned={name: keys[1] for name, keys in run.keys.items() if keys and keys[1] and not failed},
            changed=run.changed,
            involved=run.involved,
            seconds=time.perf_counter() - run.began,
        )
        written, deleted = self.variables.update(uses, bound, run.unsure - bound)
        return {
            "objects": objects,
            "writes": written,
            "deletes": deleted,
            "large": sorted(w["name"] for w in written if self.variables.entries[w["name"]].is_large),
            "defined": sorted(run.defined),
            "keys": {n: {"read": sorted(keys[0]), "assigned": keys[1]} for n, keys in run.keys.items() if keys},
            "frames": self.frames.end(written, deleted),
        }

    def _add_state(self, run: Run, facts: dict[str, Any], uses_local: bool) -> None:
        """Adds what the execution read and wrote of all that is no variable."""
        ways = {w["name"]: w["how"] for w in facts["writes"]}
        changed = [self.variables.entries[name] for name, how in ways.items() if how == "changed"]
        drawn, moved = self.generators.after(may_seed=uses_local and not _SEEDING.isdisjoint(self.modules.words))
        figure_read, written = self.figures.after(_plots(run))
        self.modules.in_settings |= any(any(map(is_local, s.libraries)) for s, _ in self.hidden.settings)
        unseen, facts["settings"] = self.hidden.end(ways, facts["deletes"])
        for write in facts["writes"]:
            write["links"] = sorted(self.hidden.links.held_by(write["name"]) & self.variables.entries.keys())
        written += [{"name": n, "how": "bound", "fingerprint": state} for n, state in {**moved, **run.states}.items()]
        for name, changes in run.options.after().items():
            digest = Fingerprint(sorted(changes.items())).digest
            written.append({"name": name, "how": "set", "keys": sorted(changes), "fingerprint": digest})
        if (uses_local or any(self.modules.holds(entry.reach.parts) for entry in changed)) and self.modules.changes():
            digest = Fingerprint(self.modules.globals).digest
            written.append({"name": "@modules", "how": "changed", "fingerprint": digest})
        facts["writes"] += written + unseen
        facts["reads"] = sorted(
            (run.read | drawn | figure_read | self.hidden.read | _options_read(run, facts)) - {"__name__"}
        )
        if drawn - self.generators.seeded or self.hidden.drew:
            facts["effects"] = sorted({*facts["effects"], "random"})


def _with_uses(run: Run) -> set[str]:
    """A library that is not described may go by the options of any other."""
    if any(map(libraries.is_unknown, run.libraries)):
        return run.libraries | {name[1:] for name in state.loaded_families()}
    return libraries.with_uses(run.libraries) | ({"matplotlib"} if _plots(run) else set())


def _options_read(run: Run, facts: dict[str, Any]) -> set[str]:
    read = {"@" + name for name in _with_uses(run) if not name.endswith("display")} & state.loaded_families()
    read |= {"@" + name for name in run.libraries if libraries.is_unknown(name)}
    installed = any(name and not is_standard(name) and name not in ("__main__", "IPython") for name in run.libraries)
    started = "subprocess" in facts["effects"]
    if installed:
        read.add("@logging")
    if started or installed or not _READ_ENVIRONMENT.isdisjoint(run.libraries) or "environ" in run.words:
        read.add("@environ")
    if started or "getcwd" in run.words or any(not f["absolute"] for f in facts["files"] if "absolute" in f):
        read.add("@cwd")
    if any(map(is_local, run.imports)):
        read.add("@sys")
    return read | ({"@modules"} if any(map(is_local, run.libraries)) else set())


def _plots(run: Run) -> bool:
    return not run.libraries.isdisjoint(("matplotlib", "seaborn")) or not _PLOTS.isdisjoint(run.words)


def _has_items(value: Any) -> bool:
    kind = type(value)
    if kind is int:
        return bool(value > 0)
    if module_of(kind).startswith(("numpy", "pandas")) and kind.__name__ in ("ndarray", "DataFrame", "Series", "Index"):
        return bool(value.size)
    return kind in (list, tuple, dict, set, str, range) and bool(value)
