"""The rules of docs/architecture.md that `lint-imports` cannot check."""

import ast
from collections import defaultdict
from pathlib import Path

import spectralgcn as sg

PACKAGE = Path(sg.__file__).parent
TREES = {
    path.relative_to(PACKAGE): ast.parse(path.read_text(encoding="utf-8"))
    for path in PACKAGE.rglob("*.py")
}
OF_NAMED_TUPLES = {"_replace", "_asdict"}


def package_of(path):
    return path.parts[:2] if path.parts[0] == "_core" else path.parts[:1]


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


def is_own(value):
    is_super = isinstance(value, ast.Call) and getattr(value.func, "id", "") == "super"
    return is_super or getattr(value, "id", "") in ("self", "cls")


def defined_names(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.Attribute) and is_own(node.value):
            yield node.attr
        elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            yield node.target.id


def test_no_package_reads_a_private_attribute_of_another():
    owners = defaultdict(set)
    for path, tree in TREES.items():
        for name in filter(is_private, defined_names(tree)):
            owners[name].add(package_of(path))
    reads = [
        f"{path}:{node.lineno} {node.attr}"
        for path, tree in TREES.items()
        if path.parts[0] != "_stored"
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and not is_own(node.value)
        if node.attr in owners.keys() - OF_NAMED_TUPLES
        and package_of(path) not in owners[node.attr]
    ]
    assert reads == []


def test_no_module_imports_a_private_name():
    imports = [
        f"{path}:{node.lineno} {alias.name}"
        for path, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("spectralgcn")
        for alias in node.names
        if is_private(alias.name)
        if not list(PACKAGE.parent.joinpath(*node.module.split(".")).glob(f"{alias.name}*"))
    ]
    assert imports == []


def test_only_pygs_layers_share_a_name_with_another_class():
    places = defaultdict(list)
    for path, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not is_private(node.name):
                places[node.name].append(str(path))
    shared = {name: paths for name, paths in places.items() if len(paths) > 1}
    assert sorted(shared) == ["ChebConv", "GCNConv"], shared
