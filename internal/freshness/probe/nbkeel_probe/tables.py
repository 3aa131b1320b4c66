"""Gives each column of a table its type, nulls, range and number of distinct values. It computes nothing lazy."""

from __future__ import annotations

import contextlib
import sys
import time
from typing import Any, Iterator

from . import describe
from .origin import library_of, module_of

_MAX_COLUMNS = 200
_SECONDS = 2  # after which a column with many distinct values has them counted only in its first rows
_FIRST_ROWS = 100_000


def _distinct_numbers(numbers: Any) -> int:
    """Sorting is far quicker than a hash table of millions."""
    numbers = sys.modules["numpy"].sort(numbers)
    return int((numbers[1:] != numbers[:-1]).sum()) + min(len(numbers), 1)


class Pandas:
    def __init__(self, value: Any) -> None:
        self.frame = value.to_frame() if value.ndim == 1 else value
        self.rows: int = len(value.index)

    def columns(self) -> Iterator[tuple[Any, Any, Any]]:
        """Gives each one's name and type, and what the other methods take."""
        for name, column in self.frame.items():
            yield name, column.dtype, column

    def nulls(self, column: Any) -> int:
        return int(column.isna().sum())

    def range(self, column: Any) -> tuple[Any, Any]:
        column = column.dropna() if column.dtype == object else column
        return column.min(), column.max()

    def distinct(self, column: Any, rows: int) -> int:
        numpy, column = sys.modules["numpy"], column.iloc[:rows]
        if not isinstance(column.dtype, numpy.dtype) or column.dtype.kind not in "iuf":
            return int(column.nunique())
        return _distinct_numbers(column.dropna().to_numpy())


class Polars:
    def __init__(self, value: Any) -> None:
        self.frame = value.to_frame() if type(value).__name__ == "Series" else value
        self.rows: int = self.frame.height

    def columns(self) -> Iterator[tuple[Any, Any, Any]]:
        for column in self.frame.get_columns():
            yield column.name, column.dtype, column

    def nulls(self, column: Any) -> int:
        return int(column.null_count())

    def range(self, column: Any) -> tuple[Any, Any]:
        return column.min(), column.max()

    def distinct(self, column: Any, rows: int) -> int:
        return int(column.head(rows).drop_nulls().n_unique())


class Arrow:
    def __init__(self, value: Any) -> None:
        self.table, self.rows, self.compute = value, value.num_rows, __import__("pyarrow.compute").compute

    def columns(self) -> Iterator[tuple[Any, Any, Any]]:
        for field, column in zip(self.table.schema, self.table.columns):
            yield field.name, field.type, column

    def nulls(self, column: Any) -> int:
        return int(column.null_count)

    def range(self, column: Any) -> tuple[Any, Any]:
        ends = self.compute.min_max(column).as_py()
        return ends["min"], ends["max"]

    def distinct(self, column: Any, rows: int) -> int:
        column = column[:rows].drop_null()
        if "numpy" in sys.modules and str(column.type).startswith(("int", "uint")):
            return _distinct_numbers(sys.modules["numpy"].asarray(column))
        return len(column.unique())


class DuckDB:
    def __init__(self, value: Any) -> None:
        self.table = value
        self.rows: int = self.ask("count(*)")[0]

    def ask(self, aggregates: str, rows: int | None = None) -> Any:
        return (self.table if rows is None else self.table.limit(rows)).aggregate(aggregates).fetchall()[0]

    def columns(self) -> Iterator[tuple[Any, Any, Any]]:
        for name, kind in zip(self.table.columns, self.table.types):
            yield name, kind, '"' + name.replace('"', '""') + '"'

    def nulls(self, column: str) -> int:
        return int(self.ask(f"count(*) - count({column})")[0])

    def range(self, column: str) -> tuple[Any, Any]:
        least, most = self.ask(f"min({column})::varchar, max({column})::varchar")
        return least, most

    def distinct(self, column: str, rows: int) -> int:
        return int(self.ask(f"count(distinct {column})", rows if rows < self.rows else None)[0])


def _kinds(value: Any) -> set[tuple[str, str]]:
    return {(library_of(module_of(base)).lstrip("_"), base.__name__) for base in type(value).__mro__}


def _reader(value: Any) -> Any:
    kinds = _kinds(value)
    if ("duckdb", "DuckDBPyRelation") in kinds:
        return DuckDB(value)
    for library, names, reader in (
        ("pandas", ("DataFrame", "Series"), Pandas),
        ("polars", ("DataFrame", "Series"), Polars),
        ("pyarrow", ("Table", "RecordBatch"), Arrow),
    ):
        if any((library, name) in kinds for name in names) and describe.is_array(value):
            return reader(value)
    return None


def _lazy_schema(value: Any) -> list[tuple[Any, Any]] | None:
    """Is None for what is not lazy. Any relation but a table's is a query that has yet to run."""
    kinds = _kinds(value)
    if ("polars", "LazyFrame") in kinds:
        return list(value.collect_schema().items())
    if ("duckdb", "DuckDBPyRelation") in kinds and value.type != "TABLE_RELATION":
        return list(zip(value.columns, value.types))
    return None


def _column(table: Any, name: Any, kind: Any, column: Any, deadline: float) -> dict[str, Any]:
    facts: dict[str, Any] = {"name": str(name), "type": str(kind)}
    with contextlib.suppress(Exception):
        facts["nulls"] = table.nulls(column)
    with contextlib.suppress(Exception):  # values that have no order
        ends = table.range(column)
        if facts["nulls"] < table.rows and ends[0] is not None:
            facts["min"], facts["max"] = (describe.conceal(str(end))[:60] for end in ends)
    with contextlib.suppress(Exception):  # or no hash
        facts["distinct"], facts["at_least"] = table.distinct(column, _FIRST_ROWS), table.rows > _FIRST_ROWS
        if facts["at_least"] and (time.monotonic() < deadline or facts["distinct"] < _FIRST_ROWS // 10):
            facts["distinct"], facts["at_least"] = table.distinct(column, table.rows), False
    return facts


def detail(name: str, value: Any) -> dict[str, Any]:
    """Describes any variable in full."""
    brief = describe.describe(name, value)
    try:
        schema = _lazy_schema(value)
        table = _reader(value) if schema is None else None
    except Exception as error:  # as when its file has gone, or its connection is closed
        return {**brief, "value": describe.conceal(f"it can't be read: {error}")[:300]}
    if schema is not None:
        profile = [{"name": str(column), "type": str(kind)} for column, kind in schema[:_MAX_COLUMNS]]
        return {**brief, "lazy": True, "profile": profile}
    if table is None:
        return describe.describe(name, value, detail=True)
    deadline = time.monotonic() + _SECONDS
    columns = zip(range(_MAX_COLUMNS), table.columns())
    profile = [_column(table, label, kind, column, deadline) for _, (label, kind, column) in columns]
    if isinstance(table, DuckDB):
        return {**brief, "shape": [table.rows, len(value.columns)], "profile": profile}
    return {**describe.describe(name, value, detail=True), "profile": profile}
