"""The draw of the test rows, which ask the same question as the folds."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import ceil, sqrt
from typing import Any, ClassVar

import numpy as np

from foldwise.core.arrays import Bools, Ints
from foldwise.core.checks import check_share
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError, counted, listing
from foldwise.core.question import Question
from foldwise.maps.domain import read_domain
from foldwise.splitters import within_groups
from foldwise.splitters.copies import TOGETHER, find_copies, with_copies_grouped
from foldwise.splitters.cv import domain_of, fold_column, make_folds
from foldwise.splitters.defaults import indivisible
from foldwise.splitters.groups import count_groups
from foldwise.splitters.protocol import HoldsOutUnits, Splitter
from foldwise.splitters.questions import question_by_roles, question_of
from foldwise.splitters.region import Region, outline
from foldwise.splitters.sites import DrawPlan, at_random, draw_sites, lost_classes, typical_units
from foldwise.splitters.temporal import Forward, TimeBlocks
from foldwise.splitters.timeline import Timeline, cut

_MOST_UNSEEN = 0.01  # the share of the last period that may be of classes never seen before it
_NO_TEST = "keep no test set (a test size of 0)"


@dataclass(frozen=True, eq=False)
class TestSplit:
    """Row positions in table order. Rows in neither set are too close to the test rows to train on."""

    __test__: ClassVar[bool] = False  # not a test case, whatever pytest makes of the name

    train: Ints
    test: Ints
    description: str
    question: Question | None = None  # that a score on the test rows answers; None without any
    region: Region = field(default_factory=Region)


def draw_test(
    data: Data | HasData, *, share: float, seed: int, domain: Any = None, splitter: Splitter | None = None
) -> TestSplit:
    """Set aside about `share` of the rows, as the splitter would hold them out.

    Without a splitter, or where it can't spare such rows and still make its folds, the roles decide: the
    last period, matched places, whole groups, or at random. Copies of a row stay together.

    Training keeps enough groups and dates to validate on, and every class, but for rare ones that first
    appear in the last period.
    """
    data = as_data(data)
    if share == 0:
        return TestSplit(np.arange(len(data)), np.empty(0, dtype=np.intp), "no test set")
    check_share("The test size", share)
    if data.whole_groups is not None and (n_groups := count_groups(data.whole_groups)) < 3:
        remedy = "set same_groups=True (--same-groups) to ask about these same ones"
        if n_groups > 1:
            remedy += f", or {_NO_TEST}"
        raise InputError(
            "Testing on new groups needs at least 3 (1 to test on, 2 to validate with), "
            f"but the data has {n_groups}; {remedy}."
        )
    usual = DrawPlan(question=question_by_roles(data, domain), domain=domain)
    if splitter is not None and (plan := plan_draw(splitter, data, domain)):
        with suppress(InputError):  # if the splitter itself is at fault, making the folds will say so
            if plan.question != usual.question or (plan.question.is_map and plan.domain is not domain):
                split = _draw(data, plan, share, seed)
                rest = data.with_columns(fold_column(splitter)).take(split.train)
                make_folds(splitter, rest, seed=seed, domain=domain)
                return split
    return _draw(data, usual, share, seed)


def plan_draw(splitter: Splitter, data: Data, domain: Any) -> DrawPlan | None:
    """How to draw test rows like the splitter's folds; None for a splitter from elsewhere."""
    question = question_of(splitter, data, domain)
    if question is None:
        return None
    sites = splitter
    periods = 0
    if isinstance(splitter, Forward | TimeBlocks):
        sites = splitter.across or splitter
        periods = splitter.k
    units = sites if isinstance(sites, HoldsOutUnits) else None
    return DrawPlan(question=question, domain=domain_of(sites, domain), units=units, periods=periods)


def _draw(data: Data, plan: DrawPlan, share: float, seed: int) -> TestSplit:
    question = plan.question
    # Blocks, folds of a column and the last rows are the user's own units, which copies don't overrule.
    own_units = plan.units is not None or question.dates == "in-order"
    grouped = data if own_units else with_copies_grouped(data, find_copies(data))
    if question.dates is None:
        sites = draw_sites(grouped, plan, share, seed)
        description = sites.description
        if grouped is not data and data.whole_groups is None:
            description = f"rows {at_random(data)}"
        split = replace(_split(data, sites.train, sites.test, description), region=sites.region)
    elif question.dates == "in-order":
        split = _in_time(replace(data, time=np.arange(1.0, len(data) + 1)), plan, share, seed)
    else:
        split = _in_time(grouped, plan, share, seed)
        split = replace(split, region=replace(split.region, gap=question.gap or 0))
    roles = replace(data, X=data.X[:, :0], coords=data.coords if data.time is None else None, columns={})
    left, noun = indivisible(roles.take(split.train)) if len(split.train) else (0, "row")
    if left < 2 or not len(split.test):
        raise InputError(
            f"A test size of {share:g} gives {counted(len(split.test), 'test row')} and leaves "
            f"{counted(left, noun)} to validate with; "
            f"choose another size, or {_NO_TEST}."
        )
    domain = outline(read_domain(plan.domain, data)) if question.is_map else None
    return replace(
        split,
        description=split.description + ("" if grouped is data else TOGETHER),
        question=question,
        region=replace(split.region, domain=domain),
    )


def _split(data: Data, train: Bools, test: Bools, description: str) -> TestSplit:
    known = within_groups.in_known_groups(data, train, test)
    if (known != test).any():
        description += ", in groups that training has"
    return TestSplit(np.flatnonzero(train), np.flatnonzero(known), description)


def _in_time(data: Data, plan: DrawPlan, share: float, seed: int) -> TestSplit:
    line = Timeline.of(data)
    if line.n_dates < 3:
        raise InputError(
            "Testing on later dates needs at least 3 distinct times (1 to test on, 2 to validate with), "
            f"but the data has {line.n_dates}; leave out the time role, or {_NO_TEST}."
        )
    outside, within, period = _period(data, line, plan, share, seed)
    if not plan.question.holds_out_sites:
        return _split(data, outside, within, period)
    if data.whole_groups is not None and plan.units is None:
        # Short-lived groups, such as visits or storms: the few that straddle the cut just leave training.
        apart = outside & ~np.isin(data.whole_groups, data.whole_groups[within])
        if np.count_nonzero(outside & ~apart) <= within.sum() and _can_validate(data, apart, outside):
            return _split(data, apart, within, f"{period}, in groups that training lacks")
    # The test rows are a corner of the table of sites by dates, and training is the opposite corner.
    # With this share of each side, the test rows are `share` of the rows in use.
    side = sqrt(share) / (sqrt(share) + sqrt(1 - share))
    outside, within, period = _period(data, line, plan, side, seed)
    sites = draw_sites(data, plan, side, seed, within)
    split = _split(data, outside & sites.train, sites.test, f"{period} in {sites.description}")
    return replace(split, region=sites.region)


def _period(data: Data, line: Timeline, plan: DrawPlan, share: float, seed: int) -> tuple[Bools, Bools, str]:
    """The rows beyond the test period and its gap, those within the period, and its name."""
    question = plan.question
    gap = plan.question.gap or 0
    if question.dates == "other":
        block = line.blocks(min(line.n_dates, max(plan.periods, round(1 / share))))
        every = np.ones(len(data), dtype=bool)
        within = typical_units(data, block, share, seed, every, every)
        spans = [line.date[block == test_block] for test_block in np.unique(block[within])]
        ends = [(int(dates.min()), int(dates.max()) + 1) for dates in spans]
        name = f"{len(ends):,} of {block.max() + 1:,} whole periods"
    else:
        ends = [(_first_test_date(data, line, share), line.n_dates)]
        within = line.date >= ends[0][0]
        name = f"the last {'rows' if question.dates == 'in-order' else 'period'} ({line.span(*ends[0])})"
    outside = ~within
    for first, stop in ends:
        before = line.dates_before(first, ("gap", gap, -1))
        after = line.dates_before(stop - 1, ("gap", gap, 1), inclusive=True)
        outside &= (line.date < before) | (line.date >= after)
    if lost_classes(data, outside, among=~within):
        raise InputError(f"A gap of {gap} beside {name} would leave a class out of training.")
    return outside, within, name


def _can_validate(data: Data, train: Bools, early: Bools) -> bool:
    roles = [role[train] for role in (data.whole_groups, data.time) if role is not None]
    return all(len(np.unique(role)) > 1 for role in roles) and not lost_classes(data, train, among=early)


def _first_test_date(data: Data, line: Timeline, share: float) -> int:
    wanted = max(1, ceil(round(share * len(data), 9)))
    first = max(2, int(cut(line.edges, np.array([max(1, len(data) - wanted), wanted]))[1]))
    late = line.date >= first
    if not (lost := lost_classes(data, ~late, among=late)):
        return first
    later = 1 + max(int(line.date[data.y == label].min()) for label in lost)
    if len(data) - line.edges[later] >= wanted / 2:
        return later
    # Long surveys meet a new species now and then. Training on it would be a leak, and a few such rows are
    # misses that any forecast would make.
    if np.isin(data.y, lost).sum() <= _MOST_UNSEEN * late.sum() and np.ptp(data.y[~late]) > 0:
        return first
    raise InputError(
        f"The last period ({line.span(first, line.n_dates)}) holds every row of the class "
        f"{listing(data.classes[label] for label in lost)}, which training would then lack; "
        f"merge or drop rare classes, or {_NO_TEST}."
    )
