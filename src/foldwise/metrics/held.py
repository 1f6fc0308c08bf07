"""What a metric is given: held-out predictions beside their observed values, and ways to add them up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data, Label
from foldwise.core.predictions import Predictions

CHUNK_CELLS = 2**17  # a chunk's temporaries stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Bins:
    """A bin (a split, a repeat or a unit) for each entry, numbered from 0 to `count` - 1."""

    of: Ints
    count: int

    @cached_property
    def starts(self) -> Ints | None:
        """Where each bin begins, if each is one unbroken run of entries."""
        if self.count == 1:
            return np.zeros(1, dtype=np.intp)
        starts = np.concatenate([[0], np.flatnonzero(self.of[1:] != self.of[:-1]) + 1])
        return starts if np.array_equal(self.of[starts], np.arange(self.count)) else None

    @cached_property
    def sizes(self) -> Floats:
        if self.starts is None:
            return np.bincount(self.of, minlength=self.count).astype(np.float64)
        return np.diff(self.starts, append=len(self.of)).astype(np.float64)

    def sum(self, values: NDArray[Any]) -> Floats:
        """Add up the last axis within each bin."""
        if self.starts is not None:
            return np.add.reduceat(values, self.starts, axis=-1, dtype=np.float64)
        lines = values.reshape(-1, values.shape[-1])
        sums = np.array([np.bincount(self.of, line, self.count) for line in lines], dtype=np.float64)
        return sums.reshape(*values.shape[:-1], self.count)


@dataclass(frozen=True, eq=False, kw_only=True)
class Held:
    """Some candidates' predictions, with the observed value and the weight of each entry."""

    predictions: Predictions
    observed: NDArray[Any]
    row_weights: Floats | None
    classes: tuple[Label, ...]
    positive: int
    negatives_observed: bool = True  # if not, they add no weight to a mean over splits

    @classmethod
    def of(cls, data: Data, predictions: Predictions) -> "Held":
        rows = predictions.layout.rows
        return cls(
            predictions=predictions,
            observed=data.y[rows],
            row_weights=None if data.weights is None else data.weights[rows],
            classes=data.classes,
            positive=data.positive,
            negatives_observed=data.kind.all_observed,
        )

    @property
    def predicted(self) -> NDArray[Any]:
        return self.predictions.predicted

    @property
    def proba(self) -> Floats:
        assert self.predictions.proba is not None
        return self.predictions.proba

    @property
    def ranked(self) -> Floats:
        """Per class, any number that is higher where the class is likelier."""
        ranks = self.predictions.ranks
        assert ranks is not None
        return ranks

    @cached_property
    def weights(self) -> Floats | None:
        """Each entry's weight: one line for all candidates, or one for each."""
        mass = self.predictions.mass
        if self.row_weights is None:
            return mass
        return self.row_weights[None] if mass is None else mass * self.row_weights

    @property
    def splits(self) -> Bins:
        layout = self.predictions.layout
        return Bins(layout.split, layout.n_splits)

    def with_matched_background(self) -> "Held":
        """These predictions, with each split's background weighing as much as its presences.

        Sums over the entries then compare a presence with the background of its own split, as an AUC does.
        Splits that lack a side drop out, unless all do. Rows that were all observed stay as they are.
        """
        splits = self.splits
        if self.negatives_observed or splits.count == 1:
            return self
        present = self.observed == self.positive
        weights = np.ones(len(present)) if self.row_weights is None else self.row_weights
        presences, background = splits.sum(weights * present), splits.sum(weights * ~present)
        paired = (presences > 0) & (background > 0)
        if not paired.any():
            return self
        scale = np.divide(presences, background, out=np.zeros(splits.count), where=paired)
        return replace(self, row_weights=weights * np.where(present, paired[splits.of], scale[splits.of]))

    def total(self, bins: Bins) -> Floats:
        """The weight in each bin."""
        return bins.sizes[None] if self.weights is None else bins.sum(self.weights)

    def sum(self, values: NDArray[Any], bins: Bins) -> Floats:
        """The weighted sum of `values` in each bin."""
        return bins.sum(np.atleast_2d(values) if self.weights is None else values * self.weights)

    def chunks(self, width: int = 0) -> Iterator["Held"]:
        """These predictions, a few candidates at a time. The caller makes `width` numbers for each."""
        step = max(1, CHUNK_CELLS // max(len(self.observed), width, 1))
        if step >= len(self.predictions):
            yield self
            return
        for start in range(0, len(self.predictions), step):
            yield replace(self, predictions=self.predictions.take(slice(start, start + step)))
