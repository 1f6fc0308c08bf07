"""The decision boundary of any candidate."""

import numpy as np
import pytest

import foldwise as fw

pytestmark = pytest.mark.slow


def sample(predictors):
    X = np.random.default_rng(0).normal(size=(120, predictors))
    return fw.Dataset.from_arrays(X, np.where(X[:, 0] + X[:, 1] > 1, "yes", "no"))


def line_of(figure):
    return np.concatenate([path.vertices for path in figure.axes[0].collections[-1].get_paths()])


def test_the_chosen_candidates_boundary_is_the_reports():
    evaluation = fw.evaluate(sample(2), ["knn:k=1,15", "logistic:C=100"])
    selection = evaluation.select()
    np.testing.assert_array_equal(
        line_of(evaluation.boundary(selection.name)), line_of(selection.plot("boundary"))
    )
    assert len(line_of(evaluation.boundary("knn (k=1)"))) != len(line_of(evaluation.boundary("knn (k=15)")))


def test_a_model_of_two_among_more_predictors_has_its_true_line():
    models = {"two": fw.Model("logistic", grid={"C": [100]}, features=["x1", "x0"]), "all": "logistic:C=1"}
    evaluation = fw.evaluate(sample(4), models)
    figure = evaluation.boundary("two")
    assert {figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()} == {"x0", "x1"}
    np.testing.assert_allclose(line_of(figure).sum(axis=1), 1, atol=0.25)
    with pytest.raises(fw.InputError, match="just two numeric predictors"):
        evaluation.boundary("all")
