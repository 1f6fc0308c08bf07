import numpy as np
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.findings import ValidatedModel, check, refit_for_undeclared_structure
from foldwise.metrics import default_metric, score


def held_out(model, data, folds):
    X, predicted, proba = np.nan_to_num(data.X), [], []
    for train, validation in folds:
        fitted = clone(model).fit(X[train], data.y[train])
        predicted.append(fitted.predict(X[validation]))
        if data.classes:
            proba.append(np.zeros((len(validation), len(data.classes))))
            proba[-1][:, fitted.classes_] = fitted.predict_proba(X[validation])
    proba = np.concatenate(proba)[None] if proba else None
    return Predictions(layout=folds.layout, predicted=np.concatenate(predicted)[None], proba=proba)


@pytest.fixture
def refits():
    """The size of each table that a check paid to refit."""
    return []


@pytest.fixture
def found(refits):
    """The findings, by code, for one scikit-learn model that is cross-validated by a plain loop."""

    def run(X, y, *, model=None, names=None, fold=None, test_rows=0, **roles):
        X = np.column_stack(X).astype(float) if isinstance(X, list) else X
        classes = tuple(range(int(y.max()) + 1)) if y.dtype.kind in "bi" else ()
        names = tuple(names or (f"v{column}" for column in range(X.shape[1])))
        data = Data(
            X=X, y=y.astype(int) if classes else y, features=names, classes=classes, target="t", **roles
        )
        model = model if model is not None else LogisticRegression() if classes else LinearRegression()
        fold = np.random.default_rng(0).permutation(len(y)) % 3 if fold is None else fold
        folds, metric = Folds.from_labels(fold, scheme="kfold"), default_metric(data)

        def scored(model, data, folds):
            return float(score(metric, data, held_out(model, data, folds)).score[0])

        def rescore(data, folds):
            refits.append(len(data))
            return scored(model, data, folds)

        predictions = held_out(model, data, folds)
        value = float(score(metric, data, predictions).score[0])
        naive = scored(DummyClassifier() if classes else DummyRegressor(), data, folds)
        metrics = {metric.name: {"train_mean": scored(model, data, folds.on_training_rows())}}
        chosen = {
            "name": "m",
            "model": "m",
            "family": "other",
            "params": {},
            "score": value,
            "index": 0,
            "features": names,
            "metrics": metrics,
        }
        result = {
            "rows": {"test": test_rows},
            "better": "lower",
            "candidates": [chosen],
            "cv": {"details": {}},
            "spatial": None,
            "geographic_null": None,
            "selected": chosen,
            "estimate": {"value": value, "low": None, "high": None},
            "baseline": {"score": naive, "beaten": value < 0.97 * naive, "low": 0.0, "high": 0.1},
        }
        validated = ValidatedModel(
            data=data, folds=folds, metric=metric, seed=0, held_out=predictions, is_baseline=False
        )
        undeclared = refit_for_undeclared_structure(validated, rescore)
        return {
            finding.code: finding
            for finding in check(validated, result, undeclared, lambda rows: list(map(str, rows)))
        }

    return run
