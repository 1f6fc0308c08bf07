"""The extent of a model's training rows in each thing that it reads, and how far validation went beyond it.

A `Reach` holds the latter under each extent's name, in the units of what it measures.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.derived.place_terms import PlaceTerms
from foldwise.core.derived.time_terms import SEASON, TIME_OF_DAY, fraction
from foldwise.core.folds import Folds
from foldwise.geometry.distances import measured_splits
from foldwise.geometry.points import Points, some_of, tree
from foldwise.geometry.ranges import USUAL, Ranges, cycle_distances, cycle_excess, sampling_margins
from foldwise.models import Candidate
from foldwise.prediction.combinations import FactorLevels, RandomGroups

Reach: TypeAlias = dict[str, list[float]]

_MOST_ROWS, _MOST_CELLS = 20_000, 1_000_000  # of the training rows that stand for the rest
_HELD_OUT_ROWS = 2_000
_SLACK = 1.25  # a fresh place or date may be a little further out than the held-out ones happened to be
_EFFORT_FACTOR = 2


class Extent(Protocol):
    """One respect in which new rows are compared with the training rows."""

    @property
    def name(self) -> str: ...

    def reach(self, splits: Sequence[tuple[Ints, Ints]]) -> list[float]:
        """How far the held-out rows of these splits lay beyond their training rows."""

    def outside(self, data: Data, reach: Sequence[float], stretch: float = 1) -> Bools:
        """The rows that lie too far out, or `stretch` times as far."""

    def novelty(self, data: Data) -> Floats:
        """How far each row is beyond the training range, in widths of that range; 0 inside."""


def extents(candidate: Candidate, training: Data) -> Iterator[Extent]:
    """One for each kind of thing that the candidate reads of a new row."""
    if len(training.features) > len(training.levels):
        yield NumericRanges(training)
    if training.levels:
        yield Categories(training)
    if "coords" in candidate.reads_to_predict:
        yield Places(training)
    if "time" in candidate.reads_to_predict and training.time is not None:
        yield Times(training)
        if training.time.dtype.kind == "M":
            for name, unit, waves in (("season", "Y", SEASON), ("time of day", "D", TIME_OF_DAY)):
                cycle = Cycle(name, unit, training.time)
                # A model of many summers knows no winter, even if it has no wave for the season.
                if cycle.repeats or not waves.keys().isdisjoint(candidate.terms):
                    yield cycle
    for columns in candidate.factor_sets(training):
        yield FactorLevels(columns, training)
    for columns in candidate.random_groups:
        yield RandomGroups(columns, training)
    if candidate.effort is not None:
        yield Efforts(candidate.effort, training)


def measure_reach(candidate: Candidate, training: Data, folds: Folds) -> Reach:
    """How far beyond their training rows the folds' held-out rows lay."""
    splits = [split for split in measured_splits(folds, len(training), most=_HELD_OUT_ROWS) if len(split[0])]
    return {extent.name: extent.reach(splits) for extent in extents(candidate, training)}


@dataclass(frozen=True, eq=False)
class NumericRanges:
    """The numeric predictors, whatever their importance: an idle one can still sway a prediction."""

    training: Data
    name = "numbers"

    def reach(self, splits: Sequence[tuple[Ints, Ints]]) -> list[float]:
        """Below each predictor's range, and then above each."""
        X = self._values(self.training)
        most = min(_MOST_ROWS, max(_HELD_OUT_ROWS, _MOST_CELLS // X.shape[1]))
        excess = [Ranges.of(X[train[some_of(len(train), most)]]).excess(X[rows]) for train, rows in splits]
        return list(np.quantile(np.concatenate(excess, axis=1), USUAL, axis=1).ravel().tolist())

    def outside(self, data: Data, reach: Sequence[float], stretch: float = 1) -> Bools:
        margins = np.maximum(self._margins, np.reshape(reach, (2, -1)))
        return self._ranges.widened(stretch * margins).exclude(self._values(data))

    def novelty(self, data: Data) -> Floats:
        return self._ranges.novelty(self._values(data))

    def _values(self, data: Data) -> Floats:
        if not self.training.levels:
            return data.X
        return data.X[:, [name not in self.training.levels for name in self.training.features]]

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges.of(self._values(self.training))

    @cached_property
    def _margins(self) -> Floats:
        return sampling_margins(self._values(self.training))


@dataclass(frozen=True, eq=False)
class Categories:
    """The categorical predictors. A new level is outside, unless most held-out rows had one too."""

    training: Data
    name = "categories"

    def reach(self, splits: Sequence[tuple[Ints, Ints]]) -> list[float]:
        """For each predictor, the share of held-out rows with a new level."""
        codes = self._codes(self.training)
        new = [_unseen(codes[rows], [np.unique(line) for line in codes[train].T]) for train, rows in splits]
        return list(np.concatenate(new).mean(axis=0).tolist())

    def outside(self, data: Data, reach: Sequence[float], stretch: float = 1) -> Bools:
        return np.asarray((_unseen(self._codes(data), self._seen) & np.less(reach, 0.5)).any(axis=1))

    def novelty(self, data: Data) -> Floats:
        """1 for a new level."""
        return np.asarray(_unseen(self._codes(data), self._seen).any(axis=1), dtype=np.float64)

    def _codes(self, data: Data) -> Floats:
        return data.X[:, [name in self.training.levels for name in self.training.features]]

    @cached_property
    def _seen(self) -> list[Floats]:
        return [np.unique(line) for line in self._codes(self.training).T]


@dataclass(frozen=True, eq=False)
class Places:
    """The distance to the nearest training place, which shows a hole in the sample as well as its edge."""

    training: Data
    name = "place"

    def reach(self, splits: Sequence[tuple[Ints, Ints]]) -> list[float]:
        points = self._points(self.training.coords)
        kept = np.zeros(len(points), dtype=bool)
        kept[self._kept] = True
        chords = np.concatenate(
            [points.nearest_chords(points.xyz[rows], train[kept[train]]) for train, rows in splits]
        )
        return [float(np.quantile(np.nan_to_num(chords, posinf=0), USUAL))]

    def outside(self, data: Data, reach: Sequence[float], stretch: float = 1) -> Bools:
        assert data.coords is not None
        located = np.isfinite(data.coords).all(axis=1)
        if self.training.lonlat:
            located &= (np.abs(data.coords) <= [360, 90]).all(axis=1)
        outside = np.ones(len(data), dtype=bool)
        if located.any():
            limit = stretch * _SLACK * reach[0] + 1e-9 * (self._reference.width or 1)
            xyz = self._points(data.coords[located]).xyz
            outside[located] = np.isinf(self._tree.query(xyz, distance_upper_bound=limit)[0])
        return np.asarray(outside)

    def novelty(self, data: Data) -> Floats:
        return self._ranges.novelty(self._axes(data))

    def _points(self, coords: Any) -> Points:
        return Points.of(coords, lonlat=self.training.lonlat)

    def _axes(self, data: Data) -> Floats:
        return np.column_stack(PlaceTerms().columns(data, self._terms))

    @cached_property
    def _terms(self) -> tuple[str, ...]:
        return PlaceTerms().terms(self.training)

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges.of(self._axes(self.training))

    @cached_property
    def _kept(self) -> Ints:
        return some_of(len(self.training), _MOST_ROWS)

    @cached_property
    def _reference(self) -> Points:
        return self._points(self.training.coords).take(self._kept)

    @cached_property
    def _tree(self) -> Any:
        return tree(self._reference.xyz[self._reference.distinct()])


@dataclass(frozen=True, eq=False)
class Times:
    """The span of the record. A forecast may go half of it further, since the test rows come first."""

    training: Data
    name = "time"

    def reach(self, splits: Sequence[tuple[Ints, Ints]]) -> list[float]:
        """The furthest back, and the furthest ahead."""
        time = self._values(self.training)
        excess = [Ranges.of(time[train]).excess(time[rows]) for train, rows in splits]
        return list(np.concatenate(excess, axis=1).max(axis=1).ravel().tolist())

    def outside(self, data: Data, reach: Sequence[float], stretch: float = 1) -> Bools:
        margins = np.maximum(self._margins, np.reshape(reach, (2, 1)))
        time = self._values(data)
        return self._ranges.widened(stretch * margins).exclude(time) | np.isnan(time[:, 0])

    def novelty(self, data: Data) -> Floats:
        return self._ranges.novelty(self._values(data))

    def _values(self, data: Data) -> Floats:
        time = data.time
        assert time is not None
        days = (time - np.datetime64(0, "s")) / np.timedelta64(1, "D") if time.dtype.kind == "M" else time
        return np.asarray(days[:, None])

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges.of(self._values(self.training))

    @cached_property
    def _margins(self) -> Floats:
        return np.array([sampling_margins(self._values(self.training))[0], self._ranges.width / 2])


@dataclass(frozen=True, eq=False)
class Cycle:
    """The season or the time of day: how far round the cycle the nearest training row is."""

    name: str
    unit: str  # NumPy's, for one cycle
    time: Any  # of the training rows

    @property
    def repeats(self) -> bool:
        """Whether the record is longer than one cycle."""
        return bool(np.ptp(self.time) > self._length)

    def reach(self, splits: Sequence[tuple[Ints, Ints]]) -> list[float]:
        phases = fraction(self.time, self.unit)
        distances = np.concatenate([cycle_distances(phases[rows], phases[train]) for train, rows in splits])
        return [float(np.quantile(distances, USUAL))]

    def outside(self, data: Data, reach: Sequence[float], stretch: float = 1) -> Bools:
        distances = cycle_distances(fraction(data.time, self.unit), self._phases)
        return np.asarray(distances > stretch * _SLACK * max(reach[0], self._step / 2))

    def novelty(self, data: Data) -> Floats:
        """How new each row's phase is, as a share of the cycle. Rows once a cycle or less tell nothing."""
        if self._step > 0.99:
            return np.zeros(len(data))
        return cycle_excess(fraction(data.time, self.unit), self._phases)

    @property
    def _length(self) -> Any:
        return np.timedelta64(1, self.unit).astype("m8[s]")  # type: ignore[call-overload]

    @cached_property
    def _phases(self) -> Floats:
        return np.unique(fraction(self.time, self.unit))

    @cached_property
    def _step(self) -> float:
        """The usual time between rows, in cycles: a monthly row stands for all of its month."""
        steps = np.diff(np.unique(self.time)) / self._length
        return float(np.median(steps)) if len(steps) else 1.0


@dataclass(frozen=True, eq=False)
class Efforts:
    """The effort. A rate is multiplied by it, so it is compared by ratio."""

    column: str
    training: Data
    name = "effort"

    def reach(self, splits: Sequence[tuple[Ints, Ints]]) -> list[float]:
        logs = self._logs(self.training)
        excess = [Ranges.of(logs[train]).excess(logs[rows]) for train, rows in splits]
        return list(np.quantile(np.concatenate(excess, axis=1), USUAL, axis=1).ravel().tolist())

    def outside(self, data: Data, reach: Sequence[float], stretch: float = 1) -> Bools:
        margins = stretch * np.maximum(np.log(_EFFORT_FACTOR), reach) + 1e-9
        return np.asarray((self._excess(data) > margins[:, None]).any(axis=0))

    def novelty(self, data: Data) -> Floats:
        """How new each row's effort is, on a log scale where even equal efforts span a factor of 2."""
        width = max(float(self._ranges.high[0] - self._ranges.low[0]), np.log(_EFFORT_FACTOR))
        return np.asarray(self._excess(data).max(axis=0) / width)

    def _excess(self, data: Data) -> Floats:
        logs = self._logs(data)
        excess = self._ranges.excess(logs)[..., 0]
        excess[0, logs[:, 0] == 0] = 0  # an effort of 1 asks for the rate itself, as a map does
        return excess

    def _logs(self, data: Data) -> Floats:
        if self.column in data.efforts:
            effort = data.efforts[self.column]
        else:
            effort = data.X[:, data.features.index(self.column)]
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.log(effort)[:, None])

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges.of(self._logs(self.training))


def _unseen(codes: Floats, seen: Sequence[Floats]) -> Bools:
    known = np.column_stack([np.isin(line, levels) for line, levels in zip(codes.T, seen, strict=True)])
    return np.asarray(~known & ~np.isnan(codes))
