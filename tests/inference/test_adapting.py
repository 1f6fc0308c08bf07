"""What the interval measures in place of a constant: the loss's tail, instability and shared periods."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import foldwise as fw
from foldwise.analyses.instability import measured_instability
from foldwise.core.data import Data
from foldwise.core.folds import Layout
from foldwise.core.predictions import Predictions
from foldwise.inference import estimate_test
from foldwise.metrics import get_metric


def of_errors(errors, units=None, unit="row", **roles):
    data = Data(X=np.zeros((len(errors), 1)), y=errors, features=("x",), **roles)
    zeros = Predictions(layout=Layout.of([np.arange(len(errors))]), predicted=np.zeros((1, len(errors))))
    return estimate_test(get_metric("rmse", data), data, zeros, units=units, unit=unit)


def test_light_tails_get_about_the_exact_interval():
    from scipy.stats import chi2

    found = [of_errors(errors) for errors in np.random.default_rng(0).normal(size=(30, 400))]
    exact = np.ptp(np.sqrt(400 / chi2.ppf([0.975, 0.025], 400)))
    assert np.mean([each.high - each.low for each in found]) == pytest.approx(exact, rel=0.2)


def test_long_tails_are_covered_from_above():
    rng, sd = np.random.default_rng(0), np.sqrt((np.exp(0.64) - 1) * np.exp(0.64))
    found = [of_errors(rng.lognormal(sigma=0.8, size=100) - np.exp(0.32)) for _ in range(200)]
    assert np.mean([each.low <= sd <= each.high for each in found]) > 0.88
    assert np.median([(each.high - each.value) / (each.value - each.low) for each in found]) > 2


@pytest.mark.parametrize(
    ("estimator", "columns", "expected"),
    [(LinearRegression(), 2, 0.01), (LinearRegression(), 60, 0.3), (KNeighborsRegressor(1), 2, 1.0)],
)
def test_instability_is_twice_the_parameters_per_row(estimator, columns, expected):
    rng = np.random.default_rng(0)
    data = fw.Dataset.from_arrays(rng.normal(size=(400, columns)), rng.normal(size=400))
    selection = fw.evaluate(data, estimator).select()
    found = measured_instability(selection.choice, lambda: selection.fit().fitted)
    assert found.variance == pytest.approx(expected, rel=0.2, abs=0.015)


def test_periods_that_all_sites_share_widen_a_test_interval():
    rng, (site, year) = np.random.default_rng(0), np.indices((30, 12)).reshape(2, -1)
    covered = []
    for _ in range(100):
        errors = rng.normal(size=12)[year] + rng.normal(size=len(year))
        found = of_errors(errors, site, "group", groups=site, time=year * 1.0)
        covered.append(found.low <= np.sqrt(2) <= found.high)
    assert np.mean(covered) > 0.85


def test_thirty_forecasts_are_ten_blocks():
    rng = np.random.default_rng(0)
    data = fw.Dataset.from_arrays(rng.normal(size=(160, 1)), rng.normal(size=160), time=np.arange(160.0))
    found = fw.evaluate(data, "linear", cv="forward:k=30,horizon=1").select().estimate
    assert (found.unit, found.units) == ("time block", 10) and found.low is not None


@pytest.mark.slow
@pytest.mark.parametrize(("id", "named"), [(None, "file row 43"), ("plot", "plot p41")])
def test_the_rows_that_carry_the_loss_are_named(tmp_path, id, named):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"plot": [f"p{each}" for each in range(200)], "x": (x := rng.normal(size=200))})
    y = x + rng.normal(size=200)

    def found(y):
        table.with_columns(y=y).write_csv(tmp_path / "t.csv")
        findings = fw.evaluate(fw.Dataset(tmp_path / "t.csv", target="y", id=id), "linear").select().findings
        return [each["evidence"]["rows"] for each in findings if each["code"] == "few-rows-carry-the-loss"]

    assert found(y) == []
    assert found(np.where(np.arange(200) == 41, 40, y)) == [[named]]
