"""The form of stored values: pickles, whose large buffers are written as they lie in memory.

A file has the segments, then an index, and then the index's length in 8 bytes. The first segment has the pickles.
"""

from __future__ import annotations

import importlib
import importlib.util
import io
import json
import mmap
import os
import pickle
import sys
import time
import types
import weakref
from typing import Any, Callable, Iterator, NamedTuple

from . import arrow
from .fingerprint import LAZY, has_harmless_hooks, has_native_state, unpickled_attributes
from .large import LARGE
from .origin import is_users, library_of, members, module_of
from .reach import SEALED, OwnMapping, address, identity, is_array

_HOOKS = frozenset(
    "__reduce__ __reduce_ex__ __getstate__ __setstate__ __getnewargs__ __getnewargs_ex__ __getattr__".split()
)
_ALIGNED = 64
_UNTIMED = 1 << 20  # bytes of pickles


class Refusal(Exception):
    pass


class _Buffer(NamedTuple):
    size: int
    blocks: Callable[[], list[Any]]
    start: int = 0  # its address, if it is one piece of memory
    apart: bool = False  # it is pandas's, and must not come back as a part of another
    as_bytes: bool = False


class _Sink:
    """Pickle hands over a long bytes object itself, which then costs neither time nor memory."""

    def __init__(self, seconds: float, memory: int) -> None:
        self.blocks: list[bytes] = []
        self.size = self.copied = 0
        self.deadline, self.memory = time.perf_counter() + seconds, memory

    def write(self, data: Any) -> None:
        self.size += len(data)
        self.copied += len(data) if type(data) is not bytes or len(data) < _UNTIMED else 0
        if self.copied > _UNTIMED and (self.copied > self.memory or time.perf_counter() > self.deadline):
            raise Refusal("they take too long, or too much memory, to store")
        self.blocks.append(bytes(data))


def _span(array: Any) -> tuple[int, int] | None:
    """Where the memory is of an array that pickle hands over whole."""
    if array.dtype.kind not in "biufc" or not (array.flags.c_contiguous or array.flags.f_contiguous):
        return None
    start = array.__array_interface__["data"][0]
    return start, start + array.nbytes


def _nests(one: Any, other: Any) -> bool:
    a, b = _span(one), _span(other)
    return bool(a and b and (a[0] <= b[0] and b[1] <= a[1] or b[0] <= a[0] and a[1] <= b[1]))


class Pickler(pickle.Pickler):
    """Refuses what would run the user's code to be written, and what would come back as less than it was."""

    def __init__(self, seconds: float, memory: int) -> None:
        self.sink = _Sink(seconds, memory)
        this = weakref.proxy(self)  # a cycle would keep the values in memory until the collector came
        super().__init__(self.sink, 5, buffer_callback=lambda buffer: this._add(buffer))
        self.views: dict[int, list[Any]] = {}  # by the array that owns their memory
        self.of_pandas = self.met_users_class = False  # about the value that is being written
        self.nans: dict[int, tuple[int, float]] = {}  # by address
        self.buffers: list[_Buffer] = []
        self.tokens: dict[int, tuple[Any, _Buffer]] = {}  # by the address of what stands for it in the pickle
        self.changeable: set[int] = set()  # the arrays whose memory is yet to be read
        self.next_start = 0

    def _add(self, buffer: pickle.PickleBuffer) -> None:
        data, start, self.next_start = buffer.raw(), self.next_start, 0
        plain = buffer, _Buffer(len(data), lambda: [data], start, self.of_pandas)
        self.buffers.append(self.tokens.get(address(buffer), plain)[1])

    def _later(self, buffer: _Buffer) -> pickle.PickleBuffer:
        token = pickle.PickleBuffer(bytearray(1))
        self.tokens[address(token)] = token, buffer
        return token

    def persistent_id(self, value: Any) -> Any:
        """A NaN equals nothing, so sets and `in` go by which one it is. Pickle would make a new one for each."""
        if type(value) is not float or value == value:
            return None
        for module in ("numpy", "math"):
            if members(sys.modules.get(module)).get("nan") is value:
                return module
        return self.nans.setdefault(address(value), (len(self.nans), value))[0]

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, type) or kind is types.FunctionType:  # written by name
            self.met_users_class |= is_users(value.__module__)
            return NotImplemented
        library = library_of(module_of(kind))
        others = [base for base in kind.__mro__ if not has_harmless_hooks(base)]
        if (
            library in SEALED
            or unpickled_attributes(value)
            or (library, kind.__name__) in LAZY
            or (is_array(kind) and kind.__name__ == "memmap")
            or any(not _HOOKS.isdisjoint(members(base)) for base in others)
            or (len(others) == len(kind.__mro__) - 1 and has_native_state(kind))
        ):
            raise Refusal(f"a {kind.__name__} can't be stored")
        if is_array(kind):
            self._note_array(value)
        elif library == "pyarrow" and kind.__name__.endswith("Buffer"):
            self.next_start = value.address
        elif library == "polars" and kind.__name__ == "DataFrame" and 0 < value.width == len(arrow.columns_of(value)):
            return kind, (arrow.series_of(value),)
        elif library == "polars" and arrow.is_column(value):
            return self._series(value.clone())
        return NotImplemented

    def _note_array(self, array: Any) -> None:
        span = _span(array) if module_of(type(array)) == "numpy" and type(array).__name__ == "ndarray" else None
        self.next_start = span[0] if span else 0
        self.changeable.add(identity(array))
        views = self.views.setdefault(identity(array), [])
        overlaps = sys.modules["numpy"].may_share_memory
        met = [(view, of_pandas) for view, of_pandas in views[:100] if overlaps(array, view)]
        frames = self.of_pandas + sum(of_pandas for _, of_pandas in met)
        for view, of_pandas in met if frames <= len(met) else ():  # copy-on-write keeps frames alone apart
            inside = self.of_pandas and array.nbytes < view.nbytes or of_pandas and view.nbytes < array.nbytes
            if frames > 1 or inside or not span or not _nests(array, view):
                raise Refusal("two arrays share memory")
        if len(views) > 100 and not self.of_pandas:
            raise Refusal("an array has too many views")
        views.append((array, self.of_pandas))

    def _series(self, series: Any) -> Any:
        column, size, dtype = arrow.Column(series), arrow.size_of(series), series.dtype
        plain = dtype.is_integer() or dtype.is_float() or dtype.is_temporal()
        if not (plain and len(series) and column.numpy_type() and importlib.util.find_spec("numpy")):
            return _unpacked_series, (self._later(_Buffer(size, lambda: [series.__getstate__()], as_bytes=True)),)
        chunks = list(column.numbers())
        start, size = chunks[0][0] if len(chunks) == 1 else 0, sum(len(data) for _, data in chunks)
        data = self._later(_Buffer(size, lambda: [data for _, data in column.numbers()], start))
        return _series_of, (series.name, dtype, column.numpy_type(), series.flags, data)

    def size(self) -> int:
        return self.sink.size + sum(buffer.size for buffer in self.buffers)

    def blocks(self) -> Iterator[Any]:
        """Yields the file. A buffer that lies inside another is written once, and comes back as a view of that."""
        segments: list[tuple[int, int, bool]] = [(0, self.sink.size, True)]  # each one's start and size, and its kind
        places: dict[int, tuple[int, int, int]] = {}  # of each buffer: its segment, offset and size
        yield from self.sink.blocks
        outer, outer_at = _Buffer(0, list), 0
        for at, buffer in sorted(enumerate(self.buffers), key=lambda b: (b[1].start, -b[1].size, not b[1].apart)):
            if buffer.start and not buffer.apart and buffer.start + buffer.size <= outer.start + outer.size:
                places[at] = outer_at, buffer.start - outer.start, buffer.size
                continue
            blocks, end = buffer.blocks(), sum(segments[-1][:2])
            padding = bytes(-end % _ALIGNED)
            yield from (padding, *blocks)
            places[at] = len(segments), 0, sum(map(len, blocks))
            if buffer.start and buffer.start + buffer.size > outer.start + outer.size:
                outer, outer_at = buffer, len(segments)
            segments.append((end + len(padding), places[at][2], buffer.as_bytes))
        index = json.dumps([segments, [places[at] for at in range(len(places))]]).encode()
        yield index + len(index).to_bytes(8, "little")


def _unpacked_series(data: bytes) -> Any:
    series = object.__new__(importlib.import_module("polars").Series)
    series.__setstate__(data)
    return series


def _series_of(name: str, dtype: Any, numpy_type: str, flags: dict[str, bool], data: Any) -> Any:
    numbers = importlib.import_module("numpy").frombuffer(data, numpy_type)
    series = importlib.import_module("polars").Series(name, numbers).cast(dtype)
    return series.set_sorted(descending=flags["SORTED_DESC"]) if any(flags.values()) else series


class Unpickler(pickle.Unpickler):
    def __init__(self, file: Any) -> None:
        file.seek(-8, io.SEEK_END)
        length = int.from_bytes(file.read(), "little")
        file.seek(-8 - length, io.SEEK_END)
        segments, places = json.loads(file.read(length))
        maps = os.name == "posix" and sum(segments[-1][:2]) > LARGE  # Windows can't delete a file that is mapped
        mapping = OwnMapping(file.fileno(), 0, access=mmap.ACCESS_COPY) if maps else None
        held = [_segment(file, mapping, *segment) for segment in segments]
        buffers = (
            held[at] if size == len(held[at]) else held[at][offset : offset + size] for at, offset, size in places
        )
        super().__init__(io.BytesIO(held[0]), buffers=buffers)
        self.nans: dict[Any, float] = {}

    def persistent_load(self, nan: Any) -> float:
        if nan not in self.nans:
            self.nans[nan] = importlib.import_module(nan).nan if type(nan) is str else float("nan")
        return self.nans[nan]


def _segment(file: Any, mapping: OwnMapping | None, start: int, size: int, as_bytes: bool) -> Any:
    file.seek(start)
    if as_bytes:
        return file.read(size)
    if not importlib.util.find_spec("numpy"):
        return bytearray(file.read(size))
    numpy = importlib.import_module("numpy")
    return numpy.frombuffer(mapping, "u1", size, start) if mapping else numpy.frombuffer(file.read(size), "u1").copy()
