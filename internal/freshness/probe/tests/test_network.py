"""The servers are other processes on loopback, and the clients are real libraries."""

import subprocess
import sys

import pytest

SERVER = """
import http.server, sys
class Handler(http.server.SimpleHTTPRequestHandler):
    protocol_version = sys.argv[1]
    def log_message(self, *_): pass
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""
# A package that connects through the C library, so that Python sees no socket.
NATIVE = """
import ctypes, struct
libc = ctypes.CDLL(None)
class Client:
    def __init__(self, host, port):
        self.fd, self.handle = libc.socket(2, 1, 0), ctypes.pointer(ctypes.c_int())
        libc.connect(self.fd, struct.pack("=H", 2) + struct.pack("!H4B8x", port, *map(int, host.split("."))), 16)
    def ask(self):
        libc.write(self.fd, b"HEAD / HTTP/1.1\\r\\n\\r\\n", 19)
        return libc.read(self.fd, ctypes.create_string_buffer(999), 999)
    def close(self): libc.close(self.fd)
def once(host, port):
    client = Client(host, port)
    return client.ask(), client.close()
"""


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    (tmp_path / "t.csv").write_text("n\n1\n")
    servers = []

    def start(protocol="HTTP/1.1"):
        command = [sys.executable, "-c", SERVER, protocol]
        servers.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        return int(servers[-1].stdout.readline())

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def hosts(facts):
    assert ("network" in facts["effects"]) == ("network" in facts)
    return facts.get("network", {}).get("hosts")


def test_a_host_is_named_as_the_code_named_it(run, serve):
    port = serve()
    facts = run(f"import pandas as pd\ndf = pd.read_csv('http://localhost:{port}/t.csv?key=secret')")
    assert hosts(facts) == [f"localhost:{port}"]
    assert hosts(run("df.sum()")) is None


@pytest.mark.parametrize("portable", ["", "1"])
def test_a_connection_that_an_earlier_cell_opened(run, serve, monkeypatch, portable):
    monkeypatch.setenv("NBKEEL_PORTABLE", portable)
    port = serve()
    run(f"import http.client, pandas as pd\nc = http.client.HTTPConnection('127.0.0.1', {port})\nc.connect()")
    assert hosts(run("pd.Series([1]).sum()")) is None
    assert hosts(run("c.request('GET', '/t.csv')\nc.getresponse().read()")) == [f"127.0.0.1:{port}"]
    run("c.close()")


@pytest.mark.skipif(sys.platform != "linux", reason="the package knows only Linux's addresses")
def test_a_native_client_that_nothing_describes(run, serve, install):
    install("native_client", NATIVE)
    port = serve()
    assert hosts(run("import native_client", f"c = native_client.Client('127.0.0.1', {port})")) == [f"127.0.0.1:{port}"]
    assert hosts(run("c.ask()")) == [f"127.0.0.1:{port}"]
    assert hosts(run("c.fd")) is None
    assert hosts(run("c.ask()\nc.close()")) == [f"127.0.0.1:{port}"]
    assert hosts(run(f"native_client.once('127.0.0.1', {port})")) == ["127.0.0.1"]


def test_a_lazy_frame_fetches_when_it_is_collected(run, serve):
    port = serve("HTTP/1.0")
    assert hosts(run(f"import polars as pl\nlazy = pl.scan_csv('http://user:word@127.0.0.1:{port}/t.csv')"))
    assert hosts(run("try: lazy.collect()\nexcept Exception: pass")) == [f"127.0.0.1:{port}"]


def test_an_address_that_is_only_data(run):
    assert hosts(run("import polars as pl\npl.DataFrame({'a': ['http://127.0.0.1:1/']})")) is None
    assert hosts(run("import sqlalchemy\nsqlalchemy.create_engine('sqlite://').connect().close()")) is None


def test_looking_leaves_a_connection_blocking(run, serve):
    run(f"import os, socket\ns = socket.create_connection(('127.0.0.1', {serve()}))\nsocket.setdefaulttimeout(5)")
    try:
        run("s.fileno()", "assert os.get_blocking(s.fileno())")
    finally:
        run("socket.setdefaulttimeout(None)\ns.close()")
