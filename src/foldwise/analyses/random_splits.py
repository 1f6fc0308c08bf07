"""The chosen candidate on random splits: with the roles ignored, or over many seeds."""

import numpy as np

from foldwise import splitters
from foldwise.core.arrays import Floats
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.core.question import Question
from foldwise.selection.choice import Choice
from foldwise.selection.procedure import Procedure


def score_on_random_folds(procedure: Procedure, choice: Choice) -> float | None:
    """What it scores on the same held-out rows when the roles are ignored; None if they are so already."""
    data = choice.held_out.data
    if not data.structured or choice.held_out.folds.question == Question(groups="same"):
        return None
    if data.ahead is not None:  # they would train on other forecasts of the very rows that they hold out
        return None
    folds = splitters.random_counterpart(data, procedure.seed)
    if len(never := choice.held_out.folds.never_validated):  # such as a forecast's first period
        pairs = [(train, np.setdiff1d(held_out, never)) for train, held_out in folds]
        folds = Folds.from_pairs((pair for pair in pairs if len(pair[1])), len(data), scheme=folds.scheme)
    return procedure.rescore(choice, data, folds)


def holdout_spread(procedure: Procedure, choice: Choice, repeats: int) -> Floats:
    """The chosen candidate's score for each seed: a line for one holdout, and a line for k-fold."""
    data = choice.held_out.data
    if repeats < 2:
        raise InputError(f"A spread needs at least 2 repeats, not {repeats}; try 30.")
    if data.time is not None or data.coords is not None:
        raise InputError(
            "Random splits don't suit rows with time or coordinates; use the estimate's interval."
        )
    scores = np.empty((2, repeats))
    for repeat in procedure.with_progress("random splits", repeats):
        for line, splitter in zip(scores, (splitters.Holdout(), splitters.as_splitter(None)), strict=True):
            folds = splitters.make_folds(splitter, data, seed=procedure.seed + repeat)
            line[repeat] = procedure.rescore(choice, data, folds)
    return scores
