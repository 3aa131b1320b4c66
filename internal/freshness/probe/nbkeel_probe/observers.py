"""Lists the parts of the probe that only add facts of their own to the report."""

from __future__ import annotations

from typing import Any, Protocol

from .determinism import Determinism
from .network import Network
from .statement import Statement
from .system_files import SystemFiles


class Observer(Protocol):
    EVENTS: frozenset[str]  # the audit events that it takes

    def begin(self) -> None: ...

    def event(self, name: str, arguments: tuple[Any, ...]) -> None: ...

    def statement(self, statement: Statement) -> None:
        """Is called before each statement runs."""

    def end(self, facts: dict[str, Any]) -> None:
        """Adds to the facts of an execution."""


def make(shell: Any) -> list[Observer]:
    return [Determinism(), Network(shell.user_ns), SystemFiles(shell)]
