"""Watches matplotlib's backend, and the current figure, which outlives its cell under all but the inline one."""

from __future__ import annotations

import sys
from typing import Any

from .bytecode import Scan
from .reach import address

_STYLING = frozenset("style use rc rcParams update set set_theme set_style set_context set_palette".split())
_OPENERS = frozenset({"figure", "subplots", "subplot_mosaic"})


class Figures:
    def __init__(self) -> None:
        self.current = 0
        self.switched = False  # from the inline backend, at some time
        self.backend = ""  # what this execution chose
        self.calls: set[str] = set()  # of this execution

    def before(self, scan: Scan) -> None:
        self.calls |= scan.attributes - {"run_line_magic"}
        magic = "run_line_magic" in scan.words and not scan.strings.isdisjoint(("matplotlib", "pylab"))
        called = "switch_backend" in scan.words or any(
            c in (["matplotlib", "use"], ["mpl", "use"]) for c in scan.chains
        )
        if (magic or called) and (self.switched or "inline" not in scan.strings):
            self.switched, self.backend = True, " ".join(sorted(scan.strings)) or "?"

    def after(self, plots: bool) -> tuple[set[str], list[dict[str, Any]]]:
        """Returns what an execution read and wrote. `plots` says whether it used matplotlib."""
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        managers = list(getattr(getattr(helpers, "Gcf", None), "figs", {}).values())
        before, self.current = self.current, address(managers[-1]) if managers else 0
        draws = plots and not self.calls <= _STYLING
        read = {"@backend"} if draws and not self.backend else set()
        written = [{"name": "@backend", "how": "bound", "fingerprint": self.backend}] if self.backend else []
        if draws and (before or self.current) and self.calls.isdisjoint(_OPENERS):
            read.add("@pyplot")
        if self.current != before or (self.current and draws):
            written.append({"name": "@pyplot", "how": "changed" if "@pyplot" in read else "bound", "fingerprint": ""})
        self.backend, self.calls = "", set()
        return read, written
