import warnings
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from foldwise.core.folds import Folds
from foldwise.engines.linear import design, paths, waves
from foldwise.engines.protocol import Problem, Scaling

NEWTON = {"solver": "newton-cholesky", "tol": 1e-9, "max_iter": 200}
OPTIMUM = {"tolerance": 1e-6, "tight": NEWTON | {"tol": 1e-12}}


@pytest.mark.slow
def test_logistic_equals_refitting(lab, monkeypatch):
    def case(seed, pick):
        settings = {"fit_intercept": pick(True, False), "class_weight": pick(None, "balanced", {1: 4})}
        models = [LogisticRegression(C=C, **settings, **NEWTON) for C in (100, 0.1)]
        monkeypatch.setattr(paths, "SMALL_WORK", pick(0, np.inf))
        return lab.agrees(models, lab.problem(seed, target=pick(2, 2, 3, 5)), may_hand_back=True, **OPTIMUM)

    lab.holds(20, case)


def test_poisson_equals_refitting(lab, monkeypatch):
    def case(seed, pick):
        intercept = pick(True, False)
        models = [PoissonRegressor(alpha=alpha, fit_intercept=intercept, **NEWTON) for alpha in (1e-3, 1)]
        monkeypatch.setattr(paths, "SMALL_WORK", pick(0, np.inf))
        return lab.agrees(models, lab.problem(seed, target="count"), may_hand_back=True, **OPTIMUM)

    lab.holds(15, case)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "target"),
    [(LogisticRegression(C=1e3, **NEWTON), 3), (PoissonRegressor(alpha=0.01, **NEWTON), "count")],
)
def test_ordinary_flaws_need_no_refit_under_any_folds(lab, model, target):
    for seed, scheme in enumerate(lab.schemes):
        flaws = ["constant", "one-hot", "collinear", "rare", "offset"]
        problem = lab.problem(seed, flaws=flaws, scheme=scheme, target=target, scaling=Scaling())
        lab.agrees([model], problem, complete=True, **OPTIMUM)


@pytest.mark.slow
@pytest.mark.parametrize(("flaws", "single"), [([], True), (["one-hot", "rare"], False)])
def test_a_long_path_on_a_long_table(lab, flaws, single, monkeypatch):
    precisions, descent = [], design.Likelihood.descent

    def spy(self, coefficients, lines, *, single):
        precisions.append(single)
        return descent(self, coefficients, lines, single=single)

    monkeypatch.setattr(design.Likelihood, "descent", spy)
    problem = lab.problem(
        0, n=14_000, p=5, flaws=flaws, scheme="kfold", target=2, weights=None, scaling=Scaling()
    )
    models = [LogisticRegression(C=C, **NEWTON) for C in np.logspace(-3, 3, 9)]
    lab.agrees(models, problem, complete=True, **OPTIMUM)
    assert precisions[-1] == single


def test_subsets_repeated_penalties_and_no_penalty_over_several_waves(lab, monkeypatch):
    monkeypatch.setattr(waves, "WAVE_CELLS", 300)
    models = [LogisticRegression(C=C, **NEWTON) for C in (1, np.inf, 1, 5)]
    columns = [np.array(each) for each in ([0, 2], [0, 2], [0, 2], [1])]
    problem = lab.problem(0, n=150, flaws=["offset"], scheme="repeats", target=2)
    lab.agrees(models, problem, columns=columns, complete=True, **OPTIMUM)


@pytest.mark.parametrize("n_classes", [3, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_training_set_that_lacks_a_class(lab, n_classes, class_weight):
    problem = lab.problem(0, n=80, flaws=[], target=n_classes, weights=None, scaling=Scaling())
    labels = np.where(problem.y == 1, 0, np.arange(80) % 3)
    problem = replace(problem, folds=Folds.from_labels(labels, scheme="predefined"))
    result = lab.agrees(
        [LogisticRegression(class_weight=class_weight, **NEWTON)], problem, complete=True, **OPTIMUM
    )
    assert not result.out.proba[0, problem.folds.layout.span(0), 1].any()


def test_a_training_set_of_one_class_or_no_counts_is_left_to_the_estimator(lab):
    problem = lab.problem(0, flaws=[], target=2, weights=None)
    problem = replace(
        problem, folds=Folds.from_labels(np.where(problem.y, 0, np.arange(40) % 3), scheme="column")
    )
    counts = replace(problem, y=problem.y * 1.0, n_classes=0)
    for model, own in ((LogisticRegression(**NEWTON), problem), (PoissonRegressor(**NEWTON), counts)):
        assert [each.split for each in lab.agrees([model], own, **OPTIMUM).handbacks] == [0]


def test_a_tied_label_is_left_to_the_estimator(lab):
    X, y = np.array([[-1.0], [1], [-2], [2], [0]]), np.array([0, 1, 0, 1, 1])
    folds = Folds.from_labels(np.array([0, -1, -1, -1, 1]), scheme="column")
    result = lab.agrees(
        [LogisticRegression(**NEWTON)], Problem(X=X, y=y, n_classes=2, folds=folds), **OPTIMUM
    )
    assert [each.split for each in result.handbacks] == [1]


@pytest.mark.parametrize(
    ("model", "target"), [(LogisticRegression(), 2), (LogisticRegression(), 3), (PoissonRegressor(), "count")]
)
@pytest.mark.parametrize("flaws", [[], ["one-hot"]])
def test_default_settings_get_the_optimum_which_is_near_their_own_answer(lab, model, target, flaws):
    problem = lab.problem(
        0, n=300, flaws=flaws, scheme="kfold", target=target, weights=None, scaling=Scaling()
    )
    lab.agrees([model], problem, complete=True, **OPTIMUM)
    lab.agrees([model], problem, complete=True, tolerance=5e-3, labels=False)


def test_a_solver_that_would_stop_far_off_is_handed_back(lab):
    problem = lab.problem(0, n=300, p=12, flaws=[], scheme="kfold", target=2, weights=None, scaling=None)
    raw = replace(problem, X=problem.X * np.logspace(-1, 4, 12) + 5)
    separable = replace(problem, y=(problem.X[:, 0] > 0).astype(np.intp))
    for model, own in (
        (LogisticRegression(), raw),
        (LogisticRegression(max_iter=2), problem),
        (LogisticRegression(solver="newton-cholesky", max_iter=1), problem),
        (LogisticRegression(tol=0.1), problem),
        (LogisticRegression(C=np.inf), separable),
    ):
        assert not lab.run([model], own).kept.any()
    lab.agrees([LogisticRegression(**NEWTON)], raw, complete=True, **OPTIMUM)


def test_a_newton_solver_that_gives_up_on_one_split_only_keeps_its_answer(lab):
    flaws = ["ties", "one-hot", "offset"]
    problem = lab.problem(83, p=8, flaws=flaws, scheme="groups", target="count", scaling=None)
    assert not lab.agrees(
        [PoissonRegressor(alpha=1e-3, **NEWTON)], problem, may_hand_back=True, **OPTIMUM
    ).kept.any()


def test_labels_without_probabilities(lab):
    for n_classes in (2, 3):
        problem, models = lab.problem(1, scheme="kfold", target=n_classes), [LogisticRegression(**NEWTON)]
        alone = lab.run(models, problem, proba=False).out.predicted
        np.testing.assert_array_equal(alone, lab.run(models, problem).out.predicted)


@pytest.mark.skipif(
    "penalty" not in LogisticRegression().get_params(), reason="this release has no `penalty`"
)
def test_the_deprecated_way_to_ask_for_no_penalty(lab):
    problem = lab.problem(0, n=150, flaws=[], scheme="kfold", target=2)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        lab.agrees([LogisticRegression(penalty=None, C=1e-3, **NEWTON)], problem, complete=True, **OPTIMUM)


@pytest.mark.parametrize(
    "options", [{"solver": "liblinear"}, {"solver": "saga", "l1_ratio": 1}, {"l1_ratio": 0.5}, {"dual": True}]
)
def test_declines_what_it_cannot_match(lab, options):
    assert lab.declines(LogisticRegression(**options), lab.problem(0, target=2))
