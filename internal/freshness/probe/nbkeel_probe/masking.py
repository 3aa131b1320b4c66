"""Hides what may be a secret in the variables that nobody has asked for by name."""

from __future__ import annotations

import os
import re
from itertools import islice
from typing import Any

from . import describe

_MARK = "[redacted]"
_ITEMS, _KEYS, _DEPTH = 6, 30, 3  # more than a summary shows
_LONGEST = 10_000  # of a longer text, only so much of each end is looked at, which is more than a summary shows
_SECRET_WORD = r"passw|passphrase|secret|token\b|api[-_]?key|credential|private[-_]key|pwd|authorization|cookie"
_SECRET_NAME = re.compile(_SECRET_WORD, re.IGNORECASE)
_SECRET_SETTING = re.compile(rf"((?:{_SECRET_WORD})\w*=)[^\s;&'\"]+", re.IGNORECASE)
_SECRET_IN_URL = re.compile(r"(?<=://)([^:/@\s]*):[^@\s]+@")
_UNBROKEN = re.compile(r"[A-Za-z0-9+]{16,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
# What shells, conda and ipykernel set.
_SYSTEMS_VARIABLE = re.compile(
    r"USER(NAME)?|LOGNAME|HOSTNAME|(COLOR)?TERM(_PROGRAM)?|LANG(UAGE)?|LC_\w+|TZ|\w*(PAGER|EDITOR)|MPLBACKEND"
    r"|CONDA_DEFAULT_ENV|VIRTUAL_ENV_PROMPT|PIXI_\w+_NAME|XDG_\w+"
)


def listing(held: dict[str, Any]) -> list[dict[str, Any]]:
    mask = Mask()
    return [mask.variable(name, value) for name, value in held.items()]


class Mask:
    """A secret is known by its name, by its form, or by standing in the environment."""

    def __init__(self) -> None:
        self._named: set[str] = set()
        self._names = {value: name for name, value in os.environ.items() if _may_be_secret(name, value)}
        self._environment = re.compile("|".join(map(_pattern, sorted(self._names, key=len, reverse=True))) or "(?!)")

    def variable(self, name: str, value: Any) -> dict[str, Any]:
        facts, hidden = describe.describe(name, value), self._hidden(name, value)
        shown = facts if hidden is value else describe.describe(name, hidden)
        return {**facts, "value": self.text(shown.get("value", ""))}

    def message(self, text: str) -> str:
        """Also takes out what the variables so far had under a secret's name."""
        for secret in sorted(self._named, key=len, reverse=True):
            text = text.replace(secret, _MARK)
        return self.text(text)

    def text(self, text: str) -> str:
        text = describe.conceal(_SECRET_SETTING.sub(rf"\1{_MARK}", text))
        text = self._environment.sub(lambda found: f"[redacted {self._names[found[0]]}]", text)
        text = _SECRET_IN_URL.sub(rf"\1:{_MARK}@", text)
        return _UNBROKEN.sub(lambda run: _MARK if _is_random(run[0]) else run[0], text)

    def _hidden(self, name: Any, value: Any, depth: int = 0) -> Any:
        """Comes before a cut can make a secret hard to see."""
        if type(value) is bytes:
            return self._hidden(name, _ends(value).decode("latin-1"), depth).encode("latin-1", "replace")
        if type(value) is str:
            return self._hidden_text(name, _ends(value))
        if type(value) is dict and depth < _DEPTH:
            return {key: self._hidden(key, item, depth + 1) for key, item in islice(value.items(), _KEYS)}
        if type(value) in (list, tuple) and depth < _DEPTH:
            return type(value)(self._hidden(name, item, depth + 1) for item in value[:_ITEMS])
        return value

    def _hidden_text(self, name: Any, value: str) -> str:
        if type(name) is not str or not _SECRET_NAME.search(name):
            return self.text(value)
        if len(value) > 3:
            self._named.add(value)
        known = self.text(value)
        return known if re.fullmatch(r"\[redacted \S+]", known) else _MARK


def _ends(text: Any) -> Any:
    return text if len(text) <= 2 * _LONGEST else text[:_LONGEST] + text[-_LONGEST:]


def _is_random(run: str) -> bool:
    """Keys change between small letters, capitals and digits far more often than names and numbers do."""
    return len(run) < 3.5 * len(_PIECE.findall(run))


def _may_be_secret(name: str, value: str) -> bool:
    ordinary = _SYSTEMS_VARIABLE.fullmatch(name) or os.path.exists(value)
    return len(value) >= (9 if value.isdigit() else 6) and not ordinary


def _pattern(value: str) -> str:
    return rf"\b{value}\b" if value.isalpha() else re.escape(value)
