"""Says whether a statement may act outside the process with no audit event to show it, as native code can.

Only the libraries described here are known not to. Any other is in doubt.
"""

from __future__ import annotations

import re
import sys
from typing import Any, Iterable

from .origin import is_standard, is_users, library_of

# These write and connect only through Python, apart from the calls below.
_DESCRIBED = frozenset(
    "numpy pandas polars pyarrow scipy sklearn statsmodels patsy formulaic sympy mpmath networkx shapely xgboost "
    "lightgbm torch matplotlib matplotlib_inline mpl_toolkits cycler kiwisolver seaborn plotly altair PIL tqdm joblib "
    "yaml dotenv openpyxl requests urllib3 dateutil pytz narwhals typing_extensions pydantic pydantic_core IPython "
    "ipykernel ipywidgets traitlets comm nbkeel_probe".split()
)
_WRITERS = {
    library: re.compile(names)
    for library, names in {
        "numpy": r"ctypeslib|f2py",
        "pandas": r"to_(parquet|feather|orc|hdf|sql|clipboard|iceberg)|read_sql\w*|HDFStore",
        "polars": r"(write|sink)_(csv|ndjson|json|parquet|ipc\w*|avro|excel|database|delta|iceberg|clipboard|batches)"
        r"|serialize|read_database\w*",
        "pyarrow": r"write_(table|dataset|to_dataset|feather|csv|metadata|tensor)|new_(file|stream)|OSFile|flight"
        r"|(Parquet|CSV|ORC|RecordBatch\w+)Writer|(create_)?memory_map|(open_)?(output|append)_stream|copy_files"
        r"|\w+FileSystem",
        "scipy": r"mmwrite",
        "xgboost": r"save_(model|binary)|dump_model|TrainingCheckPoint",
        "lightgbm": r"save_(model|binary)",
        "torch": r"save|from_file|distributed|cpp_extension|export|ops|SummaryWriter",
        "os": r"mkfifo|mknod",
    }.items()
}
_STANDARD_IN_DOUBT = frozenset(
    "ctypes _ctypes dbm _dbm _gdbm multiprocessing _multiprocessing _posixshmem _posixsubprocess readline syslog "
    "tkinter _tkinter winreg _winapi msvcrt".split()
)
_BY_NAME = frozenset({"getattr", "methodcaller", "attrgetter"})
_IMPORTERS = frozenset({"__import__", "import_module"})
_OTHER_DATABASE = re.compile(r"\b(attach|vacuum\s+into)\b", re.IGNORECASE)

# These hand work to the processes of a pool that is already there.
POOL_USERS = frozenset({"joblib", "sklearn", "scipy", "concurrent", "tqdm", "torch"})


def writers(words: set[str], libraries: set[str], texts: Iterable[str]) -> set[str]:
    """The calls among these words by which a described library writes unseen."""
    found = {
        f"{library}'s {word}"
        for library, names in _WRITERS.items()
        if library in libraries or (library in sys.modules and library != "torch")  # its words are too common
        for word in words
        if names.fullmatch(word)
    }
    if not libraries.isdisjoint(("sqlite3", "_sqlite3")) and any(map(_OTHER_DATABASE.search, texts)):
        found.add("another SQLite database")
    return found


def undescribed(words: set[str], libraries: set[str]) -> set[str]:
    """The libraries whose doings can't be told."""
    found = {
        name
        for name in libraries - _DESCRIBED
        if name and not is_users(name) and (name in _STANDARD_IN_DOUBT or not is_standard(name))
    }
    if not _BY_NAME.isdisjoint(words):
        found |= libraries & _WRITERS.keys() - {"os", "numpy"}
    return found | ({"a module that is chosen as it runs"} if words & _IMPORTERS else set())


def of_magics(shell: Any, names: set[str]) -> set[str]:
    """The libraries that provide the magics of these names."""
    tables = shell.magics_manager.magics.values()
    return {
        library_of(getattr(table[name], "__module__", "")) or "?" for table in tables for name in names & table.keys()
    }
