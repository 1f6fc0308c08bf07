"""Spatial sorting bias, and the means of removing it (Hijmans 2012).

Held-out presences tend to lie nearer to the training presences than held-out absences do. Distance alone then
earns a high AUC, and so does any model that merely remembers where the presences were.
"""

from bisect import bisect_left
from dataclasses import asdict, dataclass
from typing import Any, cast

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.geometry.distances import measured_splits
from foldwise.geometry.points import Points
from foldwise.results.result import SortingBiasDict


@dataclass(frozen=True, kw_only=True)
class SortingBias:
    """How well the distance to the nearest training presence separates held-out presences from absences.

    `diagnostics.sorting_bias` and `fold_sorting_bias` return one. Use it to discount an AUC.

    Examples:
        >>> import foldwise as fw
        >>> presences, absences, training = [[1, 0], [3, 0]], [[2, 0], [14, 0]], [[0, 0]]
        >>> bias = fw.diagnostics.sorting_bias(presences, absences, training, lonlat=False)
        >>> round(bias.calibrated_auc(0.9), 2)
        0.65
    """

    presence_distance: float  # the mean distance to the nearest training presence
    absence_distance: float
    null_auc: float | None  # of the geographic null model; None if no split holds out both classes

    @property
    def ratio(self) -> float | None:
        """Presences' over absences' distance: near 1 without bias, near 0 if it alone tells them apart."""
        return self.presence_distance / self.absence_distance if self.absence_distance else None

    def calibrated_auc(self, auc: float) -> float | None:
        """A model's AUC on the same rows, less what the null model earns above chance."""
        return None if self.null_auc is None else auc + 0.5 - max(0.5, self.null_auc)

    def to_dict(self) -> SortingBiasDict:
        return cast(SortingBiasDict, {**asdict(self), "ratio": self.ratio})


@dataclass(frozen=True, eq=False, kw_only=True)
class Pairs:
    """Presences matched with absences that lie equally far from the training presences.

    `diagnostics.pairwise_distance_sample` returns one. Use its positions to pick the rows to score.

    Examples:
        >>> import foldwise as fw
        >>> presences, absences, training = [[1, 0], [3, 0]], [[3, 1], [13, 0]], [[0, 0]]
        >>> pairs = fw.diagnostics.pairwise_distance_sample(presences, absences, training, lonlat=False)
        >>> [presences[at] for at in pairs.presences], pairs.unmatched
        ([[3, 0]], 1)
    """

    presences: Ints  # positions among the presences given; one entry per pair
    absences: Ints
    unmatched: int  # presences
    bias: SortingBias | None  # what remains among the pairs

    def to_dict(self) -> dict[str, Any]:
        return {
            "presences": self.presences.tolist(),
            "absences": self.absences.tolist(),
            "unmatched": self.unmatched,
            "bias": self.bias and self.bias.to_dict(),
        }


def bias_of(presences: Floats, absences: Floats) -> SortingBias:
    """The bias among held-out rows, from each one's distance to the nearest training presence."""
    return SortingBias(
        presence_distance=float(presences.mean()),
        absence_distance=float(absences.mean()),
        null_auc=_auc_of_nearness(presences, absences),
    )


def bias_over_folds(
    points: Points, present: Bools, folds: Folds, *, observed: Bools | None = None
) -> SortingBias | None:
    """The sorting bias of the folds' held-out rows; None if they lack presences or absences.

    The null AUC is taken within splits and averaged by their `observed` rows, as a model's AUC is.
    """
    sides: tuple[list[Floats], list[Floats]] = ([], [])
    aucs, sizes = [], []
    for train, rows in measured_splits(folds, len(points)):
        if present[train].any():
            distances = points.nearest(points.take(rows), train[present[train]])
            sides[0].append(distances[present[rows]])
            sides[1].append(distances[~present[rows]])
            if 0 < present[rows].sum() < len(rows):
                aucs.append(_auc_of_nearness(sides[0][-1], sides[1][-1]))
                sizes.append(len(rows) if observed is None else observed[rows].sum())
    if not all(sum(map(len, side)) for side in sides):
        return None
    return SortingBias(
        presence_distance=float(np.concatenate(sides[0]).mean()),
        absence_distance=float(np.concatenate(sides[1]).mean()),
        null_auc=float(np.average(aucs, weights=sizes)) if aucs else None,
    )


def pair_up(presences: Floats, absences: Floats, order: Ints, *, tolerance: float, matches: int) -> Pairs:
    """Give each presence in `order` the unused absence at the most similar distance, `matches` times over."""
    if not tolerance > 0 or matches < 1:
        raise InputError(
            f"tolerance must be above 0 and matches at least 1, but they are {tolerance!r} and {matches!r}."
        )
    pool = sorted(zip(absences.tolist(), range(len(absences)), strict=True))
    pairs = []
    for presence in order.tolist() * matches:
        distance = float(presences[presence])
        above = bisect_left(pool, (distance, -1))
        options = [above] if above < len(pool) else []
        if above:
            options.append(bisect_left(pool, (pool[above - 1][0], -1)))  # the first of any equals
        ranked = [(abs(pool[place][0] - distance), pool[place][1], place) for place in options]
        if ranked and min(ranked)[0] < tolerance * distance:
            pairs.append((presence, pool.pop(min(ranked)[2])[1]))
    kept, matched = np.array(sorted(pairs, key=lambda pair: pair[0]), dtype=np.intp).reshape(-1, 2).T
    return Pairs(
        presences=kept,
        absences=matched,
        unmatched=len(presences) - len(np.unique(kept)),
        bias=bias_of(presences[np.unique(kept)], absences[matched]) if pairs else None,
    )


def _auc_of_nearness(presences: Floats, absences: Floats) -> float:
    ordered = np.sort(absences)
    nearer = np.searchsorted(ordered, presences, side="left")
    nearer += np.searchsorted(ordered, presences, side="right")
    return float(1 - nearer.mean() / (2 * len(absences)))
