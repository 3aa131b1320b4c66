"""What an agent waits for and reads over MCP."""

from __future__ import annotations

import importlib
import itertools
import json
import os
import re
import shutil
import statistics
from functools import partial
from pathlib import Path

from harness import NBKEEL, corpus_folder, medians, outputs, python_of, report, write_notebook
from lab import lab_environment, serving
from tool_client import Piped, Posted, Tools

ROUNDS = 30
SOURCES = [f"x{i} = {i}\nprint(x{i} + x{i // 2})" for i in range(40)]
edits = (f"x3 = {i}" for i in itertools.count())


def read_and_edit(server: Tools, path: str) -> None:
    assert "x3" in server.call("notebook_read", path=path, cells=["c3"])
    server.call("notebook_edit", path=path, cell_id="c3", new_source=next(edits))


def peer_read_and_edit(server: Tools) -> None:
    assert "x3" in server.call("read_cell", cell_id="c3")
    server.call("overwrite_cell_source", cell_id="c3", cell_source=next(edits))


def mcp(folder: Path) -> None:
    folder /= "mcp"
    folder.mkdir()
    for name in ("alone", "beside", "piped", "posted"):
        write_notebook(folder / f"{name}.ipynb", SOURCES, outputs(9000))
    python, env = python_of("mcp-peer"), lab_environment(folder)
    command = [python.with_name("jupyter-mcp-server"), "start", "--transport", "stdio"]
    with serving(python, folder, env) as lab:
        # nbkeel needs no Jupyter. Where one runs, each call asks it whether the notebook is open there.
        alone = Piped(NBKEEL, "mcp", "--root", folder, NBKEEL_SERVER="off")
        beside = Piped(NBKEEL, "mcp", "--root", folder, **env)
        piped = Piped(*command, "--jupyter-url", lab["url"].rstrip("/"), **env)
        posted = Posted(lab["url"] + "mcp", lab["token"])
        for name, peer in (("piped", piped), ("posted", posted)):
            peer.call("use_notebook", notebook_name=name, notebook_path=f"{name}.ipynb")
        sides = [partial(read_and_edit, alone, "alone.ipynb"), partial(read_and_edit, beside, "beside.ipynb")]
        times = medians(ROUNDS, *sides, partial(peer_read_and_edit, piped), partial(peer_read_and_edit, posted))
        for server in (alone, beside, piped):
            server.close()
    for setting, mine in zip(("alone", "beside Jupyter"), times):
        for way, theirs in zip(("on stdio", "in Jupyter"), times[2:]):
            measured = f"{theirs / mine:.1f}x: nbkeel {mine * 1000:.1f} ms, peer {theirs * 1000:.1f} ms"
            report(f"read and edit, {setting} / jupyter-mcp-server {way}", measured, "10x", theirs / mine >= 10)


def tokens(folder: Path) -> None:
    corpus = corpus_folder("the outline's tokens")
    if not corpus:
        return
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    tokenizer = importlib.import_module("tokenizers").Tokenizer.from_pretrained("openai-community/gpt2").compile()
    server, ratios = Piped(NBKEEL, "mcp", "--root", folder), []
    for path in sorted(corpus.glob("*/*.ipynb")):
        raw = path.read_text(encoding="utf-8", errors="replace")
        if re.search(r'"(image/)?(png|jpeg|svg(\+xml)?)": *["[]', raw):
            shutil.copyfile(path, folder / "outlined.ipynb")
            outline = server.call("notebook_read", path="outlined.ipynb")
            ratios.append(len(tokenizer.encode(raw).ids) / len(tokenizer.encode(outline).ids))
    tools = server.begin("tools/list", {})()["tools"]
    told = [[tool["name"], tool["description"], tool["inputSchema"]] for tool in tools]
    size = len(tokenizer.encode(json.dumps(told, separators=(",", ":"))).ids)
    report(f"the list of {len(tools)} tools", f"{size} tokens", "3500", size < 3500)
    server.close()
    measured = f"median {statistics.median(ratios):.0f}x, least {min(ratios):.1f}x"
    report(f"outline of {len(ratios)} with plots / raw tokens", measured, "20x", min(ratios) >= 20)
