"""A time column is read as the dates that were written, or gets a question. Plain numbers stay numbers."""

import numpy as np
import pandas as pd
import pytest

from foldwise.core.errors import InputError
from foldwise.tables import Schema
from foldwise.tables.cells.column import ColumnFormat
from foldwise.workflow.dataset import Dataset

DAYS = pd.date_range("2020-10-08", periods=400)
MONTHS = pd.date_range("2013-01-01", "2024-12-01", freq="MS")
SURVEYS = pd.DatetimeIndex([f"{2001 + at // 3}-06-{10 + at * 7 % 10}" for at in range(72)])
SERIES = {
    "days": DAYS,
    "weeks": DAYS[::7],
    "one year": DAYS[85:],
    "months": MONTHS,
    "mid-months": MONTHS + pd.Timedelta(days=14),
    "months, one by one": MONTHS[np.argsort(MONTHS.month, kind="stable")],
    "surveys": SURVEYS,
}


def table(cells, name="date"):
    return pd.DataFrame({name: cells, "x": np.arange(len(cells)) % 7, "y": np.arange(len(cells)) + 0.5})


@pytest.mark.slow
@pytest.mark.parametrize("series", SERIES)
@pytest.mark.parametrize("rows", ["as given", "reversed", "shuffled", "by site", "as text"])
@pytest.mark.parametrize(
    "spelling", ["%y-%m-%d", "%d/%m/%y", "%m/%d/%y", "%y-%b-%d", "%d-%b-%y", "%d%m%y", "%m%d%y", "%d%m%Y"]
)
def test_dates_are_right_or_the_right_order_is_offered(load, series, rows, spelling):
    days = SERIES[series]
    days = {
        "as given": days,
        "reversed": days[::-1],
        "shuffled": days[np.random.default_rng(0).permutation(len(days))],
        "by site": days.append([days] * 3),
        "as text": days[np.argsort(days.strftime(spelling))],
    }[rows]
    content = table(days.strftime(spelling)).to_csv(index=False)
    order = "".join(filter(str.isalpha, spelling)).lower().replace("b", "m")
    try:
        time = load(content, time="date").data.time
    except InputError as error:
        assert f"--date-order {order}" in str(error)
        time = load(content, time="date", date_order=order).data.time
    np.testing.assert_array_equal(time, days.to_numpy())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("days", "spelling"),
    [
        *((DAYS, each) for each in ("%d%m%Y", "%m%d%Y", "%d%m%y", "%m%d%y", "%d-%b-%y", "%d.%m.%y")),
        *((MONTHS, each) for each in ("%m.%Y", "%m%Y", "%m/%Y", "%b-%y")),
        (DAYS + pd.Timedelta(minutes=615), "%d%m%Y%H%M"),
    ],
)
@pytest.mark.parametrize("name", ["date", "t"])
def test_read_without_asking_and_again_in_other_rows(save, days, spelling, name):
    path = save(table(days.strftime(spelling), name).to_csv(index=False))
    for source in (path, pd.read_csv(path)):  # pandas drops the zeros in front
        dataset = Dataset(source, "y", time=name, features=[name, "x"])
        np.testing.assert_array_equal(dataset.data.time, days.to_numpy())
        schema = Schema.from_dict(dataset.training(np.arange(100)).schema.to_dict())
        sealed = dataset.read_as(schema, np.arange(100, len(days)))
        np.testing.assert_array_equal(sealed.time, days[100:].to_numpy())
        new = table(pd.DatetimeIndex(["2022-03-01"]).strftime(spelling), name).to_csv(index=False)
        assert schema.read(save(new, "new.csv")).X[0, 0] == 19_052


@pytest.mark.parametrize(
    "numbers",
    [
        np.arange(1950, 2025),
        np.arange(1, 366),
        np.arange(10_101, 11_200),
        np.arange(41_001, 41_299),
        np.arange(39_990, 43_000, 7),
        np.arange(100_101, 100_900),
        np.arange(0, 900_000, 3600),
        2_459_000 + np.arange(400),
        (1850 + np.arange(100) * 1.3).round(1),
        (1.01 + np.arange(900) / 100).round(2),
        np.arange(1.25, 12, 0.5),
        1_600_000_000 + 86_400 * np.arange(300),
        1_600_000_000_000 + 60_000 * np.arange(300),
        np.arange(200_001, 200_400),
    ],
)
def test_plain_numbers_stay_numbers(load, numbers):
    dataset = load(table(numbers, "t").to_csv(index=False), time="t")
    assert dataset.data.time.tolist() == list(numbers) and not dataset.notes


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (DAYS[:80].strftime("%d.%m"), "part of a date"),
        (MONTHS.strftime("%m.%y"), "part of a date"),
        (DAYS[100:200].strftime("%b-%d"), "a day that needs its year"),
        (["31042021", *DAYS.strftime("%d%m%Y")], "'31042021' in row 2, which is not a date"),
        (["45132021", *DAYS.strftime("%d%m%Y")], "'45132021' in row 2, which is not a date"),
    ],
)
def test_what_is_no_whole_date_is_refused(load, cells, message):
    with pytest.raises(InputError, match=message):
        load(table(cells).to_csv(index=False), time="date")


def test_a_missing_code_among_digits(load):
    dataset = load(table(["-9999", *DAYS.strftime("%d%m%Y")]).to_csv(index=False), time="date")
    np.testing.assert_array_equal(dataset.data.time, DAYS.to_numpy())


MONDAYS, QUARTERS = pd.date_range("2014-12-29", periods=330, freq="7D"), MONTHS[::3]
PERIODS = {
    "202104": (MONTHS, lambda days: days.year * 100 + days.month),
    "2021.04": (MONTHS, lambda days: days.strftime("%Y.%m")),
    "2021.25": (MONTHS, lambda days: np.round(days.year + (days.month - 1) / 12, 2)),
    "2021.292": (MONTHS, lambda days: np.round(days.year + (days.month - 0.5) / 12, 3)),
    "2021.2671": (
        DAYS,
        lambda days: np.round(days.year + (days.dayofyear - 0.5) / (365 + days.is_leap_year), 4),
    ),
    "2021098": (DAYS, lambda days: days.strftime("%Y%j")),
    "2021 Apr": (MONTHS, lambda days: days.strftime("%Y %b")),
    "2021-April": (MONTHS, lambda days: days.strftime("%Y-%B")),
    "2021M04": (MONTHS, lambda days: days.strftime("%YM%m")),
    "2021/04": (MONTHS, lambda days: days.strftime("%Y/%m")),
    "2021-W14": (MONDAYS, lambda days: days.strftime("%G-W%V")),
    "2021-W14-4": (DAYS, lambda days: days.strftime("%G-W%V-%u")),
    "202114": (MONDAYS, lambda days: days.strftime("%G%V")),
    "2021 Q2": (QUARTERS, lambda days: [f"{day.year} Q{day.quarter}" for day in days]),
    "Q2-2021": (QUARTERS, lambda days: [f"Q{day.quarter}-{day.year}" for day in days]),
}


@pytest.mark.parametrize("form", PERIODS)
def test_a_year_and_its_period_are_the_first_day(save, form):
    days, spelled = PERIODS[form]
    dataset = Dataset(save(table(spelled(days), "t").to_csv(index=False)), "y", time="t")
    np.testing.assert_array_equal(dataset.data.time, days.to_numpy())
    schema = Schema.from_dict(dataset.training(np.arange(30)).schema.to_dict()).for_model([], roles=["time"])
    for new in (spelled(days[-1:]), days[-1:].strftime("%Y-%m-%d")):
        assert schema.read(table(new, "t")).time == days[-1:].to_numpy()


def test_the_name_tells_weeks_and_quarters_from_months():
    for name, second in {"month": "2018-02-01", "week": "2018-01-08", "quarter": "2018-04-01"}.items():
        time = Dataset(table([201801, 201802, 201803, 201804], name), "y", time=name).data.time
        assert time[1] == np.datetime64(second)


def test_a_week_that_iso_lacks_keeps_its_place():
    time = Dataset(table([201451, 201452, 201453, 201501], "week"), "y", time="week").data.time
    assert (np.diff(time) > np.timedelta64(0, "D")).all()


def test_a_thirteenth_month_is_refused():
    with pytest.raises(InputError, match="'201313' in row 1, which is not a year and its part"):
        Dataset(table([201313, *(MONTHS.year * 100 + MONTHS.month)], "t"), "y", time="t")


def test_periods_that_were_trained_on_as_numbers_stay_numbers():
    formats = {"time": ColumnFormat(name="t", kind="number")}
    schema = Schema(features=(), predictors=(), formats={}, target="y", role_formats=formats)
    assert schema.for_model([], roles=["time"]).read(table([202104, 202105], "t")).time[0] == 202104


HOURS = pd.date_range("2024-01-01", periods=60, freq="h", tz="Etc/GMT-10")
ZONED = [HOURS, HOURS.strftime("%Y-%m-%dT%H:%M%z"), HOURS.tz_convert("UTC").strftime("%Y-%m-%dT%H:%M:%SZ")]
LOCAL = [HOURS.tz_localize(None), HOURS.strftime("%Y-%m-%d %H:%M"), HOURS.strftime("%Y-%m-%d %H:%M:%S")]


@pytest.mark.parametrize("form", range(3))
@pytest.mark.parametrize(("alike", "unlike"), [(ZONED, LOCAL), (LOCAL, ZONED)])
def test_new_times_have_a_zone_just_if_the_training_rows_had(alike, unlike, form):
    dataset = Dataset(table(alike[form]), "y", time="date")
    schema = Schema.from_dict(dataset.training(None).schema.to_dict()).for_model([], roles=["time"])
    for times in alike:
        np.testing.assert_array_equal(schema.read(table(times)).time, dataset.data.time)
    for times in unlike:
        with pytest.raises(InputError, match="time zone"):
            schema.read(table(times[:1]))


def test_times_with_and_without_a_zone_are_not_mixed():
    with pytest.raises(InputError, match="in row 60, which is not a time with a zone"):
        Dataset(table([*ZONED[1][:59], LOCAL[1][59]]), "y", time="date")
