from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, Lasso

from foldwise.engines.protocol import Scaling

OPTIMUM = {"tolerance": 1e-6, "tight": {"tol": 1e-13, "max_iter": 300_000}}


def test_equals_refitting(lab):
    def case(seed, pick):
        settings = {
            "l1_ratio": pick(1, 0.5),
            "fit_intercept": pick(True, False),
            "positive": pick(True, False),
        }
        models = [ElasticNet(alpha, **settings) for alpha in (0.01, 0.3)]
        return lab.agrees(models, lab.problem(seed, p=pick(1, 3, 12)), may_hand_back=True, **OPTIMUM)

    lab.holds(25, case)


@pytest.mark.parametrize("flaws", [["ties", "offset"], ["constant", "one-hot", "rare"]])
def test_ordinary_flaws_need_no_refit_under_any_folds(lab, flaws):
    for seed, scheme in enumerate(lab.schemes):
        problem = lab.problem(seed, flaws=flaws, scheme=scheme, scaling=Scaling())
        lab.agrees([Lasso(0.02, tol=1e-8, max_iter=100_000)], problem, complete=True, **OPTIMUM)


def test_default_settings_subsets_and_repeated_penalties(lab):
    models = [Lasso(alpha) for alpha in (0.01, 100, 0.1, 0.01, 0.1)]
    columns = [np.arange(8)] * 4 + [np.array([5, 2])]
    problem = lab.problem(0, n=2000, p=8, flaws=[], scheme="kfold", scaling=Scaling())
    lab.agrees(models, problem, columns=columns, complete=True, **OPTIMUM)


def test_descent_that_would_stop_far_off_is_handed_back(lab):
    problem = lab.problem(0, n=200, p=8, flaws=[], scheme="kfold", scaling=Scaling())
    problem = replace(problem, X=problem.X + 3 * problem.X[:, :1])
    result = lab.agrees([Lasso(1e-3, max_iter=3), Lasso(1e-3)], problem, **OPTIMUM)
    assert not result.kept[0].any()
    assert result.kept[1].all()


@pytest.mark.parametrize("model", [Lasso(0), ElasticNet(l1_ratio=0), Lasso(selection="random")])
def test_declines_what_it_cannot_match(lab, model):
    assert lab.declines(model, lab.problem(0))
