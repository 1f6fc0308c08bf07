"""What to fit: the user's models, the built-in ones, and the candidates that their grids spell out."""

from foldwise.models.builtin import BUILT_INS, default_models
from foldwise.models.candidate import Candidate, final_step, list_candidates
from foldwise.models.model import Model
from foldwise.models.parse import Models, named_models

__all__ = [
    "BUILT_INS",
    "Candidate",
    "Model",
    "Models",
    "default_models",
    "final_step",
    "list_candidates",
    "named_models",
]
