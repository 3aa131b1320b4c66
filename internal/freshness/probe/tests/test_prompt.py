import contextlib
import random

import pytest
from nbkeel_probe.ai_link import ModelError
from nbkeel_probe.ai_prompt import expressions, fill

VALUES = {"x": 1.5, "row": {"k": "v"}, "rows": [7], "é": "{x}"}


@pytest.mark.parametrize(
    ("template", "prompt"),
    [
        ("{x} {x:.2f} {x.real} {row[k]!r} {rows[0]}", "1.5 1.50 1.5 'v' 7"),
        ("{é}", "{x}"),
        ("{{x}} {{{x}}}", "{x} {1.5}"),
        ("{y} {y.z[0]:>4} {} {0} { x } {x + 1} {", None),
        ('{"a": {"b": 1}}', None),
        (r"\frac{a}{b^{2}}", None),
        ("${credentials.KEY}", None),
    ],
)
def test_fill(template, prompt):
    assert fill(template, VALUES) == (prompt or template)


def test_a_field_that_fails_is_named():
    with pytest.raises(ModelError, match=r"\{rows\[3\]\} in the prompt"):
        fill("See {rows[3]}", VALUES)


def test_expressions_are_python():
    assert expressions("{df.head[a.b]:>3} {{y}} {if} {z.class}") == ["df.head", "z"]


def test_random_prompts_are_filled_or_refused():
    pieces = [*"{}xy \né\\²", "{{", "}}", "row", "[k]", "[0]", ".real", ".if", "!r", ":>4"]
    chance = random.Random(1)
    for _ in range(5000):
        template = "".join(chance.choices(pieces, k=chance.randrange(10)))
        assert fill(template, {}) == template or "{{" in template
        for expression in expressions(template):
            compile(expression, template, "eval")
        with contextlib.suppress(ModelError):
            assert fill(template, VALUES) == template or "{" in template
