"""k-fold cross-validation."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.checks import check_count, check_switch
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.core.limits import HELD_OUT
from foldwise.core.question import Question
from foldwise.splitters import within_groups
from foldwise.splitters.balance import assign, shuffled_by_stratum, strata, tabulate
from foldwise.splitters.groups import WHOLE_GROUPS, numbered
from foldwise.splitters.independent_units import about_random_folds
from foldwise.splitters.protocol import check_enough, generator
from foldwise.splitters.questions import about_groups
from foldwise.splitters.timeline import cut, even_sizes


@dataclass(frozen=True)
class KFold:
    """Divide the rows into `k` folds, and validate on each in turn. The usual choice for independent rows.

    New groups stay whole, and the same groups are spread over the folds.

    Args:
        k: The number of folds.
        repeats: How often to divide the rows anew. It averages away the luck of one division on a small
            table.
        stratify: Whether every part gets the same share of each class, or of each quarter of a numeric
            target. By default classes are stratified, and numbers are not.
        shuffle: False takes the rows in table order.
        seed: For the random draw; by default, the study's.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> folds = fw.KFold(5, repeats=2).folds(kelp)
        >>> folds.description
        '5-fold cross-validation, stratified, repeated 2 times'
    """

    k: int = 10
    _: KW_ONLY
    repeats: int = 1
    stratify: bool | None = None
    shuffle: bool = True
    seed: int | None = None

    def __post_init__(self) -> None:
        check_count("k", self.k, least=2)
        check_count("repeats", self.repeats, least=1)
        check_switch("stratify", self.stratify)
        check_switch("shuffle", self.shuffle)
        if self.repeats > 1 and not self.shuffle:
            raise InputError(
                f"Without shuffling, all {self.repeats} repeats are the same; shuffle, or use 1."
            )

    def question(self, data: Data) -> Question:
        """The question that this splitter's folds of `data` answer."""
        return about_groups(data)

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        HELD_OUT.check(len(data) * self.repeats, subject="This cross-validation")
        stratum = wanted_strata(data, self.stratify)
        rng = generator(self.seed if self.shuffle else 0)
        if data.whole_groups is not None:
            group = numbered(data.whole_groups)
            counts = tabulate(group, stratum)
            check_enough(len(counts), "group", self.k)
            if self.shuffle or stratum is not None:
                lines = [assign(counts, self.k, rng)[group] for _ in range(self.repeats)]
            else:
                lines = [_groups_in_order(group, self.k)]
        elif data.known_groups is not None and self.shuffle:
            lines = [within_groups.fold_labels(data, stratum, self.k, rng) for _ in range(self.repeats)]
        elif data.known_groups is not None:
            lines = [within_groups.fold_labels_in_order(numbered(data.known_groups), self.k)]
        else:
            check_enough(len(data), "row", self.k)
            if self.shuffle:
                lines = [_round_robin(len(data), stratum, self.k, rng) for _ in range(self.repeats)]
            else:
                lines = [_rows_in_order(len(data), stratum, self.k)]
        manner = "" if self.shuffle else ", not shuffled"
        if self.repeats > 1:
            manner += f", repeated {self.repeats:,} times"
        return Folds.from_labels(
            np.array(lines),
            scheme="kfold",
            description=describe_kfold(self.k, data, stratum) + manner,
            details={"k": int(self.k), "repeats": int(self.repeats), "stratified": stratum is not None},
            **about_random_folds(data),
        )


def wanted_strata(data: Data, stratify: bool | None) -> Ints | None:
    return strata(data) if (bool(data.classes) if stratify is None else stratify) else None


def describe_kfold(k: int, data: Data, stratum: Ints | None) -> str:
    return f"{k}-fold cross-validation{describe_manner(data, stratum)}"


def describe_manner(data: Data, stratum: Ints | None) -> str:
    stratified = ", stratified" if data.classes else ", stratified by quartile of the target"
    manner = "" if stratum is None else stratified
    if data.groups is None:
        return manner
    return manner + (within_groups.WITHIN_GROUPS if data.whole_groups is None else WHOLE_GROUPS)


def _round_robin(n: int, stratum: Ints | None, k: int, rng: np.random.Generator) -> Ints:
    """Assign folds in turn, one stratum after another, so that sizes and strata differ by at most one."""
    labels = np.empty(n, dtype=np.intp)
    labels[shuffled_by_stratum(n, stratum, rng)] = np.tile(np.arange(k), n // k + 1)[:n]
    return labels


def _by_appearance(values: Ints) -> Ints:
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _rows_in_order(n: int, stratum: Ints | None, k: int) -> Ints:
    if stratum is None:
        return np.repeat(np.arange(k), even_sizes(n, k))
    stratum = _by_appearance(stratum)
    order = np.argsort(stratum, kind="stable")
    labels = np.empty(n, dtype=np.intp)
    labels[order] = np.sort(stratum[order] * k + np.arange(n) % k) % k
    return labels


def _groups_in_order(group: Ints, k: int) -> Ints:
    group = _by_appearance(group)
    firsts = cut(np.concatenate([[0], np.cumsum(np.bincount(group))]), even_sizes(len(group), k))
    return np.repeat(np.arange(k), np.diff(firsts))[group]
