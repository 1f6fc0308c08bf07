"""The Boyce index, the omission rate, and AUC with background."""

import json
from math import ceil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score

import foldwise as fw
from foldwise.metrics import Bins, Held, get_metric


class AsGiven(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])

    def predict(self, X):
        return self.classes_[(X[:, 0] > 0.5) * 1]


def evaluated(presences, background, **roles):
    y = np.repeat([1, 0], [len(presences), len(background)])
    data = fw.Dataset.from_arrays(
        np.append(presences, background)[:, None], y, presence_background=True, **roles
    )
    return fw.evaluate(data, AsGiven(), cv="kfold:k=3")


def test_boyce_matches_ecospat(shared):
    for case in json.loads((shared / "golden/boyce.json").read_text()):
        found = evaluated(case["presences"], case["background"]).scores("boyce").score[0]
        assert found == pytest.approx(case["boyce"], abs=0.00051)


def plain_boyce(presences, background):
    low, high = min(*presences, *background), max(*presences, *background)
    width, ratios = np.ptp(background) / 10, []
    for start in low + np.arange(100) * (high - low - width) / 100:
        own, other = (np.mean((start <= each) & (each <= start + width)) for each in (presences, background))
        if own or other:
            ratios.append(round(own / other, 10) if other else np.inf)
    kept = [each for each, following in zip(ratios, [*ratios[1:], None], strict=True) if each != following]
    return spearmanr(kept, range(len(kept))).statistic


@given(st.integers(0, 999), st.integers(3, 60), st.floats(0.3, 4))
def test_boyce_follows_its_definition_with_weights_and_in_draws(seed, count, skew):
    rng = np.random.default_rng(seed)
    presences, background = rng.beta(skew, 1, count), rng.beta(1, 2, 80)
    times = rng.integers(1, 4, count + 80)
    repeated = plain_boyce(np.repeat(presences, times[:count]), np.repeat(background, times[count:]))
    assert evaluated(presences, background, weights=times).scores("boyce").score[0] == pytest.approx(repeated)
    held_out = evaluated(presences, background).held_out
    held, metric = Held.of(held_out.data, held_out.blocks[0]), get_metric("boyce", held_out.data)
    drawn = metric.resample(
        held, Bins(held_out.folds.layout.rows, count + 80), np.array([times, times**0]) * 1.0
    )
    assert drawn[0] == pytest.approx([repeated, plain_boyce(presences, background)])


def test_a_flat_map_has_a_boyce_index_of_0():
    assert evaluated(np.full(9, 0.4), np.full(30, 0.4)).scores("boyce").score.tolist() == [0]


def species(seed=0, count=37):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(400, 2)), (np.arange(400) < count) * 1
    return fw.Dataset.from_arrays(X + y[:, None], y, presence_background=True)


@pytest.mark.slow
@pytest.mark.parametrize("percent", [0, 10, 25])
def test_omission_uses_each_fits_own_training_presences(percent):
    evaluation = fw.evaluate(
        species(), ["maxent", "forest:trees=30", "knn:k=20", "blend"], cv="kfold:k=4,repeats=2"
    )
    held_out, found = evaluation.held_out, evaluation.scores(f"omission:{percent}").score
    data = held_out.data
    for candidate, score in zip(held_out.candidates, found, strict=True):
        omitted = []
        for train, validation in held_out.folds:
            fitted = candidate.fit(data.take(train), 0)
            known, new = (
                fitted.predict(data.take(rows[data.y[rows] == 1])).proba[0, :, 1]
                for rows in (train, validation)
            )
            omitted += list(new < np.sort(known)[::-1][ceil((100 - percent) * len(known) / 100) - 1])
        assert score == pytest.approx(np.mean(omitted))


def test_omission_on_the_test_rows_uses_the_final_fits():
    study = fw.Study(species(count=120))
    selection = study.evaluate(["forest:trees=30"]).select("omission:20")
    final, model = study.test(selection), selection.fit()
    known = np.sort(model.predict_proba(study.data.X[study.data.y == 1])[:, 1])
    tested = final.predictions().to_polars().filter(observed=1)["suitability"]
    assert 0 < final.score == pytest.approx((tested < known[len(known) // 5]).mean())


def test_auc_weighs_a_fold_by_its_presences():
    data = species()
    fold = np.append(np.arange(37) < 4, np.arange(363) < 330)
    pairs = [(np.flatnonzero(fold != side), np.flatnonzero(fold == side)) for side in (True, False)]
    evaluation = fw.evaluate(data, "logistic", cv=pairs)
    lines = evaluation.predictions("logistic").to_polars().partition_by("split")
    each = [roc_auc_score(part["observed"], part["suitability"]) for part in lines]
    assert evaluation.scores().score[0] == pytest.approx(np.average(each, weights=[4, 33]))


@pytest.mark.parametrize(
    ("metric", "says"), [("brier", "needs real absences"), ("omission", "a percentage"), ("boice", "boyce")]
)
def test_other_metrics_are_refused(metric, says):
    with pytest.raises(fw.InputError, match=says):
        get_metric(metric, species().data)
