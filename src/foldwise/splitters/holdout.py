"""Random holdouts, once or many times."""

from dataclasses import KW_ONLY, dataclass, replace
from math import ceil, comb

import numpy as np

from foldwise.core.arrays import Bools, Ints
from foldwise.core.checks import check_count, check_share, check_switch
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError, counted
from foldwise.core.folds import Folds, Layout
from foldwise.core.limits import HELD_OUT
from foldwise.core.question import Question
from foldwise.splitters import within_groups
from foldwise.splitters.balance import shuffled_by_stratum, tabulate
from foldwise.splitters.groups import numbered
from foldwise.splitters.independent_units import about_random_folds
from foldwise.splitters.kfold import describe_manner, wanted_strata
from foldwise.splitters.protocol import generator
from foldwise.splitters.questions import about_groups

_TRIES = 64


@dataclass(frozen=True)
class Holdout:
    """Validate once, on a random share of the rows. It is noisy, so keep it for large tables or slow models.

    Args:
        share: Of the rows, or of the groups if there are any, to validate on.
        stratify: Whether every part gets the same share of each class, or of each quarter of a numeric
            target. By default classes are stratified, and numbers are not.
        seed: For the random draw; by default, the study's.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> [(len(train), len(held_out)) for train, held_out in fw.Holdout(0.25).folds(kelp)]
        [(225, 75)]
    """

    share: float = 0.2
    _: KW_ONLY
    stratify: bool | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        check_share("share", self.share)
        check_switch("stratify", self.stratify)

    def question(self, data: Data) -> Question:
        """The question that this splitter's folds of `data` answer."""
        return about_groups(data)

    def folds(self, data: Data | HasData) -> Folds:
        return MonteCarlo(1, share=self.share, stratify=self.stratify, seed=self.seed).folds(data)


@dataclass(frozen=True)
class MonteCarlo:
    """Validate on a fresh random share of the rows, again and again.

    Use it to set the training size apart from the number of splits. Unlike with `KFold`, some rows may never
    be validated: `Folds.never_validated` lists them.

    Args:
        repeats: The number of splits.
        share: Of the rows, or of the groups if there are any, that each split validates on.
        stratify: Whether every part gets the same share of each class, or of each quarter of a numeric
            target. By default classes are stratified, and numbers are not.
        seed: For the random draw; by default, the study's.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> [len(train) for train, _ in fw.MonteCarlo(3, share=0.5).folds(kelp)]
        [150, 150, 150]
    """

    repeats: int = 25
    _: KW_ONLY
    share: float = 0.2
    stratify: bool | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        check_count("repeats", self.repeats, least=1)
        check_share("share", self.share)
        check_switch("stratify", self.stratify)

    def question(self, data: Data) -> Question:
        """The question that this splitter's folds of `data` answer."""
        return about_groups(data)

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        HELD_OUT.check(ceil(len(data) * self.share) * self.repeats, subject="This cross-validation")
        stratum = wanted_strata(data, self.stratify)
        rng = generator(self.seed)
        drawn = [draw(data, self.share, stratum, rng) for _ in range(self.repeats)]
        folds = Folds(
            scheme="holdout" if self.repeats == 1 else "montecarlo",
            n_rows=len(data),
            held_out=Layout.of(drawn, np.arange(self.repeats)),
            **about_random_folds(data),
        )
        never = len(folds.never_validated)
        portion = f"{len(folds.layout.rows) / self.repeats / len(data):.0%} of the rows"
        portion += describe_manner(data, stratum)
        description = f"Monte Carlo cross-validation on {self.repeats:,} random holdouts of {portion}"
        return replace(
            folds,
            description=f"validation on one random holdout of {portion}"
            if self.repeats == 1
            else description,
            details={"share": float(self.share), "repeats": int(self.repeats), "never_validated": never},
        )


def draw(data: Data, share: float, stratum: Ints | None, rng: np.random.Generator) -> Ints:
    """A random share of the rows, in table order: new groups whole, and never all of a stratum."""
    if data.known_groups is not None:
        return within_groups.draw_within(data, share, stratum, rng)
    if data.whole_groups is None:
        return _draw_rows(len(data), share, stratum, rng)
    group = numbered(data.whole_groups)
    counts = tabulate(group, stratum)
    if len(counts) < 2:
        raise InputError("Holding out whole groups needs at least 2 of them, but the data has 1.")
    held = draw_units(counts, share, rng, staying=counts if data.classes else None)
    return np.flatnonzero(held[group])


def draw_units(counts: Ints, share: float, rng: np.random.Generator, *, staying: Ints | None) -> Bools:
    """Choose a share of the lines of a (units, strata) table: the most typical of some random draws.

    A full search would favour units of one size, or the same units whatever the seed. `staying` is what
    each unit gives to training if it is not chosen; every class in it keeps a unit there.
    """
    eligible = counts.sum(axis=1) > 0
    counts = counts[:, counts.any(axis=0)]
    n = int(eligible.sum())
    expected = counts.sum(axis=0) * share
    wanted = max(1, min(round(share * n), len(counts) - 1))
    ways = comb(n, wanted) if n < 64 else np.inf
    holds = np.zeros((len(counts), 0), dtype=bool) if staying is None else staying[:, staying.any(axis=0)] > 0
    best, best_score = np.empty(0, dtype=np.intp), (np.inf, np.inf, np.inf)
    for _ in range(int(max(1, min(_TRIES, ways / 4, 2_000_000 / counts.size)))):
        order = rng.permutation(len(counts))
        order = order[np.argsort(eligible[order], kind="stable")]
        free = eligible[order]
        free[holds[order].argmax(axis=0)] = False  # the first holder of each class stays
        chosen = order[free][::-1][:wanted]
        drawn = counts[chosen].sum(axis=0)
        missing = int(np.count_nonzero((drawn == 0) & (expected >= 1)))
        score = (wanted - len(chosen), missing, float((np.square(drawn - expected) / expected).sum()))
        if score < best_score:
            best, best_score = chosen, score
    if not len(best):
        best = _one_spare_unit(eligible, holds, rng)
    held = np.zeros(len(counts), dtype=bool)
    held[best] = True
    return held


def _one_spare_unit(eligible: Bools, holds: Bools, rng: np.random.Generator) -> Ints:
    spare = np.flatnonzero(eligible & ~holds[:, holds.sum(axis=0) == 1].any(axis=1))
    if not len(spare):
        raise InputError(
            f"Each of the {eligible.sum():,} groups that could be held out is the only one with some class, "
            "which training would then lack; merge the rare classes, or collect more groups."
        )
    return rng.choice(spare, 1)


def _draw_rows(n: int, share: float, stratum: Ints | None, rng: np.random.Generator) -> Ints:
    sizes = np.array([n]) if stratum is None else np.bincount(stratum)
    room = np.maximum(sizes - 1, 0)
    wanted = ceil(round(share * n, 9)) or 1
    if wanted >= n:
        raise InputError(
            f"Holding out {100 * share:g}% of {counted(n, 'row')} leaves none to train on; "
            + ("use a smaller share." if n > 1 else "validation needs more rows.")
        )
    if not room.any():
        raise InputError(f"Each of the {n:,} rows is a class of its own, so none can be held out.")
    exact = sizes * wanted / n
    taken = np.minimum(exact.astype(np.intp), room)
    tie_break = 1e-9 * rng.random(len(sizes))
    for _ in range(min(wanted, room.sum()) - taken.sum()):  # by largest remainder
        taken[np.where(taken < room, exact - taken + tie_break, -np.inf).argmax()] += 1
    held = np.zeros(n, dtype=bool)
    order = shuffled_by_stratum(n, stratum, rng)
    for start, count in zip(np.cumsum(sizes) - sizes, taken, strict=True):
        held[order[start : start + count]] = True
    return np.flatnonzero(held)
