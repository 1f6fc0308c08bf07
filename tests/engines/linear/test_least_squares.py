import csv
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge

from foldwise.core.folds import Folds
from foldwise.engines.linear import waves
from foldwise.engines.protocol import Problem, Scaling
from foldwise.models.builtin.linear.estimator import least_squares

WIDTHS = (1, 3, 8, 30, 80)


@pytest.mark.slow
@pytest.mark.parametrize("models", [[Ridge(0.01), Ridge(30)], [least_squares()]], ids=["ridge", "plain"])
def test_equals_refitting(lab, models):
    def case(seed, pick):
        problem, intercept = lab.problem(seed, p=pick(*WIDTHS)), pick(True, False)
        own = [clone(model).set_params(fit_intercept=intercept) for model in models]
        return None if lab.declines(own[0], problem) else lab.agrees(own, problem, may_hand_back=True)

    lab.holds(50, case)


@pytest.mark.slow
def test_scikit_learns_own_equals_refitting_whatever_its_tol_means(lab):
    def case(seed, pick):
        flaws = pick([], ["ties"], ["offset"], ["scales"], ["outlier"])
        problem = lab.problem(seed, p=pick(1, 3, 8), flaws=flaws)
        lab.agrees(
            [LinearRegression()], lab.problem(seed, flaws=["collinear", "one-hot"]), may_hand_back=True
        )
        return lab.agrees([LinearRegression()], problem, may_hand_back=True)

    lab.holds(25, case)


@pytest.mark.parametrize("models", [[least_squares()], [Ridge(0.01), Ridge(100)]], ids=["plain", "ridge"])
def test_ordinary_flaws_need_no_refit_under_any_folds(lab, models):
    for seed, scheme in enumerate(lab.schemes):
        flaws = ["ties", "constant", "one-hot", "collinear", "rare", "offset"]
        lab.agrees(models, lab.problem(seed, flaws=flaws, scheme=scheme, scaling=Scaling()), complete=True)


@pytest.mark.parametrize("scheme", ["kfold", "loo"])
def test_subsets_of_columns(lab, scheme):
    columns = [np.array(each) for each in ([0], [4, 1], [4, 1], [1, 2, 4], [2, 2])]
    models = [Ridge(1), Ridge(1), Ridge(9), Ridge(2, fit_intercept=False), Ridge(5)]
    problem = lab.problem(0, p=6, flaws=["offset"], scheme=scheme, scaling=Scaling())
    lab.agrees(models, problem, columns=columns, complete=True)


@pytest.mark.parametrize("scheme", ["kfold", "repeats", "bootstrap", "holdout", "overlap"])
def test_tables_larger_than_a_block_in_several_waves(lab, scheme, monkeypatch):
    monkeypatch.setattr(waves, "WAVE_CELLS", 2**14)
    problem = lab.problem(3, n=4000, p=40, flaws=["one-hot", "outlier"], scheme=scheme, scaling=Scaling())
    lab.agrees([Ridge(0.1), Ridge(100)], replace(problem, X=np.asfortranarray(problem.X)), complete=True)


@pytest.mark.parametrize("scheme", ["kfold", "loo"])
def test_a_huge_value_does_not_spoil_the_split_that_omits_it(lab, scheme):
    problem = lab.problem(0, flaws=[], scheme=scheme, weights=None, scaling=Scaling())
    X, y = problem.X.copy(), problem.y.copy()
    X[3, 0], y[3] = 1e9, -1e9
    lab.agrees([Ridge()], replace(problem, X=X, y=y), tolerance=1e-7, complete=True)


@pytest.mark.parametrize("scheme", ["loo", "pairs", "buffer"])
@pytest.mark.parametrize("p", [12, 80])
def test_many_small_folds_are_all_answered(lab, scheme, p):
    problem = lab.problem(1, n=60, p=p, flaws=["one-hot"], scheme=scheme, weights=None, scaling=Scaling())
    lab.agrees([Ridge(0.5), Ridge(20)], problem, complete=True)


def test_a_row_without_weight_off_the_span_of_the_others(lab):
    problem = lab.problem(0, p=80, flaws=[], scheme="loo", scaling=Scaling())
    lab.agrees([least_squares()], replace(problem, weights=(np.arange(40) % 5 > 0) * 1.0))


@pytest.fixture(scope="module")
def auto(shared):
    with (shared / "data" / "islp_auto.csv").open() as file:
        rows = [(float(row["horsepower"]), float(row["mpg"])) for row in csv.DictReader(file)]
    horsepower, mpg = np.array(rows).T
    folds = Folds.from_labels(np.arange(len(mpg)), scheme="loo")
    return Problem(X=horsepower[:, None] ** np.arange(1, 6), y=mpg, folds=folds)


def test_the_published_auto_errors(lab, auto):
    degrees = [np.arange(degree) for degree in range(1, 6)]
    result = lab.run([LinearRegression()] * 5, replace(auto, scaling=Scaling()), degrees)
    assert result.handbacks == []
    errors = ((result.out.predicted - auto.y) ** 2).mean(axis=1)
    assert errors == pytest.approx([24.23151, 19.24821, 19.33498, 19.42443, 19.03321], abs=1e-5)


@pytest.mark.parametrize("n_folds", [5, 40])
@pytest.mark.parametrize("model", [LinearRegression(), LinearRegression(tol=1e-14), Ridge()])
def test_raw_powers_lose_the_same_directions_as_the_estimator(lab, auto, model, n_folds):
    labels = np.arange(392) % 5 if n_folds == 5 else np.where(np.arange(392) < 40, np.arange(392), -1)
    problem = replace(auto, folds=Folds.from_labels(labels, scheme="predefined"))
    result = lab.agrees([model] * 3, problem, columns=[np.arange(degree) for degree in (2, 3, 5)])
    assert result.kept[0].all()


@pytest.mark.parametrize("scheme", ["kfold", "loo"])
@pytest.mark.parametrize(
    "change", [{"X": np.full((40, 2), 1e200) * np.eye(40, 2)}, {"weights": np.zeros(40)}]
)
def test_what_cannot_be_summed_is_handed_back(lab, scheme, change):
    problem = replace(lab.problem(0, scheme=scheme, scaling=Scaling()), **change)
    assert not lab.run([Ridge()], problem).kept.all()


@pytest.mark.parametrize(
    "model", [Ridge(positive=True), Ridge(solver="sag"), Ridge(np.ones(1)), LinearRegression(positive=True)]
)
def test_declines_what_it_cannot_match(lab, model):
    assert lab.declines(model, lab.problem(0))
