"""Longitudes, which have many spellings for one meridian."""

import numpy as np

from foldwise.core.arrays import Floats


def east_of(longitudes: Floats, west: float) -> Floats:
    """The same meridians, from `west` to just short of 360 degrees east of it."""
    return np.asarray(longitudes - 360 * np.floor((longitudes - west) / 360))


def wrapped(longitudes: Floats, west: float) -> Floats:
    """As `east_of`, but the eastern edge stays put, so that a predictor's highest value isn't its lowest."""
    return np.where(longitudes == west + 360, longitudes, east_of(longitudes, west))


def unbroken_from(longitudes: Floats) -> int:
    """The `west` that keeps them together: -180, or 0 if they cross the antimeridian."""
    return 0 if np.ptp(wrapped(longitudes, 0)) < np.ptp(wrapped(longitudes, -180)) - 90 else -180
