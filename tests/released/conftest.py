import pytest

from foldwise.models.builtin.parts import trees
from foldwise.selection.procedure import Procedure
from foldwise.workflow import planning


@pytest.fixture
def released_defaults(monkeypatch):
    """The default comparison of c585643, which had no extra trees and chose as a named list does."""
    monkeypatch.setattr(trees, "suits_extra_trees", lambda data: False)
    monkeypatch.setattr(planning, "Procedure", lambda **parts: Procedure(**parts | {"is_default": False}))
