"""k-fold nearest-neighbour distance matching (Linnenbrink, Milà, Ludwig and Meyer 2024)."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Bools, Ints
from foldwise.data import Data, HasData, as_data
from foldwise.errors import InputError
from foldwise.folds import Folds
from foldwise.geometry.distances import MOST_ROWS, mismatch_with, wasserstein
from foldwise.geometry.domain import Domain
from foldwise.geometry.points import principal_axes, some_of, tree
from foldwise.splitters.balance import assign, shuffled_by_stratum, tabulate
from foldwise.splitters.protocol import check_count, check_enough, check_share, generator
from foldwise.splitters.spatial.shared import about_units, map_purpose
from foldwise.splitters.spatial.survey import Survey

RANDOM_DRAWS = 8
CLOSE_ENOUGH = 0.1  # of the domain's mean distance: the W that may be given up to keep classes in training


@dataclass(frozen=True)
class KNNDM:
    """Folds whose held-out rows lie as far from the training rows as the places you will predict for.

    The choice for judging a map. `domain` is where the model will predict, by default the sample's convex
    hull. Clusters of every size are tried, and the folds with the least mismatch W are kept; a sample that
    is not clustered gets stratified random folds. Groups, and rows at one place, stay together.

    `k` is 10, or the number of places if that is less. `max_share` caps one fold's share of the rows; by
    default it is a half (three quarters for 2 folds), or as near to that as the data allows.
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

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        survey = Survey.of(data, self.domain, needed_by="kNNDM")
        k = self.k or max(2, min(10, survey.n_leaves))
        check_enough(survey.n_leaves, survey.leaf_name, k)
        classes = tabulate(survey.leaf, data.y if data.classes else None)
        chosen = match_folds(survey, classes, k, self.max_share, generator(self.seed))
        labels = chosen.fold[survey.leaf]
        w = wasserstein(survey.points.separation(labels, some_of(len(data), MOST_ROWS)), survey.target)
        if chosen.clusters is not None:
            manner = f"from {chosen.clusters:,} spatial clusters"
        else:
            manner = f"{'stratified ' if data.classes else ''}random, as the sample is not clustered"
        return Folds.from_labels(
            labels,
            scheme="knndm",
            description=f"{k}-fold distance matching (kNNDM), {manner}"
            + (", with whole groups" if survey.grouped else ""),
            purpose=map_purpose(self.domain),
            details={
                "k": int(k),
                "clustered": survey.clustered,
                "clusters": chosen.clusters,
                "w": w,
                "median_domain_distance": float(np.median(survey.target)),
                "domain": "hull" if self.domain is None else "given",
            },
            **about_units(survey.units(), data),
        )


class Candidate(NamedTuple):
    fold: Ints  # per leaf
    clusters: int | None  # None for random folds


def match_folds(
    survey: Survey, classes: Ints, k: int, max_share: float | None, rng: np.random.Generator
) -> Candidate:
    """The folds that match best among those that are usable; `classes` counts each leaf's rows by class."""
    mismatch, n = mismatch_with(survey.target), len(survey.leaf)
    cap = max_share or max(0.5, 1.5 / k)
    deals = list(_deals(survey, k) if survey.clustered else _draws(survey, classes, k, rng))
    shares = np.array([deal.largest / n for deal in deals])
    if max_share is not None and shares.min() > cap:
        raise InputError(
            f"No {k} folds were found that each hold at most {cap:.0%} of the rows, as the most even have "
            f"one with {shares.min():.0%}; raise max_share."
        )
    deals = [deal for deal, share in zip(deals, shares, strict=True) if share <= max(cap, shares.min())]
    if not survey.clustered:
        probes = some_of(n, 1000)
        fits = (mismatch(survey.points.separation(deal.fold[survey.leaf], probes)) for deal in deals)
        return Candidate(deals[int(np.argmin(list(fits))) if len(deals) > 1 else 0].fold, None)
    ws = np.array([mismatch(survey.gaps(deal.by_leaf(survey), len(deal.fold))) for deal in deals])
    order = np.argsort(ws, kind="stable")
    for index in order[ws[order] <= ws.min() + CLOSE_ENOUGH * survey.target.mean()]:
        fold = deals[index].by_leaf(survey)
        if not _stranded(fold, classes).any():
            return Candidate(fold, len(deals[index].fold))
    best = deals[order[0]]
    return Candidate(_rescue(best.by_leaf(survey), classes, survey), len(best.fold))


class _Deal(NamedTuple):
    fold: Ints  # per cluster
    largest: float  # rows in the largest fold

    def by_leaf(self, survey: Survey) -> Ints:
        return self.fold[survey.hierarchy.cut(len(self.fold))]


def _deals(survey: Survey, k: int) -> Iterator[_Deal]:
    """For each cut, sweep across the map and deal the clusters in turn, so that neighbours part."""
    axes = principal_axes(survey.points.xyz)
    turns = np.arange(4)[:, None] * np.pi / 4
    sweeps = np.cos(turns) * axes[0] + np.sin(turns) * axes[1]
    order = survey.hierarchy.order
    leaf_sizes = survey.sizes[order]
    moments = survey.centres[order] * leaf_sizes[:, None]
    for count in survey.counts(k, steps=100):
        starts = survey.hierarchy.starts(count)
        sizes = np.add.reduceat(leaf_sizes, starts)
        middles = np.add.reduceat(moments, starts) / sizes[:, None]
        # With few clusters to a fold, it matters which ones share it.
        orders = [
            np.argsort(middles @ sweep, kind="stable") for sweep in sweeps[: 1 + 3 * (k < count <= 4 * k)]
        ]
        folds = [_in_turn(met, sizes, k) for met in orders]
        if count == k + 1:  # the one pair that shares a fold may also be neighbours
            pairs = np.unique(np.sort(tree(middles).query(middles, k=2)[1]), axis=0)
            folds += [np.insert(np.arange(k), second, first) for first, second in pairs]
        yield from (_Deal(fold, np.bincount(fold, sizes).max()) for fold in folds)


def _in_turn(met: Ints, sizes: Ints, k: int) -> Ints:
    large = sizes[met] * k >= sizes.sum()  # these fill a fold alone
    alone = int(large.sum())
    fold = np.empty(len(met), dtype=np.intp)
    fold[met[large]] = np.arange(alone)
    fold[met[~large]] = alone + np.arange(len(met) - alone) % max(1, k - alone)
    return fold


def _draws(survey: Survey, classes: Ints, k: int, rng: np.random.Generator) -> Iterator[_Deal]:
    """Stratified random folds; several for a small sample, where chance alone moves W."""
    for _ in range(RANDOM_DRAWS if survey.n_leaves <= 500 else 1):
        if survey.n_leaves < len(survey.leaf):
            fold = assign(classes, k, rng)
        else:
            fold = np.argsort(shuffled_by_stratum(survey.n_leaves, classes.argmax(axis=1), rng)) % k
        yield _Deal(fold, np.bincount(fold, survey.sizes).max())


def _stranded(fold: Ints, classes: Ints) -> Bools:
    """Per class: whether it has several leaves, yet all in one fold, whose model would never see it."""
    holders = [fold[column > 0] for column in classes.T]
    return np.array([len(folds) > 1 and folds.min() == folds.max() for folds in holders])


def _rescue(fold: Ints, classes: Ints, survey: Survey) -> Ints:
    """Cut each fold that strands a class once, through the middle of that class, and move one side."""
    for column in np.flatnonzero(_stranded(fold, classes)):
        before = _stranded(fold, classes)
        if not before[column]:
            continue
        holders = np.flatnonzero(classes[:, column])
        along = survey.centres @ principal_axes(survey.centres[holders])[0]
        holders = holders[np.argsort(along[holders], kind="stable")]
        staying, leaving = np.split(holders, [len(holders) // 2])
        moving = (fold == fold[staying[0]]) & (along > along[leaving[0]])
        moving[leaving] = True
        for destination in np.argsort(np.bincount(fold, survey.sizes), kind="stable"):
            moved = np.where(moving, destination, fold)
            if _stranded(moved, classes).sum() < before.sum():
                fold = moved
                break
    return fold
