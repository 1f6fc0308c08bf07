import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.geometry import applicability
from foldwise.splitters import KFold, LeaveOneOut, LeavePOut
from foldwise.splitters.spatial import Buffered
from foldwise.workflow import diagnostics
from foldwise.workflow.dataset import Dataset


def survey(n=200, seed=0):
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, 100, (n, 2))
    present = np.hypot(*(xy - 30).T) + rng.normal(0, 8, n) < 35
    return Dataset.from_arrays(rng.normal(size=(n, 2)), present.astype(int), coords=xy, crs="planar")


@pytest.mark.parametrize("splitter", [KFold(4, repeats=2), LeaveOneOut(), Buffered(12)])
def test_fold_distances_follow_each_splits_own_training_rows(splitter):
    data = survey()
    folds, xy = splitter.folds(data), data.data.coords
    expected = np.concatenate([cdist(xy[rows], xy[train]).min(axis=1) for train, rows in folds])
    assert_allclose(diagnostics.distances(data, folds).folds, expected)


def test_splits_too_many_to_list_are_sampled():
    found = diagnostics.distances(data := survey(), LeavePOut(10).folds(data))
    assert np.mean(found.folds) == pytest.approx(found.sample.mean(), rel=0.1)


def test_the_null_auc_over_folds_is_that_of_distance_as_a_model():
    data = survey()
    folds, xy, y = KFold(5).folds(data), data.data.coords, data.data.y
    aucs = [
        roc_auc_score(y[rows], -cdist(xy[rows], xy[train[y[train] == 1]]).min(1)) for train, rows in folds
    ]
    bias = diagnostics.fold_sorting_bias(data, folds)
    assert bias.null_auc == pytest.approx(np.mean(aucs))
    assert bias.calibrated_auc(0.95) == pytest.approx(0.95 + 0.5 - np.mean(aucs))
    assert diagnostics.fold_sorting_bias(data, LeaveOneOut().folds(data)).calibrated_auc(0.9) is None


def test_pairing_removes_the_bias():
    rng = np.random.default_rng(0)
    sides = rng.normal(size=(80, 2)), rng.uniform(-8, 8, (5000, 2)), rng.normal(size=(60, 2))
    assert diagnostics.sorting_bias(*sides, lonlat=False).null_auc > 0.9
    pairs = diagnostics.pairwise_distance_sample(*sides, lonlat=False)
    assert (pairs.bias.ratio, pairs.bias.null_auc) == pytest.approx((1, 0.5), abs=0.03)
    assert len(set(pairs.to_dict()["absences"])) == 80 - pairs.unmatched


@pytest.mark.parametrize("power", [1, 2])
def test_the_range_of_simulated_fields_is_recovered(power):
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 100, (600, 2))
    root = np.linalg.cholesky(0.05 ** ((cdist(xy, xy) / 15) ** power) + 0.1 * np.eye(600))
    ranges = [diagnostics.variogram(xy, root @ rng.normal(size=600), lonlat=False).range for _ in range(11)]
    assert np.median(ranges) == pytest.approx(15, rel=0.2)


def test_noise_has_no_range_and_a_trend_never_levels_off():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 100, (400, 2))
    assert (
        np.mean([diagnostics.variogram(xy, rng.normal(size=400), lonlat=False).range > 10 for _ in range(40)])
        < 0.1
    )
    assert diagnostics.variogram(xy, np.ones(400), lonlat=False).range == 0
    assert not diagnostics.variogram(xy, xy[:, 0], lonlat=False).levels_off


@pytest.mark.parametrize("n", [4, 200])
def test_the_summary_is_strict_json_at_any_size(n):
    data = survey(200).data.take(np.arange(n))
    summary = diagnostics.spatial_summary(data, KFold(2).folds(data)).to_dict()
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert (summary["variogram"] is None) == (n == 4)


def test_bare_coordinates_must_say_what_they_are():
    with pytest.raises(InputError, match="degrees or distances"):
        diagnostics.distances([(0, 0), (1, 1)])
    with pytest.raises(InputError, match="made for 200 rows, but the data has 50"):
        diagnostics.distances(survey(50), KFold(2).folds(survey()))


@pytest.mark.parametrize("folds", [None, KFold(3), LeaveOneOut()])
@pytest.mark.parametrize("columns", [3, 60])
def test_the_index_equals_brute_force(columns, folds):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(150, columns)) * rng.uniform(1, 99, columns), rng.normal(0, 50, (200, columns))
    X[1] = X[0]
    data = Dataset.from_arrays(X, rng.normal(size=150))
    area = diagnostics.applicability(data, folds and folds.folds(data))
    apart = cdist(X, X, "seuclidean", V=X.var(0, ddof=1))
    mean = apart.sum() / (150 * 149)
    splits = (folds or LeaveOneOut()).folds(data)
    held_out = np.concatenate([apart[np.ix_(rows, train)].min(axis=1) for train, rows in splits])
    assert_allclose(area.training_index, held_out / mean)
    assert_allclose(area.index(new), cdist(new, X, "seuclidean", V=X.var(0, ddof=1)).min(axis=1) / mean)


@pytest.mark.parametrize("scale", [1e-5, 1, 1e45])
def test_single_precision_never_decides_the_nearest_row(scale):
    rng = np.random.default_rng(0)
    # Each row has rivals in other tiles that single precision can't tell from it.
    reference = np.tile(rng.normal(size=(300, 12)), (4, 1)) + rng.normal(size=(1200, 12)) * 1e-5
    queries = np.tile(reference[:300], (2, 1)) + rng.normal(size=(600, 12)) * scale
    assert_allclose(applicability._screened_scan(queries, reference), cdist(queries, reference).min(axis=1))


@pytest.mark.parametrize("columns", [3, 15])
def test_the_quick_searches_find_the_rows_that_brute_force_puts_inside(columns):
    """A tree searches 3 columns, and a scan 15."""
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2500, columns)), rng.normal(size=(800, columns)) * 1.3
    area = diagnostics.applicability(Dataset.from_arrays(X, rng.normal(size=2500)))
    index = cdist(new, X, "seuclidean", V=X.var(0, ddof=1)).min(axis=1) / area.mean_distance
    assert_allclose(area.index(new), index)
    assert 0.1 < area.inside(new).mean() < 0.9
    assert np.array_equal(area.inside(new), index <= area.threshold)


def test_gaps_constants_and_unseen_categories_all_get_an_index():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=99), np.ones(99), rng.integers(3, size=99), np.full(99, np.nan)])
    X[:5, 0] = X[5:9, 2] = np.nan
    data = Data(X=X, y=np.zeros(99), features=tuple("abcd"), levels={"c": tuple("xyz")})
    area = diagnostics.applicability(data)
    assert not area.index(X).any()
    new = [[np.nan, 1, 0, 0], [0.01, 1, 1, 0], [50, 1, 1, 0], [np.inf, 1, 1, 0], [9, 1, 3, 0]]
    assert list(area.inside(new)) == [True, True, False, False, False]
    with pytest.raises(InputError, match="None of the 4 predictors"):
        diagnostics.applicability(data, weights={"b": 1})
    with pytest.raises(InputError, match="there are 4 predictors"):
        area.index(X[:, :2])


@pytest.mark.parametrize("folds", [None, KFold(5)])
def test_a_sampled_reference_still_keeps_like_rows_in_and_unlike_rows_out(monkeypatch, folds):
    monkeypatch.setattr(applicability, "SCANNED_ROWS", 400)
    rng = np.random.default_rng(0)
    data = Dataset.from_arrays(rng.normal(size=(4000, 20)), rng.normal(size=4000))
    area, new = diagnostics.applicability(data, folds and folds.folds(data)), rng.normal(size=(500, 20))
    assert area.to_dict()["reference_rows"] == 400
    edge = new * 1.25
    assert 0.1 < area.inside(edge).mean() < 0.9
    assert (area.inside(edge) == (area.index(edge) <= area.threshold)).all()
    assert area.inside(new).mean() > 0.97
    assert area.inside(new + 2).mean() < 0.01
