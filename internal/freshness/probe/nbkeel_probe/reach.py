"""Finds what a value is made of: its changeable parts, the user's code in it and the libraries behind it."""

from __future__ import annotations

import builtins
import contextlib
import copy
import enum
import gc
import mmap
import types
import weakref
from typing import Any

from . import arrow
from .origin import is_users, library_of, members, module_of

address = object.__hash__  # as good as id(), which would call the audit hook

ATOMS = frozenset({int, float, complex, bool, str, bytes, type(None), range, slice, type(...)})
_INERT = (
    types.CodeType, types.GetSetDescriptorType, types.MemberDescriptorType, types.WrapperDescriptorType,
    types.MethodDescriptorType, types.TracebackType, weakref.ref,
)  # fmt: skip
_PLAIN = frozenset({list, dict, set, tuple, frozenset, bytearray})

# Objects of these libraries lead to other processes or devices, or change whenever they are drawn.
SEALED = frozenset(
    "matplotlib seaborn mpl_toolkits IPython ipykernel ipywidgets tqdm logging threading asyncio concurrent "
    "multiprocessing sqlalchemy duckdb pyspark py4j dask distributed ray tensorflow keras cupy h5py botocore "
    "requests httpx zmq".split()
)
# Instances of these are data: they stand for nothing outside the process, unless they hold it open.
_DATA_LIBRARIES = frozenset(
    "builtins collections _collections array itertools functools operator random types weakref _abc _thread _io "
    "mmap encodings codecs logging dateutil pytz zoneinfo numpy pandas polars pyarrow scipy sklearn "
    "statsmodels matplotlib seaborn mpl_toolkits plotly altair tqdm IPython ipywidgets".split()
)
_CALLS = ("function", "builtin_function_or_method", "cython_function_or_method", "method_descriptor")
_VALUE_LIBRARIES = frozenset({"datetime", "decimal", "fractions", "pathlib", "re", "sympy", "typing", "uuid"})


class OwnMapping(mmap.mmap):
    """A private mapping of stored values, which nbkeel never writes to. An array over it is as good as its owner."""


def is_array(kind: type) -> bool:
    return any(base.__name__ == "ndarray" and module_of(base) == "numpy" for base in kind.__mro__)


def defines(kind: type, *names: str) -> bool:
    """Whether a class has one of these methods. Unlike hasattr(), it asks no metaclass."""
    return any(name in members(base) for base in kind.__mro__ for name in names)


def _owner(array: Any) -> Any:
    while True:
        base = array.base.obj if type(array.base) is memoryview else array.base
        if not is_array(type(base)):
            return array
        array = base


def identity(value: Any) -> int:
    """One number for all the views of an array, and for all the parts of a figure."""
    kind = type(value)
    if is_array(kind):
        value = _owner(value)
    elif library_of(module_of(kind)) == "matplotlib" and getattr(value, "figure", None) is not None:
        value = value.figure
    return address(value)


def decorations(function: types.FunctionType) -> dict[str, Any]:
    """What a library's decorator keeps with one of the user's functions, such as singledispatch's cases."""
    held = vars(function)
    if "__wrapped__" not in held or not is_users(function.__module__):
        return {}
    return {name: member for name, member in held.items() if name == "__wrapped__" or not name.startswith("_")}


class Reach:
    """The result of walking at most `limit` objects from one value."""

    def __init__(self, value: Any, namespace: dict[str, Any], limit: int, with_memory: bool = False) -> None:
        self.parts: set[int] = set()
        self.functions: set[tuple[types.CodeType, bool]] = set()  # with whether its globals are the notebook's
        self.libraries: set[str] = set()
        self.calls: set[str] = set()  # the names of the libraries' functions and classes in it
        self.objects: set[int] = set()  # the parts that are not plain data, and may stand for something outside
        self.finalised = False  # one of those does something when it is dropped
        self.plain = True  # looking at it runs none of the user's code and uses nothing up
        self.partial = False
        self.repeats = 0  # how often a list, dict or set was met again, as in [[0]] * 2
        self.spans: list[tuple[int, int, int]] = []  # the start, the end and the identity of each writable array
        self.buffers: set[int] = set()  # the addresses of Arrow's, which may lie in another value's array
        self._namespace, self._with_memory = namespace, with_memory
        if type(value) not in ATOMS:
            self._walk(value, limit)
        self._namespace = {}
        self.bare = self.plain and self.libraries <= {"builtins", "numpy"}  # all its parts are data, and none a cache
        immutable = type(value).__name__.endswith("Index") and "pandas" in self.libraries
        self.root = identity(value) if identity(value) in self.parts and not immutable else 0

    def _walk(self, value: Any, room: int) -> None:
        seen, level = {address(self._namespace), address(vars(builtins))}, [value]
        while level:
            kinds = set(map(type, level)) - ATOMS
            level = [part for part in level if type(part) in kinds] if kinds else []
            if len(level) > room:
                self.partial, self.plain, level = True, self.plain and kinds <= _PLAIN, level[:room]
            room -= len(level)
            containers: list[Any] = []
            others: list[Any] = []
            for part in level:
                if address(part) not in seen:
                    seen.add(address(part))
                    self._visit(part, containers, others)
                elif type(part) in (list, dict, set):
                    self.repeats += 1
            level = gc.get_referents(*containers) + others

    def _visit(self, part: Any, containers: list[Any], others: list[Any]) -> None:
        kind = type(part)
        if kind.__name__ in _CALLS:
            self.calls.add(part.__name__)
        if kind in _PLAIN:
            containers.append(part)
            if kind is not tuple and kind is not frozenset:
                self.parts.add(address(part))
        elif issubclass(kind, types.ModuleType):
            self.libraries.add(library_of(members(part).get("__name__")))
        elif kind is types.FunctionType:
            self._visit_function(part, others)
        elif issubclass(kind, type):
            self._visit_class(part, others)
        elif kind is types.BuiltinFunctionType:
            self.libraries.add(library_of(part.__module__))
            others.append(part.__self__)
        elif not issubclass(kind, _INERT):
            self._visit_instance(part, containers, others)

    def _visit_function(self, function: types.FunctionType, others: list[Any]) -> None:
        self.libraries.add(library_of(function.__module__))
        self.plain = False
        enclosed = gc.get_referents(*function.__closure__ or ())
        if not is_users(function.__globals__.get("__name__")):  # but it may be a decorator's, round the user's
            others += [inner for inner in enclosed if type(inner) is type(function)]
            others += decorations(function).values()
            return
        self.parts.add(address(function))
        self.functions.add((function.__code__, function.__globals__ is self._namespace))
        others += [*enclosed, function.__defaults__, function.__kwdefaults__, *vars(function).values()]

    def _visit_class(self, kind: type, others: list[Any]) -> None:
        self.libraries.add(library_of(module_of(kind)))
        self.calls.add(kind.__name__)
        if is_users(module_of(kind)):
            self.plain = False
            self.parts.add(address(kind))
            others += [*kind.__bases__, *(v for k, v in members(kind).items() if not k.startswith("__dataclass"))]

    def _visit_instance(self, part: Any, containers: list[Any], others: list[Any]) -> None:
        kind = type(part)
        library = library_of(module_of(kind))
        if library == "ctypes" and kind.__name__.startswith("c_"):  # a number or an address, and nothing to call
            self.parts.add(address(part))
            return
        others.append(kind)
        if is_constant(kind):
            return
        self.parts.add(identity(part))
        if not _is_data(kind):
            self.objects.add(address(part))
            self.finalised |= kind is not types.GeneratorType and defines(kind, "__del__")
        if defines(kind, "__next__", "__missing__"):
            self.plain = False
        if kind is types.GeneratorType and part.gi_frame is not None:
            self.functions.add((part.gi_code, part.gi_frame.f_globals is self._namespace))
        if is_array(kind) and part.dtype.kind == "O":
            others += part.flat[:10_000].tolist()
        if library not in SEALED:
            containers.append(part)
        if self._with_memory:
            self._visit_memory(part, library)

    def _visit_memory(self, part: Any, library: str) -> None:
        if library in ("polars", "pyarrow"):
            with contextlib.suppress(ValueError):
                self.buffers.update(at for column in arrow.columns_of(part) for at in arrow.Column(column).addresses())
        elif library == "numpy" and is_array(type(part)):
            owner = _owner(part)
            if owner.flags.writeable and module_of(type(owner)) == "numpy":
                start = owner.__array_interface__["data"][0]
                self.spans.append((start, start + owner.nbytes, address(owner)))

    def joined(self, others: list[Reach]) -> Reach:
        """What this may have become after plain data from the others was put into it."""
        whole = copy.copy(self)
        whole.partial, whole.bare = True, all(reach.bare for reach in (self, *others))
        for name in ("parts", "libraries", "calls", "buffers"):
            setattr(whole, name, getattr(self, name).union(*(getattr(reach, name) for reach in others)))
        whole.spans = sorted({span for reach in (self, *others) for span in reach.spans})
        return whole


def _is_data(kind: type) -> bool:
    module = module_of(kind)
    if kind is types.GeneratorType or module.startswith("pandas.io."):
        return False
    return library_of(module) in _DATA_LIBRARIES or kind.__name__ in _CALLS


def is_constant(kind: type) -> bool:
    """Whether instances never change."""
    library = library_of(module_of(kind))
    if library in _VALUE_LIBRARIES or issubclass(kind, (enum.Enum, *_INERT)):
        return True
    return library == "numpy" and any(base.__name__ in ("generic", "dtype", "ufunc") for base in kind.__mro__)
