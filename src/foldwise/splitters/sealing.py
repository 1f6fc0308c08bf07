"""The draw of the test rows, which follows the data's structure as the folds do."""

from dataclasses import dataclass, replace
from math import ceil, sqrt
from typing import Any, ClassVar

import numpy as np

from foldwise.arrays import Bools, Ints
from foldwise.data import Data, HasData, as_data
from foldwise.errors import InputError, counted, listing
from foldwise.splitters.balance import tabulate
from foldwise.splitters.defaults import indivisible, maps_new_places
from foldwise.splitters.groups import count_groups, numbered
from foldwise.splitters.holdout import draw, draw_units
from foldwise.splitters.kfold import wanted_strata
from foldwise.splitters.protocol import check_share, generator
from foldwise.splitters.timeline import Timeline, cut
from foldwise.streams import Stream

_MOST_UNSEEN = 0.01  # the share of the last period that may be of classes never seen before it
_NO_TEST = "keep no test set (a test size of 0)"


@dataclass(frozen=True, eq=False)
class TestSplit:
    """Row positions in table order. Rows in neither set are too close to the test rows to train on."""

    __test__: ClassVar[bool] = False  # not a test case, whatever pytest makes of the name

    train: Ints
    test: Ints
    description: str


def draw_test(data: Data | HasData, *, share: float, seed: int, domain: Any = None) -> TestSplit:
    """Set aside about `share` of the rows: the last period, matched places, whole groups, or at random.

    Training keeps enough groups and dates to validate on, and every class, but for rare ones that first
    appear in the last period.
    """
    data = as_data(data)
    if share == 0:
        return TestSplit(np.arange(len(data)), np.empty(0, dtype=np.intp), "no test set")
    check_share("The test size", share)
    if data.groups is not None and (n_groups := count_groups(data.groups)) < 3:
        remedy = "leave out the groups to ask about these same ones" + (f", or {_NO_TEST}" * (n_groups > 1))
        raise InputError(
            "Testing on new groups needs at least 3 (1 to test on, 2 to validate with), "
            f"but the data has {n_groups}; {remedy}."
        )
    if data.time is not None:
        split = _last_period(data, share, seed, domain)
    else:
        held = _places(data, share, seed, domain) if data.coords is not None else _random(data, share, seed)
        split = _split(~held, held, _describe_sites(data, held))
    roles = replace(data, X=data.X[:, :0], coords=data.coords if data.time is None else None)
    left, noun = indivisible(roles.take(split.train)) if len(split.train) else (0, "row")
    if left < 2 or not len(split.test):
        raise InputError(
            f"A test size of {share:g} gives {counted(len(split.test), 'test row')} and leaves "
            f"{counted(left, noun)} to validate with; "
            f"choose another size, or {_NO_TEST}."
        )
    return split


def _split(train: Bools, test: Bools, description: str) -> TestSplit:
    if unused := int(np.count_nonzero(~train & ~test)):
        description += f"; {counted(unused, 'row')} sharing a site or period with them left out"
    return TestSplit(np.flatnonzero(train), np.flatnonzero(test), description)


def _describe_sites(data: Data, held: Bools) -> str:
    matched = data.coords is not None
    manner = "as far from the training rows as the area to be mapped" if matched else "drawn at random"
    manner += ", stratified" if data.classes and not matched else ""
    if data.groups is None:
        return f"rows {manner}"
    return f"{len(np.unique(data.groups[held])):,} of {count_groups(data.groups):,} whole groups, {manner}"


def _random(data: Data, share: float, seed: int) -> Bools:
    held = np.zeros(len(data), dtype=bool)
    held[draw(data, share, wanted_strata(data, None), generator(seed, Stream.TEST_ROWS))] = True
    return held


def _places(data: Data, share: float, seed: int, domain: Any, usable: Bools | None = None) -> Bools:
    """Distance-matched rows, less any place that holds the last `usable` rows of a class."""
    from foldwise.splitters.spatial.holdout import matched_holdout

    assert data.coords is not None
    usable = np.ones(len(data), dtype=bool) if usable is None else usable
    held = np.zeros(len(data), dtype=bool)
    held[matched_holdout(replace(data, time=None), share=share, seed=seed, domain=domain)] = True
    while lost := _lost_classes(data, usable & ~held, among=usable):
        row = np.flatnonzero(usable & (data.y == lost[0]))[0]
        unit = data.coords if data.groups is None else data.groups[:, None]
        held[(unit == unit[row]).all(axis=1)] = False
    return held


def _lost_classes(data: Data, train: Bools, *, among: Bools) -> list[int]:
    return np.setdiff1d(data.y[among], data.y[train]).tolist() if data.classes else []


def _last_period(data: Data, share: float, seed: int, domain: Any) -> TestSplit:
    line = Timeline.of(data)
    if line.n_dates < 3:
        raise InputError(
            "Testing on later dates needs at least 3 distinct times (1 to test on, 2 to validate with), "
            f"but the data has {line.n_dates}; leave out the time role, or {_NO_TEST}."
        )
    first = _first_test_date(data, line, share)
    late, period = line.date >= first, f"the last period ({line.span(first, line.n_dates)})"
    if data.groups is None and not maps_new_places(data, domain):
        return _split(~late, late, period)
    if data.groups is not None:
        # Short-lived groups, such as visits or storms: the few that straddle the cut just leave training.
        apart = ~np.isin(data.groups, data.groups[late])
        if np.count_nonzero(~late & ~apart) <= late.sum() and _can_validate(data, apart, ~late):
            return _split(apart, late, f"{period}, in groups that training lacks")
    # The test rows are a corner of the table of sites by dates, and training is the opposite corner.
    # With this share of each side, the test rows are `share` of the rows in use.
    side = sqrt(share) / (sqrt(share) + sqrt(1 - share))
    first = _first_test_date(data, line, side)
    late, period = line.date >= first, f"the last period ({line.span(first, line.n_dates)})"
    held = (
        _places(data, side, seed, domain, ~late)
        if data.coords is not None
        else _late_groups(data, late, side, seed)
    )
    return _split(~late & ~held, late & held, f"{period} in {_describe_sites(data, late & held)}")


def _can_validate(data: Data, train: Bools, early: Bools) -> bool:
    roles = [role[train] for role in (data.groups, data.time) if role is not None]
    return all(len(np.unique(role)) > 1 for role in roles) and not _lost_classes(data, train, among=early)


def _late_groups(data: Data, late: Bools, share: float, seed: int) -> Bools:
    assert data.groups is not None
    group = numbered(data.groups)
    stratum = data.y if data.classes else np.zeros(len(data), dtype=np.intp)
    width = int(stratum.max()) + 1
    counts = np.zeros((group.max() + 1, 2 * width), dtype=np.intp)
    table = tabulate(group, stratum + width * late)
    counts[:, : table.shape[1]] = table
    rng = generator(seed, Stream.TEST_ROWS)
    return draw_units(counts[:, width:], share, rng, staying=counts[:, :width])[group]


def _first_test_date(data: Data, line: Timeline, share: float) -> int:
    wanted = max(1, ceil(round(share * len(data), 9)))
    first = max(2, int(cut(line.edges, np.array([max(1, len(data) - wanted), wanted]))[1]))
    late = line.date >= first
    if not (lost := _lost_classes(data, ~late, among=late)):
        return first
    later = 1 + max(int(line.date[data.y == each].min()) for each in lost)
    if len(data) - line.edges[later] >= wanted / 2:
        return later
    # Long surveys meet a new species now and then. Training on it would be a leak, and a few such rows are
    # misses that any forecast would make.
    if np.isin(data.y, lost).sum() <= _MOST_UNSEEN * late.sum() and np.ptp(data.y[~late]) > 0:
        return first
    raise InputError(
        f"The last period ({line.span(first, line.n_dates)}) holds every row of the class "
        f"{listing(data.classes[each] for each in lost)}, which training would then lack; "
        f"merge or drop rare classes, or {_NO_TEST}."
    )
