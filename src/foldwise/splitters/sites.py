"""The sites of a test set, whatever their dates: at random, matched to a domain, or in whole units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError, counted
from foldwise.core.question import Question
from foldwise.core.streams import Stream
from foldwise.geometry.points import Points
from foldwise.splitters.groups import count_groups, numbered
from foldwise.splitters.holdout import draw, draw_units
from foldwise.splitters.kfold import wanted_strata
from foldwise.splitters.protocol import HoldsOutUnits, generator, with_defaults
from foldwise.splitters.region import Region


@dataclass(frozen=True, eq=False, kw_only=True)
class DrawPlan:
    """A question, with what it takes to draw test rows that ask it."""

    question: Question
    domain: Any = None  # of a map
    units: HoldsOutUnits | None = None  # the splitter whose blocks, clusters or folds are held out whole
    periods: int = 0  # how many there are, for other dates


@dataclass(frozen=True, eq=False)
class HeldSites:
    train: Bools
    test: Bools
    description: str
    region: Region


def draw_sites(data: Data, plan: DrawPlan, share: float, seed: int, period: Bools | None = None) -> HeldSites:
    """Draw the test rows' sites. Given a test `period`, the rows lie in it and every class stays outside."""
    tested = np.ones(len(data), dtype=bool) if period is None else period
    staying = tested if period is None else ~period
    if plan.units is not None:
        return _whole_units(data, plan.units, share, seed, tested, staying)
    manner = at_random(data)
    region = Region()
    if plan.question.is_map:
        held, clustered = _matched(data, share, seed, plan.domain, staying)
        manner = "as far from the training rows as the area to be mapped" if clustered else manner
        region = Region(buffer=0, clusters="coordinates" if clustered else None)
    elif period is None:
        held = np.zeros(len(data), dtype=bool)
        held[draw(data, share, wanted_strata(data, None), generator(seed, Stream.TEST_ROWS))] = True
    else:
        assert data.whole_groups is not None
        held = typical_units(data, numbered(data.whole_groups), share, seed, tested, staying)
    test = held & tested
    if not data.kind.all_observed and data.whole_groups is None:
        presences = counted(int(data.observed[test].sum()), "presence")
        around = "the background around them" if plan.question.is_map else "a like share of the background"
        return HeldSites(~held, test, f"{presences} {manner}, and {around}", region)
    if data.whole_groups is None:
        return HeldSites(~held, test, f"rows {manner}", region)
    groups = (
        f"{len(np.unique(data.whole_groups[test])):,} of {count_groups(data.whole_groups):,} whole groups"
    )
    return HeldSites(~held, test, f"{groups}, {manner}", region)


def at_random(data: Data) -> str:
    manner = "drawn at random" if data.known_groups is None else "drawn at random within groups"
    return f"{manner}, stratified" if data.classes else manner


def lost_classes(data: Data, train: Bools, *, among: Bools) -> list[int]:
    return np.setdiff1d(data.y[among], data.y[train]).tolist() if data.classes else []


def _matched(data: Data, share: float, seed: int, domain: Any, staying: Bools) -> tuple[Bools, bool]:
    """Distance-matched rows, less any place that holds the last `staying` rows of a class."""
    from foldwise.splitters.spatial.holdout import matched_holdout

    rows, clustered = matched_holdout(replace(data, time=None), share=share, seed=seed, domain=domain)
    held = np.isin(np.arange(len(data)), rows)
    assert data.coords is not None
    while lost := lost_classes(data, staying & ~held, among=staying):
        row = np.flatnonzero(staying & (data.y == lost[0]))[0]
        unit = data.coords if data.whole_groups is None else data.whole_groups[:, None]
        held[(unit == unit[row]).all(axis=1)] = False
    return held, clustered


def _whole_units(
    data: Data, splitter: HoldsOutUnits, share: float, seed: int, tested: Bools, staying: Bools
) -> HeldSites:
    seeded: Any = with_defaults(splitter, seed=seed)
    unit, name, region = seeded.whole_units(replace(data, time=None), share)
    tested = tested & (unit >= 0)
    held = typical_units(data, numbered(unit), share, seed, tested, staying)
    test = held & tested
    near = held
    description = f"{len(np.unique(unit[test])):,} of {len(np.unique(unit[unit >= 0])):,} whole {name}"
    if buffer := region.buffer:
        points = Points.of_rows(data, needed_by="A buffer")
        near = held | (points.nearest(points, np.flatnonzero(test)) <= buffer)
        description += f", with a buffer of {points.spell(buffer)}"
    if lost_classes(data, staying & ~near, among=staying):
        raise InputError(f"A test set of {description} would leave a class out of training.")
    return HeldSites(~near, test, description, region)


def typical_units(data: Data, unit: Ints, share: float, seed: int, tested: Bools, staying: Bools) -> Bools:
    """Per row, whether its unit is among a share drawn from those that have `tested` rows.

    Each class keeps some of its `staying` rows.
    """
    stratum = data.y if data.classes else np.zeros(len(data), dtype=np.intp)

    def counts(rows: Bools) -> Ints:
        table = np.zeros((unit.max() + 1, stratum.max() + 1), dtype=np.intp)
        np.add.at(table, (unit[rows], stratum[rows]), 1)
        return table

    return draw_units(counts(tested), share, generator(seed, Stream.TEST_ROWS), staying=counts(staying))[unit]
