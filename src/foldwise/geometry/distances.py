"""Nearest-neighbour distances: are held-out rows as far from the training rows as new places will be?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.geometry.points import Points, some_of
from foldwise.results.result import DistancesDict

MOST_ROWS = 20_000  # held-out rows that are measured; a larger table gives a sample of them
MOST_SCANNED = 50_000_000  # splits x rows, which bounds the work for leave-one-out
SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False, kw_only=True)
class Distances:
    """Three distributions of the distance to a nearest neighbour, and how far apart they lie.

    `diagnostics.distances` returns one. Use it to compare splitters, or to plot the distributions.

    Folds imitate prediction over the domain well when `w_folds` is small beside the domain's distances.

    Examples:
        >>> import foldwise as fw
        >>> corners = [[0, 0], [0, 3], [4, 0], [4, 3]]
        >>> distances = fw.diagnostics.distances(corners, domain=[[0, 1], [2, 0]], lonlat=False)
        >>> distances.sample.tolist(), distances.domain.tolist()
        ([3.0, 3.0, 3.0, 3.0], [1.0, 2.0])
    """

    sample: Floats  # from each row to the nearest other row
    domain: Floats  # from each point of the domain to the nearest row
    folds: Floats | None  # from each held-out row to the nearest row that its split trains on
    lonlat: bool  # whether they are along great circles
    metres: bool  # otherwise they are in the coordinates' units

    @property
    def w_sample(self) -> float:
        """The mismatch that leave-one-out, and nearly any random folds, would have."""
        return wasserstein(self.sample, self.domain)

    @property
    def w_folds(self) -> float | None:
        return None if self.folds is None else wasserstein(self.folds, self.domain)

    @property
    def clustered(self) -> bool:
        """Whether the rows are closer to each other than the domain is to them."""
        return clustering_p(self.sample, self.domain) < SIGNIFICANCE

    def to_dict(self) -> DistancesDict:
        def percentiles(values: Floats) -> list[float]:
            return [float(f"{value:.6g}") for value in np.percentile(values, range(100))]

        return {
            "unit": "m" if self.metres else None,
            "median_sample": float(np.median(self.sample)),
            "median_domain": float(np.median(self.domain)),
            "median_folds": None if self.folds is None else float(np.median(self.folds)),
            "w_sample": self.w_sample,
            "w_folds": self.w_folds,
            "clustered": self.clustered,
            "percentiles": {
                "sample": percentiles(self.sample),
                "domain": percentiles(self.domain),
                "folds": None if self.folds is None else percentiles(self.folds),
            },
        }


def measure_distances(sample: Points, domain: Points, folds: Folds | None = None) -> Distances:
    if len(sample) < 2:
        raise InputError("Distances between rows need at least 2 rows, and there is 1; give more rows.")
    held_out = None
    if folds is not None:
        splits = measured_splits(folds, len(sample))
        by_split = [sample.nearest(sample.take(rows), train) for train, rows in splits]
        held_out = np.concatenate(by_split)
    return Distances(
        sample=sample.spacing(),
        domain=sample.nearest(domain),
        folds=held_out,
        lonlat=sample.lonlat,
        metres=sample.metres,
    )


def measured_splits(folds: Folds, n_rows: int, *, most: int = MOST_ROWS) -> Iterator[tuple[Ints, Ints]]:
    """Each split's training rows and held-out rows, with the latter sampled if there are very many."""
    if folds.n_rows != n_rows:
        raise InputError(
            f"The folds were made for {folds.n_rows:,} rows, but the data has {n_rows:,}; "
            "use the rows that the folds were made from."
        )
    if folds.leave_out is not None and folds.leave_out > 1:  # too many splits to list, so draw some
        rng = np.random.default_rng(0)
        for _ in range(max(1, min(most // folds.leave_out, MOST_SCANNED // n_rows, 1000))):
            rows = rng.choice(n_rows, folds.leave_out, replace=False)
            yield np.delete(np.arange(n_rows), rows), rows
        return
    layout = folds.layout
    splits = some_of(layout.n_splits, min(most, max(100, MOST_SCANNED // n_rows)))
    share = min(1, most / np.diff(layout.offsets)[splits].sum())
    for split in splits.tolist():
        rows = folds.validation(split)
        yield folds.train(split), rows[some_of(len(rows), int(np.ceil(share * len(rows))))]


def wasserstein(a: Floats, b: Floats) -> float:
    """W: the area between two samples' cumulative distributions, in the units of the samples."""
    return mismatch_with(b)(a)


def mismatch_with(target: Floats) -> Callable[[Floats], float]:
    """A function that gives the Wasserstein distance to one target, for a search that asks many times."""
    ordered = np.sort(target)

    def mismatch(values: Floats) -> float:
        mine, theirs, widths = _quantile_steps(len(values), len(ordered))
        return float(np.abs(np.sort(values)[mine] - ordered[theirs]) @ widths)

    return mismatch


def clustering_p(spacing: Floats, target: Floats) -> float:
    """The one-sided Kolmogorov-Smirnov p-value, in its large-sample form, for `spacing` being shorter."""
    n = len(spacing)
    m = len(target)
    ordered = np.sort(spacing)
    lead = np.arange(1, n + 1) / n - np.searchsorted(np.sort(target), ordered, side="right") / m
    return float(np.exp(-2 * lead.max() ** 2 * n * m / (n + m)))


@lru_cache(maxsize=4)
def _quantile_steps(n: int, m: int) -> tuple[Ints, Ints, Floats]:
    """The stretches over which both quantile functions are constant: a rank in each, and the width."""
    edges = np.sort(np.concatenate([np.arange(n) * m, np.arange(m) * n]), kind="stable")
    return edges // m, edges // n, np.diff(edges, append=n * m) / (n * m)
