"""A sample seen against its domain: what kNNDM, the matched test set and the units for intervals share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data, HasData, as_data
from foldwise.geometry.distances import SIGNIFICANCE, clustering_p
from foldwise.geometry.points import Points, centres, tree
from foldwise.geometry.ward import Hierarchy, ward
from foldwise.maps.domain import Domain, distances_to_sample, domain_points
from foldwise.splitters.groups import numbered
from foldwise.splitters.spatial.background import sampled_rows

PROBES = 600  # rows whose distances stand for all while searching
COARSE = 256  # cuts into this many clusters or fewer are measured from one table
FEWEST_UNITS = 8
MOST_SEPARATE = 9  # more clusters than this fill the default folds without being cut
_LARGEST_CLUSTER = 0.75  # of the rows; with more, it is the sample, and the others are its outliers


@dataclass(frozen=True, eq=False)
class SpatialSample:
    """Rows gathered into leaves that are never divided: groups if there are any, or else places."""

    points: Points
    leaf: Ints  # per row
    target: Floats  # the distance from each point of the domain to the nearest row
    grouped: bool
    may_separate: bool = True  # not for presences, whose patches are what a model is to learn

    @classmethod
    def of(cls, data: Data, domain: Domain | None, *, needed_by: str) -> "SpatialSample":
        points = Points.of_rows(data, needed_by=needed_by)
        return cls.against(points, domain_points(domain, data, points), data.whole_groups)

    @classmethod
    def of_observations(
        cls, data: Data, domain: Domain | None, *, needed_by: str
    ) -> tuple["SpatialSample", Data, Ints | slice]:
        """The sample of a table's observations, followed by the two values of `sampled_rows`."""
        sampled, joins = sampled_rows(data)
        sample = cls.of(sampled, domain, needed_by=needed_by)
        return replace(sample, may_separate=data.kind.all_observed), sampled, joins

    @classmethod
    def against(cls, points: Points, domain: Points, groups: Ints | None = None) -> "SpatialSample":
        leaf = points.site if groups is None else numbered(groups)
        return cls(points, leaf, distances_to_sample(domain, points), grouped=groups is not None)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.leaf)

    @property
    def n_leaves(self) -> int:
        return len(self.sizes)

    @property
    def leaf_name(self) -> str:
        return "group" if self.grouped else "distinct location"

    @cached_property
    def centres(self) -> Floats:
        return centres(self.points.xyz, self.leaf)

    @cached_property
    def clustered(self) -> bool:
        """Whether leaves are closer to each other than the domain is to them. If not, random folds match."""
        one_each = np.empty(self.n_leaves, dtype=np.intp)
        one_each[self.leaf] = np.arange(len(self.leaf))
        if self.grouped:
            spacing = self.points.separation(self.leaf, one_each)
        else:
            spacing = self.points.take(one_each).spacing()
        return clustering_p(spacing, self.target) < SIGNIFICANCE

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return ward(self.centres, self.sizes, np.random.default_rng(0))

    def counts(self, least: int, *, steps: int) -> list[int]:
        """Numbers of clusters to try, even in logarithm. Fine cuts differ little, so fewer are tried."""
        counts = np.unique(np.geomspace(least, max(least, self.n_leaves - 2), steps).round().astype(int))
        fine = counts[counts > 2 * COARSE][::-4]
        return sorted({*counts[counts <= 2 * COARSE].tolist(), *fine.tolist(), self.n_leaves})

    @cached_property
    def probes(self) -> Ints:
        """Rows spread evenly through the hierarchy, and so over the map."""
        n = len(self.leaf)
        order = np.argsort(self.hierarchy.position[self.leaf], kind="stable")
        return order if n <= PROBES else order[((np.arange(PROBES) + 0.5) * n / PROBES).astype(np.intp)]

    def separations(self, label: Ints, count: int) -> Floats:
        """Each probe's distance to the nearest row with another label, given one label per leaf.

        Labels must be constant within the hierarchy's `count` clusters. The result is exact for coarse cuts;
        for fine ones it stops at the edge of a neighbourhood that is wider than most clusters.
        """
        own = label[self.leaf[self.probes], None]
        if count <= COARSE:
            leaves, chords = self._to_coarse_clusters
            return self.points.distance(np.where(label[leaves] != own, chords, np.inf).min(axis=1))
        leaves, chords = self._to_neighbours
        other = label[leaves] != own
        other[:, -1] = True
        return self.points.distance(chords[np.arange(len(own)), other.argmax(axis=1)])

    @cached_property
    def separate_clusters(self) -> int | None:
        """How many clusters the rows form, if they are few and stand well apart.

        Any further cut would then leave rows under half as far from each other as the domain is from them.
        """
        finest = min(self.n_leaves, MOST_SEPARATE + 3)
        if not self.may_separate or finest < 3 or not self.clustered:
            return None
        cuts = {count: self.separations(self.hierarchy.cut(count), count) for count in range(2, finest + 1)}
        within: list[float] = []  # how far apart each finer cut puts the rows that it divides
        for count in range(finest - 1, 1, -1):
            divided = cuts[count + 1][cuts[count + 1] < cuts[count]]
            if len(divided) and np.median(divided) >= np.median(self.target) / 2:
                return self._if_apart(count + 1, cuts[count + 1], within)
            within.append(float(np.median(divided)) if len(divided) else 0.0)
        return self._if_apart(2, cuts[2], within)

    def _if_apart(self, count: int, separations: Floats, within: list[float]) -> int | None:
        if count > MOST_SEPARATE or not within or separations.min() <= max(within):
            return None
        largest = np.bincount(self.hierarchy.cut(count), self.sizes).max()
        return count if largest <= _LARGEST_CLUSTER * len(self.leaf) else None

    def units(self) -> Ints:
        """Per row, its cluster in the finest cut with gaps as wide as the domain's distances."""
        if self.separate_clusters:
            return self.hierarchy.cut(self.separate_clusters)[self.leaf]
        if self.n_leaves <= FEWEST_UNITS or not self.clustered:
            return self.leaf
        mean, median = self.target.mean(), np.median(self.target)
        low, high = FEWEST_UNITS, self.n_leaves
        while low < high:
            count = min(2 * low, (low + high + 1) // 2)
            separations = self.separations(self.hierarchy.cut(count), count)
            if separations.mean() >= mean and np.median(separations) >= median:
                low = count
            else:
                high = count - 1
        return self.hierarchy.cut(low)[self.leaf]

    @cached_property
    def _representatives(self) -> Ints:
        """One row for each place of each leaf."""
        if not self.grouped:
            return self.points.distinct()
        return np.unique(self.leaf * len(self.leaf) + self.points.site, return_index=True)[1]

    @cached_property
    def _to_coarse_clusters(self) -> tuple[Ints, Floats]:
        """A leaf of each coarse cluster, and the chord from each probe to that cluster's nearest row."""
        starts = self.hierarchy.starts(COARSE)
        position = self.hierarchy.position[self.leaf[self._representatives]]
        order = np.argsort(position)
        firsts = np.searchsorted(position[order], starts)
        blocks = self.points.chord_blocks(self.probes, self._representatives[order])
        chords = np.vstack([np.minimum.reduceat(block, firsts, axis=1) for _, block in blocks])
        return self.hierarchy.order[starts], chords

    @cached_property
    def _to_neighbours(self) -> tuple[Ints, Floats]:
        """The leaves of each probe's nearest rows, and the chords to them."""
        xyz = self.points.xyz
        representatives = self._representatives
        chords, near = tree(xyz[representatives]).query(
            xyz[self.probes], k=max(32, 2 * len(representatives) // COARSE)
        )
        return self.leaf[representatives][near], chords


def spatial_units(data: Data | HasData) -> Ints:
    """A cluster number per row, for resampling clusters as roughly independent units.

    A clustered sample gives its own clusters: at least 8, unless fewer stand well apart. Rows that are
    spread over its hull are independent draws from it, so each place is a unit. Groups are
    never divided.
    """
    sample, _, joins = SpatialSample.of_observations(
        as_data(data), None, needed_by="Finding spatial clusters"
    )
    return sample.units()[joins]
