"""A quick run of benchmarks/coverage_study.py, with bars that allow for its few samples."""

from dataclasses import replace
from importlib import import_module

import pytest
from scipy import stats


@pytest.fixture
def simulate(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "benchmarks")
    study = import_module("coverage_study")

    def run(label, samples):
        (design,) = (design for design in study.DESIGNS if design.label == label)
        first = replace(design, metrics=design.metrics[:1])
        return study.simulate(first, samples=samples, seed=7)[design.metrics[0]]

    return run


def plausibly_at_least(rate, samples):
    return stats.binom.ppf(0.05, samples, rate) / samples


@pytest.mark.slow
def test_the_winners_luck_is_removed_under_stratified_folds(simulate):
    found = simulate("noise, 70 rows, error", 100)
    assert found["best"] - found["truth"] < -0.06
    assert abs(found["value"] - found["truth"]) < 0.03
    assert found["naive"] < 0.8 < plausibly_at_least(0.93, 100) <= found["covered"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "samples", "rate"),
    [
        ("heavy tails (t, 5 df), 50 rows, rmse", 150, 0.93),
        ("10 groups, 200 rows, rmse", 150, 0.93),
        ("AR(1) 0.5, 150 rows, rmse", 100, 0.9),
        ("30 sites x 20 years, year effects, 600 rows, rmse", 40, 0.9),
        ("10 clusters, 200 rows, rmse", 40, 0.9),
    ],
)
def test_the_interval_covers_the_true_rmse(simulate, label, samples, rate):
    found = simulate(label, samples)
    assert found["covered"] >= plausibly_at_least(rate, samples)
    assert found["value"] == pytest.approx(found["truth"], rel=0.08)
    assert found["width"] < 1.2 * found["truth"]
