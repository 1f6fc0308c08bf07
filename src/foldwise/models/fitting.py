"""Copying, fitting and asking one estimator. This defines the right answer, which engines give sooner."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Floats, Ints
from foldwise.models.estimators import is_forest, weight_key

NEVER_SEEN = np.finfo(np.float64).min  # the decision value of a class that the training rows lack


class Answer(NamedTuple):
    """The arrays of `Predictions`, without a layout."""

    predicted: NDArray[Any]
    proba: Floats | None = None
    decision: Floats | None = None


def derived_seed(seed: int, key: str) -> int:
    """The seed for a `random_state`. Candidates and splits share it, so luck doesn't tell them apart."""
    return crc32(f"{seed}:{key}".encode()) >> 1


def build(template: Any, params: Mapping[str, Any], seed: int | None, *, path: str = "") -> Any:
    """An unfitted copy with `params` set and every part seeded; `path` is its place in a pipeline."""
    from sklearn.base import clone

    estimator = clone(template, safe=False)
    if params:
        estimator = estimator.set_params(**clone(dict(params), safe=False))
    if seed is None or not hasattr(estimator, "get_params"):
        return estimator
    seeds = {}
    for key, value in estimator.get_params().items():
        if value is None and key.rpartition("__")[2] == "random_state":
            seeds[key] = derived_seed(seed, path + key)
        elif hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
            value.random_state = derived_seed(seed, path + key)  # an inner splitter has no set_params
    return estimator.set_params(**seeds) if seeds else estimator


def fit(estimator: Any, X: Any, y: Any, weights: Floats | None) -> Any:
    from sklearn import config_context

    key = None if weights is None else weight_key(estimator)
    if key is None:
        estimator.fit(X, y)
    else:
        with config_context(enable_metadata_routing=False):  # the weights' route is stated outright
            estimator.fit(X, y, **{key: weights})
    return estimator


def predict(
    fitted: Any, X: Any, classes: NDArray[Any] | None, *, proba: bool = True, decision: bool = False
) -> Answer:
    """What a fitted estimator says of some rows, with one column for each of `classes`.

    Decision values are given if asked for, and in place of probabilities that the estimator lacks.
    """
    if classes is None:
        return Answer(_one_per_row(fitted.predict(X), X).astype(np.float64, copy=False))
    seen = positions(getattr(fitted, "classes_", classes), classes)
    shares = values = None
    if proba and hasattr(fitted, "predict_proba"):
        shares = aligned(fitted.predict_proba(X), seen, len(classes))
        if is_forest(fitted):  # its `predict` would only find these shares again
            return Answer(shares.argmax(axis=1), shares)
    if (decision or (proba and shares is None)) and hasattr(fitted, "decision_function"):
        pairs = len(seen) > 2 and _scores_pairs(fitted)
        values = None if pairs else aligned_decision(fitted.decision_function(X), seen, len(classes))
    return Answer(positions(_one_per_row(fitted.predict(X), X), classes), shares, values)


def positions(labels: Any, classes: NDArray[Any]) -> Ints:
    """Where each label is among the sorted classes."""
    labels = np.asarray(labels)
    found: Ints = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    strange = classes[found] != labels
    if strange.any():
        raise ValueError(f"it gave {labels[strange].tolist()[0]!r}, which is not one of the classes")
    return found


def aligned(values: Any, seen: Ints, n_classes: int, fill: float = 0.0) -> Floats:
    """Spread the columns for the classes that a fit saw over the columns for all classes."""
    values = np.asarray(values)
    spread = np.full((len(values), n_classes), fill)
    # Boosting on one class gives two columns, the second of them empty.
    spread[:, seen] = values[:, :1] if len(seen) == 1 else values
    return spread


def aligned_decision(values: Any, seen: Ints, n_classes: int) -> Floats | None:
    """A column for each class, even of two; None if the values are not for classes."""
    values = np.asarray(values).reshape(len(values), -1)
    if values.shape[1] == 1:
        values = np.hstack([-values, values])
    return aligned(values, seen, n_classes, NEVER_SEEN) if values.shape[1] == len(seen) else None


def _one_per_row(predicted: Any, X: Any) -> NDArray[Any]:
    values, n_rows = np.asarray(predicted), X.shape[0] if hasattr(X, "shape") else len(X)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"it gave predictions of shape {values.shape} for {n_rows:,} rows")
    return values.reshape(n_rows)


def _scores_pairs(fitted: Any) -> bool:
    """Whether the decision values are for pairs of classes, which three classes have three of."""
    settings = fitted.get_params() if hasattr(fitted, "get_params") else {}
    return any(key.endswith("decision_function_shape") and value == "ovo" for key, value in settings.items())


def reason_of(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")
