"""Says whether the code that ran in a kernel while the probe was not watching may have set something."""

from __future__ import annotations

import ast
import linecache
from typing import Any

from . import libraries, settings, syntax
from .statement import Statement

_PROBES = ("__import__('nbkeel_probe')", 'exec("\\"\\"\\"Imports the probe', "# nbkeel's variables\n")
_SETTING_MAGICS = frozenset("cd env set_env precision run store".split())  # inert only while something watches them
_UNSEEN = frozenset("exec eval __import__ import_module seed manual_seed set_state".split())


def may_have_set(shell: Any) -> bool:
    """IPython keeps the text of all that it has run, for tracebacks. In doubt, the answer is yes."""
    texts = [text for text in map(syntax.cell_text, list(vars(linecache)["cache"])) if text]
    trees = [syntax.parse(text) for text in texts if not text.startswith(_PROBES)]
    body = [node for tree in trees for node in getattr(tree, "body", ())]
    if not body:
        return bool(shell.execution_count > 1)
    try:
        code = settings.unwatched(ast.Module(body, []), shell.user_ns, called=True)
    except (SyntaxError, ValueError, RecursionError):
        return True
    statement = Statement(code, shell.user_ns)
    statement.words = code.scan.words
    used = set(map(libraries.owner, code.scan.imports))
    return (
        not _UNSEEN.isdisjoint(code.scan.words)
        or any(not libraries.is_described(name) or libraries.field(name, "stateful") for name in used)
        or any(n in _SETTING_MAGICS or (n == "matplotlib" and given != ["inline"]) for n, given in statement.magics())
        or bool(settings.find(statement, result_is_none=True, imported=set(shell.user_ns)))
    )
