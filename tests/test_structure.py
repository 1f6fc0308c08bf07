"""Rules that keep the source easy to find one's way in."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import sklearn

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
    assert "foldwise.geometry.shapes" in graph["foldwise.maps.domain"]
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)  # a CycleError lists the cycle


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, tree in MODULES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    assert homes["Folds"] == ["foldwise.core.folds"]
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def private_names(tree):
    """Names with one leading underscore that a module takes from elsewhere, as code or as text."""
    own, used = set(), set()
    pieces = {piece for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for piece in node.values}
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                own.add(name)
            case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
                own.add(name)
            case ast.Attribute(attr=name):
                used.add(name)
            case ast.Constant(value=str(text)) if node not in pieces and re.fullmatch(r"[\w.]+", text):
                used.update(text.split("."))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            paths = (f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names)
            used.update(part for path in paths for part in path.split("."))
    return {name for name in used - own if re.match(r"_[A-Za-z]", name)}


@pytest.mark.slow
def test_scikit_learns_private_names_are_in_one_module():
    source = (path for path in Path(sklearn.__file__).parent.rglob("*.py") if "tests" not in path.parts)
    theirs = {name for path in source for name in re.findall(r"\b_\w+", path.read_text(encoding="utf-8"))}
    found = {module: names for module, tree in MODULES.items() if (names := private_names(tree) & theirs)}
    assert {"_fit_X", "_param_validation", "_safe_indexing"} <= found.pop(
        "foldwise.models.estimators.private_names"
    )
    assert found == {}


@pytest.mark.parametrize(
    "code",
    ["from sklearn.utils._x import y", "from sklearn.utils import _x", "import sklearn._x", "fitted._x",
     "self._x()", "getattr(fitted, '_x')", "fitted._x = 1"],
)  # fmt: skip
def test_a_private_name_is_noticed(code):
    assert private_names(ast.parse(code)) == {"_x"}
