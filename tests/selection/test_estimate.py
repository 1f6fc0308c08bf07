"""The corrected estimate and the comparisons, on predictions whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.inference import Instability, Resampling
from foldwise.metrics import Held, applicable, get_metric, own_metric
from foldwise.selection.choice import choose
from foldwise.selection.comparison import compare, versus_baseline
from foldwise.selection.estimate import estimate
from foldwise.selection.held_out import HeldOut
from foldwise.selection.threshold import apply_threshold, resample_cutoffs, spaced_cutoffs

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TWO = {"classes": (0, 1)}


def held_out_of(y, lines, *, k=5, repeats=1, units=None, **roles):
    """`lines` hold a predicted value, or the second class's probability, for each row."""
    n = len(y)
    data = Data(X=np.zeros((n, 1)), y=np.asarray(y), features=("x",), **roles)
    labels = np.tile(np.arange(n) * k // n, (repeats, 1))
    folds = Folds.from_labels(labels, scheme="kfold", units=units, unit="row" if units is None else "group")
    lines = np.array(lines, dtype=float)[:, folds.layout.rows]
    block = Predictions(layout=folds.layout, predicted=lines)
    if data.classes:
        block = replace(block, predicted=(lines > 0.5) * 1, proba=np.stack([1 - lines, lines], axis=-1))
    blocks = [block.take(slice(1)), block.take(slice(1, None))]
    return HeldOut(data=data, folds=folds, blocks=blocks, simplicity=np.arange(len(lines)))


def guesses(seed, candidates, n=60, **options):
    rng = np.random.default_rng(seed)
    return held_out_of(rng.integers(2, size=n), rng.random((candidates, n)), **TWO, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "candidates", "threshold"), [("error", 50, None), ("auc", 50, None), ("error", 1, "error")]
)
def test_on_noise_the_estimate_averages_chance_though_the_best_score_does_not(metric, candidates, threshold):
    best, found = [], []
    for seed in range(80):
        held_out = guesses(seed, candidates)
        choice = choose(held_out, metric, threshold=threshold)
        best.append(choice.score)
        found.append(estimate(choice, seed=seed))
    assert abs(np.mean(best) - 0.5) > 0.07
    assert np.mean([each.value for each in found]) == pytest.approx(0.5, abs=0.02)
    assert np.mean([each.low <= 0.5 <= each.high for each in found]) >= 0.93


def test_another_metric_is_corrected_for_the_same_choice():
    evaluations = [guesses(seed, 50) for seed in range(60)]
    found = [estimate(choose(held_out, "brier"), "error").value for held_out in evaluations]
    assert np.mean(found) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("metric", ["rmse", "r2", "mae"])
def test_with_nothing_to_choose_the_estimate_is_the_score(metric):
    held_out = held_out_of(np.random.default_rng(0).standard_t(3, 30), [np.zeros(30)], repeats=2)
    choice = choose(held_out, metric)
    assert estimate(choice).value == pytest.approx(choice.score)


def test_repeats_and_copies_within_a_group_add_no_rows():
    rng = np.random.default_rng(0)
    y, lines = rng.normal(size=20), rng.normal(size=(4, 20))
    group = np.arange(200) // 10
    evaluations = (
        held_out_of(y, lines),
        held_out_of(y, lines, repeats=3),
        held_out_of(y[group], lines[:, group], units=group),
    )
    once, *others = (estimate(choose(held_out)) for held_out in evaluations)
    for other in others:
        assert (other.units, other.low, other.high) == pytest.approx((20, once.low, once.high))
    assert others[1].method == "bias-corrected bootstrap of groups"


def test_a_score_worse_than_chance_does_not_rule_chance_out():
    y = np.arange(200) % 2
    held_out = held_out_of(y, [0.51 - 0.02 * y], k=200, **TWO)
    found = estimate(choose(held_out, "brier"), instability=Instability(1.0, 0.0))
    assert found.value == pytest.approx(0.51**2)
    assert found.low == pytest.approx(0.25 + 0.01**2, abs=1e-6)


def test_failed_candidates_change_nothing():
    held_out = guesses(0, 6)
    block = held_out.blocks[1]
    block.proba[1:3], block.predicted[1:3] = np.nan, -99
    failing = replace(held_out, failures={2: "failed", 3: "failed"})
    without = replace(
        held_out, blocks=[held_out.blocks[0], block.take(np.array([0, 3, 4]))], simplicity=np.arange(4)
    )
    assert estimate(choose(failing)) == estimate(choose(without))
    assert compare(choose(failing)).high[[0, 1, 4, 5]] == pytest.approx(compare(choose(without)).high)


@pytest.mark.parametrize("n_groups", [1, 3])
def test_few_groups_get_a_corrected_value_and_no_interval(n_groups):
    held_out = guesses(0, 50, units=np.arange(60) % n_groups)
    choice = choose(held_out)
    found = estimate(choice)
    assert found.value > choice.score + 0.02
    assert found.low is None
    assert f"{n_groups} group" in found.reason
    assert len(compare(choice).indistinguishable) == 50
    assert versus_baseline(choice, held_out.predictions(0)).beats is None


@pytest.mark.slow
@given(st.integers(0, 10_000), st.integers(5, 40), st.sampled_from([None, 0.3, "f1"]), st.booleans())
def test_every_metric_gets_bounds_in_its_range_or_a_reason(seed, n, threshold, one_se):
    rng = np.random.default_rng(seed)
    y = np.append([0, 1], rng.random(n - 2) < rng.random()).astype(int)
    lines = (y + rng.normal(size=(3, n)) * rng.choice([0, 0.3, 3], (3, 1))).clip(0, 1)
    held_out = held_out_of(
        y, lines, weights=rng.random(n) if seed % 2 else None, positive=seed % 3 % 2, **TWO
    )
    choice = choose(held_out, rule="one-se" if one_se else "best", threshold=threshold)
    for metric in applicable(held_out.data):
        found = estimate(choice, metric)
        if found.reason is None:
            assert metric.bounds[0] <= found.low <= found.value <= found.high <= metric.bounds[1]
        else:
            assert found.low is found.high is None
    assert choice.winner in compare(choice).indistinguishable
    assert not versus_baseline(choice, held_out.predictions(choice.winner)).beats


def test_running_counts_equal_applying_each_cutoff():
    held_out = guesses(0, 1, weights=np.linspace(1, 2, 60), positive=0)
    data, one = held_out.data, held_out.predictions(0)
    metric, cutoffs = get_metric("f1", data), spaced_cutoffs(data, one, 10)
    resampling = Resampling.of(data, one.layout.rows, None, [metric], seed=0)
    bins, counts = resampling.bins(one.layout), resampling.counts[:20]
    applied = metric.resample(Held.of(data, apply_threshold(data, one, cutoffs)), bins, counts)
    assert resample_cutoffs([metric], data, one, cutoffs, bins, counts)[0] == pytest.approx(applied)


@pytest.mark.parametrize("tuned", [False, True])
def test_an_own_metric_is_corrected_like_a_built_in_one(tuned):
    held_out, own = guesses(0, 3 if tuned else 20), own_metric(lambda y, p: (y != p).mean(), better="lower")
    found = [estimate(choose(held_out, each, threshold=each if tuned else None)) for each in (own, "error")]
    assert found[0].value == pytest.approx(found[1].value, abs=0.025)


def test_equal_candidates_are_rarely_told_apart_and_a_worse_one_is():
    rng, wrongly = np.random.default_rng(0), 0
    for _ in range(60):
        held_out = held_out_of(
            rng.normal(size=100), rng.normal(size=(21, 100)) * np.append(np.ones(20), 4)[:, None]
        )
        choice = choose(held_out, "mae")
        comparison = compare(choice)
        wrongly += 20 - len(comparison.indistinguishable)
        assert 20 not in comparison.indistinguishable
        assert comparison.differences == pytest.approx(choice.scores - choice.score)
        assert comparison.low[choice.winner] == comparison.high[choice.winner] == 0
    assert wrongly / (60 * 20) <= 0.05  # each of the 20 is truly a best one


def test_pairing_finds_a_difference_far_smaller_than_the_scores_own_uncertainty():
    y = 5 + np.random.default_rng(0).gamma(1, size=2500)  # the RMSE has a margin of 0.05
    held_out = held_out_of(y, [np.zeros(2500), np.full(2500, 0.01)])
    assert compare(choose(held_out, "rmse")).indistinguishable == (1,)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["error", "auc", "average_precision"])
def test_the_best_of_many_guesses_rarely_beats_the_baseline(metric):
    claims = 0
    for seed in range(50):
        held_out = guesses(seed, 30, k=10)
        baseline = held_out_of(held_out.data.y, [np.full(60, 0.4)], k=10, **TWO).predictions(0)
        claims += versus_baseline(choose(held_out, metric), baseline).beats
    assert claims <= 3


def test_a_real_gain_beats_the_baseline():
    signal, noise = np.random.default_rng(0).normal(size=(2, 200))
    held_out = held_out_of(signal + noise, [np.zeros(200), signal])
    for metric, truth in (("rmse", np.sqrt(2) - 1), ("r2", 0.5)):
        found = versus_baseline(choose(held_out, metric), held_out.predictions(0))
        assert found.beats
        assert found.gain.low < truth < found.gain.high


def test_a_baseline_that_leave_one_out_makes_always_wrong_is_not_beaten_by_chance():
    y = np.arange(60) % 2
    held_out = held_out_of(y, [(30 - y) / 59, np.random.default_rng(0).random(60)], k=60, **TWO)
    choice = choose(held_out, "error")
    assert choice.scores[0] == 1
    found = versus_baseline(choice, held_out.predictions(0))
    assert (found.beats, found.baseline) == (False, pytest.approx(0.5))


def test_tuning_a_threshold_on_a_rare_class_widens_the_interval():
    rng, y, ratios = np.random.default_rng(0), np.arange(100) % 10 == 0, []
    for _ in range(10):
        held_out = held_out_of(y * 1, rng.random((2, 100)), **TWO)
        choice = choose(held_out, "tss", threshold="tss")
        tuned, fixed = (
            estimate(one, instability=Instability(0, 0))
            for one in (choice, choose(held_out, "tss", threshold=choice.threshold))
        )
        ratios.append((tuned.high - tuned.low) / (fixed.high - fixed.low))
    assert np.mean(ratios) > 1.15
