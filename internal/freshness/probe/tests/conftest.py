"""Runs the probe in an IPython shell in this process, with no kernel round it."""

import functools
import gc
import os
import sys

import pytest
import tomllib
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))

from nbkeel_probe import libraries  # noqa: E402
from nbkeel_probe.tracker import Tracker  # noqa: E402

with open(os.path.join(sys.path[0], "libraries.toml"), "rb") as described:
    libraries.load(tomllib.load(described))
os.environ.update(PLOOMBER_STATS_ENABLED="false", PLOOMBER_VERSION_CHECK_DISABLED="1")  # JupySQL's telemetry


class Facts(dict):
    """The probe's report on one cell."""

    @property
    def reads(self):
        return set(self["reads"])

    @property
    def writes(self):
        return {write["name"]: write["how"] for write in self["writes"]}

    @property
    def files(self):
        return {(os.path.relpath(file["path"]), file["use"]) for file in self["files"]}

    @property
    def settings(self):
        return [setting["text"] for setting in self["settings"]]

    def of(self, name):
        return next(write for write in self["writes"] if write["name"] == name)


# An audit hook can't be removed, so the tests share one. Unlike a function, a partial adds no frame to the stack.
AUDIT_HOOK = functools.partial(lambda *_: None)
sys.addaudithook(AUDIT_HOOK)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs cells in an empty folder and an empty namespace, and returns the facts of the last."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    shell = InteractiveShell.instance(config=Config(HistoryManager=Config(enabled=False)))
    gc.freeze()  # or the reset would go through all that earlier tests have imported
    shell.reset()
    sys.modules["__main__"] = shell.user_module
    with monkeypatch.context() as patch:
        patch.setattr(sys, "addaudithook", lambda hook: AUDIT_HOOK.__setstate__((hook, (), {}, None)))
        tracker = Tracker(shell)

    def run_cells(*sources, fails=False, blind=False):
        for source in sources:
            tracker.begin()
            result = shell.run_cell(source)
            facts = Facts(tracker.end(result))
            assert blind or facts["blind"] == ""
            assert result.success or fails, result
        return facts

    run_cells.tracker = tracker
    yield run_cells
    sys.modules.pop("lib", None)


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install_module(name, source):
        folder = tmp_path / "site-packages"
        folder.mkdir(exist_ok=True)
        (folder / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(str(folder))
        monkeypatch.delitem(sys.modules, name, raising=False)

    return install_module
