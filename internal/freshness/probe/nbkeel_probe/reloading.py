"""Brings the user's own modules up to date, without a restart.

Where only functions have changed, they get their new code, and every name for them stays right. Otherwise the modules
are forgotten, so that the next import loads them as a new kernel would.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import linecache
import os
import sys
import types
from typing import TYPE_CHECKING, Any, Iterator

from . import effects, hazards, settings, syntax
from .origin import file_of, is_local, members
from .signatures import signature

if TYPE_CHECKING:
    from .tracker import Tracker

_KINDS = 0x2A0  # the flags of generators and coroutines


def _inner(code: types.CodeType) -> list[types.CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]


def _pairs(old: types.CodeType, new: types.CodeType) -> Iterator[tuple[types.CodeType, types.CodeType]]:
    """Matches the code inside two versions of some code, by name and order."""
    later = _inner(new)
    for code in _inner(old):
        twin = next((other for other in later if other.co_name == code.co_name), None)
        later = [other for other in later if other is not twin]
        if twin and twin.co_freevars == code.co_freevars and twin.co_flags & _KINDS == code.co_flags & _KINDS:
            yield code, twin
            yield from _pairs(code, twin)


def _modules_at(path: str) -> list[Any]:
    return [m for name, m in list(sys.modules.items()) if is_local(name) and os.path.abspath(file_of(m)) == path]


class Reloader:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker, self.modules = tracker, tracker.modules

    def reload(self, shell: Any, functions: dict[str, list[str]] | None, forget: bool) -> dict[str, Any]:
        """`functions` has the plain ones in each module that has changed, if nothing else has.

        Returns the variables that hold what was forgotten, or a refusal.
        """
        if hazards.running_threads() or effects.has_workers():
            return {"refusal": "a thread or a worker process may have the old code"}
        patched = functions is not None and all(self._patch(path, names) for path, names in functions.items())
        if not patched and not forget:
            return {"refusal": "more than its functions has changed"}
        if not patched and (self.modules.in_settings or settings.a_module_has_set()):
            return {"refusal": "a library may keep something of it"}
        linecache.checkcache()
        self._tell_autoreload(shell)
        if not patched:
            return {"forgotten": True, "holders": self._forget()}
        self.modules.changes()
        self.tracker.variables.enter_again(self._holders(sure=True))
        return {}

    def _holders(self, sure: bool) -> list[str]:
        reaches = {name: entry.reach for name, entry in self.tracker.variables.entries.items()}
        names = {name for name, reach in reaches.items() if any(map(is_local, reach.libraries))}
        shared = {name for name, reach in reaches.items() if self.modules.holds(reach.parts)}
        unseen = {name for name, reach in reaches.items() if reach.partial and not reach.plain}
        return sorted(names if sure else names | shared | unseen)

    def _patch(self, path: str, names: list[str]) -> bool:
        version, old, tree = signature(path), self.modules.codes.get(path), syntax.parse(syntax.file_text(path))
        try:
            new = compile(tree, old.co_filename, "exec", dont_inherit=True) if old and tree else None  # type: ignore
        except (SyntaxError, ValueError):
            return False
        if old is None or new is None:
            return False
        codes = {code.co_name: code for code in _inner(new) if code.co_name in names}
        twins = {id(before): (before, after) for before, after in _pairs(old, new)}
        gone = [code for code in _inner(old) if id(code) not in twins]
        kept = {id(after) for _, after in twins.values()}
        added = {name: code for name, code in codes.items() if id(code) not in kept}
        scopes = [members(module) for module in _modules_at(path)]
        unclear = [name for name in names if sum(code.co_name == name for code in _inner(new)) != 1]
        if unclear or any(name in scope for scope in scopes for name in added):
            return False
        for function in gc.get_referrers(*(before for before, _ in twins.values())):
            if type(function) is types.FunctionType and id(function.__code__) in twins:
                function.__code__ = twins[id(function.__code__)][1]
                if function.__code__ is codes.get(function.__code__.co_name):
                    function.__doc__ = types.FunctionType(function.__code__, {}).__doc__
        scope: Any
        for scope in scopes:
            scope.update({name: types.FunctionType(code, scope) for name, code in added.items()})
            for code in gone:
                if getattr(scope.get(code.co_name), "__code__", None) is code:
                    del scope[code.co_name]
        self.modules.replace(path, new, version)
        return True

    def _forget(self) -> list[str]:
        holders = self._holders(sure=False)
        for name, module in [(name, sys.modules[name]) for name in list(sys.modules) if is_local(name)]:
            parent, _, last = name.rpartition(".")
            if members(sys.modules.get(parent)).get(last) is module:  # a folder with no __init__.py stays
                delattr(sys.modules[parent], last)
            if name != "__main__":
                del sys.modules[name]
        importlib.invalidate_caches()
        self.modules.forget()
        self.tracker.keeper.release()
        return holders

    def _tell_autoreload(self, shell: Any) -> None:
        """%autoreload would load the modules once more, inside the next cell."""
        with contextlib.suppress(Exception):
            shell.magics_manager.registry["AutoreloadMagics"]._reloader.check(check_all=True, do_reload=False)
