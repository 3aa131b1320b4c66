"""State that libraries keep, and variables that they reach by name or later."""

import linecache
import sys
from pathlib import Path

import pytest
from nbkeel_probe import earlier

IMPORTS = """import csv, dataclasses, functools, heapq, json, locale, logging, os, pprint, random, sys, time, warnings
import matplotlib
matplotlib.use('agg')
import matplotlib.pyplot as plt, mpmath, numpy as np, pandas as pd, plotly.io as pio, polars as pl, seaborn as sns
from mpmath import mp
from pathlib import Path
from mimetypes import suffix_map
df, xs = pd.DataFrame({'a': [1, 2]}), [2, 1]"""


@pytest.mark.parametrize(
    "source",
    [
        "warnings.filterwarnings('ignore', 'nothing')",
        "old = locale.setlocale(locale.LC_ALL, 'C')",
        "csv.register_dialect('piped', delimiter='|')",
        "sys.setrecursionlimit(sys.getrecursionlimit())",
        "pio.templates.default = 'plotly'",
        "mpmath.mp.dps = 15",
        "mp.dps = 15",
        "setattr(mp, 'dps', 15)",
        "suffix_map['.probed'] = '.a'",
        "pl.Config.set_tbl_rows(None)",
        "pd.DataFrame.probed = 1",
        "for n in [1]:\n    csv.field_size_limit(131072)",
        "@pd.api.extensions.register_series_accessor('probed')\nclass Probed:\n    pass",
        "%xmode Context",
    ],
)
def test_a_setting(run, source):
    assert run(IMPORTS, "n = 1\n" + source).settings == [source]


@pytest.mark.parametrize(
    "source",
    [
        "print(df); display(df); pprint.pprint(xs); time.sleep(0); sys.stdout.write(''); logging.info('a')",
        "df.info(); df.plot(); xs.sort(); heapq.heappush(xs, 1); random.shuffle(xs)",
        "plt.figure(); plt.plot([1]); plt.gca().set_title('a'); sns.histplot(df).set(title='b'); plt.close('all')",
        "np.save('a', xs); np.testing.assert_equal(1, 1); pd.DataFrame(xs).to_csv('a.csv'); os.makedirs('d')",
        "Path('a').write_text('')\nwith open('b', 'w') as f:\n    json.dump(1, f)",
        "pd.concat([df, df])",
        "@dataclasses.dataclass\nclass A:\n    @functools.cache\n    def f(self): warnings.simplefilter('error')",
        "with warnings.catch_warnings():\n    warnings.simplefilter('ignore')",
        "np.seterr(**np.geterr()); pd.set_option('display.width', 80); np.random.seed(None)",
        "%time np.dot(xs, xs)\n!true",
        "import math, scipy.stats",
    ],
)
def test_no_setting(run, source):
    assert run(IMPORTS, source).settings == []


@pytest.mark.parametrize(
    "body",
    [
        "warnings.filterwarnings('ignore', 'nothing')",
        "t = pio.templates; t.default = 'plotly'",
        "import csv as c; c.field_size_limit(131072)",
    ],
)
def test_a_setting_inside_a_function(run, body):
    Path("lib.py").write_text(
        f"import warnings, plotly.io as pio\ndef inner(): {body}\ndef outer(): inner()\ndef other(): pass"
    )
    assert run(IMPORTS, f"import lib\ndef inner(): {body}\ndef outer():\n    inner()\n    return 1").settings == []
    assert run("n = outer()").settings == ["n = outer()"]
    assert run("lib.outer()\nlib.other()").settings == ["lib.outer()"]


def test_a_local_module_that_sets_something_as_it_loads(run):
    Path("lib.py").write_text("import pandas as pd\npd.set_option('display.width', 80)")
    assert run("import lib").settings == ["import lib"]


def test_only_code_that_does_something_reads_the_settings(run):
    assert "@settings" not in run("import math\nx = 1\ndef f():\n    return x").reads
    assert "@settings" in run("f()").reads


def test_a_library_that_is_not_described(run, install):
    install("tally", "_seen = []\ndef add():\n    _seen.append(1)\n    return 1\ndef double(x):\n    return 2 * x")
    assert run("import tally").settings == ["import tally"]
    looked = run("n = tally.double(2)")
    assert "@tally" in looked.reads and looked.writes == {"n": "bound"}
    assert run("n = tally.add()").writes == {"n": "bound", "@tally": "maybe"}


def test_native_code_that_is_not_described_is_always_in_doubt(run):
    assert run("import zmq", "v = zmq.zmq_version()").writes == {"v": "bound", "@zmq": "maybe"}


@pytest.mark.parametrize(
    "setup, source",
    [
        ("import statsmodels.formula.api as smf", "m = smf.ols('a ~ I(a ** k)', df)"),
        ("import statsmodels.formula.api as smf\nforms = {'a': 'a ~ I(a ** k)'}", "m = smf.ols(forms['a'], df)"),
        ("import statsmodels.formula.api as smf\nm = smf.ols('a ~ I(a ** k)', df).fit()", "p = m.predict(df)"),
        ("import duckdb\nk = df", "rows = duckdb.sql('select * from k').fetchall()"),
        ("import duckdb\nk = df\nopen('q.sql', 'w').write('from k')", "rows = duckdb.sql(open('q.sql').read()).df()"),
        ("import duckdb\nk = df\nc = duckdb.connect()\nc.sql('create view v as from k')", "c.sql('from v').df()"),
        ("import polars as pl\nk = pl.DataFrame({'a': [1]})", "rows = pl.sql('select * from k').collect()"),
        ("", "rows = df.query('a > @k')"),
        ("import sqlite3\nc = sqlite3.connect('')\nc.create_function('f', 0, lambda: k)", "c.execute('select f()')"),
        ("@pd.api.extensions.register_dataframe_accessor('late')\ndef late(d):\n    return k", "n = df.late"),
        ("import polars as pl\nlazy = pl.LazyFrame({'a': [1]}).map_batches(lambda d: d * k)", "lazy.collect()"),
    ],
)
def test_a_variable_that_a_library_reaches(run, setup, source):
    assert "k" in run("import pandas as pd\ndf, k = pd.DataFrame({'a': [1, 2, 4]}), 2", setup or "pass", source).reads


def test_a_label_names_no_variable(run):
    assert (
        "k" not in run("import pandas as pd\nk = 1", "print('k', pd.DataFrame({'k': [1]}).query('k > 0')['k'])").reads
    )


def test_what_a_thread_may_be_changing_is_not_known(run):
    run(
        "import threading\nrows, other, started, stop = [], [], threading.Event(), threading.Event()\n"
        "def work():\n    started.set()\n    stop.wait()\n    rows.append(1)\n"
        "t = threading.Thread(target=work)\nt.start()\nstarted.wait()",
        "len(other)",
    )
    assert "`rows`" in run("len(rows)", blind=True)["blind"]
    assert run("stop.set()\nt.join()\nlen(rows)").writes["rows"] == "changed"


@pytest.mark.parametrize(
    "source, sets",
    [
        ("df = pd.DataFrame({'a': [1]})\nprint(df)\ndf.describe()", False),
        ("pd.set_option('display.width', 80)", True),
        ("def f():\n    pd.options.display.width = 80\nf()\ndel f, pd", True),
        ("import random\nrandom.seed(None)", True),
        ("%precision", True),
        ("import zmq", True),
    ],
)
def test_what_ran_before_the_probe_was_watching(run, source, sets):
    linecache.clearcache()
    run("import pandas as pd", source)
    assert earlier.may_have_set(sys.modules["IPython"].get_ipython()) == sets
