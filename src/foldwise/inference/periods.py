"""Good and bad periods that all sites share, which resampling the sites can't show."""

from collections.abc import Callable

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.inference.bounds import FEWEST_UNITS, t_quantile
from foldwise.inference.resampling import Resampling
from foldwise.metrics import defined_mean
from foldwise.splitters.independent_units import TIME_BLOCK, time_blocks


def period_half_widths(
    data: Data, resampling: Resampling, unit: str, drawn: Callable[[Resampling], Floats]
) -> Floats:
    """What to add in quadrature to each line's half-width. `drawn` gives their scores in each draw.

    The variance of two crossed groupings is that of each, less that of the rows, which both count (Cameron,
    Gelbach and Miller 2011).
    """
    if data.time is None or unit == TIME_BLOCK:
        return np.zeros(1)
    periods = resampling.by(data, time_blocks(data.take(resampling.rows)))
    if periods.effective < FEWEST_UNITS - 1:
        return np.zeros(1)

    def variances(units: Resampling) -> Floats:
        scores = drawn(units)
        return defined_mean(np.square(scores - defined_mean(scores)[:, None])) * units.small_sample_factor**2

    shared = variances(periods) - variances(resampling.by(data, np.arange(len(resampling.rows))))
    return t_quantile(periods.effective - 1) * np.sqrt(np.fmax(shared, 0))
