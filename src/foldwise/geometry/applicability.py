"""The dissimilarity index and the area of applicability (Meyer and Pebesma 2021)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.geometry.distances import measured_splits
from foldwise.geometry.points import BLOCK, Points, some_of, tree
from foldwise.geometry.predictor_space import PredictorSpace

TREE_COLUMNS = 8  # with more, a tree is no quicker than a matrix product
TREE_DIMENSIONS = 8  # a tree is no quicker if neighbouring rows differ in more directions
FEW_ROWS = 2000  # this few are scanned as quickly as a tree finds them
SCANNED_ROWS = 20_000  # the training rows kept where every new row must be compared with each
MEASURED_ROWS = 5000  # enough for the quartiles of the training rows' index
PAIRED_ROWS = 2000  # enough for the mean distance, which is only a unit: it moves no row in or out
FIRST_SCANNED = 256
ROUGH = 5  # a rough search may give a row that is farther than the nearest by this many times its distance
TILE = 256  # reference rows ranked at once, against twice as many new ones
CHUNK = 2**16  # new rows placed at once


@dataclass(frozen=True, eq=False, kw_only=True)
class Applicability:
    """Where a cross-validated score holds: among rows as like the training rows as held-out ones were.

    `diagnostics.applicability` returns one. Use it to mask a map, or to rank new rows by their novelty.

    A row's dissimilarity index is its distance, over the standardised predictors, to the nearest training
    row, divided by the mean distance between training rows. Rows with an index above `threshold` are outside.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> area = fw.diagnostics.applicability(kelp, fw.KFold(5).folds(kelp))
        >>> usual, hot = area.index([[0.5, 8.0], [9.0, 4.0]])
        >>> print(usual < area.threshold < hot)
        True
    """

    space: PredictorSpace
    reference: Floats  # the training rows in that space, or a sample of them
    mean_distance: float
    training_index: Floats  # of held-out rows against their own training sets, split after split
    training_rows: Ints  # the row of each, where there were folds
    n_rows: int
    least_inside: float = 0.0  # the share of held-out rows that the threshold keeps inside, at least

    @cached_property
    def threshold(self) -> float:
        low, high = np.quantile(self.training_index, [0.25, 0.75])
        fence = min(high + 1.5 * (high - low), self.training_index.max())
        return float(max(fence, np.quantile(self.training_index, self.least_inside, method="lower")))

    def index(self, X: ArrayLike) -> Floats:
        """The dissimilarity index of new rows, coded like the training data's `X`."""
        distances = [
            _screened_scan(rows, self.reference) if self._tree is None else self._tree.query(rows)[0]
            for rows in self._transformed(X)
        ]
        return np.concatenate([np.empty(0), *distances]) / self.mean_distance

    def inside(self, X: ArrayLike) -> Bools:
        """Whether new rows are within the area: `index(X) <= threshold`, but sooner."""
        within = self._within_by_scan if self._tree is None else self._within_by_tree
        return np.concatenate([np.empty(0, dtype=bool), *map(within, self._transformed(X))])

    def density(self, X: ArrayLike) -> Ints:
        """How many reference rows lie within the threshold of each new row: its support."""
        radius = self.threshold * self.mean_distance
        search = tree(self.reference)
        counts = [search.query_ball_point(rows, radius, return_length=True) for rows in self._transformed(X)]
        return np.concatenate([np.empty(0, dtype=np.intp), *counts])

    def to_dict(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold,
            "mean_distance": self.mean_distance,
            "median_training_index": float(np.median(self.training_index)),
            "rows": self.n_rows,
            "reference_rows": len(self.reference),
        }

    @cached_property
    def _tree(self) -> Any:
        if len(self.reference) <= FEW_ROWS:
            return None
        search = tree(self.reference[Points(self.reference).distinct()])
        if len(self.reference) <= SCANNED_ROWS and _dimensions(search) > TREE_DIMENSIONS:
            return None
        return search

    def _within_by_tree(self, rows: Floats) -> Bools:
        """Whether each row has a reference row within the threshold. A rough search settles most."""
        inside: Bools = self._tree.query(rows, eps=ROUGH)[0] / self.mean_distance <= self.threshold
        inside[~inside] = self._tree.query(rows[~inside])[0] / self.mean_distance <= self.threshold
        return inside

    def _within_by_scan(self, rows: Floats) -> Bools:
        """Whether each row has a reference row within the threshold. Most have many, so stop early."""
        unsettled = np.arange(len(rows))
        start = 0
        step = FIRST_SCANNED
        while len(unsettled) and start < len(self.reference):
            index = _scan(rows[unsettled], self.reference[start : start + step]) / self.mean_distance
            unsettled = unsettled[~(index <= self.threshold)]
            start = start + step
            step = step + step // 2
        inside = np.ones(len(rows), dtype=bool)
        inside[unsettled] = False
        return inside

    def _transformed(self, X: ArrayLike) -> Iterator[Floats]:
        rows = np.asarray(X, dtype=np.float64)
        if rows.ndim != 2 or rows.shape[1] != self.space.n_features:
            raise InputError(
                f"The new rows have shape {rows.shape}, but there are {self.space.n_features:,} predictors; "
                "give a column for each, in the same order."
            )
        return (self.space.transform(rows[start : start + CHUNK]) for start in range(0, len(rows), CHUNK))


def find_applicability(
    data: Data,
    folds: Folds | None = None,
    *,
    weights: Mapping[str, float] | ArrayLike | None = None,
    threshold: float | None = None,
    least_inside: float = 0.0,
) -> Applicability:
    """The area of applicability of a model trained on `data` and validated on `folds`, or by leave-one-out.

    With many rows and many columns, a sample stands for the training rows. The threshold is set against the
    same sample, so that rows like the held-out ones still fall inside. A `threshold` that is already
    known saves measuring it.
    """
    space = PredictorSpace.of(data, weights)
    n = len(data)
    narrow = len(space.source) <= TREE_COLUMNS
    kept = some_of(n, n if narrow else SCANNED_ROWS)
    points = Points(space.transform(data.X[kept]))
    held_out = [np.empty(0, dtype=np.intp)]
    if threshold is not None:
        distances = []
    elif folds is None and narrow:
        distances = [points.spacing()]
    elif folds is None:
        own = some_of(len(kept), MEASURED_ROWS)
        distances = [_scan(points.xyz[own], points.xyz, skip=own)]
    else:
        place = np.full(n, -1)
        place[kept] = np.arange(len(kept))
        distances = [np.empty(0)]
        for train, rows in measured_splits(folds, n, most=MEASURED_ROWS):
            among = place[train][place[train] >= 0]
            queries = space.transform(data.X[rows])
            if len(among):
                held_out.append(rows)
                distances.append(
                    points.nearest_chords(queries, among) if narrow else _scan(queries, points.xyz[among])
                )
    mean = float(pdist(points.xyz[some_of(len(kept), PAIRED_ROWS)]).mean()) or 1.0
    return Applicability(
        space=space,
        reference=points.xyz,
        mean_distance=mean,
        training_index=np.concatenate(distances) / mean if threshold is None else np.array([threshold]),
        training_rows=np.concatenate(held_out),
        n_rows=n,
        least_inside=least_inside,
    )


def _dimensions(search: Any, neighbours: int = 10) -> float:
    """In how many directions a tree's neighbouring rows differ (Levina and Bickel 2004)."""
    if search.n <= neighbours:
        return 0.0
    distances = search.query(search.data[some_of(search.n, 100)], k=neighbours + 1)[0][:, 1:]
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(1 / np.log(distances[:, -1:] / distances[:, :-1]).mean())


def _screened_scan(queries: Floats, reference: Floats) -> Floats:
    """The distance to the nearest reference row, exactly as `_scan` gives it but sooner.

    Single precision first rules out the tiles that can't hold the nearest row.
    """
    squares = np.einsum("ij,ij->i", reference, reference)
    tiles = [slice(start, start + TILE) for start in range(0, len(reference), TILE)]
    least = np.empty((len(tiles), len(queries)), dtype=np.float32)
    with np.errstate(over="ignore", invalid="ignore"):  # a row too wild for it keeps every tile
        right = np.column_stack([-2 * reference, squares]).astype(np.float32)
        for start in range(0, len(queries), 2 * TILE):
            some = slice(start, start + 2 * TILE)
            left = np.pad(queries[some], [(0, 0), (0, 1)], constant_values=1).astype(np.float32).T
            for line, tile in zip(least, tiles, strict=True):
                (right[tile] @ left).min(axis=0, out=line[some])
        size = squares.max() + 2 * np.sqrt(squares.max()) * np.linalg.norm(queries, axis=1)
        rounding = (right.shape[1] + 2) * np.finfo(np.float32).eps * size
        ruled_out = (least > least.min(axis=0) + 2 * rounding) & np.isfinite(least).all(axis=0)
    distances = np.full(len(queries), np.inf)
    for excluded, tile in zip(ruled_out, tiles, strict=True):
        rows = np.flatnonzero(~excluded)
        distances[rows] = np.minimum(distances[rows], _scan(queries[rows], reference[tile]))
    return distances


def _scan(queries: Floats, reference: Floats, *, skip: Ints | None = None) -> Floats:
    """The distance to the nearest reference row; `skip` names one for each query to pass over."""
    # One product ranks the rows: |q - r|² less |q|² is -2 q·r + |r|².
    right = np.column_stack([-2 * reference, np.einsum("ij,ij->i", reference, reference)]).T
    nearest = np.empty(len(queries), dtype=np.intp)
    step = max(128, BLOCK // len(reference))
    for start in range(0, len(queries), step):
        some = slice(start, start + step)
        ranking = np.pad(queries[some], [(0, 0), (0, 1)], constant_values=1) @ right
        if skip is not None:
            ranking[np.arange(len(ranking)), skip[some]] = np.inf
        nearest[some] = ranking.argmin(axis=1)
    distances: Floats = np.linalg.norm(queries - reference[nearest], axis=1)
    return distances
