"""The learning curve: would more rows help?"""

from dataclasses import dataclass

import numpy as np

from foldwise.analyses.inspection import most_scored
from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.folds import Folds, Layout
from foldwise.core.streams import Stream
from foldwise.metrics import score
from foldwise.results.result import LearningPointDict
from foldwise.selection.choice import Choice
from foldwise.selection.procedure import Procedure

SHARES = (0.1, 0.2, 0.4, 0.7, 1.0)
_MOST_ROWS_UNASKED, _MOST_CELLS_UNASKED = 5_000, 500_000


@dataclass(frozen=True)
class LearningPoint:
    """The chosen candidate's scores when it is given this many training rows, on average."""

    rows: int
    train: float | None
    validation: float
    sd: float | None  # of the validation score over the splits

    def to_dict(self) -> LearningPointDict:
        return {"rows": self.rows, "train": self.train, "validation": self.validation, "sd": self.sd}


def is_affordable(choice: Choice) -> bool:
    """Whether a result has a curve without being asked."""
    data = choice.held_out.data
    if data.ahead is not None:  # fewer forecasts would still have the whole past to start from
        return False
    width = sum(len(data.levels[name]) if name in data.levels else 1 for name in choice.candidate.features)
    return choice.is_quick and len(data) <= _MOST_ROWS_UNASKED and len(data) * width <= _MOST_CELLS_UNASKED


def learning_curve(procedure: Procedure, choice: Choice, folds: Folds) -> list[LearningPoint]:
    """Train on growing parts of each training set. Sizes too small to fit are left out."""
    data, rng = choice.held_out.data, Stream.LEARNING_CURVE.generator(procedure.seed)
    orders = [_arrival_order(data, train, rng) for train, _ in folds]
    points: dict[int, LearningPoint] = {}
    for step in procedure.with_progress("learning curve", len(SHARES)):
        sets = [_first(data, order, SHARES[step]) for order in orders]
        scored = [rows[:: -(-len(rows) // most_scored(choice.candidate))] for rows in sets]
        # Each split predicts its validation rows and then its own training rows, from one fit.
        both = Layout.of(np.concatenate([folds.validation(split), rows]) for split, rows in enumerate(scored))
        part = folds.with_splits(both, sets.__getitem__)
        if (predictions := procedure.refit(choice, data, part)) is None:
            continue
        validating = both.leading(folds.layout)
        validation = score(choice.metric, data, predictions.at(validating, folds.layout))
        train = score(
            choice.metric, data, predictions.at(~validating, Layout.of(scored, folds.layout.repeat))
        )
        size = round(np.mean([len(rows) for rows in sets]))
        if not np.isnan(validation.score[0]):
            points[size] = LearningPoint(
                size, _known(train.score), float(validation.score[0]), _known(validation.sd)
            )
    return list(points.values())


def _arrival_order(data: Data, train: Ints, rng: np.random.Generator) -> Ints:
    """The order in which rows join: the latest dates first, or whole groups, or the classes in proportion."""
    if data.time is not None:
        return train[np.argsort(data.time[train], kind="stable")[::-1]]
    if data.whole_groups is not None:
        return train[
            np.argsort(rng.permutation(data.whole_groups.max() + 1)[data.whole_groups[train]], kind="stable")
        ]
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
    if data.whole_groups is not None and data.time is None:
        rows = order[np.isin(data.whole_groups[order], data.whole_groups[rows])]
    return np.sort(rows)


def _known(values: Floats) -> float | None:
    return None if np.isnan(values[0]) else float(values[0])
