"""Says whether an execution used only code that gives the same result on every run.

The tables name what is known to. All other code is in doubt, and `verify` reuses it only once two runs agree.
"""

from __future__ import annotations

import ast
import os
import re
import sys
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any, Iterator

from . import clocks, entropy, libraries
from .bytecode import Scan
from .origin import is_foreign, is_standard, is_users, library_of, members, module_of
from .statement import Code, Statement

# All of these is deterministic, given its arguments, the environment and the files that it is seen to read.
_PURE = frozenset(
    "__future__ abc array ast base64 binascii bisect bz2 cmath codecs collections colorsys contextlib copy csv "
    "dataclasses decimal difflib encodings enum fnmatch fractions functools glob hashlib heapq hmac html io itertools "
    "json keyword logging lzma math numbers operator pickle pprint re reprlib sre string struct textwrap tomllib types "
    "typing unicodedata warnings weakref xml zlib zoneinfo calendar copyreg pybind11_builtins dotenv tqdm yaml".split()
)
_PATHS = (
    "os sys pathlib path join split splitext basename dirname abspath normpath relpath isabs expanduser sep "
    "name stem suffix suffixes parent parents parts with_name with_suffix with_stem joinpath relative_to as_posix cwd "
    "home absolute open read_text read_bytes write_text write_bytes iterdir glob rglob exists isfile isdir is_file "
    "is_dir mkdir unlink rename replace Path PurePath PosixPath WindowsPath"
)
# Of these, only the members named are. The timers are followed by `verify`, as timings are no difference.
_TIMERS = frozenset("time time_ns perf_counter perf_counter_ns monotonic monotonic_ns process_time".split())
_MEMBERS = {
    library: frozenset(names.split())
    for library, names in {
        "os": _PATHS + " environ getenv getcwd chdir listdir walk makedirs remove fspath linesep read write close",
        "pathlib": _PATHS,
        "posixpath": _PATHS,
        "genericpath": _PATHS,
        "sys": "path stdout stderr exit version version_info platform maxsize float_info setrecursionlimit",
        "time": "sleep strptime " + " ".join(_TIMERS),
    }.items()
}
# These are deterministic but for what matches. Their draws show in the shared generators, or in `entropy`.
_EXCEPTIONS = {
    library: re.compile(pattern)
    for library, pattern in {
        "builtins": r"__import__|input|breakpoint|help",
        "datetime": r"now|utcnow|today",
        "dateutil": r"rrule\w*",
        "IPython": r"history_manager|execution_count|kernel|get_parent|parent_header",
        "matplotlib": r"animation|\w+Animation|PdfPages|ginput",
        "numpy": r"empty|empty_like|ctypes|ctypeslib|f2py|__array_interface__|as_strided|show_runtime",
        "pandas": r"now|utcnow|today|style|Styler|read_clipboard|show_versions",
        "PIL": r"ImageGrab|effect_\w+",
        "pyarrow": r"random|group_by|acero|dataset|flight|fs|address",
        "random": r"SystemRandom",
        "scipy": r"datasets|odr|milp|linprog|svds|eigsh?|savemat|interpolative",
        "sklearn": r"\w+SearchCV|cross_validate|learning_curve|fetch_\w+|show_versions",
        "statistics": r"samples",
        "thread": r"start_\w+|get_ident|get_native_id",
    }.items()
}
_MAGICS = frozenset("time capture matplotlib config precision cd env writefile html markdown latex".split())
_BY_NAME = frozenset("getattr attrgetter methodcaller vars __dict__ __getattribute__".split())
_SEEDED = frozenset({"Random", "RandomState", "seed"})  # these take the system's entropy when given None
_DATES = frozenset("datetime64 Timestamp Period to_datetime date_range bdate_range period_range DatetimeIndex".split())
_PRESENT = frozenset({"now", "today"})  # which NumPy and pandas take for a date
_UNKNOWN = object()


class Determinism:
    EVENTS = frozenset({"exec"})

    def __init__(self) -> None:
        self.names_present = False  # some code has, so any date that is not spelled out may be it
        self.entropy = entropy.watch()
        self.begin()

    def begin(self) -> None:
        self.doubts: set[str] = set()
        self.imports: set[str] = set()
        self.uses: list[tuple[set[str], set[str]]] = []  # libraries and words, judged once all imports have run
        self.clock = self.chance = ""
        self.timer = False
        self.entropy.drawn = False

    def event(self, name: str, arguments: tuple[Any, ...]) -> None:
        """A module of the user's may run any part of itself as it loads."""
        code = arguments[0]
        if type(code) is not CodeType or not code.co_filename.endswith(".py"):
            return
        if not is_foreign(os.path.abspath(code.co_filename)) and _is_importing():
            scan = Scan(code, top_level=False, called=True)
            used = set(map(libraries.owner, scan.imports))
            self.imports |= scan.imports
            self.names_present |= _names_present(scan.strings)
            self.uses.append((used, scan.words))
            self.doubts |= scan.words & (_SEEDED | _DATES) | scan.loads & {"id", "hash"}
            if "time" in used and (_TIMERS - {"time"}) & scan.words | {"time"} & scan.attributes:
                self.doubts.add("time")

    def statement(self, statement: Statement) -> None:
        scans = [code.scan for code in statement.codes]
        self.names_present |= any(_names_present(scan.strings) for scan in scans)
        self.imports.update(*(scan.imports for scan in scans))
        if not statement.acts:
            return
        self.uses.append((statement.libraries, statement.words))
        self.doubts.update("%" + name for name, _ in statement.magics() if name not in _MAGICS)
        called = set().union(*(scan.attributes for scan in scans), *(reach.calls for reach in statement.reaches))
        self.timer |= "time" in statement.libraries and not _TIMERS.isdisjoint(called)
        for name in ("id", "hash"):
            if any(name in code.scan.loads and name not in code.scope for code in statement.codes):
                self._use_address(name)
        for library in filter(libraries.is_unknown, statement.libraries & sys.modules.keys()):
            values = [statement.namespace[name] for name in statement.names]
            self.clock = self.clock or clocks.reader_in(library, statement.words, values)
        if not statement.libraries.isdisjoint(("numpy", "pandas")) and self.names_present:
            self.clock = self.clock or ("'now' or 'today' as a date" if _names_present(statement.texts()) else "")
        if not statement.libraries.isdisjoint(("numpy", "pandas", "random")):
            self._check_arguments(statement)

    def _use(self, used: set[str], words: set[str]) -> None:
        for name in used | {"builtins"}:
            if name not in sys.modules and name in self.imports:  # that import did not run
                continue
            library = name.lstrip("_") if name in sys.modules and is_standard(name) else name
            if not name or {name, library} & _PURE or is_users(name) or name.startswith(("_cython_", "_cyutility")):
                continue
            if library in _MEMBERS:
                found = words & _members_of(library) - _MEMBERS[library]
            elif library in _EXCEPTIONS:
                found = set(filter(_EXCEPTIONS[library].fullmatch, words))
            else:
                self.doubts.add(library)
                continue
            self.doubts.update(f"{library}'s {word}" for word in found)
            if found and library in ("time", "datetime"):
                self.clock = self.clock or f"{library}'s {min(found)}"
            if library != "builtins" and not _BY_NAME.isdisjoint(words):
                self.doubts.add(f"a member of {library} that is chosen as it runs")

    def _use_address(self, name: str) -> None:
        if name == "hash" and os.environ.get("PYTHONHASHSEED", "").isdigit():
            self.doubts.add(name)
        else:
            self.chance = self.chance or name + "()"

    def _check_arguments(self, statement: Statement) -> None:
        """Some calls are deterministic only for some arguments."""
        delicate = statement.words & (_SEEDED | _DATES)
        for code in statement.codes if delicate else ():
            for name, given in _calls(code, delicate):
                if name in _DATES:
                    self._check_date(name, given)
                elif not given or given[0] is None:
                    self.chance = self.chance or f"{name}() with no seed"
                elif type(given[0]) not in (int, str):
                    self.doubts.add(f"{name}() with a seed that may be None")
        for name in statement.names - delicate if delicate else ():
            value = statement.namespace[name]
            if type(value) in (type, FunctionType, MethodType) or type(value).__name__.endswith("function_or_method"):
                self.doubts |= {getattr(value, "__name__", "")} & delicate  # it goes by another name

    def _check_date(self, name: str, given: list[Any]) -> None:
        if any(value is _UNKNOWN for value in given):
            if self.names_present or name == "datetime64":
                self.clock = self.clock or f"{name}() of what may be 'now'"
            else:
                self.doubts.add(name)

    def end(self, facts: dict[str, Any]) -> None:
        for used, words in self.uses:
            self._use(used, words)
        loaded = (self.imports & sys.modules.keys()) - _PURE  # an import runs a library's code too
        self.doubts.update(filter(libraries.is_unknown, map(libraries.owner, loaded)))
        facts["determinism"] = {
            "doubts": sorted(self.doubts),
            "clock": self.clock,
            "timer": self.timer,
            "entropy": self.chance or ("a generator with no seed" if self.entropy.drawn else ""),
        }


def _names_present(texts: set[str]) -> bool:
    return any(len(text) < 10 and text.strip().lower() in _PRESENT for text in texts)


def _is_importing() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None and library_of(frame.f_globals.get("__name__")) == "nbkeel_probe":
        frame = frame.f_back
    return frame is not None and "importlib" in library_of(frame.f_globals.get("__name__"))


def _members_of(library: str) -> set[str]:
    module = members(sys.modules.get(library))
    inner = {"os": [os.path], "pathlib": getattr(module.get("Path"), "__mro__", [])}.get(library, [])
    return {name for held in (module, *map(members, inner)) for name in held if not name.startswith("__")}


def _calls(code: Code, names: set[str]) -> Iterator[tuple[str, list[Any]]]:
    """Yields each use of one of these functions, with its arguments as far as they are known."""
    if code.nodes is None:
        yield from ((name, [_UNKNOWN]) for name in names & code.scan.words)
    for node, parent in code.parents.items():
        name = node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
        if name not in names:
            continue
        if isinstance(parent, ast.Call) and parent.func is node:
            yield name, [_value(code, given) for given in (*parent.args, *(named.value for named in parent.keywords))]
        elif isinstance(node, ast.Attribute) and name != "seed":  # it is handed on
            yield name, [_UNKNOWN]


def _value(code: Code, node: ast.AST) -> Any:
    """A literal, a global that holds a number or a string, or a column of a frame."""
    if isinstance(node, ast.Constant):
        return node.value
    inner = node.value if isinstance(node, (ast.Subscript, ast.Attribute)) else node
    if not isinstance(inner, ast.Name) or not code.is_global(inner.id) or inner.id in code.scan.stores:
        return _UNKNOWN
    value = code.scope.get(inner.id, _UNKNOWN)
    if inner is node and type(value) in (int, str, type(None)):
        return _UNKNOWN if type(value) is str and _names_present({value}) else value
    is_frame = library_of(module_of(type(value))) == "pandas" and type(value).__name__ == "DataFrame"
    return value if is_frame else _UNKNOWN
