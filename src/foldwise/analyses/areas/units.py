"""The units in which rows are taken to have been drawn from a map: groups, clusters or single places."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.geometry.hull import fill_hull
from foldwise.geometry.points import Points, tree
from foldwise.splitters.spatial.sample import SpatialSample

_NEIGHBOURS = 8
# Rows are of one cluster if they lie within a few of their usual spacings, and that is short beside the
# usual distance from the map to a row.
_SPACINGS, _LEAST_GAPS, _MOST_GAPS = 3, 0.25, 0.75


def drawn_units(rows: Data, domain: Floats) -> Ints:
    """A number from 0 for each row. `domain` has points of the map, in the rows' coordinates.

    Rows are clustered only if they leave gaps both in the map and in their own hull. So neither a coast nor a
    map that reaches past them makes them so.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    points = Points.of_rows(rows, needed_by="Correcting a map")
    distances = [points.nearest(region) for region in (fill_hull(points), points.beside(domain, rows))]
    leaf = points.site if rows.whole_groups is None else np.unique(rows.whole_groups, return_inverse=True)[1]
    sample = SpatialSample(points, leaf, min(distances, key=np.mean), grouped=rows.whole_groups is not None)
    units: Ints = np.unique(sample.units(), return_inverse=True)[1]
    if not sample.clustered or units.max() < 1:
        return units
    # Those units suit the domain on average, and some are halves of one cluster.
    places = points.distinct()
    gap, spacing = float(np.median(sample.target)), float(np.median(points.spacing()))
    reach = points.chord(float(np.clip(_SPACINGS * spacing, _LEAST_GAPS * gap, _MOST_GAPS * gap)))
    chords, near = tree(points.xyz[places]).query(points.xyz[places], _NEIGHBOURS, distance_upper_bound=reach)
    is_near = np.isfinite(chords)
    pairs = units[places[np.nonzero(is_near)[0]]], units[places[near[is_near]]]
    touching = coo_array((np.ones(len(pairs[0])), pairs), shape=(units.max() + 1,) * 2)
    return np.asarray(connected_components(touching, directed=False)[1][units], dtype=np.intp)
