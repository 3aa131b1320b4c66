"""Puts credentials into a cell's syntax tree. A value is never parsed, so it stays text whatever it holds."""

from __future__ import annotations

import ast
import os
import re
from typing import Any, Callable

from .placeholders import PLACEHOLDER

# A placeholder is parsed as a name of the same length, which keeps every position. No escape starts with "_".
_MASK = re.compile(r"_cred(\d{4})x+_")

_SHELL_LINES = frozenset("sx system sc pip conda mamba micromamba uv ls ll cat cp mv rm mkdir rmdir".split())
_SHELL_CELLS = frozenset(("sx", "system", "!"))
_SHELLS = frozenset(("bash", "sh", "zsh", "dash", "ksh"))
_PARSED_LATER = frozenset(("time", "timeit", "capture"))
_TEXT = frozenset("ai markdown html HTML latex svg SVG js javascript writefile file".split())


class Unresolved(Exception):
    """Why a credential can't be had, or can't be used where it stands."""


def resolve(
    source: str, parse: Callable[[str], ast.AST], value: Callable[[str], str], ticket: Callable[[str], str]
) -> ast.AST:
    """Parses code that has placeholders. If one can't be resolved, the tree does nothing but say so."""
    rewriter = _Rewriter(value, ticket)
    try:
        tree = parse(PLACEHOLDER.sub(rewriter.mask, source))
    except SyntaxError as error:
        error.text = error.text and rewriter.unmask(error.text)
        raise
    try:
        return ast.fix_missing_locations(rewriter.visit(tree))  # type: ignore[no-any-return]
    except Unresolved as error:
        return ast.parse("\n" * (rewriter.line - 1) + f"raise NameError({str(error)!r})")


class _Rewriter(ast.NodeTransformer):
    def __init__(self, value: Callable[[str], str], ticket: Callable[[str], str]) -> None:
        self.fetch, self.ticket = value, ticket
        self.names: list[str] = []
        self.values: dict[str, str] = {}
        self.line = 1

    def mask(self, found: re.Match[str]) -> str:
        if found[1] not in self.names:
            self.names.append(found[1])
        return f"_cred{self.names.index(found[1]):04}".ljust(len(found[0]) - 1, "x") + "_"

    def fill(self, text: str, filling: Callable[[str], str]) -> str:
        return _MASK.sub(lambda found: filling(self.names[int(found[1])]), text)

    def unmask(self, text: str) -> str:
        return self.fill(text, lambda name: "${credentials." + name + "}")

    def value(self, name: str) -> str:
        if name not in self.values:
            self.values[name] = self.fetch(name)
        return self.values[name]

    def for_shell(self, text: str) -> str:
        def ticket(name: str) -> str:
            if os.name != "posix":
                raise Unresolved("a credential can be used on a shell line only with a POSIX shell")
            self.value(name)
            return self.ticket(name)

        return self.fill(text, ticket)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        self.line = getattr(node, "lineno", self.line)
        for _, field in ast.iter_fields(node):
            for text in field if isinstance(field, list) else [field]:
                if isinstance(text, str) and _MASK.search(text):
                    raise Unresolved(f"{self.unmask(text)} stands where a name does, and a credential is a value")
        return super().generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if not _MASK.fullmatch(node.id) or not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        return self.visit_Constant(ast.copy_location(ast.Constant(node.id, None), node))

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return self.literal(node, special="")

    def literal(self, node: ast.Constant, special: str) -> ast.AST:
        """In a template, the characters that are special to it are doubled."""
        self.line = getattr(node, "lineno", self.line)

        def value(name: str) -> str:
            return "".join(c * 2 if c in special else c for c in self.value(name))

        if isinstance(node.value, str):
            node.value = self.fill(node.value, value)
        elif isinstance(node.value, bytes):
            text = self.fill(node.value.decode("latin-1"), lambda name: value(name).encode().decode("latin-1"))
            node.value = text.encode("latin-1")
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.Mod) and isinstance(node.left, ast.Constant):
            self.literal(node.left, special="%")
            node.right = self.visit(node.right)
            return node
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr in ("format", "format_map") and isinstance(node.value, ast.Constant):
            self.literal(node.value, special="{}")
            return node
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """IPython has turned each magic and shell line into a call, whose arguments are strings."""
        method, arguments = node.func, [a for a in node.args if isinstance(a, ast.Constant)]
        texts = [a.value for a in arguments if isinstance(a.value, str)]
        if not isinstance(method, ast.Attribute) or not _is_ipython(method.value):
            return self.generic_visit(node)
        if len(texts) != len(node.args) or not any(map(_MASK.search, texts)):
            return self.generic_visit(node)
        self.line = node.lineno
        if method.attr in ("system", "getoutput"):
            texts = list(map(self.for_shell, texts))
        elif method.attr in ("run_line_magic", "run_cell_magic"):
            method.attr, texts = self.magic(method.attr, texts)
        else:
            return self.generic_visit(node)
        for argument, text in zip(arguments, texts):
            argument.value = text
        return node

    def magic(self, method: str, texts: list[str]) -> tuple[str, list[str]]:
        """Returns the shell's method that is to run a magic, and its arguments."""
        name, line, *body = texts
        if name in _PARSED_LATER or name in _TEXT:
            return method, list(map(self.unmask, texts))
        if name in (_SHELL_CELLS if body else _SHELL_LINES):
            return method, list(map(self.for_shell, texts))
        program = os.path.basename("".join(line.split()[:1])) if name == "script" else name
        if body and program in _SHELLS and not _MASK.search(line):
            return "run_script_with_credentials", list(map(self.for_shell, texts))
        if name in ("env", "set_env") and re.match(r"\s*\w+[\s=]", line):
            return "set_env_with_credentials", list(map(self.for_shell, texts))
        raise Unresolved(
            f"{'%' * len(texts[1:])}{name} can't keep a credential as text here; "
            "give it to a variable or to os.environ in another cell, and use that"
        )


def _is_ipython(node: Any) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "get_ipython"
