"""scikit-learn's own tests of the six names, loaded from its wheel and run on ours."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec

import pytest

from foldwise import model_selection

pytestmark = pytest.mark.slow


def with_our_names(name):
    """A private copy of one of its test modules, which imports our names in place of its own."""
    spec = find_spec(f"sklearn.model_selection.tests.{name}")
    module = module_from_spec(spec)
    with pytest.MonkeyPatch.context() as patch:
        for each in model_selection.__all__:
            patch.setattr(f"sklearn.model_selection.{each}", getattr(model_selection, each))
        spec.loader.exec_module(module)
    return module


@pytest.fixture
def global_random_seed():
    return 42


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    """Pickling looks a class up by its module's name."""
    for module in (SEARCH, VALIDATION):
        monkeypatch.setitem(sys.modules, module.__name__, module)


# Its modules import each other; those copies must keep scikit-learn's names.
import_module("sklearn.model_selection.tests.test_validation")
SEARCH, VALIDATION = with_our_names("test_search"), with_our_names("test_validation")
for module in (SEARCH, VALIDATION):
    for name, value in vars(module).items():
        if name.startswith("test_") or type(value).__name__ == "FixtureFunctionDefinition":
            assert name not in globals()
            globals()[name] = value


def test_the_names_are_ours():
    for name in model_selection.__all__:
        assert getattr(SEARCH if name.endswith("CV") else VALIDATION, name) is getattr(model_selection, name)
