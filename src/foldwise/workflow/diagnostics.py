"""Spatial diagnostics of a Dataset, a Study's training rows, or plain arrays.

Use them to check that folds suit a map, to size blocks, and to find where a score doesn't hold.

Examples:
    >>> import foldwise as fw
    >>> fw.diagnostics.distances([[0, 0], [0, 3], [4, 0]], lonlat=False).sample.tolist()
    [3.0, 3.0, 4.0]
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from foldwise.core.arrays import Floats
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.geometry.applicability import Applicability, find_applicability
from foldwise.geometry.distances import Distances, measure_distances
from foldwise.geometry.points import Points
from foldwise.geometry.sorting_bias import Pairs, SortingBias, bias_of, bias_over_folds, pair_up
from foldwise.geometry.variogram import Variogram, fit_variogram, target_variogram
from foldwise.maps.domain import Domain, domain_points
from foldwise.results.result import SpatialDict
from foldwise.splitters.protocol import generator
from foldwise.splitters.spatial.background import sampled_rows
from foldwise.splitters.spatial.shared import presences as presence_rows
from foldwise.tables.array_table import matrix

Source: TypeAlias = Data | HasData | ArrayLike


@dataclass(frozen=True, kw_only=True)
class SpatialSummary:
    """The diagnostics that apply to some located rows and their folds.

    `spatial_summary` returns one. Use it to read them together, or to store them with `to_dict`.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> rng = np.random.default_rng(0)
        >>> xy = rng.uniform(0, 100, (10, 2)).repeat(8, axis=0) + rng.normal(size=(80, 2))  # ten clumps
        >>> data = fw.Dataset.from_arrays(xy, xy[:, 0], coords=xy, crs="planar")
        >>> list(fw.diagnostics.spatial_summary(data, fw.KFold(5).folds(data)).to_dict())
        ['distances', 'variogram', 'sorting_bias']
    """

    distances: Distances
    variogram: Variogram | None  # of the target; None with too few places
    sorting_bias: SortingBias | None  # only for two classes

    def to_dict(self) -> SpatialDict:
        return {
            "distances": self.distances.to_dict(),
            "variogram": self.variogram.to_dict() if self.variogram else None,
            "sorting_bias": self.sorting_bias.to_dict() if self.sorting_bias else None,
        }


def spatial_summary(
    data: Data | HasData, folds: Folds, domain: Domain | None = None
) -> SpatialSummary | None:
    """Every diagnostic of a sample and its folds that applies, as `foldwise select` reports them.

    It is None without coordinates. Large tables are sampled.

    Args:
        data: A Dataset.
        folds: Its folds, from a splitter's `folds`.
        domain: Where the model will predict. By default it is the rasters or the background, or else the
            sample's convex hull.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> rng = np.random.default_rng(0)
        >>> xy = rng.uniform(0, 100, (10, 2)).repeat(8, axis=0) + rng.normal(size=(80, 2))  # ten clumps
        >>> data = fw.Dataset.from_arrays(xy, xy[:, 0], coords=xy, crs="planar")
        >>> summary = fw.diagnostics.spatial_summary(data, fw.KFold(5).folds(data))
        >>> summary.distances.clustered
        True
    """
    rows = as_data(data)
    if rows.coords is None:
        return None
    points, fitted = Points.of_rows(rows, needed_by="This diagnostic"), None
    with suppress(InputError):
        fitted = target_variogram(rows, points)
    return SpatialSummary(
        distances=distances(rows, folds, domain=domain),
        variogram=fitted,
        sorting_bias=_bias(rows, points, folds) if len(rows.classes) == 2 else None,
    )


def distances(
    data: Source, folds: Folds | None = None, *, domain: Domain | None = None, lonlat: bool | None = None
) -> Distances:
    """Distances to the nearest training row, which show whether folds are as hard as the map will be.

    Of presence-background rows, only presences are measured.

    Args:
        data: A Dataset, or coordinates.
        folds: Its folds, from a splitter's `folds`.
        domain: Where the model will predict. By default it is the rasters or the background, or else the
            sample's convex hull.
        lonlat: Whether bare coordinates are longitude and latitude.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> rng = np.random.default_rng(0)
        >>> xy = rng.uniform(0, 100, (10, 2)).repeat(8, axis=0) + rng.normal(size=(80, 2))  # ten clumps
        >>> data = fw.Dataset.from_arrays(xy, xy[:, 0], coords=xy, crs="planar")
        >>> random = fw.diagnostics.distances(data, fw.KFold(5).folds(data))
        >>> matched = fw.diagnostics.distances(data, fw.KNNDM(5).folds(data))
        >>> matched.w_folds < random.w_folds
        True
    """
    rows, points = _located(data, lonlat)
    if not rows.kind.all_observed:
        folds = folds and folds.among(np.flatnonzero(rows.observed))
        rows, points = _located(sampled_rows(rows)[0], None)
    return measure_distances(points, domain_points(domain, rows, points), folds)


def variogram(
    data: Source, values: str | ArrayLike | None = None, *, lonlat: bool | None = None
) -> Variogram:
    """How values differ with distance. Its `range`, past which rows are unrelated, suits a block or a buffer.

    Args:
        data: A Dataset, or coordinates.
        values: A predictor's name, or a number for each row such as a residual; by default, the target.
        lonlat: Whether bare coordinates are longitude and latitude.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> xy = np.random.default_rng(0).uniform(0, 100, (300, 2))
        >>> found = fw.diagnostics.variogram(xy, np.sin(xy / 5).sum(axis=1), lonlat=False)
        >>> 10 < found.range < 30  # from a crest to a trough is about 16
        True
    """
    rows, points = _located(data, lonlat)
    if isinstance(values, str):
        return fit_variogram(
            points, rows.X[:, rows.positions([values])[0]], categorical=values in rows.levels
        )
    if values is None and _dataset(data) is not None:
        return target_variogram(rows, points)
    numbers = np.asarray([] if values is None else values, dtype=np.float64)
    if numbers.shape != (len(points),):
        raise InputError(f"There are {len(points):,} places but {numbers.size:,} values; give one for each.")
    return fit_variogram(points, numbers)


def sorting_bias(
    presences: ArrayLike, absences: ArrayLike, training: ArrayLike, *, lonlat: bool
) -> SortingBias:
    """How much of an AUC on one split of presence data is owed to distance alone.

    Args:
        presences: The coordinates of the held-out presences, as (rows, 2).
        absences: Those of the held-out absences or background.
        training: Those of the training presences.
        lonlat: Whether they are longitude and latitude.

    Examples:
        >>> import foldwise as fw
        >>> presences, absences, training = [[1, 0], [3, 0]], [[2, 0], [14, 0]], [[0, 0]]
        >>> bias = fw.diagnostics.sorting_bias(presences, absences, training, lonlat=False)
        >>> bias.ratio, bias.null_auc
        (0.25, 0.75)
    """
    return bias_of(*_from_training(presences, absences, training, lonlat))


def fold_sorting_bias(data: Data | HasData, folds: Folds) -> SortingBias:
    """How much of a cross-validated AUC is owed to distance alone: `sorting_bias` over all the splits.

    The result's `calibrated_auc` corrects the cross-validated AUC.

    Args:
        data: A Dataset of two classes, with coordinates.
        folds: Its folds, from a splitter's `folds`.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> rng = np.random.default_rng(0)
        >>> xy = rng.uniform(0, 100, (10, 2)).repeat(8, axis=0) + rng.normal(size=(80, 2))  # ten clumps
        >>> data = fw.Dataset.from_arrays(xy, np.arange(80) < 40, coords=xy, crs="planar")
        >>> fw.diagnostics.fold_sorting_bias(data, fw.KFold(5).folds(data)).null_auc > 0.9
        True
    """
    rows, points = _located(data, None)
    if (bias := _bias(rows, points, folds)) is None:
        raise InputError("These folds never hold out both classes against a training presence; use others.")
    return bias


def pairwise_distance_sample(
    presences: ArrayLike,
    absences: ArrayLike,
    training: ArrayLike,
    *,
    lonlat: bool,
    tolerance: float = 0.33,
    matches: int = 1,
    seed: int = 0,
) -> Pairs:
    """Pairs of a presence and an absence that are equally far from the training presences.

    A score on just these rows has no sorting bias.

    Args:
        presences: The coordinates of the held-out presences, as (rows, 2).
        absences: Those of the held-out absences or background.
        training: Those of the training presences.
        lonlat: Whether they are longitude and latitude.
        tolerance: A pair's two distances differ by less than this share of the presence's.
        matches: The most absences for each presence.
        seed: For the order in which presences are matched.

    Examples:
        >>> import foldwise as fw
        >>> presences, absences, training = [[1, 0], [3, 0]], [[3, 1], [13, 0]], [[0, 0]]
        >>> pairs = fw.diagnostics.pairwise_distance_sample(presences, absences, training, lonlat=False)
        >>> pairs.presences.tolist(), pairs.absences.tolist()
        ([1], [0])
    """
    near, far = _from_training(presences, absences, training, lonlat)
    return pair_up(near, far, generator(seed).permutation(len(near)), tolerance=tolerance, matches=matches)


def applicability(
    data: Source, folds: Folds | None = None, *, weights: Mapping[str, float] | ArrayLike | None = None
) -> Applicability:
    """The area of applicability, which finds the new rows that a cross-validated score doesn't speak for.

    Args:
        data: A Dataset, or an array of predictors.
        folds: Its folds. Without them, the threshold is that of leave-one-out.
        weights: Of the predictors, such as their importances: by name (others get 0), or in their order.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> area = fw.diagnostics.applicability(kelp, fw.KFold(5).folds(kelp))
        >>> area.inside([[0.5, 8.0], [9.0, 4.0]]).tolist()  # temp_anomaly and nitrate
        [True, False]
    """
    if (rows := _dataset(data)) is None:
        X = matrix(data)  # type: ignore[arg-type]
        rows = Data(X=X, y=np.zeros(len(X)), features=tuple(f"x{at}" for at in range(X.shape[1])))
    return find_applicability(rows, folds, weights=weights)


def _bias(rows: Data, points: Points, folds: Folds) -> SortingBias | None:
    present = rows.y == rows.positive if len(rows.classes) == 2 else presence_rows(rows)
    return bias_over_folds(points, present, folds, observed=rows.observed)


def _dataset(source: Any) -> Data | None:
    inner = getattr(source, "data", source)
    return inner if isinstance(inner, Data) else None


def _located(source: Any, lonlat: bool | None) -> tuple[Data, Points]:
    if (rows := _dataset(source)) is not None:
        if lonlat not in (None, rows.lonlat):
            raise InputError(f"lonlat={lonlat} contradicts the Dataset's crs; leave it out.")
        return rows, Points.of_rows(rows, needed_by="This diagnostic")
    if lonlat is None:
        raise InputError("These coordinates could be degrees or distances; set lonlat to True or False.")
    points = Points.of(source, lonlat=lonlat)
    blank = Data(X=np.empty((len(points), 0)), y=np.zeros(len(points)), features=())
    return replace(blank, coords=np.asarray(source, dtype=np.float64), lonlat=lonlat), points


def _from_training(
    presences: ArrayLike, absences: ArrayLike, training: ArrayLike, lonlat: bool
) -> tuple[Floats, Floats]:
    given = {"presences": presences, "absences": absences, "training presences": training}
    near, far, known = (Points.of(xy, lonlat=lonlat, what=f"The {name}") for name, xy in given.items())
    return known.nearest(near), known.nearest(far)
