"""Predicts new rows. For many, the neighbours' engine finds the estimator's own answers sooner."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.data import Data
from foldwise.core.folds import Folds, Layout
from foldwise.core.predictions import Predictions
from foldwise.engines.protocol import Batch, DeclinedError, Problem
from foldwise.models import FittedCandidate, estimators
from foldwise.models.estimators import fitting, private_names
from foldwise.running.problems import as_matrix

MANY_ROWS = 2_000


def predict(fitted: FittedCandidate, data: Data) -> Predictions:
    """The fitted candidate's predictions for the rows, as `fitted.predict(data)` gives them."""
    return fitted.predict(data, _by_engine if len(data) >= MANY_ROWS else fitting.predict)


def _by_engine(fitted: Any, X: Any, classes: NDArray[Any] | None, roles: fitting.RoleValues) -> Predictions:
    *transformers, (_, final) = estimators.steps(fitted, estimators.is_plain_pipeline)
    for _, transformer in transformers:
        X = transformer.transform(X)
    try:
        return _search(final, X, classes)
    except DeclinedError:
        return fitting.predict(final, X, classes, roles)


def _search(final: Any, X: Any, classes: NDArray[Any] | None) -> Predictions:
    """Run the neighbours' engine on a split that trains on the estimator's rows and holds out X."""
    held = private_names.rows_held(final) if estimators.counts_neighbours(final) else None
    if held is None:
        raise DeclinedError("it holds no rows to search")
    from foldwise.engines.neighbours.engine import NeighboursEngine  # only this model should pay to import it

    engine = NeighboursEngine()
    if type(final) not in engine.estimators:
        raise DeclinedError("the engine doesn't know its class")
    known, known_integers = as_matrix(held[0])
    new, new_integers = as_matrix(X)
    y = held[1] if classes is None else fitting.positions(final.classes_, classes)[held[1]]
    if y.ndim != 1 or (classes is None and y.dtype != np.float64) or known.shape[1] != new.shape[1]:
        raise DeclinedError("the target or the columns are unusual")
    if classes is not None and not np.array_equal(classes, np.sort(classes)):
        raise DeclinedError("drawn votes would go to another class")
    n_rows = len(known) + len(new)
    n_classes = 0 if classes is None else len(classes)
    folds = Folds(scheme="new rows", n_rows=n_rows, held_out=Layout.of([np.arange(len(known), n_rows)]))
    problem = Problem(
        X=np.concatenate([known, new]),
        y=np.pad(y, (0, len(new))),
        folds=folds,
        n_classes=n_classes,
        integers=known_integers or new_integers,
    )
    settings = estimators.settings_of(final, deep=False)
    out = Predictions(
        layout=Layout.of([np.arange(len(new))]),
        predicted=np.zeros((1, len(new)), dtype=y.dtype),
        proba=np.zeros((1, len(new), n_classes)) if n_classes else None,
    )
    batch = Batch(estimator=type(final), settings=[settings])
    if engine.declines(type(final), settings, problem) or engine.run(
        batch, problem, out, lambda splits: None
    ):
        raise DeclinedError("the engine left it to the estimator")
    return out
