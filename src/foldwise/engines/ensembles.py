"""Forests and boosting: the largest ensemble is fitted once, and the smaller ones are its first trees.

It reads real fitted estimators, so unlike the engines of `protocol` it takes any input that they take.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Floats
from foldwise.models.fitting import Answer, aligned, aligned_decision, positions

NAME = "ensemble"
_FORESTS = ("RandomForest", "ExtraTrees")
_SIZES = {
    **dict.fromkeys((*_FORESTS, "GradientBoosting"), "n_estimators"),
    "HistGradientBoosting": "max_iter",
}
_MOST_ROWS_BINNED = 200_000  # HistGradientBoosting draws a sample of larger tables to place its bins
_MOST_ROWS_UNSTOPPED = 10_000  # and above this, "auto" holds out random rows to stop early
_LEAVES_AT_ONCE = 2**23


def size_setting(estimator: type[Any]) -> str | None:
    """The setting that counts this exact class's trees, or None if it isn't a known ensemble."""
    return _SIZES.get(_family(estimator))


def is_forest(estimator: type[Any]) -> bool:
    return _family(estimator) in _FORESTS


def declines(estimator: type[Any], settings: Mapping[str, Any], n_rows: int) -> str | None:
    """Why a smaller fit might not be the start of a larger one."""
    if settings["random_state"] is not None:
        return None
    if _family(estimator) == "HistGradientBoosting":
        stopping = settings["early_stopping"]
        stops = n_rows > _MOST_ROWS_UNSTOPPED if stopping == "auto" else stopping
        if not stops and settings["max_features"] == 1 and n_rows <= _MOST_ROWS_BINNED:
            return None
    return "without a random_state, each size would grow different trees"


def predict(
    fitted: Any, X: Any, sizes: Sequence[int], classes: NDArray[Any] | None, *, proba: bool, decision: bool
) -> list[Answer]:
    """What fits of each of `sizes` would predict, given a fit of the largest."""
    forest = is_forest(type(fitted))
    if classes is None:
        values = _averages(fitted, X, sizes) if forest else _at(fitted.staged_predict(X), sizes)
        return [Answer(each.reshape(-1)) for each in values]
    seen = positions(fitted.classes_, classes)
    shares = _averages(fitted, X, sizes) if forest else _at(fitted.staged_predict_proba(X), sizes)
    if not forest and any(map(_has_draws, shares)):
        # Boosting takes its labels from the raw scores, which may differ where probabilities round alike.
        labels = [positions(each, classes) for each in _at(fitted.staged_predict(X), sizes)]
    else:
        labels = [seen[each.argmax(axis=1)] for each in shares]
    answers = [
        Answer(predicted, aligned(each, seen, len(classes)) if proba else None)
        for predicted, each in zip(labels, shares, strict=True)
    ]
    if forest or not decision:
        return answers
    return [
        answer._replace(decision=aligned_decision(each, seen, len(classes)))
        for answer, each in zip(answers, _at(fitted.staged_decision_function(X), sizes), strict=True)
    ]


def _family(estimator: type[Any]) -> str:
    if not estimator.__module__.startswith("sklearn.ensemble._"):
        return ""
    return estimator.__name__.removesuffix("Classifier").removesuffix("Regressor")


def _at(stages: Iterable[NDArray[Any]], sizes: Sequence[int]) -> list[NDArray[Any]]:
    """The stages of the given sizes. A fit that stopped early would have stopped there at any larger size."""
    wanted, kept = set(sizes), {}
    for size, stage in enumerate(stages, start=1):
        if size in wanted:
            kept[size] = stage.copy()
    return [kept.get(size, stage) for size in sizes]


def _averages(forest: Any, X: Any, sizes: Sequence[int]) -> list[Floats]:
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


def _has_draws(shares: Floats) -> bool:
    return int(np.count_nonzero(shares >= shares.max(axis=1, keepdims=True) - 1e-12)) != len(shares)
