"""Says when a forked copy would not work. A copy has only the thread that forked it."""

from __future__ import annotations

import contextlib
import os
import queue
import sys
import threading
from typing import Any

_GPU_LIBRARIES = ("torch", "tensorflow", "jax", "cupy", "numba")
_POOLS_THAT_HANG = ("duckdb", "torch", "tensorflow", "jax", "grpc", "numexpr", "numba")
_HARMLESS_THREADS = ("ZMQbg", "jemalloc")
# These start again by themselves: tqdm's, and the one that pyzmq starts for the first output of over 64 KiB.
_RESTARTING_THREADS = ("TMonitor", "GarbageCollectorThread")
_kernel_threads: set[threading.Thread] = set()
_openmp: dict[str, Any] = {"modules": 0, "pauses": []}


def _mapped(word: str) -> set[str]:
    with open("/proc/self/maps") as maps:
        return {line[line.index("/") :].strip() for line in maps if word in line and "/" in line}


def _idle_pool(thread: threading.Thread) -> Any:
    frame = sys._current_frames().get(thread.ident or 0)
    if (
        frame is None
        or frame.f_globals.get("__name__") != "concurrent.futures.thread"
        or frame.f_code.co_name != "_worker"
    ):
        return None
    pool = frame.f_locals["executor_reference"]()
    return pool if pool is not None and pool._work_queue.empty() else None


def settle() -> None:
    """Takes the threads that there are now for the kernel's own."""
    _kernel_threads.clear()
    _kernel_threads.update(threading.enumerate())


def users_threads() -> list[threading.Thread]:
    return [thread for thread in threading.enumerate() if thread not in _kernel_threads]


def running_threads() -> list[str]:
    """The names of the user's threads that have work to do."""
    lasting = [thread for thread in users_threads() if type(thread).__name__ not in _RESTARTING_THREADS]
    return [thread.name for thread in lasting if _idle_pool(thread) is None]


def idle_pools() -> list[Any]:
    return [pool for pool in map(_idle_pool, threading.enumerate()) if pool is not None]


def restart_pools(pools: list[Any]) -> None:
    """Makes each ThreadPoolExecutor start new workers, as if it had never had any."""
    for pool in pools:
        pool._threads, pool._work_queue, pool._idle_semaphore = set(), queue.SimpleQueue(), threading.Semaphore(0)


def _native_threads() -> list[str]:
    """The names of the threads that Python did not start."""
    # After a fork, the main thread's native_id can still be the parent's.
    pythons, names = {os.getpid(), *(thread.native_id for thread in threading.enumerate())}, []
    for task in os.listdir("/proc/self/task"):
        if int(task) not in pythons:
            with contextlib.suppress(OSError), open(f"/proc/self/task/{task}/comm") as comm:
                names.append(comm.read().strip())
    return [name for name in names if not name.startswith(_HARMLESS_THREADS)]


def _named(threads: list[str]) -> str:
    with open("/proc/self/comm") as comm:
        own = comm.read().strip()
    return next((f"a library's threads are running ({name})" for name in sorted(threads) if name != own), "")


def _pause_openmp() -> None:
    """GNU OpenMP hangs in a child unless its workers were sent home first. They return when needed."""
    if _openmp["modules"] != len(sys.modules):
        import ctypes

        libraries = [ctypes.CDLL(path) for path in _mapped("libgomp") if os.path.exists(path)]
        _openmp.update(
            modules=len(sys.modules), pauses=[getattr(lib, "omp_pause_resource_all", None) for lib in libraries]
        )
    for pause in filter(None, _openmp["pauses"]):
        pause(2)


def before_fork() -> str:
    if sys.platform != "linux":
        return "forking is only safe on Linux"
    if any(name in sys.modules for name in _GPU_LIBRARIES) and _mapped("/dev/nvidia"):
        return "CUDA is in use"
    threads = _native_threads()
    if threads:
        _pause_openmp()
    return _named(threads)


def after_fork() -> str:
    """Libraries that are ready for a fork, such as OpenBLAS, have stopped their threads for it by now."""
    for _ in range(20):
        if not _native_threads():
            return ""
        if "pyarrow" in sys.modules and not any(name in sys.modules for name in _POOLS_THAT_HANG):
            return ""  # Arrow leaves its own running, and starts new ones in a child
        threading.Event().wait(0.001)
    return "a library's threads are running"
