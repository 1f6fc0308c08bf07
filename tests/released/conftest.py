import pytest

from foldwise.models.builtin.parts import trees
from foldwise.prediction import calibration_rows
from foldwise.selection.procedure import Procedure
from foldwise.workflow import planning


@pytest.fixture
def released_defaults(monkeypatch):
    """The default comparison of c585643, which had no extra trees and chose as a named list does.

    Its prediction intervals knew nothing of the distance to the nearest training row.
    """
    monkeypatch.setattr(calibration_rows, "_isolation", lambda *arguments: None)
    monkeypatch.setattr(trees, "suits_extra_trees", lambda data: False)
    monkeypatch.setattr(planning, "Procedure", lambda **parts: Procedure(**parts | {"is_default": False}))
