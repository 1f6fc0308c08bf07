import itertools
import subprocess
import sys
from math import comb

import numpy as np
import pytest
from sklearn import model_selection as sk

from foldwise.core.errors import InputError
from foldwise.splitters import Holdout, KFold, LeaveGroupOut, LeaveOneOut, LeavePOut, MonteCarlo


def listed(splits):
    return [(train.tolist(), held.tolist()) for train, held in splits]


def held_groups(folds, groups):
    return sorted("".join(sorted({groups[row] for row in held})) for _, held in folds)


def test_stratified_folds_differ_by_at_most_one_row_of_any_class(table):
    data = table([0] * 47 + [1] * 13 + [2] * 3, classes=True)
    cells = np.array([np.bincount(data.y[held], minlength=3) for _, held in KFold(5, repeats=3).folds(data)])
    assert np.ptp(cells, axis=0).max() == 1
    assert np.ptp(cells.sum(axis=1)) == 1


def test_a_numeric_target_is_stratified_on_request(table):
    data = table(np.arange(80))
    for _, held in KFold(5, stratify=True).folds(data):
        assert np.bincount(held // 20).tolist() == [4] * 4


def test_repeats_are_numbered_and_differ(table):
    for data in (table(n=40), table(groups=np.repeat(np.arange(20), np.arange(20) % 7 + 1))):
        folds = KFold(4, repeats=3).folds(data)
        assert folds.layout.repeat.tolist() == [0] * 4 + [1] * 4 + [2] * 4
        assert len({tuple(held) for _, held in folds}) >= 10


def test_unshuffled_folds_are_those_of_scikit_learn(table):
    data = table(np.random.default_rng(3).choice(3, 53), classes=True)
    plain, stratified = sk.KFold(5).split(data.X), sk.StratifiedKFold(5).split(data.X, data.y)
    assert listed(KFold(5, shuffle=False, stratify=False).folds(data)) == listed(plain)
    assert listed(KFold(5, shuffle=False).folds(data)) == listed(stratified)


def test_unshuffled_groups_keep_table_order(table):
    groups = "ddbbccaa"
    assert held_groups(KFold(2, shuffle=False).folds(table(groups=list(groups))), groups) == ["ac", "bd"]


@pytest.mark.parametrize("seed", range(20))
def test_groups_are_stratified_for_every_seed(table, seed):
    data = table([1, 1, 0, 0, 2, 2], classes=True, groups=list("abbccd"))
    assert held_groups(KFold(2, seed=seed).folds(data), "abbccd") == ["ac", "bd"]
    data = table(np.arange(30) // 15, classes=True, groups=np.arange(30) // 3)
    for _, held in KFold(5, seed=seed).folds(data):
        assert data.y[held].tolist() == [0, 0, 0, 1, 1, 1]


def test_as_many_folds_as_groups_gives_one_each(table):
    groups = "aaaaaaaabcd"
    assert held_groups(KFold(4).folds(table(groups=list(groups))), groups) == list("abcd")


def test_groups_stay_whole_at_both_levels_of_nesting(table):
    data = table(groups=np.arange(60) % 12)
    for outer, _ in KFold(3).folds(data):
        inner = data.take(outer)
        folds = KFold(4).folds(inner)
        assert len(folds) == 4
        assert all(not set(inner.groups[train]) & set(inner.groups[held]) for train, held in folds)


def test_a_holdout_has_its_share_of_each_class(table):
    data = table([0] * 80 + [1] * 20, classes=True)
    ((_, held),) = Holdout(0.3).folds(data)
    assert np.bincount(data.y[held]).tolist() == [24, 6]


def test_monte_carlo_reports_the_rows_it_never_validates(table):
    folds = MonteCarlo(3, share=0.1).folds(table(n=50))
    never = 50 - len({row for _, held in folds for row in held})
    assert folds.details["never_validated"] == never >= 35
    assert len(folds.never_validated) == never
    assert folds.layout.repeat.tolist() == [0, 1, 2]


def test_monte_carlo_reaches_small_and_large_groups_alike(table):
    data = table(groups=np.repeat(np.arange(10), [1, 2, 3, 4, 5, 6, 7, 8, 9, 12]))
    assert not len(MonteCarlo(60).folds(data).never_validated)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_leave_p_out_is_that_of_scikit_learn(table, p):
    data = table(n=7)
    assert listed(LeavePOut(p).folds(data)) == listed(sk.LeavePOut(p).split(data.X))


def test_leave_p_out_is_lazy_and_says_how_to_sample(table):
    folds = LeavePOut(10).folds(table(n=210))
    assert (folds.leave_out, folds.n_splits) == (10, comb(210, 10))
    with pytest.raises(InputError, match=rf"{comb(210, 10):,} splits.*lpo:p=10,sample=1000"):
        next(iter(folds))
    with pytest.raises(InputError, match=r"about 2\.5e30100 splits"):
        next(iter(LeavePOut(50_000).folds(table(n=100_000))))


@pytest.mark.parametrize(("n", "sample", "splits"), [(210, 50, 50), (6, 15, 15), (6, 99, 20)])
def test_sampled_sets_are_distinct(table, n, sample, splits):
    folds = LeavePOut(3, sample=sample).folds(table(n=n))
    sets = {frozenset(held) for _, held in folds}
    assert len(folds) == len(sets) == splits
    assert {len(each) for each in sets} == {3}


def test_leaving_out_takes_whole_groups_when_there_are_any(table):
    groups = "abcabcdd"
    data = table(groups=list(groups))
    assert held_groups(LeaveGroupOut().folds(data), groups) == list("abcd")
    assert held_groups(LeaveOneOut().folds(data), groups) == list("abcd")
    assert held_groups(LeavePOut(2).folds(data), groups) == list(
        map("".join, itertools.combinations("abcd", 2))
    )


@pytest.mark.parametrize(
    ("splitter", "roles", "message"),
    [
        (KFold(3), {"groups": list("aabb")}, "3 folds need at least 3 groups, but the data has 2"),
        (KFold(10), {"n": 4}, "10 folds need at least 10 rows, but the data has 4"),
        (KFold(2, repeats=10**9), {"n": 4}, "4,000,000,000 held-out rows"),
        (KFold(2, seed=-1), {"n": 4}, "seed must be"),
        (Holdout(0.9), {"n": 4}, "90% of 4 rows leaves none"),
        (Holdout(), {"groups": list("aa")}, "at least 2"),
        (Holdout(), {"y": [0, 0, 1], "classes": True, "groups": list("aab")}, "only one with some class"),
        (LeavePOut(4), {"n": 4}, "4 rows of 4"),
        (LeaveGroupOut(), {"n": 4}, "--groups"),
        (LeaveGroupOut(), {"groups": list("aa")}, "1 group of 1"),
    ],
)
def test_impossible_requests_are_refused_with_the_numbers(table, splitter, roles, message):
    with pytest.raises(InputError, match=message):
        splitter.folds(table(**roles))


def test_plain_folds_load_no_heavy_library():
    script = (
        "import sys, numpy as np; from foldwise.core.data import Data; from foldwise import splitters as s;"
        "d = Data(X=np.zeros((20, 1)), y=np.arange(20.0), features=('a',));"
        "[s.make_folds(s.as_splitter(cv), d) for cv in (None, 'kfold:5')];"
        "s.draw_test(d, share=0.2, seed=0);"
        "assert not {'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
