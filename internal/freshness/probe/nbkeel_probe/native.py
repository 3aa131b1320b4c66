"""Tells how far a statement may use files where no audit event shows it.

All code that is not Python is in doubt. The tables here only take doubt away.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import os
import re
import shlex
import sys
import types
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

from . import libraries
from .origin import file_of, is_standard, is_users, library_of, members, module_of
from .statement import Statement

NONE = 0
OPENS = 1  # it may open files, and fails if one is missing
LOOKS = 2  # it may also go by a path's metadata, or by its absence

_PURE = (
    "IPython altair dateutil decimal dotenv ipywidgets joblib logging matplotlib mpmath multiprocessing networkx "
    "openpyxl os plotly pydantic random requests seaborn shapely sklearn statsmodels sympy sys tqdm yaml".split()
)
# These open files in native code only through these names.
_OPENERS = {
    "PIL": "truetype|ImageCms|load_path",
    "numpy": "ctypeslib|f2py",
    "pandas": r"(read|to)_(parquet|feather|orc|hdf|sql\w*|spss|iceberg|xml|clipboard)|HDFStore|pyarrow|calamine",
    "polars": r"(read|scan|sink|write)_\w+|collect\w*|fetch|profile|sql|SQLContext|LazyFrame|(de)?serialize",
    "pyarrow": r"(read|write|open|scan|iter|to|count)_(?!pandas|numpy|pylist|datetime)\w+|read|\w*(_stream|_map)|"
    r"dataset|parquet|csv|feather|orc|json|ipc|fs|flight|\w*(File|Dataset|Scanner|Reader|Writer|Fragment)\w*",
    "scipy": "mm(read|write|info)",
    "sqlite3": "load_extension|backup",
    "torch": r"load|save|jit|onnx|from_file|distributed|cpp_extension|DataLoader|compile",
}
_BY_NAME = frozenset({"getattr", "methodcaller", "attrgetter"})
_FOREIGN_CALLS = frozenset({"ctypes", "_ctypes", "cffi", "_cffi_backend"})
_CONNECTS = frozenset("connect create_engine File Dataset HDFStore".split())
_ATTACH = re.compile(r"\battach\b|^\s*[\w+]+:///", re.IGNORECASE)
_POOLS = libraries.POOL_USERS | {"multiprocessing"}

# These programs open the files that they are given, and go by no others.
_PLAIN_PROGRAMS = frozenset(
    "awk base64 cat cmp cp cut date diff echo false grep gunzip gzip head ls md5sum mkdir mv nl paste printf pwd rm "
    "sed seq sha1sum sha256sum sleep sort tac tail tee touch tr true uname uniq wc which whoami zcat".split()
)
_SHELLS = frozenset({"sh", "bash", "dash", "zsh"})
_COMPUTED = re.compile(r"[$`]|[*?\]]/")
_LOOKING = re.compile(
    r"l?stat|l?exists|is_?(file|dir|link|symlink)|get(size|[mca]time)|access|i?r?glob|listdir|scandir|iterdir|walk|"
    r"suppress|system|popen|subprocess|shutil|ctypes|configparser|dotenv|exec|eval|runpy|importlib|__import__|getattr"
)


def of_libraries(words: set[str], used: set[str]) -> int:
    return max((_of_library(library, words) for library in used if library and not is_users(library)), default=NONE)


def _of_library(library: str, words: set[str]) -> int:
    if library in _FOREIGN_CALLS:
        return LOOKS
    if libraries.is_unknown(library):
        return OPENS if library in sys.modules and _is_all_python(library, len(sys.modules)) else LOOKS
    if library in _OPENERS:
        opens = any(map(re.compile(_OPENERS[library]).fullmatch, words)) or not _BY_NAME.isdisjoint(words)
        return OPENS if opens else NONE
    return NONE if library in _PURE or (is_standard(library) and not libraries.field(library, "opaque")) else OPENS


@functools.lru_cache(maxsize=256)
def _is_all_python(library: str, modules_loaded: int) -> bool:
    """Whether a library, and the other unknown ones that it uses, have no native code."""
    family, loaded = [library], sys.modules.copy()
    for name in family:  # grows
        for module in (module for key, module in loaded.items() if library_of(key) == name):
            used = {_library_of(value) for value in list(members(module).values())}
            if file_of(module).endswith(tuple(EXTENSION_SUFFIXES)) or not _FOREIGN_CALLS.isdisjoint(used):
                return False
            family += [other for other in used if libraries.is_unknown(other) and other not in family]
    return True


def _library_of(value: Any) -> str:
    if issubclass(type(value), types.ModuleType):
        return library_of(members(value).get("__name__"))
    if type(value) in (types.FunctionType, types.BuiltinFunctionType):
        return library_of(value.__module__)
    return library_of(module_of(value if issubclass(type(value), type) else type(value)))


def words_of(statement: Statement) -> set[str]:
    """With its strings, as one may choose an engine."""
    return statement.words.union(*(code.scan.strings for code in statement.codes))


def may_write(words: set[str], used: set[str]) -> bool:
    return bool(libraries.writers(words, used, set) or libraries.in_doubt(words, used))


def may_connect(statement: Statement, texts: set[str]) -> bool:
    """Whether the files that a statement names may stay open, for later cells to read and change."""
    has_connections = any(libraries.field(name, "opaque") or name == "sqlite3" for name in statement.libraries)
    return has_connections and (not _CONNECTS.isdisjoint(statement.words) or any(map(_ATTACH.search, texts)))


def may_attach(statement: Statement, texts: set[str]) -> bool:
    """Whether a statement may give a database to a connection that was there before."""
    return any(map(_ATTACH.search, texts)) or any("default_connection" in word for word in statement.words)


def catches(statement: Statement) -> bool:
    """Whether code may go on after a file was not found."""
    return "suppress" in statement.words or any(
        code.nodes is None or any(isinstance(node, ast.ExceptHandler) for node in code.parents)
        for code in statement.codes
    )


def uses_pool(statement: Statement) -> bool:
    return not statement.libraries.isdisjoint(_POOLS)


def hands_over(statement: Statement) -> bool:
    """Whether a statement may give a pool that is already there something to read: code, or a path."""
    has_code = any(code.is_function or code.scan.words & {"map", "submit", "delayed"} for code in statement.codes)
    return has_code or not statement.libraries.isdisjoint(("joblib", "concurrent", "multiprocessing", "torch"))


def in_workers(statement: Statement) -> int:
    """Workers run the statement's own functions, with no probe."""
    return LOOKS if any(map(_LOOKING.fullmatch, statement.words)) or catches(statement) else OPENS


def command_line() -> Any:
    """The text of the shell line that is being started, or None."""
    frame: types.FrameType | None = sys._getframe()
    while frame is not None:
        if str(frame.f_globals.get("__name__")).startswith("IPython.utils._process") and "cmd" in frame.f_locals:
            return frame.f_locals["cmd"]
        frame = frame.f_back
    return None


def commands(given: Any) -> list[list[str]] | None:
    """Splits a shell line, or a program's arguments, into simple commands. None is for one that can't be followed."""
    if isinstance(given, (list, tuple)):
        words = [os.fsdecode(word) for word in given]
        is_shell = len(words) == 3 and os.path.basename(words[0]) in _SHELLS and words[1] == "-c"
        return commands(words[2]) if is_shell else [words]
    if not isinstance(given, (str, bytes)) or _COMPUTED.search(os.fsdecode(given)):
        return None
    lexer = shlex.shlex(os.fsdecode(given).replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    found: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip(";|&()"):
                found.append([])
            else:
                found[-1].append(word)
    except ValueError:
        return None
    return [command for command in found if command]


def is_python(command: list[str]) -> bool:
    return bool(re.fullmatch(r"python[\d.]*(\.exe)?", os.path.basename(command[0])))


def of_command(command: list[str]) -> int:
    program, options = os.path.basename(command[0]), [word for word in command if word.startswith("-")]
    if is_python(command):
        return OPENS if _only_opens(_script(command[1:])) else LOOKS
    is_plain = program in _PLAIN_PROGRAMS and (command[0] == program or command[0].startswith(("/bin/", "/usr/bin/")))
    return OPENS if is_plain and not (program == "ls" and set("".join(options)) - set("-1aAR")) else LOOKS


def _script(arguments: list[str]) -> str | None:
    if arguments[:1] == ["-c"]:
        return "".join(arguments[1:2])
    if arguments[:1] in (["-V"], ["--version"]):
        return ""
    if arguments and arguments[0].endswith(".py") and os.path.isfile(arguments[0]):
        with contextlib.suppress(OSError, ValueError), open(arguments[0]) as file:
            return file.read()
    return None


def _only_opens(source: str | None) -> bool:
    """Whether a script uses known libraries only, looks at no metadata and catches no error."""
    try:
        nodes = list(ast.walk(compile(source or "", "<script>", "exec", ast.PyCF_ONLY_AST)))
    except (SyntaxError, ValueError):
        return False
    imports = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imports += [node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)]
    return (
        source is not None
        and all(name != "." and libraries.is_described(library_of(name)) for name in imports)
        and not any(isinstance(node, ast.ExceptHandler) for node in nodes)
        and not any(map(_LOOKING.fullmatch, re.findall(r"\w+", source)))
    )
