"""Held-out predictions: the one result from which every score, interval and plot is derived."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from foldwise.arrays import Bools, Floats, Ints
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
        return self._indexed(candidates, self.layout)

    def at(self, entries: slice | Bools, layout: Layout) -> "Predictions":
        """Some of the entries, which `layout` describes."""
        return self._indexed((slice(None), entries), layout)

    def _indexed(self, index: Any, layout: Layout) -> "Predictions":
        arrays = {name: getattr(self, name) for name in ("predicted", "proba", "decision", "mass")}
        picked = {name: values[index] for name, values in arrays.items() if values is not None}
        return replace(self, layout=layout, **picked)
