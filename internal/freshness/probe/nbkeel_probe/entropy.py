"""Sees when `secrets`, `random.SystemRandom` or one of NumPy's generators takes the system's entropy.

No audit event tells of that. They all get it through one private name in `random`, so the calls of that are counted.
"""

from __future__ import annotations

import functools
import random
import sys
from types import FrameType

from .origin import is_users, library_of

_PLUMBING = ("random", "secrets", "contextlib")


class Entropy:
    def __init__(self) -> None:
        self.drawn = False
        source = vars(random)["_urandom"]

        @functools.wraps(source)
        def counted(size: int) -> bytes:
            self.drawn = self.drawn or _is_kept(sys._getframe(1))
            return bytes(source(size))

        vars(random)["_urandom"] = counted


@functools.lru_cache(maxsize=None)
def watch() -> Entropy:
    return Entropy()


def _is_kept(frame: FrameType | None) -> bool:
    """NumPy also makes an unseeded generator on its way to a RandomState with a seed, a copy, or its shared one."""
    while frame is not None and frame.f_globals.get("__name__") in _PLUMBING:
        frame = frame.f_back
    if frame is None or frame.f_globals.get("__name__") == "numpy.random._pickle":
        return False
    if "RandomState" in frame.f_code.co_names and "default_rng" not in frame.f_code.co_names:
        return False
    while frame is not None and not is_users(frame.f_globals.get("__name__")):
        if "importlib" in library_of(frame.f_globals.get("__name__")):
            return False
        frame = frame.f_back
    return frame is not None
