from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

from foldwise.core.predictions import Predictions
from foldwise.engines.neighbours import ENGINES
from foldwise.engines.protocol import Batch


def make_batch(problem, grid, columns=None):
    estimator = KNeighborsClassifier if problem.n_classes else KNeighborsRegressor
    defaults = estimator().get_params()
    return Batch(estimator=estimator, settings=[defaults | params for params in grid], columns=columns)


def blank(batch, problem, proba):
    layout = problem.folds.layout
    shape = (len(batch.settings), len(layout.rows))
    return Predictions(
        layout=layout,
        predicted=np.full(shape, -1) if problem.n_classes else np.full(shape, np.nan),
        proba=np.full((*shape, problem.n_classes), np.nan) if proba and problem.n_classes else None,
    )


def run_engine(batch, problem, proba=True):
    (engine,) = ENGINES
    assert not any(engine.declines(batch.estimator, settings, problem) for settings in batch.settings)
    out, finished = blank(batch, problem, proba), []
    handbacks = engine.run(batch, problem, out, finished.append)
    assert sum(finished) == problem.folds.n_splits
    return out, {(each.candidate, each.split) for each in handbacks}


def run_scikit_learn(batch, problem):
    """A plain loop. Returns the predictions, and the fits that have too few rows."""
    out, too_few, scaling = blank(batch, problem, True), set(), problem.scaling
    for split, (train, validation) in enumerate(problem.folds):
        span, seen = out.layout.span(split), None
        for candidate, settings in enumerate(batch.settings):
            if settings["n_neighbors"] > len(train):
                too_few.add((candidate, split))
                continue
            if seen is None or batch.columns is not None:
                X = problem.X if batch.columns is None else problem.X[:, batch.columns[candidate]]
                seen, held_out = X[train], X[validation]
                if scaling is not None:
                    scaler = StandardScaler(with_mean=scaling.centre, with_std=scaling.scale)
                    scaler.fit(seen)
                    seen, held_out = scaler.transform(seen), scaler.transform(held_out)
            model = batch.estimator(**settings).fit(seen, problem.y[train])
            out.predicted[candidate, span] = model.predict(held_out)
            if out.proba is not None:
                out.proba[candidate, span] = 0
                out.proba[candidate, span][:, model.classes_] = model.predict_proba(held_out)
    return out, too_few


def check(problem, grid, columns=None):
    """The engine equals refitting, with and without probabilities."""
    batch = make_batch(problem, grid, columns)
    expected, too_few = run_scikit_learn(batch, problem)
    for proba in (True, False) if problem.n_classes else (False,):
        out, handed_back = run_engine(batch, problem, proba)
        assert handed_back == too_few if columns is None else handed_back >= too_few
        fitted = np.ones(expected.predicted.shape, dtype=bool)
        for candidate, split in handed_back:
            fitted[candidate, expected.layout.span(split)] = False
        assert columns is None or fitted.mean() > 0.5
        np.testing.assert_allclose(out.predicted[fitted], expected.predicted[fitted], rtol=0, atol=1e-8)
        if proba:
            np.testing.assert_allclose(out.proba[fitted], expected.proba[fitted], rtol=0, atol=1e-8)


@pytest.fixture(scope="session")
def knn():
    return SimpleNamespace(
        engine=ENGINES[0], batch=make_batch, run=run_engine, refit=run_scikit_learn, check=check
    )
