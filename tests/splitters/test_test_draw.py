from dataclasses import replace

import numpy as np
import pytest

from foldwise.core.errors import InputError
from foldwise.core.question import Question
from foldwise.splitters import draw_test


def test_classes_are_stratified_and_a_lone_row_stays_in_training(table):
    data = table([0] * 200 + [1] * 99 + [2], classes=True)
    split = draw_test(data, share=0.3, seed=0)
    assert np.bincount(data.y[split.test], minlength=3).tolist() == [60, 30, 0]
    assert sorted([*split.train, *split.test]) == list(range(300))


def test_a_numeric_target_has_no_part_in_the_draw(table):
    data = table(n=50)
    first, second = (draw_test(each, share=0.2, seed=3).test for each in (data, replace(data, y=-data.y)))
    assert first.tolist() == second.tolist() != draw_test(data, share=0.2, seed=4).test.tolist()


def test_a_share_of_zero_keeps_every_row(table):
    split = draw_test(table(groups=list("aab")), share=0, seed=0)
    assert (split.train.tolist(), split.test.tolist()) == ([0, 1, 2], [])


@pytest.mark.parametrize("seed", range(10))
def test_the_only_group_with_a_class_stays_in_training(table, seed):
    data = table([1] * 4 + [0] * 16, classes=True, groups=np.arange(20) // 4)
    split = draw_test(data, share=0.4, seed=seed)
    assert len(split.test) == 8
    assert 0 not in data.groups[split.test]


def test_time_tests_on_the_last_period(table):
    data = table(time=np.tile(np.arange(2000, 2010), 3))
    split = draw_test(data, share=0.2, seed=0)
    assert (set(data.time[split.test]), len(split.train)) == ({2008, 2009}, 24)
    assert split.description == "the last period (2008 to 2009)"


def test_the_last_period_starts_after_a_new_class_does(table):
    data = table([0, 1] * 41 + [2] + [0] * 17, classes=True, time=np.arange(100))
    assert draw_test(data, share=0.2, seed=0).test.tolist() == list(range(83, 100))


def test_a_rare_newcomer_stays_in_the_last_period(table):
    data = table([0, 1] * 500 + [2], classes=True, time=np.arange(1001))
    assert draw_test(data, share=0.2, seed=0).test.tolist() == list(range(800, 1001))


def test_a_panel_tests_on_new_sites_in_later_years(table):
    data = table(groups=np.repeat(np.arange(12), 9), time=np.tile(np.arange(9), 12))
    split = draw_test(data, share=0.2, seed=0)
    assert (len(split.train), len(split.test)) == (8 * 6, 4 * 3)
    assert split.question == Question(groups="new", dates="later")


def test_short_lived_groups_lose_only_the_rows_that_straddle_the_cut(table):
    split = draw_test(table(groups=np.arange(100) // 3, time=np.arange(100)), share=0.2, seed=0)
    assert (split.train.tolist(), split.test.tolist()) == (list(range(78)), list(range(80, 100)))


@pytest.mark.parametrize(
    ("roles", "share", "message"),
    [
        ({"n": 10}, 20, "between 0 and 1"),
        ({"n": 3}, 0.6, "leaves 1 row"),
        ({"coords": np.repeat([[0.0, 0], [9, 9]], 5, axis=0)}, 0.2, "leaves 1 distinct location"),
        ({"groups": list("aabb")}, 0.2, "at least 3 .* has 2"),
        ({"time": [1, 1, 2, 2]}, 0.2, "at least 3 distinct times .* has 2"),
        ({"y": ["a", "b"] * 10 + ["new"], "classes": True, "time": range(21)}, 0.2, "class 'new'"),
    ],
)
def test_impossible_draws_are_refused_with_the_numbers(table, roles, share, message):
    with pytest.raises(InputError, match=message):
        draw_test(table(**roles), share=share, seed=0)
