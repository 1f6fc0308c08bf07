"""Kriging from neighbours, against exact kriging and fields whose covariance is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve
from scipy.spatial.distance import cdist

import foldwise as fw
from foldwise.models.builtin.kriging.estimator import Kriging
from foldwise.models.builtin.localkriging import covariance
from foldwise.models.builtin.localkriging.estimator import LocalKriging
from foldwise.models.builtin.localkriging.neighbours import NeighbourSearch


def field(xy, rng, waves=300):
    """A field whose covariance is nearly exp(-distance), from random waves."""
    frequencies = rng.normal(size=(2, waves)) / np.abs(rng.normal(size=waves))
    return np.cos(xy @ frequencies + rng.uniform(0, 2 * np.pi, waves)).sum(axis=1) * np.sqrt(2 / waves)


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


@given(seed=st.integers(0, 999), rows=st.integers(12, 160), lonlat=st.booleans(), drift=st.booleans())
def test_with_all_rows_as_neighbours_it_is_exact_kriging(seed, rows, lonlat, drift):
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.normal(size=rows + 9), rng.integers(0, 2, rows + 9), rng.uniform(0, 9, (rows + 9, 2))]
    )
    X[:, 2] += 175 * lonlat  # over the antimeridian
    X[1:3, 2:] = X[0, 2:]
    X[4, 0] = X[-1, 2] = np.nan
    y, weights = rng.normal(size=rows), rng.uniform(0.5, 2, rows)
    weights[5] = 0
    settings = {
        "range": 3e5 if lonlat else 3,
        "nugget": 0.2,
        "drift": drift,
        "categories": (1,),
        "lonlat": lonlat,
    }
    local, exact = (
        model.fit(X[:rows], y, weights)
        for model in (LocalKriging(neighbours=rows, **settings), Kriging(**settings))
    )
    assert local.predict(X) == pytest.approx(exact.predict(X), abs=1e-6)


@given(places=st.integers(1, 3000), count=st.integers(1, 60))
def test_neighbours_are_distinct_and_hold_the_nearest(places, count):
    rng = np.random.default_rng(places)
    xy, points = rng.random((places, 2)), rng.random((5, 2))
    near = NeighbourSearch(xy, count).around(points)
    assert [len(set(line)) for line in near] == [min(count, places)] * 5
    if count >= 4:
        assert (near == cdist(points, xy).argmin(axis=1)[:, None]).any(axis=1).all()


def test_the_likelihood_and_its_gradient_are_those_of_a_conditional_normal():
    rng = np.random.default_rng(0)
    held_out = covariance.Neighbourhoods(rng.normal(size=(4, 7, 3)), *rng.uniform(0.5, 2, (2, 4, 7)))

    def loss(settings):
        model, total = covariance._covariance(settings), 0
        for places, y, weights in zip(held_out.offsets, held_out.values, held_out.weights, strict=True):
            matrix = model.at(cdist(*[model.transformed(places)] * 2), weights)
            for sign, part in ((1, slice(None)), (-1, slice(-1))):
                own = matrix[part, part]
                total += sign * (np.linalg.slogdet(own)[1] + y[part] @ solve(own, y[part])) / 2
        return total

    settings = rng.normal(0, 0.5, 7)
    value, gradient, _ = covariance._scoring(covariance._covariance(settings), held_out)
    assert value == pytest.approx(loss(settings))
    slopes = [(loss(settings + step) - loss(settings - step)) / 2e-5 for step in 1e-5 * np.eye(7)]
    assert gradient == pytest.approx(slopes, abs=1e-4)


@pytest.mark.slow
def test_it_learns_an_anisotropy_and_a_drift_and_nears_kriging_with_the_true_covariance():
    rng = np.random.default_rng(0)
    xy, rain = rng.uniform(0, 10, (3000, 2)), rng.normal(size=3000)
    turned = xy @ np.array([[1, 1], [1, -1]]) / np.sqrt(2) * [0.25, 1]  # ridges run to the north-east
    y = 2 * rain + field(turned, rng) + rng.normal(0, 0.2, 3000)
    X, gap = np.column_stack([rain, xy]), (np.floor(xy / 0.8) % 2).all(axis=1)
    model = LocalKriging(gap=0.15).fit(X[~gap], y[~gap])
    along, across = np.linalg.norm(model.covariance_.transformed(np.array([[1.0, 1], [1, -1]])), axis=1)
    assert across / along == pytest.approx(4, rel=0.35)
    assert np.diff(model.predict([[0, 5, 5], [1, 5, 5]])) == pytest.approx(2, abs=0.03)
    known = np.column_stack([rain, turned])
    best = Kriging(range=1, nugget=0.04).fit(known[~gap], y[~gap]).predict(known[gap])
    assert rmse(model.predict(X[gap]) - y[gap]) < 1.03 * rmse(best - y[gap])


def test_the_order_of_rows_and_all_units_change_nothing():
    rng = np.random.default_rng(1)
    X = rng.uniform(0, 10, (420, 3))
    y, order = X[:400, 0] + field(X[:400, 1:], rng), rng.permutation(400)
    first = LocalKriging(gap=0.5).fit(X[:400], y).predict(X[400:])
    moved = X * [3, 1000, 1000] + [7, 5e5, 4e6]
    second = (
        LocalKriging(gap=500).fit(moved[order], 100 * y[order] + 3, np.full(400, 9.0)).predict(moved[400:])
    )
    assert (second - 3) / 100 == pytest.approx(first, abs=1e-4)


@pytest.mark.parametrize("places", [1, 2, 9, "line"])
@pytest.mark.parametrize("noise", [0, 1])
def test_few_places_and_a_flat_target_are_no_trouble(places, noise):
    rng = np.random.default_rng(0)
    xy = (
        np.outer(np.arange(300), [1, 0])
        if places == "line"
        else rng.random((places, 2))[np.arange(300) % places]
    )
    predicted = LocalKriging().fit(xy, 5 + noise * rng.normal(size=300)).predict(xy[:5] + 0.01)
    assert predicted == pytest.approx(5, abs=1e-9 + 0.7 * noise)


def places(rows, rng):
    xy = rng.uniform(0, 10, (rows, 2))
    return fw.Dataset.from_arrays(rng.normal(size=(rows, 1)), field(xy, rng, 30), coords=xy, crs="planar")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "model", "settings"),
    [
        (2100, "kriging", {"gap"}),
        (100, "kriging:neighbours=10", {"gap", "neighbours"}),
        (10_100, "kriging:range=1,nugget=0.1", {"range", "nugget"}),
        (100, "kriging", {"range", "nugget"}),
    ],
)
def test_the_name_kriging_serves_any_size(rows, model, settings):
    selection = fw.evaluate(places(rows, np.random.default_rng(0)), [model], cv=2, n_jobs=1).select()
    assert set(selection.params) == settings


def test_the_gap_is_the_domains():
    data = places(200, np.random.default_rng(0))
    domain = np.array([[11.0, 5], [12, 5]])
    selection = fw.evaluate(data, ["localkriging"], cv=2, domain=domain, n_jobs=1).select()
    assert selection.params["gap"] == pytest.approx(
        cdist(domain, data.data.coords).min(axis=1).mean(), rel=0.05
    )


@pytest.mark.slow
def test_intervals_widen_away_from_the_samples_and_hold_at_both_ends():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 24, (9000, 2))
    y, gap = field(xy / 8, rng), (np.floor(xy / 2) % 3 == 1).all(axis=1)
    data = fw.Dataset.from_arrays(xy[~gap, :1], y[~gap], coords=xy[~gap], crs="planar")
    model = fw.evaluate(data, ["kriging:drift=false,neighbours=16"], domain=xy[gap], n_jobs=1).select().fit()
    rows = fw.Dataset.from_arrays(xy[gap, :1], y[gap], coords=xy[gap], crs="planar").data
    low, high = model.intervals_for(rows, model.predictions_for(rows).predicted[0], 0.9).T
    distance, held = cdist(xy[gap], xy[~gap]).min(axis=1), (low <= y[gap]) & (y[gap] <= high)
    near, far = distance < 0.2, distance > 0.6
    assert np.mean((high - low)[far]) > 1.4 * np.mean((high - low)[near])
    assert [held[near].mean(), held[far].mean()] == pytest.approx([0.9, 0.9], abs=0.07)


def test_many_rows_at_few_places_give_the_nugget():
    rng = np.random.default_rng(0)
    xy, means = rng.random((6, 2)), rng.normal(size=6)
    model = LocalKriging().fit(xy.repeat(400, axis=0), means.repeat(400) + rng.normal(0, 0.1, 2400))
    assert model.covariance_.nugget == pytest.approx(0.01, rel=0.1)
    assert model.predict(xy) == pytest.approx(means, abs=0.02)
