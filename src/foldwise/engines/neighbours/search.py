"""Each held-out row's nearest training rows, in order, from as few searches as the splits allow."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.folds import Folds
from foldwise.engines.neighbours.shortlist import Index, pick
from foldwise.engines.neighbours.space import FAR, Space

SPARE = 8  # neighbours listed past the largest K, to see where a tie ends
WIDER = 4  # how much longer a second shortlist is
LIST_CELLS = 2**16  # neighbours handled at once, few enough to stay in the processor's cache
WAVE_CELLS = 2**24  # splits x rows whose membership is held at once
SMALL_TABLE = 1_000  # up to here, longer shortlists cost less than an index for each split


@dataclass(frozen=True, eq=False)
class Lists:
    """The neighbours of some entries of the layout, in arrays of (ranks, entries)."""

    entries: Ints
    rows: Ints
    # One rank more than `rows`: the horizon, which no unlisted row is within. Distances are cut off there.
    distances: Floats


class Search:
    """Lists at least `depth` neighbours of every entry, a wave of splits at a time."""

    def __init__(self, space: Space, folds: Folds, depth: int) -> None:
        self._space = space
        self._folds = folds
        self._layout = folds.layout
        self._depth = depth
        n_rows, n_splits = folds.n_rows, self._layout.n_splits
        n_entries = len(self._layout.rows)
        many = n_entries >= 2 * n_rows or n_splits > 30 or (n_splits > 1 and n_rows <= SMALL_TABLE)
        self._kept = float(folds.train_sizes.mean()) / n_rows
        self._shares = many and folds.training is None and self._kept >= 0.45
        self._wave = min(n_splits, max(1, WAVE_CELLS // n_rows)) if self._shares else 1
        if self._shares:
            self._reference = np.median(space.stretch, axis=0)
            self._index = Index(space.X, np.arange(n_rows), self._reference, space.power)
            self._barred = np.zeros((self._wave, n_rows), dtype=bool)

    def waves(self) -> Iterator[range]:
        n_splits = self._layout.n_splits
        return (range(start, min(start + self._wave, n_splits)) for start in range(0, n_splits, self._wave))

    def lists(self, wave: range) -> Iterator[Lists]:
        """The neighbours of each entry of the wave, once, except in splits with nothing to train on."""
        layout = self._layout
        entries = np.arange(layout.offsets[wave.start], layout.offsets[wave.stop])
        if self._shares:
            entries = yield from self._shared(wave, entries)
        for split, own in grouped(layout.split[entries]):
            if self._folds.train_sizes[split]:
                yield from self._alone(split, entries[own])

    def _shared(self, wave: range, entries: Ints) -> Generator[Lists, None, Ints]:
        """One shortlist per row, re-ranked by each split. Returns the entries that it doesn't settle."""
        layout, space = self._layout, self._space
        marks = [(layout.split[entries] - wave.start) * self._folds.n_rows + layout.rows[entries]]
        if (excluding := self._folds.excluding) is not None:
            marks += [(split - wave.start) * self._folds.n_rows + excluding(split) for split in wave]
        barred = np.concatenate(marks, dtype=np.intp, casting="unsafe")
        self._barred.put(barred, True)
        # No distance shrinks by more than the column that shrinks most, so the horizon holds to that factor.
        shrinks = (space.stretch[wave.start : wave.stop] / self._reference).min(axis=1)
        entries = entries[np.argsort(layout.rows[entries], kind="stable")]
        first = int((1.25 * self._depth + 2 * SPARE) / self._kept)
        for length in (first, WIDER * first):
            unsettled = [entries[:0]]
            for block in self._blocks(entries, length):
                rows, again = np.unique(layout.rows[block], return_inverse=True)
                near, horizon = self._index.shortlist(rows, length, precise=length > first)
                near, splits = near[again], layout.split[block] - wave.start
                horizon = horizon[again]
                horizon = np.where(horizon < FAR, horizon * shrinks[splits], FAR)
                horizon = space.narrowed(horizon, layout.split[block])
                barred_here = self._barred.take(near + splits[:, None] * self._folds.n_rows)
                lists, left = self._settled(self._rank(block, near, horizon, barred_here), horizon)
                unsettled.append(left)
                yield lists
            entries = np.concatenate(unsettled)
        self._barred.put(barred, False)
        return entries

    def _alone(self, split: int, entries: Ints) -> Iterator[Lists]:
        """Search one split's own training rows. What a second try leaves open counts as a tie."""
        space, rows = self._space, self._layout.rows
        index = Index(space.X, self._folds.train(split), space.stretch[split], space.power)
        length = self._depth + SPARE

        def shortlist(block: Ints, length: int, *, precise: bool) -> tuple[Ints, Floats]:
            near, horizon = index.shortlist(rows[block], length, precise=precise)
            return near, space.narrowed(horizon, np.array([split]))

        unsettled = [entries[:0]]
        for block in self._blocks(entries, length):
            near, horizon = shortlist(block, length, precise=False)
            lists, left = self._settled(self._rank(block, near, horizon), horizon)
            unsettled.append(left)
            yield lists
        for block in self._blocks(np.concatenate(unsettled), WIDER * length):
            yield self._rank(block, *shortlist(block, WIDER * length, precise=True))

    def _blocks(self, entries: Ints, length: int) -> Iterator[Ints]:
        step = max(64, LIST_CELLS // min(length, self._folds.n_rows))
        return (entries[start : start + step] for start in range(0, len(entries), step))

    def _rank(self, entries: Ints, near: Ints, horizon: Floats, barred: Bools | None = None) -> Lists:
        """Order shortlists by their distances under each entry's own split."""
        distances = self._measure(entries, near)
        if barred is not None:
            np.putmask(distances, barred, FAR)
        width = self._depth + SPARE
        order = np.argsort(distances, axis=1)
        if order.shape[1] > width:
            horizon = np.minimum(horizon, pick(distances, order[:, width : width + 1])[:, 0])
            order = order[:, :width]
        rows = np.zeros((width, len(entries)), dtype=np.intp)
        ranked = np.tile(horizon, (width + 1, 1))
        rows[: order.shape[1]] = pick(near, order).T
        np.minimum(pick(distances, order).T, horizon, out=ranked[: order.shape[1]])
        return Lists(entries, rows, ranked)

    def _measure(self, entries: Ints, near: Ints) -> Floats:
        """Distances from differences of the raw values, so that equal rows are exactly zero apart."""
        X, power = self._space.X, self._space.power
        rows, splits, gaps = self._layout.rows[entries], self._layout.split[entries], self._space.gaps
        own, factors = X[rows, None, :], self._space.stretch[splits, :, None] ** power
        sums = np.empty((*near.shape, 1))
        step = max(1, LIST_CELLS // (near.shape[1] * X.shape[1]))
        for start in range(0, len(entries), step):
            block = slice(start, start + step)
            apart = X.take(near[block], axis=0)
            apart -= own[block]
            if gaps:
                moved = np.subtract(gaps.missing[near[block]], gaps.missing[rows[block], None], dtype=np.int8)
                apart += moved * gaps.moves[splits[block], None]
            (np.square if power == 2 else np.abs)(apart, out=apart)
            np.matmul(apart, factors[block], out=sums[block])
        return np.sqrt(sums[:, :, 0]) if power == 2 else sums[:, :, 0]

    def _settled(self, lists: Lists, horizon: Floats) -> tuple[Lists, Ints]:
        """The lists that are sure to hold the nearest rows, and the other entries."""
        sure = (lists.distances[self._depth - 1] < horizon * (1 - 1e-9)) | (horizon == FAR)
        if sure.all():
            return lists, lists.entries[:0]
        return Lists(lists.entries[sure], lists.rows[:, sure], lists.distances[:, sure]), lists.entries[~sure]


def grouped(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct value, and the positions that hold it."""
    order = np.argsort(keys, kind="stable")
    values, starts = np.unique(keys[order], return_index=True)
    return zip(values.tolist(), np.split(order, starts[1:]), strict=False)
