"""Two questions about the amount of data: would more help, and how far can one holdout be trusted?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise import splitters
from foldwise.arrays import Floats, Ints
from foldwise.data import Data
from foldwise.errors import InputError
from foldwise.folds import Folds, Layout
from foldwise.metrics import score
from foldwise.selection.choice import Choice
from foldwise.selection.inspection import most_scored
from foldwise.selection.trial import Trial, headline, winner_on
from foldwise.streams import Stream

SHARES = (0.1, 0.2, 0.4, 0.7, 1.0)


@dataclass(frozen=True)
class LearningPoint:
    """The chosen candidate's scores when it is given this many training rows, on average."""

    rows: int
    train: float | None
    validation: float
    sd: float | None  # of the validation score over the splits


@dataclass(frozen=True, eq=False)
class Spread:
    """The chosen candidate's score under many random splits of the same rows."""

    holdout: Floats
    kfold: Floats

    def to_dict(self) -> dict[str, Any]:
        return {
            name: {"mean": float(each.mean()), "sd": float(each.std(ddof=1)), "scores": each.tolist()}
            for name, each in vars(self).items()
        }

    def __repr__(self) -> str:
        return (
            f"<Over {len(self.holdout)} seeds the score has an sd of {self.holdout.std(ddof=1):.2g} with one "
            f"holdout and {self.kfold.std(ddof=1):.2g} with k-fold>"
        )


def learning_curve(trial: Trial, choice: Choice, folds: Folds) -> list[LearningPoint]:
    """Train on growing parts of each training set. Sizes too small to fit are left out."""
    data, rng = trial.data, Stream.LEARNING_CURVE.generator(trial.seed)
    orders = [_arrival_order(data, train, rng) for train, _ in folds]
    points: dict[int, LearningPoint] = {}
    for number, share in enumerate(SHARES):
        trial.step("learning curve", number, len(SHARES))
        sets = [_first(data, order, share) for order in orders]
        scored = [rows[:: -(-len(rows) // most_scored(trial.candidates[choice.winner]))] for rows in sets]
        # Each split predicts its validation rows and then its own training rows, from one fit.
        both = Layout.of(np.concatenate([folds.validation(split), rows]) for split, rows in enumerate(scored))
        part = folds.with_splits(both, sets.__getitem__)
        if (predictions := winner_on(trial, choice, data, part)) is None:
            continue
        validating = (
            np.arange(len(both.rows)) - both.offsets[both.split] < np.diff(folds.layout.offsets)[both.split]
        )
        validation = score(choice.metric, data, predictions.at(validating, folds.layout))
        train = score(
            choice.metric, data, predictions.at(~validating, Layout.of(scored, folds.layout.repeat))
        )
        size = round(np.mean([len(rows) for rows in sets]))
        if not np.isnan(validation.score[0]):
            points[size] = LearningPoint(
                size, _known(train.score), float(validation.score[0]), _known(validation.sd)
            )
    trial.step("learning curve", len(SHARES), len(SHARES))
    return list(points.values())


def holdout_spread(trial: Trial, choice: Choice, repeats: int) -> Spread:
    data = trial.data
    if repeats < 2:
        raise InputError(f"A spread needs at least 2 repeats, not {repeats}; try 30.")
    if data.time is not None or data.coords is not None:
        raise InputError(
            "Random splits don't suit rows with time or coordinates; use the estimate's interval."
        )
    scores = np.empty((2, repeats))
    for number in range(repeats):
        trial.step("random splits", number, repeats)
        for line, cv in zip(scores, (splitters.Holdout(), None), strict=True):
            folds = splitters.make_folds(splitters.as_splitter(cv), data, seed=trial.seed + number)
            line[number] = headline(choice.metric, data, winner_on(trial, choice, data, folds))
    trial.step("random splits", repeats, repeats)
    return Spread(*scores)


def _arrival_order(data: Data, train: Ints, rng: np.random.Generator) -> Ints:
    """The order in which rows join: the latest dates first, or whole groups, or the classes in proportion."""
    if data.time is not None:
        return train[np.argsort(data.time[train], kind="stable")[::-1]]
    if data.groups is not None:
        return train[np.argsort(rng.permutation(data.groups.max() + 1)[data.groups[train]], kind="stable")]
    train = rng.permutation(train)
    if not data.classes:
        return train
    turn = np.empty(len(train))
    for label in range(len(data.classes)):
        members = data.y[train] == label
        turn[members] = np.linspace(0, 1, members.sum(), endpoint=False)
    return train[np.argsort(turn, kind="stable")]


def _first(data: Data, order: Ints, share: float) -> Ints:
    rows = order[: max(2, round(share * len(order)))]
    if data.groups is not None and data.time is None:
        rows = order[np.isin(data.groups[order], data.groups[rows])]
    return np.sort(rows)


def _known(values: Floats) -> float | None:
    return None if np.isnan(values[0]) else float(values[0])
