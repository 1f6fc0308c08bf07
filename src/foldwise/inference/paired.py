"""Differences between many candidates on the same draws, with intervals that hold for all at once."""

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.inference.bounds import t_quantile
from foldwise.inference.estimate import LEVEL
from foldwise.metrics import defined_mean

_MOST_CELLS = 10_000_000  # pairs x draws; past it, every candidate is paired with only the leading ones


def simultaneous_half_widths(drawn: Floats, losses: Floats, reference: int, multiplier: float) -> Floats:
    """Half the width of each line's interval for its difference from line `reference`.

    The reference was itself picked from the data, so the intervals are made to hold for every pair
    together: `multiplier`, which suits one pair, grows with the largest standardised difference in a draw.
    """
    noise = np.nan_to_num(drawn - defined_mean(drawn)[:, None])
    rivals = {reference, *np.argsort(losses)[: max(_MOST_CELLS // noise.size, 8)].tolist()}
    largest, errors = np.zeros(noise.shape[1]), {}
    rounding = 1e-9 * noise.std(axis=1).min()
    for rival in rivals:
        gaps = np.abs(noise - noise[rival])
        errors[rival] = error = np.sqrt(np.einsum("cb,cb->c", gaps, gaps) / gaps.shape[1])
        gaps *= np.divide(1, error, out=np.zeros_like(error), where=error > rounding)[:, None]
        np.maximum(largest, gaps.max(axis=0), out=largest)
    z = t_quantile(np.inf)
    return np.asarray(errors[reference] * max(float(np.quantile(largest, LEVEL)), z) * multiplier / z)
