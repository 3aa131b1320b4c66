"""Looks at the connections that the process has made, whatever code made them, and leaves them as they are."""

from __future__ import annotations

import contextlib
import os
import socket
import stat
import struct
import sys
from typing import NamedTuple

_TRAFFIC = struct.Struct("120xQQ")  # tcpi_bytes_acked and tcpi_bytes_received, in Linux's struct tcp_info
_LOCAL_PLUMBING = ("pymp-", "/dev/log", "/systemd/", "/dbus/", "/nscd/", "/sss/", ".X11-unix")


class Connection(NamedTuple):
    peer: str
    traffic: tuple[int, ...] | None  # None where the system does not count it


def name_of(address: object) -> str:
    """A host with its port, or a socket's path. It is "" for what is no server of data."""
    if type(address) is tuple and len(address) >= 2:
        host = os.fsdecode(address[0]) if isinstance(address[0], (str, bytes)) else ""
        host = f"[{host}]" if ":" in host else host
        return f"{host}:{address[1]}" if host and address[1] else host
    return address if type(address) is str and not any(part in address for part in _LOCAL_PLUMBING) else ""


def outgoing() -> dict[tuple[int, int], Connection]:
    """The open ones, by descriptor and inode. Those that the process has accepted, as from Jupyter, are left out."""
    found, listening = {}, set()
    for fd, inode in _sockets():
        with contextlib.suppress(OSError):
            # Only with this flag does Python leave the blocking mode alone, whatever the default timeout is.
            view = socket.SocketType(-1, socket.SOCK_STREAM | getattr(socket, "SOCK_NONBLOCK", 0), 0, fd)
            try:
                local = view.getsockname()
                local = local[1] if type(local) is tuple else local
                try:
                    peer = name_of(view.getpeername())
                except OSError:
                    listening.add(local or None)
                else:
                    found[fd, inode] = local, Connection(peer, _traffic(view))
            finally:
                view.detach()
    return {key: made for key, (local, made) in found.items() if made.peer and local not in listening}


def _sockets() -> list[tuple[int, int]]:
    found = []
    with contextlib.suppress(OSError):
        safe = sys.platform == "linux" or socket.getdefaulttimeout() is None
        for name in os.listdir("/dev/fd") if safe else ():
            try:
                info = os.fstat(int(name))
            except OSError:
                continue
            if stat.S_ISSOCK(info.st_mode):
                found.append((int(name), info.st_ino))
    return found


def _traffic(view: socket.SocketType) -> tuple[int, ...] | None:
    if sys.platform == "linux" and os.environ.get("NBKEEL_PORTABLE") != "1":
        with contextlib.suppress(OSError, struct.error):
            return _TRAFFIC.unpack(view.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TRAFFIC.size))
    return None


def attempts() -> int | None:
    """How many TCP connections all programs on the machine have begun. If that stands still, this one began none."""
    with contextlib.suppress(OSError, ValueError), open("/proc/net/snmp") as counters:
        names, values = (line.split() for line in counters if line.startswith("Tcp:"))
        return int(values[names.index("ActiveOpens")])
    return None
