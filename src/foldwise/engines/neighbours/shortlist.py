"""Quick searches for the rows that may be nearest, with a proof of how far away all others are."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from foldwise.arrays import Floats, Ints
from foldwise.engines.neighbours.space import EPS, FAR

BLOCK_CELLS = 2**20  # distances held at once
FEWEST_QUERIES = 48  # below this, a matrix product waits on memory


class Index:
    """Some rows of a table under one scale, ready to be searched."""

    def __init__(self, X: Floats, members: Ints, stretch: Floats, power: int) -> None:
        self._X, self._members, self._power = X, members, power
        points = X[members]
        self._centre = points.mean(axis=0)
        # No coordinate exceeds 1, so that single precision can't overflow.
        self._unit = float((np.abs(X - self._centre) * stretch).max()) or 1.0
        self._stretch = stretch / self._unit
        self._points = (points - self._centre) * self._stretch

    def shortlist(self, rows: Ints, length: int, *, precise: bool) -> tuple[Ints, Floats]:
        """For each row, `length` near members in any order, and a distance that no other is within."""
        n_members, n_columns = self._points.shape
        if length >= n_members:
            return np.broadcast_to(self._members, (len(rows), n_members)), np.full(len(rows), FAR)
        queries = (self._X[rows] - self._centre) * self._stretch
        if self._suits_a_tree(length):
            distances, found = self._tree.query(queries, length + 1, p=self._power)
            found, horizon = found[:, :-1], distances[:, -1]
        elif self._power == 1:
            found, horizon = self._scan(
                lambda block: cdist(queries[block], self._points, "cityblock"), len(rows), length
            )
        else:
            found, horizon = self._by_products(queries, length, np.float64 if precise else np.float32)
        return self._members[found], np.maximum(horizon - 4 * n_columns**2 * EPS, 0) * self._unit

    def _suits_a_tree(self, length: int) -> bool:
        """A tree opens leaves in proportion to the list, and exponentially more with each column."""
        n_members, n_columns = self._points.shape
        break_even = 10 if self._power == 2 else 2
        return n_columns < 20 and n_members > break_even * (length + 10) * 2.0**n_columns

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._points, leafsize=32, balanced_tree=False)

    def _by_products(self, queries: Floats, length: int, dtype: type[np.floating]) -> tuple[Ints, Floats]:
        points = self._points
        left = np.column_stack([-2 * queries, np.ones(len(queries))]).astype(dtype)
        right = np.vstack([points.T, np.einsum("ij,ij->i", points, points)]).astype(dtype, order="C")
        found, beyond = self._scan(lambda block: left[block] @ right, len(queries), length)
        # Rounding moves a squared distance d² by under noise * (|q| + |p|)², and |p| <= |q| + d.
        noise = (points.shape[1] + 4) * float(np.finfo(dtype).eps)
        squares = np.einsum("ij,ij->i", queries, queries)
        least = (beyond + squares * (1 - 8 * noise) - float(np.finfo(dtype).tiny) / noise) / (1 + 2 * noise)
        return found, np.sqrt(np.maximum(least, 0))

    def _scan(self, measure: Callable[[slice], Floats], n_queries: int, length: int) -> tuple[Ints, Floats]:
        found, horizon = np.empty((n_queries, length), dtype=np.intp), np.empty(n_queries)
        step = max(FEWEST_QUERIES, BLOCK_CELLS // len(self._points))
        for start in range(0, n_queries, step):
            block = slice(start, start + step)
            found[block], horizon[block] = smallest(measure(block), length)
        return found, horizon


def smallest(values: Floats, count: int) -> tuple[Ints, Floats]:
    """The positions of the `count` smallest values in each line, and the next smallest value."""
    n_lines, width = values.shape
    lines = np.arange(n_lines)
    depth = int(np.sqrt(width / (count + 1) / 2))
    if depth < 3:
        order = np.argpartition(values, count, axis=1)
        return order[:, :count], values[lines, order[:, count]]

    # Taking minima is far cheaper than partitioning. So deal the values into piles: all that we want lie in
    # the piles with the smallest minima, or among the few left over from the deal.
    n_piles = width // depth
    dealt = n_piles * depth
    minima = values[:, :dealt].reshape(n_lines, depth, n_piles).min(axis=1)
    piles = np.argpartition(minima, count, axis=1)[:, None, : count + 1]
    places = (piles + np.arange(0, dealt, n_piles)[:, None]).reshape(n_lines, -1)
    places = np.hstack([places, np.broadcast_to(np.arange(dealt, width), (n_lines, width - dealt))])
    kept = values.take(places + lines[:, None] * width)
    order = np.argpartition(kept, count, axis=1)
    return pick(places, order[:, :count]), kept[lines, order[:, count]]


def pick(values: np.ndarray, order: Ints) -> np.ndarray:
    """`np.take_along_axis` on the last of two axes, several times sooner."""
    return values.take(order + np.arange(0, values.size, values.shape[1])[:, None])
