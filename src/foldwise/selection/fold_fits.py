"""Which splits the chosen candidate is inspected on, and the fits that validation already made for them."""

from collections import defaultdict
from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np

from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.models import Candidate
from foldwise.running import SplitFit

MOST_SPLITS = 30
_ENOUGH_ROWS = 200  # costly fits stop once this many rows have been held out


class FoldFits:
    """The fits that validation made, by split and candidate.

    They only save time, so a copy or a pickle starts empty.
    """

    def __init__(self) -> None:
        self._by_split: dict[int, dict[Candidate, SplitFit]] = defaultdict(dict)

    def add(self, candidate: Candidate, split: int, fitted: SplitFit) -> None:
        self._by_split[split][candidate] = fitted

    def joined(self, other: "FoldFits") -> "FoldFits":
        both = FoldFits()
        for split, fits in (*self._by_split.items(), *other._by_split.items()):
            both._by_split[split].update(fits)
        return both

    def on(self, split: int) -> Mapping[Candidate, SplitFit]:
        return self._by_split.get(split, {})

    def __reduce__(self) -> tuple[Any, ...]:
        return FoldFits, ()


def splits_to_keep(data: Data, folds: Folds) -> list[int]:
    """The splits that a costly candidate is inspected on; none if those are of other folds."""
    if folds.n_splits > MOST_SPLITS:
        return []
    return spaced_splits(folds, enough_splits(data, folds))


def enough_splits(data: Data, folds: Folds) -> int:
    """How many splits hold out enough observations to stand for the others."""
    held_out = data.observed[folds.layout.rows].sum()
    return min(ceil(_ENOUGH_ROWS * folds.n_splits / max(held_out, 1)), MOST_SPLITS)


def spaced_splits(folds: Folds, most: int) -> list[int]:
    """At most `most` splits, evenly spaced among the folds."""
    if folds.n_splits <= most:
        return list(range(folds.n_splits))
    # Where training sets grow, as in a forecast, the last is the most like the final one.
    first = folds.n_splits - 1 if most == 1 and not folds.complementary else 0
    return list(np.linspace(first, folds.n_splits - 1, most).astype(np.intp).tolist())
