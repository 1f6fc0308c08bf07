from collections import Counter
from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from foldwise.core.folds import Folds, Layout
from foldwise.engines.protocol import DeclinedError, Problem, Scaling


def unlisted(n, p):
    return Folds(scheme="lpo", n_rows=n, held_out=lambda: pytest.fail("listed the splits"), leave_out=p)


def make_problem(seed, n, p, n_classes):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n) if n_classes else 1e3 + rng.normal(size=n)
    return Problem(X=rng.normal(size=(n, 2)), y=y, folds=unlisted(n, p), n_classes=n_classes)


def solve(knn, problem, *ks, columns=None, **common):
    batch = knn.batch(problem, [{"n_neighbors": k, **common} for k in ks], columns)
    return knn.engine.leave_p_out(batch, problem)


def enumerated(problem, k, metric="euclidean"):
    """Per row, the targets of its neighbours in each split that holds it out."""
    n, p = len(problem.X), problem.folds.leave_out
    order = np.argsort(cdist(problem.X, problem.X, metric), axis=1).tolist()
    found = [[] for _ in range(n)]
    for held_out in combinations(range(n), p):
        for row in held_out:
            found[row].append([other for other in order[row] if other not in held_out][:k])
    return problem.y[np.array(found)]


def assert_equals_enumeration(result, candidate, targets, n_classes):
    for row, splits in enumerate(targets):
        own = result.layout.rows == row
        mass, predicted = result.mass[candidate, own], result.predicted[candidate, own]
        assert mass.sum() == pytest.approx(1, abs=1e-12)
        if not n_classes:
            mean = mass @ predicted
            assert mean == pytest.approx(splits.mean(), abs=1e-9)
            assert mass @ (predicted - mean) ** 2 == pytest.approx(splits.mean(axis=1).var(), abs=1e-9)
            continue
        counts = Counter(tuple(np.bincount(each, minlength=n_classes) / len(each)) for each in splits)
        found = Counter()
        for shares, chance, label in zip(result.proba[candidate, own], mass, predicted, strict=True):
            found[tuple(shares)] += chance
            assert label == shares.argmax()
        assert found == pytest.approx({shares: count / len(splits) for shares, count in counts.items()})


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@given(seed=st.integers(0, 2**32), n=st.integers(7, 11), p=st.integers(1, 5), manhattan=st.booleans())
def test_it_equals_enumeration(knn, n_classes, seed, n, p, manhattan):
    problem, metric = make_problem(seed, n, p, n_classes), "cityblock" if manhattan else "euclidean"
    ks = (1, 2, n - p)
    result = solve(knn, problem, *ks, metric=metric)
    for candidate, k in enumerate(ks):
        assert_equals_enumeration(result, candidate, enumerated(problem, k, metric), n_classes)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_its_score_is_that_of_refitting_on_every_split(knn, n_classes):
    problem = replace(make_problem(0, 8, 3, n_classes), scaling=Scaling(scale=False))
    columns = [np.array([0, 1]), np.array([1])]
    result = solve(knn, problem, 2, 3, columns=columns)
    layout = Layout.of(map(np.array, combinations(range(8), 3)))
    listed = replace(problem, folds=Folds(scheme="lpo", n_rows=8, held_out=layout))
    refitted, _ = knn.refit(knn.batch(listed, [{"n_neighbors": 2}, {"n_neighbors": 3}], columns), listed)
    loss = np.not_equal if n_classes else lambda a, b: (a - b) ** 2
    found = (result.mass * loss(result.predicted, problem.y[result.layout.rows])).sum(axis=1) / 8
    assert found == pytest.approx(loss(refitted.predicted, problem.y[layout.rows]).mean(axis=1))
    assert ("error" if n_classes else "mse") in result.exact_for
    assert not result.exact_for & {"auc", "average_precision", "mae"}


def test_a_quadrillion_splits_agree_with_a_sample_of_them(knn):
    assert comb(150, 10) > 1e15
    problem = make_problem(1, 150, 10, 3)
    result = solve(knn, problem, *range(1, 51))
    exact = (result.mass * (result.predicted != problem.y[result.layout.rows])).sum(axis=1) / 150
    rng = np.random.default_rng(0)
    layout = Layout.of(rng.choice(150, 10, replace=False) for _ in range(3_000))
    sampled = replace(problem, folds=Folds(scheme="montecarlo", n_rows=150, held_out=layout))
    out, _ = knn.run(knn.batch(sampled, [{"n_neighbors": k} for k in range(1, 51)]), sampled, False)
    errors = (out.predicted != problem.y[layout.rows]).reshape(50, -1, 10).mean(axis=2)
    assert (abs(errors.mean(axis=1) - exact) < 4 * errors.std(axis=1) / np.sqrt(3_000)).all()


def test_ties_between_rows_with_the_same_target_do_no_harm(knn):
    base = make_problem(2, 5, 3, 2)
    problem = replace(base, X=np.repeat(base.X, 2, axis=0), y=np.repeat(base.y, 2), folds=unlisted(10, 3))
    assert_equals_enumeration(solve(knn, problem, 2), 0, enumerated(problem, 2), 2)


def test_it_says_why_it_cannot(knn):
    problem = make_problem(3, 40, 6, 2)
    with pytest.raises(DeclinedError, match="equally distant"):
        solve(knn, replace(problem, X=problem.X.round()), 3)
    with pytest.raises(DeclinedError, match="scaling"):
        solve(knn, replace(problem, scaling=Scaling()), 3)
    with pytest.raises(DeclinedError, match="distance weights"):
        solve(knn, problem, 3, weights="distance")
    with pytest.raises(DeclinedError, match="K is above"):
        solve(knn, problem, 35)
    with pytest.raises(DeclinedError, match="too many"):
        solve(knn, make_problem(3, 40, 20, 20), 3)
