"""Gets credentials' values from nbkeel as cells need them, and hands them to the shell.

A request goes out on IOPub, and its answer comes on the control channel, which no other client sees.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import os
import queue
import re
import sys
from typing import Any, Callable, Iterator

from . import describe, quoting, rewrite
from .redaction import Redaction, Redactor

_PATIENCE, _GUESTS_PATIENCE = 120, 30  # seconds; a guest may have gone without a word


class Credentials:
    def __init__(self, shell: Any, sharing: Any) -> None:
        self.shell, self.sharing = shell, sharing
        self.values: dict[str, str] = {}  # as last given
        self.redaction = Redaction()
        self.waiting: dict[str, queue.SimpleQueue[dict[str, Any]]] = {}
        # In a command, a credential is a ticket that no data which is expanded into the command can guess.
        self.secret = os.urandom(8).hex()
        self.ticket = re.compile(f"@{self.secret}([A-Za-z0-9_-]+)@")
        shell.run_script_with_credentials, shell.set_env_with_credentials = self.run_script, self.set_env
        describe.conceal = self.redaction.redact
        for module, function in [
            ("ipykernel.zmqshell", "system"),
            ("IPython.core.interactiveshell", "system"),
            ("IPython.core.interactiveshell", "getoutput"),
            ("IPython.core.interactiveshell", "get_output_error_code"),
        ]:
            if hasattr(sys.modules.get(module), function):
                setattr(sys.modules[module], function, self.with_values(getattr(sys.modules[module], function)))
        if hasattr(shell, "kernel"):
            Redactor(self.redaction).install(type(shell.kernel.session))

    def parse(self, source: str, plain: Callable[[str], ast.AST]) -> ast.AST:
        return rewrite.resolve(source, plain, self.value, lambda name: f"@{self.secret}{name}@")

    def value(self, name: str) -> str:
        answer = self.ask(name)
        if answer is None and name not in self.values:
            raise rewrite.Unresolved(
                f"the credential {name} comes from nbkeel, which is not connected to this kernel; "
                "run `nbkeel status` on the notebook, which connects it, and then run the cell again"
            )
        if answer is not None and answer.get("error"):
            self.values.pop(name, None)
            raise rewrite.Unresolved(answer["error"])
        if answer is not None:
            self.values[name] = answer["value"]
            self.redaction.add(answer["value"], answer["rules"])
        return self.values[name]

    def ask(self, name: str) -> dict[str, Any] | None:
        if self.sharing and not self.sharing.guests:
            return None
        kernel, serial = self.shell.kernel, os.urandom(8).hex()
        kernel.control_handlers["nbkeel_credential"] = self.receive
        self.waiting[serial] = queue.SimpleQueue()
        try:
            request = {"id": serial, "name": name}
            kernel.session.send(kernel.iopub_socket, "nbkeel_credential", request, parent=self.shell.get_parent())
            return self.waiting[serial].get(timeout=_GUESTS_PATIENCE if self.sharing else _PATIENCE)
        except queue.Empty:
            return None
        finally:
            del self.waiting[serial]

    def receive(self, stream: Any, identities: Any, message: dict[str, Any]) -> None:
        with contextlib.suppress(KeyError):
            self.waiting[message["content"]["id"]].put(message["content"])

    @contextlib.contextmanager
    def exported(self, script: str) -> Iterator[str]:
        """Gives the script with a variable for each ticket, so that no value shows in a list of processes."""
        names = sorted(set(self.ticket.findall(script)))
        variables = {name: f"NBKEEL_CREDENTIAL_{i}" for i, name in enumerate(names)}
        os.environ.update({variables[name]: self.values[name] for name in names})
        try:
            yield quoting.refer(script, self.ticket, variables)
        finally:
            for variable in variables.values():
                os.environ.pop(variable, None)

    def with_values(self, run: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(run)
        def wrapped(command: Any, *rest: Any, **named: Any) -> Any:
            if not isinstance(command, str) or not self.ticket.search(command):
                return run(command, *rest, **named)
            with self.exported(command) as script:
                return run(script, *rest, **named)

        return wrapped

    def run_script(self, magic: str, line: str, body: str) -> Any:
        with self.exported(body) as script:
            return self.shell.run_cell_magic(magic, line, script)

    def set_env(self, magic: str, line: str) -> None:
        """%env, which would split and strip a value that was a part of its line."""
        name, value = re.split(r"\s*=\s*|\s+", self.shell.var_expand(line, 1).strip(), maxsplit=1)
        os.environ[name] = self.ticket.sub(lambda found: self.values[found[1]], value)
        print(f"env: {name}={os.environ[name]}")
