"""Placeholders, in a real IPython shell whose values come from a table in place of nbkeel."""

import os
import re
import subprocess
import sys

import pytest
from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell
from nbkeel_probe import credentials, describe, placeholders, quoting
from nbkeel_probe.redaction import Redaction, Redactor

P = "${credentials.KEY}"
VALUE = 'a\'b"c\\n {0} %s $HOME `touch ran` $(touch ran); é * """\nEOF\n#end'


def rules(value):
    return [{"pattern": [[c, f"%{ord(c):02X}"] for c in value], "cut": True, "mark": "[redacted KEY]"}]


@pytest.fixture
def shell(run, monkeypatch):
    shell, module = InteractiveShell.instance(), sys.modules["IPython.core.interactiveshell"]
    changed = [(CachingCompiler, "ast_parse"), (shell, "should_run_async"), (describe, "conceal")]
    for owner, name in [*changed, (module, "system"), (module, "getoutput")]:
        monkeypatch.setattr(owner, name, getattr(owner, name))
    answers = {"KEY": {"value": VALUE, "rules": rules(VALUE)}}
    monkeypatch.setattr(credentials.Credentials, "ask", lambda _, name: answers.get(name, {"error": f"no {name}"}))
    monkeypatch.setenv("SHELL", "/bin/sh")
    placeholders.install(shell, None)
    return shell


@pytest.mark.parametrize(
    ("code", "want"),
    [
        (f"x = {P}", VALUE),
        (f"x = {P}.upper()  # not ${{credentials.OTHER}}", VALUE.upper()),
        (f"x = '<{P}>' \"{P}\"", f"<{VALUE}>{VALUE}"),
        (f"x = r'\\d\\{P}'", "\\d\\" + VALUE),
        (f"x = b'\\xff{P}'", b"\xff" + VALUE.encode()),
        (f'x = """\n{P}\n"""', f"\n{VALUE}\n"),
        (f"x = f'{{1 + 1}}:{P}:{{len({P})}}'", f"2:{VALUE}:{len(VALUE)}"),
        (f"x = '{{}} {P}'.format(1)", "1 " + VALUE),
        (f"x = '%d {P}' % 1", "1 " + VALUE),
        (f"def f(key={P}):\n    return key\nx = f()", VALUE),
        (f"import asyncio\nx = await asyncio.sleep(0, {P})", VALUE),
        (f"%time x = {P}", VALUE),
        (f"%%capture\nx = '{P}'", VALUE),
        ("x = '${' 'credentials.KEY}'", P),
        (f"def f(n):\n    lines = !printf %s {{n}}{P}\n    return lines.n\nx = f(7)", "7" + VALUE),
        (f"%%bash --out x\nprintf %s '{P}'", VALUE),
        (f"import os\n%env MADE_UP={P}\nx = os.environ.pop('MADE_UP')", VALUE),
        ("data = '${' 'credentials.KEY}'\nlines = !printf %s '{data}' " + P + "\nx = lines.n", P + VALUE),
    ],
)
def test_a_value_stays_text(shell, run, code, want):
    run(code)
    assert shell.user_ns["x"] == want
    assert not os.path.exists("ran")
    assert not [name for name in os.environ if name.startswith("NBKEEL_CREDENTIAL")]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\ny = ${credentials.OTHER}", "no OTHER"),
        (f"x = 1\n{P} = 2", "stands where a name does"),
        (f"x = 1\n%cd {P}", "%cd can't keep a credential as text"),
    ],
)
def test_nothing_runs_without_every_value(shell, code, message):
    assert message in str(shell.run_cell(code).error_in_exec)
    assert "x" not in shell.user_ns


def test_source_lines_keep_the_placeholder(shell, capsys):
    shell.run_cell(f"1 / (len({P}) * 0)")
    shell.run_cell(f"f({P}, 1 1)")
    assert re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out).count(P) == 2


def test_a_summary_is_redacted_before_it_is_shortened(shell, run):
    run(f"x = ['-' * 24 + {P} + '-' * 25, b'{P}']")
    assert "a'b" not in describe.describe("x", shell.user_ns["x"])["value"].replace("\\", "")


@pytest.mark.parametrize("program", ["sh", "bash"])
@pytest.mark.parametrize(
    ("script", "want"),
    [
        ("printf %s. @K@ \"<@K@>\" '<@K@>'", "V.<V>.<V>."),
        ('printf %s "$(printf %s. @K@ \'@K@\')" "`printf %s @K@`"', "V.V.V"),
        ("# it's\nprintf %s \\' @K@ $((1<<2))", "'V4"),
        ("cat <<EOF\nit's @K@ $((1+1))\nEOF\nprintf %s @K@", "it's V 2\nV"),
        ("cat <<-'EOF' | cat\n\t$a `b` \\ \"@K@\n\tEOF", '$a `b` \\ "V\n'),
        ('printf %s "\\@K@"', "${credentials.K}"),
    ],
)
def test_quoting(program, script, want, tmp_path):
    script = quoting.refer(script, re.compile("@(K)@"), {"K": "KEY"})
    env = {"KEY": VALUE, "PATH": os.environ["PATH"]}
    done = subprocess.run([program, "-c", script], env=env, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.stdout == want.replace("V", VALUE), done.stderr


def post_all(*messages):
    redaction, sent = Redaction(), []
    redaction.add("hunter2-xyzzy", rules("hunter2-xyzzy"))
    outbox = Redactor(redaction)
    for kind, content in [*messages, ("status", {})]:
        outbox.post(kind, "request", content, sent.append, True)
    return sent[:-1]


def test_a_value_is_found_however_a_stream_is_cut():
    text = "hh%75nter2%2Dxyzzy hunter2... hunt"
    for size in range(1, len(text)):
        chunks = [("stream", {"name": "stdout", "text": text[i : i + size]}) for i in range(0, len(text), size)]
        assert "".join(sent["text"] for sent in post_all(*chunks)) == "h[redacted KEY] [redacted KEY]... hunt"


def test_other_output_keeps_its_place_and_its_pictures():
    data = {"text/plain": "'...r2-xyzzy'", "image/png": "hunter2-xyzzy"}
    sent = post_all(("stream", {"name": "stdout", "text": "h"}), ("display_data", {"data": data}))
    assert sent == [{"name": "stdout", "text": "h"}, {"data": {**data, "text/plain": "'...[redacted KEY]'"}}]
