"""Splits by time: contiguous blocks, and forward validation."""

from dataclasses import KW_ONLY, dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from foldwise.core.arrays import Bools, Ints
from foldwise.core.checks import check_count
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError, counted
from foldwise.core.folds import Folds, Layout
from foldwise.core.notes import Note
from foldwise.core.question import Dates, Question
from foldwise.splitters.groups import count_groups, numbered, straddling
from foldwise.splitters.independent_units import independent_units
from foldwise.splitters.kfold import KFold
from foldwise.splitters.protocol import Splitter, check_enough, with_defaults
from foldwise.splitters.questions import about_groups, question_of
from foldwise.splitters.timeline import Duration, Timeline, amount, cut, even_sizes, stated_gap

SITE_FOLDS = 5


class _Period(NamedTuple):
    """A period's dates: `first:stop` validate, and `oldest:before` and `after:` may train."""

    first: int
    stop: int
    oldest: int
    before: int
    after: int

    def trains_on(self, date: Ints) -> Bools:
        return ((date >= self.oldest) & (date < self.before)) | (date >= self.after)


@dataclass(frozen=True)
class TimeBlocks:
    """Validate on consecutive periods, training on the dates before and after each.

    Use it to fill gaps or reconstruct the past. To predict later dates, use `Forward`.

    Args:
        k: The number of periods. They hold about equally many rows, and never divide a date.
        gap: The duration on both sides of a period that is left out of its training, such as "30d".
        across: With new groups, a period is validated for a fifth of the groups at a time, by a model that
            saw none of them. This splitter, such as `KNNDM(5)`, divides the groups instead.
        seed: For dividing the groups; by default, the study's.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> years = np.arange(2020, 2026)
        >>> data = fw.Dataset.from_arrays(np.eye(6), np.arange(6) / 2, time=years)
        >>> for train, held_out in fw.TimeBlocks(3, gap=1).folds(data):
        ...     print(years[train], years[held_out])
        [2023 2024 2025] [2020 2021]
        [2020 2025] [2022 2023]
        [2020 2021 2022] [2024 2025]
    """

    k: int = 10
    _: KW_ONLY
    gap: Duration = 0
    across: Splitter | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        check_count("k", self.k, least=2)
        _check_options(self)

    def question(self, data: Data) -> Question | None:
        """The question that this splitter's folds of `data` answer."""
        return _question(self, data, "other")

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        line = Timeline.of(data)
        check_enough(line.n_dates, "distinct time", self.k)
        periods = []
        for first, stop in pairwise(cut(line.edges, even_sizes(len(data), self.k)).tolist()):
            before = line.dates_before(first, ("gap", self.gap, -1))
            after = line.dates_before(stop - 1, ("gap", self.gap, 1), inclusive=True)
            periods.append(_Period(first, stop, 0, min(before, first), max(after, stop)))
        description = f"cross-validation on {self.k} consecutive blocks of time"
        return _build(self, data, line, periods, "timeblocks", description, "other")


@dataclass(frozen=True)
class Forward:
    """Validate on consecutive periods, training only on earlier dates. Use it to predict later ones.

    A duration is text such as "30d", a `timedelta`, or a plain number if the times are numbers.

    Args:
        k: The number of periods that validate. The dates are cut into k + 1 periods of about equally many
            rows, and the first only trains.
        gap: The duration just before a period that is left out of its training.
        window: How far back from the gap training goes; by default, to the start.
        horizon: Validate instead on the last k periods of this duration.
        across: With new groups, a period is validated for a fifth of the groups at a time, by a model that
            saw none of them. This splitter, such as `KNNDM(5)`, divides the groups instead.
        seed: For dividing the groups; by default, the study's.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> years = np.arange(2020, 2026)
        >>> data = fw.Dataset.from_arrays(np.eye(6), np.arange(6) / 2, time=years)
        >>> for train, held_out in fw.Forward(2).folds(data):
        ...     print(years[train], years[held_out])
        [2020 2021] [2022 2023]
        [2020 2021 2022 2023] [2024 2025]
    """

    k: int = 5
    _: KW_ONLY
    gap: Duration = 0
    window: Duration | None = None
    horizon: Duration | None = None
    across: Splitter | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        check_count("k", self.k, least=1)
        _check_options(self)

    def question(self, data: Data) -> Question | None:
        """The question that this splitter's folds of `data` answer."""
        return _question(self, data, "later")

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        line = Timeline.of(data)
        periods = []
        for first, stop in pairwise(self._firsts(line)):
            gap = ("gap", self.gap, -1)
            oldest = 0 if self.window is None else line.dates_before(first, gap, ("window", self.window, -1))
            periods.append(
                _Period(first, stop, oldest, min(line.dates_before(first, gap), first), line.n_dates)
            )
        description = f"forward validation on {counted(self.k, 'period')}"
        if self.horizon is not None:
            description += f" of {self.horizon}"
        description += f" ({line.span(periods[0].first, line.n_dates)}), training on "
        description += "all earlier dates" if self.window is None else f"a sliding window of {self.window}"
        return _build(self, data, line, periods, "forward", description, "later")

    def unlike(self, line: Timeline, train: Bools, test: Bools) -> list[Note]:
        """Notes on how a test on the `test` rows, of a model of all `train` rows, differs from the folds."""
        first, last = int(line.date[test].min()), int(line.date[test].max())
        caveats = []
        if self.window is not None:
            oldest = line.dates_before(first, ("gap", self.gap, -1), ("window", self.window, -1))
            if (start := int(line.date[train].min())) < oldest:
                caveats.append(Note("test-other-window", window=self.window, since=line.label(start)))
        if self.horizon is not None:
            within = line.dates_before(last, ("horizon", self.horizon, -1), inclusive=True)
            if first < min(within, last):
                caveats.append(
                    Note("test-other-horizon", horizon=self.horizon, span=line.span(first, last + 1))
                )
        return caveats

    def _firsts(self, line: Timeline) -> list[int]:
        if line.n_dates <= self.k:
            most = line.n_dates - 1
            raise InputError(
                f"Validating forward on {counted(self.k, 'period')} needs at least {self.k + 1:,} "
                f"distinct times, but the data has {line.n_dates:,}; "
                + (f"ask for {most:,} or fewer." if most else "leave out the time role.")
            )
        if self.horizon is None:
            size, extra = divmod(len(line.date), self.k + 1)
            return [int(first) for first in cut(line.edges, np.array([size + extra] + [size] * self.k))[1:]]
        firsts = [line.n_dates]
        for done in range(self.k):
            # Each period ends on a date that has rows, so a pause in sampling makes no empty period.
            last = firsts[-1] - 1
            firsts.append(min(line.dates_before(last, ("horizon", self.horizon, -1), inclusive=True), last))
            if firsts[-1] == 0:
                raise InputError(
                    f"The times ({line.span(0, line.n_dates)}) hold {counted(done, 'period')} of "
                    f"{self.horizon} with anything earlier to train on, not {self.k:,}; "
                    "ask for fewer, or a shorter horizon."
                )
        return firsts[::-1]


def _question(splitter: TimeBlocks | Forward, data: Data, dates: Dates) -> Question | None:
    sites: Question | None = about_groups(data)
    if splitter.across is not None:
        sites = question_of(splitter.across, replace(data, time=None), None)
    return sites and replace(sites, dates=dates, gap=stated_gap(splitter.gap))


def _durations(splitter: TimeBlocks | Forward) -> dict[str, Duration]:
    options = {name: getattr(splitter, name, None) for name in ("gap", "window", "horizon")}
    return {name: duration for name, duration in options.items() if duration is not None}


def _check_options(splitter: TimeBlocks | Forward) -> None:
    for name, duration in _durations(splitter).items():
        if amount(name, duration)[0] == 0 and name != "gap":
            raise InputError(f"{name} must be longer than {duration}; lengthen it, or leave it out.")
    if splitter.across is not None and not isinstance(splitter.across, Splitter):
        raise InputError(f"across must be a splitter, such as KNNDM(5), but it is {splitter.across!r}.")


@dataclass(frozen=True, eq=False)
class _Training:
    """The training rows of each split, worked out when asked for."""

    date: Ints
    periods: list[_Period]  # per split
    sites: Folds | None = None
    site_splits: tuple[int, ...] = ()

    def __call__(self, split: int) -> Ints:
        if self.sites is None:
            return np.flatnonzero(self.periods[split].trains_on(self.date))
        rows = self.sites.train(self.site_splits[split])
        return rows[self.periods[split].trains_on(self.date[rows])]


def _build(
    splitter: TimeBlocks | Forward,
    data: Data,
    line: Timeline,
    periods: list[_Period],
    scheme: str,
    description: str,
    dates: Dates,
) -> Folds:
    for period in periods:
        if period.oldest >= period.before and period.after == line.n_dates:
            options = " and ".join(
                f"a {name} of {value}" for name, value in _durations(splitter).items() if value
            )
            raise InputError(
                f"With {options}, the period {line.span(period.first, period.stop)} has no rows to train on "
                f"(the times run from {line.span(0, line.n_dates)}); shorten the gap, or "
                + ("lengthen the window." if "window" in options else "ask for another number of periods.")
            )
    gapped = amount("gap", splitter.gap)[0] > 0
    label = np.searchsorted([period.first for period in periods], np.arange(line.n_dates), side="right") - 1
    details: dict[str, Any] = {name: str(value) for name, value in _durations(splitter).items()}
    details["periods"] = [[line.label(period.first), line.label(period.stop - 1)] for period in periods]
    folds = Folds.from_labels(
        label[line.date],
        scheme=scheme,
        # Without a gap, blocks train on their complements, which the fast engines can exploit.
        training=_Training(line.date, periods) if gapped or scheme == "forward" else None,
        description=description + (f", with a gap of {splitter.gap}" if gapped else ""),
        question=replace(about_groups(data), dates=dates, gap=stated_gap(splitter.gap)),
        details={"k": len(periods), **details},
        **independent_units(data, np.flatnonzero(label[line.date] >= 0)),
    )
    across = splitter.across
    if across is None and data.whole_groups is not None:
        if not straddling(numbered(data.whole_groups), label[line.date]).any():
            return folds
        n_groups = count_groups(data.whole_groups)
        if n_groups == 1:
            raise InputError(
                "Validating on new groups needs at least 2, but the data has 1; leave out the groups."
            )
        across = KFold(min(SITE_FOLDS, n_groups))
    if across is None:
        return folds
    sites = with_defaults(across, seed=splitter.seed).folds(replace(data, time=None))
    return _cross(folds, sites, data, line, periods)


def _cross(by_time: Folds, sites: Folds, data: Data, line: Timeline, periods: list[_Period]) -> Folds:
    """A split for each period and fold of sites, so that every row of a period is validated."""
    splits = []
    skipped = 0
    for site_split, (train, held) in enumerate(sites):
        train_dates, held_dates = line.date[train], line.date[held]
        for index, period in enumerate(periods):
            if not len(rows := held[(held_dates >= period.first) & (held_dates < period.stop)]):
                continue
            y = data.y[train[period.trains_on(train_dates)]]
            if len(y) and (not data.classes or y.min() < y.max()):
                splits.append((sites.layout.repeat[site_split], index, site_split, rows))
            else:
                skipped += 1
    if not splits:
        raise InputError(
            f"In none of the {counted(len(periods), 'period')} do the other sites have "
            f"{'two classes' if data.classes else 'any rows'} to train on; "
            "use fewer periods, a shorter gap or a longer window."
        )
    repeats, indices, site_splits, validation = zip(*sorted(splits, key=lambda split: split[:3]), strict=True)
    skips = f" ({counted(skipped, 'split')} skipped, with too little to train on)" if skipped else ""
    return replace(
        by_time,
        held_out=Layout.of(validation, np.unique(repeats, return_inverse=True)[1]),
        training=_Training(line.date, [periods[index] for index in indices], sites, site_splits),
        description=f"{by_time.description}, crossed with {sites.description}{skips}",
        question=replace(sites.question, dates=by_time.question.dates, gap=by_time.question.gap),
        details={**by_time.details, "skipped": skipped, "across": {"scheme": sites.scheme, **sites.details}},
    )
