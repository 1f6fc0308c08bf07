"""Ward's hierarchy of clusters in n log n time and linear memory."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from foldwise.core.arrays import Floats, Ints
from foldwise.geometry.points import tree

EXACT = 320  # with this few clusters left, every pair is a candidate for merging
NEIGHBOURS = 6  # with more, only the nearest few centres are


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Leaves in an order that keeps every cluster together, so a cut is a set of breaks in that order."""

    order: Ints
    breaks: Ints  # positions in `order` where a cluster starts, from the first split to the last

    @cached_property
    def position(self) -> Ints:
        """Where each leaf is in `order`."""
        return np.argsort(self.order)

    def starts(self, count: int) -> Ints:
        """Where each of `count` clusters starts in `order`."""
        return np.sort(self.breaks[:count])

    def cut(self, count: int) -> Ints:
        """Each leaf's cluster among `count`."""
        sizes = np.diff(self.starts(count), append=len(self.order))
        return np.repeat(np.arange(count), sizes)[self.position]


def ward(xyz: Floats, weights: Ints, rng: np.random.Generator) -> Hierarchy:
    """Merge weighted points in rounds, each joining all clusters that are each other's cheapest partner.

    This is Ward's hierarchy exactly for up to `EXACT` points, and close to it for more. `rng` settles ties.
    """
    n = len(xyz)
    centre = xyz - xyz.mean(axis=0)
    weight = weights.astype(np.float64)
    height = np.zeros(n)
    head, tail = np.arange(n), np.arange(n)  # each cluster is a linked list of leaves
    following = np.zeros(n, dtype=np.intp)
    joined_at = np.full(n, np.inf)
    while len(centre) > 1:
        a, b, cost = (_among_all if len(centre) <= EXACT else _among_near)(centre, weight, rng)
        # A cluster must outrank its parts, even when their costs tie.
        height[a] = np.maximum(cost, np.nextafter(np.maximum(height[a], height[b]), np.inf))
        following[tail[a]] = head[b]
        joined_at[head[b]] = height[a]
        tail[a] = tail[b]
        weight[a] += weight[b]
        centre[a] += (weight[b] / weight[a])[:, None] * (centre[b] - centre[a])
        left = np.delete(np.arange(len(centre)), b)
        centre, weight, height, head, tail = centre[left], weight[left], height[left], head[left], tail[left]
    leaves = [int(head[0])]
    successor = following.tolist()
    for _ in range(n - 1):
        leaves.append(successor[leaves[-1]])
    order = np.array(leaves)
    return Hierarchy(order, np.argsort(-joined_at[order], kind="stable"))


def _among_all(centre: Floats, weight: Floats, rng: np.random.Generator) -> tuple[Ints, Ints, Floats]:
    cost = cdist(centre, centre, "sqeuclidean") / np.add.outer(1 / weight, 1 / weight)
    tie_break = 1e-9 * rng.random(len(cost))
    cost *= 1 + np.add.outer(tie_break, tie_break)
    np.fill_diagonal(cost, np.inf)
    partner = cost.argmin(axis=1)
    own = np.arange(len(cost))
    a = np.flatnonzero((partner[partner] == own) & (own < partner))
    return a, partner[a], cost[a, partner[a]]


def _among_near(centre: Floats, weight: Floats, rng: np.random.Generator) -> tuple[Ints, Ints, Floats]:
    n = len(centre)
    own = np.arange(n)
    # Nudged, since groups can share a centre, and a tree scans all the points that it can't tell apart.
    nudged = centre + 1e-9 * (np.ptp(centre) or 1) * rng.random(centre.shape)
    chord, near = tree(nudged).query(nudged, k=NEIGHBOURS + 1)
    cost = chord**2 / (1 / weight[:, None] + 1 / weight[near])
    cost[near == own[:, None]] = np.inf
    choice = cost.argmin(axis=1)
    partner, cost = near[own, choice], cost[own, choice]
    # Each cluster proposes its cheapest merge, which is made if no better-ranked one involves either side.
    # Noise in the ranking keeps steadily widening gaps, as along a transect, from merging one pair a round.
    rank = np.empty(n, dtype=np.intp)
    rank[np.argsort(cost * (1 + 0.2 * rng.random(n)))] = own
    first = rank.copy()
    np.minimum.at(first, partner, rank)
    a = np.flatnonzero((first == rank) & (first[partner] == rank))
    return a, partner[a], cost[a]
