"""Writes a reference to a variable so that a POSIX shell takes its value as one piece of text, wherever it stands.

A shell does not parse what it expands, so a mistake here can garble a value and can't run it.
"""

from __future__ import annotations

import re

_REFERENCES = {'"': "${%s}", "<<": "${%s}", "'": "'\"${%s}\"'", "$'": "'\"${%s}\"$'"}
_CLOSERS = {'"': '"', "'": "'", "$'": "'", "`": "`", "$(": ")", "(": ")"}
_OPENERS = {"'": (), "$'": (), '"': ("$(", "`"), "<<": ("$(", "`")}
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<(-?)[ \t]*(['"\\]?)([A-Za-z_][\w.-]*)((?<=[\w.-])\2|)""")
_COMMENT = re.compile(r"(?<![^\s;&|(])#.*")


def refer(script: str, ticket: re.Pattern[str], variables: dict[str, str], within: str = "") -> str:
    """Replaces each ticket, whose group is a name, with a reference to that name's variable."""
    out: list[str] = []
    stack, at = [within], 0
    documents: list[re.Match[str]] = []  # whose text starts on the next line
    while at < len(script):
        inside, piece = stack[-1], script[at]
        found, is_code = ticket.match(script, at), inside not in _OPENERS
        comment = _COMMENT.match(script, at) if is_code else None
        document = _HERE_DOCUMENT.match(script, at) if is_code else None
        if found:
            out.append(_REFERENCES.get(inside, '"${%s}"') % variables[found[1]])
            at = found.end()
            continue
        if document and _end_of(document, script, at):
            documents.append(document)
            out.append(f"<<{document[1]}{document[3]}")
            at = document.end()
            continue
        if piece == "\n" and is_code and documents:
            for document in documents:
                end = _end_of(document, script, at)
                if end:
                    text = script[at : end.start()]
                    text = re.sub(r"[\\$`]", r"\\\g<0>", text) if document[2] else text  # it is no longer quoted
                    out.append(refer(text, ticket, variables, "<<") + end[0])
                    at = end.end()
            documents = []
            continue
        if piece == "\\" and inside != "'":
            escaped = ticket.match(script, at + 1)
            if escaped:
                out.append("\\${credentials." + escaped[1] + "}")
                at = escaped.end()
                continue
            piece = script[at : at + 2]
        elif comment:
            piece = comment[0]
        elif piece == _CLOSERS.get(inside):
            stack.pop()
        else:
            opener = next((o for o in _OPENERS.get(inside, _CLOSERS) if script.startswith(o, at)), "")
            piece = opener or piece
            stack += [opener] if opener else []
        out.append(piece)
        at += len(piece)
    return "".join(out)


def _end_of(document: re.Match[str], script: str, start: int) -> re.Match[str] | None:
    indent = r"\t*" if document[1] else ""
    return re.compile(f"\n{indent}{re.escape(document[3])}(?=\n|\\Z)").search(script, start)
