"""Nearest-neighbour distance matching leave-one-out (Milà, Mateu, Pebesma and Meyer 2022)."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from numbers import Real

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.checks import check_switch
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds, Layout
from foldwise.core.limits import Limit
from foldwise.core.question import Question
from foldwise.geometry.distances import wasserstein
from foldwise.geometry.points import Points, some_of
from foldwise.maps.domain import Domain, domain_points
from foldwise.splitters.groups import numbered
from foldwise.splitters.protocol import check_enough
from foldwise.splitters.questions import about_map
from foldwise.splitters.spatial.background import domain_name, sampled_rows, with_background
from foldwise.splitters.spatial.sample import SpatialSample
from foldwise.splitters.spatial.shared import Distance, about_units, check_distance, length, presences

SPLITS = Limit(20_000, "splits", "use kNNDM, which matches the same distances with k fits")
BAND = 64  # pairs per row that are held at once


@dataclass(frozen=True, kw_only=True)
class NNDM:
    """Leave-one-out, with each row's nearest neighbours left out until distances match those of the domain.

    Use it to judge a map from a small sample. It costs one fit for each row, where `KNNDM` costs k. A row
    never trains on its own group.

    Args:
        domain: Where the model will predict: points, or a polygon or raster file. By default it is the
            study's domain, the rasters, the background, or else the sample's convex hull.
        phi: Distances beyond this one, such as "50km", are not matched.
        min_train: The least share of the rows that a training set keeps.
        validate_background: With background rows, only presences get a split. This says whether the
            background that a split leaves out is validated in it too, which an AUC needs.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> xy = np.array([[x, x % 2] for x in (0, 1, 2, 50, 51, 52, 100, 101, 102)])  # three clumps
        >>> data = fw.Dataset.from_arrays(xy, np.arange(9) / 2, coords=xy, crs="planar")
        >>> folds = fw.NNDM().folds(data)
        >>> print(folds.validation(0), folds.train(0))
        [0] [3 4 5 6 7 8]
    """

    domain: Domain | None = field(default=None, repr=False)
    phi: Distance | None = None
    min_train: float = 0.5
    validate_background: bool = True

    def __post_init__(self) -> None:
        if self.phi is not None:
            check_distance("phi", self.phi)
        if not isinstance(self.min_train, Real) or not 0 <= self.min_train <= 1:
            raise InputError(f"min_train must be a share from 0 to 1, but it is {self.min_train!r}.")
        check_switch("validate_background", self.validate_background)

    def question(self, data: Data) -> Question:
        """The question that this splitter's folds of `data` answer."""
        return about_map(data, self.domain)

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        points = Points.of_rows(data, needed_by="NNDM")
        sampled, joins = sampled_rows(data)
        domain = domain_points(self.domain, sampled, points)
        by_presences = not data.kind.all_observed
        focal = np.flatnonzero(presences(data)) if by_presences else np.arange(len(data))
        SPLITS.check(len(focal), subject="NNDM on this table")
        sample = points.take(focal)
        groups = None if data.whole_groups is None else data.whole_groups[focal]
        units = SpatialSample.against(
            points if sampled is data else sample, domain, sampled.whole_groups
        ).units()
        check_enough(
            len(focal if groups is None else np.unique(groups)), "row" if groups is None else "group", 2
        )
        target = sample.nearest_chords(domain.xyz)
        phi = np.inf if self.phi is None else points.chord(length("phi", self.phi, points))
        radii = _Sweep(sample, groups, np.sort(target)).radii(phi, self.min_train)
        excluding = partial(_nearer, points, data.whole_groups, focal, radii)
        layout = Layout(focal, np.arange(len(focal) + 1), np.zeros(len(focal), dtype=np.intp))
        given = data.domain if self.domain is None else self.domain
        adding = by_presences and self.validate_background
        return Folds(
            scheme="nndm",
            n_rows=len(data),
            held_out=with_background(layout, excluding, data) if adding else layout,
            excluding=excluding,
            description="leave-one-out with distance matching (NNDM)"
            + (", over the presences" if by_presences else ""),
            question=self.question(data),
            details={
                "w": wasserstein(points.distance(radii), points.distance(target)),
                "median_radius": float(np.median(points.distance(radii))),
                "median_domain_distance": float(np.median(points.distance(target))),
                "domain": domain_name(given, data),
            },
            **about_units(units[joins], data),
        )


def _nearer(points: Points, groups: Ints | None, focal: Ints, radii: Floats, split: int) -> Ints:
    excluded = points.nearest_chords(points.xyz, focal[split : split + 1]) < radii[split]
    return np.flatnonzero(excluded if groups is None else excluded | (groups == groups[focal[split]]))


class _Sweep:
    """A radius grows around every row at once, and rows stop one by one, each at a neighbour.

    The method asks at every neighbour whether too many rows would have stopped by now. But with `done` rows
    stopped, the answer is yes all the way to a known quantile of the target. So the sweep jumps there and
    stops the next row to meet a neighbour: one step per row, instead of one per neighbour left out.
    """

    def __init__(self, points: Points, groups: Ints | None, target: Floats) -> None:
        self.points = points
        self.n = len(points)
        self.group = (np.arange(self.n) if groups is None else numbered(groups)).astype(np.int16)
        # Rows of two groups at each place are enough for any row to meet that place.
        first = points.distinct()
        others = np.flatnonzero(self.group != self.group[first][points.site])
        self.representatives = np.concatenate([first, points.distinct(others)])
        self.target: list[float] = target.tolist()
        self.done = 0
        self.passed = -1.0  # every chord up to `passed` is dealt with
        self.radius = np.zeros(self.n)
        self.growing = [True] * self.n

    def radii(self, phi: float, min_train: float) -> Floats:
        """Per row, the chord to the nearest row that it still trains on."""
        caps = self._caps(phi, min_train)
        by_cap = np.argsort(caps)[::-1].tolist()
        cap = caps.tolist()

        def next_stop() -> float:
            while not self.growing[by_cap[-1]]:
                by_cap.pop()
            return min(self.target[self.done * len(self.target) // self.n], cap[by_cap[-1]])

        while self.done < self.n:
            chords, rows, end = self._band(max(next_stop(), np.nextafter(self.passed, np.inf), 0), caps)
            at = 0
            while self.done < self.n:
                at = bisect_left(chords, next_stop(), at)
                while at < len(rows) and not self.growing[rows[at]]:
                    at += 1
                if at == len(rows):
                    break
                after = bisect_right(chords, chords[at], at)
                self._stop(sorted({row for row in rows[at:after] if self.growing[row]}), chords[at], cap)
                at = after
            self.passed = end
        return self.radius

    def _stop(self, tied: list[int], chord: float, cap: list[float]) -> None:
        """Stop those of the `tied` rows that must stop at this chord, where each meets a neighbour.

        They pass it in turn. When one must stop, so do the rest.
        """
        wanted = self.n * bisect_right(self.target, chord)
        for place, row in enumerate(tied):
            if cap[row] <= chord or (self.done + len(tied) - place - 1) * len(self.target) < wanted:
                for stopping in tied[place:]:
                    self.radius[stopping], self.growing[stopping] = chord, False
                self.done += len(tied) - place
                return

    def _caps(self, phi: float, min_train: float) -> Floats:
        """The chord at which each row must stop: its first past `phi`, or with too few rows left."""
        n = self.n
        caps = np.empty(self.n)
        spare = n - 1 - int(np.count_nonzero(np.arange(1, n + 1) / n <= min_train))
        for rows, chords in self._blocks(np.arange(n), np.arange(n)):
            last = np.minimum(np.partition(chords, max(spare, 0), axis=1)[:, max(spare, 0)], phi)
            last = last if spare >= 0 else np.full(len(rows), -1.0)
            beyond = np.where(chords > last[:, None], chords, np.inf).min(axis=1)
            caps[rows] = np.minimum(beyond, chords.max(axis=1))
        return caps

    def _band(self, start: float, caps: Floats) -> tuple[list[float], list[int], float]:
        """The next chords that growing rows will meet, in order; their rows; and the band's end."""
        rows = np.flatnonzero(self.growing)
        columns = self.representatives
        probes = rows[some_of(len(rows), 16)]
        ahead = np.concatenate([c[_between(c, start, caps[r])] for r, c in self._blocks(probes, columns)])
        rank = BAND * self.n * len(probes) // len(rows)
        end = float(np.partition(ahead, rank)[rank]) if rank < len(ahead) else float(caps[probes].max())
        met, owners = [], []
        for some, chords in self._blocks(rows, columns):
            hits = np.flatnonzero(_between(chords, start, np.minimum(caps[some], end)))
            met.append(chords.ravel()[hits])
            owners.append(some[hits // len(columns)])
        order = np.argsort(np.concatenate(met))
        return np.concatenate(met)[order].tolist(), np.concatenate(owners)[order].tolist(), end

    def _blocks(self, rows: Ints, columns: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Chords from `rows` to `columns`, with -1 within a group, where they don't count."""
        for some, chords in self.points.chord_blocks(rows, columns):
            chords[self.group[some, None] == self.group[columns]] = -1
            yield some, chords


def _between(chords: Floats, start: float, ends: Floats) -> Bools:
    return (chords >= start) & (chords <= ends[:, None])
