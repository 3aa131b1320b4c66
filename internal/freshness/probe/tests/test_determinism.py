"""Only code that is known to repeat comes out with nothing against it."""

import pytest

IMPORTS = "import datetime, json, math, os, random, sys, time, uuid\nimport numpy as np, pandas as pd"


def against(facts):
    seen = facts["determinism"]
    return {kind for kind in ("doubts", "clock", "timer", "entropy") if seen[kind]}


@pytest.mark.parametrize(
    "source",
    [
        "x = sum(math.sqrt(i) for i in range(9))\nprint(json.dumps(x))",
        "time.sleep(0)",
        "from pathlib import Path\nPath('a').write_text('1')\nos.path.join(os.getcwd(), os.environ.get('A', ''))",
        "SEED = 3\nrandom.seed(SEED)\nnp.random.default_rng(SEED).random()\nnp.random.RandomState(0).rand()",
        "df = pd.DataFrame({'d': ['2020-01-01'], 'n': [1]})\ndf['d'] = pd.to_datetime(df['d'])\ndf.groupby('d').sum()",
        "np.datetime64('2020-01-01'), datetime.date(2020, 1, 1), pd.date_range('2020', periods=2)",
        "from sklearn.ensemble import RandomForestRegressor as R\nm = R(2, random_state=0).fit([[0], [1]], [0, 1])",
        "rng = np.random.default_rng(0)\nrng.normal()",
        "import matplotlib.pyplot as plt\nfig, ax = plt.subplots()\nax.plot([1, 2])\nplt.close(fig)",
        "from scipy import stats\nstats.norm(0, 1).rvs(2, random_state=0), stats.ttest_ind([1, 2], [3, 5])",
        "%time x = 1",
    ],
)
def test_plain_code_is_deterministic(run, source):
    facts = run(IMPORTS, source)
    assert not against(facts), facts["determinism"]


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("def draw(rng=None): return np.random.default_rng(rng).random()\ndraw()", "entropy"),
        ("from scipy.stats import qmc\nqmc.LatinHypercube(2).random(1)", "entropy"),
        ("S = None\nrandom.Random(S).random()", "entropy"),
        ("def draw(s=None): return np.random.RandomState(s).rand()\ndraw()", "doubts"),
        ("from random import Random as R\nR().random()", "doubts"),
        ("from numpy.random import RandomState as R\nR().rand()", "doubts"),
        ("id(object())", "entropy"),
        ("list(map(hash, 'ab'))", "entropy"),
        ("AS_OF = 'now'\nnp.datetime64(AS_OF)", "clock"),
        ("AS_OF = ['now']\nnp.array(AS_OF, dtype='datetime64[s]')", "clock"),
        ("def at(when='now'): return pd.Timestamp(when)\nat()", "clock"),
        ("pd.Timestamp('won'[::-1])", "doubts"),
        ("from time import perf_counter as tick\ntick()", "timer"),
        ("time.clock_gettime(0)", "clock"),
        ("getattr(time, 'time')()", "doubts"),
        ("os.times()", "doubts"),
        ("from os import times as t\nt()", "doubts"),
        ("from datetime import datetime as d\nf = d.now\nf()", "doubts"),
        ("uuid.uuid4()", "doubts"),
        ("__import__('os').times()", "doubts"),
        ("import polars as pl\npl.Series([1, 2]).shuffle()", "doubts"),
        ("%timeit -n1 -r1 -o 1", "doubts"),
    ],
)
def test_what_may_differ_is_reported(run, source, kind):
    assert kind in against(run(IMPORTS, source))


def test_an_unknown_package_is_in_doubt_from_its_import_on(run, install):
    install("unlisted", "def double(x): return 2 * x")
    assert run("import unlisted")["determinism"]["doubts"] == ["unlisted"]
    assert run("unlisted.double(2)")["determinism"]["doubts"] == ["unlisted"]


def test_the_clock_is_found_in_an_unknown_package(run, install):
    install(
        "dated",
        "import time\nfrom datetime import date\ndef wait(): time.sleep(0)\ndef _hour(): return time.time() // 3600\n"
        "def shift(): return _hour() // 8\nclass Report:\n    def title(self): return str(date.today())",
    )
    assert run("import dated", "dated.wait()")["determinism"]["clock"] == ""
    assert run("dated.shift()")["determinism"]["clock"] == "dated's _hour"
    assert run("report = dated.Report()", "report.title()")["determinism"]["clock"] == "dated's title"


def test_a_local_module_is_judged_by_its_code(run, tmp_path):
    (tmp_path / "lib.py").write_text("import os\nBEGAN = os.times()")
    assert run("import lib")["determinism"]["doubts"] == ["os's times"]


def test_a_device_that_is_named_in_pieces_is_reported(run):
    assert run("open('/dev/' + 'modnaru'[::-1], 'rb').read(1)")["system_files"]["volatile"] == "/dev/urandom"
