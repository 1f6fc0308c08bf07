"""Nested validation: how well the whole procedure does, choosing included."""

from collections import Counter
from dataclasses import dataclass, replace

from foldwise.core.errors import InputError
from foldwise.core.folds import Layout
from foldwise.core.limits import FITS
from foldwise.core.predictions import Predictions
from foldwise.inference import Estimate
from foldwise.results.result import NestedDict
from foldwise.selection.choice import Choice, choose
from foldwise.selection.estimate import estimate
from foldwise.selection.held_out import HeldOut
from foldwise.selection.procedure import Procedure


@dataclass(frozen=True)
class Nested:
    """The procedure's score on outer folds that had no part in its choices, and what it chose in each."""

    estimate: Estimate
    wins: dict[str, int]  # per candidate, the most frequent first

    def to_dict(self) -> NestedDict:
        return {**self.estimate.to_dict(), "wins": self.wins}


def validate_nested(procedure: Procedure, choice: Choice) -> Nested:
    """Repeat the whole procedure inside each training set, and pool its winners' outer predictions."""
    outer, folds = choice.held_out, choice.held_out.folds
    FITS.check(len(outer) * folds.n_splits**2, subject="Nested validation")
    if any(block.mass is not None for block in outer.blocks):
        raise InputError("Nested validation needs splits that can be listed; use k-fold or sampled splits.")
    parts, wins = [], Counter[str]()
    for split in procedure.with_progress("nested validation", folds.n_splits):
        try:
            name, predictions = _outer_split(procedure, outer, split)
        except InputError as error:
            raise InputError(f"In the training rows of outer split {split + 1}: {error}") from error
        wins[name] += 1
        parts.append(predictions)
    pooled = outer.with_only(Predictions.join(parts, folds.layout))
    pooled_estimate = estimate(choose(pooled, choice.metric), seed=procedure.seed)
    about = f"the whole procedure's {choice.metric.title} on {folds.purpose}"
    return Nested(
        replace(pooled_estimate, method="nested cross-validation", of=about), dict(wins.most_common())
    )


def _outer_split(procedure: Procedure, outer: HeldOut, split: int) -> tuple[str, Predictions]:
    """The inner winner and its predictions. One that fails out here gives way to the next best."""
    train, validation = outer.folds.train(split), outer.folds.validation(split)
    inner = procedure.repeat(outer.data.take(train))
    one_split = outer.folds.with_splits(Layout.of([validation]), [train].__getitem__)
    while True:
        choice = procedure.choose(inner)
        if (predictions := procedure.refit(choice, outer.data, one_split)) is not None:
            return choice.candidate.name, predictions
        inner = replace(inner, failures={**inner.failures, choice.winner: "it failed on the outer split"})
