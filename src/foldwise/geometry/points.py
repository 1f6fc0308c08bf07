"""Points on a plane or on the globe, and the distances between them. SciPy loads on first use."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.longitudes import east_of
from foldwise.core.rounding import spell_distance
from foldwise.geometry.projection import in_true_metres
from foldwise.tables.coordinates import WGS84, reprojected

EARTH_RADIUS = 6_371_010.0  # metres
BLOCK = 2**18  # distances held at once; small enough to stay in the processor's cache
FEW = 32  # with this few points on either side, scanning is quicker than building a tree


@dataclass(frozen=True, eq=False)
class Points:
    """Locations in a space where straight lines rank neighbours correctly.

    Longitude and latitude become vectors from the Earth's centre, so the poles and the antimeridian are
    nothing special. A straight line there is a *chord*; a *distance* is along the surface, in metres. On a
    plane, of any dimension, the two are the same.
    """

    xyz: Floats
    lonlat: bool = False
    metres: bool = False  # whether distances are known to be metres

    @classmethod
    def of(cls, coords: ArrayLike, *, lonlat: bool, what: str = "The coordinates") -> "Points":
        """Checked coordinates; `what` opens the message about bad ones."""
        try:
            values = np.ascontiguousarray(coords, dtype=np.float64)
        except (TypeError, ValueError):
            raise InputError(f"{what} must be numbers; give one line of x and y for each point.") from None
        if values.ndim != 2 or not values.size or (lonlat and values.shape[1] != 2):
            raise InputError(f"{what} have shape {values.shape}; give one line of x and y for each point.")
        if not np.isfinite(values).all():
            bad = np.count_nonzero(~np.isfinite(values).all(axis=1))
            raise InputError(f"{what} are missing for {bad:,} of {len(values):,} points; drop those points.")
        if not lonlat:
            return cls(values)
        lon, lat = values.T
        if np.abs(lat).max() > 90 or np.abs(lon).max() > 360:
            raise InputError(
                f"{what} reach {np.abs(lon).max():,.6g} and {np.abs(lat).max():,.6g}, which are not a "
                "longitude and a latitude; give degrees, with longitude first."
            )
        lon = np.radians(east_of(lon, -180))
        ring = np.where(np.abs(lat) == 90, 0, np.cos(np.radians(lat)))
        unit = np.column_stack([ring * np.cos(lon), ring * np.sin(lon), np.sin(np.radians(lat))])
        return cls(EARTH_RADIUS * unit, lonlat=True, metres=True)

    @classmethod
    def of_rows(cls, data: Data, *, needed_by: str) -> "Points":
        """The rows' places. With a known system, distances are true metres, on the globe if need be."""
        if data.coords is None:
            raise InputError(f"{needed_by} needs to know where the rows are; name the coordinate columns.")
        points = cls.of(data.coords, lonlat=data.lonlat)
        if data.lonlat or data.crs is None:
            return points
        outermost = data.coords[[*data.coords.argmin(axis=0), *data.coords.argmax(axis=0)]]
        if in_true_metres(outermost, data.crs):
            return cls(points.xyz, metres=True)
        return cls.of(reprojected(data.coords, data.crs, WGS84, what="The coordinates"), lonlat=True)

    def beside(self, coords: Floats, data: Data) -> "Points":
        """Other places in the coordinates of `data`, put in the space of these points of its rows."""
        if self.lonlat and not data.lonlat:
            coords = reprojected(coords, data.crs, WGS84, what="The domain's points")
        return Points.of(coords, lonlat=self.lonlat)

    @property
    def width(self) -> float:
        """A distance that no two of the points are further apart than."""
        return float(self.distance(np.asarray(np.linalg.norm(np.ptp(self.xyz, axis=0)))))

    def __len__(self) -> int:
        return len(self.xyz)

    def take(self, rows: Ints | Bools) -> "Points":
        return Points(self.xyz[rows], self.lonlat, self.metres)

    def distance(self, chord: Floats) -> Floats:
        if not self.lonlat:
            return chord
        return 2 * EARTH_RADIUS * np.arcsin(np.minimum(chord / (2 * EARTH_RADIUS), 1))

    def chord(self, distance: float) -> float:
        if not self.lonlat:
            return distance
        angle = distance / (2 * EARTH_RADIUS)
        return float(2 * EARTH_RADIUS * np.sin(angle)) if angle < np.pi / 2 else np.inf

    @cached_property
    def site(self) -> Ints:
        """A number per point, from 0, that points at the very same place share."""
        order = np.lexsort(self.xyz.T)
        ordered = self.xyz[order]
        site = np.zeros(len(self), dtype=np.intp)
        site[order[1:]] = np.cumsum((ordered[1:] != ordered[:-1]).any(axis=1))
        return site

    def distinct(self, rows: Ints | None = None) -> Ints:
        """One of the `rows` for each place: a tree can't split repeats, and would scan them all."""
        rows = np.arange(len(self)) if rows is None else rows
        one = np.full(len(self), -1)
        one[self.site[rows]] = rows
        return one[one >= 0]

    def nearest_chords(self, queries: Floats, among: Ints | None = None) -> Floats:
        """The chord from each line of `queries` to the nearest point, or the nearest of `among`."""
        from scipy.spatial.distance import cdist

        if among is not None and not len(among):
            return np.full(len(queries), np.inf)
        targets = self.xyz if among is None else self.xyz[among]
        if len(queries) <= FEW:
            return np.array([cdist(query[None], targets).min() for query in queries])
        if len(targets) <= FEW:
            return np.asarray(reduce(np.minimum, (cdist(target[None], queries)[0] for target in targets)))
        chords: Floats = tree(self.xyz[self.distinct(among)]).query(queries)[0]
        return chords

    def nearest(self, queries: "Points", among: Ints | None = None) -> Floats:
        """The distance from each of `queries` to the nearest point, or the nearest of `among`."""
        return self.distance(self.nearest_chords(queries.xyz, among))

    def spacing(self) -> Floats:
        """The distance from each point to the nearest other one; 0 where a place is repeated."""
        places = self.xyz[self.distinct()]
        chords = tree(places).query(places, k=2)[0][:, 1]
        return self.distance(np.where(np.bincount(self.site) > 1, 0, chords)[self.site])

    def separation(self, labels: Ints, rows: Ints) -> Floats:
        """The distance from each of `rows` to the nearest point with another label."""
        chords = np.full(len(rows), np.inf)
        # Labels differ when some base-16 digit does, so even a million labels take only 80 trees.
        for shift in range(0, int(labels.max()).bit_length(), 4):
            digit = (labels >> shift) & 15
            for value in np.unique(digit[rows]):
                queried = digit[rows] == value
                to_others = self.nearest_chords(self.xyz[rows[queried]], np.flatnonzero(digit != value))
                chords[queried] = np.minimum(chords[queried], to_others)
        return self.distance(chords)

    def chord_blocks(self, rows: Ints, columns: Ints | None = None) -> Iterator[tuple[Ints, Floats]]:
        """A few of `rows` at a time, with their chords to every point, or to `columns`."""
        from scipy.spatial.distance import cdist

        targets = self.xyz if columns is None else self.xyz[columns]
        step = max(1, BLOCK // len(targets))
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            yield some, cdist(self.xyz[some], targets)

    def spell(self, distance: float) -> str:
        return spell_distance(distance, metres=self.metres)


def tree(xyz: Floats) -> Any:
    """A k-d tree with midpoint splits, which build fastest and suit clustered points."""
    from scipy.spatial import KDTree

    return KDTree(xyz, balanced_tree=False)


def centres(xyz: Floats, labels: Ints) -> Floats:
    """The mean position for each label; the labels run from 0 with none unused."""
    sums = np.column_stack([np.bincount(labels, column) for column in xyz.T])
    means: Floats = sums / np.bincount(labels)[:, None]
    return means


def principal_axes(xyz: Floats) -> Floats:
    """The points' principal directions, one to a line, from the most spread to the least."""
    centred = xyz - xyz.mean(axis=0)
    axes: Floats = np.linalg.eigh(centred.T @ centred)[1].T[::-1]
    # An eigenvector's sign is up to the linear algebra library; folds must not be.
    largest = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
    return np.where(largest[:, None] < 0, -axes, axes)


def some_of(count: int, most: int) -> Ints:
    """Every position below `count`, or `most` of them in order: at random, but the same on every run."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
