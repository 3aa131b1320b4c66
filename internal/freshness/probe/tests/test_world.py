"""State outside the variables: libraries, the process and files."""

import os
from pathlib import Path

import pytest
from nbkeel_probe import origin


@pytest.mark.parametrize(
    "source, back, name",
    [
        ("os.environ['PROBED'] = '1'", "del os.environ['PROBED']", "@environ"),
        ("np.set_printoptions(precision=2)", "np.set_printoptions(precision=8)", "@numpy.display"),
        ("sys.path.append('a')", "sys.path.pop()", "@sys"),
        ("logging.getLogger('a').setLevel(10)", "logging.getLogger('a').setLevel(0)", "@logging"),
    ],
)
def test_options(run, source, back, name):
    run("import logging, os, sys\nimport numpy as np")
    assert run(source).writes == run(back).writes == {name: "set"}


def test_a_generator_is_state_only_once_it_is_seeded(run):
    unseeded = run("import random", "random.random()")
    assert (unseeded["effects"], unseeded.writes) == (["random"], {})
    seeded = run("def start():\n    import random\n    random.seed(1)", "start()", "random.random()")
    assert (seeded["effects"], seeded.writes) == ([], {"@random": "bound"})
    assert "@random" in seeded.reads


@pytest.mark.parametrize(
    "source, files",
    [
        ("open('d/a.txt').close()", {("d/a.txt", "read")}),
        ("open('d/a.txt', 'a').close()", {("d/a.txt", "append")}),
        ("Path('b').write_text('1'), Path('b').read_text()", {("b", "write")}),
        ("os.path.exists('b'), Path('b').write_text('1')", {("b", "write")}),
        ("os.listdir('d')", {("d", "list")}),
        ("import wave", set()),
    ],
)
def test_files(run, source, files):
    Path("d").mkdir()
    Path("d/a.txt").write_text("1")
    assert run("import os\nfrom pathlib import Path", source).files == files


def test_a_handle_from_an_earlier_cell_writes(run):
    assert run("f = open('out', 'w')", "f.write('a')\nf.close()").files == {("out", "write")}


def test_a_local_module_and_its_state(run):
    Path("lib.py").write_text("seen = []\n")
    assert ("lib.py", "module") in run("from lib import seen").files
    assert run("seen.append(1)").writes == {"seen": "changed", "@modules": "changed"}


def test_a_subprocess_is_an_effect(run):
    assert run("import subprocess, sys", "subprocess.run([sys.executable, '-V'])")["effects"] == ["subprocess"]


@pytest.mark.parametrize(
    "source, seen",
    [
        ("while not os.path.exists('a'):\n    os.mkfifo('a')", True),
        ("for _ in range(2):\n    os.path.exists('a')\nos.mkfifo('a')", False),
        ("os.path.exists('a')\nos.mkfifo('a')\nos.path.exists('a')", False),
    ],
)
def test_only_a_wait_goes_by_the_last_answer(run, source, seen):
    files = run("import os", source)["files"]
    assert [file["signature"] != "absent" for file in files if file["use"] == "exists"] == [seen]


def test_a_file_that_is_looked_for_in_vain(run):
    Path("d").mkdir()
    assert ("d/b.txt", "exists") in run("from pathlib import Path", "(Path('d') / 'b.txt').exists()").files


@pytest.mark.parametrize(
    "source, level",
    [
        ("print(pd.DataFrame({'a': ['x']}).a.str.upper())", ""),
        ("pl.DataFrame({'a': [1]}).sum()", ""),
        ("pl.read_csv('a.csv')", "opens"),
        ("try:\n    pl.read_csv('b.csv')\nexcept OSError:\n    pass", "looks"),
        ("!cat a.csv | wc -l", "opens"),
        ("!ls -l", "looks"),
        ("!du", "looks"),
        ("subprocess.run([sys.executable, '-c', 'open(\"a.csv\")'])", "opens"),
        ("subprocess.run([sys.executable, '-c', 'import os; os.stat(\"a.csv\")'])", "looks"),
    ],
)
def test_what_goes_unseen(run, source, level):
    Path("a.csv").write_text("a\n1\n")
    assert run("import subprocess, sys, pandas as pd, polars as pl", source)["native"]["level"] == level


@pytest.mark.parametrize("source", ["!grep {token} a.csv", "!basename {token}"])
def test_a_value_in_a_command_is_not_taken_for_a_missing_file(run, source):
    Path("a.csv").write_text("1")
    assert "abc.def" not in str(run("token = 'abc.def'", source)["files"])


def test_stat_is_as_it_was(run):
    run(
        "import os, pickle\nclass Holder:\n    stat = os.stat",
        "assert Holder().stat('.') and os.stat in os.supports_fd and pickle.loads(pickle.dumps(os.stat)) is os.stat",
    )


def test_only_variables_that_the_kernel_started_with_are_inputs(run, monkeypatch):
    monkeypatch.setenv("PROBED", "1")  # after the start
    assert run("import os", "os.getenv('PATH'), os.environ['PROBED'], 'NONE' in os.environ")["environment"] == [
        "NONE",
        "PATH",
    ]


@pytest.mark.parametrize("path", ["/etc/passwd", "/dev/shm/nbkeel-none.csv", "~/.config/app/a.toml", "/etc/os-release"])
def test_a_file_of_the_system_counts(run, path):
    path = os.path.expanduser(path)
    facts = run("import contextlib", f"with contextlib.suppress(OSError): open({path!r}).close()")
    assert [file["path"] for file in facts["files"]] == [path]


def test_what_libraries_keep_in_the_system_does_not_count(run):
    source = "zoneinfo.ZoneInfo.no_cache('Asia/Tokyo'), open('/dev/null').close()"
    assert not run("import zoneinfo", source).files


def test_a_project_in_a_folder_of_the_system_is_the_users(monkeypatch):
    monkeypatch.setattr(origin, "_PROJECT", "/usr/lib/project/")
    assert not origin.is_foreign("/usr/lib/project/a.csv")
    assert origin.is_foreign("/usr/lib/a.csv")
    assert origin.is_foreign("/usr/lib/project/.venv/lib/site-packages/a.py")
