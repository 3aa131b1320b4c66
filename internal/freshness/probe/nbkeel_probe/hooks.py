"""Attaches the probe to IPython's events."""

from __future__ import annotations

import contextlib
import functools
import sys
from typing import Any, Callable

_PIECE = 1 << 20  # characters


def queue_output(shell: Any) -> None:
    """ZeroMQ drops what a slow reader hasn't taken, unless it is told to queue."""
    with contextlib.suppress(Exception):
        thread = shell.kernel.iopub_thread
        thread.schedule(lambda: setattr(thread.socket, "sndhwm", 0))


def split_long_output(session_class: Any) -> None:
    """ipykernel sends all the text that has gathered in one message, which each reader must hold several times over."""
    send = session_class.send

    @functools.wraps(send)
    def in_pieces(session: Any, stream: Any, msg_or_type: Any, *rest: Any, **named: Any) -> Any:
        message = msg_or_type
        kind = message.get("msg_type") if isinstance(message, dict) else None
        text = message["content"].get("text", "") if kind == "stream" and type(message["content"]) is dict else ""
        if len(text) <= _PIECE:
            return send(session, stream, message, *rest, **named)
        for at in range(0, len(text), _PIECE):
            content = {**message["content"], "text": text[at : at + _PIECE]}
            sent = send(session, stream, session.msg("stream", content, message["parent_header"]), *rest, **named)
        return sent

    session_class.send = in_pieces


def report_unsent_output(stream_class: Any) -> None:
    """ipykernel drops the text that has gathered if it can't encode it or runs out of memory, and the cell succeeds."""
    flush = stream_class._flush

    @functools.wraps(flush)
    def reporting(stream: Any) -> None:
        try:
            flush(stream)
        except Exception:
            stream.session.send(stream.pub_thread, "nbkeel_unsent", {}, parent=stream.parent_header)
            raise

    stream_class._flush = reporting


class Hooks:
    """Collects what happens during each execution, and publishes it at the end."""

    def __init__(self, shell: Any, publish: Callable[[dict[str, Any]], None], tracker: Any, sharing: Any) -> None:
        self.shell = shell
        self.publish = publish
        self.tracker = tracker
        self.sharing = sharing
        self.depth = 0  # a magic such as %%capture runs a cell inside the cell
        self.source, self.in_history = "", True
        self.failed_commands: list[dict[str, Any]] = []

    def install(self) -> None:
        self.shell.events.register("pre_run_cell", self.before)
        self.shell.events.register("post_run_cell", self.after)
        self.watch_commands()
        self.keep_results_of_scratch_code()
        queue_output(self.shell)
        split_long_output(type(self.shell.kernel.session))
        report_unsent_output(sys.modules["ipykernel.iostream"].OutStream)

    def watch_commands(self) -> None:
        """IPython keeps the status of `!command` and `%pip` in a variable, and carries on."""
        module: Any = sys.modules["ipykernel.zmqshell"]
        system = module.system

        @functools.wraps(system)
        def watched(command: str) -> Any:
            status = system(command)
            if status:
                self.failed_commands.append({"text": command, "status": int(status)})
            return status

        module.system = watched
        self.watch_captured_commands()

    def watch_captured_commands(self) -> None:
        """`x = !command` drops the status altogether."""
        module: Any = sys.modules.get("IPython.utils._process_common")
        handler = getattr(module, "process_handler", None)
        if handler is None:
            return

        @functools.wraps(handler)
        def watched(command: Any, callback: Any, *rest: Any, **named: Any) -> Any:
            def finish(process: Any) -> Any:
                output = callback(process)
                if process.returncode:
                    self.failed_commands.append({"text": str(command), "status": process.returncode})
                return output

            return handler(command, finish, *rest, **named)

        module.process_handler = watched

    def keep_results_of_scratch_code(self) -> None:
        """IPython looks for a final semicolon in its history, where scratch code is not."""
        hook = self.shell.displayhook
        quiet = hook.quiet
        hook.quiet = lambda: quiet() if self.in_history else self.source.rstrip().endswith(";")

    def before(self, info: Any) -> None:
        if self.sharing and not self.sharing.guests:
            self.in_history, self.failed_commands = True, []
            return
        self.depth += 1
        if self.depth == 1:
            self.source, self.in_history = info.raw_cell, info.store_history
            if self.sharing:
                self.sharing.begin(info)
            if self.tracker:
                self.tracker.begin()

    def after(self, result: Any) -> None:
        if self.depth != 1:
            self.depth = max(self.depth - 1, 0)
            return
        report: dict[str, Any] = {"failed_commands": self.failed_commands}
        self.depth, self.failed_commands = 0, []
        try:
            if self.sharing:
                report["position"] = self.sharing.end(result)
            if self.tracker:
                report["facts"] = self.tracker.end(result)
        except (Exception, KeyboardInterrupt) as error:
            report["failure"] = f"{type(error).__name__}: {error}"
        self.publish(report)
