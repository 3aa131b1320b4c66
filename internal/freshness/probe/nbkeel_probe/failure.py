"""Describes the last exception: its frames in the user's code, and their variables."""

from __future__ import annotations

import linecache
import re
import sys
import traceback
from itertools import islice
from types import FrameType, ModuleType
from typing import Any

from . import describe
from .origin import is_local

_FRAMES, _VARIABLES, _CAUSES = 8, 25, 3
_ITEMS = 30  # more than a summary shows
_SECRET_WORD = r"passw|passphrase|secret|token\b|api[-_]?key|credential|private[-_]key|pwd|authorization|cookie"
_SECRET_NAME = re.compile(_SECRET_WORD, re.IGNORECASE)
_SECRET_SETTING = re.compile(rf"((?:{_SECRET_WORD})\w*=)[^\s;&'\"]+", re.IGNORECASE)
_SECRET_IN_URL = re.compile(r"(?<=://)([^:/@\s]*):[^@\s]+@")


def last(shell: Any) -> list[dict[str, Any]]:
    """Gives the exception first, and then those that led to it."""
    error = getattr(sys, "last_value", None)
    chain: list[dict[str, Any]] = []
    found: set[str] = set()
    messages = []
    while error is not None and len(chain) < _CAUSES:
        steps = [step for step in traceback.walk_tb(error.__traceback__) if _is_users(shell, step[0])]
        kept = steps if len(steps) <= _FRAMES else steps[:2] + steps[2 - _FRAMES :]
        frames = [_frame(shell, *step, found) for step in kept]
        chain.append({"name": type(error).__name__, "frames": frames, "left_out": len(steps) - len(kept)})
        messages.append(str(error))
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    for exception, message in zip(chain, messages):
        for secret in sorted(found, key=len, reverse=True):
            message = message.replace(secret, "[redacted]")
        exception["value"] = _conceal(message)[:1000]
    return chain


def _is_users(shell: Any, frame: FrameType) -> bool:
    return frame.f_globals is shell.user_ns or is_local(frame.f_globals.get("__name__"))


def _conceal(text: str) -> str:
    return _SECRET_IN_URL.sub(r"\1:[redacted]@", describe.conceal(_SECRET_SETTING.sub(r"\1[redacted]", text)))


def _frame(shell: Any, frame: FrameType, line: int, found: set[str]) -> dict[str, Any]:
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
        "variables": [_variable(*held, found) for held in list(shown.items())[:_VARIABLES] if held[0][0] != "."],
    }


def _variable(name: str, value: Any, found: set[str]) -> dict[str, Any]:
    facts = describe.describe(name, _hidden(name, value, found))
    facts["value"] = _conceal(facts.get("value", ""))
    return facts


def _hidden(name: Any, value: Any, found: set[str], depth: int = 0) -> Any:
    """Takes out what looks like a secret, before a cut can hide that, and adds it to those found."""
    if type(value) in (str, bytes) and type(name) is str and _SECRET_NAME.search(name):
        if len(value) > 3:
            found.add(value if type(value) is str else value.decode("latin-1"))
        return "[redacted]"
    if type(value) is dict and depth < 4:
        head = {key: _hidden(key, item, found, depth + 1) for key, item in islice(value.items(), _ITEMS)}
        return {**value, **head} if depth == 0 else head
    if type(value) in (list, tuple) and depth < 4:
        items = [_hidden(name, item, found, depth + 1) for item in value[:_ITEMS]]
        return type(value)(items) + value[_ITEMS : None if depth == 0 else _ITEMS]
    return _conceal(value) if type(value) is str and len(value) < 10_000 else value
