"""What a map says of each zone, before any correction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data, Label
from foldwise.core.errors import InputError
from foldwise.maps.rasters import Rasters
from foldwise.maps.zone_sums import ZoneCells, zone_sums
from foldwise.prediction.raster_map import class_codes
from foldwise.prediction.written_map import WrittenMap

if TYPE_CHECKING:
    from foldwise.maps.zones import Zones


@dataclass(frozen=True, eq=False, kw_only=True)
class MappedZone:
    """One zone's cells with a prediction. Means count each cell by its area."""

    cells: int
    km2: float
    outside_km2: float | None  # of the area of applicability, if the map has that band
    shares: Floats  # of the area, for each predicted class
    values: Floats  # the means of `MapBands.values`
    spreads: Floats  # their standard deviations
    centre: Floats  # a row and a column of the grid
    position_variances: Floats  # around it


@dataclass(frozen=True, eq=False, kw_only=True)
class MapBands:
    """The bands that areas need: `predicted`, then any probabilities, then any `outside_area`."""

    name: str
    rasters: Rasters
    classes: Sequence[Label]
    has_probabilities: bool
    has_outside: bool

    @classmethod
    def of(cls, written: WrittenMap, training: Data, *, probabilities: bool) -> "MapBands":
        """The bands of a written map; with `probabilities`, those too if the map has them all."""
        names = [f"probability_{label}" for label in training.classes]
        if not probabilities or not written.bands.keys() >= set(names):
            names = []
        outside = ["outside_area"] if "outside_area" in written.bands else []
        return cls(
            name=written.name,
            rasters=Rasters(written.layers(["predicted", *names, *outside], training)),
            classes=training.classes,
            has_probabilities=bool(names),
            has_outside=bool(outside),
        )

    def labels(self, predicted: Floats) -> Ints:
        """The positions in `classes` of the values of the band `predicted`."""
        codes = np.array(list(class_codes(self.classes).values()))
        order = np.argsort(codes)
        labels: Ints = order[np.minimum(np.searchsorted(codes[order], predicted), len(codes) - 1)]
        if (is_strange := codes[labels] != predicted).any():
            raise InputError(
                f"{self.name!r} has cells of {predicted[is_strange][0]:g}, which stands for no class, so it "
                "has been edited or resampled; make it again with `foldwise predict`."
            )
        return labels

    def values(self, bands: Floats) -> Floats:
        """A column for each cell: its number, or each class's probability, or else 1 for its class."""
        if not self.classes:
            return bands[:1]
        if self.has_probabilities:
            return bands[1 : 1 + len(self.classes)]
        return np.asarray(self.labels(bands[0]) == np.arange(len(self.classes))[:, None], dtype=np.float64)

    def by_zone(self, zones: "Zones | None") -> list[MappedZone | None]:
        """What the map holds in each zone; None for a zone without a mapped cell."""
        count = len(self.classes)
        width = max(count, 1)
        mapped: list[MappedZone | None] = []
        lines = zone_sums(self.rasters, zones, self._sums, 7 + count + 2 * width)
        for cells, km2, outside, *sums in lines.tolist():
            if not km2:
                mapped.append(None)
                continue
            shares, means, squares = np.split(np.array(sums) / km2, [count, count + 2 + width])
            variances = np.maximum(squares - means**2, 0)
            mapped.append(
                MappedZone(
                    cells=round(cells),
                    km2=km2,
                    outside_km2=outside if self.has_outside else None,
                    shares=shares,
                    values=means[2:],
                    spreads=np.sqrt(variances[2:]),
                    centre=means[:2],
                    position_variances=variances[:2],
                )
            )
        return mapped

    def _sums(self, cells: ZoneCells) -> Floats:
        km2, bands = cells.km2, cells.values
        by_class: Floats = np.empty(0)
        if self.classes:
            by_class = np.bincount(self.labels(bands[0]), km2, len(self.classes)).astype(np.float64)
        positions = np.array([cells.rows, cells.columns], dtype=np.float64)
        if self.classes and not self.has_probabilities:  # a line for each class would be large
            sums = squares = by_class
        else:
            sums, squares = self.values(bands) @ km2, np.square(self.values(bands)) @ km2
        outside = bands[-1] @ km2 if self.has_outside else 0.0
        return np.concatenate(
            [
                [len(km2), km2.sum(), outside],
                by_class,
                positions @ km2,
                sums,
                np.square(positions) @ km2,
                squares,
            ]
        )
