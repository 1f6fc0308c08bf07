"""A test set that lies as far from the training rows as the places to be predicted do."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from foldwise.core.arrays import Bools, Ints
from foldwise.core.checks import check_share
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError
from foldwise.core.streams import Stream
from foldwise.geometry.distances import mismatch_with
from foldwise.maps.domain import Domain
from foldwise.splitters.balance import shuffled_by_stratum, tabulate
from foldwise.splitters.protocol import generator
from foldwise.splitters.spatial.background import check_presences
from foldwise.splitters.spatial.sample import COARSE, SpatialSample

TOLERANCE = 0.2  # relative: a share of 0.2 is met by 0.16 to 0.24
DRAWS = 8  # for each coarse cut
BALANCE = 0.5  # what uneven classes cost, beside W as a share of the domain's mean distance


def matched_holdout(
    data: Data | HasData, *, share: float, seed: int | None, domain: Domain | None = None
) -> tuple[Ints, bool]:
    """The test rows, by the distance matching that kNNDM uses, and whether the sample is clustered.

    They are whole clusters. In order of importance, every class stays in training, the share is near
    `share`, and the distances and class shares match. A sample that is not clustered gets a stratified
    random test set.
    """
    every_row = as_data(data)
    check_share("The test share", share)
    sample, data, joins = SpatialSample.of_observations(every_row, domain, needed_by="A spatial test set")
    check_presences(every_row, sample.n_leaves, 3, "A test set needs")
    if sample.n_leaves < 2:
        raise InputError(
            f"A spatial test set needs at least 2 {sample.leaf_name}s, but the data has 1; "
            "keep no test set, or don't name the coordinates."
        )
    classes = tabulate(sample.leaf, data.y if data.classes else None)
    classes = classes[:, classes.any(axis=0)]
    totals = classes.sum(axis=0)
    rng = generator(seed, Stream.TEST_ROWS)
    mismatch = mismatch_with(sample.target)
    scale = sample.target.mean() or 1
    best, best_rank = np.empty(0, dtype=bool), (np.inf, np.inf, np.inf)
    whole = list(_whole_clusters(sample, classes, share))
    for count, test, held in whole or _candidates(sample, classes, share, rng):
        off_share = max(0, abs(held.sum() / len(data) / share - 1) - TOLERANCE)
        if data is not every_row:  # a few outlying observations may bring most of the other rows with them
            off_share += max(0, test[sample.leaf][joins].mean() - 2 * share)
        cost = BALANCE * np.abs(held / totals / share - 1).mean()
        rank: tuple[float, float, float] = (int((held == totals).sum()), off_share, cost)
        if sample.clustered and rank < best_rank:  # W can only add to the cost
            separations = sample.separations(test.view(np.int8), count)[test[sample.leaf[sample.probes]]]
            rank = (*rank[:2], cost + (mismatch(separations) / scale if len(separations) else 1e9))
        if rank < best_rank:
            best, best_rank = test, rank
    return np.flatnonzero(best[sample.leaf][joins]), sample.clustered


def _whole_clusters(sample: SpatialSample, classes: Ints, share: float) -> Iterator[tuple[int, Bools, Ints]]:
    """The test sets of whole separate clusters that leave two to train on, and every class.

    Their share may be half or twice that asked for, since a cut cluster would test the wrong distance.
    """
    count = sample.separate_clusters or 0
    for size in range(1, count - 1):
        cluster = sample.hierarchy.cut(count)
        for taken in combinations(range(count), size):
            test = np.isin(cluster, taken)
            held = classes[test].sum(axis=0)
            if share / 2 <= held.sum() / classes.sum() <= 2 * share and (held < classes.sum(axis=0)).all():
                yield count, test, held


def _candidates(
    sample: SpatialSample, classes: Ints, share: float, rng: np.random.Generator
) -> Iterator[tuple[int, Bools, Ints]]:
    """Random test sets: the number of clusters drawn from, which leaves are in, and their rows by class."""
    for count in sample.counts(2, steps=30) if sample.clustered else [sample.n_leaves]:
        if count == sample.n_leaves:
            cluster = np.arange(count)
            table = classes
        else:
            cluster = sample.hierarchy.cut(count)
            table = np.add.reduceat(classes[sample.hierarchy.order], sample.hierarchy.starts(count))
        fine_draws = 1 if sample.clustered else 4
        for _ in range(DRAWS if count <= COARSE else fine_draws):
            taken = _draw(table, share, rng)
            yield count, taken[cluster], table[taken].sum(axis=0)


def _draw(table: Ints, share: float, rng: np.random.Generator) -> Bools:
    """Clusters that hold about `share` of the rows, and of each class as far as they can."""
    sizes = table.sum(axis=1)
    totals = table.sum(axis=0)
    stratum = (table / totals).argmax(axis=1)
    # Interleave the strata, each in a random order, so that any opening stretch is stratified.
    members = np.bincount(stratum)
    rank = np.argsort(shuffled_by_stratum(len(table), stratum, rng)) - (np.cumsum(members) - members)[stratum]
    order = np.argsort((rank + rng.random(len(members))[stratum]) / members[stratum])
    # One holder of each class is set aside for training, as is any cluster too large for the test set.
    kept = sizes > (1 + TOLERANCE) * share * sizes.sum()
    for column in table[order[::-1]].T:
        holders = order[::-1][column > 0]
        kept[holders[0]] |= not kept[holders].any()
    order = order[~kept[order]]
    if not len(order):
        order = np.lexsort([sizes, (table == totals).any(axis=1)])[:1]
    taken = np.zeros(len(table), dtype=bool)
    taken[order[: np.abs(np.cumsum(sizes[order]) - share * sizes.sum()).argmin() + 1]] = True
    return taken
