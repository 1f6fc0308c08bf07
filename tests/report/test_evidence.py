"""The numbers behind the plots, against scikit-learn's and plain counting."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.evidence.gathering import gather
from foldwise.evidence.summaries import FALSE_ALARMS, SHARES, THRESHOLDS, listed, summarise


def classified(seed, rows=400, splits=4):
    rng = np.random.default_rng(seed)
    proba = rng.integers(11, size=rows) / 10  # votes, so that there are ties and values on a threshold
    y, weights = (rng.random(rows) < proba).astype(int), rng.integers(1, 4, size=rows) * 1.0
    data = Data(X=np.zeros((rows, 1)), y=y, features=("a",), classes=("no", "yes"), weights=weights)
    folds = Folds.from_labels(np.arange(rows) % splits, scheme="kfold")
    held = proba[folds.layout.rows]
    both = np.column_stack([1 - held, held])[None]
    return data, folds, proba, Predictions(layout=folds.layout, predicted=(held >= 0.5)[None] * 1, proba=both)


@given(st.integers(0, 1000), st.sampled_from([0, 20, 60, 100, 133, 200]))
def test_classes(seed, step):
    data, folds, proba, predictions = classified(seed)
    y, weights, summary = data.y, data.weights, summarise(data, predictions)
    confusion = metrics.confusion_matrix(y, proba >= 0.5, sample_weight=weights) / weights.mean()
    assert summary["confusion"] == pytest.approx(confusion, abs=0.006)
    called, rates = proba >= round(THRESHOLDS[step], 3), summary["threshold"]
    assert rates["recall"][step] == pytest.approx(np.average(called, weights=weights * y), abs=1e-4)
    assert rates["precision"][step] == pytest.approx(np.average(y, weights=weights * called), abs=1e-4)
    assert rates["specificity"][step] == pytest.approx(
        np.average(~called, weights=weights * (1 - y)), abs=1e-4
    )
    aucs = [metrics.roc_auc_score(y[rows], proba[rows], sample_weight=weights[rows]) for _, rows in folds]
    expected = np.average(aucs, weights=[weights[rows].sum() for _, rows in folds])
    assert np.trapezoid(summary["roc"], FALSE_ALARMS) == pytest.approx(expected, abs=0.002)


def test_true_probabilities_lie_on_the_diagonal():
    data, _, _, predictions = classified(0, rows=50_000)
    curve = summarise(data, predictions)["calibration"]
    assert len(curve["stated"]) == 10
    assert curve["observed"] == pytest.approx(curve["stated"], abs=0.025)


def test_leave_one_out_has_no_roc_curve():
    data, _, _, predictions = classified(0, splits=400)
    assert summarise(data, predictions)["roc"] is None


def gathered(rows):
    rng = np.random.default_rng(0)
    y, time = rng.normal(size=rows), rng.permutation(rows) * 1.0
    data = Data(X=y[:, None], y=y, features=("a",), time=time, coords=rng.random((rows, 2)))
    folds = Folds.from_labels((time * 3 // rows).astype(int), scheme="timeblocks")
    predicted = (y + rng.uniform(-2, 2, rows))[folds.layout.rows]
    held_out = Predictions(layout=folds.layout, predicted=predicted[None])
    return gather(data, folds, held_out, seed=0)


def test_a_large_table_is_summarised_rightly_and_at_the_same_size():
    small, large = gathered(3_000), gathered(60_000)
    assert len(json.dumps(large, allow_nan=False)) < 1.15 * len(json.dumps(small))
    assert np.sum(large["validation"]["fit"]["cells"]) == 60_000
    assert large["validation"]["tolerance"] == pytest.approx(2 * SHARES, abs=0.02)
    assert large["folds"]["parts"][1] == "t" * 100 + "v" * 100 + "t" * 100


def test_rounding_keeps_a_small_range_far_from_zero():
    assert listed([6254935.12341, 6254936.5, np.nan]) == [6254935.1234, 6254936.5, None]
