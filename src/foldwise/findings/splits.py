"""The folds in use, merged into two splits: few enough to screen and refit on."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.folds import Folds
from foldwise.findings.pairs import RowPairs

_MOST_MERGED = 100
_LEAST_TRAINING = 0.6  # of a single split's training rows


@dataclass(frozen=True, eq=False)
class MergedSplit:
    """Every training row was also one in each validation row's own split, so the roles still hold."""

    train: Bools
    validation: Bools

    def take(self, rows: Ints) -> "MergedSplit":
        return MergedSplit(self.train[rows], self.validation[rows])

    def neighbours(self, values: Floats, rows: Ints) -> RowPairs:
        """Pairs of a validation and a training row among `rows` that are close in one column, or in two."""
        if values.ndim == 1:
            pairs = RowPairs.in_order(values, rows[(self.train | self.validation)[rows]])
            return pairs.where(~pairs.agree(self.train))
        from scipy.spatial import KDTree

        asked, known = rows[self.validation[rows]], rows[self.train[rows]]
        if not len(known):
            return RowPairs(known, known)
        return RowPairs(asked, known[KDTree(values[known]).query(values[asked])[1]])


def merged_splits(folds: Folds, random: np.random.Generator) -> list[MergedSplit]:
    """Each validates up to about a third of the rows."""
    if folds.leave_out is not None:
        third = random.permutation(folds.n_rows) % 3
        return [MergedSplit(third != part, third == part) for part in (0, 1)]
    last = folds.n_splits - 1  # in a forecast, it has the most to train on
    return [_merged(folds, range(start, -1, -3)[:_MOST_MERGED]) for start in (last, last - 1) if start >= 0]


def _merged(folds: Folds, splits: range) -> MergedSplit:
    train, validation = np.ones(folds.n_rows, dtype=bool), np.zeros(folds.n_rows, dtype=bool)
    least = _LEAST_TRAINING * len(folds.train(splits[0]))
    for split in splits:
        shared = train & (np.bincount(folds.train(split), minlength=folds.n_rows) > 0)
        if np.count_nonzero(shared) >= least:
            train, validation[folds.validation(split)] = shared, True
    return MergedSplit(train, validation)


def crossed_folds(splits: list[MergedSplit], part: Ints, *, shift: int) -> Folds | None:
    """Each split's validation rows, a part at a time, without that part's training rows.

    With `shift=1` the next part's are withheld instead: as much is lost, but not the rows' own part.
    """
    parts = int(part.max()) + 1
    pairs = [
        (np.flatnonzero(split.train & (part != (number + shift) % parts)), held_out)
        for split in splits
        if len(np.unique(part[split.train])) > 1
        for number in range(parts)
        if len(held_out := np.flatnonzero(split.validation & (part == number)))
    ]
    return Folds.from_pairs(pairs, len(part), scheme="predefined") if pairs else None
