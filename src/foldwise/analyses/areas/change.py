"""What differs between two maps of one model, in the cells that both predict."""

from dataclasses import dataclass
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from foldwise.analyses.areas.mapped import MapBands
from foldwise.core.arrays import Floats
from foldwise.maps.rasters import Rasters
from foldwise.maps.zone_sums import ZoneCells, zone_sums

if TYPE_CHECKING:
    from foldwise.maps.zones import Zones


@dataclass(frozen=True, eq=False, kw_only=True)
class ZoneChange:
    """How one zone differs between two maps. The arrays have a column for each class, or one for a number."""

    km2: float
    # For classes, lines of the km² kept, lost and gained. For a number, of the first and second map's totals.
    sums: Floats
    outside_km2: Floats | None  # how much of those areas is outside either map's area of applicability


def change_by_zone(first: MapBands, second: MapBands, zones: "Zones | None") -> list[ZoneChange]:
    """Each zone's change. Maps on different grids are compared on the finer one."""
    count, start = len(first.classes), len(first.rasters.layers)
    outside_bands = [last for last, bands in ((start - 1, first), (-1, second)) if bands.has_outside]

    def summed(cells: ZoneCells) -> Floats:
        before, after = cells.values[0], cells.values[start]
        outside = cells.km2 * cells.values[outside_bands].any(axis=0)
        if not count:
            return np.array([cells.km2.sum(), before @ cells.km2, after @ cells.km2, *[outside.sum()] * 2])
        before, after = first.labels(before), second.labels(after)
        same = before == after
        parts = [(before, same), (before, ~same), (after, ~same)]
        areas = [
            np.bincount(labels, km2 * part, count) for km2 in (cells.km2, outside) for labels, part in parts
        ]
        return np.concatenate([[cells.km2.sum()], *areas])

    both = Rasters([*first.rasters.layers, *second.rasters.layers])
    shape = (3, count) if count else (2, 1)  # of `ZoneChange.sums`
    changes = []
    for line in zone_sums(both, zones, summed, 1 + 2 * prod(shape)):
        sums, outside = line[1:].reshape(2, *shape)
        changes.append(ZoneChange(km2=line[0], sums=sums, outside_km2=outside if outside_bands else None))
    return changes
