"""Groups as numbers, and how they lie across periods."""

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.geometry.points import Points, centres

WHOLE_GROUPS = ", with whole groups"  # in the description of folds


def numbered(groups: Ints) -> Ints:
    """The groups numbered from 0, without the gaps that taking a subset of the rows leaves."""
    if groups.min() < 0 or groups.max() > 8 * len(groups):
        return np.unique(groups, return_inverse=True)[1]
    return (np.cumsum(np.bincount(groups) > 0) - 1)[groups]


def count_groups(groups: Ints) -> int:
    return int(numbered(groups).max()) + 1


def group_positions(values: Floats, data: Data) -> Floats:
    """Per row, the mean over its group, so that whatever divides by position keeps groups whole."""
    if data.whole_groups is None:
        return values
    group = numbered(data.whole_groups)
    return centres(values, group)[group]


def straddling(group: Ints, period: Ints) -> Bools:
    """Per row, whether its group also has rows in another period."""
    spread = np.zeros(group.max() + 1, dtype=bool)
    spread[group[earliest_period(group, period) != period]] = True
    return spread[group]


def earliest_period(group: Ints, period: Ints) -> Ints:
    first = np.full(group.max() + 1, period.max())
    np.minimum.at(first, group, period)
    return first[group]


def stay_in_place(data: Data) -> bool:
    """Whether new rows come from the same groups, and those are places: most of the spread is between them.

    Sites are places. Observers or species that range over the whole area are not.
    """
    if data.known_groups is None or data.coords is None:
        return False
    xyz = Points.of(data.coords, lonlat=data.lonlat).xyz
    group = numbered(data.known_groups)
    within = np.square(xyz - centres(xyz, group)[group]).sum()
    return bool(within <= np.square(xyz - xyz.mean(axis=0)).sum() / 2)
