"""Imports run one way, and the Python API says what its arguments are."""

import ast
import graphlib
import importlib.util
import inspect
import itertools
import re
from pathlib import Path

import pytest

PACKAGES = ["emulate", "fit", "survey"]


def modules_of(package):
    root = Path(importlib.util.find_spec(package).origin).parent
    names = {path: path.relative_to(root.parent).with_suffix("").parts for path in root.rglob("*.py")}
    return {".".join(parts).removesuffix(".__init__"): path for path, parts in names.items()}


def import_statements(module, path):
    """(module, name) for every import: in functions and under TYPE_CHECKING too."""
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from ((source, alias.name) for alias in node.names)


def import_graph(package):
    """The modules that each one imports. A name that a package loads lazily counts as the module that has it."""
    modules = modules_of(package)
    lazy = {
        (module, name): source
        for module, path in modules.items()
        if path.with_suffix(".pyi").exists()
        for source, name in import_statements(module, path.with_suffix(".pyi"))
    }

    def origin(source, name):
        return f"{source}.{name}" if f"{source}.{name}" in modules else lazy.get((source, name), source)

    return {
        module: {origin(*statement) for statement in import_statements(module, path)} & modules.keys()
        for module, path in modules.items()
    }


def lineage(module):
    return itertools.accumulate(module.split("."), "{}.{}".format)


def between_siblings(graph):
    """Each import as one between the two modules or subpackages that share a parent."""
    siblings = {}
    for module, imports in graph.items():
        for imported in imports:
            for importer, target in zip(lineage(module), lineage(imported), strict=False):
                if importer != target:
                    siblings.setdefault(importer, set()).add(target)
                    break
    return siblings


@pytest.mark.parametrize("package", PACKAGES)
def test_no_import_cycles(package):
    graph = import_graph(package)
    assert any(graph.values())
    graphlib.TopologicalSorter(graph).prepare()
    graphlib.TopologicalSorter(between_siblings(graph)).prepare()


def test_only_the_commands_import_the_command_line():
    command_line = ("survey.cli", "survey.commands")
    for module, imports in import_graph("survey").items():
        if not module.startswith(command_line):
            assert not [name for name in imports if name.startswith(command_line)], module


def public_callables(package):
    for item in (getattr(package, name) for name in package.__all__):
        if inspect.ismodule(item):
            yield from public_callables(item)
        elif inspect.isfunction(item):
            yield item
        elif inspect.isclass(item):
            if "__init__" in vars(item):
                yield item
            yield from (each for name, each in vars(item).items() if inspect.isfunction(each) and name[0] != "_")


@pytest.mark.parametrize("package", PACKAGES)
def test_public_functions_document_their_arguments(package):
    undocumented = [
        f"{item.__qualname__}({name})"
        for item in public_callables(importlib.import_module(package))
        for name in inspect.signature(item).parameters
        if name != "self" and not re.search(rf"^ +{name}: |`{name}`", inspect.getdoc(item) or "", flags=re.MULTILINE)
    ]
    assert not undocumented
