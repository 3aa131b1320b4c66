"""Hashes what a database holds, as writing the same tables again gives a file with other bytes.

Only committed data counts, so each hash is made on a connection of its own. A large database has none.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import sys
from typing import Any, Iterable, Iterator

from .origin import loaded
from .signatures import database_signature

_DUCKDB_VALUES = 10_000_000  # about 0.15 s
_SQLITE_BYTES = 8 << 20  # the same
_CATALOGS = ("schemas", "tables", "columns", "views", "indexes", "sequences", "types", "functions", "triggers")
_BOOKKEEPING = re.compile(r"\w*oid|database_name|estimated_size|is_bound")
# DuckDB's own hash takes some different values of other types for the same, such as an empty list and NULL.
_HASHED_AS_IS = re.compile(r"BOOLEAN|VARCHAR|BLOB|DATE|TIMESTAMP(_\w+)?|U?(TINYINT|SMALLINT|INTEGER|BIGINT)")


def of_database(path: str, values: Iterable[Any], by_sqlite3: bool) -> dict[str, str] | None:
    """Looks for a connection among the values. `by_sqlite3` says that Python's module has opened the file."""
    before, digest = database_signature(path), hashlib.sha256()
    try:
        for rows in _sqlite(path) if by_sqlite3 else _duckdb(path, values):
            digest.update(repr(rows).encode("utf-8", "backslashreplace"))
    except Exception:
        return None
    return {"signature": before, "digest": digest.hexdigest()[:32]} if database_signature(path) == before else None


def _quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def _sqlite(path: str) -> Iterator[Any]:
    if sum(os.path.getsize(file) for file in (path, path + "-wal") if os.path.exists(file)) > _SQLITE_BYTES:
        raise OverflowError
    with contextlib.closing(sys.modules["sqlite3"].connect(path, timeout=0)) as db:
        catalog = db.execute("select type, name, sql from sqlite_master").fetchall()
        yield catalog, [db.execute("pragma " + name).fetchall() for name in ("user_version", "application_id")]
        for name, sql in ((name, sql) for kind, name, sql in catalog if kind == "table"):
            columns = "*" if re.search(r"(?i)without\s+rowid", sql) else "_rowid_, *"
            yield db.execute(f"select {columns} from {_quoted(name)}").fetchall()


def _duckdb(path: str, values: Iterable[Any]) -> Iterator[Any]:
    with contextlib.closing(_connect(path, values)) as db:
        name = _name_in(db, path)
        size = "select sum(estimated_size * column_count) from duckdb_tables() where database_name = ?"
        if (db.execute(size, [name]).fetchone()[0] or 0) > _DUCKDB_VALUES:
            raise OverflowError
        yield from _catalog(db, name)
        tables = """select schema_name, table_name, list([column_name, data_type] order by column_index)
            from duckdb_columns() semi join duckdb_tables() using (database_oid, table_oid)
            where database_name = ? group by all order by all"""
        for schema, table, columns in db.execute(tables, [name]).fetchall():
            sums = [f"sum(hash(hash(#1, {_hashable(f'#{i}', kind)})))" for i, (_, kind) in enumerate(columns, 2)]
            rows = f"select row_number() over (), * from {_quoted(name, schema, table)}"
            yield db.execute(f"select {', '.join(sums)} from ({rows})").fetchall()


def _hashable(column: str, kind: str) -> str:
    if kind in ("DOUBLE", "FLOAT"):
        return f"{column}, signbit({column})"
    return column if _HASHED_AS_IS.fullmatch(kind) else column + "::varchar"


def _catalog(db: Any, name: str) -> Iterator[Any]:
    for catalog in _CATALOGS:
        with contextlib.suppress(loaded("duckdb").CatalogException):  # an older DuckDB has fewer
            rows = db.execute(f"select * from duckdb_{catalog}() where database_name = ?", [name]).fetchall()
            kept = [i for i, column in enumerate(db.description) if not _BOOKKEEPING.fullmatch(column[0])]
            yield sorted(repr([row[i] for i in kept]) for row in rows)


def _connect(path: str, values: Iterable[Any]) -> Any:
    """Closing a second descriptor of a file drops the process's locks on it, so an open file is not opened again."""
    duckdb = loaded("duckdb")
    if not _is_open(path):
        return duckdb.connect(path, read_only=True)
    for connection in (value for value in values if type(value) is duckdb.DuckDBPyConnection):
        with contextlib.suppress(duckdb.Error), contextlib.closing(connection.cursor()) as db:
            if _name_in(db, path):
                return connection.cursor()
    raise LookupError


def _name_in(db: Any, path: str) -> str:
    attached = db.execute("select database_name, path from duckdb_databases() where type = 'duckdb'").fetchall()
    return next((name for name, file in attached if file and os.path.realpath(file) == os.path.realpath(path)), "")


def _is_open(path: str) -> bool:
    file = os.stat(path)
    for name in os.listdir("/dev/fd"):
        with contextlib.suppress(OSError):
            if os.path.samestat(file, os.fstat(int(name))):
                return True
    return False
