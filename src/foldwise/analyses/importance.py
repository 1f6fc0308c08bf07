"""Permutation importance: how much worse held-out rows score when a predictor or a cluster is shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise import running
from foldwise.analyses.clusters import Cluster
from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.folds import Layout
from foldwise.core.predictions import Predictions
from foldwise.metrics import score
from foldwise.models import FittedCandidate
from foldwise.results.result import ImportanceDict
from foldwise.selection.choice import Choice
from foldwise.selection.threshold import apply_threshold

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Importance:
    """The rise in the loss, with its sd over the splits."""

    feature: str
    value: float
    sd: float | None
    is_role: bool = False  # time, coords or groups, and no column of the predictors
    cluster: str | None = None  # the leader of those that it was shuffled with, which all have one value

    def to_dict(self) -> ImportanceDict:
        entry = ImportanceDict(feature=self.feature, value=self.value, sd=self.sd)
        return entry if self.cluster is None else {**entry, "cluster": self.cluster}


def predict_shuffled(
    fitted: FittedCandidate,
    data: Data,
    train: Ints,
    rows: Ints,
    clusters: Sequence[Cluster],
    shuffles: int,
    rng: np.random.Generator,
) -> Predictions:
    """One line for the rows as they are, then `shuffles` lines for each cluster, and each role that it reads.

    Values are drawn from all rows, not the fold's own: a fold that is one site or one period may hold a
    single value of a predictor, which shuffling within it would leave in place. A category that the `train`
    rows lack stays: the model got nothing from it, so there is nothing to take away.
    """
    position = {name: at for at, name in enumerate(data.features)}
    by_cluster = [np.array([position[name] for name in cluster]) for cluster in clusters]
    inputs: list[Ints | str] = [*by_cluster, *sorted(fitted.candidate.term_roles)]
    categories = (at for name, at in position.items() if name in data.levels)
    unseen = {
        at: ~(np.isin(data.X[rows, at], data.X[train, at]) | np.isnan(data.X[rows, at])) for at in categories
    }
    columns = [None, *(shuffled for shuffled in inputs for _ in range(shuffles))]
    parts, step = [], max(1, _CELLS_AT_ONCE // max(1, len(rows) * len(data.features)))
    for start in range(0, len(columns), step):
        some = columns[start : start + step]
        copies = data.take(np.tile(rows, len(some)))
        for first, column in zip(range(0, len(copies), len(rows)), some, strict=True):
            if isinstance(column, str):
                drawn = getattr(data, column)[rng.integers(len(data), size=len(rows))]
                getattr(copies, column)[first : first + len(rows)] = drawn
            elif column is not None:
                drawn = data.X[np.ix_(rng.integers(len(data), size=len(rows)), column)]
                copies.X[first : first + len(rows), column] = drawn
        for at, kept in unseen.items():
            np.copyto(copies.X[:, at], np.tile(data.X[rows, at], len(some)), where=np.tile(kept, len(some)))
        parts.append(running.predict(fitted, copies))
    flat = Predictions.join(parts, Layout.of([rows]))
    shape = (len(columns), len(rows))
    return replace(
        flat, **{name: array.reshape(*shape, *array.shape[2:]) for name, array in flat.arrays.items()}
    )


def importance(
    choice: Choice, shuffled: Predictions, clusters: Sequence[Cluster], shuffles: int
) -> list[Importance]:
    """Permutation importances from the lines of `predict_shuffled`, the greatest first."""
    metric, data = choice.metric, choice.held_out.data
    inputs = [*clusters, *((_name_of(role, data),) for role in sorted(choice.candidate.term_roles))]
    scores = score(metric, data, apply_threshold(data, shuffled, choice.threshold))
    if np.isnan(scores.score).any():
        return []

    def rise(values: Floats) -> Floats:
        losses = np.where(np.isnan(values), np.nan, metric.loss(values))
        by_shuffle = (losses[1:] - losses[0]).reshape(len(inputs), shuffles, *values.shape[1:])
        return np.asarray(by_shuffle.mean(axis=1))

    by_split = rise(scores.per_split[:, ~np.isnan(scores.per_split).any(axis=0)])
    importances = [
        Importance(
            name,
            float(value),
            float(split_values.std(ddof=1)) if len(split_values) > 1 else None,
            is_role=at >= len(clusters),
            cluster=names[0] if len(names) > 1 else None,
        )
        for at, (names, value, split_values) in enumerate(
            zip(inputs, rise(scores.score), by_split, strict=True)
        )
        for name in names
    ]
    return sorted(importances, key=lambda entry: -entry.value)


def _name_of(role: str, data: Data) -> str:
    return data.group_term.name if role == "groups" and data.group_term is not None else role
