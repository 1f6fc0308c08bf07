"""Whether counts vary more than Poisson's model allows."""

import numpy as np

from foldwise.core.arrays import Floats

_NOTICEABLE = 1.2  # from here, 95% intervals would cover less than 93%
_BEYOND_CHANCE = 2.5  # standard errors


def overdispersion(
    counts: Floats, means: Floats, weights: Floats | None, n_coefficients: float
) -> float | None:
    """Pearson's ratio of the counts' variance about their fitted means to Poisson's, if clearly above 1."""
    shares = np.full(len(counts), 1 / len(counts)) if weights is None else weights / weights.sum()
    shares, counts, means = (values[means > 1e-6] for values in (shares, counts, means))
    freedom = np.count_nonzero(shares) - n_coefficients
    if freedom < 1:
        return None
    shares = shares / shares.sum()
    ratio = float(shares @ ((counts - means) ** 2 / means) * np.count_nonzero(shares) / freedom)
    # Dean's test, which the smallest means don't sway as they do the ratio.
    excess = (shares @ ((counts - means) ** 2 * np.count_nonzero(shares) / freedom - counts)) / np.sqrt(
        2 * np.square(shares * means).sum()
    )
    return ratio if ratio > _NOTICEABLE and excess > _BEYOND_CHANCE else None
