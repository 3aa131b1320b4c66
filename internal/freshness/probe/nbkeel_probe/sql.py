"""Tells SQL that only reads from SQL that may do more. In doubt, it may do more."""

from __future__ import annotations

import re

_NO_CODE = re.compile(r"""--[^\n]*|/\*.*?\*/|'(?:[^'\\]|'')*'|"[^"\\]*\"""", re.DOTALL)
_START = re.compile(r"[\s(]*(select|with|from|values|table|describe|summarize|show|pivot|unpivot)\b", re.IGNORECASE)
_CHANGES = re.compile(
    r"\b(insert|update|delete|merge|create|drop|alter|into|copy|call|nextval|setval|setseed|set_config|random)\b|\\",
    re.IGNORECASE,
)


def only_reads(text: str) -> bool:
    statements = [statement for statement in _NO_CODE.sub(" ", text).split(";") if statement.strip()]
    return bool(statements) and all(_START.match(s) and not _CHANGES.search(s) for s in statements)
