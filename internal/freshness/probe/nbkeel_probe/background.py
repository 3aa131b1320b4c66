"""Finds the variables that a thread may be changing while a cell reads them."""

from __future__ import annotations

import sys
import threading
from types import FrameType

from . import hazards
from .callees import scan_function
from .reach import address
from .variables import Variables


def at_work(earlier: list[threading.Thread], variables: Variables) -> set[str]:
    """The variables within reach of the threads that ran before an execution, and still do."""
    names: set[str] = set()
    held: set[int] = set()
    for thread in set(earlier) & set(hazards.users_threads()):
        frame: FrameType | None = sys._current_frames().get(thread.ident or 0)
        while frame is not None:
            if frame.f_globals is variables.namespace:
                scan = scan_function(frame.f_code)
                names |= scan.stores | {name for name in scan.loads if _is_data(variables, name)}
                held.update(map(address, list(frame.f_locals.values())))
            frame = frame.f_back
    return names | {name for name, entry in (variables.entries.items() if held else ()) if entry.reach.root in held}


def _is_data(variables: Variables, name: str) -> bool:
    entry = variables.entries.get(name)
    return bool(entry and entry.reach.root and not callable(variables.namespace.get(name)))
