"""Quick searches for the rows that may be nearest, with a proof of how far away all others are."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.engines.neighbours.space import EPS, FAR

BLOCK_CELLS = 2**19  # distances held at once
FEWEST_QUERIES = 24  # below this, a matrix product waits on memory
SPARSE_SHARE = 0.02  # a column is sparse if a smaller share of its rows is not zero
FEWEST_SPARSE = 50  # with this many sparse columns, they are multiplied apart from the rest


class Index:
    """Some rows of a table under one scale, ready to be searched."""

    def __init__(self, X: Floats, members: Ints, stretch: Floats, power: int) -> None:
        self._X = X
        self._members = members
        self._power = power
        points = X[members]
        self._sparse = np.zeros(X.shape[1], dtype=bool)
        if X.shape[1] >= FEWEST_SPARSE:
            rare = np.count_nonzero(points, axis=0) < SPARSE_SHARE * len(points)
            self._sparse = rare & (rare.sum() >= FEWEST_SPARSE)
        self._centre = np.where(self._sparse, 0, points.mean(axis=0))
        # No coordinate exceeds 1, so that single precision can't overflow.
        self._unit = float(((X.max(axis=0) - X.min(axis=0)) * stretch).max()) or 1.0
        self._stretch = stretch / self._unit
        points -= self._centre
        self._points = np.multiply(points, self._stretch, out=points)
        self._factors: dict[type, NDArray[Any]] = {}

    def shortlist(self, rows: Ints, length: int, *, precise: bool) -> tuple[Ints, Floats]:
        """For each row, `length` near members in any order, and a distance that no other is within."""
        n_members, n_columns = self._points.shape
        if length >= n_members:
            return np.broadcast_to(self._members, (len(rows), n_members)), np.full(len(rows), FAR)
        queries = (self._X[rows] - self._centre) * self._stretch
        if self._suits_a_tree(length):
            distances, near = self._tree.query(queries, length + 1, p=self._power)
            near, horizon = near[:, :-1], distances[:, -1]
        elif self._power == 1:
            near, horizon = self._scan(
                lambda block, out: cdist(queries[block], self._points, "cityblock", out=out), queries, length
            )
        else:
            near, horizon = self._by_products(queries, length, np.float64 if precise else np.float32)
        return self._members[near], np.maximum(horizon - 4 * n_columns**2 * EPS, 0) * self._unit

    def _suits_a_tree(self, length: int) -> bool:
        """Whether a k-d tree is quicker than a scan.

        A tree opens leaves in proportion to the list, and exponentially more with each column.
        """
        n_members, n_columns = len(self._points), int(self._points.shape[1])
        return n_members > 30 * (length + 10) * math.pow(1.65, min(n_columns, 40))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._points, leafsize=32, balanced_tree=False)

    @cached_property
    def _sparse_factors(self) -> Any:
        return _only(self._points, self._sparse).T.tocsr()

    def _by_products(self, queries: Floats, length: int, dtype: type[np.floating]) -> tuple[Ints, Floats]:
        squares = np.einsum("ij,ij->i", queries, queries)
        left = np.column_stack([-2 * queries[:, ~self._sparse], np.ones(len(queries)), squares]).astype(dtype)
        if dtype not in self._factors:
            lengths = np.einsum("ij,ij->i", self._points, self._points)
            self._factors[dtype] = np.vstack(
                [self._points.T[~self._sparse], lengths, np.ones(len(lengths))]
            ).astype(dtype, "C")
        right = self._factors[dtype]
        rest = -2 * _only(queries, self._sparse) if self._sparse.any() else None

        def measure(block: slice, out: Floats) -> Floats:
            np.matmul(left[block], right, out=out)
            if rest is not None:
                shared = (rest[block] @ self._sparse_factors).tocoo()
                out[shared.row, shared.col] += shared.data
            return out

        near, beyond = self._scan(measure, left, length)
        # Rounding moves a squared distance d² by under noise * (|q| + |p|)², and |p| <= |q| + d.
        noise = (queries.shape[1] + 6) * float(np.finfo(dtype).eps) / 2
        least = (beyond - 8 * noise * squares - float(np.finfo(dtype).tiny) / noise) / (1 + 2 * noise)
        return near, np.sqrt(np.maximum(least, 0))

    def _scan(
        self, measure: Callable[[slice, Floats], Floats], queries: NDArray[Any], length: int
    ) -> tuple[Ints, Floats]:
        """Measure the distances to all members, for one block of queries at a time."""
        n_queries, n_members = len(queries), len(self._points)
        near = np.empty((n_queries, length), dtype=np.intp)
        horizon = np.empty(n_queries)
        step = min(n_queries, max(FEWEST_QUERIES, BLOCK_CELLS // n_members))
        buffer = np.empty((step, n_members), dtype=queries.dtype)
        for start in range(0, n_queries, step):
            block = slice(start, start + step)
            near[block], horizon[block] = smallest(measure(block, buffer[: n_queries - start]), length)
        return near, horizon


def _only(rows: Floats, columns: Bools) -> Any:
    """A sparse copy of the rows, with zeros outside the marked columns."""
    cells = np.divmod(np.flatnonzero((rows != 0) & columns), rows.shape[1])
    return csr_array((rows[cells], cells), shape=rows.shape)


def smallest(values: NDArray[Any], count: int) -> tuple[Ints, Floats]:
    """The positions of `count` small distances in each line, and a floor under all the others."""
    n_lines, width = values.shape
    depth = int(np.sqrt(width / (count + 1) / 2))
    if depth < 3:
        return _partition(values, count)

    # Taking minima is far cheaper than partitioning. So deal the values into piles: the smallest lie in
    # the piles with the smallest minima, or among the few left over from the deal.
    n_piles = width // depth
    dealt = n_piles * depth
    piles, floor = _partition(values[:, :dealt].reshape(n_lines, depth, n_piles).min(axis=1), count)
    starts = np.arange(0, values.size, width)[:, None]
    places = np.empty((n_lines, depth * count + width - dealt), dtype=np.intp)
    in_piles = places[:, : depth * count].reshape(n_lines, depth, count)
    np.add((piles + starts)[:, None, :], np.arange(0, dealt, n_piles)[:, None], out=in_piles)
    places[:, depth * count :] = starts + np.arange(dealt, width)
    order, next_floor = _partition(values.take(places), count)
    return pick(places, order) - starts, np.minimum(floor, next_floor)


def _partition(values: NDArray[Any], count: int) -> tuple[Ints, Floats]:
    """`smallest` for short lines, which it overwrites.

    Positive floats order as their bits do, so each can carry its position in its last bits. That rounds it
    down a little, and is several times quicker than `np.argpartition`.
    """
    keys = values.view(f"i{values.itemsize}")
    last_bits = (1 << (values.shape[1] - 1).bit_length()) - 1
    keys &= ~last_bits
    keys |= np.arange(values.shape[1], dtype=keys.dtype)
    keys.partition(count, axis=1)
    return (keys[:, :count] & last_bits).astype(np.intp), (keys[:, count] & ~last_bits).view(values.dtype)


def pick(values: NDArray[Any], order: Ints) -> NDArray[Any]:
    """`np.take_along_axis` on the last of two axes, several times sooner."""
    return values.take(order + np.arange(0, values.size, values.shape[1])[:, None])
