"""Shows a model's answer in the format that its cell asked for."""

from __future__ import annotations

import contextlib
import json
import re
import sys
from typing import Any

FORMATS = ("code", "markdown", "math", "html", "json", "text")
_FENCED = re.compile(r"```[\w+-]*[ \t]*\n((?:(?!\n```).)*)\n```", re.DOTALL)

shown: list[Answer] = []  # in this execution, whose result they may also be


class Answer(str):
    """The value of an `%%ai` cell: its answer's text."""

    form = "text"

    @property
    def data(self) -> Any:
        """As on IPython's display objects: the parsed value for JSON, and otherwise the text."""
        return self._bundle().get("application/json", str(self))

    def _bundle(self) -> dict[str, Any]:
        text = str(self)
        bundle: dict[str, Any] = {"text/plain": text}
        if self.form == "json":
            with contextlib.suppress(ValueError):  # what was paid for is still shown
                value = json.loads(text)
                json.dumps(value, allow_nan=False)
                if isinstance(value, (dict, list)):
                    bundle["application/json"] = value
        elif self.form == "code":
            bundle["text/markdown"] = f"````python\n{text}\n````"
        elif self.form == "math":
            bundle["text/latex"] = text if text.startswith(("$", "\\[", "\\begin")) else f"$${text}$$"
        elif self.form != "text":
            bundle["text/" + self.form] = text
        return bundle

    def publish(self, metadata: dict[str, Any]) -> None:
        sys.modules["IPython"].get_ipython().display_pub.publish(data=self._bundle(), metadata=metadata)

    def _ipython_display_(self) -> None:
        if not any(answer is self for answer in shown):
            self.publish({})


def show(record: dict[str, Any], form: str) -> Answer:
    """Puts the answer out at once, with its record, so that this is stored whatever becomes of the value."""
    text = record["answer"].strip()
    fenced = _FENCED.fullmatch(text) if form not in ("markdown", "text") else None
    answer = Answer(fenced[1] if fenced else text)
    answer.form = form
    answer.publish({"nbkeel": {"ai": record}})
    shown.append(answer)
    return answer
