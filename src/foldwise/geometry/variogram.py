"""The empirical variogram, and the range of spatial autocorrelation that it shows."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, cast

import numpy as np
from scipy.spatial.distance import pdist

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.geometry.points import Points, some_of
from foldwise.results.result import VariogramDict, strict

MOST_ROWS = 2000  # pairs are quadratic, and two million are plenty for twelve bins
CUTOFF = 0.35  # of the diagonal of the bounding box
EDGES = np.array([2, 4, 6, 9, 12, 15, 25, 35, 50, 65, 80, 100]) / 100
FEWEST_PAIRS = 5
# Each rises from 0 towards 1, and is scaled to reach 0.95 at 1.
SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "spherical": lambda u: 1.5 * np.minimum(0.8114 * u, 1) - 0.5 * np.minimum(0.8114 * u, 1) ** 3,
    "exponential": lambda u: 1 - 0.05**u,
    "gaussian": lambda u: 1 - 0.05 ** (u**2),
}


@dataclass(frozen=True, kw_only=True)
class Variogram:
    """Half the mean squared difference between rows, by their distance, and the curve that fits it best.

    `diagnostics.variogram` returns one. Use its `range` as a block size or a buffer.

    `range` is the practical range, where the curve has made 95% of its rise: rows farther apart are nearly
    unrelated. It is 0 if the values show no autocorrelation. If `levels_off` is false the curve still rises
    at the last bin, as under a trend, and `range` is that bin's distance: a lower bound.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> xy = np.random.default_rng(0).uniform(0, 100, (300, 2))
        >>> fw.diagnostics.variogram(xy, xy[:, 0], lonlat=False).levels_off  # a trend from west to east
        False
    """

    range: float
    levels_off: bool
    model: str
    nugget: float
    sill: float  # the nugget plus the rise
    distances: tuple[float, ...]
    semivariances: tuple[float, ...]
    pairs: tuple[int, ...]
    rows: int  # a sample of them, in a large table

    def to_dict(self) -> VariogramDict:
        return cast(VariogramDict, strict(asdict(self)))


def target_variogram(data: Data, points: Points) -> Variogram:
    """The variogram of the target. For classes, it is half the share of pairs whose classes differ."""
    return fit_variogram(points, data.y, categorical=bool(data.classes))


def fit_variogram(points: Points, values: Floats, *, categorical: bool = False) -> Variogram:
    known = np.flatnonzero(np.isfinite(values))
    rows = known[some_of(len(known), MOST_ROWS)]
    pairs, lag, gamma = _bins(points.take(rows), values[rows], categorical) if len(rows) > 1 else ([], [], [])
    if len(pairs) < 3:
        raise InputError(
            f"The {len(rows):,} rows have too few pairs of nearby places to show how far autocorrelation "
            "reaches; it takes more places."
        )
    pairs, lag, gamma = map(np.asarray, (pairs, lag, gamma))
    ranges = np.geomspace(lag[0], 4 * lag[-1], 200)
    weight = pairs / lag**2 / (pairs / lag**2).sum()
    fits = {name: _fit(shape(lag / ranges[:, None]), gamma, weight) for name, shape in SHAPES.items()}
    model = min(fits, key=lambda name: fits[name][0].min())
    best = fits[model][0].argmin()
    error, nugget, rise = (float(by_range[best]) for by_range in fits[model])
    level = float(np.average(gamma, weights=pairs))
    # A curve counts only if it leaves far less unexplained than a level line, and rises by a tenth.
    climb = rise * float(np.ptp(SHAPES[model](lag / ranges[best])))
    flat = climb <= 0.1 * level or error > 0.4 * (weight @ (gamma - np.average(gamma, weights=weight)) ** 2)
    return Variogram(
        range=0.0 if flat else float(min(ranges[best], lag[-1])),
        levels_off=bool(flat or ranges[best] <= lag[-1]),
        model="flat" if flat else model,
        nugget=level if flat else nugget,
        sill=level if flat else nugget + rise,
        distances=tuple(lag.tolist()),
        semivariances=tuple(gamma.tolist()),
        pairs=tuple(int(count) for count in pairs),
        rows=len(rows),
    )


def _bins(points: Points, values: Floats, categorical: bool) -> tuple[Any, Any, Any]:
    """Per bin: the pairs, their mean distance, and the semivariance. Pairs at one place are left out."""
    edges = CUTOFF * EDGES * np.linalg.norm(np.ptp(points.xyz, axis=0))
    chords = pdist(points.xyz)
    near = (chords > 0) & (chords <= edges[-1])
    squares = pdist(values[:, None], "hamming" if categorical else "sqeuclidean")[near]
    bin_ = np.searchsorted(edges, chords[near])
    terms = (None, points.distance(chords[near]), squares / 2)
    sums = np.array([np.bincount(bin_, term, len(edges)) for term in terms], dtype=np.float64)
    sums = sums[:, sums[0] > 0]
    while sums.shape[1] > 1 and sums[0].min() < FEWEST_PAIRS:
        sparse = int(np.argmax(sums[0] < FEWEST_PAIRS))
        sums[:, sparse + 1 if sparse + 1 < sums.shape[1] else sparse - 1] += sums[:, sparse]
        sums = np.delete(sums, sparse, axis=1)
    return sums[0], sums[1] / sums[0], sums[2] / sums[0]


def _fit(curves: Floats, gamma: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Per curve: the weighted error, and the nugget and rise that give it, with neither below 0."""
    mean = curves @ weight
    centred = curves - mean[:, None]
    rise = np.maximum(centred @ (weight * gamma) / np.maximum(centred**2 @ weight, 1e-12), 0)
    nugget = weight @ gamma - rise * mean
    rise = np.where(nugget < 0, curves @ (weight * gamma) / (curves**2 @ weight), rise)
    nugget = np.maximum(nugget, 0)
    return (nugget[:, None] + rise[:, None] * curves - gamma) ** 2 @ weight, nugget, rise
