"""The random streams of a seed: one for each job, so that no job's draws depend on whether another ran."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """The jobs that draw random numbers. Folds are not one: they are drawn from the seed alone.

    Changing a number here changes released results.
    """

    TEST_ROWS = 1
    BOOTSTRAP_BINS = 1  # harmless to share: it only merges units that are already chosen
    BOOTSTRAP = 2
    TAIL = 3
    FINDINGS = 7
    EVIDENCE = 8
    PERMUTATION = 11
    IMPORTANCE = 12
    LEARNING_CURVE = 13
    BACKGROUND = 14  # its seed is a raster's row

    def generator(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed, self.value])
