"""What the probe does only in a kernel that is a person's, where others run code too."""

from __future__ import annotations

import collections
import contextlib
import os
import sys
import threading
from typing import Any

from . import describe, earlier, placeholders
from .origin import is_local


class Sharing:
    """Numbers the executions, so that a guest can tell when it has missed one."""

    def __init__(self, shell: Any, tracker: Any) -> None:
        self.shell, self.tracker = shell, tracker
        self.guests: set[str] = set()
        self.serial = 0
        self.running = ""  # the id of the request
        self.facts: dict[str, Any] = {}
        self.outcomes: collections.deque[dict[str, Any]] = collections.deque(maxlen=64)
        self.lock = threading.Lock()

    def join(self, shell: Any, guest: str, resends: bool = False) -> dict[str, Any]:
        if resends and not self.guests:
            placeholders.load("resending").Resending(shell.kernel)
        if self.tracker and not self.guests:
            self.tracker.variables.start_over()
        self.guests.add(guest)
        interrupts = os.name == "posix" and hasattr(shell.kernel, "_send_interrupt_children")
        if interrupts:
            shell.kernel.control_handlers["nbkeel_interrupt"] = self.interrupt
        return {"pid": os.getpid(), "python": sys.executable, "interrupts": interrupts, "tracks": bool(self.tracker)}

    def part(self, shell: Any, guest: str) -> None:
        """With no guest left, the probe does nothing."""
        self.guests.discard(guest)

    def recall(self, shell: Any) -> list[dict[str, Any]]:
        """How the last requests ended, for a guest whose connection dropped."""
        return list(self.outcomes)

    def position(self, with_modules: bool = True) -> dict[str, Any]:
        """How many executions have ended, and the types of what the kernel now holds."""
        held = {name: type(value).__name__ for name, value in describe.user_variables(self.shell).items()}
        if with_modules and earlier.may_have_set(self.shell):
            held["@settings"] = ""
        if with_modules and self.shell.execution_count > 1 and any(map(is_local, list(sys.modules))):
            held["@modules"] = ""
        return {"serial": self.serial, "held": held}

    def begin(self, info: Any) -> None:
        self.facts = {**self.position(with_modules=False), "cell": getattr(info, "cell_id", None) or ""}
        self.running = self.shell.get_parent().get("header", {}).get("msg_id", "")

    def end(self, result: Any) -> dict[str, Any]:
        """Returns the position from before the execution."""
        request = self.running
        with contextlib.suppress(KeyboardInterrupt), self.lock:  # an interrupt that is on its way lands here
            self.running = ""
        self.running, self.serial = "", self.serial + 1
        error = KeyboardInterrupt() if result is None else result.error_before_exec or result.error_in_exec
        count = getattr(result, "execution_count", None) or 0
        self.outcomes.append({"request": request, "count": count, "error": type(error).__name__ if error else ""})
        return self.facts

    def interrupt(self, stream: Any, identities: Any, message: dict[str, Any]) -> None:
        """Interrupts one request and no other. The server's interrupt hits whatever is running when it arrives."""
        with self.lock:
            if self.running == message["content"]["request"]:
                self.shell.kernel._send_interrupt_children()
