"""Makes checkpoints: paused copies of the kernel's process, from which new kernels can be started.

The fork happens between two turns of the event loop, at the launcher's level, so that a copy has
no half-finished request on its stack however many generations old it is.
"""

from __future__ import annotations

import contextlib
import contextvars
import json
import os
import random
import signal
import socket
import sys
from typing import Any

from . import descriptors, hazards, hooks, revive
from .holdings import Holdings


class Forker:
    def __init__(self, tracker: Any, holdings: Holdings) -> None:
        self.tracker, self.holdings = tracker, holdings
        self.random_state: Any = None
        self.users: set[int] = set()  # descriptors that came through a checkpoint

    def checkpoint(self, shell: Any, path: str, children: list[dict[str, Any]] | None) -> dict[str, Any]:
        """Has the launcher fork once this request is over. The outcome goes to the socket at `path`."""
        app = shell.kernel.parent
        if not hasattr(app, "nbkeel_task"):
            return {"refusal": "nbkeel did not launch ipykernel"}
        held = self.holdings.find(shell, children)["held"] if sys.platform == "linux" else []
        refusal = "" if held else hazards.before_fork()
        if not held and not refusal:
            context = contextvars.copy_context()
            app.nbkeel_task = lambda: self._fork(app, path, context)
            app.io_loop.add_callback(app.io_loop.stop)
        return {"held": held, "refusal": refusal}

    def _fork(self, app: Any, path: str, context: contextvars.Context) -> Any:
        """Returns the application to go on with: the same in the kernel, and a new one in a copy."""
        copies = self.holdings.checkpoints
        for pid in list(copies):
            with contextlib.suppress(ChildProcessError):
                if os.waitpid(pid, os.WNOHANG)[0] == 0:
                    continue
            copies.discard(pid)
        held, pools = descriptors.Descriptors(self.holdings.kernels_descriptors()), hazards.idle_pools()
        self.random_state = random.getstate()
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as link:
            link.connect(path)
            pid = os.fork()
            if pid == 0:
                return self._copy(app, link, context, pools, held)
            copies.add(pid)
            os.setpgid(pid, pid)  # here, as the kernel's group may be killed before the copy has had a turn
            outcome = {"pid": pid, "refusal": hazards.after_fork(), "paths": sys.path}
            link.sendall(json.dumps(outcome, default=str).encode() + b"\n")
        return app

    def _copy(
        self,
        app: Any,
        link: socket.socket,
        context: contextvars.Context,
        pools: list[Any],
        held: descriptors.Descriptors,
    ) -> Any:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            self.holdings.checkpoints.clear()
            held.let_go()
            usual = _set_oom_score("1000")  # so that the system ends a checkpoint before any kernel
            connection_file = _wait_for_orders(link)
            _set_oom_score(usual)
            held.make_private()
            self.users = held.users
            hazards.restart_pools(pools)
            self.tracker.pid = os.getpid()
            return revive.revive(app, connection_file, context)
        except BaseException:
            os._exit(70)

    def resumed(self, shell: Any, count: int, new_entropy: bool) -> None:
        """Finishes a revival. Python reseeds `random` in a child, and the kernel's handshake draws from it."""
        random.setstate(self.random_state)
        if new_entropy:
            self._reseed()
        shell.execution_count = max(shell.execution_count, count)
        self.holdings.settle(inherited=self.users)
        hooks.queue_output(shell)

    def _reseed(self) -> None:
        """Copies would otherwise all draw the same unseeded numbers, and seem to reproduce."""
        generators = self.tracker.generators
        for name, module in (("@random", "random"), ("@numpy.random", "numpy.random"), ("@torch.random", "torch")):
            if name not in generators.seeded and module in sys.modules:
                sys.modules[module].seed()
        generators.after(may_seed=False)


def _set_oom_score(score: str) -> str:
    """Returns the score from before."""
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "r+") as setting:
        before = setting.read()
        setting.seek(0)
        setting.write(score)
        return before
    return "0"


def _wait_for_orders(link: socket.socket) -> str:
    """Returns only in a new process that is to be a kernel. The checkpoint itself ends when nbkeel hangs up."""
    with link.makefile() as orders:
        for order in orders:
            middle = os.fork()
            if middle == 0:
                if os.fork():
                    os._exit(0)  # so that nbkeel adopts the new kernel, and learns how it ends
                os.setsid()
                link.sendall(b"%d\n" % os.getpid())
                return str(json.loads(order))
            os.waitpid(middle, 0)
            link.sendall(b"0\n")
    os._exit(0)
