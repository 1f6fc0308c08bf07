"""Folds made of square or hexagonal blocks."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.checks import check_count
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError, unknown
from foldwise.core.folds import Folds
from foldwise.core.question import Question
from foldwise.geometry.grid import SHAPES, flatten
from foldwise.geometry.points import Points
from foldwise.geometry.variogram import target_variogram
from foldwise.splitters.groups import WHOLE_GROUPS, group_positions
from foldwise.splitters.protocol import WholeUnits, generator
from foldwise.splitters.questions import about_groups
from foldwise.splitters.region import Region, grid_of
from foldwise.splitters.spatial.shared import (
    Distance,
    about_balance,
    about_units,
    balance_table,
    balanced_folds,
    check_distance,
    length,
    number_cells,
    units_of,
    within,
)

ASSIGNMENTS = ("random", "systematic", "checkerboard")
# When autocorrelation asks for no particular size:
MOST_ACROSS = 50  # blocks
SPACINGS = 4  # a block's width, in distances between neighbours; about four evenly scattered places


@dataclass(frozen=True)
class SpatialBlocks:
    """Cut the map into blocks, and share them among the folds.

    Use it to ask how a model carries over to other areas. For the accuracy of a map of this area, blocks
    are often pessimistic and `KNNDM` is the better choice. A group goes to the block that holds its centre.

    Args:
        k: The number of folds; 5 by default.
        size: A block's width, such as "50km". By default it is the range of the target's autocorrelation, or
            enough to hold a few places if that is more, reduced if need be to give each fold two blocks.
        shape: "square" or "hexagon".
        assignment: "random" searches for folds with equal shares of each class, or of the presences;
            "systematic" assigns the blocks in turn; "checkerboard" makes 2 folds.
        buffer: Rows within this distance of a held-out row are left out of training.
        seed: For the random draw; by default, the study's.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> xy = np.array([[x, x % 2] for x in (0, 1, 2, 50, 51, 52, 100, 101, 102)])  # three clumps
        >>> data = fw.Dataset.from_arrays(xy, np.arange(9) / 2, coords=xy, crs="planar")
        >>> sorted(held_out.tolist() for _, held_out in fw.SpatialBlocks(3, size=40).folds(data))
        [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    """

    k: int | None = None
    _: KW_ONLY
    size: Distance | None = None
    shape: Literal["square", "hexagon"] = "square"
    assignment: Literal["random", "systematic", "checkerboard"] = "random"
    buffer: Distance = 0
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.k is not None:
            check_count("k", self.k, least=2)
        if self.size is not None:
            check_distance("size", self.size, zero=False)
        check_distance("buffer", self.buffer)
        if self.shape not in SHAPES:
            raise unknown("block shape", str(self.shape), SHAPES)
        if self.assignment not in ASSIGNMENTS:
            raise unknown("assignment", str(self.assignment), ASSIGNMENTS)
        if self.assignment == "checkerboard" and (self.shape != "square" or self.k not in (None, 2)):
            raise InputError(
                f"A checkerboard has 2 folds of squares, not {self.k or 2} of {self.shape}s; "
                "use the systematic assignment."
            )

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        points = Points.of_rows(data, needed_by="Blocking")
        k = self.k or (2 if self.assignment == "checkerboard" else 5)
        xy = group_positions(flatten(points), data)
        size, basis = self._size(data, points, xy, k)
        buffer = length("buffer", self.buffer, points)
        row, column = SHAPES[self.shape](xy, size)
        block = number_cells(row, column)
        counts = balance_table(block, data)
        if len(counts) < k:
            raise InputError(
                f"{k:,} folds need at least {k:,} occupied blocks, but blocks of {points.spell(size)} give "
                f"{len(counts):,}; use smaller blocks or fewer folds."
            )
        if basis == "given" and not buffer:
            _check_blocks_gather(points, size, len(counts))
        fold = self._assign(counts, block, row + column, k)
        folds = Folds.from_labels(
            fold[block],
            scheme="blocks",
            description=f"{k}-fold cross-validation over {len(counts):,} {self.shape}s "
            f"of {points.spell(size)}"
            + ("" if self.assignment == "random" else f", {self.assignment}")
            + (f", with a buffer of {points.spell(buffer)}" if buffer else "")
            + ("" if data.whole_groups is None else WHOLE_GROUPS),
            question=self.question(data),
            details={"k": int(k), "size": float(size), "size_from": basis, "shape": self.shape}
            | {"blocks": len(counts), "buffer": buffer, **about_balance(counts, fold, k)},
            **about_units(block, data, "spatial block"),
        )
        return self._buffered(folds, points, buffer) if buffer else folds

    def question(self, data: Data) -> Question:
        """The question that this splitter's folds of `data` answer."""
        points = Points.of_rows(data, needed_by="Blocking")
        return replace(
            about_groups(data),
            places="areas",
            block_size=length("size", self.size or 0, points) or None,
            buffer=length("buffer", self.buffer, points) or None,
            metres=points.metres,
        )

    def whole_units(self, data: Data, share: float) -> WholeUnits:
        folds = self.folds(data)
        points = Points.of_rows(data, needed_by="Blocking")
        name = f"{self.shape}s of {points.spell(folds.details['size'])}"
        grid = grid_of(data, points, self.shape, folds.details["size"])
        return WholeUnits(units_of(folds), name, Region(grid=grid, buffer=folds.details["buffer"]))

    def _size(self, data: Data, points: Points, xy: Floats, k: int) -> tuple[float, str]:
        if self.size is not None:
            return length("size", self.size, points), "given"
        try:
            practical_range = target_variogram(data, points).range
        except InputError:
            raise InputError(
                f"The {len(data):,} rows have too few nearby places to choose a block size from; give a size."
            ) from None
        least = float(np.ptp(xy, axis=0).max()) / MOST_ACROSS or 1.0
        size, basis = max(
            (practical_range, "autocorrelation"), (least, "extent"), (SPACINGS * _spacing(points), "spacing")
        )
        while size > least and number_cells(*SHAPES[self.shape](xy, size)).max() + 1 < 2 * k:
            size, basis = 0.9 * size, "folds"
        return size, basis

    def _assign(self, counts: Ints, block: Ints, diagonal: Ints, k: int) -> Ints:
        if self.assignment == "random":
            return balanced_folds(counts, k, generator(self.seed))
        fold = np.arange(len(counts)) % k
        if self.assignment == "checkerboard":
            fold[block] = (diagonal + 1) % 2
            if fold.min() == fold.max():
                raise InputError(
                    f"All {len(counts):,} occupied blocks have one checkerboard colour; try another size."
                )
        return fold

    def _buffered(self, folds: Folds, points: Points, buffer: float) -> Folds:
        excluded = tuple(within(points, folds.layout, buffer, split) for split in range(len(folds)))
        if emptied := sum(len(rows) == len(points) for rows in excluded):
            raise InputError(
                f"A buffer of {points.spell(buffer)} leaves {emptied:,} of {len(folds):,} folds nothing "
                "to train on; use a smaller buffer, larger blocks or more folds."
            )
        return replace(folds, excluding=excluded.__getitem__)


def _spacing(points: Points) -> float:
    """The median distance from a place to the nearest other one."""
    places = points.take(points.distinct())
    return float(np.median(places.spacing())) if len(places) > 1 else 0.0


def _check_blocks_gather(points: Points, size: float, n_blocks: int) -> None:
    """Refuse blocks too small to gather neighbours. They make random folds, and the unit is likely wrong."""
    if n_blocks < 0.9 * len(points.distinct()):
        return
    spacing = _spacing(points)
    one_row_each = n_blocks >= 0.9 * len(points)
    if size < (spacing if one_row_each else spacing / 100):  # a block for each site of many rows is of use
        unit = "metres" if points.metres else "the coordinates' units"
        larger = np.format_float_positional(SPACINGS * spacing, precision=3, fractional=False, trim="-")
        raise InputError(
            f"Blocks of {points.spell(size)} gather no neighbours, which lie {points.spell(spacing)} apart: "
            f"they make {n_blocks:,} blocks of {len(points):,} rows. A plain size is in {unit}; give a "
            f"larger one, such as size={larger}, or leave it out."
        )
