"""Keeps a checkpoint from sharing file positions, pipes and semaphores with the kernel that it was copied from."""

from __future__ import annotations

import contextlib
import os
import select
import stat
from typing import Any, NamedTuple


def open_now() -> dict[int, os.stat_result]:
    found = {}
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            found[int(name)] = os.fstat(int(name))
    return found


def _flags(fd: int) -> int:
    import fcntl

    return fcntl.fcntl(fd, fcntl.F_GETFL)


def is_writable(fd: int) -> bool:
    return _flags(fd) & os.O_ACCMODE != os.O_RDONLY


def of_zeromq(app: Any) -> set[tuple[int, int]]:
    """Those of ipykernel's sockets with their inodes, as it opens another for each thread that first prints."""
    found: set[tuple[int, int]] = set()
    with contextlib.suppress(Exception):
        for sock in list(app.iopub_thread.socket.context._sockets):
            if not sock.closed:
                found.add((sock.fileno(), os.fstat(sock.fileno()).st_ino))
    return found


def internal_pipes(held: dict[int, os.stat_result]) -> list[tuple[int, int]]:
    """The reading and writing ends of the empty, unnamed pipes that lead from this process to itself."""
    ends: dict[int, list[int]] = {}
    for fd, info in held.items():
        if stat.S_ISFIFO(info.st_mode) and os.readlink(f"/proc/self/fd/{fd}").startswith("pipe:"):
            ends.setdefault(info.st_ino, []).append(fd)
    pairs = [sorted(fds, key=is_writable) for fds in ends.values() if sorted(map(is_writable, fds)) == [False, True]]
    return [(reading, writing) for reading, writing in pairs if _is_empty(reading)]


def _is_empty(pipe: int) -> bool:
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    return not poll.poll(0)


class Mapping(NamedTuple):
    start: int
    size: int
    path: str

    def is_semaphore(self) -> bool:
        """Whether it is one with no name, such as tqdm's lock. Only a child could share it."""
        return self.path.startswith("/dev/shm/sem.") and self.path.endswith(" (deleted)")


def shared_mappings() -> list[Mapping]:
    """Those through which this process can write."""
    with open("/proc/self/maps", errors="replace") as maps:
        rows = [line.split(maxsplit=5) for line in maps if " rw-s " in line or " rwxs " in line or " -w-s " in line]
    ranges = [[int(end, 16) for end in row[0].split("-")] for row in rows]
    return [Mapping(start, end - start, "".join(row[5:]).rstrip("\n")) for row, (start, end) in zip(rows, ranges)]


class Descriptors:
    """What is open just before a fork. `kernels` are the kernel's own, and the rest the user's."""

    def __init__(self, kernels: set[int]) -> None:
        users = {fd: info for fd, info in open_now().items() if fd > 2 and fd not in kernels}
        self.kernels, self.users = kernels - {0, 1, 2}, set(users)
        self.files = {fd: os.lseek(fd, 0, os.SEEK_CUR) for fd, info in users.items() if stat.S_ISREG(info.st_mode)}
        self.pipes = internal_pipes(users)
        self.semaphores = {m: _memory(m) for m in shared_mappings() if m.is_semaphore()}

    def let_go(self) -> None:
        with open(os.devnull, "wb") as nowhere:
            for fd in (1, 2):
                os.dup2(nowhere.fileno(), fd)
        for fd in self.kernels:
            os.close(fd)
        self.make_private()

    def make_private(self) -> None:
        """Gives this process file positions, pipes and semaphores of its own, as they were at the fork."""
        for fd, position in self.files.items():
            with contextlib.suppress(OSError):
                private = os.open(f"/proc/self/fd/{fd}", os.O_RDONLY)
                os.lseek(private, position, os.SEEK_SET)
                _replace(fd, private)
        for pipe in self.pipes:
            for fd, private in zip(pipe, os.pipe()):
                os.set_blocking(private, os.get_blocking(fd))
                _replace(fd, private)
        for mapping, content in self.semaphores.items():
            _map_anew(mapping, content)


def _replace(fd: int, new: int) -> None:
    os.dup2(new, fd, inheritable=False)
    os.close(new)


def _memory(mapping: Mapping) -> bytes:
    import ctypes

    return ctypes.string_at(mapping.start, mapping.size)


def _map_anew(mapping: Mapping, content: bytes) -> None:
    """Puts a new unnamed file at a semaphore's address. Python's mmap can't choose one."""
    import ctypes
    import mmap

    path, map_fixed = f"/dev/shm/sem.nbkeel-{os.urandom(8).hex()}", 0x10
    with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "r+b", buffering=0) as file:
        os.remove(path)
        file.write(content)
        call = ctypes.CDLL(None).mmap
        call.restype = ctypes.c_void_p
        call.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
        access, sharing = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | map_fixed
        if call(mapping.start, mapping.size, access, sharing, file.fileno(), 0) != mapping.start:
            raise OSError("the semaphore could not be mapped")
