import json
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.target_kinds import PRESENCES
from foldwise.geometry.points import Points
from foldwise.geometry.variogram import fit_variogram
from foldwise.splitters.spatial import (
    KNNDM,
    NNDM,
    Buffered,
    SpatialBlocks,
    SpatialClusters,
    nndm,
)
from foldwise.splitters.spatial.holdout import matched_holdout
from foldwise.splitters.spatial.sample import spatial_units

seeds = st.integers(0, 10**6)
SQUARE = np.indices((30, 30)).reshape(2, -1).T * 100 / 29
EVERY_KIND = [
    KNNDM(),
    KNNDM(2),
    NNDM(),
    Buffered(4),
    SpatialBlocks(),
    SpatialBlocks(3, size=9, shape="hexagon", buffer=2),
    SpatialBlocks(size=9, assignment="checkerboard"),
    SpatialClusters(3),
    SpatialClusters(3, on="predictors", balance=True),
]


def located(xy, y=None, **roles):
    xy = np.asarray(xy, dtype=float)
    classes = () if y is None else tuple(range(max(y) + 1))
    y = xy[:, 0] if y is None else np.asarray(y, dtype=int)
    return Data(X=xy, y=y, features=("a", "b"), classes=classes, coords=xy, **roles)


def clumps(count, size, *, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    return rng.uniform(5, 85, (count, 2)).repeat(size, axis=0) + rng.normal(0, spread, (count * size, 2))


@pytest.mark.slow
@pytest.mark.parametrize("splitter", EVERY_KIND, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("kind", [None, PRESENCES])
@settings(max_examples=6)
@given(seed=seeds, grouped=st.booleans(), lonlat=st.booleans())
def test_what_holds_for_every_splitter(splitter, kind, seed, grouped, lonlat):
    rng = np.random.default_rng(seed)
    xy = clumps(14, 5, seed=seed).round()
    groups = 3 * (np.arange(70) // 3) if grouped else None
    # The background comes first. On the globe, a unit is about a metre and the antimeridian runs through.
    data = located(xy * 1e-5 + (179.9995, 0) if lonlat else xy, np.sort(rng.random(70) < 0.5).astype(int))
    order = rng.permutation(70) if seed % 2 else np.arange(70)
    data = replace(data, y=data.y[order], groups=groups, lonlat=lonlat, declared_kind=kind)
    folds = splitter.folds(data)
    pairs = [(list(train), list(rows)) for train, rows in folds]
    side = np.arange(70) if groups is None else groups
    for train, rows in pairs:
        assert train
        assert rows
        assert not set(side[train]) & set(side[rows])
    assert set(folds.layout.rows) >= set(np.flatnonzero(data.y))
    if kind is None:
        assert sorted(folds.layout.rows) == list(range(70))
    if grouped:
        assert len(set(zip(groups, folds.units, strict=True))) == len(set(groups))
    for again in (splitter.folds(data), pickle.loads(pickle.dumps(folds))):
        assert [(list(train), list(rows)) for train, rows in again] == pairs
    assert json.loads(json.dumps(folds.details, allow_nan=False)) == folds.details


@pytest.mark.parametrize("splitter", EVERY_KIND[:-1], ids=lambda each: type(each).__name__)
def test_rows_without_places_are_refused(splitter):
    with pytest.raises(InputError, match="name the coordinate columns"):
        splitter.folds(replace(located(clumps(5, 5)), coords=None))


def test_folds_serve_as_cv_in_scikit_learn():
    data = located(clumps(12, 5))
    assert cross_val_score(LinearRegression(), data.X, data.y, cv=KNNDM(4).folds(data)) == pytest.approx(
        [1] * 4
    )


def test_a_buffer_is_in_metres_on_the_globe():
    data = located([(0, 60), (1.5, 60), (0, 61)], lonlat=True)
    assert list(Buffered(100_000).folds(data).train(0)) == [2]


def test_buffers_that_leave_nothing_are_refused():
    data = located([(0, 0), (5, 0), (10, 0)])
    with pytest.raises(InputError, match="covers all 3 rows in split 2"):
        Buffered(5).folds(data)
    with pytest.raises(InputError, match="1 of 3 folds"):
        SpatialBlocks(3, size=4, buffer=5).folds(data)


def test_a_block_buffer_removes_just_the_rows_within_it():
    data = located(clumps(20, 10, spread=5))
    for train, rows in SpatialBlocks(size=15, buffer=3).folds(data):
        assert list(train) == list(np.flatnonzero(cdist(data.coords, data.coords[rows]).min(axis=1) > 3))


def test_only_occupied_blocks_count():
    data = located([(0, 0), (1, 1), (55, 55), (100, 100)])
    assert len(SpatialBlocks(3, size=10).folds(data)) == 3
    with pytest.raises(InputError, match=r"5 occupied blocks.* give 3"):
        SpatialBlocks(5, size=10).folds(data)


@pytest.mark.parametrize("shape", ["square", "hexagon"])
def test_rows_on_block_edges_are_validated_once(shape):
    folds = SpatialBlocks(2, size=2, shape=shape).folds(located(np.indices((5, 5)).reshape(2, -1).T))
    assert sorted(folds.layout.rows) == list(range(25))


@pytest.mark.parametrize("kind", [None, PRESENCES])
@given(seed=seeds)
def test_each_fold_gets_one_of_five_presence_blocks(kind, seed):
    block = np.arange(10).repeat(4)
    data = located(np.column_stack([10 * block, 0 * block]), (block < 5).astype(int), declared_kind=kind)
    folds = SpatialBlocks(5, size=9.5, seed=seed).folds(data)
    assert [(data.y[rows].sum(), len(rows)) for _, rows in folds] == [(4, 8)] * 5


@pytest.mark.parametrize("shape", ["square", "hexagon"])
def test_blocks_keep_their_size_all_over_the_globe(shape):
    rng = np.random.default_rng(0)
    xy = np.column_stack([rng.uniform(-180, 180, 3000), np.degrees(np.arcsin(rng.uniform(-1, 1, 3000)))])
    block = SpatialBlocks(size=2e6, shape=shape).folds(located(xy, lonlat=True)).units
    xyz = Points.of(xy, lonlat=True).xyz
    assert max(cdist(xyz[block == each], xyz[block == each]).max() for each in set(block)) < 4.1e6
    assert 120 < block.max() < 200  # the Earth has the area of 128 such squares


def test_the_default_block_size_follows_the_autocorrelation():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 100, (600, 2))
    field = np.linalg.cholesky(0.05 ** ((cdist(xy, xy) / 12) ** 2) + 0.1 * np.eye(600)) @ rng.normal(size=600)
    details = SpatialBlocks().folds(replace(located(xy), y=field)).details
    assert (details["size"], details["size_from"]) == (
        fit_variogram(Points(xy), field).range,
        "autocorrelation",
    )
    assert SpatialBlocks(10).folds(located(xy)).details["blocks"] >= 20  # a trend has no end


def test_environmental_clusters_follow_the_predictors():
    kind = np.arange(60) % 3
    X = np.column_stack([kind * 0.01, kind == 1]) + np.random.default_rng(0).normal(0, 1e-4, (60, 2))
    folds = SpatialClusters(3, on="predictors").folds(replace(located(X), coords=None))
    assert sorted(list(set(kind[rows])) for _, rows in folds) == [[0], [1], [2]]


def one_removal_at_a_time(xy, groups, domain, phi, min_train):
    """NNDM as the paper has it."""
    n, target = len(xy), cdist(domain, xy).min(axis=1)
    apart = np.where(groups[:, None] == groups, np.inf, cdist(xy, xy))
    radius = apart.min()
    while radius <= phi and radius < np.inf:
        nearest = apart.min(axis=1)
        row = np.argmax(nearest == radius)
        too_near = ((nearest <= radius).sum() - 1) * len(target) >= n * (target <= radius).sum()
        left = apart[row][apart[row] < np.inf]
        if too_near and len(left) / n > min_train and left.max() > radius:
            apart[row, apart[row] == radius] = np.inf
            radius = apart.min(axis=1)[apart.min(axis=1) >= radius].min()
        else:
            radius = nearest[nearest > radius].min(initial=np.inf)
    return [list(np.flatnonzero(line < np.inf)) for line in apart]


@settings(max_examples=60)
@given(seeds, st.sampled_from([-1, 0, 6]), st.sampled_from([0, 8, 1e9]), st.sampled_from([0, 0.5, 0.9, 1]))
def test_nndm_equals_removing_one_neighbour_at_a_time(seed, digits, phi, min_train):
    xy, domain = (
        clumps(6, 6, seed=seed, spread=3).round(digits),
        SQUARE[::7].round() * (1 + 2 * (seed % 5 == 0)),
    )
    groups = np.arange(36) // (1 + 3 * (seed % 3 == 0))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nndm, "BAND", 1 + seed % 20)
        folds = NNDM(domain=domain, phi=phi, min_train=min_train).folds(located(xy, groups=groups))
    assert [list(train) for train, _ in folds] == one_removal_at_a_time(xy, groups, domain, phi, min_train)


def test_nndm_matches_on_the_presences_alone():
    xy, background = clumps(8, 6), SQUARE[::9]
    data = located([*background, *xy], [0] * 100 + [1] * 48, declared_kind=PRESENCES)
    folds = NNDM(domain=SQUARE).folds(data)
    for (train, rows), (alone, _) in zip(folds, NNDM(domain=SQUARE).folds(located(xy)), strict=True):
        assert list(train[train >= 100] - 100) == list(alone)
        assert sorted([*train[train < 100], *rows[rows < 100]]) == list(range(100))


def test_an_unclustered_sample_gets_stratified_random_folds_and_test_rows():
    data = located(SQUARE, (np.arange(900) < 100).astype(int))
    folds = KNNDM().folds(data)
    assert [(len(rows), data.y[rows].sum()) for _, rows in folds] == [(90, 10)] * 10
    assert folds.units is None
    test, _ = matched_holdout(data, share=0.2, seed=0)
    assert (len(test), data.y[test].sum()) == (180, 20)


@pytest.mark.parametrize("size", [10, 200])
def test_knndm_matches_far_better_than_random_folds(size):
    xy = clumps(20, size)
    folds = KNNDM(domain=SQUARE).folds(located(xy))
    held_out = np.concatenate([cdist(xy[rows], xy[train]).min(axis=1) for train, rows in folds])
    assert held_out.mean() == pytest.approx(cdist(SQUARE, xy).min(axis=1).mean(), rel=0.2)


@given(seeds)
def test_knndm_never_strands_a_class_that_lives_in_one_clump(seed):
    data = located(clumps(12, 8, seed=seed), [2] * 4 + [1] * 8 + [0] * 84)
    folds = KNNDM(domain=SQUARE).folds(data)
    assert len(folds) == 10
    assert all(len(set(data.y[train])) == 3 for train, _ in folds)
    assert folds.details["w"] < 0.7 * cdist(SQUARE, data.coords).min(axis=1).mean()


def test_knndm_with_few_or_lopsided_places():
    data = located(clumps(6, 1).repeat([70, 6, 6, 6, 6, 6], axis=0))
    assert sorted(len(rows) for _, rows in KNNDM().folds(data)) == [6, 6, 6, 6, 6, 70]
    with pytest.raises(InputError, match="7 distinct locations, but the data has 6"):
        KNNDM(7).folds(data)
    with pytest.raises(InputError, match=r"at most 50% .* with 70%"):
        KNNDM(3, max_share=0.5).folds(data)


@pytest.mark.slow
@given(seeds, st.booleans())
def test_the_matched_holdout_is_near_its_share_and_keeps_every_class(seed, grouped):
    groups = np.arange(200) // 4 if grouped else None
    data = located(clumps(25, 8, seed=seed), [3] + [2] * 7 + [0, 1] * 96, groups=groups)
    test, _ = matched_holdout(data, share=0.2, seed=seed, domain=SQUARE)
    train = np.delete(np.arange(200), test)
    assert 32 <= len(test) <= 48
    assert len(set(data.y[train])) == 4
    assert not grouped or not set(groups[test]) & set(groups[train])
    gap = cdist(data.coords[test], data.coords[train]).min(axis=1).mean()
    assert gap == pytest.approx(cdist(SQUARE, data.coords).min(axis=1).mean(), rel=0.4)


def test_the_seed_changes_the_matched_holdout():
    data = located(clumps(25, 8))
    assert len({tuple(matched_holdout(data, share=0.2, seed=seed)[0]) for seed in range(5)}) >= 4


@pytest.mark.parametrize("count", [12, 40])
def test_units_are_about_the_samples_own_clumps(count):
    units = spatial_units(located(clumps(count, 20, spread=0.5)))
    assert 0.6 * count <= units.max() + 1 <= 1.1 * count


@pytest.mark.slow
@pytest.mark.parametrize("splitter", [KNNDM(), SpatialBlocks(size=1e5), Buffered(1e4)], ids=repr)
def test_a_hundred_thousand_points_need_little_memory(splitter):
    data = located(clumps(200, 500, spread=0.5), lonlat=True)
    tracemalloc.start()
    folds = splitter.folds(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(folds.layout.rows) == 100_000
    assert peak < 200e6


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Buffered("5 leagues"), "radius must be a distance"),
        (lambda: SpatialBlocks(size=0), "above 0"),
        (lambda: SpatialBlocks(shape="hexagons"), "did you mean 'hexagon'"),
        (lambda: SpatialBlocks(5, assignment="checkerboard"), "2 folds"),
        (lambda: NNDM(min_train=2), "min_train"),
        (lambda: NNDM().folds(located(clumps(201, 100))), "20,100 splits"),
        (lambda: Buffered(1).folds(located(SQUARE, declared_kind=PRESENCES)), "need 2 classes"),
    ],
)
def test_bad_options_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
