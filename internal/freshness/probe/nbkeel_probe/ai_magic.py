"""The commands of `%ai` and `%%ai`, and what they remember. nbkeel tracks that as state named `@ai.…`."""

from __future__ import annotations

import collections
import hashlib
import json
import re
import sys
from typing import Any

from . import ai_answer, ai_link, ai_prompt
from .ai_link import ModelError

_HELP = f"""%%ai [MODEL] [-f {"|".join(ai_answer.FORMATS)}]
    Asks a model, or @persona, the rest of the cell, with {{variable}}, {{In[n]}}, {{Out[n]}} and {{Err[n]}} filled in.
%ai list [PROVIDER]     Lists the providers, personas and aliases.
%ai fix [MODEL]         Asks about the last error.
%ai alias NAME MODEL    Gives a model another name; %ai dealias NAME takes it away.
%ai reset               Forgets the exchanges that `%config AiMagics.max_history = N` sends along."""
_SYNONYMS = {"error": "fix", "register": "alias", "update": "alias", "delete": "dealias", "--help": "help", "": "help"}
_DEFAULTS = ("initial_language_model", "default_language_model")
_HISTORY = "@ai.history"
_LONGEST = 4 << 20


class Magic:
    def __init__(self, ai: Any) -> None:
        self.ai, self.shell = ai, ai.shell
        self.aliases: dict[str, str] = {}
        self.history: list[dict[str, str]] = []

    def begin(self) -> None:
        ai_answer.shown.clear()

    def configure(self, setting: str) -> None:
        """Turning history on starts a conversation, so that a second run from the top asks as the first did."""
        if self.ai.tracker:
            self.ai.tracker.set_state("@ai." + setting, "")
        if setting == "max_history":
            self._remember([])

    def run(self, line: str, cell: str | None) -> Any:
        words = [word.strip("'\"") for word in line.split()]
        if cell is not None:
            model, form = self._options(words)
            return self._ask(model, form, self._fill(cell.strip()))
        command, *rest = words or [""]
        command = _SYNONYMS.get(command, command)
        if command == "fix":
            return self._fix(rest)
        if command == "list" and len(rest) <= 1:
            self._list("".join(rest))
        elif command == "alias" and len(rest) == 2:
            self._alias(*rest)
        elif command == "dealias" and len(rest) == 1:
            self._alias(rest[0], "")
        elif command == "reset" and not rest:
            self._remember([])
        elif command == "help":
            print(_HELP)
        else:
            raise ModelError(f"`%ai {line}` is not a command", "see `%ai help`; a prompt goes below `%%ai MODEL`")
        return None

    def _read(self, state: str) -> None:
        if self.ai.tracker:
            self.ai.tracker.read_state(state)

    def _write(self, state: str, value: Any) -> None:
        if self.ai.tracker:
            self.ai.tracker.set_state(state, hashlib.sha256(json.dumps(value).encode()).hexdigest())

    def _setting(self, name: str) -> Any:
        self._read("@ai." + name)
        return self.shell.config.get("AiMagics", {}).get(name)

    def _options(self, words: list[str]) -> tuple[str, str]:
        models, form, rest = [], "markdown", iter(words)
        for word in rest:
            if word in ("-f", "--format"):
                form = next(rest, "")
            elif word.startswith(("--format=", "-f")):
                form = re.sub(r"^(--format|-f)=?", "", word)
            elif word.startswith("-"):
                raise ModelError(
                    f"%%ai has no option {word} here",
                    "its one option is -f; an endpoint and its key go under [providers] in nbkeel's settings",
                )
            else:
                models.append(word)
        form = "markdown" if form == "md" else form
        if form not in ai_answer.FORMATS:
            raise ModelError(f"there is no format {form!r}", "give -f one of " + ", ".join(ai_answer.FORMATS))
        models = models or [str(model) for model in map(self._setting, _DEFAULTS) if model][:1]
        if len(models) != 1:
            raise ModelError("name one model or persona", "write `%%ai MODEL`; `%ai list` shows what there is")
        self._read("@ai.alias." + models[0])
        preset = self._setting("initial_aliases") or {}
        return self.aliases.get(models[0]) or preset.get(models[0]) or models[0], form

    def _fill(self, template: str) -> str:
        expressions = ai_prompt.expressions(template)
        if self.ai.tracker:
            self.ai.tracker.turn_to_text([re.sub(r"^Err\b", "In", expression) for expression in expressions])
        return ai_prompt.fill(template, collections.ChainMap(self.shell.user_ns, {"Err": self.ai.errors}))

    def _ask(self, model: str, form: str, prompt: str) -> Any:
        if not prompt:
            raise ModelError("the prompt is empty", "write it below the first line")
        if len(prompt) > _LONGEST:
            raise ModelError(f"the prompt has {len(prompt)} characters, over {_LONGEST}", "fill in a part of the data")
        kept = self._setting("max_history") or 0
        if not isinstance(kept, int) or kept < 0:
            raise ModelError(f"AiMagics.max_history is {kept!r}", "set it to a number of exchanges, from 0")
        if kept:
            self._read(_HISTORY)
        prompt = prompt.encode(errors="replace").decode()
        history = self.history[-kept:] if kept else []
        question = {"model": model, "format": form, "prompt": prompt, "history": history}
        reply = ai_link.ask(self.shell, self.ai.sharing, question)
        if "record" not in reply:
            print(reply["text"], file=sys.stderr)
            return None
        answer = ai_answer.show(reply["record"], form)
        if kept:
            self._remember([*history, {"prompt": prompt, "answer": reply["record"]["answer"]}][-kept:])
        if form == "code":
            self.shell.set_next_input(str(answer), replace=False)
        return answer

    def _remember(self, history: list[dict[str, str]]) -> None:
        self.history = history
        self._write(_HISTORY, history)

    def _fix(self, words: list[str]) -> Any:
        model, form = self._options(words)
        if self.ai.tracker:
            self.ai.tracker.turn_to_text(["In"])
        if not self.ai.last_error:
            print("No code has failed in this kernel.")
            return None
        return self._ask(model, form, "This code failed. Say why, and how to mend it.\n\n" + self.ai.last_error)

    def _alias(self, name: str, model: str) -> None:
        """An empty model takes the alias away."""
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise ModelError(f"{name!r} can't be an alias", "use letters, digits, dots, hyphens and underscores")
        self.aliases[name] = model
        self._write("@ai.alias." + name, model)

    def _list(self, provider: str) -> None:
        print(ai_link.ask(self.shell, self.ai.sharing, {"list": True, "model": provider})["text"])
        for name, model in sorted(self.aliases.items()) if not provider else ():
            self._read("@ai.alias." + name)
            if model:
                print(f"alias {name}: {model}")
