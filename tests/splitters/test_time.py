from datetime import timedelta

import numpy as np
import pytest
from sklearn import model_selection as sk

from foldwise.core.errors import InputError
from foldwise.splitters import Forward, KFold, TimeBlocks


def days(*offsets):
    return np.datetime64("2020-01-01") + np.array(offsets, dtype="m8[D]")


def times(folds, time):
    time = np.asarray(time)
    return [(sorted(set(time[train].tolist())), sorted(set(time[held].tolist()))) for train, held in folds]


@pytest.mark.parametrize("seed", range(5))
def test_forward_goes_by_year_in_any_row_order(table, seed):
    years = np.random.default_rng(seed).permutation([2000] * 5 + [2001] * 3 + [2002] * 4)
    folds = Forward(2).folds(table(time=years))
    assert times(folds, years) == [([2000], [2001]), ([2000, 2001], [2002])]
    assert folds.never_validated.tolist() == np.flatnonzero(years == 2000).tolist()
    assert folds.purpose == "later dates"


@pytest.mark.parametrize("gap", [0, 3])
@pytest.mark.parametrize("window", [None, 7])
@pytest.mark.parametrize("horizon", [None, 5])
def test_on_a_regular_series_forward_is_that_of_scikit_learn(table, gap, window, horizon):
    peer = sk.TimeSeriesSplit(4, gap=gap, max_train_size=window, test_size=horizon)
    expected = times(peer.split(np.arange(53)), range(53))
    options = {
        name: size for name, size in {"gap": gap, "window": window, "horizon": horizon}.items() if size
    }
    for time, spell in [
        (np.arange(53), int),
        (2000 + np.arange(53) / 12, lambda size: size / 12),
        (np.arange(53) * 0.1, lambda size: size / 10),
        (days(*range(53)), "{}d".format),
        (days(*range(53)), timedelta),
        (days(*range(0, 371, 7)), lambda size: np.timedelta64(size, "W")),
        (np.arange("2019-01", "2023-06", dtype="M8[M]"), "{}mo".format),
        (np.arange("2019-02", "2023-07", dtype="M8[M]").astype("M8[D]") - 1, "{}mo".format),  # month ends
        (np.arange("1950", "2003", dtype="M8[Y]"), "{} years".format),
    ]:
        splitter = Forward(4, **{name: spell(size) for name, size in options.items()})
        assert times(splitter.folds(table(time=time)), range(53)) == expected


def test_a_gap_is_a_length_of_time_and_not_of_rows(table):
    offsets = [0, 1, 2, 40, 41, 42, 43, 44, 100]
    folds = TimeBlocks(3, gap="30d").folds(table(time=days(*offsets)))
    assert times(folds, offsets) == [
        ([40, 41, 42, 43, 44, 100], [0, 1, 2]),
        ([0, 1, 2, 100], [40, 41, 42]),
        ([0, 1, 2], [43, 44, 100]),
    ]


def test_a_pause_in_sampling_makes_no_empty_period(table):
    offsets = [0, 1, 100, 101, 300, 305]
    folds = Forward(2, horizon="1w").folds(table(time=days(*offsets)))
    assert times(folds, offsets) == [([0, 1], [100, 101]), ([0, 1, 100, 101], [300, 305])]


def test_a_crowded_date_does_not_starve_later_blocks(table):
    years = [2000] * 100 + list(range(2001, 2010))
    assert [len(held) for _, held in TimeBlocks(4).folds(table(time=years))] == [100, 3, 3, 3]


def test_blocks_of_distinct_times_are_unshuffled_folds(table):
    folds = TimeBlocks(10).folds(table(time=np.arange(754)))
    assert times(folds, range(754)) == times(sk.KFold(10).split(np.arange(754)), range(754))
    assert folds.complementary


def test_new_sites_in_later_years(table):
    data = table(groups=np.repeat(list("abcd"), 4), time=np.tile(np.arange(2000, 2004), 4))
    folds = Forward(3).folds(data)
    for train, held in folds:
        assert not set(data.groups[train]) & set(data.groups[held])
        assert data.time[train].max() < data.time[held].min()
    assert sorted(folds.layout.rows) == np.flatnonzero(data.time > 2000).tolist()
    assert (folds.purpose, folds.unit) == ("new sites or groups at later dates", "group")


def test_short_lived_groups_need_no_crossing(table):
    folds = Forward(3).folds(table(groups=np.arange(80) // 2, time=np.arange(80) // 4))
    assert (len(folds), folds.unit) == (3, "time block")


def test_a_split_with_nothing_to_train_on_is_skipped_and_counted(table):
    data = table(groups=list("aabab"), time=[1, 2, 2, 3, 3])
    folds = Forward(2, across=KFold(2)).folds(data)
    assert folds.never_validated.tolist() == [0, 1]
    assert "1 split skipped" in folds.description


@pytest.mark.parametrize(
    ("options", "time", "message"),
    [
        ({"k": 3}, [1, 2, 3], "at least 4 distinct times, but the data has 3; ask for 2"),
        ({"k": 2, "gap": 5}, [1, 2, 3], "a gap of 5, the period 2 has no rows to train on"),
        ({"k": 1, "window": "1d"}, days(0, 9), "a window of 1d, the period 2020-01-10 has no rows"),
        ({"k": 2, "horizon": 2}, [1, 2, 3], "hold 1 period of 2"),
        ({"k": 1, "gap": "30d"}, [1, 2], "times are plain numbers"),
        ({"k": 1, "gap": 30}, days(0, 99), "add a unit, as in 30d"),
        ({"gap": "3m"}, None, "90min.*6mo"),
        ({"gap": -1}, None, "gap can't be -1"),
        ({"gap": "999999999y"}, None, "gap can't be"),
        ({"window": 0}, None, "window must be longer"),
        ({}, None, "--time"),
        ({"k": 1}, [1, 2, np.nan], "missing in 1 of the rows"),
    ],
)
def test_impossible_requests_are_refused_with_the_numbers(table, options, time, message):
    with pytest.raises(InputError, match=message):
        Forward(**options).folds(table(n=9) if time is None else table(time=time))
