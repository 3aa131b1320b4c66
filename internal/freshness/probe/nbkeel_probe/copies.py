"""Copies what each changeable object in a value holds, so that it can be put back into that same object.

No object is replaced, so aliases, views and references from libraries stay as they are. None of the user's code is run.
"""

from __future__ import annotations

import collections
import random
import types
from operator import is_
from typing import Any, Callable, Iterable, NamedTuple

from . import large
from .columns import copies_on_write
from .fingerprint import has_native_state, numpy_base, unpickled_attributes
from .origin import is_users, library_of, members, module_of
from .reach import ATOMS, SEALED, OwnMapping, address, identity, is_array, is_constant
from .statement import Statement

_OBJECTS = 10_000  # of one value
_ITEMS = 1_000_000  # of its containers together
_HEAVY = 1 << 20  # bytes of an array, from which it is copied only for code that looks as if it writes
_CHUNK = 1 << 24
MISSING = object()


class Way(NamedTuple):
    """How one kind of content is copied, compared with a copy, and put back."""

    take: Callable[[Any], Any]
    same: Callable[[Any, Any], bool]
    put: Callable[[Any, Any], Any]


class Part:
    __slots__ = ("target", "way", "content")

    def __init__(self, target: Any, way: Way) -> None:
        self.target, self.way, self.content = target, way, way.take(target)

    def swap(self) -> None:
        now = self.way.take(self.target)
        self.way.put(self.target, self.content)
        self.content = now


def _identical(a: Any, b: Any) -> bool:
    return len(a) == len(b) and all(map(is_, a, b))


def _sequence(base: Any, fill: Any) -> Way:
    def put(target: Any, items: Any) -> None:
        base.clear(target)
        fill(target, items)

    def same(target: Any, items: Any) -> bool:
        return base.__len__(target) == len(items) and all(map(is_, base.__iter__(target), items))

    return Way(lambda target: list(base.__iter__(target)), same, put)


def _mapping(base: Any) -> Way:
    def take(target: Any) -> Any:
        return list(base.keys(target)), list(base.values(target))

    def same(target: Any, content: Any) -> bool:
        return _identical(base.keys(target), content[0]) and _identical(base.values(target), content[1])

    def put(target: Any, content: Any) -> None:
        base.clear(target)
        for key, value in zip(*content):
            base.__setitem__(target, key, value)

    return Way(take, same, put)


def _get(slot: Any, target: Any) -> Any:
    try:
        return slot.__get__(target)
    except (AttributeError, ValueError):  # an empty slot or cell
        return MISSING


def _fields(slots: list[Any]) -> Way:
    def take(target: Any) -> Any:
        return [_get(slot, target) for slot in slots]

    def put(target: Any, values: Any) -> None:
        for slot, now, value in zip(slots, take(target), values):
            if now is not value:
                slot.__delete__(target) if value is MISSING else slot.__set__(target, value)

    return Way(take, lambda target, values: _identical(take(target), values), put)


def _put_members(kind: type, held: dict[str, Any]) -> None:
    for name in members(kind).keys() - held.keys():
        type.__delattr__(kind, name)
    for name, member in held.items():
        if members(kind).get(name, MISSING) is not member:
            type.__setattr__(kind, name, member)


def _same_array(array: Any, copy: Any) -> bool:
    if array.dtype.hasobject:
        return all(map(is_, array.flat, copy.flat))
    a, b = (data.ravel("K").view("u1") for data in (array, copy))
    return all((a[at : at + _CHUNK] == b[at : at + _CHUNK]).all() for at in range(0, len(a), _CHUNK))


def _cloned(attribute: str) -> Way:
    """polars copies its buffers when one of several owners writes to them, so a clone is free."""
    return Way(
        lambda target: vars(target)[attribute].clone(),
        lambda target, clone: False,
        lambda target, clone: vars(target).__setitem__(attribute, clone),
    )


def _item(key: Any) -> Way:
    def put(target: Any, value: Any) -> None:
        target.pop(key, None) if value is MISSING else target.__setitem__(key, value)

    return Way(lambda target: target.get(key, MISSING), lambda target, value: False, put)


def _state(take: Callable[[Any], Any], put: Callable[[Any, Any], Any]) -> Way:
    return Way(take, lambda target, state: repr(take(target)) == repr(state), put)


_CONTAINERS = {
    collections.OrderedDict: _mapping(collections.OrderedDict),
    dict: _mapping(dict),
    list: _sequence(list, list.extend),
    set: _sequence(set, set.update),
    collections.deque: _sequence(collections.deque, collections.deque.extend),
}
_BYTES = Way(bytes, bytearray.__eq__, lambda target, data: target.__setitem__(slice(None), data))
_CLASS = Way(
    lambda kind: dict(members(kind)), lambda kind, held: _identical(members(kind).values(), held.values()), _put_members
)
_ARRAY = Way(lambda array: array.copy("K"), _same_array, lambda array, copy: array.__setitem__(..., copy))
_ELEMENT = _ARRAY._replace(same=lambda array, copy: False)
_CELL = _fields([vars(types.CellType)["cell_contents"]])
_FUNCTION = _fields([vars(types.FunctionType)[name] for name in ("__code__", "__defaults__", "__kwdefaults__")])
# Older versions of pandas keep the columns that were taken from a frame, and make them again when they are missed.
_COLUMN_CACHE = Way(lambda cache: None, lambda cache, _: False, lambda cache, _: cache.clear())
_BIT_GENERATOR = _state(lambda bits: bits.state, lambda bits, state: setattr(bits, "state", state))
_WHOLE = {
    ("polars", "DataFrame"): _cloned("_df"),
    ("polars", "Series"): _cloned("_s"),
    ("random", "Random"): _state(random.Random.getstate, random.Random.setstate),
    ("numpy", "RandomState"): _state(lambda rng: rng.get_state(legacy=False), lambda rng, state: rng.set_state(state)),
}
# What native classes hold. A name after "|" can't be set.
_NATIVE = {
    ("pandas", "BlockManager"): "blocks axes _blknos _blklocs|",
    ("pandas", "Block"): "values _mgr_locs refs|",
    ("pandas", "NDArrayBacked"): "|_ndarray",
    ("numpy", "Generator"): "|_bit_generator",
    ("builtins", "method"): "|__func__ __self__",
    ("builtins", "builtin_function_or_method"): "|__self__",
    ("collections", "defaultdict"): "default_factory|",
    ("collections", "OrderedDict"): "|",
    ("types", "SimpleNamespace"): "|",
}
_FIXED = {
    "pandas": frozenset("BlockPlacement BlockValuesRefs Timestamp Timedelta NaTType NAType Period Interval".split()),
    "pyarrow": frozenset("_PandasConvertible DataType Schema Field Scalar".split()),
}


def swap_all(parts: list[Part]) -> None:
    """Exchanges what the objects hold with what the parts do. Calling it again takes that back."""
    parts.reverse()
    for part in parts:
        part.swap()


def _attribute_names(part: Any) -> list[str]:
    return [name for name, _ in unpickled_attributes(part)]


def _spawned(bit_generator: Any) -> Any:
    return getattr(bit_generator._seed_seq, "n_children_spawned", None)


def _form(array: Any) -> Any:
    return array.shape, array.strides, array.dtype, array.flags.writeable


class Copy:
    """What the objects that an execution may change held when it first came to them."""

    def __init__(self, never: Iterable[Any], room: int) -> None:
        self.room = room  # bytes
        self.seen = set(map(address, never))
        self.parts: list[Part] = []
        self.forms: list[tuple[Any, Callable[[Any], Any], Any]] = []  # what can't be put back, and so must not change
        self.heavy: list[Any] = []  # arrays that are not copied yet
        self.whole = True  # nothing that may have changed was passed over
        self.twins: list[Any] = []  # of large pandas 3 frames, which then copy what they are about to write to
        self.guarded: set[int] = set()  # the identities of those frames' arrays
        self.spared: list[Any] = []  # those of the arrays that have been met

    def before(self, statement: Statement, values: dict[str, Any], heavy_too: bool) -> None:
        """Copies what a statement may change of some variables."""
        item = large.assigned_item(statement) if statement.simple else None
        for name, value in values.items():
            is_frame = statement.keeps_to_frames and copies_on_write(value) == "pandas"
            by_item = item is not None and item[0] == name and (is_frame or item[1] is value)
            if item and by_item:
                self._take_item(item[1], item[2])
            if by_item and not is_frame:
                continue
            if is_frame and not by_item:
                self.twins.append(value.copy(deep=False))
            if is_frame:
                self.guarded.update(map(identity, large.arrays_of(value)))
            self.add(value)
        if values and not statement.keeps_to_frames:
            spared, self.spared, self.guarded = self.spared, [], set()
            for array in spared:
                self.add(list(self._visit_data(array)))
        for array in self.heavy if heavy_too else ():
            self._take_array(array)
        self.heavy = [] if heavy_too else self.heavy
        self.whole &= not self.heavy

    def _take_item(self, holder: Any, item: Any) -> None:
        if type(holder) is dict:
            self.add(self._take(holder, _item(item)))
        elif item.flags.writeable:
            self._take(item, _ELEMENT)
            self.add(item.item() if item.dtype.hasobject else None)

    def add(self, value: Any) -> None:
        """Copies a value's objects, other than those that it has met before."""
        objects, self.items, level = _OBJECTS, _ITEMS, [value]
        while level:
            level = [part for part in level if type(part) not in ATOMS] if set(map(type, level)) - ATOMS else []
            objects -= len(level)
            if objects < 0:
                self.whole = False
                return
            inner: list[Any] = []
            for part in level:
                if address(part) not in self.seen:
                    self.seen.add(address(part))
                    self.forms.append((part, type, type(part)))  # which also keeps its address from being used again
                    inner += self._visit(part)
            level = inner

    def changed(self, unseen_too: bool) -> list[Part] | None:
        """The parts that differ now, or None if one can't be put back. Without `unseen_too` no data is compared."""
        if any(read(target) != form for target, read, form in self.forms):
            return None
        unseen = (_ARRAY, _COLUMN_CACHE, _WHOLE["polars", "DataFrame"], _WHOLE["polars", "Series"])
        return [
            part
            for part in self.parts
            if (unseen_too or not any(part.way is way for way in unseen))
            and not part.way.same(part.target, part.content)
        ]

    def _take(self, target: Any, way: Way) -> Any:
        self.parts.append(Part(target, way))
        return self.parts[-1].content

    def _take_array(self, array: Any) -> Any:
        if array.nbytes > self.room:
            self.whole = False
            return None
        self.room -= array.nbytes
        return self._take(array, _ARRAY)

    def _visit(self, part: Any) -> Iterable[Any]:
        kind = type(part)
        if part is MISSING or is_constant(kind) or issubclass(kind, types.ModuleType):
            return ()
        if issubclass(kind, type):
            held = self._take(part, _CLASS) if is_users(module_of(part)) else None
            return (
                [*part.__bases__, *(held[name] for name in held if not name.startswith("__dataclass"))] if held else ()
            )
        if kind is types.FunctionType:
            if is_users(part.__globals__.get("__name__")):
                return [*self._take(part, _FUNCTION), vars(part), *(part.__closure__ or ())]
            wraps = is_users(part.__module__) and part.__globals__.get("__name__") not in ("dataclasses", "reprlib")
            return self._pass() if wraps else ()  # a decorator's, round the user's
        if kind is types.CellType:
            return list(self._take(part, _CELL))
        if kind is bytearray:
            self._take(part, _BYTES)
            return ()
        return self._visit_instance(part, kind)

    def _pass(self) -> Iterable[Any]:
        self.whole = False
        return ()

    def _visit_instance(self, part: Any, kind: type) -> Iterable[Any]:
        names = [(library_of(module_of(base)), base.__name__) for base in kind.__mro__]
        if any(name in _FIXED.get(library, ()) for library, name in names):
            return ()
        if names[0] in _WHOLE or ("numpy", "BitGenerator") in names:
            self._take(part, _WHOLE.get(names[0], _BIT_GENERATOR))
            self.whole &= not unpickled_attributes(part)
            if names[0] not in _WHOLE:
                self.forms.append((part, _spawned, _spawned(part)))
            self.forms.append((part, _attribute_names, _attribute_names(part)))
            return ()
        native = next((_NATIVE[name] for name in names if name in _NATIVE), None)
        if names[0][0] in SEALED or (native is None and not is_array(kind) and has_native_state(kind)):
            return self._pass()
        inner = [kind, *self._attributes(part, kind, native or "|")]
        if is_array(kind):
            return [*inner, *self._visit_array(part)]
        for base in kind.__mro__:
            if base in (tuple, frozenset, *_CONTAINERS):
                return [*inner, *self._visit_container(part, base)]
        return inner

    def _attributes(self, part: Any, kind: type, native: str) -> list[Any]:
        held = {name: member for base in reversed(kind.__mro__) for name, member in members(base).items()}
        settable, fixed = (names.split() for names in native.split("|"))
        slots = [held[name] for name in settable if name in held]
        for base in kind.__mro__:
            if "__slots__" in members(base):
                slots += [member for member in members(base).values() if type(member) is types.MemberDescriptorType]
        inner = [*(self._take(part, _fields(slots)) if slots else ()), *(_get(held[name], part) for name in fixed)]
        if not kind.__dictoffset__:
            return inner
        slot = held.get("__dict__")
        if type(slot) not in (types.GetSetDescriptorType, types.MemberDescriptorType):
            return [*inner, *self._pass()]
        attributes = _get(slot, part)
        self.forms.append((part, lambda target: address(_get(slot, target)), address(attributes)))
        if library_of(module_of(kind)) == "pandas":
            self.seen.update(address(attributes[name]) for name in ("_cache", "_item_cache") if name in attributes)
            if "_item_cache" in attributes:
                self._take(attributes["_item_cache"], _COLUMN_CACHE)
        return [*inner, attributes]

    def _visit_container(self, part: Any, base: Any) -> Iterable[Any]:
        self.items -= base.__len__(part)
        if self.items < 0:
            return self._pass()
        if base not in _CONTAINERS:
            return list(base.__iter__(part))
        content = self._take(part, _CONTAINERS[base])
        return [*content[0], *content[1]] if issubclass(base, dict) else list(content)

    def _visit_array(self, part: Any) -> Iterable[Any]:
        ndarray = numpy_base(type(part))
        self.forms.append((part, lambda array: _form(ndarray.view(array, ndarray)), _form(ndarray.view(part, ndarray))))
        base = part.base.obj if type(part.base) is memoryview else part.base
        if base is not None and type(base) is not OwnMapping:
            return [base] if is_array(type(base)) or part.flags.writeable else ()
        if address(part) in self.guarded:
            self.spared.append(ndarray.view(part, ndarray))
            return ()
        return self._visit_data(ndarray.view(part, ndarray))

    def _visit_data(self, array: Any) -> Iterable[Any]:
        if not array.size or not array.flags.writeable:
            return ()
        if not array.dtype.hasobject:
            self.heavy.append(array) if array.nbytes > _HEAVY else self._take_array(array)
            return ()
        self.items -= array.size
        if self.items < 0 or array.dtype.kind != "O":
            return self._pass()
        self._take_array(array)
        return list(array.ravel("K").tolist())
