"""Multiple comparisons with the best (Hsu 1984), from many candidates' scores on the same bootstrap draws."""

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.inference.bounds import t_quantile
from foldwise.inference.estimate import LEVEL
from foldwise.metrics import defined_mean

_MOST_CELLS = 10_000_000  # pairs x draws; past it, every candidate is paired with only the leading ones


def paired_errors(drawn: Floats, reference: int) -> Floats:
    """The standard error of each line's difference from line `reference`."""
    noise = _noise(drawn)
    return _root_mean_square(noise - noise[reference])


def allowances_for_rivals(drawn: Floats, losses: Floats) -> Floats:
    """For each line of drawn losses, the factor on its interval that allows for all of its rivals.

    A candidate that is truly the best is called worse when any one rival gets far enough ahead by luck. So
    its interval spans the most that its luckiest rival leads by, in standard errors, in 95% of the draws.
    It is never narrower than the interval of a single pair.
    """
    noise = _noise(drawn)
    luckiest = np.zeros_like(noise)
    rounding = 1e-9 * noise.std(axis=1).min()
    for rival in np.argsort(losses)[: max(_MOST_CELLS // noise.size, 8)]:
        leads = noise - noise[rival]
        error = _root_mean_square(leads)
        leads *= np.divide(1, error, out=np.zeros_like(error), where=error > rounding)[:, None]
        np.maximum(luckiest, leads, out=luckiest)
    return np.asarray(np.maximum(np.quantile(luckiest, LEVEL, axis=1) / t_quantile(np.inf), 1))


def _noise(drawn: Floats) -> Floats:
    return np.asarray(np.nan_to_num(drawn - defined_mean(drawn)[:, None]))


def _root_mean_square(lines: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("cb,cb->c", lines, lines) / lines.shape[1]))
