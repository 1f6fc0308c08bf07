"""Kriging against gstat and the textbook's system, and its engine against refitting."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import foldwise as fw
from foldwise.models.builtin.kriging.estimator import Kriging, LognormalKriging
from foldwise.models.defaults import default_models


@pytest.mark.parametrize("case", [0, 1])
def test_it_matches_gstat(shared, case):
    golden = json.loads((shared / "golden/kriging.json").read_text())[case]
    meuse, grid = (
        pl.read_csv(shared / f"data/{name}.csv").with_columns(root=pl.col("dist").sqrt())
        for name in ("meuse", "meuse_grid")
    )
    data = fw.Dataset(meuse.with_columns(pl.col("zinc").log()), "zinc", features=["root"], coords=("x", "y"))
    stated = (
        f"range={golden['scale']},sill={golden['partial_sill']},nugget={golden['nugget']},drift={bool(case)}"
    )
    evaluation = fw.evaluate(data, f"kriging:{stated}", cv="loo")
    assert evaluation.held_out.engines == ["kriging"]
    assert evaluation.predictions("kriging").to_dict()["predicted"] == pytest.approx(
        golden["leave_one_out"], abs=1e-9
    )
    model = evaluation.select().fit()
    assert model.predict(grid[::25]) == pytest.approx(golden["grid_prediction"], abs=1e-9)
    variance = model.estimator.inner.predict_variance(grid[::25]["root", "x", "y"].to_numpy())
    assert variance == pytest.approx(golden["grid_variance"], abs=1e-9)


def test_it_solves_the_kriging_system():
    rng = np.random.default_rng(0)
    X, y, weights, new = rng.random((30, 4)), rng.random(30), rng.uniform(0.5, 2, 30), rng.random((5, 4))
    drift, wanted = (np.column_stack([np.ones(len(each)), each[:, :2]]) for each in (X, new))
    covariance = 2 * np.exp(-cdist(X[:, 2:], X[:, 2:]) / 0.3) + np.diag(0.1 / weights)
    right = np.vstack([2 * np.exp(-cdist(X[:, 2:], new[:, 2:]) / 0.3), wanted.T])
    solved = np.linalg.solve(np.block([[covariance, drift], [drift.T, np.zeros((3, 3))]]), right)
    model = Kriging(0.3, 0.1, 2).fit(X, y, weights)
    assert model.predict(new) == pytest.approx(y @ solved[:30])
    assert model.predict_variance(new) == pytest.approx(2.1 - (solved * right).sum(axis=0))


def plots(seed, n=45):
    rng = np.random.default_rng(seed)
    lon, lat, depth = (
        (rng.uniform(178, 182, n) + 180) % 360 - 180,
        rng.uniform(60, 62, n),
        rng.lognormal(size=n),
    )
    lon[1], lat[1] = lon[0], lat[0]
    return pl.DataFrame(
        {
            "lon": lon,
            "lat": lat,
            "depth": depth * 1e6,
            "twice": depth * 2,
            "gappy": pl.Series(np.where(rng.random(n) < 0.06, np.nan, rng.random(n)), nan_to_null=True),
            "soil": rng.choice(["clay", "sand", "peat"], n, p=[0.5, 0.46, 0.04]),
            "w": rng.uniform(0.2, 5, n),
            "y": np.exp(np.sin(3 * lat) + depth / 5 + rng.normal(size=n) / 4),
        }
    )


@pytest.mark.slow
@given(
    st.integers(0, 999),
    st.sampled_from(
        ["loo", "kfold:k=4,repeats=2", "knndm", "buffered:30km", "blocks:k=3,size=60km,buffer=5km"]
    ),
    st.sets(st.sampled_from(["twice", "gappy", "soil"])),
    st.booleans(),
    st.sampled_from(["kriging:", "kriging:transform=log,", "kriging:drift=false,", "logkriging:"]),
)
def test_the_engine_equals_refitting(seed, cv, more, weighted, model):
    roles = {"coords": ("lon", "lat"), "weights": "w" if weighted else None}
    data = fw.Dataset(plots(seed), "y", features=["depth", *sorted(more)], **roles)
    held_out = fw.evaluate(data, f"{model}range=20000,900000,nugget=0.01,1", cv=cv).held_out
    if not {"gappy", "soil"} & more:
        assert set(held_out.engines) == {"kriging"}
    for line, candidate in enumerate(held_out.candidates):
        found = held_out.predictions(line)
        for split, (train, validation) in list(enumerate(held_out.folds))[:12]:
            refitted = candidate.fit(held_out.data.take(train), 0).predict(held_out.data.take(validation))
            np.testing.assert_allclose(
                found.predicted[:, found.layout.span(split)], refitted.predicted, rtol=1e-7
            )


@pytest.mark.slow
def test_it_is_a_default_for_a_number_with_coordinates_and_wins_on_a_smooth_field():
    rng = np.random.default_rng(0)
    xy, x = rng.random((150, 2)), rng.normal(size=(150, 1))
    field = np.linalg.cholesky(np.exp(-cdist(xy, xy) / 0.15) + 0.02 * np.eye(150)) @ rng.normal(size=150)
    evaluation = fw.evaluate(fw.Dataset.from_arrays(x, 3 * x[:, 0] + field, coords=xy, crs="planar"))
    scores = dict(zip(evaluation.names, evaluation.scores().score, strict=True))
    del scores["blend"]
    assert min(scores, key=scores.get).startswith("kriging")
    assert not any("kriging" in name for name in fw.evaluate(fw.Dataset.from_arrays(x, field), cv=2).names)


def test_its_limits_are_explained():
    data = fw.Dataset(plots(0), "y", features=["depth"], coords=("lon", "lat"))
    with pytest.raises(fw.InputError, match="rows at one place need a nugget"):
        fw.evaluate(data, "kriging:nugget=0")
    for setting in ("range=50km", "nugget=inf", "drift=off"):
        with pytest.raises(fw.InputError, match="must be plain numbers"):
            fw.evaluate(data, f"kriging:{setting}")
    xy = np.random.default_rng(0).random((10_001, 2))
    with pytest.raises(fw.InputError, match="10,001 rows to krige"):
        fw.evaluate(fw.Dataset.from_arrays(xy, xy[:, 0], coords=xy, crs="planar"), "logkriging", cv="kfold")


def test_at_a_sampled_place_the_nugget_is_gstats_measurement_error():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=40), rng.uniform(0, 100, (40, 2))])
    y = X[:, 0] + np.sin(X[:, 1] / 20) + rng.normal(size=40) * 0.3
    gstat = [0.57633655, 0.23372989]  # of gstat 2.1.6, with vgm(1, "Exp", 30, Err=0.3)
    assert Kriging(range=30, nugget=0.3).fit(X, y).predict(X[:2]) == pytest.approx(gstat, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("clustered", [False, True])
def test_log_kriging_predicts_the_total_of_new_places(clustered):
    totals = np.zeros(3)
    for seed in range(30):
        rng = np.random.default_rng(seed)
        xy, x = rng.random((400, 2)), rng.normal(size=(400, 1))
        if clustered:
            xy[:200] = np.repeat(xy[:40], 5, axis=0) + rng.normal(0, 0.003, (200, 2))
        field = np.linalg.cholesky(np.exp(-cdist(xy, xy) / 0.05)) @ rng.normal(size=400)
        y, X = np.exp(0.8 * field + 0.3 * x[:, 0] + rng.normal(0, 0.4, 400)), np.hstack([x, xy])
        mean = LognormalKriging(range=0.05, nugget=0.25).fit(X[:200], y[:200]).predict(X[200:])
        median = np.exp(Kriging(range=0.05, nugget=0.25).fit(X[:200], np.log(y[:200])).predict(X[200:]))
        totals += [y[200:].sum(), mean.sum(), median.sum()]
    assert totals[1] / totals[0] == pytest.approx(1, abs=0.05) and totals[2] / totals[0] < 0.8


def test_the_default_for_a_skewed_target_is_the_kriging_that_predicts_its_mean():
    data = fw.Dataset(
        plots(0).with_columns(pl.col("y") ** 3), "y", features=["depth"], coords=("lon", "lat")
    ).data
    models = default_models(data)[0]
    assert models["log kriging"].estimator == "logkriging"
    assert not any(model.transform for model in models.values())
