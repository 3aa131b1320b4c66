"""Imports the probe from text, so that the kernel needs no file of ours and may be anywhere."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import json
import marshal
import os
import sys
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType

sources: dict[str, str] = json.loads(globals()["SOURCES"])
libraries: dict[str, object] = json.loads(globals()["LIBRARIES"])
cache: str = json.loads(globals()["CACHE"])


def compiled(name: str) -> CodeType:
    """Compiling the probe takes a tenth of a kernel's start, so the result is kept where there is a place."""
    key = importlib.util.source_hash(sources[name].encode()).hex()
    path = os.path.join(cache, f"{name}.{key}.{sys.implementation.cache_tag}.{sys.flags.optimize}.code")
    if cache:
        with contextlib.suppress(OSError, EOFError, ValueError, TypeError), open(path, "rb") as kept:
            mark, data = kept.read(8), kept.read()
            if mark == importlib.util.source_hash(data):  # damaged code could crash the kernel
                found: CodeType = marshal.loads(data)
                return found
    code: CodeType = compile(sources[name], f"<{name}>", "exec", dont_inherit=True)
    if cache:
        data, temp = marshal.dumps(code), f"{path}.{os.getpid()}"
        try:
            with open(temp, "wb") as new:
                new.write(importlib.util.source_hash(data) + data)
            os.replace(temp, path)
        except OSError:
            with contextlib.suppress(OSError):
                os.remove(temp)
    return code


class Importer:
    """Finds and loads the modules in `sources`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in sources:
            return None
        return ModuleSpec(name, self, is_package="." not in name)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compiled(module.__name__), module.__dict__)


if "nbkeel_probe" not in sys.modules:
    importer = Importer()
    sys.meta_path.insert(0, importer)
    try:
        importlib.import_module("nbkeel_probe").install(globals()["TRACK"], globals()["SHARED"], libraries)
    finally:
        sys.meta_path.remove(importer)
        cache = ""  # what is loaded later is loaded inside a cell, which would seem to use those files
