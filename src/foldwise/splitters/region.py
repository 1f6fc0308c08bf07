"""What a draw set aside beyond its rows, so that rows added later can be kept out of it too."""

from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from foldwise.core.arrays import Bools, Floats
from foldwise.core.data import Data
from foldwise.geometry.grid import SHAPES, flatten, middle_of
from foldwise.geometry.points import Points
from foldwise.geometry.predictor_space import PredictorSpace
from foldwise.splitters.fold_labels import fold_labels, lacks_background
from foldwise.splitters.groups import group_positions
from foldwise.splitters.timeline import Timeline

_SAME_DOMAIN = 0.05  # of its width; two samples of one area differ by less


class Grid(TypedDict):
    """A grid of blocks as it was laid over the rows. It is kept because more rows would move it."""

    shape: str
    size: float
    corners: list[list[float]]
    middle: list[float] | None  # on the globe


@dataclass(frozen=True, kw_only=True)
class Region:
    """The units that the test rows fill, as JSON values. The rows themselves say which ones they are."""

    grid: Grid | None = None
    clusters: str | None = None  # of "coordinates", or of the "predictors" named in `features`
    features: list[str] = field(default_factory=list)
    buffer: float | None = None  # 0 for the very places of the test rows
    column: str | None = None  # of folds
    gap: str | float | None = None  # around the test periods; None if there are none
    domain: list[float] | None = None  # the `outline` of the domain that the test rows were matched to

    def covers(self, data: Data, test: Bools, train: Bools) -> Bools:
        """The rows within a test block, cluster, fold or period, or the buffer or gap around it."""
        covered = np.zeros(len(data), dtype=bool)
        if self.column is not None and self.column in data.columns:
            folds = fold_labels(data.columns[self.column])
            covered |= np.isin(folds, folds[test])
            if lacks_background(folds, data):
                places = Points.of_rows(data, needed_by="The test set").xyz
                covered = np.where(
                    data.observed,
                    covered & (folds >= 0),
                    _nearer(places, test & data.observed, train & data.observed),
                )
        if self.gap is not None and data.time is not None:
            covered |= _in_periods(Timeline.of(data), self.gap, test, train)
        if features := [name for name in self.features if name in data.features]:
            rows = data.with_columns().keep(features)
            space = PredictorSpace.of(rows.take(np.flatnonzero(test | train)))
            covered |= _nearer(group_positions(space.transform(rows.X), data), test, train)
        if data.coords is None or (self.buffer is None and self.clusters != "coordinates"):
            return covered
        points = Points.of_rows(data, needed_by="The test set")
        if self.grid is not None:
            covered |= _in_cells(data, points, self.grid, test)
        if self.clusters == "coordinates":
            covered |= _nearer(group_positions(points.xyz, data), test, train)
        if self.buffer is not None:
            covered |= points.nearest(points, np.flatnonzero(test)) <= self.buffer
        return covered

    def has_other_domain(self, domain: Floats | None) -> bool:
        if self.domain is None or domain is None:
            return False
        then, now = (np.reshape(quantiles, (-1, 4)) for quantiles in (self.domain, np.array(outline(domain))))
        return bool((np.abs(then - now) > _SAME_DOMAIN * np.ptp(then, axis=0)).any())


def grid_of(data: Data, points: Points, shape: str, size: float) -> Grid:
    xy = group_positions(flatten(points), data)
    corners = [xy.min(axis=0).tolist(), xy.max(axis=0).tolist()]
    middle = middle_of(points).tolist() if points.lonlat else None
    return Grid(shape=shape, size=float(size), corners=corners, middle=middle)


def outline(domain: Floats | None) -> list[float] | None:
    """A domain's quantiles along both axes and diagonals, which its points' order and number don't move."""
    if domain is None:
        return None
    along = domain[:, :2] @ np.array([[1, 0, 1, 1], [0, 1, 1, -1]])
    return [float(quantile) for quantile in np.quantile(along, np.linspace(0.02, 0.98, 9), axis=0).flat]


def _in_cells(data: Data, points: Points, grid: Grid, test: Bools) -> Bools:
    xy = group_positions(flatten(points, None if grid["middle"] is None else np.array(grid["middle"])), data)
    row, column = SHAPES[grid["shape"]](xy, grid["size"], np.array(grid["corners"]))
    cell = row + 1j * column
    return np.isin(cell, cell[test])


def _nearer(xyz: Floats, test: Bools, train: Bools) -> Bools:
    """Which rows are no further from a test row than from a training row, and so in a test cluster."""
    to_test, to_train = (Points(xyz).nearest_chords(xyz, np.flatnonzero(rows)) for rows in (test, train))
    return to_test <= to_train


def _in_periods(line: Timeline, gap: str | float, test: Bools, train: Bools) -> Bools:
    """Which rows lie in a test period or its gap. A period is a run of test dates without a training one."""
    dates = np.unique(line.date[test])
    breaks = np.flatnonzero(np.diff(np.searchsorted(np.unique(line.date[train]), dates))) + 1
    covered = np.zeros(line.n_dates, dtype=bool)
    for run in np.split(dates, breaks):
        first = line.dates_before(int(run[0]), ("gap", gap, -1))
        covered[first : line.dates_before(int(run[-1]), ("gap", gap, 1), inclusive=True)] = True
    return covered[line.date]
