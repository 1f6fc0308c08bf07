"""Longitudes, which have many spellings for one meridian."""

import numpy as np

from foldwise.core.arrays import Floats


def east_of(longitudes: Floats, west: float) -> Floats:
    """The longitudes, spelled from `west` to just short of 360 degrees east of it."""
    return np.asarray(longitudes - 360 * np.floor((longitudes - west) / 360))


def wrapped(longitudes: Floats, west: float) -> Floats:
    """Longitudes from `west` to 360 degrees east of it, inclusive.

    Unlike `east_of`, it leaves the eastern edge alone, or a predictor's highest value would become its
    lowest.
    """
    return np.where(longitudes == west + 360, longitudes, east_of(longitudes, west))


def unbroken_from(longitudes: Floats) -> int:
    """The western edge that keeps these longitudes together: -180, or 0 if they cross the antimeridian."""
    return 0 if np.ptp(wrapped(longitudes, 0)) < np.ptp(wrapped(longitudes, -180)) - 90 else -180
