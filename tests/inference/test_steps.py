"""Each correction in docs/contributing/estimate.md, on fixed inputs, against a formula or a plain loop.

Coverage simulations are too coarse to notice that one step has gone. Where a figure depends on which units
were drawn, the loop takes foldwise's draws, which the tests of step 1 check.
"""

from math import log, pi, sqrt

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict

import foldwise as fw
from foldwise.core.data import Data
from foldwise.core.folds import Layout
from foldwise.core.predictions import Predictions
from foldwise.inference import (
    UNKNOWN,
    Draws,
    Estimate,
    Instability,
    Resampling,
    bootstrap_interval,
    estimate_test,
    widen_to_chance_level,
)
from foldwise.metrics import get_metric

Z = stats.norm.ppf(0.975)
TWO_CLASSES = {"classes": (0, 1)}


def table(y, **roles):
    return Data(X=np.zeros((len(y), 1)), y=np.asarray(y), features=("x",), **roles)


def predictions_of(data, values):
    """Of every row: its value, or the second class's probability."""
    layout, values = Layout.of([np.arange(len(data))]), np.atleast_2d(values).astype(float)
    if not data.classes:
        return Predictions(layout=layout, predicted=values)
    return Predictions(layout=layout, predicted=(values > 0.5) * 1, proba=np.stack([1 - values, values], -1))


def resampling_of(data, units=None, metric=None):
    metric = metric or get_metric("error" if data.classes else "mae", data)
    return Resampling.of(data, np.arange(len(data)), units, [metric], seed=0)


def times_drawn(n, units=None, metric=None):
    """(draws, rows): how often each draw takes each row."""
    data = table(np.zeros(n))
    resampling = resampling_of(data, units, metric)
    return resampling.counts[: resampling.draws][:, resampling.bins(Layout.of([np.arange(n)])).of]


def on_test(name, data, predicted, **options):
    return estimate_test(get_metric(name, data), data, predictions_of(data, predicted), **options)


def with_standard_error(error, name, value, data, predicted, **options):
    draws = Draws(np.full(1000, value), np.full(1000, value), np.full(1000, error**2))
    given = get_metric(name, data), resampling_of(data), data, predictions_of(data, predicted)
    estimate = bootstrap_interval(value, draws, *given, method="", of="", unit="row", **options)
    return np.array([estimate.low, estimate.high])


def multiplier(n, df=None):
    """Student's, for a bootstrap standard error, which divides by n and not by n - 1."""
    return stats.t.ppf(0.975, df or n - 1) * sqrt(n / (n - 1))


def tail_df(losses):
    """Satterthwaite's degrees of freedom for the variance of these losses."""
    return (len(losses) - 1) * min(2 / (stats.kurtosis(losses, fisher=False) - 1), 1)


def wilson(share, half_width):
    """The two shares that lie as many of their own standard errors from `share` as `half_width` is of its."""

    def excess(other):
        return (other - share) ** 2 - half_width**2 * other * (1 - other) / (share * (1 - share))

    return optimize.brentq(excess, 0, share), optimize.brentq(excess, share, 1)


def instability(y, held_out, fitted):
    """The factor on the standard error, and the gap as a share of the held-out loss."""
    squares, training = (y - held_out) ** 2, np.mean((y - fitted) ** 2)
    added = 2 * squares.mean() * (squares.mean() - training)
    return sqrt(1 + min(added / squares.var(), 1)), 1 - training / squares.mean()


class Contest:
    """Linear models of 60 rows, each with three predictors of its own, that are about equally good."""

    def __init__(self, models):
        rng = np.random.default_rng(4)
        X = rng.normal(size=(60, 12))
        self.y = X[:, ::3].sum(axis=1) + rng.normal(size=60)
        frame = pl.DataFrame(X, schema=list("abcdefghijkl"))
        sets = [frame.columns[3 * model : 3 * model + 3] for model in range(models)]
        self.evaluation = fw.evaluate(
            fw.Dataset(frame.with_columns(y=self.y), target="y"),
            {"".join(names): fw.Model(LinearRegression(), features=names) for names in sets},
            cv=KFold(5),
        )
        columns = [frame[names].to_numpy() for names in sets]
        self.held_out = np.array([cross_val_predict(LinearRegression(), x, self.y, cv=5) for x in columns])
        self.fitted = np.array([LinearRegression().fit(x, self.y).predict(x) for x in columns])

    def choose_again(self):
        """By RMSE: the estimate, the winners' standard error, and every candidate's own score."""
        squares, drawn = (self.held_out - self.y) ** 2, times_drawn(60)
        scores = np.sqrt(squares.mean(axis=1))
        inside = np.sqrt([np.average(squares, axis=1, weights=times) for times in drawn])
        outside = np.sqrt([squares[:, times == 0].mean(axis=1) for times in drawn])
        winners, centred = inside.argmin(axis=1), outside - outside.mean(axis=0) + scores
        return centred[np.arange(1000), winners].mean(), sqrt(inside.var(axis=0)[winners].mean()), scores


# Step 1: resample the independent unit.


def test_whole_groups_are_drawn_with_replacement():
    groups = np.repeat(np.arange(20), np.arange(20) % 4 + 1)
    drawn = times_drawn(len(groups), groups)
    of_groups = drawn[:, np.unique(groups, return_index=True)[1]]
    assert drawn.shape == (1000, 50) and (drawn == of_groups[:, groups]).all()
    assert (of_groups.sum(axis=1) == 20).all()
    assert [np.mean(of_groups == times) for times in range(4)] == pytest.approx(
        stats.binom.pmf(range(4), 20, 1 / 20), abs=0.01
    )


def test_over_500_units_are_merged_at_random_into_500():
    merged = np.unique(times_drawn(1200), axis=1, return_inverse=True)[1].ravel()
    assert np.bincount(np.bincount(merged)).tolist() == [0, 0, 300, 200]
    assert np.mean(merged[:-1] == merged[1:]) < 0.02 and np.mean(merged[:-500] == merged[500:]) < 0.02


def test_the_unit_follows_the_roles_and_repeats_add_none():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 1)), rng.normal(size=60)

    def estimate(cv, **roles):
        return fw.evaluate(fw.Dataset.from_arrays(X, y, **roles), "linear", cv=cv).select("mae").estimate

    once, by_group = estimate(KFold(5)), estimate(4, groups=np.arange(60) // 5)
    thrice = estimate(list(KFold(5).split(X)) * 3)
    assert (once.unit, once.units, by_group.unit, by_group.units) == ("row", 60, "group", 12)
    assert (thrice.units, thrice.low, thrice.high) == pytest.approx((60, once.low, once.high))


# Step 2: choose again.


def test_the_estimate_is_the_mean_score_of_each_draws_winner_on_the_rows_left_out():
    contest = Contest(4)
    expected, _, scores = contest.choose_again()
    selection = contest.evaluation.select("rmse")
    assert (selection.score, selection.estimate.value) == pytest.approx((scores.min(), expected), rel=1e-9)
    assert expected > 1.02 * scores.min()


def test_your_own_metric_gets_200_draws():
    own = fw.own_metric(lambda observed, predicted: np.abs(observed - predicted).max(), better="lower")
    assert len(times_drawn(30, metric=own)) == 200


# Step 3: undo stratifying.


def test_probabilities_are_tilted_to_the_class_shares_of_the_other_rows():
    y = np.arange(24) % 2
    X, cv = np.random.default_rng(0).normal(y, 1)[:, None], StratifiedKFold(4)
    own = cross_val_predict(LogisticRegression(), X, y, cv=cv, method="predict_proba")[np.arange(24), y]
    odds = own / (1 - own) * (11 + 0.5) / (12 + 0.5)  # 11 others of its class to 12, and half a row each
    selection = fw.evaluate(fw.Dataset.from_arrays(X, y), LogisticRegression(), cv=cv).select("brier")
    assert selection.score == pytest.approx(np.mean((1 - own) ** 2), rel=1e-3)
    assert selection.estimate.value - selection.score == pytest.approx(
        np.mean((1 / (1 + odds)) ** 2 - (1 - own) ** 2), rel=1e-3
    )


# Step 4: widen for instability.


@pytest.mark.parametrize(
    ("training_errors", "added"),
    [([0, 0, 0, 4], 0), ([0, 0, 0, 5], 0), ([0, 0, 2, 2], 2 * 4 * (4 - 2) / 48), ([0, 0, 0, 0], 2 / 3)],
)
def test_instability_adds_twice_the_loss_times_the_gap(training_errors, added):
    data = table(np.zeros(4))  # held out, the squared errors have a mean of 4 and a variance of 48
    measured = Instability.of(data, predictions_of(data, [0, 0, 0, 4]), predictions_of(data, training_errors))
    assert measured.factor(get_metric("rmse", data)) == pytest.approx(sqrt(1 + added))


def test_instability_at_most_doubles_the_variance():
    data = table(np.zeros(4))
    measured = Instability.of(data, predictions_of(data, [2, 2, 2, 3]), predictions_of(data, np.zeros(4)))
    rmse = get_metric("rmse", data)
    assert measured.factor(rmse) == UNKNOWN.factor(rmse) == pytest.approx(sqrt(2))


def test_the_estimate_is_wider_than_a_test_score_by_the_final_fits_instability():
    contest = Contest(1)
    factor, _ = instability(contest.y, contest.held_out[0], contest.fitted[0])
    estimate = contest.evaluation.select("rmse").estimate_of("mbe")  # which step 7 leaves alone
    plain = on_test("mbe", table(contest.y), contest.held_out[0])
    assert 1.05 < factor < 1.35
    assert estimate.high - estimate.low == pytest.approx(factor * (plain.high - plain.low), rel=1e-9)


# Step 5: shape it by the units' losses.


def test_an_error_rate_has_wilsons_form():
    data = table(np.arange(50) % 2, **TWO_CLASSES)
    error = sqrt(0.2 * 0.8 / 50)
    bounds = with_standard_error(error, "error", 0.2, data, data.y ^ (np.arange(50) < 10))
    assert bounds == pytest.approx(wilson(0.2, multiplier(50) * error))


def test_long_tails_leave_fewer_degrees_of_freedom():
    data, missed_by = table(np.arange(100) % 2, **TWO_CLASSES), np.r_[np.full(94, 0.3), np.full(6, 0.9)]
    losses = missed_by**2
    bounds = with_standard_error(0.02, "brier", losses.mean(), data, np.abs(data.y - missed_by))
    assert 10 < tail_df(losses) < 20
    assert bounds == pytest.approx(wilson(losses.mean(), multiplier(100, tail_df(losses)) * 0.02))


def test_a_perfect_score_reaches_the_rate_at_which_it_would_be_a_one_in_40_chance():
    data = table(np.arange(50) % 2, **TWO_CLASSES)
    estimate = on_test("error", data, data.y)
    assert (estimate.low, (1 - estimate.high) ** 50) == pytest.approx((0, 0.025))


def test_a_score_worse_than_chance_reaches_past_chance():
    data = table(np.arange(40) % 2, **TWO_CLASSES)
    predictions = predictions_of(data, np.abs(data.y - 0.6))  # a loss of 0.36, or 0.16 for the other class
    narrow = Estimate(value=0.36, low=0.34, high=0.38, method="", metric="brier")
    widened = widen_to_chance_level(narrow, get_metric("brier", data), data, predictions)
    assert (widened.low, widened.high) == pytest.approx(((0.36 + 0.16) / 2 - 0.02 / 2, 0.38))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_score_without_ends_gets_a_bootstrap_t_that_leans_as_its_errors_do(sign):
    errors = sign * stats.expon.ppf((np.arange(40) + 0.5) / 40)
    samples = [np.repeat(errors, times.astype(int)) for times in times_drawn(40)]
    pivots = [(sample.mean() - errors.mean()) / stats.sem(sample) for sample in samples]
    reach = np.maximum(np.abs(np.quantile(pivots, [0.975, 0.025])) * sqrt(40 / 39), multiplier(40))
    reach *= np.std([sample.mean() for sample in samples])
    estimate = on_test("mbe", table(errors), np.zeros(40))
    assert (estimate.low, estimate.high) == pytest.approx(errors.mean() + reach * [-1, 1])
    assert (reach[1] / reach[0]) ** sign > 1.15


def test_the_upper_end_is_no_nearer_than_normal_errors_would_put_it():
    errors = np.linspace(-1, 1, 21)  # tamer than normal ones
    mse, df = np.mean(errors**2), 20
    error = mse * sqrt(2 / 21)  # of the mean of 21 squared normal errors
    _, high = with_standard_error(error, "mse", mse, table(np.zeros(21)), errors)
    assert high == pytest.approx(mse * df / stats.chi2.ppf(0.025, df))


@pytest.mark.parametrize("factor", [1, 1.3])
def test_the_upper_end_allows_for_one_unseen_loss_from_a_pareto_tail(factor):
    losses = ((np.arange(100) + 0.5) / 100) ** -0.7  # from the largest down
    index = np.log(losses[:10] / losses[10]).mean() - 1 / (1 + log(10))  # Hill's, less an exponential's
    rng = np.random.default_rng(0)
    weights, unseen = rng.exponential(size=(50_000, 101)), losses[0] * (1 + rng.pareto(1 / index, 50_000))
    means = (weights[:, :100] @ losses + weights[:, 100] * unseen) / weights.sum(axis=1)
    # So small a standard error leaves the upper end to the tail alone.
    _, high = with_standard_error(0.01, "mae", losses.mean(), table(np.zeros(100)), losses, factor=factor)
    excess = np.quantile(means, 0.975) - losses.mean()
    assert high - losses.mean() == pytest.approx(factor * excess, rel=0.1)  # foldwise takes 1,000 draws


# Step 6: add shared periods.


def added_by_periods(years):
    """The errors of 30 sites by year, and what declaring the years adds in quadrature below and above."""
    rng, (site, year) = np.random.default_rng(0), np.indices((30, years)).reshape(2, -1)
    errors = np.linspace(-0.5, 0.5, years)[year] + rng.normal(size=len(year))
    squares = []
    for roles in ({}, {"time": 2000.0 + year}):
        data = table(errors, groups=site, **roles)
        estimate = on_test("mbe", data, np.zeros(len(year)), units=site, unit="group")
        squares.append((np.array([estimate.low, estimate.high]) - errors.mean()) ** 2)
    return errors, year, np.sqrt(squares[1] - squares[0])


@pytest.mark.parametrize("years", [4, 10])
def test_the_variance_between_periods_beyond_that_of_rows_is_added(years):
    errors, year, added = added_by_periods(years)

    def variance(units, count):
        return np.var(times_drawn(len(errors), units) @ errors / len(errors)) * count / (count - 1)

    shared = variance(year, years) - variance(None, len(errors))
    assert shared > 0 and added == pytest.approx(stats.t.ppf(0.975, years - 1) * sqrt(shared))


def test_two_dates_add_nothing():
    assert added_by_periods(2)[2].tolist() == [0, 0]


# Step 7: reach towards better scores.


def test_the_better_end_moves_by_the_final_fits_gain_and_a_quarter_of_the_correction():
    contest = Contest(4)
    value, error, scores = contest.choose_again()
    held_out, fitted = contest.held_out[scores.argmin()], contest.fitted[scores.argmin()]
    factor, gap = instability(contest.y, held_out, fitted)
    low, high = with_standard_error(error, "rmse", value, table(contest.y), held_out, factor=factor)
    gain = value - sqrt(value**2 * (1 - gap / 5))  # a fifth of the rows were held out of each fit
    quarter = (value - scores.min()) / 4
    estimate = contest.evaluation.select("rmse").estimate
    assert min(gain, quarter) > 0.01
    assert (estimate.low, estimate.high) == pytest.approx((low - gain - quarter, high), rel=1e-9)


def test_where_higher_is_better_the_upper_end_moves():
    data = table(np.arange(50) % 2, **TWO_CLASSES)
    given = 0.05, "accuracy", 0.7, data, data.y ^ (np.arange(50) < 15)
    gain = Instability(variance=0.0, optimism=0.5).gain(get_metric("accuracy", data), 0.7, 0.2)
    moved = with_standard_error(*given, gain=gain, uncorrected=0.78) - with_standard_error(*given)
    assert moved == pytest.approx([0, 0.3 * 0.5 * 0.2 + 0.08 / 4])


# Comparisons with the best.


def half_width_of_difference(losses, line, winner, *, unstable, df):
    """From each candidate's loss on each row. `unstable` is the share that its variance grows by."""
    n = losses.shape[1]
    means = losses @ times_drawn(n).T / n
    leads = [means[line] - means[rival] for rival in range(len(losses)) if rival != line]
    luckiest = np.max([(lead - lead.mean()) / lead.std() for lead in leads], axis=0)
    one_parameter = max(sqrt(2) * losses[winner].mean() / n, means[winner].std() / sqrt(n))
    error = sqrt(np.var(means[line] - means[winner]) * (1 + unstable) + one_parameter**2)
    return error * multiplier(n, df) * max(np.quantile(luckiest, 0.95) / Z, 1)


def costless_share(y, rival, winner):
    """Of the mean squared difference between two candidates' predictions."""
    cost = np.mean((rival - y) ** 2) - np.mean((winner - y) ** 2)
    return np.clip(1 - cost / np.mean((rival - winner) ** 2), 0, 1)


@pytest.mark.parametrize("models", [2, 4])
def test_a_comparison_allows_for_the_luckiest_rival_and_for_the_luck_of_the_fits(models):
    contest = Contest(models)
    losses = np.abs(contest.held_out - contest.y)
    winner, *others = np.argsort(losses.mean(axis=1))
    comparison = contest.evaluation.select("mae").comparison
    for other in others:
        share = costless_share(contest.y, contest.held_out[other], contest.held_out[winner])
        half = half_width_of_difference(losses, other, winner, unstable=share, df=tail_df(losses[winner]))
        behind = np.mean(losses[other] - losses[winner])
        assert share > 0.3
        assert (comparison.low[other], comparison.high[other]) == pytest.approx(
            (behind - half, behind + half)
        )


def test_a_comparison_of_predicted_classes_keeps_two_over_pi_of_that_variance():
    y = np.arange(80) % 2
    a, b = np.random.default_rng(0).normal([y, y], 1)
    proba = np.array(
        [cross_val_predict(LogisticRegression(), x[:, None], y, cv=4, method="predict_proba") for x in (a, b)]
    )[..., 1]
    wrong = 1.0 * ((proba > 0.5) != y)
    winner, other = np.argsort(wrong.mean(axis=1))
    models = {name: fw.Model(LogisticRegression(), features=[name]) for name in "ab"}
    data = fw.Dataset(pl.DataFrame({"a": a, "b": b, "y": y}), target="y")
    comparison = fw.evaluate(data, models, cv=StratifiedKFold(4)).select("error").comparison
    share = costless_share(y, proba[other], proba[winner])
    half = half_width_of_difference(wrong, other, winner, unstable=2 / pi * share, df=79)
    assert share > 0.3
    assert comparison.high[other] == pytest.approx(np.mean(wrong[other] - wrong[winner]) + half, rel=1e-3)
