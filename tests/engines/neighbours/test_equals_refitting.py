from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.core.folds import Folds
from foldwise.engines.protocol import Problem, Scaling


def with_duplicates(rng, n, d):
    return rng.normal(size=(n // 3, d))[rng.integers(n // 3, size=n)]


def degenerate(rng, n, d):
    """Collinear, constant, almost constant, and constant but for one row."""
    X = rng.normal(size=(n, d)).round(1)
    return np.column_stack([X, 2 * X[:, 0], np.full(n, 0.1), 1 + 1e-15 * X[:, 0], np.arange(n) == 3])


def with_outlier(rng, n, d):
    X = rng.normal(size=(n, d))
    X[0] *= 1e9
    return X


TABLES = {
    "continuous": lambda rng, n, d: rng.normal(size=(n, d)) * rng.lognormal(size=d),
    "rounded": lambda rng, n, d: rng.normal(size=(n, d)).round(1),
    "integers": lambda rng, n, d: rng.integers(3, size=(n, d)).astype(float),
    "one-hot": lambda rng, n, d: np.eye(d)[rng.integers(d, size=n)],
    "far from zero": lambda rng, n, d: 5e6 + rng.normal(size=(n, d)).round(2),
    "near duplicates": lambda rng, n, d: with_duplicates(rng, n, d) + 1e-15 * rng.normal(size=(n, d)),
    "duplicates": with_duplicates,
    "degenerate": degenerate,
    "outlier": with_outlier,
}


def kfold(rng, n, k=3, repeats=1):
    return Folds.from_labels(np.array([rng.permutation(n) % k for _ in range(repeats)]), scheme="kfold")


def some_left_out(rng, n):
    labels = np.full(n, -1)
    labels[:4] = range(4)
    return Folds.from_labels(labels, scheme="loo")


def buffered(rng, n):
    buffers = [rng.choice(n, n // 4, replace=False) for _ in range(3)]
    return replace(kfold(rng, n, 3), excluding=buffers.__getitem__)


def resampled(rng, n):
    """Training rows out of order and repeated, which the validation rows overlap."""
    pairs = [(rng.integers(n, size=size), rng.permutation(n)[: n // 2]) for size in (n, n // 4)]
    return Folds.from_pairs(pairs, n, scheme="pairs")


SPLITS = {
    "kfold": kfold,
    "repeated": lambda rng, n: kfold(rng, n, 2, 2),
    "one at a time": some_left_out,
    "buffered": buffered,
    "resampled": resampled,
    "training rows": lambda rng, n: kfold(rng, n, 2).on_training_rows(),
    "holdout": lambda rng, n: Folds.from_labels(rng.integers(-1, 1, size=n), scheme="holdout"),
}
SCALINGS = [None, Scaling(), Scaling(), Scaling(centre=False), Scaling(scale=False)]


def make_problem(rng, X, folds, n_classes, scaling=None):
    y = rng.integers(n_classes, size=len(X)) if n_classes else rng.normal(size=len(X)).round(1)
    if n_classes > 2:
        y[y == 1] = 0
        y[1] = 1  # so that some training sets lack a class
    return Problem(X=X, y=y, folds=folds, n_classes=n_classes, scaling=scaling)


def random_case(seed, table):
    rng = np.random.default_rng(seed)
    n, d = rng.choice([12, 40, 150, 400]), rng.choice([1, 2, 5, 18])
    folds = SPLITS[rng.choice(list(SPLITS))](rng, n)
    scaling = SCALINGS[rng.integers(len(SCALINGS))]
    problem = make_problem(rng, TABLES[table](rng, n, d), folds, int(rng.choice([0, 2, 4])), scaling)
    common = {"p": int(rng.choice([1, 2, 2])), "leaf_size": int(rng.choice([3, 30]))}
    common["algorithm"] = str(rng.choice(["auto", "auto", "auto", "brute", "kd_tree", "ball_tree"]))
    ks = rng.choice(np.arange(1, rng.choice([6, 30])), size=4, replace=False).tolist()
    weights = ["uniform", "distance"] * 2
    return problem, [common | {"n_neighbors": k, "weights": w} for k, w in zip(ks, weights, strict=True)]


@pytest.mark.slow
@pytest.mark.parametrize("table", TABLES)
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32))
def test_any_table_splits_and_settings(knn, table, seed):
    knn.check(*random_case(seed, table))


def grid(*ks, **common):
    return [{"n_neighbors": k, **common} for k in ks]


@pytest.mark.slow
@pytest.mark.parametrize("table", ["continuous", "integers", "degenerate"])
@pytest.mark.parametrize("n_classes", [0, 4])
def test_leave_one_out_with_scaling_up_to_and_past_the_training_size(knn, table, n_classes):
    rng = np.random.default_rng(0)
    problem = make_problem(rng, TABLES[table](rng, 20, 2), kfold(rng, 20, 20), n_classes, Scaling())
    knn.check(problem, grid(1, 8, 9, 19, 20))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "d", "p", "repeats"),
    [
        ("rounded", 2, 2, 1),  # a tree
        ("rounded", 2, 1, 2),
        ("continuous", 9, 2, 2),  # matrix products, dealt into piles
        ("continuous", 9, 1, 1),
        ("far from zero", 17, 2, 1),
        ("outlier", 6, 2, 2),  # single precision fails, and the scale changes beyond any shortlist
        ("integers", 2, 2, 1),  # ties longer than any list
    ],
)
def test_tables_large_enough_for_each_way_of_searching(knn, table, d, p, repeats):
    rng = np.random.default_rng(1)
    n = 3_000
    labels = np.array([rng.permutation(n) % 25 - 23 for _ in range(repeats)]).clip(-1)
    labels[:, 0] = 0
    folds = Folds.from_labels(np.vstack([labels] * (13 if repeats > 1 else 1)), scheme="kfold")
    problem = make_problem(rng, TABLES[table](rng, n, d), folds, 0, Scaling())
    knn.check(problem, grid(1, 7, p=p))


def test_a_shared_search_notices_a_split_that_reorders_the_neighbours(knn):
    """Without its two outliers the first column counts a thousand times more."""
    rng = np.random.default_rng(2)
    X = rng.normal(size=(600, 2))
    X[[0, 1], 0] = 2e4
    labels = rng.permutation(600) % 4
    labels[[0, 1]] = 0
    knn.check(make_problem(rng, X, Folds.from_labels(labels, scheme="kfold"), 0, Scaling()), grid(1, 5))


def test_splits_in_several_waves_with_buffers_that_hold_the_nearest_rows(knn, monkeypatch):
    monkeypatch.setattr("foldwise.engines.neighbours.search.WAVE_CELLS", 4 * 500)
    rng = np.random.default_rng(3)
    X = rng.normal(size=(500, 2))
    labels = np.where(np.arange(500) < 18, np.arange(500), -1)
    buffers = [np.argsort(np.hypot(*(X - X[row]).T))[: 14 * row] for row in range(18)]
    folds = Folds.from_labels(labels, scheme="buffered", excluding=buffers.__getitem__)
    knn.check(make_problem(rng, X, folds, 0, Scaling()), grid(1, 4))


def test_candidates_with_their_own_columns_and_distances(knn):
    rng = np.random.default_rng(4)
    problem = make_problem(rng, TABLES["rounded"](rng, 90, 4), kfold(rng, 90), 2, Scaling())
    candidates = [*grid(3, 3, 4), *grid(3, metric="manhattan"), *grid(5, metric="l2", weights=None)]
    knn.check(problem, candidates, [np.array(each) for each in ([0], [3, 1], [0], [3, 1], [0, 1, 2])])


@pytest.mark.parametrize("unit", [1e-200, 1e-40, 1e40])
@pytest.mark.parametrize("scaling", [None, Scaling()])
def test_extreme_units(knn, unit, scaling):
    rng = np.random.default_rng(6)
    problem = make_problem(rng, unit * rng.normal(size=(120, 2)), kfold(rng, 120, 2), 0, scaling)
    knn.check(problem, grid(1, 4) + grid(3, weights="distance"))


@pytest.mark.parametrize("excluding", [None, lambda split: np.arange(split % 3)])
def test_more_splits_than_are_held_at_once(knn, monkeypatch, excluding):
    monkeypatch.setattr("foldwise.engines.neighbours.listed.SCALE_CELLS", 1)
    rng = np.random.default_rng(7)
    folds = replace(kfold(rng, 11, 3, 5), excluding=excluding)
    knn.check(make_problem(rng, TABLES["integers"](rng, 11, 2), folds, 2, Scaling()), grid(2, 8))


def test_rows_held_out_in_one_wave_train_in_the_next(knn, monkeypatch):
    monkeypatch.setattr("foldwise.engines.neighbours.search.WAVE_CELLS", 2 * 60)
    rng = np.random.default_rng(8)
    knn.check(make_problem(rng, rng.normal(size=(60, 2)), kfold(rng, 60, 5), 0), grid(3))
