"""Fills the kernel's values into a prompt."""

from __future__ import annotations

import keyword
import re
from typing import Any, Mapping

from .ai_link import ModelError

_FIELD = re.compile(r"\{\{|\}\}|\{([^\W\d]\w*)((?:\.[^\W\d]\w*|\[[^\]{}\n]+\])*)(?:![rsa])?(?::[^{}\n]*)?\}")


def _is_name(word: str) -> bool:
    return word.isidentifier() and not keyword.iskeyword(word)


def expressions(template: str) -> list[str]:
    """What the fields look at, as Python."""
    found = [match for match in _FIELD.finditer(template) if _is_name(match[1] or "")]
    paths = ([match[1], *re.findall(r"\.(\w+)", re.sub(r"\[.*?\]", "", match[2]))] for match in found)
    return [".".join(part for part in path if _is_name(part)) for path in paths]


def fill(template: str, values: Mapping[str, Any]) -> str:
    """Works as `str.format` does, but leaves alone the braces that name no value, such as those of JSON or LaTeX."""
    escapes = 0

    def replace(match: re.Match[str]) -> str:
        nonlocal escapes
        if match[0] == "{{" or (match[0] == "}}" and escapes):
            escapes += 1 if match[0] == "{{" else -1
            return match[0][0]
        if match[1] not in values:
            return match[0]
        try:
            return match[0].format_map(values)
        except Exception as error:
            raise ModelError(
                f"{match[0]} in the prompt can't be filled in ({type(error).__name__}: {error})",
                "fix it, or double its braces to send it as it stands",
            ) from None

    return _FIELD.sub(replace, template)
