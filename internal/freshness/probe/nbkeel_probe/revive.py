"""Builds new sockets, threads and an event loop round the shell of a forked kernel.

This rests on the insides of ipykernel 6 and 7. If it fails, nbkeel restarts and replays instead.
"""

from __future__ import annotations

import asyncio
import atexit
import contextvars
import gc
import sys
import threading
from typing import Any

# The old objects would close descriptors, whose numbers are now another's, if they were collected.
_remains: list[Any] = []


def revive(old: Any, connection_file: str, context: contextvars.Context) -> Any:
    from tornado.ioloop import IOLoop

    shell, streams = old.shell, (old.kernel._stdout, old.kernel._stderr)
    _remains.append((old, [dict(vars(stream)) for stream in streams]))
    for variable, value in context.items():
        variable.set(value)
    asyncio.set_event_loop(asyncio.new_event_loop())
    atexit.unregister(old.close)
    type(old).clear_instance()
    type(old.kernel).clear_instance()

    app = type(old).instance(config=old.config, profile_dir=old.profile_dir, parent_handle=0)
    app.nbkeel_task, app.connection_file = None, connection_file
    app.load_connection_file()
    app.init_sockets()
    app._ports = {}
    app.displayhook = old.displayhook
    app.displayhook.session, app.displayhook.pub_socket = app.session, app.iopub_socket
    _with_streams(app, streams)
    app.shell, shell.kernel = shell, app.kernel
    for comm in app.kernel.comm_manager.comms.values():
        comm.kernel = app.kernel
    app.kernel.start()
    app.io_loop = IOLoop.current()
    return app


def _with_streams(app: Any, streams: tuple[Any, Any]) -> None:
    """Starts the kernel on the same stream objects, as loggers and progress bars hold on to those."""
    current = sys.stdout, sys.stderr
    hooks = threading.Thread.run, threading.Thread.__init__, list(gc.callbacks)  # ipykernel 6 wraps these at each start
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    for stream in streams:
        stream.__init__(app.session, app.iopub_thread, stream.name)
    sys.stdout, sys.stderr = streams
    app.init_kernel()
    sys.stdout, sys.stderr = current
    threading.Thread.run, threading.Thread.__init__, gc.callbacks[:] = hooks  # type: ignore[method-assign]
