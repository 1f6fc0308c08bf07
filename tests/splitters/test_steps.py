"""The step of a series, found from its times."""

import numpy as np
import pytest

from foldwise.core.series.steps import find_step, repeated_rows

N = 60
RANDOM = np.random.default_rng(0)


def every(start, count, unit):
    return np.datetime64(start, unit) + np.arange(N) * np.timedelta64(count, unit)


def wandering(times, days):
    return times.astype("M8[D]") + RANDOM.integers(-days, days + 1, N).astype("m8[D]")


TIMES = [
    ("year", 1950.0 + np.arange(N), None),
    ("month", 1950 + np.arange(N) / 12, 12),
    ("month", (1950 + np.arange(N) / 12).round(3), 12),
    ("5-year step", 1700.0 + 5 * np.arange(N), None),
    ("step", np.arange(N) * 5.0, None),
    ("year", every("1950", 1, "Y"), None),
    ("year", wandering(every("1950", 1, "Y"), 40), None),  # a winter's count, on either side of New Year
    ("quarter", every("1990-02", 3, "M"), 4),
    ("month", every("1990-02", 1, "M").astype("M8[D]") - np.timedelta64(1, "D"), 12),
    ("month", wandering(every("1990-02", 1, "M"), 8), 12),
    ("week", wandering(every("1990-01-03", 7, "D"), 2), 52),
    ("16-day step", every("1990-01-01", 16, "D"), 23),
    ("day", every("1990-01-01", 1, "D"), 365),
    ("day", np.busday_offset("1990-01-01", np.arange(N)), 365),
    ("hour", every("1990-01-01T00", 1, "h"), 24),
    ("15-minute step", every("1990-01-01T00:00", 15, "m"), 96),
]


@pytest.mark.parametrize(("name", "times", "cycle"), TIMES, ids=[name for name, *_ in TIMES])
@pytest.mark.parametrize("gaps", [0, 0.25])
def test_the_step_is_found(name, times, cycle, gaps):
    times = times.astype("M8[us]") if times.dtype.kind == "M" else times
    times = np.random.default_rng(1).permutation(times[np.random.default_rng(2).random(N) >= gaps])
    series = np.zeros(len(times), dtype=np.intp)
    step = find_step(times, series)
    index = step.index(times)
    assert step.name == name and not len(repeated_rows(index, series))
    assert (round(step.cycles[0][0]) if step.cycles else None) == cycle
    assert np.array_equal(step.index(step.time(index + 1)), index + 1)
    if not gaps and name != "day":
        assert np.ptp(index) == N - 1


YEARS, MONTHS = np.arange("2001", "2013", dtype="M8[Y]"), np.arange("2001", "2013", dtype="M8[M]")


def on_days(periods, days):
    """These days of each period, where 0 is its first."""
    return (periods[:, None] + np.array(days, dtype="m8[D]")).ravel()


CALENDARS = [
    ("quarter", on_days(MONTHS[::3], [-1]), 4),
    ("half-year", on_days(MONTHS[::6], [-1]), 2),
    ("month", on_days(MONTHS, [-1]) + np.timedelta64(23, "h"), 12),  # midnight, one zone east of UTC
    ("month", on_days(MONTHS, [27]), 12),
    ("16-day step", on_days(YEARS, range(0, 365, 16)), 23),
    ("16-day step", on_days(YEARS[:3], range(0, 365, 16)), 23),
    ("8-day step", on_days(YEARS, range(0, 365, 8)), 46),
    ("10-day step", on_days(MONTHS, [0, 10, 20]), 36),
    ("10-day step", on_days(MONTHS, [-1, 9, 19]), 36),
    ("15-day step", on_days(MONTHS, [0, 15]), 24),
]


@pytest.mark.parametrize(("name", "times", "cycle"), CALENDARS, ids=[name for name, *_ in CALENDARS])
def test_dates_that_follow_the_calendar_are_continued_exactly(name, times, cycle):
    times, known = times.astype("M8[us]"), 2 * len(times) // 3
    step = find_step(times[:known], np.zeros(known, dtype=np.intp))
    assert step.name == name and step.cycles[0][0] == pytest.approx(cycle)
    assert np.array_equal(step.time(step.index(times[:1]) + np.arange(len(times))), times)
