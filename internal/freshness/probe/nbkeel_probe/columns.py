"""Reads the columns of pandas, polars, Arrow and DuckDB tables in one way, and leaves them as they are.

It calls the libraries' own methods, never a subclass's, and none that warns: to silence a warning
would make Python forget which ones it has shown.
"""

from __future__ import annotations

import sys
from typing import Any

from .origin import library_of, members, module_of


class PandasFrame:
    def __init__(self, frame: Any) -> None:
        self.frame, self.rows, self.labels = frame, len(frame.index), frame.columns
        self.pandas, self.numpy = sys.modules["pandas"], sys.modules["numpy"]

    def column(self, at: int) -> Any:
        """Taking a Series would fill a cache in older versions, on which their warnings about copies depend."""
        return self.pandas.DataFrame._get_column_array(self.frame, at)

    def is_numeric(self, column: Any) -> bool:
        plain = isinstance(column, self.numpy.ndarray) or hasattr(column.dtype, "numpy_dtype")
        return plain and column.dtype.kind in "iuf"

    def missing(self, column: Any, stride: int) -> int:
        return int(self.numpy.count_nonzero(self.pandas.isna(column[::stride])))

    def numbers(self, column: Any, stride: int) -> Any:
        """As floats, with NaN for what is missing."""
        if isinstance(column, self.numpy.ndarray):
            return self.numpy.ascontiguousarray(column[::stride], dtype="float64")
        return column[::stride].to_numpy(dtype="float64", na_value=float("nan"))

    def finite(self, numbers: Any) -> tuple[Any, int]:
        """Returns the finite numbers, and how many are infinite."""
        good = self.numpy.isfinite(numbers)
        if good.all():
            return numbers, 0
        return numbers[good], int(self.numpy.count_nonzero(self.numpy.isinf(numbers)))

    def in_order(self, numbers: Any) -> Any:
        return self.numpy.sort(numbers)

    def above(self, numbers: Any, bound: float) -> Any:
        return numbers[numbers > bound]

    def position(self, numbers: Any, value: float) -> int:
        return int((numbers == value).argmax())

    def total(self, numbers: Any) -> float:
        with self.numpy.errstate(all="ignore"):
            return float(numbers.sum())

    def repeats(self, keys: list[int], rows: int) -> int:
        """How many of the first rows have the keys of an earlier one. With no keys, the index is the key."""
        if not keys:
            return int(self.frame.index[:rows].duplicated().sum())
        return int(self.pandas.DataFrame({at: self.column(at)[:rows] for at in keys}).duplicated().sum())


class ArrowTable(PandasFrame):
    """Its numbers are NumPy's, as those of pandas are."""

    def __init__(self, table: Any) -> None:
        self.frame, self.rows, self.labels = table, table.num_rows, table.schema.names
        self.arrow, self.numpy = sys.modules["pyarrow"], sys.modules["numpy"]

    def column(self, at: int) -> Any:
        return self.frame.column(at)

    def is_numeric(self, column: Any) -> bool:
        return bool(self.arrow.types.is_integer(column.type) or self.arrow.types.is_floating(column.type))

    def missing(self, column: Any, stride: int) -> int:
        if self.is_numeric(column):
            return int(self.numpy.count_nonzero(self.numpy.isnan(self.numbers(column, stride))))
        return int(column.null_count // stride)

    def numbers(self, column: Any, stride: int) -> Any:
        return self.numpy.ascontiguousarray(self.numpy.asarray(column)[::stride], dtype="float64")

    def repeats(self, keys: list[int], rows: int) -> int:
        part = list(zip(*(self.column(at)[:rows].to_pylist() for at in keys)))
        return len(part) - len(set(part))


class DuckDBTable(PandasFrame):
    """A column is a pair of its quoted name and its type."""

    def __init__(self, table: Any) -> None:
        self.frame, self.labels, self.numpy = table, table.columns, sys.modules["numpy"]
        self.rows = table.aggregate("count(*)").fetchall()[0][0]

    def column(self, at: int) -> Any:
        return '"' + self.labels[at].replace('"', '""') + '"', str(self.frame.types[at])

    def is_numeric(self, column: Any) -> bool:
        return bool(column[1].endswith(("INT", "INTEGER", "FLOAT", "DOUBLE")) or column[1].startswith("DECIMAL"))

    def every(self, stride: int) -> Any:
        return self.frame.filter(f"rowid % {stride} = 0") if stride > 1 else self.frame

    def missing(self, column: Any, stride: int) -> int:
        return int(self.frame.aggregate(f"count(*) - count({column[0]})").fetchall()[0][0] // stride)

    def numbers(self, column: Any, stride: int) -> Any:
        return self.every(stride).project(f"coalesce({column[0]}::double, 'nan'::double) as n").fetchnumpy()["n"]

    def repeats(self, keys: list[int], rows: int) -> int:
        part = self.frame.limit(rows).project(", ".join(self.column(at)[0] for at in keys)).fetchall() if keys else []
        return len(part) - len(set(part))


class PolarsFrame:
    def __init__(self, frame: Any) -> None:
        self.frame, self.rows, self.labels = frame, frame.height, frame.columns
        self.polars = sys.modules["polars"]

    def column(self, at: int) -> Any:
        return self.polars.DataFrame.to_series(self.frame, at)

    def is_numeric(self, column: Any) -> bool:
        return bool(column.dtype.is_integer() or column.dtype.is_float())

    def missing(self, column: Any, stride: int) -> int:
        column = column[::stride]
        return int(column.null_count() + (column.is_nan().sum() if column.dtype.is_float() else 0))

    def numbers(self, column: Any, stride: int) -> Any:
        return column[::stride].cast(self.polars.Float64)

    def finite(self, numbers: Any) -> tuple[Any, int]:
        good = numbers.is_finite()
        if good.sum() == len(numbers):
            return numbers, 0
        return numbers.filter(good), int(numbers.is_infinite().sum())

    def in_order(self, numbers: Any) -> Any:
        return numbers.sort()

    def above(self, numbers: Any, bound: float) -> Any:
        return numbers.filter(numbers > bound)

    def position(self, numbers: Any, value: float) -> int:
        return int((numbers == value).arg_max())

    def total(self, numbers: Any) -> float:
        return float(numbers.sum())

    def repeats(self, keys: list[int], rows: int) -> int:
        part = self.polars.DataFrame([self.column(at)[:rows] for at in keys])
        return int(part.height - part.n_unique()) if keys else 0


def library_of_frame(value: Any) -> str:
    """Is "" for what is no frame."""
    for name in ("pandas", "polars"):
        kind = members(sys.modules.get(name)).get("DataFrame")
        if kind is not None and issubclass(type(value), kind):
            return name
    return ""


def library_of_table(value: Any) -> str:
    """Is library_of_frame for all that `reader` takes.

    A relation that is no table would have to run. Before DuckDB 2, any query ended the result that a connection held.
    """
    arrow, duckdb = members(sys.modules.get("pyarrow")), members(sys.modules.get("duckdb"))
    if "numpy" in sys.modules and type(value) is arrow.get("Table"):
        return "pyarrow"
    if type(value) is duckdb.get("DuckDBPyRelation") and not duckdb["__version__"].startswith(("0.", "1.")):
        return "duckdb" if "numpy" in sys.modules and value.type == "TABLE_RELATION" else ""
    return library_of_frame(value)


def copies_on_write(value: Any) -> str:
    """The library of a frame or a series for which it makes no difference to share memory with another of those."""
    kind = type(value)
    library = library_of(module_of(kind)) if kind.__name__ in ("DataFrame", "Series") else ""
    if library == "pandas" and int(sys.modules["pandas"].__version__.split(".")[0]) < 3:
        return ""
    return library if library in ("pandas", "polars") else ""


def reader(frame: Any) -> PandasFrame | PolarsFrame:
    readers: dict[str, Any] = {"pandas": PandasFrame, "pyarrow": ArrowTable, "duckdb": DuckDBTable}
    table: PandasFrame | PolarsFrame = readers.get(library_of_table(frame), PolarsFrame)(frame)
    return table
