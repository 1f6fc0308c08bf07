"""Every way to hold out one row, p rows, or whole groups."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from itertools import chain, combinations
from math import comb, lgamma, log

import numpy as np

from foldwise.core import limits
from foldwise.core.arrays import Ints
from foldwise.core.checks import check_count
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError, counted
from foldwise.core.folds import Folds, Layout
from foldwise.core.limits import HELD_OUT
from foldwise.core.question import Question
from foldwise.splitters.groups import numbered
from foldwise.splitters.independent_units import about_random_folds
from foldwise.splitters.protocol import generator
from foldwise.splitters.questions import about_groups
from foldwise.splitters.within_groups import not_the_same_groups


@dataclass(frozen=True)
class LeaveOneOut:
    """Validate on each row in turn, for small tables. With new groups it leaves out each group instead.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> fw.LeaveOneOut().folds(kelp).n_splits
        300
    """

    def question(self, data: Data) -> Question:
        """The question that this splitter's folds of `data` answer."""
        return about_groups(data)

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        return LeaveGroupOut().folds(data) if data.whole_groups is not None else every_subset(data, 1)


@dataclass(frozen=True)
class LeaveGroupOut:
    """Validate on each group in turn. Use it when groups are few, or to see how each one fares.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> data = fw.Dataset.from_arrays(np.eye(6), np.arange(6) / 2, groups=list("aabbbc"))
        >>> for train, held_out in fw.LeaveGroupOut().folds(data):
        ...     print(train, held_out)
        [2 3 4 5] [0 1]
        [0 1 5] [2 3 4]
        [0 1 2 3 4] [5]
    """

    def question(self, data: Data) -> Question:
        """The question that this splitter's folds of `data` answer."""
        return about_groups(data)

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        if data.groups is None:
            raise InputError("Leaving groups out needs a group column; name it with groups= or --groups.")
        if data.known_groups is not None:
            raise not_the_same_groups("Leaving groups out")
        group = numbered(data.groups)
        n_groups = int(group.max()) + 1
        _check_size(n_groups, 1, "group")
        return Folds.from_labels(
            group,
            scheme="logo",
            description=f"leave-one-group-out cross-validation over {n_groups:,} groups",
            details={"groups": n_groups},
            **about_random_folds(data),
        )


@dataclass(frozen=True)
class LeavePOut:
    """Validate on every set of `p` rows, or of `p` groups if there are any.

    Use it on very small tables, where the luck of one division into folds would matter. The sets are listed
    only when something asks for them, since their number soon becomes astronomical.

    Args:
        p: How many each split holds out.
        sample: Use only this many sets, drawn at random.
        seed: For the random draw; by default, the study's.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> fw.LeavePOut(2).folds(kelp).n_splits
        44850
    """

    p: int = 2
    _: KW_ONLY
    sample: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        check_count("p", self.p, least=1)
        if self.sample is not None:
            check_count("sample", self.sample, least=1)
            if self.sample > limits.LISTED_SPLITS:
                raise InputError(
                    f"sample is {self.sample:,}, and the limit is {limits.LISTED_SPLITS:,} splits."
                )

    def question(self, data: Data) -> Question:
        """The question that this splitter's folds of `data` answer."""
        return about_groups(data)

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        p = int(self.p)
        group = None if data.whole_groups is None else numbered(data.whole_groups)
        n, noun = (len(data), "row") if group is None else (int(group.max()) + 1, "group")
        _check_size(n, p, noun)
        sample = self.sample if self.sample is not None and self.sample < _ways(n, p) else None
        if sample is None and group is None:
            return replace(every_subset(data, p), scheme="lpo")
        n_splits = sample or _check_listable(n, p, noun)
        HELD_OUT.check(n_splits * p * len(data) // n, subject="This cross-validation")
        sets = _listed(n, p) if sample is None else _sampled(n, p, sample, generator(self.seed))
        description = f"leave-{p}-{'' if group is None else 'groups-'}out cross-validation"
        return Folds(
            scheme="lpo",
            n_rows=len(data),
            held_out=_layout(sets) if group is None else _layout_of_groups(sets, group),
            description=description + (f" on {sample:,} random splits of {_spell(n, p)}" if sample else ""),
            details={"p": p, "sample": sample},
            **about_random_folds(data),
        )


def every_subset(data: Data, p: int) -> Folds:
    """Every way to hold out p rows, whatever their groups."""
    _check_size(len(data), p, "row")
    return Folds(
        scheme="loo" if p == 1 else "lpo",
        n_rows=len(data),
        held_out=partial(_list_rows, len(data), p),
        leave_out=p,
        description=f"leave-{'one' if p == 1 else p}-out cross-validation",
        details={"p": p},
        **about_random_folds(replace(data, groups=None)),
    )


def _check_size(n: int, p: int, noun: str) -> None:
    if p >= n:
        remedy = f"leave out {n - 1:,} or fewer" if n > 1 else "validation needs at least 2"
        raise InputError(f"Leaving out {counted(p, noun)} of {n:,} leaves none to train on; {remedy}.")


def _digits(n: int, p: int) -> float:
    return (lgamma(n + 1) - lgamma(p + 1) - lgamma(n - p + 1)) / log(10)


def _ways(n: int, p: int) -> float:
    """The number of sets of p among n, or infinity where even counting them exactly would be slow."""
    return comb(n, p) if _digits(n, p) < 18 else np.inf


def _spell(n: int, p: int) -> str:
    power, rest = divmod(_digits(n, p), 1)
    return f"{comb(n, p):,}" if power < 30 else f"about {10**rest:.1f}e{power:.0f}"


def _check_listable(n: int, p: int, noun: str) -> int:
    if _ways(n, p) > max(limits.LISTED_SPLITS, n) or _ways(n, p) * p > HELD_OUT.most:
        raise InputError(
            f"Leaving out {p:,} of {n:,} {noun}s makes {_spell(n, p)} splits, too many to list; "
            f"sample them with LeavePOut({p}, sample=1000) or --cv lpo:p={p},sample=1000."
        )
    return comb(n, p)


def _list_rows(n: int, p: int) -> Layout:
    _check_listable(n, p, "row")
    return _layout(_listed(n, p))


def _listed(n: int, p: int) -> Ints:
    if p == 1:
        return np.arange(n)[:, None]
    members = chain.from_iterable(combinations(range(n), p))
    return np.fromiter(members, dtype=np.intp, count=comb(n, p) * p).reshape(-1, p)


def _sampled(n: int, p: int, count: int, rng: np.random.Generator) -> Ints:
    """`count` distinct sets of p among n, each as likely as any other."""
    if _ways(n, p) <= 2 * count:
        return _listed(n, p)[np.sort(rng.choice(comb(n, p), count, replace=False))]
    sets: dict[bytes, None] = {}
    while len(sets) < count:
        sets[np.sort(rng.choice(n, p, replace=False)).astype(np.intp).tobytes()] = None
    return np.frombuffer(bytearray().join(sets), dtype=np.intp).reshape(-1, p)


def _layout(sets: Ints) -> Layout:
    return Layout(sets.ravel(), np.arange(len(sets) + 1) * sets.shape[1], np.zeros(len(sets), dtype=np.intp))


def _layout_of_groups(sets: Ints, group: Ints) -> Layout:
    members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    return Layout.of(
        np.sort(np.concatenate([members[held_group] for held_group in chosen])) for chosen in sets
    )
