"""The observations that forecasts start from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.series.states import States
from foldwise.core.series.steps import Step

_SPAN = 2**40  # more than any index, so that one number sorts by series and then by index
_POOLED = 2  # the observations' worth of weight that all series' spread has in the spread of one


@dataclass(frozen=True, eq=False, kw_only=True)
class History:
    """Observations in order of series and then of time, at most one to a step. Make one with `of`.

    With an effort the values are rates, and for two classes they are 0 and 1.
    """

    step: Step
    series: Ints
    index: Ints  # of the step
    values: Floats
    _rescaled: dict[Any, "History"] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, step: Step, series: Ints, index: Ints, values: Floats) -> "History":
        """From observations in any order. Of two in one step, the later given is kept."""
        kept = len(series) - 1 - np.unique((series * _SPAN + index)[::-1], return_index=True)[1]
        return cls(step=step, series=series[kept], index=index[kept], values=values[kept].astype(np.float64))

    def followed_by(self, series: Ints, index: Ints, values: Floats) -> "History":
        """With more observations, which replace any in the same step."""
        return History.of(
            self.step, np.append(self.series, series), np.append(self.index, index), np.append(self.values, values)
        )

    def only(self, kept: Bools) -> "History":
        return replace(self, series=self.series[kept], index=self.index[kept], values=self.values[kept])

    def rescaled(self, transform: Callable[[Floats], Floats]) -> "History":
        """The same observations on another scale, such as their logarithms."""
        if transform not in self._rescaled:
            self._rescaled[transform] = replace(self, values=transform(self.values))
        return self._rescaled[transform]

    @cached_property
    def end(self) -> int:
        """The index of the last step that has an observation."""
        return int(self.index.max())

    @cached_property
    def first_origin(self) -> int:
        """The first step by which any series has varied. Until then nothing gives a change its scale."""
        has_changed = (np.diff(self.values) != 0) & (np.diff(self.series) == 0)
        return int(self.index[1:][has_changed].min(initial=self.end + 1))

    def latest(self, series: Ints, origin: Ints) -> Ints:
        """The position of each series' last observation up to its origin, or -1 if it has none."""
        return _latest(self._keys, self.series, series, origin)

    @cached_property
    def states(self) -> States:
        starts = np.flatnonzero(np.diff(self.series)) + 1
        parts = zip(np.split(self.values, starts), np.split(self.index, starts), strict=True)
        return States.joined([States.of_series(values, index, self.step) for values, index in parts])

    def spreads(self, latest: Ints, origin: Ints) -> Floats:
        """The states' spreads, kept above 0. A short or constant series borrows from the others."""
        steps, pooled = self._pooled_surprise
        usual = pooled[np.maximum(np.searchsorted(steps, origin, side="right") - 1, 0), None]
        spreads, known = self.states.spreads[latest], self.states.count[latest, None] - 1
        # Series may differ in size by orders of magnitude, so they are pooled as logarithms.
        borrowed = _POOLED / (_POOLED + known**2)
        long_run = np.where(spreads[:, 1:2] > 1e-9 * usual, spreads[:, 1:2], usual / (1 + known))
        return np.asarray(np.maximum(spreads, long_run / 10) ** (1 - borrowed) * usual**borrowed)

    def climatology(self, series: Ints, index: Ints, origin: Ints) -> Floats:
        """Each series' mean up to its origin: in the season of `index` or, if it has none there, in all."""
        in_season, count = self._values_by_season.up_to(self._season_of(series, index), origin)
        return np.where(count > 0, in_season, self._values_by_series.up_to(series, origin)[0])

    def seasonal_spread(self, series: Ints, index: Ints, origin: Ints) -> Floats:
        """How surprising each series had been in the season of `index`, as a ratio to all seasons."""
        in_season, count = self._surprises_by_season.up_to(self._season_of(series, index), origin)
        overall = self._surprises_by_series.up_to(series, origin)[0]
        ratio = np.divide(in_season, overall, out=np.ones(len(series)), where=overall > 0)
        return np.asarray((count * ratio + _POOLED) / (count + _POOLED))

    def __getstate__(self) -> dict[str, Any]:
        """What was worked out from the observations is many times their size, and is not pickled."""
        return {name: getattr(self, name) for name in ("step", "series", "index", "values")} | {"_rescaled": {}}

    def _season_of(self, series: Ints, index: Ints) -> Ints:
        return series * 64 + self.step.season(index)

    @cached_property
    def _keys(self) -> Ints:
        return self.series * _SPAN + self.index

    @cached_property
    def _pooled_surprise(self) -> tuple[Ints, Floats]:
        """The steps with a surprise, and the mean of all series' surprises up to each."""
        surprise = self.states.surprise
        steps, step = np.unique(self.index[surprise > 0], return_inverse=True)
        return steps, np.cumsum(np.bincount(step, surprise[surprise > 0])) / np.cumsum(np.bincount(step))

    @cached_property
    def _values_by_series(self) -> "_RunningMeans":
        return _RunningMeans(self.series, self.index, self.values)

    @cached_property
    def _values_by_season(self) -> "_RunningMeans":
        return _RunningMeans(self._season_of(self.series, self.index), self.index, self.values)

    @cached_property
    def _surprises_by_series(self) -> "_RunningMeans":
        return _RunningMeans(self.series, self.index, self.states.surprise)

    @cached_property
    def _surprises_by_season(self) -> "_RunningMeans":
        return _RunningMeans(self._season_of(self.series, self.index), self.index, self.states.surprise)


class _RunningMeans:
    """The mean of each label's values, up to any origin."""

    def __init__(self, labels: Ints, index: Ints, values: Floats) -> None:
        order = np.lexsort((index, labels))
        self._labels = labels[order]
        self._keys = self._labels * _SPAN + index[order]
        # One sum over all labels would let the rounding of later values reach earlier ones.
        parts = np.split(values[order], np.flatnonzero(np.diff(self._labels)) + 1)
        self._counts = np.arange(1, len(order) + 1) - np.searchsorted(self._labels, self._labels)
        self._means = np.concatenate([np.cumsum(part) for part in parts]) / self._counts

    def up_to(self, labels: Ints, origin: Ints) -> tuple[Floats, Ints]:
        """The means, and how many values each is of. Both are 0 where there is none."""
        latest = _latest(self._keys, self._labels, labels, origin)
        return np.where(latest < 0, 0, self._means[latest]), np.where(latest < 0, 0, self._counts[latest])


def _latest(keys: Ints, known_labels: Ints, labels: Ints, origin: Ints) -> Ints:
    at = np.searchsorted(keys, labels * _SPAN + origin, side="right") - 1
    return np.where((at >= 0) & (known_labels[at] == labels), at, -1)
