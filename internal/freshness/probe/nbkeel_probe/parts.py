"""Hashes the values of a dict and the columns of a frame one by one."""

from __future__ import annotations

import sys
from typing import Any

from . import arrow
from .columns import library_of_frame
from .fingerprint import Fingerprint

_PARTS = 100
_SECONDS = 0.25  # that hashing the whole took


def has_parts(value: Any) -> bool:
    library = library_of_frame(value)
    return type(value) is dict or (bool(library) and type(value) is sys.modules[library].DataFrame)


def hash_parts(value: Any, whole: Fingerprint, known: dict[str, str]) -> list[tuple[str, str]]:
    """The key and the digest of each part, in order. The key "" has what all share, such as the index.

    Where the whole is put off, they have only the digests that are `known`.
    """
    if (not known if whole.is_put_off else whole.gave_up or whole.seconds > _SECONDS) or not has_parts(value):
        return []
    library = library_of_frame(value)
    keys = list(value.columns if library else value)
    if not 1 < len(keys) <= _PARTS or len(set(keys)) < len(keys) or not all(type(key) is str and key for key in keys):
        return []
    if whole.is_put_off:
        return [(key, known.get(key, "")) for key in ("", *keys)]
    shared: Any
    if library == "pandas":
        shared = value.index, value.attrs, value.flags.allows_duplicate_labels, value.columns.name
        values = [type(value)._get_column_array(value, at) for at in range(len(keys))]
    else:
        shared, values = library, arrow.series_of(value) if library else list(value.values())
    prints = [Fingerprint(part, room=0) for part in (shared, *values)]
    return [
        (key, found.digest if found.by_content and not found.opaque else "") for key, found in zip(("", *keys), prints)
    ]
