"""The built-in models' settings stay on the engines, and equal refitting, on one-hot encoded real tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge

from foldwise.core.folds import Folds
from foldwise.engines.protocol import Problem, Scaling
from foldwise.models.builtin.linear.estimator import least_squares

NEWTON = {"solver": "newton-cholesky", "tol": 1e-9, "max_iter": 200}


def load(shared, name, target, *, classes=False):
    frame = pd.read_csv(shared / "data" / f"{name}.csv").dropna()
    frame = frame.sample(min(len(frame), 4000), random_state=0)
    y = frame.pop(target)
    y = pd.factorize(y, sort=True)[0] if classes else y.to_numpy(float)
    return Problem(
        X=pd.get_dummies(frame).to_numpy(float),
        y=y,
        n_classes=y.max() + 1 if classes else 0,
        folds=Folds.from_labels(np.arange(len(y)) % 3, scheme="kfold"),
        scaling=Scaling(),
    )


@pytest.mark.parametrize(("name", "target"), [("penguins", "species"), ("islp_default", "default")])
def test_logistic(lab, shared, name, target):
    models = [LogisticRegression(C=C, **NEWTON) for C in (1e-3, 1, 1e3)]
    problem = load(shared, name, target, classes=True)
    lab.agrees(models, problem, tolerance=1e-6, tight={"tol": 1e-12}, complete=True)


@pytest.mark.parametrize(("name", "target"), [("airquality", "Ozone"), ("diamonds", "price")])
def test_regressions(lab, shared, name, target):
    problem = load(shared, name, target)
    lab.agrees([least_squares()], problem, complete=True)
    lab.agrees([Ridge(0.01), Ridge(100)], problem, complete=True)
    lassos = [Lasso(problem.y.std() * share, tol=1e-8, max_iter=100_000) for share in (1e-3, 0.1)]
    lab.agrees(lassos, problem, tolerance=1e-6, tight={"tol": 1e-13}, complete=True)
    counts = [PoissonRegressor(alpha=problem.y.mean() * share, **NEWTON) for share in (1e-4, 1)]
    lab.agrees(counts, problem, tolerance=1e-6, complete=True)
