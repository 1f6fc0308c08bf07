from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.engines.protocol import Problem, Scaling
from foldwise.folds import Folds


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


@pytest.mark.parametrize("table", TABLES)
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32))
def test_any_table_splits_and_settings(knn, table, seed):
    knn.check(*random_case(seed, table))
