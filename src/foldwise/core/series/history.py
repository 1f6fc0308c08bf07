"""The observations that forecasts start from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from hashlib import sha256
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.series.smoothing import smoothed
from foldwise.core.series.states import States
from foldwise.core.series.steps import Step

PREDICTOR_HALF_LIVES = (0.1, 2, 32)  # of a predictor's levels, in observations
_SPAN = 2**40  # more than any index, so that one number sorts by series and then by index
_SEASONS = 64  # more than any cycle has parts
_WEEK = 7  # days
_POOLED = 2  # the observations' worth of weight that a pooled figure has beside a series' or season's own
# A run makes the same history several times, and its states are most of the work.
_STATES_IN_USE: WeakValueDictionary[tuple[Step, bytes], States] = WeakValueDictionary()


@dataclass(frozen=True, eq=False, kw_only=True)
class History:
    """Observations in order of series and then of time, at most one to a step.

    With an effort the values are rates, and for two classes they are 0 and 1.
    """

    step: Step
    series: Ints
    index: Ints  # of the step
    values: Floats
    efforts: Floats  # 1 where the table has none
    predictors: Mapping[str, Floats]  # the numbers that change within a series
    _rescaled: dict[Any, "History"] = field(default_factory=dict, init=False, repr=False)

    def rescaled(self, scale: str, values: Floats) -> "History":
        """The same observations with their values on a named scale, such as "log"."""
        return self._rescaled.setdefault(scale, replace(self, values=values))

    @cached_property
    def end(self) -> int:
        """The index of the last step that has an observation."""
        return int(self.index.max())

    @cached_property
    def origins(self) -> Ints:
        """The steps that have an observation, once any series has varied and so given changes a scale."""
        has_changed = (np.diff(self.values) != 0) & (np.diff(self.series) == 0)
        return np.unique(self.index[self.index >= self.index[1:][has_changed].min(initial=self.end + 1)])

    def latest(self, series: Ints, origin: Ints) -> Ints:
        """The position of each series' last observation up to its origin, or -1 if it has none."""
        return _latest(self._keys, self.series, series, origin)

    @cached_property
    def states(self) -> States:
        digest = sha256(self._keys.tobytes() + self.values.tobytes() + self.efforts.tobytes()).digest()
        states = _STATES_IN_USE.get((self.step, digest))
        if states is None:
            parts = zip(*map(self._by_series, (self.values, self.index, self.efforts)), strict=True)
            states = States.joined(
                [States.of_series(y, index, effort, self.step) for y, index, effort in parts]
            )
            _STATES_IN_USE[self.step, digest] = states
        return states

    @cached_property
    def predictor_levels(self) -> dict[str, Floats]:
        """For each predictor, a line for each observation and a column for each half-life."""
        levels = {}
        for name, values in self.predictors.items():
            known = [
                (np.nan_to_num(part)[:, None], np.isfinite(part) * 1.0) for part in self._by_series(values)
            ]
            levels[name] = np.block(
                [[smoothed(part, life, weights) for life in PREDICTOR_HALF_LIVES] for part, weights in known]
            )
        return levels

    def spreads(self, latest: Ints, origin: Ints) -> Floats:
        """The states' spreads, kept above 0. A short or constant series borrows from the others."""
        steps, pooled = self._pooled_surprise
        usual = pooled[np.maximum(np.searchsorted(steps, origin, side="right") - 1, 0), None]
        spreads, known = self.states.spreads[latest], self.states.count[latest, None] - 1
        # Series may differ in size by orders of magnitude, so they are pooled as logarithms.
        borrowed = _POOLED / (_POOLED + known**2)
        long_run = np.where(spreads[:, 1:2] > 1e-9 * usual, spreads[:, 1:2], usual / (1 + known))
        return np.asarray(np.maximum(spreads, long_run / 10) ** (1 - borrowed) * usual**borrowed)

    def mean(self, series: Ints, origin: Ints) -> Floats:
        """Each series' mean up to its origin."""
        return self._values_by_series.up_to(series, origin)[0]

    def climatology(self, series: Ints, index: Ints, origin: Ints) -> Floats:
        """Each series' mean up to its origin: in the season of `index` or, if it has none there, in all."""
        in_season, count = self._values_by_season.up_to(self._season_of(series, index), origin)
        return np.where(count > 0, in_season, self.mean(series, origin))

    def lacks_season(self, index: Ints) -> Bools:
        """Whether no series was observed in each step's season or on its weekday, in two cycles or more."""
        lacks, span = np.zeros(len(index), dtype=bool), np.ptp(self.index)
        if self.step.cycles and span >= 2 * self.step.cycles[0][0]:
            lacks |= ~np.isin(self.step.season(index), self.step.season(self.index))
        if self.step.name == "day" and span >= 2 * _WEEK:
            lacks |= ~np.isin(index % _WEEK, self.index % _WEEK)
        return lacks

    def seasonal_spread(self, series: Ints, index: Ints, origin: Ints) -> Floats:
        """How surprising each series had been in the season of `index`, as a ratio to all seasons."""
        in_season, count = self._surprises_by_season.up_to(self._season_of(series, index), origin)
        overall = self._surprises_by_series.up_to(series, origin)[0]
        ratio = np.divide(in_season, overall, out=np.ones(len(series)), where=overall > 0)
        return np.asarray((count * ratio + _POOLED) / (count + _POOLED))

    def __getstate__(self) -> dict[str, Any]:
        """Pickle only the observations: what was worked out from them is many times their size."""
        return {part.name: getattr(self, part.name) for part in fields(self)} | {"_rescaled": {}}

    def _by_series(self, values: Any) -> list[Any]:
        return np.split(values, np.flatnonzero(np.diff(self.series)) + 1)

    def _season_of(self, series: Ints, index: Ints) -> Ints:
        return series * _SEASONS + self.step.season(index)

    def _running_means(self, values: Floats, *, by_season: bool) -> "_RunningMeans":
        labels = self._season_of(self.series, self.index) if by_season else self.series
        return _RunningMeans(labels, self.index, values, self.efforts)

    @cached_property
    def _keys(self) -> Ints:
        return step_keys(self.series, self.index)

    @cached_property
    def _pooled_surprise(self) -> tuple[Ints, Floats]:
        """The steps with a surprise, and the mean of all series' surprises up to each."""
        surprise = self.states.surprise
        steps, step = np.unique(self.index[surprise > 0], return_inverse=True)
        return steps, np.cumsum(np.bincount(step, surprise[surprise > 0])) / np.cumsum(np.bincount(step))

    @cached_property
    def _values_by_series(self) -> "_RunningMeans":
        return self._running_means(self.values, by_season=False)

    @cached_property
    def _values_by_season(self) -> "_RunningMeans":
        return self._running_means(self.values, by_season=True)

    @cached_property
    def _surprises_by_series(self) -> "_RunningMeans":
        return self._running_means(self.states.surprise, by_season=False)

    @cached_property
    def _surprises_by_season(self) -> "_RunningMeans":
        return self._running_means(self.states.surprise, by_season=True)


def step_keys(series: Ints, index: Ints) -> Ints:
    """A number for each step of each series, which sorts by series and then by time."""
    return series * _SPAN + index


class _RunningMeans:
    """The weighted mean of each label's values, up to any origin."""

    def __init__(self, labels: Ints, index: Ints, values: Floats, weights: Floats) -> None:
        order = np.lexsort((index, labels))
        self._labels = labels[order]
        self._keys = step_keys(self._labels, index[order])
        self._counts = np.arange(1, len(order) + 1) - np.searchsorted(self._labels, self._labels)
        # One sum over all labels would let the rounding of later values reach earlier ones.
        terms = np.column_stack([values * weights, weights])[order]
        parts = np.split(terms, np.flatnonzero(np.diff(self._labels)) + 1)
        sums = np.concatenate([np.cumsum(part, axis=0) for part in parts])
        self._means = sums[:, 0] / sums[:, 1]

    def up_to(self, labels: Ints, origin: Ints) -> tuple[Floats, Ints]:
        """The means, and how many values each is of. Both are 0 where there is none."""
        latest = _latest(self._keys, self._labels, labels, origin)
        return np.where(latest < 0, 0, self._means[latest]), np.where(latest < 0, 0, self._counts[latest])


def _latest(keys: Ints, known_labels: Ints, labels: Ints, origin: Ints) -> Ints:
    at = np.searchsorted(keys, step_keys(labels, origin), side="right") - 1
    return np.where((at >= 0) & (known_labels[at] == labels), at, -1)
