"""Nested validation: how well the whole procedure does, choosing included."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.errors import InputError
from foldwise.inference import Estimate
from foldwise.limits import FITS
from foldwise.predictions import Predictions
from foldwise.selection.choice import Choice, as_chosen, choose
from foldwise.selection.expectation import estimate
from foldwise.selection.trial import Trial, choose_alike


@dataclass(frozen=True)
class Nested:
    """The procedure's score on outer folds that had no part in its choices, and what it chose in each."""

    estimate: Estimate
    wins: dict[str, int]  # per candidate, the most frequent first

    def to_dict(self) -> dict[str, Any]:
        return {**self.estimate.to_dict(), "wins": self.wins}


def validate_nested(trial: Trial, choice: Choice) -> Nested:
    """Repeat the choice inside each training set of the trial's folds, with the same splitter and roles.

    The inner winner needs no refit: the trial already holds its predictions for that outer fold.
    """
    folds, contest = trial.folds, trial.contest
    FITS.check(len(trial.candidates) * folds.n_splits**2, subject="Nested validation")
    if any(block.mass is not None for block in contest.blocks):
        raise InputError("Nested validation needs splits that can be listed; use k-fold or sampled splits.")
    alive = [number for number, failure in enumerate(trial.failures) if failure is None]
    pieces, wins = [], Counter[str]()
    for split in range(folds.n_splits):
        trial.step("nested validation", split, folds.n_splits)
        try:
            inner = trial.again(
                trial.data.take(folds.train(split)), None, [trial.candidates[each] for each in alive]
            )
            chosen = choose_alike(inner, choice)
        except InputError as error:
            raise InputError(f"In the training rows of outer split {split + 1}: {error}") from error
        wins[inner.candidates[chosen.winner].name] += 1
        outer = as_chosen(contest, alive[chosen.winner], chosen.threshold)
        pieces.append(_outputs(outer, folds.layout.span(split)))
    trial.step("nested validation", folds.n_splits, folds.n_splits)

    alone = replace(
        contest, blocks=[_joined(trial, pieces)], simplicity=np.zeros(1, dtype=np.intp), failed=None
    )
    found = estimate(alone, choose(alone, choice.metric), seed=trial.seed)
    about = f"the whole procedure's {choice.metric.title} on {folds.purpose}"
    return Nested(replace(found, method="nested cross-validation", of=about), dict(wins.most_common()))


def _outputs(predictions: Predictions, span: slice) -> tuple[Any, ...]:
    predicted, proba = predictions.predicted, predictions.proba
    ranked = predictions.decision if proba is None else proba
    return tuple(None if each is None else each[:, span].copy() for each in (predicted, proba, ranked))


def _joined(trial: Trial, pieces: list[tuple[Any, ...]]) -> Predictions:
    predicted, proba, ranked = (
        None if any(part is None for part in parts) else np.concatenate(parts, axis=1)
        for parts in zip(*pieces, strict=True)
    )
    assert predicted is not None
    decision = ranked if proba is None else None
    return Predictions(layout=trial.folds.layout, predicted=predicted, proba=proba, decision=decision)
