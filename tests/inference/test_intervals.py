"""Intervals for one candidate, against published formulas and simulation."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds, Layout
from foldwise.core.predictions import Predictions
from foldwise.inference import (
    Estimate,
    conservative_z,
    corrected_t,
    estimate_test,
    sampling_error,
    standard_error,
    stratification_correction,
)
from foldwise.metrics import applicable, get_metric, own_metric, score

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def table(y, **roles):
    return Data(X=np.zeros((len(y), 1)), y=np.asarray(y), features=("x",), **roles)


def predictions_of(data, values, layout=None):
    """Predicted values, or the second class's probabilities."""
    layout, values = layout or Layout.of([np.arange(len(data))]), np.atleast_2d(values).astype(float)
    if not data.classes:
        return Predictions(layout=layout, predicted=values)
    return Predictions(layout=layout, predicted=(values > 0.5) * 1, proba=np.stack([1 - values, values], -1))


def on_test(name, data, values, **options):
    return estimate_test(get_metric(name, data), data, predictions_of(data, values), **options)


def the_mean(data, folds):
    means = np.array([data.y[train].mean() for train, _ in folds])
    return predictions_of(data, means[folds.layout.split], folds.layout)


@pytest.mark.parametrize(("wrong", "n"), [(30, 90), (5, 100), (2000, 20_000)])
def test_an_error_rate_gets_wilsons_interval(wrong, n):
    data = table(np.arange(n) % 2, classes=(0, 1))
    found = on_test("error", data, data.y ^ (np.arange(n) < wrong))
    wilson = stats.binomtest(wrong, n).proportion_ci(method="wilson")
    assert found.value == pytest.approx(wrong / n)
    assert (found.low, found.high) == pytest.approx(wilson, abs=0.06 * (wilson.high - wilson.low))


def test_no_mistakes_still_leave_room_for_some():
    data = table((np.arange(200) < 10) * 1, classes=(0, 1))
    for name, rows in (("accuracy", 200), ("recall", 10), ("specificity", 190)):
        found = on_test(name, data, data.y)
        assert (found.low, found.high) == pytest.approx(stats.binomtest(rows, rows).proportion_ci())
    assert on_test("auc", data, data.y).low < 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "truth"), [("rmse", 1), ("mae", np.sqrt(2 / np.pi)), ("r2", 0.5), ("mbe", 0)]
)
@pytest.mark.parametrize("per_group", [1, 5])
def test_test_intervals_cover(name, truth, per_group):
    rng, group, covered = np.random.default_rng(0), np.arange(60) // per_group, 0
    for _ in range(200):
        signal, noise = (rng.normal(size=(2, 60))[:, group] + rng.normal(size=(2, 60))) / np.sqrt(2)
        found = on_test(name, table(signal + noise), signal, units=group)
        covered += found.low <= truth <= found.high
    assert 184 <= covered < 200


def test_auc_intervals_cover_with_a_rare_class():
    rng, data = np.random.default_rng(0), table((np.arange(150) < 12) * 1, classes=(0, 1))
    found = [on_test("auc", data, stats.norm.cdf(rng.normal(1.5 * data.y))) for _ in range(200)]
    assert sum(each.low <= stats.norm.cdf(1.5 / np.sqrt(2)) <= each.high for each in found) >= 184


@given(st.integers(0, 10_000), st.integers(1, 30), st.booleans(), st.sampled_from([0, 0.05, 1, 50]))
def test_bounds_hold_the_value_inside_the_range_or_say_why_not(seed, n, classifies, noise):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < rng.random()) * 1 if classifies else rng.gamma(1, size=n)
    data = table(y, classes=(0, 1) if classifies else (), weights=rng.random(n) if seed % 2 else None)
    values = (y + noise * rng.normal(size=n)).clip(0, 1 if classifies else None)
    for metric in applicable(data):
        found = on_test(metric, data, values)
        if found.reason is None:
            assert metric.bounds[0] <= found.low <= found.value <= found.high <= metric.bounds[1]
            assert np.isfinite([found.low, found.high]).all()
        else:
            assert found.low is found.high is None


def test_too_few_units_get_a_reason_and_no_bounds():
    data = table(np.arange(90.0))
    found = on_test("mae", data, np.zeros(90), units=np.arange(90) // 30, unit="group")
    assert (found.value, found.low) == (44.5, None)
    assert "3 groups" in found.reason
    heavy = replace(data, weights=np.append(1000, np.ones(89)))
    assert "nearly all the weight" in on_test("mae", heavy, np.zeros(90)).reason
    one_positive = table((np.arange(90) == 0) * 1, classes=(0, 1))
    assert "hinges on" in on_test("auc", one_positive, np.linspace(1, 0, 90)).reason


def test_an_own_metric_gets_the_built_in_ones_interval():
    data = table(np.random.default_rng(0).normal(size=80))
    own = own_metric(lambda y, p: np.abs(y - p).mean(), better="lower", bounds=(0, np.inf))
    ours, built_in = on_test(own, data, np.zeros(80)), on_test("mae", data, np.zeros(80))
    assert (ours.low, ours.high) == pytest.approx((built_in.low, built_in.high), rel=0.03)


def test_leaving_pairs_out_keeps_the_variance_of_both_classes():
    rng, data = np.random.default_rng(0), table(np.arange(40) % 2, classes=(0, 1))
    proba, auc = rng.random(40), get_metric("auc", data)
    pairs = Layout.of(np.array([[a, b] for a in range(40) for b in range(a)]))
    by_pairs = estimate_test(auc, data, predictions_of(data, proba[pairs.rows], pairs))
    together = on_test("auc", data, proba)
    assert (by_pairs.value, by_pairs.low) == pytest.approx((together.value, together.low))


def test_corrected_t_is_nadeau_and_bengios_formula():
    data = table(np.random.default_rng(0).normal(size=50))
    folds = Folds.from_labels(np.arange(50) % 5, scheme="kfold")
    metric, mean = get_metric("mae", data), the_mean(data, folds)
    scores, found = score(metric, data, mean).per_split[0], corrected_t(metric, data, folds, mean)
    expected = stats.t.interval(0.95, 4, scores.mean(), scores.std(ddof=1) * np.sqrt(1 / 5 + 10 / 40))
    assert (found.low, found.high) == pytest.approx(expected)
    loo = Folds.from_labels(np.arange(50), scheme="loo")
    assert "its own R²" in corrected_t(get_metric("r2", data), data, loo, the_mean(data, loo)).reason


def test_conservative_z_is_nadeau_and_bengios_formula():
    data, given_folds = table(np.random.default_rng(0).normal(size=101)), []

    def refit(folds):
        given_folds.append(pickle.loads(pickle.dumps(folds)))
        return the_mean(data, folds)

    found, pairs = conservative_z(get_metric("mse", data), data, refit), list(given_folds[0])
    assert [(len(train), len(held)) for train, held in pairs] == [(91, 10)] * 15 + [(40, 10)] * 300
    assert all(len(np.union1d(*pair)) == len(np.concatenate(pair)) for pair in pairs)
    assert len(np.unique(np.concatenate([*pairs[15], *pairs[30]]))) == 100
    means = np.mean(np.reshape([(data.y[b] - data.y[a].mean()) ** 2 for a, b in pairs], (21, -1)), axis=1)
    sd = np.sqrt(((means[1::2] - means[2::2]) ** 2).sum() / 20)
    assert (found.low, found.high) == pytest.approx(stats.norm.interval(0.95, means[0], sd))
    with pytest.raises(InputError, match="independent rows"):
        conservative_z(get_metric("mse", data), replace(data, groups=np.arange(101)), refit)


@pytest.mark.parametrize("own_repeats", [False, True])
def test_sampling_error_is_the_spread_over_seeds(own_repeats):
    rng = np.random.default_rng(0)
    data, scores, errors = table(rng.normal(size=40)), [], []
    metric = get_metric("rmse", data)
    for _ in range(100):
        layout = Layout.of((rng.permutation(40)[:8] for _ in range(30)), np.arange(30) * own_repeats)
        zero = predictions_of(data, np.zeros(240), layout)
        scores.append(score(metric, data, zero).score[0])
        errors.append(sampling_error(metric, data, zero)[0])
    assert np.mean(errors) == pytest.approx(np.std(scores), rel=0.2)
    assert np.isnan(sampling_error(metric, data, predictions_of(data, np.zeros(40))))


def test_a_holdouts_standard_error_is_that_of_a_mean():
    data = table(np.random.default_rng(0).gamma(3, size=300))
    folds = Folds.from_labels(np.where(np.arange(300) < 100, 0, -1), scheme="holdout")
    found = standard_error(
        get_metric("mae", data), data, folds, predictions_of(data, np.zeros(100), folds.layout)
    )
    assert found == pytest.approx(stats.sem(data.y[:100]), rel=0.06)


def test_undoing_stratification_gives_the_leave_one_out_brier_score():
    data = table((np.arange(60) < 20) * 1, classes=(0, 1))
    brier = get_metric("brier", data)
    stratified, loo = (Folds.from_labels(np.arange(60) % k, scheme="kfold") for k in (10, 60))
    flattered, honest = (score(brier, data, the_mean(data, folds)).score[0] for folds in (stratified, loo))
    correction = stratification_correction(brier, data, stratified, the_mean(data, stratified))
    assert correction == pytest.approx(honest - flattered, rel=0.05)
    assert stratification_correction(brier, data, loo, the_mean(data, loo)) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("value", "low", "high", "text"),
    [
        (0.24286, 0.1812, 0.3177, "0.243 (95% interval 0.181 to 0.318)"),
        (0.24286, 0.2312, 0.2557, "0.243 (95% interval 0.231 to 0.256)"),
        (54321.9, 48765.0, 61234.0, "54,300 (95% interval 48,800 to 61,200)"),
        (-0.001, -0.52, 0.52, "-0.0010 (95% interval -0.52 to 0.52)"),
        (2e-15, 1e-15, 3e-15, "2.0e-15 (95% interval 1.0e-15 to 3.0e-15)"),
        (0.24286, None, None, "0.243 (no interval: why)"),
    ],
)
def test_digits_are_rounded_to_the_uncertainty(value, low, high, text):
    assert str(Estimate(value=value, low=low, high=high, method="", metric="", reason="why")) == text
