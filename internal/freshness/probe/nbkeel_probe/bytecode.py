"""Reads from compiled code which global names it uses, and how."""

from __future__ import annotations

import dis
import itertools
from types import CodeType

_LOADS = frozenset({"LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS"})
_STORES = frozenset({"STORE_NAME", "STORE_GLOBAL"})
_VIEWS = frozenset({"items", "keys", "values", "columns", "index", "shape", "iterrows", "itertuples", "flat"})
_ATTRIBUTES = frozenset({"LOAD_ATTR", "LOAD_METHOD"})
_ASSIGNMENTS = frozenset({"STORE_ATTR", "DELETE_ATTR", "STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE"})
_RETURNS = frozenset({"RETURN_VALUE", "RETURN_CONST"})
_DEAD_ENDS = _RETURNS | {"RAISE_VARARGS", "RERAISE", "JUMP_FORWARD", "JUMP_ABSOLUTE", "JUMP_BACKWARD"}
_FILLERS = frozenset({"PUSH_NULL", "PRECALL", "EXTENDED_ARG", "NOP", "SET_FUNCTION_ATTRIBUTE"})
_JUMPS = frozenset(dis.hasjrel + dis.hasjabs)
_IS_FUNCTION = 0x1  # CO_OPTIMIZED, which neither a module's code nor a class body has


class Scan:
    """What one statement or function does with global names.

    With `called`, functions that the code defines are taken to run too.
    """

    def __init__(self, code: CodeType, top_level: bool, called: bool) -> None:
        self.code = code
        self.loads: set[str] = set()
        self.reads: set[str] = set()  # loaded where the code has not surely bound them first
        self.stores: set[str] = set()
        self.deletes: set[str] = set()
        self.binds: set[str] = set()  # stored on every path that ends well, if its loops go round
        self.binds_without_loops: set[str] = set()
        self.loop_over: set[str] | None = None  # the names in what its first loop runs over, if that is simple
        self.looped: set[str] = set()  # the variables of its loops
        self.words: set[str] = set(code.co_names)
        self.attributes: set[str] = set()
        self.assigned: set[str] = set()  # attributes
        self.strings: set[str] = set()
        self.imports: set[str] = set()
        self.taken: set[tuple[str, str]] = set()  # from a module, by import
        self.chains: list[list[str]] = []  # such as np, random, seed
        self.assigns = False  # to an attribute or an item, or with an operator such as +=
        self.lists_names = False  # it calls globals(), or the like
        self._top_level, self._called = top_level, called
        self._add_strings(code.co_consts)
        self._follow(code, [i for i in dis.get_instructions(code) if i.opname not in _FILLERS or i.is_jump_target])

    def _add_strings(self, constants: tuple[object, ...]) -> None:
        for constant in constants:
            if isinstance(constant, str):
                self.strings.add(constant)
            elif isinstance(constant, tuple):
                self._add_strings(constant)

    def _follow(self, code: CodeType, instructions: list[dis.Instruction]) -> None:
        """One pass is enough, as a jump backwards can only bring more bound names."""
        handlers: dict[int, list[int]] = {}
        if getattr(code, "co_exceptiontable", None):
            for entry in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
                handlers.setdefault(entry.start, []).append(entry.target)
        arriving: dict[int, frozenset[str]] = {}
        loops: dict[int, int] = {}  # each loop's exit, by its head
        exits: list[frozenset[str]] = []
        bound: frozenset[str] | None = frozenset()

        def jump(target: int, names: frozenset[str]) -> None:
            arriving[target] = arriving.get(target, names) & names

        for at, instruction in enumerate(instructions):
            name, offset = instruction.opname, instruction.offset
            if offset in arriving:
                bound = arriving[offset] if bound is None else bound & arriving[offset]
            bound = bound or frozenset()
            for target in handlers.get(offset, ()):
                jump(target, bound)
            bound = self._step(instructions, at, bound)
            if name == "FOR_ITER":
                self.looped |= _targets(instructions[at + 1 :])
                loops[offset] = instruction.argval  # a loop is taken to go round at least once
            elif instruction.opcode in _JUMPS:
                jump(loops.get(instruction.argval, instruction.argval), bound)
            if name in _RETURNS:
                exits.append(bound)
            if name in _DEAD_ENDS:
                bound = None
        if exits:
            self.binds = set(frozenset.intersection(*exits))
        self.binds_without_loops = self.binds - {
            i.argval
            for head, end in loops.items()
            for i in instructions
            if i.opname in _STORES and head < i.offset < end
        }
        if loops:
            self.loop_over = _simple_names([i for i in instructions if i.offset < min(loops)])

    def _step(self, instructions: list[dis.Instruction], at: int, bound: frozenset[str]) -> frozenset[str]:
        name, value = instructions[at].opname, instructions[at].argval
        if name in _LOADS:
            self._load(instructions, at, bound)
        elif name in _STORES:
            if self._top_level or name == "STORE_GLOBAL":
                self.stores.add(value)
            return bound | {value}
        elif name in ("DELETE_NAME", "DELETE_GLOBAL"):
            self.deletes.add(value)
            self.reads |= {value} - bound
        elif name in _ATTRIBUTES:
            self.attributes.add(value)
        elif name == "IMPORT_NAME":
            self.imports.add(value.partition(".")[0])
        elif name == "IMPORT_STAR" or (name == "CALL_INTRINSIC_1" and "STAR" in instructions[at].argrepr):
            self.taken.add((instructions[at - 1].argval, "*"))
        elif name == "IMPORT_FROM":
            self.taken.add((next(i.argval for i in instructions[at::-1] if i.opname == "IMPORT_NAME"), value))
        elif name in _ASSIGNMENTS or name.startswith("INPLACE_") or _is_augmented(instructions[at]):
            self.assigns = True
            if name.endswith("_ATTR"):
                self.assigned.add(value)
        elif isinstance(value, CodeType) and self._runs(instructions, at):
            self._include(
                Scan(value, top_level=False, called=self._called or bool(value.co_flags & _IS_FUNCTION)), bound
            )
        return bound

    def _load(self, instructions: list[dis.Instruction], at: int, bound: frozenset[str]) -> None:
        chain = [instructions[at].argval]
        self.loads.add(chain[0])
        if chain[0] not in bound:
            self.reads.add(chain[0])
        following = instructions[at + 1]
        if (
            chain[0] in ("globals", "locals", "vars", "dir")
            and following.opname.startswith("CALL")
            and not following.arg
        ):
            self.lists_names = self.lists_names or chain[0] == "globals" or self._top_level
        while instructions[at + len(chain)].opname in _ATTRIBUTES:
            chain.append(instructions[at + len(chain)].argval)
        self.chains.append(chain)

    def _runs(self, instructions: list[dis.Instruction], at: int) -> bool:
        """Whether nested code runs now, and isn't only kept under a name for later."""
        code = instructions[at].argval
        if self._called or not code.co_flags & _IS_FUNCTION:
            return True
        name = code.co_name
        if name.startswith("<"):
            made = next(n for n in range(at, len(instructions)) if instructions[n].opname == "MAKE_FUNCTION")
            if name != "<lambda>" or instructions[made + 1].opname != "STORE_NAME":
                return True
            name = instructions[made + 1].argval
        return self._top_level and any(i.opname in _LOADS and i.argval == name for i in instructions[at:])

    def _include(self, inner: Scan, bound: frozenset[str]) -> None:
        self.reads |= inner.reads - bound
        for field in ("loads", "stores", "deletes", "words", "attributes", "assigned", "strings", "imports", "taken"):
            getattr(self, field).update(getattr(inner, field))
        self.chains += inner.chains
        self.assigns |= inner.assigns
        self.lists_names |= inner.lists_names


def _is_augmented(instruction: dis.Instruction) -> bool:
    return instruction.opname == "BINARY_OP" and instruction.argrepr.endswith("=")


def _simple_names(instructions: list[dis.Instruction]) -> set[str] | None:
    """The names in an expression that has items if they do, or None if it may filter or cut them."""
    for i in instructions:
        if i.opname.startswith(("BINARY_", "MAKE_")) or (i.opname in _ATTRIBUTES and i.argval not in _VIEWS):
            return None
    return {i.argval for i in instructions if i.opname in _LOADS}


def _targets(instructions: list[dis.Instruction]) -> set[str]:
    head = itertools.takewhile(lambda i: i.opname.startswith(("STORE_", "UNPACK_")), instructions)
    return {i.argval for i in head if i.opname == "STORE_NAME"}
