"""Large blocks of places, to cluster standard errors by where neighbours' residuals are alike."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.geometry.points import Points, centres, tree
from foldwise.geometry.ward import ward

_BLOCKS = 6  # few and large, so that they outlast likeness over a third of the map
_NEIGHBOURS = 8
_EVIDENCE = 1.0  # standard errors; low, since to miss likeness costs more than to allow for none


def blocks_if_alike(data: Data, clusters: Ints, residuals: Floats) -> Ints | None:
    """Each row's block of whole `clusters`; None unless neighbouring clusters have similar residuals."""
    clusters = np.unique(clusters, return_inverse=True)[1]
    sizes = np.bincount(clusters)
    if len(sizes) < 2 * _BLOCKS:
        return None
    places = centres(Points.of_rows(data, needed_by="Finding spatial blocks").xyz, clusters)
    if not _neighbours_are_alike(places, np.bincount(clusters, residuals) / np.sqrt(sizes)):
        return None
    return ward(places, sizes, np.random.default_rng(0)).cut(_BLOCKS)[clusters]


def _neighbours_are_alike(places: Floats, residuals: Floats) -> bool:
    """Moran's test among nearest neighbours, with a standard error that allows unequal variances."""
    count, centred = len(places), residuals - residuals.mean()
    own, nearest = np.arange(count)[:, None], tree(places).query(places, k=_NEIGHBOURS + 1)[1]
    pairs = np.unique((np.minimum(own, nearest) * count + np.maximum(own, nearest))[own != nearest])
    products = centred[pairs // count] * centred[pairs % count]
    by_chance = -len(pairs) * centred.var() / (count - 1)
    return bool(products.sum() - by_chance > _EVIDENCE * np.linalg.norm(products))
