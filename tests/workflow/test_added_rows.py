"""Rows added to a study stay out of whatever its test rows were drawn to fill."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import foldwise as fw

RNG = np.random.default_rng(0)
OLD = np.arange(1000) < 400
# The first rows span exactly 10 km. The later ones reach beyond them, which would move a new grid.
XY = np.vstack([[[0, 0], [1e4, 1e4]], RNG.uniform(0, 1e4, (398, 2)), RNG.uniform(-1500, 13_000, (600, 2))])
DAY = np.r_[np.arange(400) // 4 * 2, RNG.integers(200, size=600)]
TABLE = pl.DataFrame(
    {
        "plot": [f"p{each}" for each in range(1000)],
        "east": XY[:, 0],
        "north": XY[:, 1],
        "day": DAY,
        "fold": np.arange(1000) % 5,
        "a": RNG.normal(size=1000) + np.arange(1000) % 5 * 100,
        "y": RNG.normal(size=1000),
    }
)
PLACED = {"coords": ("east", "north"), "crs": "planar"}


def grown(path, cv, table=TABLE, **roles):
    """The test rows, and the new rows that are left out."""

    def sets(rows, **options):
        data = fw.Dataset(rows, target="y", features=["a"], id="plot", **roles)
        return fw.Study(data, path=path, **options)._division.seal.sets

    before, after = sets(table.filter(OLD), cv=cv), sets(table)
    assert np.array_equal(after[OLD], before) and 0 in after[~OLD] and 2 in after[~OLD]
    return after == 1, after[~OLD] == 2


@pytest.mark.parametrize("buffer", [0, 600])
def test_blocks_and_their_buffer(tmp_path, buffer):
    test, left_out = grown(tmp_path, fw.SpatialBlocks(size=2000, buffer=buffer), **PLACED)
    block = np.where(XY == 1e4, 4, XY // 2000) @ [1, 100]
    inside = np.isin(block, block[test]) | (cdist(XY, XY[test]).min(axis=1) <= buffer)
    assert np.array_equal(left_out, inside[~OLD])


def test_hexagons(tmp_path):
    test, left_out = grown(tmp_path, fw.SpatialBlocks(size=2000, shape="hexagon"), **PLACED)
    row, column = np.indices((14, 14)).reshape(2, -1) - 3
    block = cdist(XY, 2000 * np.column_stack([column - row % 2 / 2, row * np.sqrt(3) / 2])).argmin(axis=1)
    assert np.array_equal(left_out, np.isin(block, block[test])[~OLD])


@pytest.mark.parametrize("cv", ["blocks:size=200km", "clusters", "buffered:radius=30km", None])
def test_return_visits_on_the_globe(tmp_path, cv):
    places = np.vstack([XY[:400], XY[:400], XY[800:] + 30_000]) / 1000
    table = TABLE.with_columns(east=places[:, 0], north=places[:, 1])
    test, left_out = grown(tmp_path, cv, table, coords=("east", "north"), crs="lonlat")
    assert left_out[:400][test[:400]].all()
    assert "buffered" in str(cv) or np.array_equal(left_out[:400], test[:400])


def test_clusters_of_predictors(tmp_path):
    test, left_out = grown(tmp_path, "clusters:on=predictors")
    kind = np.arange(1000) % 5
    assert np.array_equal(left_out, np.isin(kind, kind[test])[~OLD])


def test_a_fold_of_a_column(tmp_path):
    test, left_out = grown(tmp_path, "column:fold")
    fold = TABLE["fold"].to_numpy()
    assert np.array_equal(left_out, np.isin(fold, fold[test])[~OLD])


def test_the_gap_before_the_last_period(tmp_path):
    test, left_out = grown(tmp_path, "forward:3,gap=9", time="day")
    assert np.array_equal(left_out, DAY[~OLD] >= DAY[test].min() - 9)


def test_time_blocks_and_their_gap(tmp_path):
    test, left_out = grown(tmp_path, "timeblocks:10,gap=3", time="day")
    assert np.array_equal(left_out, np.abs(DAY[~OLD, None] - DAY[test]).min(axis=1) <= 3)
