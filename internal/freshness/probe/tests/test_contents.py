"""A database's digest changes with all that a query could show of it, and with nothing else."""

import pytest

TABLE = "create table t as select * from (values (1, 0.0::double, [1], 'a'), (2, null, [], null)) v(n, x, l, s)"


def digest(run, *statements, library="duckdb"):
    lines = [f"con.execute({statement!r})" for statement in statements]
    start = f"import os, {library}\nos.path.exists('a.db') and os.remove('a.db')\ncon = {library}.connect('a.db')"
    facts = run(start, "\n".join([*lines, "con.commit()"]))
    run("con.close()")
    return facts["databases"][0]["digest"]


@pytest.mark.parametrize(
    "change",
    [
        "update t set n = 3 - n",
        "create or replace table t as select n, -x x, l, s from t",
        "update t set l = null where n = 2",
        "update t set s = 'NULL' where n = 2",
        "create or replace table t as from t order by n desc",
        "alter table t rename s to z",
        "alter table t alter n type bigint",
        "create view w as from t",
        "create macro m(a) as a + 1",
        "comment on column t.n is 'count'",
    ],
)
def test_duckdb_changes(run, change):
    assert digest(run, TABLE) != digest(run, TABLE, change)


def test_duckdb_is_the_same_after_a_detour(run):
    detour = ["create table u as select 1", "drop table u", TABLE, "insert into t from t limit 1"]
    assert digest(run, TABLE) == digest(run, *detour, "delete from t where rowid = 2")


@pytest.mark.parametrize("change", ["update t set n = 1.0", "update t set rowid = 5", "pragma user_version = 2"])
def test_sqlite_changes(run, change):
    table = ["create table t(n)", "insert into t values (1)"]
    assert digest(run, *table, library="sqlite3") != digest(run, *table, change, library="sqlite3")


def test_a_pending_result_is_left_alone(run):
    run("import duckdb\ncon = duckdb.connect('a.db')", f"con.execute({TABLE!r})\ncon.execute('select n from t');")
    run("assert con.fetchall() == [(1,), (2,)]\ncon.close()")


def test_the_default_connection_reads_only_what_is_attached_to_it(run):
    run("import duckdb\ncon = duckdb.connect('a.db')", f"con.execute({TABLE!r});")
    assert not run("duckdb.sql('select 1').fetchall()").files
    run("duckdb.sql(\"attach 'b.db'\")")
    assert run("duckdb.sql('select 1').fetchall()").files == {("b.db", "database")}
    run("duckdb.sql('detach b')\ncon.close()")
