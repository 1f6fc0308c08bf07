"""The shapes of a GeoDataFrame or a GeoParquet file, as coordinates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats
from foldwise.tables.coordinates import definition, on_earth, reprojected


@dataclass(frozen=True, eq=False)
class GeometryColumn:
    name: str
    shapes: NDArray[Any]  # of shapely, for each row of the frame
    crs: Any  # of pyproj, or None

    @cached_property
    def system(self) -> int | str | None:
        """The definition of its coordinate system, unless it has none or only a local one."""
        return definition(self.crs) if self.crs is not None and on_earth(self.crs) else None

    @property
    def reference(self) -> str | int | None:
        """Its coordinate system, as the `crs` option takes it."""
        return None if self.crs is None else self.system or "planar"

    @property
    def all_points(self) -> bool:
        import shapely

        return bool((shapely.get_type_id(self.shapes) <= shapely.GeometryType.POINT).all())

    def copies_in(self, frame: Any, crs: int | str | None = None) -> tuple[str, ...] | None:
        """The two columns of a polars frame that hold `coords`, as those that made the points do."""
        numeric = {each.name: each.to_numpy() for each in frame if each.dtype.is_numeric()}
        x, y = (
            next((name for name, each in numeric.items() if np.array_equal(each, axis, equal_nan=True)), None)
            for axis in self.coords(crs).T
        )
        return None if x is None or y is None or x == y else (x, y)

    def coords(self, crs: int | str | None = None) -> Floats:
        """Each shape's centre, in the system `crs` or else its own; NaN without a shape."""
        import shapely

        xy: Floats = np.asarray(shapely.bounds(shapely.centroid(self.shapes))[:, :2])
        if crs is None or self.system is None:
            return xy
        return reprojected(xy, self.crs, crs, what=f"The shapes in {self.name!r}")
