"""Each execution that the probe says it has kept is taken back, redone and taken back again."""

import pandas as pd
import pytest

SETUP = """
import collections, dataclasses, functools, io, random
import numpy as np, pandas as pd, polars as pl
from sklearn.ensemble import RandomForestRegressor
class Box:
    count = 0
    def __init__(self): self.items = []
@dataclasses.dataclass(slots=True)
class Pair:
    left: int
def counter():
    n = 0
    def tick(seen=[]):
        nonlocal n
        n += 1
        seen.append(n)
    return tick
box, pair, tick = Box(), Pair(1), counter()
alias = box.items
nested = {'items': alias, 'other': [1]}
queue, groups = collections.deque([1]), collections.defaultdict(list)
ordered, tags, raw = collections.OrderedDict(a=1, b=2), {1, 2}, bytearray(b'ab')
grid = np.arange(6.0).reshape(2, 3)
row, heavy = grid[0], np.zeros(300_000)
df = pd.DataFrame({'a': [1, 2], 'b': [0.5, None], 's': ['x', 'y'], 'c': pd.Categorical(['u', 'v'])})
df['t'] = pd.to_datetime(['2020-01-01', '2020-01-02'])
sibling = df[['a']]
frame = pl.DataFrame({'a': [1, 2]})
same_frame = frame
rng, dice = np.random.default_rng(1), random.Random(1)
model = RandomForestRegressor(2, random_state=0)
fitted = RandomForestRegressor(2, random_state=0).fit(grid, [0, 1])
random.seed(1), np.random.seed(1)
"""
LOOK = """(
    vars(box), Box.count, hasattr(Box, 'extra'), pair, tick.__closure__[0].cell_contents, tick.__defaults__,
    nested, queue, groups, ordered, tags, raw, grid.tolist(), row.tolist(), heavy.sum(), df.to_dict(), df.index.name,
    df.dtypes.to_dict(), sibling.to_dict(), frame.rows(), frame.columns, same_frame.rows(), rng.bit_generator.state,
    hash(dice.getstate()[1]), sorted(vars(model)), fitted.predict([[9, 9, 9]]), hash(random.getstate()[1]),
    np.random.get_state()[1].sum(), np.random.get_state()[2], 'new' in globals(), 'alias' in globals(),
    box.items is nested.get('items'), row.base is grid.base, frame is same_frame,
)"""


def look(run):
    return repr(eval(LOOK, run.tracker.namespace))


def rewind(run, back=(), forward=()):
    return run.tracker.keeper.rewind(None, list(back), list(forward), dry=False)


@pytest.fixture
def keep(run):
    run.tracker.keeper.budget = run.tracker.keeper.spare = 1 << 30
    return run


CHANGES = [
    "new = 1",
    "del alias",
    "globals()['pair'] = 2",
    "alias.append(1)",
    "nested['items'] = []",
    "box.items = [2]; box.name = 'b'",
    "Box.count += 1; Box.extra = 1",
    "pair.left = 2",
    "tick()",
    "queue.appendleft(0); groups['k'].append(1); ordered.move_to_end('a'); tags.add(3); raw.extend(b'c')",
    "row[0] = 9",
    "grid *= 2",
    "grid = grid * 2",
    "heavy[5] = 1",
    "df['a'] *= 2",
    "df.loc[0, 'b'] = 7; df.iloc[1, 2] = 'z'; df.loc[0, 'c'] = 'v'; df.loc[0, 't'] = pd.NaT",
    "df['d'] = 1; del df['a']",
    "df.loc[2] = df.loc[0]; df.index.name = 'n'",
    "df.columns = list('vwxyz'); df = df.head(1)",
    "sibling.loc[0, 'a'] = 5",
    "frame = frame.with_columns(pl.col('a') * 2)",
    "frame[0, 'a'] = 5; frame.columns = ['b']",
    "frame.extend(frame.clone())",
    "rng.random(); dice.random(); random.random(); np.random.rand()",
    "model.fit(grid, [0, 1])",
    "fitted.fit(grid, [5, 9])",
    "alias.append(1); 1 / 0",
]


@pytest.fixture
def attempt(keep, monkeypatch):
    """Tries some code, and returns why that was declined."""
    request, trials = {}, keep.tracker.trials
    monkeypatch.setattr(keep.tracker.variables.shell, "get_parent", lambda: {"metadata": request}, raising=False)

    def try_code(source):
        request["nbkeel_trial"] = True
        assert trials.begin(None, [], 1 << 30) == ""
        declined = keep(source, fails=True)["declined"]
        request.clear()
        assert trials.end(None) == ""
        return declined

    return try_code


@pytest.mark.parametrize("source", CHANGES)
def test_a_trial_is_taken_back(keep, attempt, source):
    keep(SETUP)
    before = look(keep)
    assert bool(attempt(source)) == source.startswith(("globals", "fitted.fit"))
    assert look(keep) == before


@pytest.mark.parametrize(
    ("source", "declined"),
    [
        ("fitted.predict(grid)", False),
        ("import os\nos.path.join(os.getcwd(), str(os.getpid()))", False),
        ("import os\nos.umask(0o22)", True),
        ("import os as system\nsystem.umask(0o22)", True),
        ("from os import umask\numask(0o22)", True),
        ("try:\n    pass\nexcept BaseException:\n    pass", True),
    ],
)
def test_a_trial_declines_only_what_it_must(keep, attempt, source, declined):
    keep(SETUP)
    assert bool(attempt(source)) == declined


def test_a_trial_leaves_modules_and_base_classes_as_they_were(keep, attempt, tmp_path):
    (tmp_path / "lib.py").write_text("seen = []")
    keep("import lib\nclass Base: pass")
    attempt("from lib import seen as s\ns.append(1)")
    assert attempt("lib.seen.append(1)\nclass Sub(Base): pass") == ""
    keep("assert (lib.seen, Base.__subclasses__()) == ([], [])")


@pytest.mark.parametrize("source", CHANGES)
def test_an_execution_is_taken_back_and_redone(keep, source):
    keep(SETUP)
    before = look(keep)
    kept = keep(source, fails=True)["kept"]
    after = look(keep)
    assert kept["id"], kept
    assert after != before
    for back, forward, state in ([kept["id"]], [], before), ([], [kept["id"]], after), ([kept["id"]], [], before):
        assert (rewind(keep, back, forward), look(keep)) == ("", state)
    assert keep("pass").writes == {}
    keep(source, fails=True)
    assert look(keep) == after


@pytest.mark.parametrize(
    ("setup", "source"),
    [
        ("it = iter([1, 2])", "next(it)"),
        ("it = (n for n in [1, 2])", "next(it)"),
        ("import sqlite3\ndb = sqlite3.connect(':memory:')", "db.execute('create table t(a)')"),
        ("import duckdb\ndb = duckdb.connect()", "db.execute('create table t(a int)')"),
        ("pass", "log = open('log.txt', 'w')"),
        ("import io\ntext = io.StringIO()", "text.write('a')"),
        ("import pandas as pd", "pd.set_option('display.width', 33)"),
        ("import numpy as np\na = np.zeros(4)", "a.shape = (2, 2)"),
        ("import numpy as np\na = np.zeros(300_000)\nb = np.ones(300_000)", "np.add(a, b, a)"),
        ("import functools\nf = functools.cache(lambda n: n)", "f(1)"),
    ],
)
def test_what_was_not_copied_is_refused(keep, setup, source, request):
    request.addfinalizer(lambda: pd.reset_option("display.width"))
    keep(setup)
    facts = keep(source)
    assert facts["kept"]["refusal"] or rewind(keep, [facts["kept"]["id"]])


@pytest.mark.parametrize(
    ("setup", "source"),
    [
        ("class A:\n    def __del__(self): gone.append(1)\ngone, a = [], A()", "a = None\nassert gone"),
        ("f = open('a.txt', 'w')\nf.write('x')", "f = None\nassert open('a.txt').read() == 'x'"),
        ("import weakref\nclass A: pass\na = A()\nref = weakref.ref(a)", "del a\nassert ref() is None"),
        ("import numpy as np\na = np.zeros(2)\na[0] = 1", "a.resize(4)"),
        ("b = bytearray(2)\nview = memoryview(b)", "del view\nb.extend(b'x')"),
        ("import pandas as pd\ndf = pd.DataFrame({'a': [1]})", "v = df.values\ndf.iloc[0, 0] = 2\nassert v[0, 0] == 2"),
        (
            "import pandas as pd\ndf = pd.DataFrame({'x': [0.0]})",
            "df = df.rename(columns={'x': 'y'})\n\na = df['y'].to_numpy()\ndf.loc[0, 'y'] = 9\nassert a[0] == 9",
        ),
    ],
)
def test_keeping_changes_no_result(keep, setup, source):
    assert keep(setup, *source.split("\n\n"))["blind"] == ""


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_an_attribute_of_a_frame_is_a_part_of_it(keep, library):
    facts = keep(f"import {library}\ndf = {library}.DataFrame({{'a': [1], 'b': [2]}})", "df.source = 'sales'")
    assert facts.writes == {"df": "changed"}
    if facts["kept"]["id"]:
        assert (rewind(keep, [facts["kept"]["id"]]), hasattr(keep.tracker.namespace["df"], "source")) == ("", False)


def test_steps_go_back_only_in_order(keep):
    first, second = (keep(source)["kept"]["id"] for source in ("x = [1]", "x.append(2)"))
    assert rewind(keep, [first]) == "the kernel has run other code since"
    assert rewind(keep, [second]) == ""
    third = keep("x.append(3)")["kept"]["id"]
    assert rewind(keep, [], [second]) == "the kernel has run other code since"
    assert (rewind(keep, [third], [second]), keep.tracker.namespace["x"]) == ("", [1, 2])


def test_the_oldest_steps_go_to_stay_within_the_budget(keep):
    keep.tracker.keeper.budget = 2_500_000
    ids = [keep(f"x = bytes([{n}]) * 1_000_000")["kept"]["id"] for n in range(4)]
    assert rewind(keep, ids[:0:-1]) == "its values are no longer kept"
    assert (rewind(keep, ids[:1:-1]), keep.tracker.namespace["x"][0]) == ("", 1)
    assert keep("x = bytes(3_000_000)")["kept"]["refusal"] == "its values are too large to keep"
