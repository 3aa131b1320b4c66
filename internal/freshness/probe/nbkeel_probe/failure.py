"""Describes the last exception: its frames in the user's code, and their variables."""

from __future__ import annotations

import linecache
import re
import sys
import traceback
from types import FrameType, ModuleType
from typing import Any

from . import describe
from .origin import is_local

_FRAMES, _VARIABLES, _CAUSES = 8, 25, 3
_SECRET_NAME = re.compile(r"passw|passphrase|secret|token$|api_?key|credential|private_key|pwd", re.IGNORECASE)
_SECRET_IN_URL = re.compile(r"(?<=://)([^:/@\s]*):[^@\s]+@")


def last(shell: Any) -> list[dict[str, Any]]:
    """Gives the exception first, and then those that led to it."""
    error, chain = getattr(sys, "last_value", None), []
    while error is not None and len(chain) < _CAUSES:
        steps = [step for step in traceback.walk_tb(error.__traceback__) if _is_users(shell, step[0])]
        kept = steps if len(steps) <= _FRAMES else steps[:2] + steps[2 - _FRAMES :]
        frames = [_frame(shell, *step) for step in kept]
        chain.append({"name": type(error).__name__, "frames": frames, "left_out": len(steps) - len(kept)})
        chain[-1]["value"] = _conceal(str(error))[:1000]
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return chain


def _is_users(shell: Any, frame: FrameType) -> bool:
    return frame.f_globals is shell.user_ns or is_local(frame.f_globals.get("__name__"))


def _conceal(text: str) -> str:
    return _SECRET_IN_URL.sub(r"\1:[redacted]@", describe.conceal(text))


def _frame(shell: Any, frame: FrameType, line: int) -> dict[str, Any]:
    """Of the globals it has only those that the line names."""
    file = frame.f_code.co_filename
    text = linecache.getline(file, line)
    held = {name: frame.f_globals[name] for name in re.findall(r"(?<![.\w])\w+", text) if name in frame.f_globals}
    if frame.f_locals is not frame.f_globals:
        held = {**frame.f_locals, **{name: value for name, value in held.items() if name not in frame.f_locals}}
    shown = {name: value for name, value in held.items() if not isinstance(value, (ModuleType, type))}
    in_cell = frame.f_globals is shell.user_ns
    return {
        "function": "" if frame.f_code.co_name == "<module>" else frame.f_code.co_name,
        "file": "" if in_cell else file,
        "cell_text": "".join(linecache.getlines(file)) if in_cell else "",
        "line": line,
        "text": _conceal(text.strip())[:300],
        "variables": [_variable(name, value) for name, value in list(shown.items())[:_VARIABLES] if name[0] != "."],
    }


def _variable(name: str, value: Any) -> dict[str, Any]:
    facts = describe.describe(name, _hidden(name, value))
    facts["value"] = _conceal(facts.get("value", ""))
    return facts


def _hidden(name: Any, value: Any, depth: int = 0) -> Any:
    """Takes out what looks like a secret, before a cut can hide that."""
    if type(value) in (str, bytes) and type(name) is str and _SECRET_NAME.search(name):
        return "[redacted]"
    if type(value) is dict and depth < 2 and len(value) < 1000:
        return {key: _hidden(key, item, depth + 1) for key, item in value.items()}
    return _conceal(value) if type(value) is str and len(value) < 10_000 else value
