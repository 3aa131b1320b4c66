"""What the probe measures of frames, and what it leaves alone."""

SETUP = "import numpy as np, pandas as pd, polars as pl"


def test_a_cell_that_changes_no_frame_measures_nothing(run, monkeypatch):
    run(SETUP, "df = pd.DataFrame({'x': range(100)})")
    measured = []
    monkeypatch.setattr("nbkeel_probe.frames.measure", lambda *arguments, **_: measured.append(arguments))
    assert run("total = df.x.sum()\ndf.head()")["frames"] is None
    assert measured == []


def test_a_large_frame_is_sampled(run):
    facts = run(SETUP, "df = pd.DataFrame(np.zeros((1_000_000, 7), 'int8'))\nsmall = df.head(5000)")
    large, small = facts["frames"]["written"]
    assert 100_000 < sum(column["read"] for column in large["columns"]) < 250_000
    assert {column["read"] for column in small["columns"]} == {5000}


def test_measuring_changes_no_value_and_no_random_state_and_gives_no_warning(run, recwarn):
    facts = run(
        SETUP + "\nimport random, warnings\nstate = random.getstate(), np.random.get_state()[1].tolist()",
        "odd = [1.7e308, -1.7e308, 1.6e308, float('inf'), float('nan'), *map(float, range(50, 0, -1))]",
        "a = pd.DataFrame({'x': odd, 'none': np.nan, 'z': 1j, 'u': np.uint64(2**63)})\nb = pl.DataFrame({'x': odd})",
    )
    assert [frame["columns"][0]["spread"]["infinite"] for frame in facts["frames"]["written"]] == [1, 1]
    assert not recwarn.list
    assert not run("len(a.to_numpy()), len(b.rows())").writes
    run("assert str(a.x.tolist()) == str(b['x'].to_list()) == str(odd)")
    run("assert state == (random.getstate(), np.random.get_state()[1].tolist())")
