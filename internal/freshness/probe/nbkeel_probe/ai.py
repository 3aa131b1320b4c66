"""Gives the kernel `%ai` and `%%ai`. The code behind them is compiled only when one is first used."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import re
import traceback
from typing import Any

from .placeholders import load

_EXTENSIONS = ("jupyter_ai", "jupyter_ai_magics", "jupyter_ai_magic_commands")
_KEPT_ERRORS = 100


class Ai:
    def __init__(self, shell: Any, tracker: Any, sharing: Any) -> None:
        self.shell, self.tracker, self.sharing = shell, tracker, sharing
        self.errors: dict[int, str] = {}  # by execution count
        self.last_error = ""
        self.magic: Any = None

    def install(self) -> None:
        """Another `ai` magic stays, except Jupyter AI's in nbkeel's own kernel: its calls could not be replayed."""
        present = self.shell.magics_manager.magics["cell"].get("ai")
        if present and (self.sharing or not str(getattr(present, "__module__", "")).startswith(_EXTENSIONS)):
            return

        def ai(line: str, cell: str | None = None) -> Any:
            """Asks a model or a persona, through nbkeel. `%ai help` says how."""
            return self.loaded().run(line, cell)

        self.shell.register_magic_function(ai, "line_cell", "ai")
        self.shell.events.register("pre_run_cell", self.before)
        self.shell.events.register("post_run_cell", self.after)
        self.stand_in_for_extensions()

    def stand_in_for_extensions(self) -> None:
        manager = self.shell.extension_manager
        plain = manager.load_extension
        manager.loaded.difference_update(_EXTENSIONS)

        def load_extension(module_str: str) -> Any:
            if module_str not in _EXTENSIONS or (self.sharing and importlib.util.find_spec(module_str)):
                return plain(module_str)
            return None

        manager.load_extension = load_extension

    def before(self, info: Any) -> None:
        if self.magic:
            self.magic.begin()
        if "AiMagics" in info.raw_cell:
            for setting in re.findall(r"^\s*%config\s+AiMagics\.(\w+)\s*=", info.raw_cell, re.MULTILINE):
                self.loaded().configure(setting)

    def loaded(self) -> Any:
        self.magic = self.magic or load("ai_magic").Magic(self)
        return self.magic

    def after(self, result: Any) -> None:
        error = result and (result.error_before_exec or result.error_in_exec)
        if error is None or type(error).__name__ == "ModelError":
            return
        with contextlib.suppress(Exception):
            self.last_error = _describe(result.info.raw_cell, error)
            if result.execution_count:
                self.errors[result.execution_count] = self.last_error
            if len(self.errors) > _KEPT_ERRORS:
                del self.errors[min(self.errors)]


def _describe(source: str, error: BaseException) -> str:
    """Names no folder or process, so that the same failure makes the same prompt anywhere."""
    lines = [source.strip()[:20_000], "", "Traceback:"]
    for frame in traceback.extract_tb(error.__traceback__, limit=-8):
        if os.sep + "IPython" + os.sep not in frame.filename:
            lines.append(f"  in {frame.name}: {frame.line}")
    message = error.msg if isinstance(error, SyntaxError) else str(error)
    return "\n".join([*lines, f"{type(error).__name__}: {message[:20_000]}"])
