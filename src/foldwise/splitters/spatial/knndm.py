"""k-fold nearest-neighbour distance matching (Linnenbrink, Milà, Ludwig and Meyer 2024)."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

import numpy as np

from foldwise.core.arrays import Bools, Ints
from foldwise.core.checks import check_count, check_share
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.core.question import Question
from foldwise.geometry.distances import MOST_ROWS, mismatch_with, wasserstein
from foldwise.geometry.points import principal_axes, some_of, tree
from foldwise.maps.domain import Domain
from foldwise.splitters.balance import assign, shuffled_by_stratum, tabulate
from foldwise.splitters.groups import WHOLE_GROUPS
from foldwise.splitters.protocol import check_enough, generator
from foldwise.splitters.questions import about_map
from foldwise.splitters.spatial.background import check_presences, domain_name
from foldwise.splitters.spatial.sample import SpatialSample
from foldwise.splitters.spatial.shared import about_units

RANDOM_DRAWS = 8
CLOSE_ENOUGH = 0.1  # of the domain's mean distance: the W that may be given up to keep classes in training


@dataclass(frozen=True)
class KNNDM:
    """Folds whose held-out rows lie as far from the training rows as the places that you will predict for.

    Use it to judge a map. Clusters of every size are tried, and the folds that match best are kept; a sample
    that is not clustered gets random folds. Groups, and rows at one place, stay together.

    Args:
        k: The number of folds. By default it is 10, or 5 for presences, or the number of places or of
            separate clusters if that is less.
        domain: Where the model will predict: points, or a polygon or raster file. By default it is the
            study's domain, the rasters, the background, or else the sample's convex hull.
        max_share: The most of the rows that one fold may hold. By default it is a half (three quarters for 2
            folds), or as near to that as the data allows.
        seed: For the random draw; by default, the study's.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> rng = np.random.default_rng(0)
        >>> xy = rng.uniform(0, 100, (10, 2)).repeat(8, axis=0) + rng.normal(size=(80, 2))  # ten clumps
        >>> data = fw.Dataset.from_arrays(xy, xy[:, 0], coords=xy, crs="planar")
        >>> folds = fw.KNNDM(5).folds(data)
        >>> folds.n_splits, folds.purpose
        (5, 'a map of the sampled area')
    """

    k: int | None = None
    _: KW_ONLY
    domain: Domain | None = field(default=None, repr=False)
    max_share: float | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.k is not None:
            check_count("k", self.k, least=2)
        if self.max_share is not None:
            check_share("max_share", self.max_share)

    def question(self, data: Data) -> Question:
        """The question that this splitter's folds of `data` answer."""
        return about_map(data, self.domain)

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        sample, sampled, joins = SpatialSample.of_observations(data, self.domain, needed_by="kNNDM")
        classes = tabulate(sample.leaf, sampled.y if sampled.classes else None)
        chosen = _separate_clusters(sample, classes) if self.k is None and self.max_share is None else None
        k = self.k or (chosen and chosen.clusters) or max(2, min(data.kind.default_folds, sample.n_leaves))
        check_presences(data, sample.n_leaves, k, f"{k} folds need")
        check_enough(sample.n_leaves, sample.leaf_name, k)
        chosen = chosen or match_folds(sample, classes, k, self.max_share, generator(self.seed))
        labels = chosen.fold[sample.leaf]
        w = wasserstein(sample.points.separation(labels, some_of(len(sampled), MOST_ROWS)), sample.target)
        whole = WHOLE_GROUPS if sample.grouped else ""
        if chosen.clusters is not None:
            description = (
                f"{k}-fold distance matching (kNNDM), from {chosen.clusters:,} spatial clusters{whole}"
            )
        else:
            description = (
                f"{k}-fold {'stratified ' if sampled.classes else ''}random cross-validation{whole} "
                "(a test against the area to be mapped found no spatial clustering)"
            )
        if not data.kind.all_observed:
            description += ", over the presences, with background in its nearest presence's fold"
        domain = data.domain if self.domain is None else self.domain
        return Folds.from_labels(
            labels[joins],
            scheme="knndm",
            description=description,
            question=self.question(data),
            details={
                "k": int(k),
                "clustered": sample.clustered,
                "clusters": chosen.clusters,
                "separate_clusters": sample.separate_clusters,
                "w": w,
                "median_domain_distance": float(np.median(sample.target)),
                "domain": domain_name(domain, data),
            },
            **about_units(sample.units()[joins], data),
        )


class MatchedFolds(NamedTuple):
    fold: Ints  # per leaf
    clusters: int | None  # None for random folds


def _separate_clusters(sample: SpatialSample, classes: Ints) -> MatchedFolds | None:
    """A fold for each of a few clusters that stand apart, unless one of them holds all of a class."""
    if not (count := sample.separate_clusters):
        return None
    fold = sample.hierarchy.cut(count)
    return None if _in_one_fold(fold, classes).any() else MatchedFolds(fold, count)


def match_folds(
    sample: SpatialSample, classes: Ints, k: int, max_share: float | None, rng: np.random.Generator
) -> MatchedFolds:
    """The folds that match best among those that are usable; `classes` counts each leaf's rows by class."""
    mismatch = mismatch_with(sample.target)
    n = len(sample.leaf)
    cap = max_share or max(0.5, 1.5 / k)
    options = list(
        _cluster_assignments(sample, k) if sample.clustered else _random_assignments(sample, classes, k, rng)
    )
    shares = np.array([option.largest / n for option in options])
    if max_share is not None and shares.min() > cap:
        raise InputError(
            f"No {k} folds were found that each hold at most {cap:.0%} of the rows, as the most even have "
            f"one with {shares.min():.0%}; raise max_share."
        )
    options = [
        option for option, share in zip(options, shares, strict=True) if share <= max(cap, shares.min())
    ]
    if not sample.clustered:
        probes = some_of(n, 1000)
        fits = (mismatch(sample.points.separation(option.fold[sample.leaf], probes)) for option in options)
        return MatchedFolds(options[int(np.argmin(list(fits))) if len(options) > 1 else 0].fold, None)
    mismatches = np.array(
        [mismatch(sample.separations(option.by_leaf(sample), len(option.fold))) for option in options]
    )
    order = np.argsort(mismatches, kind="stable")
    for index in order[mismatches[order] <= mismatches.min() + CLOSE_ENOUGH * sample.target.mean()]:
        fold = options[index].by_leaf(sample)
        if not _in_one_fold(fold, classes).any():
            return MatchedFolds(fold, len(options[index].fold))
    best = options[order[0]]
    return MatchedFolds(_spread_classes(best.by_leaf(sample), classes, sample), len(best.fold))


class _CandidateFolds(NamedTuple):
    fold: Ints  # per cluster
    largest: float  # rows in the largest fold

    def by_leaf(self, sample: SpatialSample) -> Ints:
        return self.fold[sample.hierarchy.cut(len(self.fold))]


def _cluster_assignments(sample: SpatialSample, k: int) -> Iterator[_CandidateFolds]:
    """For each cut, sweep the map and give the clusters to folds in turn, which separates neighbours."""
    axes = principal_axes(sample.points.xyz)
    turns = np.arange(4)[:, None] * np.pi / 4
    sweeps = np.cos(turns) * axes[0] + np.sin(turns) * axes[1]
    order = sample.hierarchy.order
    leaf_sizes = sample.sizes[order]
    moments = sample.centres[order] * leaf_sizes[:, None]
    for count in sample.counts(k, steps=100):
        starts = sample.hierarchy.starts(count)
        sizes = np.add.reduceat(leaf_sizes, starts)
        middles = np.add.reduceat(moments, starts) / sizes[:, None]
        # With few clusters to a fold, it matters which ones share it.
        directions = sweeps if k < count <= 4 * k else sweeps[:1]
        orders = [np.argsort(middles @ direction, kind="stable") for direction in directions]
        folds = [_in_turn(met, sizes, k) for met in orders]
        if count == k + 1:  # the one pair that shares a fold may also be neighbours
            pairs = np.unique(np.sort(tree(middles).query(middles, k=2)[1]), axis=0)
            folds += [np.insert(np.arange(k), second, first) for first, second in pairs]
        yield from (_CandidateFolds(fold, np.bincount(fold, sizes).max()) for fold in folds)


def _in_turn(met: Ints, sizes: Ints, k: int) -> Ints:
    large = sizes[met] * k >= sizes.sum()  # these fill a fold alone
    alone = int(large.sum())
    fold = np.empty(len(met), dtype=np.intp)
    fold[met[large]] = np.arange(alone)
    fold[met[~large]] = alone + np.arange(len(met) - alone) % max(1, k - alone)
    return fold


def _random_assignments(
    sample: SpatialSample, classes: Ints, k: int, rng: np.random.Generator
) -> Iterator[_CandidateFolds]:
    """Stratified random folds; several for a small sample, where chance alone moves W."""
    for _ in range(RANDOM_DRAWS if sample.n_leaves <= 500 else 1):
        if sample.n_leaves < len(sample.leaf):
            fold = assign(classes, k, rng)
        else:
            fold = np.argsort(shuffled_by_stratum(sample.n_leaves, classes.argmax(axis=1), rng)) % k
        yield _CandidateFolds(fold, np.bincount(fold, sample.sizes).max())


def _in_one_fold(fold: Ints, classes: Ints) -> Bools:
    """Per class: whether it has several leaves, yet all in one fold, whose model would never see it."""
    holders = [fold[column > 0] for column in classes.T]
    return np.array([len(folds) > 1 and folds.min() == folds.max() for folds in holders])


def _spread_classes(fold: Ints, classes: Ints, sample: SpatialSample) -> Ints:
    """Cut each fold that holds all of a class once, through that class's middle, and move one side."""
    for column in np.flatnonzero(_in_one_fold(fold, classes)):
        before = _in_one_fold(fold, classes)
        if not before[column]:
            continue
        holders = np.flatnonzero(classes[:, column])
        along = sample.centres @ principal_axes(sample.centres[holders])[0]
        holders = holders[np.argsort(along[holders], kind="stable")]
        staying, leaving = np.split(holders, [len(holders) // 2])
        moving = (fold == fold[staying[0]]) & (along > along[leaving[0]])
        moving[leaving] = True
        for destination in np.argsort(np.bincount(fold, sample.sizes), kind="stable"):
            moved = np.where(moving, destination, fold)
            if _in_one_fold(moved, classes).sum() < before.sum():
                fold = moved
                break
    return fold
