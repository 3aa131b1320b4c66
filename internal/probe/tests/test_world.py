"""State outside the variables: libraries, the process and files."""

from pathlib import Path

import pytest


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


def test_a_file_that_is_looked_for_in_vain(run):
    Path("d").mkdir()
    assert ("d/b.txt", "exists") in run("from pathlib import Path", "(Path('d') / 'b.txt').exists()").files
