"""Which variables a cell is seen to read and write."""

import pytest

START = "x = 1\ny = 2\nrows = [1]\nnone = []"


@pytest.mark.parametrize(
    "source, reads",
    [
        ("z = x", "x"),
        ("x = 5\nz = x", ""),
        ("x += 1", "x"),
        ("def f():\n    return x", ""),
        ("def f(a=y):\n    return x", "y"),
        ("def f():\n    return x\nf()", "x"),
        ("class A:\n    n = x\n    def f(self):\n        return y", "x"),
        ("z = [x for x in rows]", "rows"),
        ("z = f'{x}'", "x"),
        ("if y:\n    x = 3\nelse:\n    x = 4\nz = x", "y"),
        ("if not y:\n    x = 3\nz = x", "x y"),
        ("for x in rows:\n    pass\nz = x", "rows"),
        ("for x in none:\n    pass\nz = x", "none x"),
        ("del x", "x"),
        ("z = eval('x')", "x"),
        ("%time z = x", "x"),
        ("%%capture\nprint(x)", "x"),
        ("z = list(globals())", "none rows x y"),
        ("z = 'who'", ""),
    ],
)
def test_reads(run, source, reads):
    assert run(START, source).reads & {"x", "y", "rows", "none"} == set(reads.split())


@pytest.mark.parametrize(
    "before, source, writes",
    [
        ("x = 1", "x = 1", {"x": "bound"}),
        ("x = 1", "if x > 1:\n    x = 2", {"x": "unsure"}),
        ("x = 1\nn = 0", "for _ in range(n):\n    x = 2", {"x": "unsure"}),
        ("i = 2", "for i in range(3):\n    pass", {"i": "bound"}),
        ("a = [1]\nb = a\nc = [1]", "b.append(2)", {"a": "changed", "b": "changed"}),
        ("a = [1]", "print(a, len(a))", {}),
        ("a = [1]", "a.sort()", {}),
        ("n = 0\ndef f():\n    global n\n    n += 1", "f()", {"n": "bound"}),
        ("class A:\n    n = 0\na = A()", "A.n = 1", {"A": "changed", "a": "changed"}),
        ("g = (i for i in range(9))", "next(g)", {"g": "maybe"}),
        ("it = iter([1, 2])", "next(it)", {"it": "changed"}),
        ("from os.path import join", "exec('join = join')", {"join": "unsure"}),
        ("import numpy as np\na = np.zeros(4)\nv = a[:2]", "v[0] = 1", {"a": "changed", "v": "changed"}),
        ("import numpy as np\na = np.zeros(5_000_000)", "v = a[:2]\nv[0] = 1\ndel v", {"a": "changed"}),
        ("import sqlite3\nc = sqlite3.connect('')", "d = c\nd.commit()\ndel d", {"c": "maybe"}),
    ],
)
def test_writes(run, before, source, writes):
    assert run(before, source).writes == writes


def test_a_star_import_binds_what_was_there_already(run):
    assert run("from math import e", "from math import *").writes["e"] == "bound"


def test_a_failed_cell_wrote_only_what_came_before_the_error(run):
    assert run("a = []\nx = 1", "a.append(1)\nx = 1 / 0\ny = 2", fails=True).writes == {"a": "changed"}


def test_deletion(run):
    assert run("x = 1", "del x")["deletes"] == ["x"]


def test_a_function_reads_when_it_is_called_however_it_is_reached(run):
    run("import enum, functools\nclass E(enum.Enum):\n    A = 1\n    def f(self):\n        return k")
    run("e = E.A\ntable = {'f': functools.partial(lambda: j)}", "k = j = 1")
    assert {"k", "j"} <= run("e.f(), table['f']()").reads
