"""Code that only reads an object, or only some of its keys. These hold the descriptions against the real libraries."""

import pytest
from nbkeel_probe import libraries, sql

DUCKDB = "import duckdb\ncon = duckdb.connect()\ncon.sql('create table t as select 1 v')\nrel = con.table('t')"
SQLITE = "import sqlite3, pandas as pd\ncon = sqlite3.connect(':memory:')\ncur = con.execute('create table t(v)')"
ALCHEMY = "import pandas as pd, sqlalchemy as sa\ncon = sa.create_engine('sqlite://')\n"
ALCHEMY += "pd.DataFrame({'v': [1]}).to_sql('t', con)"
HDF5 = "import h5py\ncon = h5py.File('a.h5', 'w')\ncon['v'] = [1, 2]"
XARRAY = "import xarray as xr\nxr.Dataset({'v': ('x', [1, 2])}).to_netcdf('a.nc')\ncon = xr.open_dataset('a.nc')"
MAGIC = "%load_ext sql\n%sql sqlite://\n%sql create table if not exists t(v)"


@pytest.mark.parametrize(
    "setup, source",
    [
        (DUCKDB, "print(con.sql('select min(v) from t').fetchall(), con.execute('from t').df().v.sum())"),
        (DUCKDB, "q = 'with a as (select 1) select * from a'\nfor n in [1]:\n    con.sql(f'select {n} from t').show()"),
        (DUCKDB + "\nq = '-- drop\\nselect \\'insert\\''", "con.sql(q)"),
        (DUCKDB + "\ndef ask(q):\n    return con.sql(q).df()", "ask('select 1')"),
        (DUCKDB, "print(rel, rel.filter('v > 0').pl(), duckdb.sql('select 1').fetchall())"),
        (
            SQLITE,
            "con.execute('select 1').fetchone(), cur.execute('select 1').fetchall(), pd.read_sql('select 1', con)",
        ),
        (ALCHEMY, "print(pd.read_sql('select v from t', con))"),
        (ALCHEMY, "with con.connect() as c:\n    print(c.execute(sa.text('select v from t')).all())"),
        (HDF5, "print(con['v'][:].sum(), con['v'].shape, list(con.keys()))"),
        (XARRAY, "print(con.v.mean().item(), con)"),
        ("import polars as pl\ncon = pl.LazyFrame({'v': [1]})", "print(pl.concat([con, con]).collect())"),
        (
            "from PIL import Image\nImage.new('L', (2, 2)).save('a.png')\ncon = Image.open('a.png')",
            "con.resize((1, 1)).size",
        ),
        (
            "import lightgbm as lgb\ncon = lgb.LGBMRegressor(n_estimators=1, verbose=-1).fit([[0], [1]], [0, 1])",
            "con.predict([[0]])",
        ),
        ("import xgboost as xgb\ncon = xgb.XGBRegressor(n_estimators=1).fit([[0], [1]], [0, 1])", "con.predict([[0]])"),
        (
            "import statsmodels.api as sm\ncon = sm.OLS([1., 2, 4, 5], [1, 2, 3, 5]).fit()",
            "con.predict([1]), con.summary()",
        ),
        ("import networkx as nx\ncon = nx.path_graph(3)", "print(con.degree, con.edges, nx.shortest_path(con, 0, 2))"),
        ("import plotly.express as px\ncon = px.line(y=[1, 2])", "print(len(con.to_json()), con.layout.title.text)"),
        (MAGIC, "%%sql\nselect v from t"),
    ],
)
def test_it_only_reads(run, setup, source):
    assert {name: how for name, how in run(setup, source).writes.items() if how != "bound"} == {}


@pytest.mark.parametrize(
    "setup, source, name",
    [
        (DUCKDB, "con.sql('select 1; insert into t values (2)')", "con"),
        (DUCKDB, "con.execute('select 1');", "con"),
        (DUCKDB + "\ncon.execute('select 1')", "con.fetchone()", "con"),
        (DUCKDB + "\ndef ask(q):\n    return con.sql(q)", "ask('select 1'), ask('drop table t')", "con"),
        (DUCKDB, "q = ['drop', 'table t']\ncon.sql(' '.join(q))", "con"),
        (DUCKDB, "rel.create('u')", "con"),
        (DUCKDB, "r = con.sql('from t')\nr.insert_into('t')", "con"),
        (DUCKDB, "duckdb.sql('create or replace table d as select 1')", "@duckdb"),
        (DUCKDB + "\nrel = duckdb.sql('select 1')", "rel.create_view('w')", "@duckdb"),
        (SQLITE, "cur.execute('insert into t values (1)')", "con"),
        (SQLITE, "cur.execute('select 1 union select 2').fetchone()", "cur"),
        (SQLITE, "pd.DataFrame({'v': [1]}).to_sql('u', con)", "con"),
        (ALCHEMY, "with con.begin() as c:\n    c.execute(sa.text('delete from t'))", "con"),
        (HDF5, "con['v'][0] = 5", "con"),
        (HDF5, "con.attrs['a'] = 5", "con"),
        (XARRAY, "con.v[0] = 5", "con"),
        (XARRAY, "con.v.values.fill(5)", "con"),
        (MAGIC, "%sql insert into t values (1)", "@sql"),
        ("import polars as pl\npl.set_random_seed(0)", "pl.Series([1, 2]).sample(1)", "@polars"),
    ],
)
def test_it_may_change(run, setup, source, name):
    assert run(setup, source).writes.get(name) in ("maybe", "changed")


@pytest.mark.parametrize(
    "source, read, assigned",
    [
        ("v['a'].sum() + v.b.sum()", "a b", ""),
        ("v[['a', 'c']]", "a c", ""),
        ("v['d'] = v['a']\nv['a'] = v['d']", "a", "d a"),
        ("def f():\n    return v['b']\nf()", "b", ""),
        ("v.a, v.shape", None, None),
        ("v['a'] += 1", None, None),
        ("v[v.a > 0]", None, None),
        ("if len(v.a):\n    v['d'] = 1", None, None),
    ],
)
def test_columns(run, source, read, assigned):
    keys = run("import pandas as pd\nv = pd.DataFrame({'a': [1], 'b': [2], 'c': [3]})", source)["keys"].get("v")
    assert keys == (None if read is None else {"read": read.split(), "assigned": assigned.split()})


@pytest.mark.parametrize("kind", ["dict", "pd.DataFrame", "pl.DataFrame"])
def test_each_part_has_its_own_fingerprint(run, kind):
    run("import pandas as pd, polars as pl")
    one, other = (dict(run(f"v = {kind}({{'a': [1], 'b': [{n}]}})").of("v")["parts"]) for n in (2, 3))
    assert one["a"] == other["a"] != "" and one["b"] != other["b"]


@pytest.mark.parametrize(
    "text", ["", "select 1 into t", "with a as (delete from t) select 1", "select nextval('s')", "{{q}}", "pragma x"]
)
def test_sql_that_may_write(text):
    assert not sql.only_reads(text)


def test_every_family_of_options_can_be_read(run):
    from nbkeel_probe import state

    for library, family in libraries.options():
        __import__(family.get("module", library))
    assert all(state._take(module, code) for _, _, module, _, code in state._families())
