import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.core.errors import InputError
from foldwise.splitters.balance import assign, imbalance, strata, tabulate


def score(counts, fold, k):
    cells = np.array([counts[fold == each].sum(axis=0) for each in range(k)])
    used = counts.sum(axis=0) > 0
    cells, totals = cells[:, used], counts.sum(axis=0)[used]
    chi_square = ((cells - totals / k) ** 2 / (totals / k)).sum()
    return int((cells[:, totals >= k] == 0).sum()), round(float(chi_square), 9)


def uneven_counts(rng, n, shares=(4, 1, 0.2)):
    return rng.poisson(rng.lognormal(size=(n, 1)) * rng.dirichlet([0.5] * len(shares), n) * shares * 3)


@given(st.integers(0, 10**6), st.integers(2, 12), st.integers(0, 300))
def test_no_fold_is_empty_and_the_score_is_as_defined(seed, k, spare):
    rng = np.random.default_rng(seed)
    counts = uneven_counts(rng, k + spare)
    fold = assign(counts, k, rng)
    assert set(fold) == set(range(k))
    assert imbalance(counts, fold, k) == pytest.approx(score(counts, fold, k))


def test_small_problems_reach_the_optimum_of_brute_force():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        counts = uneven_counts(rng, 7)
        every = (np.array((0, *rest)) for rest in itertools.product(range(3), repeat=6))
        best = min(score(counts, fold, 3) for fold in every if len(set(fold)) == 3)
        assert score(counts, assign(counts, 3, rng), 3) == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("n", [12, 30, 100, 600])
def test_it_beats_the_best_of_a_hundred_random_deals(n):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        counts = uneven_counts(rng, n)
        dealt = min(score(counts, rng.permutation(n) % 5, 5) for _ in range(100))
        assert score(counts, assign(counts, 5, rng), 5) <= dealt


def test_empty_cells_come_before_the_chi_square():
    counts = np.array([[100, 1], [100, 1], [200, 0]])
    fold = assign(counts, 2, np.random.default_rng(0))
    assert fold[0] != fold[1]


def test_small_units_avoid_the_fold_that_a_giant_fills():
    counts = np.array([[25_000]] + [[1]] * 100_000)
    fold = assign(counts, 5, np.random.default_rng(0))
    assert np.bincount(fold, counts[:, 0]) == pytest.approx([25_000] * 5, rel=0.02)


def test_units_with_no_scored_rows_are_spread_evenly():
    counts = np.array([[3]] * 5 + [[0]] * 10)
    assert np.bincount(assign(counts, 5, np.random.default_rng(0))).tolist() == [3] * 5


def test_too_few_units_are_refused():
    with pytest.raises(InputError, match="2 units can't fill 3 folds"):
        assign(np.ones((2, 1), dtype=int), 3, np.random.default_rng(0))


def test_strata_are_classes_or_quarters(table):
    assert strata(table(list("bab"), classes=True)).tolist() == [1, 0, 1]
    assert strata(table(np.arange(8))).tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert tabulate(np.array([0, 0, 1]), np.array([0, 1, 1])).tolist() == [[1, 1], [0, 1]]
