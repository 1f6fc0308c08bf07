"""Gaps cut into the training places, so that a covariance is learned for the distances of the map."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.models.builtin.localkriging.covariance import Neighbourhoods
from foldwise.models.builtin.localkriging.neighbours import NeighbourSearch

# The sides of the squares that are cut out, in mean gaps. Squares that touch make wider gaps still.
_SIDES = (0.5, 1.5, 4, 8)
_CUT_SHARE = 0.25
_FEWEST_ACROSS = 5  # squares, so that some are cut and most are not


def cut_gaps(
    places: Floats, values: Floats, weights: Floats, *, gap: float, count: int, neighbours: int
) -> Neighbourhoods:
    """About `count` places inside gaps, from far narrower to far wider than `gap`, with neighbours outside.

    The places are in a random order, and their first two axes lie along the ground.
    """
    rng = np.random.default_rng(0)
    lines: list[Ints] = []
    neighbours = min(neighbours, len(places) // 2)
    sides = np.minimum(gap * np.array(_SIDES), extent(places) / _FEWEST_ACROSS)
    for turn, side in enumerate(sides):
        is_cut = _draws_by_square(places[:, :2] / side + rng.random(2), rng) < _CUT_SHARE
        if not 0 < is_cut.sum() <= len(places) - neighbours:  # then single places take turns
            is_cut = np.arange(len(places)) % len(sides) == turn
        kept, cut = np.flatnonzero(~is_cut), np.flatnonzero(is_cut)[: count // len(_SIDES)]
        near = kept[NeighbourSearch(places[kept], neighbours).around(places[cut])]
        lines.append(np.column_stack([near, cut]))
    members: Ints = np.concatenate(lines)
    return Neighbourhoods(places[members] - places[members[:, -1:]], values[members], weights[members])


def extent(places: Floats) -> float:
    """The longer side of a box around most of the places, which are in a random order."""
    for tail, some in ((0.02, places[:10_000]), (0, places)):
        if side := float(np.ptp(np.quantile(some, [tail, 1 - tail], axis=0), axis=0).max()):
            return side
    return 1.0


def _draws_by_square(positions: Floats, rng: np.random.Generator) -> Floats:
    """A random number for each position, which those in one unit square share. They repeat far away."""
    pattern = rng.random((251, 251))
    column, row = (np.floor(positions) % len(pattern)).astype(np.intp).T
    return np.asarray(pattern[row, column])
