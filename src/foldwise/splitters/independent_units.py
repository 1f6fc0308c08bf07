"""The independent unit of a table's rows, which intervals resample."""

from math import isqrt
from typing import Any

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.splitters.groups import earliest_period, numbered, stay_in_place, straddling
from foldwise.splitters.questions import about_groups
from foldwise.splitters.timeline import Timeline

TIME_BLOCK = "time block"
_FEWEST_BLOCKS = 4  # that an interval can rest on


def time_blocks(data: Data) -> Ints:
    """Long blocks outlast more of the autocorrelation, but an interval needs ten or so."""
    line = Timeline.of(data)
    count = min(line.n_dates, max(10, min(20, isqrt(line.n_dates))))
    if horizon := data.question.horizon:
        # One surprise spoils forecasts for a whole horizon, so blocks are two horizons long if they can be.
        count = min(
            count, max(line.n_dates // (2 * horizon), min(_FEWEST_BLOCKS, 2 * line.n_dates // horizon), 1)
        )
    return line.blocks(count)


def independent_units(data: Data, validated: Ints | None = None) -> dict[str, Any]:
    """`units` and `unit` for a Folds. They follow the roles and the question, whatever the splitter.

    Groups that stay the same are not drawn again, so they are no source of error, nor are their places.
    """
    group = None if data.whole_groups is None else numbered(data.whole_groups)
    if data.time is not None:
        block = time_blocks(data)
        if validated is not None and group is None:  # the other rows only train, and need no unit
            block[validated] = time_blocks(data.take(validated))
        if group is None:
            return {"units": block, "unit": TIME_BLOCK}
        if straddling(group, block).mean() < 0.5:  # short-lived groups share the conditions of their time
            return {"units": numbered(earliest_period(group, block)), "unit": TIME_BLOCK}
    if data.coords is not None and not stay_in_place(data):
        from foldwise.splitters.spatial.sample import spatial_units
        from foldwise.splitters.spatial.shared import about_units

        return about_units(spatial_units(data), data)
    return {} if group is None else {"units": group, "unit": "group"}


def about_random_folds(data: Data) -> dict[str, Any]:
    """The units and question of folds that heed any groups, but neither time nor place."""
    return {**independent_units(data), "question": about_groups(data)}
