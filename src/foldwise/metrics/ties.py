"""Rows sorted by score within each split, as runs of equal scores. Ranking metrics are sums over these."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.folds import Layout
from foldwise.metrics.held import Held

_FEW_SPLITS = 100  # up to here, each split is sorted on its own


@dataclass(frozen=True, eq=False)
class Ties:
    """Runs with rising scores, for one segment (a candidate's split) after another."""

    layout: Layout
    starts: Ints  # per run: its first place in the flattened (candidates, entries)
    positives: Floats  # per run: the weight of each side
    negatives: Floats
    firsts: Ints  # per segment: its first run

    @classmethod
    def of(cls, layout: Layout, rising: Floats, positive: Bools, weights: Floats | None) -> "Ties":
        """The runs of tied scores, from lines that are already sorted within each split."""
        opens = layout.offsets[:-1][np.diff(layout.offsets) > 0]
        new = np.empty(rising.shape, dtype=bool)
        np.not_equal(rising[:, 1:], rising[:, :-1], out=new[:, 1:])
        new[:, opens] = True
        starts = np.flatnonzero(new)

        def by_run(values: Floats | Bools) -> Floats:
            if len(starts) == new.size:
                return values.ravel().astype(np.float64, copy=False)
            return np.add.reduceat(values.ravel(), starts, dtype=np.float64)

        if weights is None:
            positives = by_run(positive)
            negatives = np.diff(starts, append=new.size) - positives
        else:
            positives, negatives = by_run(weights * positive), by_run(weights * ~positive)
        segments: Ints = (np.arange(len(new))[:, None] * len(layout.rows) + opens).ravel()
        firsts = np.searchsorted(starts, segments)
        return cls(layout, starts, positives, negatives, firsts)

    @cached_property
    def candidate(self) -> Ints:
        """Per segment: the candidate that it belongs to."""
        return self.starts[self.firsts] // len(self.layout.rows)

    @cached_property
    def entry(self) -> Ints:
        """Per segment: the first entry of its split."""
        return self.starts[self.firsts] % len(self.layout.rows)

    @cached_property
    def sides(self) -> tuple[Floats, Floats]:
        """Per segment: the weight of its positives and of its negatives."""
        return self.total(self.positives), self.total(self.negatives)

    def total(self, by_run: Floats) -> Floats:
        return np.add.reduceat(by_run, self.firsts)

    def spread(self, by_segment: Floats) -> Floats:
        return np.repeat(by_segment, np.diff(self.firsts, append=len(self.starts)))

    def below(self, by_run: Floats) -> Floats:
        """For each run, the sum over the lower runs of its segment."""
        before = np.cumsum(by_run)
        before -= by_run
        before -= self.spread(before[self.firsts])
        return before


def sort_with_order(held: Held, label: int) -> tuple[Ties, Ints]:
    """The runs for one class against the rest, and the entry that each place in them holds."""
    layout = held.predictions.layout
    scores = np.ascontiguousarray(held.ranked[..., label])
    if layout.n_splits <= _FEW_SPLITS:
        spans = map(layout.span, range(layout.n_splits))
        order = np.hstack([np.argsort(scores[:, span]) + span.start for span in spans])
    else:
        order = np.argsort(scores)
        split = layout.split.astype(np.min_scalar_type(layout.n_splits))  # small integers sort by radix
        order = np.take_along_axis(order, np.argsort(split[order], kind="stable"), axis=1)
    weights = None if held.weights is None else np.take_along_axis(held.weights, order, axis=1)
    rising = np.take_along_axis(scores, order, axis=1)
    return Ties.of(layout, rising, (held.observed == label)[order], weights), order


def sort(held: Held, label: int) -> Ties:
    """The runs of tied scores, found sooner by not keeping track of which entry is where."""
    layout = held.predictions.layout
    if held.weights is None and layout.n_splits <= _FEW_SPLITS:
        scores = np.add(held.ranked[..., label], 0, dtype=np.float64, order="C")  # a copy, without -0.0
        if scores.min() >= 0:
            # Such floats sort as their bits do, and their unused sign bit makes room for the side.
            keys = scores.view(np.uint64)
            keys <<= 1
            keys |= held.observed == label
            for split in range(layout.n_splits):
                keys[:, layout.span(split)].sort()
            positive = (keys & 1).astype(bool)
            keys >>= 1
            return Ties.of(layout, scores, positive, None)
    return sort_with_order(held, label)[0]
