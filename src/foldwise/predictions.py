"""Held-out predictions: the one result from which every score, interval and plot is derived."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from foldwise.arrays import Floats, Ints
from foldwise.folds import Layout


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
    # Leave-p-out without enumeration has one split that lists each row once for every prediction that it
    # can get, with that prediction's probability as its mass.
    mass: Floats | None = None
    exact_for: frozenset[str] | None = None  # with `mass`: the only metrics that it gives exactly

    def __len__(self) -> int:
        return len(self.predicted)

    def take(self, candidates: slice | Ints) -> "Predictions":
        """The predictions of some of the candidates."""

        def pick(values: NDArray[Any] | None) -> Any:
            return None if values is None else values[candidates]

        return replace(
            self,
            predicted=self.predicted[candidates],
            proba=pick(self.proba),
            decision=pick(self.decision),
            mass=pick(self.mass),
        )
