"""Hashes a value, to tell whether it has changed.

Pickle's hooks are code, which may load, compute or use something up. So only those of Python, and of libraries
described as harmless, are called. Any other object is read from its attributes, and its native memory is unseen.
"""

from __future__ import annotations

import _thread
import collections
import functools
import gc
import hashlib
import io
import os
import pickle
import struct
import sys
import time
import types
import weakref
from typing import Any

from . import arrow, libraries
from .origin import is_standard, is_users, library_of, members, module_of
from .reach import SEALED, address, decorations, defines, identity, is_array

SECONDS = 1.0  # for one value, beside the hashing of arrays
SAMPLE = -1
_QUICK, _QUICK_BYTES = 0.05, 32 << 20
_COLUMN = 1 << 17  # bytes, from which a column is remembered by its addresses
_ENDS = 100  # values
_DEPTH = 3000
_FRAME = 1 << 17  # pickle writes small objects in pieces below this, and each takes some 8 times as much memory

_CONSTANT = (
    type(_thread.allocate_lock()), _thread.RLock, weakref.ref, types.GetSetDescriptorType, types.MemberDescriptorType,
    types.TracebackType,
)  # fmt: skip
_CONTAINERS = (dict, list, tuple, set, frozenset, collections.deque, str, bytes, int, float)
_HOOKS = frozenset(
    "__reduce__ __reduce_ex__ __getstate__ __getnewargs__ __getnewargs_ex__ __getattr__ __getattribute__ __iter__ "
    "__class__ __dict__ items".split()
)
_POINTER = struct.calcsize("P")
_BOOKKEEPING = frozenset(
    {"_cache", "_abc_impl", "__slotnames__", "__firstlineno__", "__dataclass_fields__", "__networkx_cache__"}
)
# These hold a file's name, and read it later.
LAZY = {("polars", "LazyFrame"), ("pyarrow", "FileSystemDataset"), ("xarray", "MemoryCachedArray")}
_Cached = type(functools.lru_cache(maxsize=None)(len))


class _TooSlow(Exception):
    pass


class Fingerprint:
    """A value's hash, and the identities of the parts of it that could not be seen into."""

    def __init__(
        self, value: Any, own: frozenset[str] = frozenset(), seconds: float = SECONDS, room: float = float("inf")
    ) -> None:
        """The classes and functions of the libraries in `own` are hashed whole, as the user's are.

        Of Arrow's columns, `room` bytes are read. The rest stand for themselves, which holds only in this process.
        With SAMPLE for that, only the ends of large arrays and columns are read.
        """
        began = time.perf_counter()
        self.digest, self.opaque, self.gave_up = "", {identity(value)}, True
        for memo in (False, True):  # without the memo, equal values hash alike; lists that hold themselves need it
            hasher = _Hasher(began + seconds, memo, own, room)
            try:
                _dump(hasher, value)
            except _TooSlow:
                break
            except Exception:
                continue
            self.digest, self.opaque, self.gave_up = hasher.sink.hash.hexdigest()[:16], hasher.opaque, False
            break
        self.seconds = time.perf_counter() - began
        self.size = hasher.sink.size * (4 if self.gave_up else 1)  # roughly, in bytes of memory
        self.columns = [] if self.gave_up else hasher.columns
        self.by_content = not self.gave_up and all(column.by_content for column in self.columns)

    @classmethod
    def put_off(cls, size: int, opaque: set[int]) -> Fingerprint:
        """Stands for a large value that is not hashed until that is needed."""
        later = cls(None)
        later.digest, later.opaque, later.size, later.seconds, later.by_content = "", opaque, size, SECONDS, False
        return later

    def is_of(self, value: Any) -> bool:
        return Fingerprint(value, room=float("inf") if self.by_content else 0).digest == self.digest

    @property
    def is_quick(self) -> bool:
        """Whether a value is worth checking against it even though nothing casts doubt on that."""
        return self.by_content and self.seconds < _QUICK and self.size < _QUICK_BYTES

    @property
    def is_put_off(self) -> bool:
        return not self.digest and not self.gave_up


def _dump(hasher: _Hasher, value: Any) -> None:
    """Under a recursion limit that the user has raised, a long chain of objects would overflow the C stack."""
    limit = sys.getrecursionlimit()
    if limit <= _DEPTH:
        return hasher.dump(value)
    sys.setrecursionlimit(_DEPTH)
    try:
        hasher.dump(value)
    finally:
        sys.setrecursionlimit(limit)


class _Sink:
    def __init__(self, deadline: float) -> None:
        self.hash, self.deadline, self.size = hashlib.sha256(), deadline, 0

    def write(self, data: Any) -> None:
        began = time.perf_counter()
        data = data.raw() if type(data) is pickle.PickleBuffer else data
        self.size += len(data) * (1 if len(data) > _FRAME or type(data) is memoryview else 8)
        if began > self.deadline:
            raise _TooSlow
        self.hash.update(data)
        self.deadline += time.perf_counter() - began


class _Hasher(pickle.Pickler):
    """Pickle walks built-in containers at the speed of C, and asks here about everything else."""

    def __init__(self, deadline: float, memo: bool, own: frozenset[str], room: float) -> None:
        self.own, self.room = own, room
        self.columns: list[arrow.Column] = []
        self.sink = _Sink(deadline)
        super().__init__(self.sink, 5)
        self.fast = not memo
        self.seen: dict[int, tuple[int, Any]] = {}
        self.opaque: set[int] = set()

    def reducer_override(self, value: Any) -> Any:
        if value is tuple:
            return NotImplemented
        if address(value) in self.seen:
            return tuple, (self.seen[address(value)][0],)
        self.seen[address(value)] = len(self.seen), value
        return tuple, (self._essence(value),)

    def _essence(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, type):
            name = module_of(value), value.__qualname__
            return (name, value.__bases__, _tidy(members(value))) if self._is_own(name[0]) else name
        if issubclass(kind, types.ModuleType):
            return members(value).get("__name__")
        if issubclass(kind, _CONSTANT):
            return kind
        if kind is types.FunctionType:
            return kind, _function(value, self._is_own(value.__globals__.get("__name__")))
        if kind in _PARTS:
            return kind, _PARTS[kind](value)
        library = library_of(module_of(kind))
        if is_array(kind) and kind.__name__ != "memmap":
            return kind, self._array(value), _attributes(value)
        if library == "logging" or (issubclass(kind, io.IOBase) and library == "_io" and value.closed):
            return kind
        if library == "itertools" and kind.__name__ in ("count", "repeat"):
            return repr(value)
        if library in SEALED or library == "itertools" or is_array(kind) or (library, kind.__name__) in LAZY:
            return self._unseen(value)
        if library == "PIL" and "Image" in (base.__name__ for base in kind.__mro__):
            return self._image(value)
        columns = self._columns(value, library) if library in ("polars", "pyarrow", "pandas") else None
        if columns:
            return kind, columns, unpickled_attributes(value)
        if _is_reduced(kind):
            return self._reduced(value)
        return self._unseen(value) if has_native_state(kind) else kind, _contents(value)

    def _columns(self, value: Any, library: str) -> Any:
        """Returns None unless the value is made of large Arrow columns."""
        name = type(value).__name__
        if library == "pandas":
            held = vars(value).get("_pa_array") if name.startswith("Arrow") and name.endswith("Array") else None
            return (str(value.dtype), held) if arrow.is_column(held) and arrow.size_of(held) > _COLUMN else None
        if name == "DataFrame" and value.estimated_size() > _COLUMN:
            return arrow.series_of(value)
        if library == "pyarrow" and name == "Table" and value.get_total_buffer_size() > _COLUMN:
            return value.schema, value.columns
        if not arrow.is_column(value) or arrow.size_of(value) <= _COLUMN:
            return None
        label = (value.name, repr(value.dtype)) if library == "polars" else str(value.type)
        if self.room == SAMPLE:
            plain = value.to_physical() if library == "polars" else value
            ends = plain[:_ENDS], plain[-_ENDS:]
            return label, len(value), [repr(end.to_list() if library == "polars" else end.to_pylist()) for end in ends]
        return label, self._column(value)

    def _column(self, value: Any) -> str:
        began, column, size = time.perf_counter(), arrow.hold(value), arrow.size_of(value)
        if self.room == float("inf") and column.digest and not column.by_content:
            column = arrow.Column(value)
        if not column.digest and size > self.room and arrow.hold(value) is column:
            column.digest = os.urandom(16).hex()
        elif not column.digest:
            self.room, column.by_content, digest = max(self.room - size, 0), True, hashlib.sha256()
            for data in _bytes_of(value, column):
                digest.update(data)
            column.digest = digest.hexdigest()
        self.columns.append(column)
        self.sink.size, self.sink.deadline = self.sink.size + size, self.sink.deadline + time.perf_counter() - began
        return column.digest

    def _is_own(self, module: Any) -> bool:
        return is_users(module) or library_of(module) in self.own

    def _image(self, image: Any) -> Any:
        """One from a file loads its pixels when they are first used, which is no change."""
        held = vars(image)
        if "tile" in held or held.get("_im", held.get("im")) is None:
            return self._unseen(image)
        return self._reduced(image)

    def _unseen(self, value: Any) -> Any:
        self.opaque.add(identity(value))
        return type(value)

    def _reduced(self, value: Any) -> Any:
        try:
            reduced = value.__reduce_ex__(5)
        except Exception:
            return self._unseen(value)
        if isinstance(reduced, str):
            return reduced
        state = _tidy(reduced[2]) if len(reduced) > 2 and type(reduced[2]) is dict else reduced[2:3]
        return reduced[:2], state, [list(items or ()) for items in reduced[3:5]], unpickled_attributes(value)

    def _array(self, array: Any) -> Any:
        plain = numpy_base(type(array)).view(array, numpy_base(type(array)))
        shape = plain.shape, plain.dtype.str, plain.dtype.names
        if self.room == SAMPLE and plain.size > _COLUMN:
            return shape, plain.flat[:_ENDS], plain.flat[-_ENDS:]
        if plain.dtype.hasobject or plain.dtype.kind == "T":
            return shape, plain.tolist()
        if plain.flags.f_contiguous and not plain.flags.c_contiguous:
            plain, shape = plain.T, (*shape, "F")  # type: ignore[assignment]
        if plain.size and plain.itemsize:
            pieces = max(1, 1 if plain.flags.c_contiguous else min(len(plain), plain.nbytes >> 24))
            step = -(-len(plain) // pieces) if plain.ndim else 1
            for start in range(0, len(plain) if plain.ndim else 1, step):  # so that a strided view isn't copied whole
                piece = plain[start : start + step] if plain.ndim else plain
                self.sink.write(piece.ravel().view("u1").data)
        return shape


def _bytes_of(value: Any, column: arrow.Column) -> list[Any]:
    if column.numpy_type():
        return [data for _, data in column.numbers()]
    if hasattr(value, "rechunk"):
        return [value.alias("").rechunk().__getstate__()]
    buffers: list[pickle.PickleBuffer] = []
    return [pickle.dumps(value.combine_chunks(), 5, buffer_callback=buffers.append), *buffers]


def unpickled_attributes(value: Any) -> list[tuple[str, Any]]:
    """What the user has set on a frame or a series, as in `df.name = "sales"`. Their own pickling leaves that out."""
    kind = type(value)
    if library_of(module_of(kind)) not in ("pandas", "polars") or kind.__name__ not in ("DataFrame", "Series"):
        return []
    return [(name, held) for name, held in vars(value).items() if name[:1] != "_" and not defines(kind, name)]


def numpy_base(kind: type) -> Any:
    return next(base for base in kind.__mro__ if base.__name__ == "ndarray")


def _tidy(held: Any) -> list[tuple[Any, Any]]:
    return [(name, member) for name, member in held.items() if name not in _BOOKKEEPING]


def _without_caches(kind: type, held: dict[str, Any]) -> list[tuple[Any, Any]]:
    """A described library's cached properties follow from the rest."""
    bases = [base for base in kind.__mro__ if not is_users(module_of(base))]
    described = [members(base) for base in bases if libraries.is_described(library_of(module_of(base)))]
    return [
        (name, member)
        for name, member in _tidy(held)
        if not any(type(found.get(name)) is functools.cached_property for found in described)
    ]


def has_harmless_hooks(kind: type) -> bool:
    library = library_of(module_of(kind))
    return not is_users(module_of(kind)) and (is_standard(library) or bool(libraries.field(library, "pickles")))


def _is_reduced(kind: type) -> bool:
    """Whether an instance is read through pickle's protocol: all that this would call is harmless, and it is needed."""
    others = [base for base in kind.__mro__ if not has_harmless_hooks(base)]
    if not others:
        return True
    hooked = any(name in _HOOKS and not _is_slot(m) for base in others for name, m in members(base).items())
    known = [base for base in kind.__mro__ if base not in (*others, object, *_CONTAINERS)]
    return not hooked and any(map(has_native_state, known))


def _is_slot(member: Any) -> bool:
    return type(member) in (types.MemberDescriptorType, types.GetSetDescriptorType)


def has_native_state(kind: type) -> bool:
    """Whether instances are larger than their attributes and their built-in container account for."""
    container = next((base for base in kind.__mro__ if base in _CONTAINERS), object)
    slots = sum(
        type(member) is types.MemberDescriptorType
        for base in kind.__mro__
        if "__slots__" in members(base)
        for member in members(base).values()
    )
    slots += kind.__dictoffset__ > 0 or bool(kind.__dictoffset__ and container.__itemsize__)
    slots += kind.__weakrefoffset__ > 0 and not container.__weakrefoffset__
    return kind.__basicsize__ > container.__basicsize__ + slots * _POINTER


def _contents(value: Any) -> list[Any]:
    contents: list[Any] = []
    for base in type(value).__mro__:
        if base is dict:
            contents.append(list(dict.items(value)))
        elif base in _CONTAINERS:
            contents.append(base.__repr__(value) if base in (int, float) else list(base.__iter__(value)))  # type: ignore
    return contents + _attributes(value)


def _attributes(value: Any) -> list[Any]:
    found: list[Any] = []
    for base in type(value).__mro__:
        for name, slot in members(base).items():
            if type(slot) is types.MemberDescriptorType or (name == "__dict__" and _is_slot(slot)):
                try:
                    held = slot.__get__(value)
                except AttributeError:
                    held = None
                found.append(_without_caches(type(value), held) if name == "__dict__" and type(held) is dict else held)
            elif name == "__dict__":  # a property stands in its place, and is not to be called
                found += [part for part in gc.get_referents(value) if part is not type(value)]
    return found


def _function(function: types.FunctionType, own: bool) -> Any:
    name = function.__module__, function.__qualname__
    enclosed = [_cell(cell) for cell in function.__closure__ or ()]
    if not own:
        return name, [inner for inner in enclosed if type(inner) is type(function)], decorations(function)
    return name, function.__code__, function.__defaults__, function.__kwdefaults__, enclosed, vars(function)


def _cell(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _cached(function: Any) -> list[Any]:
    """The function with its arguments and results. A bounded cache has those twice, once in links that show nothing."""
    parts = gc.get_referents(function)
    return [p for p in parts if type(p) is not dict or type(next(iter(p.values()), 0)).__name__ != "_lru_list_elem"]


_PARTS: dict[type, Any] = {
    types.CodeType: lambda code: (code.co_code, code.co_consts, code.co_names, code.co_varnames, code.co_argcount),
    types.MethodType: lambda method: (method.__func__, method.__self__),
    types.BuiltinFunctionType: lambda builtin: (builtin.__qualname__, builtin.__self__),
    types.MappingProxyType: dict,
    type({}.keys()): list,
    type({}.values()): list,
    type({}.items()): list,
    memoryview: bytes,
    property: lambda p: (p.fget, p.fset, p.fdel),
    staticmethod: lambda method: method.__func__,
    classmethod: lambda method: method.__func__,
    functools.cached_property: lambda p: p.func,
    _Cached: _cached,
}
