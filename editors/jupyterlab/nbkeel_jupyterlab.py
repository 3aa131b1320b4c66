"""The Jupyter server's half of nbkeel's extension. It joins each browser tab to a `nbkeel editor` of its own."""

from __future__ import annotations

import asyncio
import json
import os
import shutil
import subprocess
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import parse_headers
from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from jupyter_server.utils import url_path_join
from tornado import web, websocket


def find_program() -> str | None:
    """Takes the program that `nbkeel setup jupyterlab` named, or the one of the same wheel, or the one on PATH."""
    named = Path(__file__).with_suffix(".txt")
    found = shutil.which(named.read_text(encoding="utf-8")) if named.exists() else None
    return found or shutil.which("nbkeel", path=sysconfig.get_path("scripts")) or shutil.which("nbkeel")


class EditorHandler(WebSocketMixin, websocket.WebSocketHandler, JupyterHandler):
    """Carries JSON-RPC messages, which have headers on the program's side and none on the tab's.

    Threads do the reading and writing, as Jupyter's event loop on Windows has no subprocesses.
    """

    max_message_size = 2**31  # a whole notebook is one message, and nbkeel has its own limit for those
    process: subprocess.Popen[bytes] | None = None

    @web.authenticated
    @authorized(action="execute", resource="kernels")  # type: ignore[untyped-decorator]
    @authorized(action="write", resource="contents")  # type: ignore[untyped-decorator]
    async def get(self, *args: Any, **kwargs: Any) -> None:  # type: ignore[override]
        await super().get(*args, **kwargs)

    def open(self, *args: Any, **kwargs: Any) -> None:
        super().open(*args, **kwargs)
        program, root = find_program(), getattr(self.contents_manager, "root_dir", "")
        if not program or not os.path.isabs(root):
            self.give_up(
                "it is not installed on the server's machine" if not program else "the notebooks are not files"
            )
            return
        environment = {**os.environ, "JUPYTER_RUNTIME_DIR": self.settings["serverapp"].runtime_dir}
        try:
            self.process = subprocess.Popen(
                [program, "editor", "--root", root], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
            )
        except OSError as error:
            self.give_up(str(error))
            return
        self.writer = ThreadPoolExecutor(1)
        threading.Thread(target=self.read, args=(self.process, asyncio.get_running_loop()), daemon=True).start()

    def give_up(self, why: str) -> None:
        self.pass_on(json.dumps({"jsonrpc": "2.0", "method": "unavailable", "params": {"why": why}}).encode())
        self.close()

    def read(self, process: subprocess.Popen[bytes], loop: asyncio.AbstractEventLoop) -> None:
        assert process.stdout
        with suppress(RuntimeError), process.stdout as messages:  # the loop has closed
            while length := parse_headers(messages).get("Content-Length"):
                loop.call_soon_threadsafe(self.pass_on, messages.read(int(length)))
            process.wait()
            loop.call_soon_threadsafe(self.close)

    def pass_on(self, message: bytes) -> None:
        with suppress(websocket.WebSocketClosedError):
            self.write_message(message.decode())

    def on_message(self, message: str | bytes) -> None:
        if self.process:
            self.writer.submit(send, self.process, message.encode() if isinstance(message, str) else message)

    def on_close(self) -> None:
        if self.process and self.process.stdin:
            self.writer.submit(self.process.stdin.close)  # on which the program ends
            self.writer.shutdown(wait=False)
            self.process = None


def send(process: subprocess.Popen[bytes], message: bytes) -> None:
    assert process.stdin
    process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(message), message))
    process.stdin.flush()


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.web_app.add_handlers(".*$", [(url_path_join(server.base_url, "nbkeel/editor"), EditorHandler)])
