import numpy as np
import pytest
from imblearn.ensemble import BalancedRandomForestClassifier

import foldwise as fw
from foldwise.models.builtin.forest.estimator import BalancedForest


def rows(sizes, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(size=(len(y), 4)) + y[:, None] * [1, 0.5, 0, 0], y


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(900, 40), (500, 30, 120)])
def test_it_agrees_with_imbalanced_learns(sizes):
    (X, y), (new, _) = rows(sizes), rows(sizes, seed=1)
    ours = BalancedForest(500, random_state=0).fit(X, y)
    theirs = BalancedRandomForestClassifier(500, random_state=0).fit(X, y)
    assert np.abs(ours.predict_proba(new) - theirs.predict_proba(new)).mean() < 0.025
    assert {tree.n_node_samples[0] for tree in ours.trees_} == {len(sizes) * min(sizes)}


def test_weights_are_chances_of_being_drawn():
    X, y = np.repeat([[0.0], [1], [0], [1]], 50, axis=0), np.repeat([0, 1], 100)
    weights = np.repeat([1.0, 1, 3, 1], 50)
    found = BalancedForest(random_state=0).fit(X, y, weights).predict_proba([[0], [1]])[:, 1]
    assert found == pytest.approx([0.75 / 1.25, 0.25 / 0.75], abs=0.02)


def test_it_is_a_setting_of_the_forest():
    data = fw.Dataset.from_arrays(*rows((300, 20)))
    evaluation = fw.evaluate(data, "forest:balance=true,false,trees=20", cv=3)
    assert [each.plain_params["leaf"] for each in evaluation.held_out.candidates][:3] == [1, 2, 10]
    balanced, *plain = evaluation.scores("recall").score
    assert balanced > max(plain) + 0.2
    with pytest.raises(fw.InputError, match="forest of classes"):
        fw.evaluate(fw.Dataset.from_arrays(*rows((30, 20)), task="regression"), "forest:balance=true")
