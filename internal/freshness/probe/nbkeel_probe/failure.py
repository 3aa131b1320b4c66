"""Describes the last exception: its frames in the user's code, and their variables."""

from __future__ import annotations

import linecache
import re
import sys
import traceback
from types import FrameType, ModuleType
from typing import Any

from .masking import Mask
from .origin import is_local

_FRAMES, _VARIABLES, _CAUSES = 8, 25, 3


def last(shell: Any) -> list[dict[str, Any]]:
    """Gives the exception first, and then those that led to it."""
    error = getattr(sys, "last_value", None)
    chain: list[dict[str, Any]] = []
    mask = Mask()
    messages = []
    while error is not None and len(chain) < _CAUSES:
        steps = [step for step in traceback.walk_tb(error.__traceback__) if _is_users(shell, step[0])]
        kept = steps if len(steps) <= _FRAMES else steps[:2] + steps[2 - _FRAMES :]
        frames = [_frame(shell, *step, mask) for step in kept]
        chain.append({"name": type(error).__name__, "frames": frames, "left_out": len(steps) - len(kept)})
        messages.append(str(error))
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    for exception, message in zip(chain, messages):
        exception["value"] = mask.message(message)[:1000]
    return chain


def _is_users(shell: Any, frame: FrameType) -> bool:
    return frame.f_globals is shell.user_ns or is_local(frame.f_globals.get("__name__"))


def _frame(shell: Any, frame: FrameType, line: int, mask: Mask) -> dict[str, Any]:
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
        "text": mask.text(text.strip())[:300],
        "variables": [mask.variable(*held) for held in list(shown.items())[:_VARIABLES] if held[0][0] != "."],
    }
