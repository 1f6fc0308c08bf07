"""Leave-one-out with the neighbourhood left out too."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

import numpy as np

from foldwise.core.checks import check_switch
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds, Layout
from foldwise.core.question import Question
from foldwise.geometry.grid import flatten, squares
from foldwise.geometry.points import Points
from foldwise.splitters.groups import group_positions, numbered
from foldwise.splitters.protocol import WholeUnits
from foldwise.splitters.questions import about_groups
from foldwise.splitters.region import Region, grid_of
from foldwise.splitters.spatial.background import with_background
from foldwise.splitters.spatial.shared import (
    Distance,
    about_units,
    check_distance,
    length,
    number_cells,
    presences,
    within,
)


@dataclass(frozen=True)
class Buffered:
    """Validate on each row in turn, or on each group, training only on rows that are far enough away.

    Use it when you know how far predictions will be from the nearest data.

    Args:
        radius: Rows within this distance, such as "5km", are left out of training.
        validate_background: With background rows, only presences get a split. This says whether the
            background that a split leaves out is validated in it too, which an AUC needs.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> xy = np.array([[x, x % 2] for x in (0, 1, 2, 50, 51, 52, 100, 101, 102)])  # three clumps
        >>> data = fw.Dataset.from_arrays(xy, np.arange(9) / 2, coords=xy, crs="planar")
        >>> folds = fw.Buffered(10).folds(data)
        >>> print(folds.validation(0), folds.train(0))
        [0] [3 4 5 6 7 8]
    """

    radius: Distance
    _: KW_ONLY
    validate_background: bool = True

    def __post_init__(self) -> None:
        check_distance("radius", self.radius)
        check_switch("validate_background", self.validate_background)

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        points = Points.of_rows(data, needed_by="A buffer")
        radius = length("radius", self.radius, points)
        unit = np.arange(len(data)) if data.whole_groups is None else numbered(data.whole_groups)
        if by_presences := not data.kind.all_observed:
            unit = np.where(np.isin(unit, unit[presences(data)]), unit, -1)
        focal = Folds.from_labels(unit, scheme="buffered").layout
        excluding = partial(within, points, focal, radius)
        self._check_training(points, focal, radius)
        adding = by_presences and self.validate_background
        # Rows that share a buffer are related, so intervals resample squares as wide as one.
        xy = group_positions(flatten(points), data)
        side = max(2 * radius, 1e-8 * np.ptp(xy, axis=0).max()) or 1
        what = "presence" if by_presences else "one"
        if data.whole_groups is not None:
            what = "group"
        return Folds(
            scheme="buffered",
            n_rows=len(data),
            held_out=with_background(focal, excluding, data) if adding else focal,
            excluding=excluding,
            description=f"leave-{what}-out with a buffer of {points.spell(radius)}",
            question=self.question(data),
            details={"radius": radius},
            **about_units(number_cells(*squares(xy, side)), data, "spatial block"),
        )

    def question(self, data: Data) -> Question:
        """The question that this splitter's folds of `data` answer."""
        points = Points.of_rows(data, needed_by="A buffer")
        radius = length("radius", self.radius, points)
        return replace(about_groups(data), places="buffered", buffer=radius, metres=points.metres)

    def whole_units(self, data: Data, share: float) -> WholeUnits:
        """Squares to draw test rows from, since buffers around scattered rows leave little to train on."""
        points = Points.of_rows(data, needed_by="A buffer")
        radius = length("radius", self.radius, points)
        xy = group_positions(flatten(points), data)
        extent = float(np.ptp(xy, axis=0).max())
        side = float(np.clip(4 * radius, 1e-8 * extent, extent / 4)) or 1
        region = Region(grid=grid_of(data, points, "square", side), buffer=radius)
        return WholeUnits(number_cells(*squares(xy, side)), f"squares of {points.spell(side)}", region)

    def _check_training(self, points: Points, focal: Layout, radius: float) -> None:
        # A split that leaves any outermost point beyond its buffer has something to train on.
        maybe_empty = np.ones(focal.n_splits, dtype=bool)
        outermost = np.concatenate([points.xyz.argmin(axis=0), points.xyz.argmax(axis=0)])
        for _, chords in points.chord_blocks(outermost, focal.rows):
            reached = points.distance(np.minimum.reduceat(chords, focal.offsets[:-1], axis=1)) <= radius
            maybe_empty &= reached.all(axis=0)
        for split in np.flatnonzero(maybe_empty).tolist():
            if len(within(points, focal, radius, split)) == len(points):
                raise InputError(
                    f"A buffer of {points.spell(radius)} covers all {len(points):,} rows in split "
                    f"{split + 1:,}, which leaves nothing to train on; use a smaller radius."
                )
