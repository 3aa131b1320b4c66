"""Reads the columns of pandas and polars frames in one way, and leaves the frames as they are.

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


def copies_on_write(value: Any) -> str:
    """The library of a frame or a series for which it makes no difference to share memory with another of those."""
    kind = type(value)
    library = library_of(module_of(kind)) if kind.__name__ in ("DataFrame", "Series") else ""
    if library == "pandas" and int(sys.modules["pandas"].__version__.split(".")[0]) < 3:
        return ""
    return library if library in ("pandas", "polars") else ""


def reader(frame: Any) -> PandasFrame | PolarsFrame:
    return PandasFrame(frame) if library_of_frame(frame) == "pandas" else PolarsFrame(frame)
