"""The candidates of one evaluation, numbered through its blocks of predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Bools, Ints
from foldwise.data import Data
from foldwise.folds import Folds
from foldwise.predictions import Predictions

_RUN = 256  # candidates at a time, which bounds the memory that resampling them takes


@dataclass(frozen=True, eq=False, kw_only=True)
class Contest:
    """Everything that a choice is made from."""

    data: Data
    folds: Folds
    blocks: Sequence[Predictions]  # one for each model
    simplicity: Ints  # per candidate; lower is simpler
    failed: Bools | None = None  # per candidate; these are never ranked

    def __len__(self) -> int:
        return len(self.simplicity)

    def live(self, among: Bools | None = None) -> Iterator[tuple[Ints, Predictions]]:
        """Unbroken runs of candidates that didn't fail, each with their numbers. Nothing is copied."""
        wanted = np.ones(len(self), dtype=bool) if among is None else among
        wanted = wanted if self.failed is None else wanted & ~self.failed
        first = 0
        for block in self.blocks:
            edges = np.flatnonzero(np.diff(wanted[first : first + len(block)], prepend=False, append=False))
            for start, stop in edges.reshape(-1, 2):
                for part in range(start, stop, _RUN):
                    end = min(part + _RUN, stop)
                    yield np.arange(first + part, first + end), block.take(slice(part, end))
            first += len(block)

    def candidate(self, number: int) -> Predictions:
        """One candidate's predictions."""
        for block in self.blocks:
            if number < len(block):
                return block.take(slice(number, number + 1))
            number -= len(block)
        raise IndexError(number)
