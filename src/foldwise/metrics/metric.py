"""What a metric is. Every built-in one is a function of sums, so resampling it is a matrix product."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats
from foldwise.metrics.held import Bins, Held

Better: TypeAlias = Literal["lower", "higher", "zero"]
Reads: TypeAlias = Literal["values", "labels", "probabilities", "ranking"]


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    """A way to score predictions. Get one from `get_metric`, or make your own with `own_metric`."""

    name: str
    title: str  # for a sentence, as in "error rate"
    better: Better
    reads: Reads
    bounds: tuple[float, float] = (-np.inf, np.inf)
    undefined: str = "some predictions are not finite numbers"  # why a score may have no value
    per_row: bool = False  # whether it is the plain mean of something that each row has
    needs_percentiles: bool = False
    power: int = 1  # 2 for a root of a mean
    estimated_by: "Metric | None" = None  # where the headline score is biased for a large new sample

    def loss(self, scores: Any) -> Floats:
        """The scores turned so that lower is better; one without a value is infinitely bad."""
        turned = {"lower": np.positive, "higher": np.negative, "zero": np.abs}[self.better](scores)
        return np.where(np.isnan(turned), np.inf, turned)

    @abstractmethod
    def evaluate(self, held: Held, *, per_split: bool) -> tuple[Floats, Floats | None]:
        """Each candidate's score in each repeat and, if asked, in each split. NaN is no value."""

    @abstractmethod
    def resample(self, held: Held, units: Bins, counts: Floats) -> Floats:
        """Scores (candidates, draws) with each unit taken as often as each line of `counts` says."""


@dataclass(frozen=True, kw_only=True)
class SumMetric(Metric):
    """A metric that `combine` computes from the sums (terms, candidates, bins) that `tally` makes."""

    tally: Callable[[Held, Bins], Floats] = field(repr=False, compare=False)
    combine: Callable[[Floats], Floats] = field(repr=False, compare=False)

    def value(self, sums: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = self.combine(sums)
        return np.where(np.isfinite(values), values, np.nan)

    def sums(self, held: Held, bins: Bins) -> Floats:
        with np.errstate(all="ignore"):
            return self.tally(held, bins)

    def evaluate(self, held: Held, *, per_split: bool) -> tuple[Floats, Floats | None]:
        layout = held.predictions.layout
        repeats = Bins(layout.repeat, int(layout.repeat.max()) + 1)
        if per_split:
            bins = held.splits
        elif repeats.count == 1:
            bins = Bins(np.zeros(len(layout.rows), dtype=np.intp), 1)
        else:
            bins = Bins(layout.repeat[layout.split], repeats.count)
        pooled, splits = [], []
        for chunk in held.chunks(bins.count * len(held.classes)):
            sums = self.sums(chunk, bins)
            pooled.append(repeats.sum(sums) if per_split else sums)
            if per_split:
                splits.append(self.value(sums))
        by_repeat = self.value(np.concatenate(pooled, axis=1)).clip(*self.bounds)
        return by_repeat, np.concatenate(splits).clip(*self.bounds) if per_split else None

    def resample(self, held: Held, units: Bins, counts: Floats) -> Floats:
        # Tallies like small chunks and the product likes large ones, so the sums are gathered in between.
        scores = []
        pending = []
        cells = 0
        for chunk in held.chunks(max(units.count, len(counts)) * len(held.classes) // 2):
            pending.append(self.sums(chunk, units))
            cells += pending[-1][..., 0].size * max(units.count, len(counts))
            if cells > 2**18:
                scores.append(self._drawn(pending, counts))
                pending = []
                cells = 0
        return np.concatenate([*scores, self._drawn(pending, counts)] if pending else scores)

    def _drawn(self, pending: list[Floats], counts: Floats) -> Floats:
        sums = np.concatenate(pending, axis=1)
        with np.errstate(all="ignore"):
            drawn = (sums.reshape(-1, sums.shape[-1]) @ counts.T).reshape(*sums.shape[:-1], len(counts))
        return self.value(drawn)


def terms(*sums: Floats) -> Floats:
    """Stack sums, of which some may be the same for every candidate."""
    stacked = np.empty((len(sums), max(map(len, sums)), sums[0].shape[-1]))
    for line, term in zip(stacked, sums, strict=True):
        line[...] = term
    return stacked


def ratio(sums: Floats) -> Floats:
    return np.asarray(sums[0] / sums[1])


def tally_mean(per_entry: Callable[[Held], NDArray[Any]], held: Held, bins: Bins) -> Floats:
    """The sums whose `ratio` is the weighted mean of `per_entry`."""
    return terms(held.sum(per_entry(held), bins), held.total(bins))
