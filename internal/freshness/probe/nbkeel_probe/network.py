"""Says whether an execution used the network or a database server, and which.

Python's sockets raise audit events. Native clients and connections that are already open do not, so there are three
more signs: traffic on the process's connections, an address in the hands of native code, and the use of an object
that such a cell made.
"""

from __future__ import annotations

import os
import re
import sys
import time
import types
from typing import Any

from . import connections, libraries
from .origin import is_standard, is_users, library_of, module_of
from .statement import Statement

# These have no other purpose than to reach a server, and do so in native code.
_CLIENTS = frozenset(
    "psycopg psycopg2 psycopg_binary psycopg_c psycopg_pool MySQLdb mariadb pymssql oracledb cx_Oracle connectorx "
    "adbc_driver_postgresql adbc_driver_flightsql adbc_driver_snowflake pycurl curl_cffi grpc confluent_kafka".split()
)
_ASKS = re.compile(r"connect\w*|execute\w*|read_(sql|database)\w*|to_sql|copy\w*|perform|request|get|post|poll")
# With an address, these calls of a described library reach it.
_FETCHES = re.compile(
    r"(read|scan|open|load|write|sink)_\w+|sql|query|execute|connect|create_engine|[dD]ataset|from_uri|to_parquet"
)
_STANDARD_CLIENTS = frozenset(
    "socket _socket ssl _ssl http urllib xmlrpc ftplib smtplib imaplib poplib asyncio ctypes _ctypes".split()
)
_LOCAL_ONLY = frozenset({"", "numpy", "matplotlib", "seaborn", "scipy", "sklearn", "IPython", "tqdm"})
_HOST = r"(\[[\da-f:]+\]|[\w.-]*)(:\d+)?"
_ADDRESSES = (
    re.compile(r"(?<![\w+])(?!file:|sqlite|duckdb:|memory:)[a-z][\w+]{1,30}://(?:[^\s/'\"]*@)?" + _HOST),
    re.compile(r"(?:^|[\s;])(?:host|hostaddr|[Ss]erver|SERVER)=([\w./-]*)()"),
    re.compile(r"^(localhost|\d{1,3}(?:\.\d{1,3}){3}|[a-z][\w-]*(?:\.[\w-]+)+(?=:\d+$))(:\d*)?$"),
)
_LISTED = 20


class Network:
    EVENTS = frozenset({"socket.connect", "socket.getaddrinfo"})

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self.names: dict[str, str] = {}  # by which each address was looked up
        self.holders: dict[str, tuple[set[str], bool]] = {}  # the hosts behind a variable, and whether use is counted
        self.begin()

    def begin(self) -> None:
        self.began = time.time()
        self.looked_up = ""
        self.seen: set[str] = set()  # hosts that it was seen to reach
        self.implied: set[str] = set()  # those that it must have, with "" for one that has no name
        self.named: set[str] = set()  # those that it gave to code that may do anything with them
        self.commands: set[str] = set()  # those that it may have given to another program
        self.used: set[str] = set()  # holders
        self.before: dict[tuple[int, int], connections.Connection] | None = None
        self.opened = False  # a connection, which it left open
        self.attempts: int | None = None

    def event(self, name: str, arguments: tuple[Any, ...]) -> None:
        if name == "socket.getaddrinfo":
            self.looked_up = connections.name_of(arguments[:2])
            return
        peer = connections.name_of(arguments[1])
        if peer and self.looked_up.rpartition(":")[2] == peer.rpartition(":")[2]:
            self.names[peer] = self.looked_up
        self.seen.add(peer)

    def statement(self, statement: Statement) -> None:
        if not statement.acts:
            return
        self.used |= (statement.names | {"@" + name for name in statement.libraries}) & self.holders.keys()
        if "get_ipython" in statement.words or not statement.libraries.isdisjoint(("subprocess", "os")):
            self.commands |= _addresses(statement)
        able = set(filter(_may_connect, statement.libraries))
        if self.before is None and (able or self.used):
            self.before = connections.outgoing()
        if not able:
            return
        if not able.isdisjoint(_CLIENTS) and any(map(_ASKS.fullmatch, statement.words)):
            self.implied |= _addresses(statement) or {""}
        elif any(name == "ctypes" or libraries.is_unknown(name) for name in able):
            named = _addresses(statement)
            if named and not self.named:
                self.attempts = connections.attempts()
            self.named |= named
        elif "sql" in able or any(map(_FETCHES.fullmatch, statement.words)):
            self.implied |= _addresses(statement)

    def end(self, facts: dict[str, Any]) -> None:
        by_python = "network" in facts["effects"]
        seen = {peer for peer in self.seen if by_python or peer.startswith("/")} | ({""} if by_python else set())
        counted, uncounted = self._traffic()
        unseen = self.implied | (self.commands if "subprocess" in facts["effects"] else set())
        if self.named and (self.attempts is None or self.attempts != connections.attempts()):
            unseen |= self.named
        if seen or counted:  # which say better whom it reached
            unseen = set()
        hosts = {self.names.get(peer, peer) for peer in seen | counted | uncounted | unseen}
        self._note_holders(facts, hosts if counted or uncounted or unseen else set(), not (uncounted or unseen))
        if self.opened:  # a pool or a library that it used may have kept the connection
            keepers = {write["name"] for write in facts["writes"] if write["how"] == "maybe"} | set(facts["objects"])
            for name in keepers - self.holders.keys():
                if name.startswith("@") or _may_hold(self.namespace.get(name)):
                    self.holders[name] = hosts, not uncounted
        if hosts:
            facts["network"] = {"hosts": sorted(hosts - {""})[:_LISTED], "began": int(self.began)}
            facts["effects"] = sorted({*facts["effects"], "network"})
            facts["outside"]["others"] = sorted({*facts["outside"]["others"], "network"})

    def _traffic(self) -> tuple[set[str], set[str]]:
        """Returns the hosts whose connections show that they were used, and those that can only be supposed to be."""
        if self.before is None:
            return set(), set()
        after = connections.outgoing()
        self.opened = bool(after.keys() - self.before.keys())
        moved = [made for key, made in after.items() if self.before.get(key) != made]
        counted = {made.peer for made in moved if made.traffic}
        uncounted = {made.peer for made in moved if not made.traffic}
        still_open = {self.names.get(after[key].peer, after[key].peer) for key in after.keys() & self.before.keys()}
        was_open = {self.names.get(made.peer, made.peer) for made in self.before.values()}
        for hosts, is_counted in map(self.holders.__getitem__, self.used):
            uncounted |= hosts & was_open - still_open if is_counted else hosts
        return counted, uncounted

    def _note_holders(self, facts: dict[str, Any], hosts: set[str], is_counted: bool) -> None:
        """A connection, a cursor or a lazy frame reaches its server again when it is used."""
        for name in facts["deletes"]:
            self.holders.pop(name, None)
        for write in facts["writes"]:
            if write["how"] == "bound":
                self.holders.pop(write["name"], None)
                if hosts and not write["fingerprint"] and _may_hold(self.namespace.get(write["name"])):
                    self.holders[write["name"]] = hosts, is_counted


def _may_connect(library: str) -> bool:
    if library in _LOCAL_ONLY or library.startswith("_cy") or is_users(library):
        return False
    return library in _STANDARD_CLIENTS or library not in sys.modules or not is_standard(library)


def _may_hold(value: Any) -> bool:
    library = library_of(module_of(type(value)))
    return value is not None and type(value) is not types.ModuleType and library not in _LOCAL_ONLY


def _addresses(statement: Statement) -> set[str]:
    """The hosts in a statement's strings, and in the environment variables that they name. No path or password."""
    texts = {text[:5000] for text in statement.texts()}
    if not statement.words.isdisjoint(("environ", "getenv")):
        texts |= {value for name, value in os.environ.items() if name in texts}
    return {host + port.rstrip(":") for pattern in _ADDRESSES for text in texts for host, port in pattern.findall(text)}
