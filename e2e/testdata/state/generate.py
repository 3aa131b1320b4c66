"""Composes scenarios from many libraries' reads, writes and settings. In a statement, N is a digit and X a variable."""

import random
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

FILES = {
    "data/a.csv": "v\n1\n",
    "data/n1.txt": "1",
    "helper.py": "def one():\n    return 1\ndef two():\n    return one() + 1\ndef three():\n    return 3\n",
}
CHANGES = [
    ("data/a.csv", "v\nN\nN\n"),
    ("data/b.csv", "v\nN\n"),
    ("data/n1.txt", "NN"),
    ("data/n2.txt", "N"),
    ("helper.py", "def one():\n    return 1\ndef two():\n    return one() + 1\ndef three():\n    return NN\n"),
    ("helper.py", "def one():\n    return NNN\ndef two():\n    return one() + 1\ndef three():\n    return 3\n"),
]
COMMON = [
    "X = N",
    "X = X + N",
    "print(x, y)",
    "cfg['a'] = X",
    "cfg = {'a': N, 'b': 2}",
    "print(cfg['a'])",
    "X = cfg['b']",
]

# Each has an opening, and statements that work in any order after it.
KITS = {
    "oddlib": (
        "import oddlib",
        "oddlib.set_level(N) | X = oddlib.bump() | print(oddlib.get()) | old = oddlib.rescale(N) | "
        "oddlib.options['scale'] = X | print(oddlib.scaled(2)) | @oddlib.hook\ndef late():\n    return X | "
        "print(oddlib.fire()) | print(oddlib.render('{X}')) | X = oddlib.read(1) | print(oddlib.read(2))",
    ),
    "standard": (
        "import csv, decimal, os, sys, warnings, glob, pathlib",
        "csv.register_dialect('dN') | print(sorted(csv.list_dialects())) | decimal.getcontext().prec = N | "
        "print(decimal.Decimal(1) / 7) | os.environ['V'] = str(X) | print(os.getenv('V')) | "
        "sys.setrecursionlimit(2N00) | print(sys.getrecursionlimit()) | print(sorted(glob.glob('data/*'))) | "
        "warnings.filterwarnings('ignore', 'wN') | print(sum('w' in str(f[1]) for f in warnings.filters) > 9) | "
        "print((pathlib.Path('data') / f'n{1}.txt').stat().st_size) | !cat data/n*.txt",
    ),
    "helper": (
        "import helper\nfrom helper import three",
        "print(helper.one()) | X = helper.two() | print(three()) | print(getattr(helper, 'th' + 'ree')())",
    ),
    "pandas": (
        "import pandas as pd\ndf = pd.DataFrame({'a': [1.23456, 2], 'b': [3, 4]})",
        "df['c'] = df['a'] * N | df['a'] = df['b'] + X | print(df['a'].sum()) | print(df.b.sum()) | print(df) | "
        "df['b'] += 1 | df = df.assign(b=N) | pd.set_option('display.precision', N) | print(len(df.query('b > @X'))) | "
        "X = int(pd.read_csv('data/a.csv').v.sum()) | df.loc[0, 'b'] = N | print(list(df))",
    ),
    "polars": (
        "import polars as pl\nlazy = pl.scan_csv('data/*.csv')\npf = pl.DataFrame({'v': [1.23456], 'w': [1]})",
        "print(lazy.sum().collect().rows()) | lazy = lazy.filter(pl.col('v') > N) | "
        "pl.Config.set_float_precision(N); | print(pf) | pf = pf.with_columns(w=X) | print(pf['v'].sum()) | "
        "print(pl.sql('select w from pf').collect().rows()) | X = pl.read_csv('data/' + 'a.csv')['v'].sum()",
    ),
    "duckdb": (
        "import duckdb\ncon = duckdb.connect()\ncon.sql('create table t as select 1 v')\nrel = con.table('t')",
        "con.sql('insert into t values (N)') | con.execute(f'update t set v = {X}'); | "
        "print(rel.sum('v').fetchall()) | print(con.sql('select sum(v) from t').fetchall()) | "
        "X = con.execute('select count(*) from t').fetchall()[0][0] | "
        "duckdb.sql('create or replace table dN as select 1') | print(duckdb.sql('show tables').fetchall()) | "
        "print(con.sql(\"select sum(v) from 'data/*.csv'\").fetchall())",
    ),
    "sqlite": (
        "import sqlite3\ndb = sqlite3.connect(':memory:')\ncur = db.execute('create table t(v)')\n"
        "db.create_function('f', 0, int)",
        "cur.execute('insert into t values (?)', [X]); | db.execute('delete from t where v < N'); | "
        "print(db.execute('select * from t').fetchall()) | db.create_function('f', 0, lambda: X) | "
        "print(cur.execute('select f()').fetchall())",
    ),
    "numpy": (
        "import numpy as np\nnp.random.seed(0)\narr = np.arange(3) / 7\nview = arr[1:]\nnp.save('out.npy', arr)",
        "np.set_printoptions(precision=N) | print(arr) | view += X | arr = arr * 2 | print(view) | np.random.seed(N) | "
        "X = int(np.random.randint(9)) | np.save('out.npy', arr) | print(np.load('out.npy'))",
    ),
    "mpmath": ("from mpmath import mp, sqrt", "mp.dps = N | mp.dps += 1 | print(sqrt(2)) | print(sqrt(X))"),
    "yaml": (
        "import yaml",
        "yaml.add_representer(int, lambda d, n: d.represent_str(f'{n}/{X}')) | print(yaml.dump([1])) | "
        "yaml.add_representer(int, lambda d, n: d.represent_str('N'))",
    ),
}


def install_library(folder):
    """Builds oddlib, and returns the folder to import it from."""
    package = Path(folder) / "site-packages" / "oddlib"
    shutil.copytree(Path(__file__).with_name("oddlib"), package)
    built = package / f"_native{sysconfig.get_config_var('EXT_SUFFIX')}"
    flags = [*sysconfig.get_config_var("LDSHARED").split()[1:], "-fPIC", "-I", sysconfig.get_paths()["include"]]
    subprocess.run(["cc", *flags, package / "native.c", "-o", built], check=True)
    return package.parent


def scenario(seed):
    rng = random.Random(seed)
    kits = rng.sample(sorted(KITS), 2)
    statements = [statement for kit in kits for statement in KITS[kit][1].split(" | ")]

    def fill(text):
        text = re.sub(r"(?<![A-Z])N+(?![a-z])", lambda m: "".join(str(rng.randint(1, 8)) for _ in m[0]), text)
        return re.sub(r"\bX\b", lambda _: rng.choice("xy"), text)

    def source():
        return "\n".join(
            fill(rng.choice(COMMON if rng.random() < 0.2 else statements)) for _ in range(rng.randint(1, 2))
        )

    cells = [KITS[kit][0] for kit in kits] + ["x, y = 1, 2\ncfg = {'a': 1, 'b': 2}"]
    ids = [f"c{i}" for i in range(len(cells), len(cells) + 8)]
    cells += [source() for _ in ids]
    steps = []
    for _ in range(rng.randint(1, 4)):
        cell = rng.choice(ids)
        match rng.choice(["edit", "edit and run", "edit and run", "run", "delete", "insert", "move", "write", "eval"]):
            case "edit":
                steps.append(["edit", cell, source()])
            case "edit and run":
                steps += [["edit", cell, source()], ["run", cell], ["run", rng.choice(ids)]]
            case "run":
                steps.append(["run", rng.choice([cell, f"c{rng.randrange(3)}"])])
            case "delete":
                ids.remove(cell)
                steps.append(["delete", cell])
            case "insert":
                steps.append(["insert", cell, source()])
            case "move":
                steps.append(["move", cell, rng.choice([other for other in ids if other != cell])])
            case "write":
                name, text = rng.choice(CHANGES)
                steps.append(["write", name, fill(text)])
            case "eval":
                steps += [["eval", source()], ["run", cell]]
    files = FILES
    if seed % 2:  # going back by values, and loading from the disk
        files = {**FILES, "nbkeel.toml": "cache.min_seconds = 0"}
        cell, other = rng.choice(ids), rng.choice(ids)
        end = ["kill" if seed % 4 == 3 else "stop"]
        undone = [["eval", source()], ["edit", cell, source()], ["run", cell], ["undo"], ["undo"], ["undo"]]
        steps += rng.choice([undone, [*undone, ["redo"]], [end], [end, ["update", cell]]])
        steps += [["edit", other, source()], rng.choice([["run", other], ["update", other]])]
        steps.append(["attempt", source()])
    return {"name": f"seed {seed} ({', '.join(kits)})", "files": files, "cells": cells, "steps": steps}
