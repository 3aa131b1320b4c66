"""Fingerprints tell values apart, and taking one changes nothing."""

import pytest


@pytest.mark.parametrize(
    "one, other",
    [
        ("1", "1.0"),
        ("[1]", "(1,)"),
        ("{'a': 1, 'b': 2}", "{'b': 2, 'a': 1}"),
        ("[[0], [0]]", "[[0]] * 2"),
        ("lambda: 1", "lambda: 2"),
        ("np.zeros((2, 3))", "np.zeros((3, 2))"),
        ("np.arange(9)[::2]", "np.arange(9)[:5]"),
        ("np.random.default_rng(0)", "np.random.default_rng(1)"),
    ],
)
def test_fingerprints(run, one, other):
    run("import numpy as np")
    first, again, changed = (run(f"v = {value}").of("v")["fingerprint"] for value in (one, one, other))
    assert first == again != changed


def test_a_shallow_copy_shares_and_a_deep_one_does_not(run):
    run("import copy\na = [[1]]")
    assert run("b = copy.deepcopy(a)").of("b")["shares"] == []
    assert run("b = copy.copy(a)").of("b")["shares"] == ["a"]


def test_none_of_the_users_code_is_run(run):
    hooks = "__getattr__ __reduce_ex__ __getstate__ __iter__ __len__ __repr__ __eq__ __bool__".split()
    methods = "".join(f"    def {hook}(self, *_):\n        calls.append('{hook}')\n" for hook in hooks)
    assert run(f"calls = []\nclass A:\n{methods}", "a = A()\nb = [a]", "c = b", "assert not calls").writes == {}


def test_an_iterator_is_not_used_up(run):
    run("import itertools\ng = (i for i in range(3))\nits = [map(str, g), itertools.cycle([1]), iter({1: 2})]", "its")
    assert run("assert [next(it) for it in its] == ['0', 1, 1]").writes == {"its": "changed", "g": "maybe"}


def test_no_value_is_kept_alive(run):
    run("import weakref\nclass A:\n    pass\na = A()\nref = weakref.ref(a)", "a.n = 1", "del a")
    assert run("alive = ref() is not None").of("alive")["value"] == "False"


def test_a_value_that_holds_itself(run):
    assert run("a = []\na.append(a)", "a.append(1)").writes == {"a": "changed"}


def test_a_long_chain_under_a_raised_recursion_limit(run):
    run("import sys\nlimit = sys.getrecursionlimit()\nsys.setrecursionlimit(10**7)")
    facts = run("chain = None\nfor i in range(200_000):\n    chain = (chain,)")
    run("assert sys.getrecursionlimit() == 10**7\nsys.setrecursionlimit(limit)")
    assert facts.of("chain")["fingerprint"] == ""


def test_an_image_is_not_loaded(run):
    run("from PIL import Image\nImage.new('RGB', (4, 4)).save('a.png')", "im = Image.open('a.png')", "held = [im]")
    run("im.verify()")


def test_an_image_in_memory_is_seen_into(run):
    run("from PIL import Image\nim = Image.new('RGB', (4, 4))")
    assert run("small = im.resize((2, 2))").writes == {"small": "bound"}
    assert run("im.putpixel((0, 0), (1, 2, 3))").writes == {"im": "changed"}


LAZY_LIBRARY = """
import collections, numpy, pandas
calls = []
def hook(name):
    return lambda *_: calls.append(name)
hooks = "__reduce_ex__ __getstate__ __getattr__ __iter__ __len__ items".split()
properties = "__class__ __dict__ shape columns".split()
body = {**{name: hook(name) for name in hooks}, **{name: property(hook(name)) for name in properties}}
class Meta(type):
    __getattr__ = hook('metaclass')
bases = object, dict, list, collections.OrderedDict, Exception, pandas.Series
values = [base.__new__(Meta('Lazy', (base,), {**body, '__module__': __name__})) for base in bases]
values.append(numpy.zeros(2).view(Meta('Lazy', (numpy.ndarray,), {**body, '__module__': __name__})))
"""


def test_none_of_an_unknown_librarys_code_is_run(run, install):
    install("lazy_things", LAZY_LIBRARY)
    run("from lazy_things import calls, values\ncalls.clear()", "a, b, c, d, e, f, g = values")
    run("both = [a, b, c, d, e, f, g]", "assert calls == [], calls")


def test_an_unknown_librarys_object_is_seen_into(run, install):
    install("counters", "class Counter:\n    n = 0\n    def __getstate__(self):\n        return {}")
    run("import counters\nc = counters.Counter()")
    assert run("n = c.n").writes == {"n": "bound"}
    assert run("c.n = 1").writes == {"c": "changed"}


def test_a_lazy_module_is_not_loaded(run, install):
    install("heavy", "open('loaded', 'w').close()")
    run(
        "import importlib.util, os, sys\nspec = importlib.util.find_spec('heavy')\n"
        "spec.loader = importlib.util.LazyLoader(spec.loader)\n"
        "heavy = sys.modules['heavy'] = importlib.util.module_from_spec(spec)\nspec.loader.exec_module(heavy)",
        "held = {}\nheld['it'] = heavy",
        "assert not os.path.exists('loaded')",
    )


def test_a_call_may_change_what_a_function_holds_unseen(run):
    run("def make():\n    numbers = (n for n in range(9))\n    return lambda: next(numbers)\ntake = make()")
    assert run("n = take()").writes == {"n": "bound", "take": "maybe"}
