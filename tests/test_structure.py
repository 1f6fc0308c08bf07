"""Two rules that keep the source easy to find one's way in."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "src"
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in SOURCE.rglob("*.py")
}


def imported(tree):
    """Every module that is imported anywhere in the tree, inside functions and for type checking too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in MODULES else node.module


def test_no_module_imports_itself_through_others():
    """import-linter's contract compares siblings, and so misses a cycle through a package's __init__.py."""
    graph = {name: set(imported(tree)) & MODULES.keys() for name, tree in MODULES.items()}
    assert "foldwise.geometry.shapes" in graph["foldwise.geometry.domain"]
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)  # a CycleError lists the cycle


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, tree in MODULES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    assert homes["Folds"] == ["foldwise.folds"]
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
