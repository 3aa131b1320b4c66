"""Watches for credentials' placeholders in code. What resolves them is compiled only when the first one comes."""

from __future__ import annotations

import functools
import importlib
import re
import sys
from typing import Any, Callable

PLACEHOLDER = re.compile(r"\$\{credentials\.([A-Za-z0-9_-]+)\}")


def install(shell: Any, sharing: Any) -> None:
    """Code is changed only as it is parsed, after IPython has kept its text for the history and for tracebacks."""
    compiler: Any = sys.modules["IPython.core.compilerop"].CachingCompiler
    parse, is_async = compiler.ast_parse, shell.should_run_async

    @functools.lru_cache(maxsize=None)
    def resolver() -> Any:
        return load("credentials").Credentials(shell, sharing)

    @functools.wraps(parse)
    def ast_parse(self: Any, source: Any, *rest: Any, **named: Any) -> Any:
        plain: Callable[[str], Any] = lambda text: parse(self, text, *rest, **named)  # noqa: E731
        return (
            resolver().parse(source, plain) if isinstance(source, str) and PLACEHOLDER.search(source) else plain(source)
        )

    @functools.wraps(is_async)
    def should_run_async(raw_cell: str, **named: Any) -> Any:
        if named.get("transformed_cell"):
            named["transformed_cell"] = PLACEHOLDER.sub("_", named["transformed_cell"])
        return is_async(raw_cell, **named)

    compiler.ast_parse, shell.should_run_async = ast_parse, should_run_async


def load(name: str) -> Any:
    """Imports one of the probe's modules after its start."""
    importer: Any = getattr(__spec__, "loader", None)
    sys.meta_path.insert(0, importer)
    try:
        return importlib.import_module("." + name, __package__)
    finally:
        sys.meta_path.remove(importer)
