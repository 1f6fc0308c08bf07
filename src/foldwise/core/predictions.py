"""Held-out predictions: the one result from which every score, interval and plot is derived."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.folds import Layout


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions:
    """What a batch of candidates predicted for held-out rows.

    Every array has one line per candidate, then one entry per entry of `layout.rows`. Large ones may be
    backed by a file, so read them a few candidates at a time.
    """

    layout: Layout
    predicted: NDArray[Any]  # float64 values, or integer positions in the classes
    proba: Floats | None = None  # (candidates, entries, classes); 0 for a class that the split never saw
    decision: Floats | None = None  # the same shape, for classifiers that only rank; higher is likelier
    # Where only presences were observed: the percentage of the fit's training presences that score no higher.
    percentile: Floats | None = None
    # Leave-p-out without enumeration has one split that lists each row once for every prediction that it
    # can get, with that prediction's probability as its mass.
    mass: Floats | None = None
    exact_for: frozenset[str] | None = None  # with `mass`: the only metrics that it gives exactly

    def __len__(self) -> int:
        return len(self.predicted)

    @classmethod
    def join(cls, parts: Sequence["Predictions"], layout: Layout) -> "Predictions":
        """The parts' entries end to end. Probabilities that only some parts have still serve to rank."""

        def joined(arrays: Sequence[Floats | None]) -> Any:
            present = [array for array in arrays if array is not None]
            return np.concatenate(present, axis=1) if len(present) == len(parts) else None

        proba = joined([part.proba for part in parts])
        return cls(
            layout=layout,
            predicted=joined([part.predicted for part in parts]),
            proba=proba,
            decision=joined([part.ranks for part in parts]) if proba is None else None,
            percentile=joined([part.percentile for part in parts]),
        )

    @property
    def ranks(self) -> Floats | None:
        """Per class, any number that is higher where the class is likelier."""
        return self.decision if self.proba is None else self.proba

    def scores_of(self, label: int) -> Floats | None:
        return None if self.ranks is None else self.ranks[..., label]

    @property
    def arrays(self) -> dict[str, Any]:
        """The arrays that these predictions have, by field name."""
        names = ("predicted", "proba", "decision", "percentile", "mass")
        return {name: values for name in names if (values := getattr(self, name)) is not None}

    def take(self, candidates: slice | Ints) -> "Predictions":
        """The predictions of some of the candidates."""
        return self._indexed(candidates, self.layout)

    def at(self, entries: slice | Bools | Ints, layout: Layout) -> "Predictions":
        """Some of the entries, which `layout` describes."""
        return self._indexed((slice(None), entries), layout)

    def _indexed(self, index: Any, layout: Layout) -> "Predictions":
        return replace(self, layout=layout, **{name: values[index] for name, values in self.arrays.items()})


def percentiles(scores: Floats, among: Floats) -> Floats:
    """For each score, the percentage of `among` that are no higher."""
    return np.asarray(100 * np.searchsorted(np.sort(among), scores, side="right") / max(len(among), 1))
