"""What to fit: the user's models, the built-in ones, and the candidates that their grids spell out."""

from foldwise.models.builtin import BUILT_INS, default_models
from foldwise.models.candidate import Candidate, FittedCandidate
from foldwise.models.coefficients import Equation
from foldwise.models.grids import beyond_grid, check_neighbours, list_candidates, unordered_settings
from foldwise.models.model import Model
from foldwise.models.parse import Models, named_models

__all__ = [
    "BUILT_INS",
    "Candidate",
    "Equation",
    "FittedCandidate",
    "Model",
    "Models",
    "beyond_grid",
    "check_neighbours",
    "default_models",
    "list_candidates",
    "named_models",
    "unordered_settings",
]
