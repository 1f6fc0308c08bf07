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
