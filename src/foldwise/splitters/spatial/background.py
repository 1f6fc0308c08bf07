"""The presences as the spatial sample, without the random background that would hide their clusters."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Layout
from foldwise.geometry.points import Points, some_of, tree
from foldwise.geometry.projection import DOMAIN_POINTS
from foldwise.splitters.groups import numbered
from foldwise.splitters.spatial.shared import presences


def sampled_rows(data: Data) -> tuple[Data, Ints | slice]:
    """The rows whose distances are matched, and for every row the one among those that it goes with.

    Those are all rows, or else the presences, for which the background stands for the area to be mapped.
    """
    if data.kind.all_observed or data.coords is None:
        return data, slice(None)
    present = presences(data)
    background = data.coords[~present]
    domain = background[some_of(len(background), DOMAIN_POINTS)] if data.domain is None else data.domain
    sample = data.keep(()).with_columns().take(np.flatnonzero(present))
    sample = replace(sample, classes=(), declared_kind=None, domain=domain if len(domain) else None)
    return sample, nearest_presence(data)


def nearest_presence(data: Data) -> Ints:
    """Per row, the position of its nearest presence among the presences.

    A group goes whole with one of its own presences, or else with the one nearest to its first row.
    """
    points = Points.of_rows(data, needed_by="Matching")
    rows = np.flatnonzero(presences(data))
    nearest: Ints = tree(points.xyz[rows]).query(points.xyz)[1]
    nearest[rows] = np.arange(len(rows))
    if data.whole_groups is None:
        return nearest
    group = numbered(data.whole_groups)
    by_group = nearest[np.unique(group, return_index=True)[1]]
    by_group[group[rows]] = np.arange(len(rows))
    return np.asarray(by_group[group])


def domain_name(given: object, data: Data) -> str:
    if given is not None:
        return "given"
    return "hull" if data.kind.all_observed else "background"


def check_presences(data: Data, places: int, least: int, purpose: str) -> None:
    if not data.kind.all_observed and places < least:
        what = "at distinct places" if data.whole_groups is None else "in distinct groups"
        raise InputError(
            f"{purpose} at least {least} presences {what}, and there are {places}; add records, "
            "or ask for fewer folds and no test set."
        )


def with_background(focal: Layout, excluding: Callable[[int], Ints], data: Data) -> Layout:
    """The same splits, each also validating the background rows that it can't train on.

    A background row whose group has a member left in training is not validated.
    """
    background = ~presences(data)
    sets = []
    for split in range(focal.n_splits):
        rows = excluding(split)
        joining = background[rows]
        if data.whole_groups is not None:
            joining &= ~np.isin(data.whole_groups[rows], np.delete(data.whole_groups, rows))
        sets.append(np.union1d(focal.rows[focal.span(split)], rows[joining]))
    return Layout.of(sets)


def nearest_presence_rows(data: Data) -> Ints:
    """For each row, the nearest presence of its time, whose set and labels drawn background takes."""
    if data.time is None:
        return np.flatnonzero(presences(data))[nearest_presence(replace(data, groups=None))]
    nearest = nearest_presence_rows(replace(data, time=None))
    for time in np.unique(data.time[presences(data)]):
        rows = np.flatnonzero(data.time == time)
        nearest[rows] = rows[nearest_presence_rows(replace(data.take(rows), time=None))]
    return nearest
