"""Starts ipykernel: the interpreter's own, or else the one in nbkeel's cache.

Run as `python -c <this> CACHE ARGS...`. Where there is neither, it prints the name of the cache
folder that this interpreter needs and exits with 86.
"""

import contextlib
import importlib.util
import os
import sys
from typing import Any


def launch() -> None:
    cache = sys.argv.pop(1)
    if sys.path[0] == "":
        del sys.path[0]  # the notebook's folder must not shadow the kernel's imports; IPython adds it later
    if importlib.util.find_spec("ipykernel") is None:
        import sysconfig

        name = f"{sys.implementation.cache_tag}{getattr(sys, 'abiflags', '')}-{sysconfig.get_platform()}"
        if not os.path.isdir(os.path.join(cache, name)):
            print("\n" + name)
            sys.exit(86)
        sys.path.append(os.path.join(cache, name))  # last, so that the user's own packages win

    # nbkeel has no debugger and no completion, and these imports are a third of a kernel's start.
    # ipykernel and IPython do without them, and the user's code can still import them later.
    unused = ("debugpy", "jedi")
    for name in unused:
        sys.modules[name] = None  # type: ignore[assignment]
    from ipykernel import kernelapp

    app: Any = kernelapp.IPKernelApp.instance()
    app.initialize()
    for name in unused:
        del sys.modules[name]

    # To fork, the probe leaves a task here and stops the event loop.
    app.nbkeel_task = None
    app.start()
    while app.nbkeel_task:
        task, app.nbkeel_task = app.nbkeel_task, None
        app = task()
        with contextlib.suppress(KeyboardInterrupt):
            app.io_loop.start()


launch()
