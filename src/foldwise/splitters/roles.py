"""What the Data's roles mean for any folds: the independent unit, and the question that a score answers."""

from math import isqrt
from typing import Any

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.splitters.groups import earliest_period, numbered, straddling
from foldwise.splitters.timeline import Timeline

NEW_ROWS = "new rows like these"
NEW_GROUPS = "new sites or groups"
LATER_DATES = "later dates"
OTHER_DATES = "other dates"
TIME_BLOCK = "time block"


def time_blocks(data: Data) -> Ints:
    """Long blocks outlast more of the autocorrelation, but an interval needs ten or so."""
    line = Timeline.of(data)
    return line.blocks(min(line.n_dates, max(10, min(20, isqrt(line.n_dates)))))


def independent_units(data: Data, validated: Ints | None = None) -> dict[str, Any]:
    """`units` and `unit` for a Folds. They follow the roles, since no splitter makes rows independent."""
    group = None if data.groups is None else numbered(data.groups)
    if data.time is not None:
        block = time_blocks(data)
        if validated is not None and group is None:  # the other rows only train, and need no unit
            block[validated] = time_blocks(data.take(validated))
        if group is None:
            return {"units": block, "unit": TIME_BLOCK}
        if straddling(group, block).mean() < 0.5:  # short-lived groups share the conditions of their time
            return {"units": numbered(earliest_period(group, block)), "unit": TIME_BLOCK}
    if data.coords is not None:
        from foldwise.splitters.spatial.sample import spatial_units
        from foldwise.splitters.spatial.shared import about_units

        return about_units(spatial_units(data), data)
    return {} if group is None else {"units": group, "unit": "group"}


def about_whole_groups(data: Data) -> dict[str, Any]:
    """The units and purpose of folds that keep any groups whole and pay no heed to time or place."""
    return {**independent_units(data), "purpose": NEW_ROWS if data.groups is None else NEW_GROUPS}
