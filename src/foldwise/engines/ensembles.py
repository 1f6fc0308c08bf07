"""Forests and boosting: the largest ensemble is fitted once, and the smaller ones are its first trees."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble

from foldwise.core.arrays import Floats
from foldwise.core.predictions import Predictions
from foldwise.engines import ENSEMBLE
from foldwise.engines.protocol import SharedFitEngine
from foldwise.models.estimators import is_forest
from foldwise.models.estimators.fitting import aligned, aligned_decision, as_lines, positions
from foldwise.models.variants import settings_key

_SIZES = {  # the setting that counts each class's trees
    getattr(ensemble, family + task): "max_iter" if family == "HistGradientBoosting" else "n_estimators"
    for family in ("RandomForest", "ExtraTrees", "GradientBoosting", "HistGradientBoosting")
    for task in ("Classifier", "Regressor")
}
_MOST_ROWS_BINNED = 200_000  # HistGradientBoosting draws a sample of larger tables to place its bins
_MOST_ROWS_UNSTOPPED = 10_000  # and above this, "auto" holds out random rows to stop early
_LEAVES_AT_ONCE = 2**23


class EnsembleEngine(SharedFitEngine):
    name = ENSEMBLE
    estimators = tuple(_SIZES)

    def shared(self, estimator: type[Any], settings: Mapping[str, Any]) -> Hashable:
        return settings_key({**settings, _SIZES[estimator]: None})

    def declines(self, estimator: type[Any], settings: Mapping[str, Any], n_rows: int) -> str | None:
        if settings["random_state"] is not None:
            return None
        if _SIZES[estimator] == "max_iter":
            stopping = settings["early_stopping"]
            stops = n_rows > _MOST_ROWS_UNSTOPPED if stopping == "auto" else stopping
            if not stops and settings["max_features"] == 1 and n_rows <= _MOST_ROWS_BINNED:
                return None
        return "without a random_state, each size would grow different trees"

    def to_fit(self, estimator: type[Any], settings: Sequence[Mapping[str, Any]]) -> int:
        return int(np.argmax([candidate[_SIZES[estimator]] for candidate in settings]))

    def predict(
        self,
        fitted: Any,
        X: Any,
        settings: Sequence[Mapping[str, Any]],
        classes: NDArray[Any] | None,
        *,
        proba: bool,
        decision: bool,
    ) -> Predictions:
        forest = is_forest(fitted)
        sizes = [candidate[_SIZES[type(fitted)]] for candidate in settings]
        if classes is None:
            values = _averages(fitted, X, sizes) if forest else _at(fitted.staged_predict(X), sizes)
            return as_lines([stage.reshape(-1) for stage in values])
        seen = positions(fitted.classes_, classes)
        shares = _averages(fitted, X, sizes) if forest else _at(fitted.staged_predict_proba(X), sizes)
        if not forest and any(map(_has_ties, shares)):
            # Boosting takes its labels from the raw scores, which may differ where probabilities round alike.
            labels = [positions(stage, classes) for stage in _at(fitted.staged_predict(X), sizes)]
        else:
            labels = [seen[stage.argmax(axis=1)] for stage in shares]
        scores = _at(fitted.staged_decision_function(X), sizes) if decision and not forest else []
        decisions = [aligned_decision(stage, seen, len(classes)) for stage in scores]
        return as_lines(
            labels,
            [aligned(stage, seen, len(classes)) for stage in shares] if proba else None,
            [stage for stage in decisions if stage is not None] or None,
        )


def _at(stages: Iterable[NDArray[Any]], sizes: Sequence[int]) -> list[NDArray[Any]]:
    """The stages of the given sizes. A fit that stopped early would have stopped there at any larger size."""
    wanted = set(sizes)
    kept = {}
    for size, stage in enumerate(stages, start=1):
        if size in wanted:
            kept[size] = stage.copy()
    return [kept.get(size, stage) for size in sizes]


def _averages(forest: Any, X: Any, sizes: Sequence[int]) -> list[Floats]:
    """The mean prediction of a forest's first trees, for each of these numbers of trees."""

    def totals(rows: Any) -> Iterator[Floats]:
        total = np.zeros(1)
        for tree, leaves in zip(forest.estimators_, forest.apply(rows).T, strict=True):
            total = total + tree.tree_.value[leaves, 0]
            yield total

    step = max(1, _LEAVES_AT_ONCE // len(forest.estimators_))
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    blocks = [X] if n_rows <= step else (X[start : start + step] for start in range(0, n_rows, step))
    sums = [_at(totals(block), sizes) for block in blocks]
    return [np.concatenate(parts) / size for size, *parts in zip(sizes, *sums, strict=True)]


def _has_ties(shares: Floats) -> bool:
    return int(np.count_nonzero(shares >= shares.max(axis=1, keepdims=True) - 1e-12)) != len(shares)


ENGINES = (EnsembleEngine(),)
