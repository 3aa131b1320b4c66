"""A library that nbkeel can't know, with state in Python and in C. The scorer builds and installs it."""

import sys

from ._native import bump, get, read, set_level  # noqa: F401

options = {"scale": 1}
_hooks = []


def scaled(n):
    return n * options["scale"]


def rescale(n):
    """Sets an option, and returns the old value so that the call need not look like a setting."""
    old, options["scale"] = options["scale"], n
    return old


def hook(function):
    _hooks.append(function)
    return function


def fire():
    return [function() for function in _hooks]


def render(template):
    """Finds the template's variables among those of its caller."""
    return template.format_map(sys._getframe(1).f_globals)
