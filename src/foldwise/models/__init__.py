"""What to fit: the user's models, the built-in ones, and the candidates that their grids spell out."""

from foldwise.models.blend import BLEND, Blend, as_blend, candidate_from_recipe
from foldwise.models.builtin import built_in, built_ins
from foldwise.models.candidate import Candidate, FittedCandidate
from foldwise.models.coefficients import Equation
from foldwise.models.defaults import default_models, ready_to_compare
from foldwise.models.grids import beyond_grid, check_neighbours, list_candidates, unordered_settings
from foldwise.models.model import Model
from foldwise.models.parse import Models, named_models
from foldwise.models.target import are_counts, natural_floor

__all__ = [
    "BLEND",
    "Blend",
    "Candidate",
    "Equation",
    "FittedCandidate",
    "Model",
    "Models",
    "are_counts",
    "as_blend",
    "beyond_grid",
    "built_in",
    "built_ins",
    "candidate_from_recipe",
    "check_neighbours",
    "default_models",
    "list_candidates",
    "named_models",
    "natural_floor",
    "ready_to_compare",
    "unordered_settings",
]
