"""Looks at the memory of polars and pyarrow columns, through Arrow's C data interface.

Neither library writes to a buffer that has another owner. So while a column is held here, the same addresses mean the
same values, unless the memory is a NumPy array's that the library took over without a copy.
"""

from __future__ import annotations

import ctypes
import sys
import weakref
from typing import Any, Iterator

from .origin import library_of, module_of

_WIDTHS = {"c": 1, "C": 1, "s": 2, "S": 2, "i": 4, "I": 4, "l": 8, "L": 8, "f": 4, "g": 8}
_NUMPY_TYPES = dict(zip("cCsSiIlLfg", "i1 u1 i2 u2 i4 u4 i8 u8 f4 f8".split()))
_Release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_Get = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_Pointers = ctypes.POINTER(ctypes.c_void_p)
_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _fields(names: str, kind: Any) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


_BUFFERS = _fields("buffers", _Pointers)
_ENDING: list[tuple[str, Any]] = [
    ("children", _Pointers),
    ("dictionary", ctypes.c_void_p),
    ("release", _Release),
    ("own", ctypes.c_void_p),
]


class _Schema(ctypes.Structure):
    _fields_ = _fields("format name metadata", ctypes.c_char_p) + _fields("flags n_children", ctypes.c_int64) + _ENDING


class _Array(ctypes.Structure):
    _fields_ = _fields("length nulls offset n_buffers n_children", ctypes.c_int64) + _BUFFERS + _ENDING


class _Stream(ctypes.Structure):
    _fields_ = _fields("get_schema get_next", _Get)


def _layout(schema: _Schema, array: _Array) -> tuple[Any, ...]:
    count = array.n_buffers - schema.format.startswith(b"v")  # the last buffer of a view is made for each export
    inner = [(schema.children[at], array.children[at]) for at in range(array.n_children)]
    inner += [(schema.dictionary, array.dictionary)] if array.dictionary else []
    parts = (_layout(_Schema.from_address(s), _Array.from_address(a)) for s, a in inner)
    return (schema.format, array.length, array.offset, tuple(array.buffers[:count]), *parts)


class Column:
    """Holds the chunks of a polars Series or a pyarrow ChunkedArray."""

    def __init__(self, column: Any) -> None:
        self.chunks: list[_Array] = []
        self.digest, self.by_content = "", False  # for whoever hashes it
        capsule = (column.to_physical() if hasattr(column, "to_physical") else column).__arrow_c_stream__()
        at, schema = _open_capsule(capsule, b"arrow_array_stream"), _Schema()
        stream = _Stream.from_address(at)
        if stream.get_schema(at, ctypes.addressof(schema)):
            raise ValueError("the column has no schema")
        try:
            while True:
                chunk = _Array()
                if stream.get_next(at, ctypes.addressof(chunk)):
                    raise ValueError("the column can't be read")
                if not chunk.release:
                    break
                self.chunks.append(chunk)
            self.format: str = schema.format.decode()
            self.layout = tuple(_layout(schema, chunk) for chunk in self.chunks)
        finally:
            schema.release(ctypes.addressof(schema))

    def __del__(self) -> None:
        for chunk in self.chunks:
            chunk.release(ctypes.addressof(chunk))

    def addresses(self) -> Iterator[int]:
        waiting = list(self.layout)
        while waiting:
            _, _, _, buffers, *inner = waiting.pop()
            waiting += inner
            yield from filter(None, buffers)

    def numpy_type(self) -> str:
        """Is "" unless the column has plain numbers, and no nulls."""
        plain = not any(chunk.nulls or chunk.dictionary for chunk in self.chunks)
        return _NUMPY_TYPES.get(self.format, "") if plain else ""

    def numbers(self) -> Iterator[tuple[int, memoryview]]:
        """Yields the address and the bytes of each chunk of such a column. They last as long as this does."""
        width = _WIDTHS[self.format]
        for chunk in filter(lambda chunk: chunk.length, self.chunks):
            start = chunk.buffers[1] + chunk.offset * width
            yield start, memoryview((ctypes.c_char * (chunk.length * width)).from_address(start)).cast("B")


_held: weakref.WeakValueDictionary[Any, Column] = weakref.WeakValueDictionary()  # by layout


def hold(column: Any) -> Column:
    """Returns the Column that already holds this very memory, if there is one."""
    found = Column(column)
    return _held.setdefault(found.layout, found)


def forget(addresses: set[int]) -> None:
    """Is told of memory that may have been written to."""
    for layout, column in list(_held.items()):
        if not addresses.isdisjoint(column.addresses()):
            del _held[layout]


def is_column(value: Any) -> bool:
    kind = type(value)
    name = library_of(module_of(kind)), kind.__name__
    if name not in (("polars", "Series"), ("pyarrow", "ChunkedArray")) or not hasattr(kind, "__arrow_c_stream__"):
        return False
    return name[0] == "pyarrow" or value.dtype != sys.modules["polars"].Object


def series_of(frame: Any) -> list[Any]:
    """Unlike get_columns(), this leaves a polars frame with the memory that a constant column is spelt out in."""
    return [frame.to_series(at) for at in range(frame.width)]


def columns_of(value: Any) -> list[Any]:
    """Those of a polars or pyarrow value."""
    kind = type(value)
    name = library_of(module_of(kind)), kind.__name__
    if name == ("polars", "DataFrame"):
        return list(filter(is_column, series_of(value)))
    if name in (("pyarrow", "Table"), ("pyarrow", "RecordBatch")):
        return [column for part in value.columns for column in columns_of(part)]
    if name[0] == "pyarrow" and issubclass(kind, sys.modules["pyarrow"].Array):
        value = sys.modules["pyarrow"].chunked_array([value])
    return [value] if is_column(value) else []


def size_of(column: Any) -> int:
    return int(column.estimated_size() if hasattr(column, "estimated_size") else column.get_total_buffer_size())
