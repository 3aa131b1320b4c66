"""Print what symtable says of about N library files of this interpreter (0 is all), as JSON lines."""

import ast
import json
import symtable
import sys
import sysconfig
import warnings
from collections import Counter
from pathlib import Path


def tables(table):
    yield table
    for child in table.get_children():
        yield from tables(child)


def global_symbols(table):
    for inner in tables(table):
        for symbol in inner.get_symbols():
            # is_global() takes any function named "top" for the module.
            local = inner.get_name() == "top" and inner.get_type() != "module" and symbol.is_local()
            if inner.get_type() == "module" or (symbol.is_global() and not local):
                yield symbol


def bound(table):
    return {s.get_name() for s in global_symbols(table) if s.is_assigned() or s.is_imported()}


def free(table):
    # The compiler adds __class__ wherever it sees super.
    return {s.get_name() for s in global_symbols(table) if s.is_referenced()} - bound(table) - {"__class__"}


def plain_functions(tree, table):
    """The top-level functions whose Later is their body alone: undecorated and defined once."""
    counts = Counter(child.get_name() for child in table.get_children())
    lambdas = {
        target.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    names = {
        n.name for n in tree.body if isinstance(n, (ast.FunctionDef, ast.AsyncFunctionDef)) and not n.decorator_list
    }
    return [c for c in table.get_children() if c.get_name() in names - lambdas and counts[c.get_name()] == 1]


def describe(path):
    source = path.read_text(encoding="utf-8-sig")
    table = symtable.symtable(source, str(path), "exec")
    return {
        "path": str(path),
        "source": source,
        "bound": sorted(bound(table)),
        "free": sorted(free(table)),
        "functions": {f.get_name(): sorted(free(f)) for f in plain_functions(ast.parse(source), table)},
    }


def main():
    warnings.simplefilter("ignore")
    roots = {sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")}
    paths = sorted({path for root in roots for path in Path(root).rglob("*.py")})
    wanted = int(sys.argv[1]) or len(paths)
    for path in paths[:: max(len(paths) // wanted, 1)]:
        try:
            print(json.dumps(describe(path)))
        except (SyntaxError, ValueError, RecursionError):
            continue  # some are test data that is meant not to compile


main()
