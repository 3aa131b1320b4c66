"""The short cuts for large values, tried on small ones that are made to count as large.

Seeded sequences of cells are held against the values themselves: no change goes unreported, and what is taken back,
tried or stored comes back as it was.
"""

import contextlib
import io
import os
import random
import re

import pytest
from nbkeel_probe import fingerprint, pickling, variables

SETUP = """
import numpy as np, pandas as pd, polars as pl, pyarrow as pa
a, b = np.arange(40.0), np.arange(40.0) * 2
df = pd.DataFrame({'x': np.arange(40.0), 'n': np.arange(40), 's': ['t'] * 40, 'o': pd.Series([[0]] * 40, dtype=object)})
other = pd.DataFrame({'x': np.arange(40.0), 'n': np.arange(40)})
p = pl.DataFrame({'x': np.arange(40.0), 's': ['t'] * 40})
q, t = p.clone(), pa.table({'x': np.arange(40.0)})
d, items, inner, held = {i: i for i in range(40)}, list(range(40)), [0], []
e, kw = dict(d), {'inplace': True}
def poke(value):
    value[1] = value[1] + 1
"""
NAMES = "a b df other p q t d e items inner held".split()
STATEMENTS = """
a[3] = N | a += 1 | b = a | b = a[2:] | b = a.copy() | b[0] = N | poke(a) | poke(b) | np.add(a, 1, a) | a.sort()
df.loc[0, 'x'] = N | df.iloc[1, 1] = N | df.at[2, 's'] = 'N' | df['z'] = N | df['x'] *= 2 | df.loc[df.n > 5, 'x'] = N
df = df.assign(y=N) | other = df.rename(columns={'s': 'r'}) | other = df | other.loc[0, 'x'] = N
other = df[['x', 'n']] | a.sum() | other.clip(upper=N % 40, **kw) | other.sort_values('n', ascending=False, **kw)
df.x.array[0] = N | df.at[0, 'o'].append(N) | df.fillna({'x': 0}, inplace=True) | df.index.name = 'iN' | df.x.mean()
df.groupby('n').x.sum() | df.at[0, 'o'] = inner | df.loc[0, 'x'] += 1 | df = pd.DataFrame({'x': a, 'n': 1}, copy=False)
p = p.with_columns(pl.col('x') + N) | p[0, 'x'] = N | q = p | q = p.clone() | q[1, 'x'] = N | p.select(pl.all().first())
p = pl.DataFrame({'x': a}) | q = pl.from_pandas(other[['x']]) | t = pa.table({'x': b}) | p = p.with_columns(k=pl.lit(N))
d[3] = N | d[99] = inner | d[7] = [N] | d.update(k=N) | d.pop(5, 0) | e = d | e = dict(d) | e[3] = N | poke(d) | len(d)
inner.append(N) | inner = d.get(7, inner) if type(d.get(7)) is list else inner | items.append(inner) | items[0] = N
held = [d, a] | held = [items] | held.append(df) | items.reverse() | d['f'] = lambda: N | inner = [N]
df.at[0, 'o'][0] = N | for f in (df, other): f['w'] = N | other['v'] = df['x'] | b = other['x'].to_numpy()
""".replace("\n", "|").split("|")
STATEMENTS = [statement.strip() for statement in STATEMENTS if statement.strip()]
PAST_COPY_ON_WRITE = re.compile(r"\.array|to_numpy|from_pandas")  # what these see depends on which frames share memory
SEEDS = range(150 if os.environ.get("NBKEEL_THOROUGH") else 25)


def plain(value):
    if callable(value):
        return value()
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, list):
        return [plain(item) for item in value]
    library = type(value).__module__.partition(".")[0]
    if library == "pandas":
        return value.index.name, value.dtypes.to_dict(), value.to_dict()
    method = {"numpy": "tolist", "polars": "to_dicts", "pyarrow": "to_pylist"}.get(library)
    return getattr(value, method)() if method else value


def look(run):
    return {name: repr(plain(run.tracker.namespace[name])) for name in NAMES}


def cells(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        chosen = rng.choices(STATEMENTS, k=rng.choice([1, 1, 2, 3]))
        yield "\n".join(statement.replace("N", str(rng.randint(100, 999))) for statement in chosen) + ";"


@pytest.fixture
def large(run, monkeypatch):
    monkeypatch.setattr(variables, "LARGE", 200)
    monkeypatch.setattr(variables, "_PER_SECOND", 0)
    monkeypatch.setattr(fingerprint, "_COLUMN", 20)
    run.tracker.keeper.budget = run.tracker.keeper.spare = 1 << 30
    run(SETUP)
    return run


@pytest.mark.parametrize("seed", SEEDS)
def test_no_change_is_missed_and_what_is_kept_goes_back(large, seed):
    history, redone = [], 0
    for source in cells(seed, 12):
        history.append(source)
        before, facts = look(large), large(source, fails=True)
        after, kept = look(large), facts["kept"]["id"]
        assert {name for name in NAMES if before[name] != after[name]} <= facts.writes.keys(), history
        if kept == "-":
            assert before == after, history
        elif kept and not large.tracker.rewind(None, [kept], [], dry=False):
            assert look(large) == before, history
            refusal = large.tracker.rewind(None, [], [kept], dry=False)
            assert look(large) == (before if refusal else after), history
            redone += not refusal
    assert redone, history


@pytest.mark.parametrize("seed", SEEDS)
def test_a_trial_leaves_nothing(large, seed, monkeypatch):
    trials, sources = large.tracker.trials, list(cells(seed, 12))
    request = {}
    monkeypatch.setattr(large.tracker.variables.shell, "get_parent", lambda: {"metadata": request}, raising=False)
    for at in range(0, len(sources), 3):
        large(sources[at], fails=True)
        before, request["nbkeel_trial"] = look(large), True
        assert trials.begin(None, [], 1 << 30) == ""
        large(*sources[at + 1 : at + 3], fails=True)
        request.clear()
        assert (trials.end(None), look(large)) == ("", before), sources[: at + 3]


@pytest.mark.parametrize("seed", SEEDS)
def test_stored_values_behave_as_the_first_ones_do(large, seed):
    sources, first = list(cells(seed, 12)), large.tracker.namespace
    large(*(source for source in sources[:6] if "lambda" not in source), fails=True)
    pickler = pickling.Pickler(seconds=60, memory=1 << 30)
    try:
        for name in NAMES:
            pickler.of_pandas = type(first[name]).__module__.startswith("pandas")
            pickler.dump(first[name])
    except pickling.Refusal:
        return
    unpickler = pickling.Unpickler(io.BytesIO(b"".join(pickler.blocks())))
    second = {**first, **{name: unpickler.load() for name in NAMES}}
    for source in ["pass", *(source for source in sources[6:] if not PAST_COPY_ON_WRITE.search(source))]:
        for namespace in (first, second):
            with contextlib.suppress(Exception):
                exec(source, namespace)
        assert [repr(plain(second[name])) for name in NAMES] == list(look(large).values()), sources


@pytest.mark.parametrize(
    ("source", "writes"),
    [
        ("df.groupby('n').x.sum()", {}),
        ("p.select(pl.col('x').sum())", {}),
        ("df.loc[0, 'x'] = 1", {"df": "changed"}),
        ("d[3] = 1", {"d": "changed"}),
        ("a[3] = 1", {"a": "changed"}),
        ("new = df.assign(y=1)\nnew.loc[0, 'x'] = 5", {"new": "bound"}),
    ],
)
def test_a_plain_use_hashes_no_array_or_container(large, monkeypatch, source, writes):
    hashed, dump = [], fingerprint._dump
    monkeypatch.setattr(fingerprint, "_dump", lambda hasher, value: (hashed.append(id(value)), dump(hasher, value)))
    assert large(source).writes == writes
    assert not {id(large.tracker.namespace[name]) for name in ("a", "d", "df")} & set(hashed)


def test_a_frame_changes_with_the_array_that_it_was_made_from(run):
    run("import numpy as np, polars as pl\na = np.zeros(3)", "p = pl.DataFrame({'x': a})")
    assert run("a[0] = 1").writes == {"a": "changed", "p": "changed"}
