"""The shapes of a GIS file or a GeoDataFrame, as coordinates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats
from foldwise.tables.coordinates import definition, on_earth, reprojected


@dataclass(frozen=True, eq=False)
class GeometryColumn:
    name: str
    shapes: NDArray[Any]  # of shapely, for each row of the frame
    crs: Any  # of pyproj, or None

    @cached_property
    def system(self) -> int | str | None:
        """The definition of the shapes' coordinate system, unless they have none or only a local one."""
        return definition(self.crs) if self.crs is not None and on_earth(self.crs) else None

    @property
    def reference(self) -> str | int | None:
        """The shapes' coordinate system, as the `crs` option takes it."""
        return None if self.crs is None else self.system or "planar"

    @property
    def is_point(self) -> Bools:
        """Whether each shape is a single point, even if it is stored as a multipoint, or is missing."""
        import shapely

        return np.asarray(shapely.get_num_coordinates(self.shapes) <= 1)

    @property
    def all_points(self) -> bool:
        return bool(self.is_point.all())

    @cached_property
    def _valid(self) -> NDArray[Any]:
        """The shapes, mended. The centre of an outline that crosses itself could be anywhere."""
        import shapely

        return np.asarray(shapely.make_valid(self.shapes))

    def copies_in(self, frame: Any, crs: int | str | None = None) -> tuple[str, ...] | None:
        """The two columns of a polars frame that equal `coords(crs)`, as those that made the points do."""
        numeric = {column.name: column.to_numpy() for column in frame if column.dtype.is_numeric()}
        x, y = (
            next(
                (name for name, values in numeric.items() if np.array_equal(values, axis, equal_nan=True)),
                None,
            )
            for axis in self.coords(crs).T
        )
        return None if x is None or y is None or x == y else (x, y)

    def coords(self, crs: int | str | None = None) -> Floats:
        """Each shape's centre, in the system `crs` or else its own; NaN without a shape."""
        import shapely

        return self.in_system(shapely.bounds(shapely.centroid(self._valid))[:, :2], crs)

    def inner_points(self, crs: int | str | None) -> Floats:
        """A point on each shape, which the centre of a ring is not; NaN without a shape."""
        import shapely

        return self.in_system(shapely.bounds(shapely.point_on_surface(self._valid))[:, :2], crs)

    def in_system(self, xy: Floats, crs: int | str | None) -> Floats:
        """Points of the shapes in the system `crs`, or as they are if either system is unknown."""
        if crs is None or self.system is None:
            return xy
        return reprojected(xy, self.crs, crs, what=f"The shapes in {self.name!r}")
