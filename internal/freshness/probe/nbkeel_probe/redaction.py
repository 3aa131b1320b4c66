"""Keeps credentials' values out of what the kernel sends, since a person's front end reads that directly.

nbkeel sends the rules with each value: for each of its characters, the spellings that it may have.
"""

from __future__ import annotations

import functools
import re
from typing import Any, Callable

_SHORTEST, _SHORTEST_PART, _LONGEST_TAIL = 4, 6, 200  # as in the Go package secret
_ELLIPSES = ("...", "…")
_ELLIPSIS = re.compile(r"(\.{3,}|…)")

# The fields that may hold a user's text, by the type of message.
_SHOWN: dict[str, tuple[str, ...]] = dict.fromkeys(
    "display_data update_display_data execute_result error input_request".split(),
    ("data", "metadata", "evalue", "traceback", "prompt"),
)
_SHOWN.update(
    dict.fromkeys(
        "execute_reply inspect_reply complete_reply comm_open comm_msg".split(),
        ("data", "evalue", "traceback", "payload", "user_expressions", "matches"),
    )
)
_ENDS = ("execute_reply", "status")
_BREAKS = ("stream", "display_data", "execute_result", "error", "clear_output", "input_request")


def _match(pattern: list[list[str]], cut: bool, text: str, start: int) -> tuple[int, bool]:
    """Returns where the longest spelling from `start` ends, and whether more text could change that."""
    ends, longest, is_open = {start}, start, False
    for i, spellings in enumerate(pattern):
        shortened = _ELLIPSES if cut and i >= _SHORTEST_PART else ()
        for at in ends:
            longest = max(longest, at) if text.startswith(shortened, at) else longest
            left = len(text) - at
            is_open = is_open or any(left < len(s) and s.startswith(text[at:]) for s in (*spellings, *shortened))
        ends = {at + len(s) for at in ends for s in spellings if text.startswith(s, at)}
        if not ends:
            return longest, is_open
    return max(ends), is_open


def _head(pattern: list[list[str]]) -> str:
    """A regular expression for where a match may start."""
    groups = []
    for i, spellings in enumerate(pattern[:_SHORTEST]):
        starts = {re.escape(s[:n]) + r"\Z" for s in spellings for n in range(0 if i else 1, len(s))}
        groups.append("(?:" + "|".join([*map(re.escape, spellings), *starts]) + ")")
    return "".join(groups)


class Redaction:
    def __init__(self) -> None:
        self.values: set[str] = set()
        self.rules: list[dict[str, Any]] = []
        self.tails: dict[str, str] = {}  # the mark for each end of a value that may follow an ellipsis
        self.heads = re.compile("(?!)")

    def add(self, value: str, rules: list[dict[str, Any]]) -> None:
        if value in self.values or not rules:
            return
        self.values.add(value)
        self.rules = self.rules + rules
        lengths = range(_SHORTEST_PART, min(len(value), _LONGEST_TAIL) + 1)
        self.tails = {**self.tails, **{value[-n:]: rules[0]["mark"] for n in lengths}}
        self.heads = re.compile("|".join(_head(rule["pattern"]) for rule in self.rules))

    def redact(self, text: str) -> str:
        return self.scan(text, whole=True)[0]

    def scan(self, text: str, whole: bool) -> tuple[str, str]:
        """Returns what can be shown and, unless the text is whole, an end that may be the start of a value."""
        out, done, stop = [], 0, len(text)
        found = self.heads.search(text)
        while found:
            at = found.start()
            matches = [(*_match(r["pattern"], r["cut"], text, at), r["mark"]) for r in self.rules]
            if not whole and any(is_open for _, is_open, _ in matches):
                stop = at
                break
            end, _, mark = max(matches, key=lambda match: match[0])
            if end > at and mark:
                out += [text[done:at], mark]
                done = end
            found = self.heads.search(text, max(end, at + 1))
        return self.without_tails("".join(out) + text[done:stop]), text[stop:]

    def without_tails(self, text: str) -> str:
        parts, tails = _ELLIPSIS.split(text), self.tails
        any_tail = tuple(tails) if len(parts) > 1 else ()
        for i in range(2, len(parts), 2):
            if parts[i].startswith(any_tail):
                tail = max(filter(parts[i].startswith, tails), key=len)
                parts[i] = tails[tail] + parts[i][len(tail) :]
        return "".join(parts)

    def within(self, data: Any) -> Any:
        """Redacts a copy of JSON. Pictures are left alone, as their base64 may spell a value by chance."""
        if isinstance(data, str):
            return self.redact(data)
        if isinstance(data, dict):
            return {self.within(key): item if _is_binary(key) else self.within(item) for key, item in data.items()}
        return [self.within(item) for item in data] if isinstance(data, (list, tuple)) else data


def _is_binary(key: Any) -> bool:
    return isinstance(key, str) and key.startswith(("image/", "application/pdf")) and "svg" not in key


class Redactor:
    """Stands between the kernel and its sockets."""

    def __init__(self, redaction: Redaction) -> None:
        self.redaction = redaction
        self.held: dict[tuple[str, str], tuple[str, Callable[[str], Any]]] = {}  # by request and stream

    def install(self, session_class: Any) -> None:
        """It is the class that is changed, as a kernel that is resumed from a checkpoint has a new session."""
        send = session_class.send

        @functools.wraps(send)
        def redacted(
            session: Any,
            stream: Any,
            msg_or_type: Any,
            content: Any = None,
            parent: Any = None,
            *rest: Any,
            **named: Any,
        ) -> Any:
            def pass_on(content: Any) -> Any:
                if isinstance(msg_or_type, str):
                    return send(session, stream, msg_or_type, content, parent, *rest, **named)
                return send(session, stream, {**msg_or_type, "content": content}, None, parent, *rest, **named)

            kind, request = msg_or_type, parent or {}
            if not isinstance(msg_or_type, str):
                kind, content = msg_or_type["header"]["msg_type"], msg_or_type["content"]
                request = msg_or_type.get("parent_header") or {}
            if not isinstance(content, dict):
                return pass_on(content)
            lasts = getattr(stream, "_is_master_process", lambda: True)()  # a child may end with text held back
            return self.post(kind, request.get("header", request).get("msg_id", ""), content, pass_on, lasts)

        session_class.send = redacted

    def post(self, kind: str, request: str, content: dict[str, Any], send: Callable[[Any], Any], lasts: bool) -> Any:
        key = request, str(content.get("name")) if kind == "stream" else ""
        for other, (text, _) in list(self.held.items()) if lasts else ():
            ended = kind == "execute_input" or (kind in _ENDS and other[0] == request)
            # So little is hardly a value's start, and other output must not overtake it.
            if ended or (kind in _BREAKS and other != key and len(text) < _SHORTEST):
                self.release(other)
        if kind != "stream":
            shown = {field: self.redaction.within(content[field]) for field in _SHOWN.get(kind, ()) if field in content}
            return send({**content, **shown})

        def write(text: str) -> Any:
            return send({**content, "text": text}) if text else None

        before = self.held.pop(key, ("",))[0] if lasts else ""
        text, rest = self.redaction.scan(before + content["text"], whole=not lasts)
        sent = write(text)
        if rest:
            self.held[key] = rest, write
        return sent

    def release(self, key: tuple[str, str]) -> None:
        held = self.held.pop(key, None)
        if held:
            held[1](self.redaction.redact(held[0]))
