"""Share whole units (groups, blocks, clusters) among folds, balancing sizes and classes together."""

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError

_SINGLY = 192  # this many of the weightiest units are placed one by one, and the rest in as many bundles
_POOL = 128  # units whose swaps are all tried at once
_POOLS = 4
_STEPS = 200  # per pool
_SIZE_WEIGHT = 1e-3  # small, so that total size only settles what the classes leave open


def strata(data: Data) -> Ints:
    """What to balance, per row: the class, or the quarter of a numeric target's distribution."""
    if data.classes:
        return np.asarray(data.y, dtype=np.intp)
    return np.searchsorted(np.unique(np.quantile(data.y, [0.25, 0.5, 0.75])), data.y)


def shuffled_by_stratum(n: int, stratum: Ints | None, rng: np.random.Generator) -> Ints:
    order = rng.permutation(n)
    if stratum is None:
        return order
    # NumPy's stable sort is a radix sort for 16-bit integers.
    return order[np.argsort(stratum.astype(np.int16)[order], kind="stable")]


def tabulate(unit: Ints, stratum: Ints | None = None) -> Ints:
    """The (units, strata) table of row counts, from a unit per row numbered from 0."""
    width = 1 if stratum is None else int(stratum.max()) + 1
    cell = unit if stratum is None else unit * width + stratum
    return np.bincount(cell, minlength=(int(unit.max()) + 1) * width).reshape(-1, width)


def imbalance(counts: Ints, fold: Ints, k: int) -> tuple[int, float]:
    """Empty fold-class cells (of classes with k rows or more), and the chi-square from equal shares."""
    counts = counts[:, counts.any(axis=0)]
    cells = _add_up(counts, fold, k)
    expected = counts.sum(axis=0) / k
    return int((cells[:, expected >= 1] == 0).sum()), float((np.square(cells - expected) / expected).sum())


def assign(counts: Ints, k: int, rng: np.random.Generator) -> Ints:
    """A fold for each line of a (units, strata) table. No fold is empty, and `imbalance` is minimised.

    A greedy start in a random order is improved by moves and swaps. Few units get several starts, since
    their local optima differ most. Time and memory are close to linear in the number of units.
    """
    n = len(counts)
    if n < k:
        raise InputError(f"{n:,} units can't fill {k:,} folds; ask for {n:,} folds or fewer.")
    if n == k:
        return rng.permutation(k)
    counts = counts[:, counts.any(axis=0)]
    totals = counts.sum(axis=0)
    size = np.maximum(counts.sum(axis=1), 1)
    # On this scale the chi-square is a plain sum of squares over the folds, less a constant.
    load = np.column_stack([counts / np.sqrt(totals / k), _SIZE_WEIGHT * size / np.sqrt(size.sum() / k)])
    holds = counts[:, totals >= k] > 0
    least = float((totals % k * (k - totals % k) / totals).sum()) + 1e-9  # if rows could move singly
    best, best_score = np.empty(0, dtype=np.intp), (np.inf, np.inf)
    for start in range(max(1, min(16, 400 // n))):
        fold = _greedy(load, k, rng, disorder=0.3 if start == 0 else 1.5)
        for _ in range(1 if n <= _POOL else _POOLS):
            _improve(fold, rng.choice(n, min(n, _POOL), replace=False), load, holds, k)
            score = imbalance(counts, fold, k)
            if score <= (0, least):
                return rng.permutation(k)[fold]
        if score < best_score:
            best, best_score = fold, score
    return rng.permutation(k)[best]


def _add_up(values: Ints | Floats | Bools, label: Ints, n_labels: int) -> Floats:
    sums = [np.bincount(label, column, n_labels) for column in values.T]
    return np.array(sums, dtype=np.float64).reshape(-1, n_labels).T


def _greedy(load: Floats, k: int, rng: np.random.Generator, *, disorder: float) -> Ints:
    """A first fold for each unit. Roughly the weightiest first, each goes where it adds least."""
    weight = np.einsum("ij,ij->i", load, load) * rng.lognormal(sigma=disorder, size=len(load))
    order = np.argsort(-weight)
    singly = k * max(2, _SINGLY // k)
    head, tail = order[:singly], order[singly:]
    tail = tail[np.argsort(load.argmax(axis=1)[tail], kind="stable")]
    bundle = np.empty(len(load), dtype=np.intp)
    bundle[head] = np.arange(len(head))
    bundle[tail] = singly + np.arange(len(tail)) % singly
    bundles = _add_up(load, bundle, int(bundle.max()) + 1)
    placed = np.empty(len(bundles), dtype=np.intp)
    cells = np.zeros((k, load.shape[1]))
    for index, added in enumerate(bundles):
        # Every unit has some size, so an empty fold always costs least.
        placed[index] = chosen = (cells @ added).argmin()
        cells[chosen] += added
    return placed[bundle]


def _improve(fold: Ints, pool: Ints, load: Floats, holds: Bools, k: int) -> None:
    """Make the best swap within `pool` until none helps. A move is a swap with a fold's blank unit."""
    used, local = np.unique(fold[pool], return_inverse=True)
    cells = _add_up(load, fold, k)[used]
    # The last column of `holds` stands for the fold itself, and outweighs all of its classes.
    holds = np.column_stack([holds, np.ones(len(holds), dtype=bool)])
    holders = _add_up(holds, fold, k)[used]
    penalty = np.append(np.ones(holds.shape[1] - 1), 2 * holds.shape[1])
    blanks = ((0, len(used)), (0, 0))
    mine = np.pad(load[pool], blanks)
    held = np.pad(holds[pool], blanks).astype(np.float64)
    where = np.concatenate([local, np.arange(len(used))])
    products = mine @ mine.T
    apart = products.diagonal()[:, None] - products
    for _ in range(_STEPS):
        change = (mine @ cells.T)[:, where]
        change += apart - change.diagonal()[:, None]
        change = change + change.T
        alone = (holders[where] == held) * penalty
        emptied = alone @ held.T
        emptied = emptied.diagonal()[:, None] - emptied
        emptied = (emptied + emptied.T) * (where[:, None] != where)
        fewest = emptied.min()
        change[emptied > fewest] = np.inf
        a, b = divmod(int(change.argmin()), len(where))
        if fewest == 0 and change[a, b] > -1e-12 * cells.max() ** 2:
            break
        for sums, values in ((cells, mine), (holders, held)):
            sums[where[a]] += values[b] - values[a]
            sums[where[b]] += values[a] - values[b]
        where[[a, b]] = where[[b, a]]
        where[len(pool) :] = np.arange(len(used))
    fold[pool] = used[where[: len(pool)]]
