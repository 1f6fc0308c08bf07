"""Folds made elsewhere: a column, pairs of row positions, or a scikit-learn splitter."""

import warnings
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core import limits
from foldwise.core.arrays import Ints
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError, counted, unknown
from foldwise.core.folds import Folds, Layout
from foldwise.core.question import Question
from foldwise.splitters.fold_labels import fold_labels, lacks_background
from foldwise.splitters.groups import numbered
from foldwise.splitters.independent_units import independent_units
from foldwise.splitters.leave_out import every_subset
from foldwise.splitters.protocol import WholeUnits
from foldwise.splitters.questions import about_groups
from foldwise.splitters.region import Region
from foldwise.splitters.timeline import stated_gap


@dataclass(frozen=True)
class Predefined:
    """Take the folds from a column, to repeat a published analysis or use folds made in other software.

    If no background row has a fold, as when it is drawn, each takes that of its nearest presence.

    Args:
        column: Each of its distinct values is a fold. Rows whose value is missing or -1 only train.

    Examples:
        >>> import polars as pl
        >>> import foldwise as fw
        >>> table = pl.DataFrame({"x": [3, 1, 4, 1, 5], "y": [0.5, 1, 2, 3, 4], "fold": [1, 1, 2, 2, -1]})
        >>> data = fw.Dataset(table, target="y", features=["x"])
        >>> for train, held_out in fw.Predefined("fold").folds(data):
        ...     print(train, held_out)
        [2 3 4] [0 1]
        [0 1 4] [2 3]
    """

    column: str

    def __post_init__(self) -> None:
        if not isinstance(self.column, str):
            raise InputError(
                "Predefined takes the name of a column; add the folds to the table, and name it."
            )

    def question(self, data: Data) -> Question:
        """The question that test rows answer when they are drawn like the column's folds."""
        return replace(about_groups(data), places="column", column=self.column)

    def whole_units(self, data: Data, share: float) -> WholeUnits:
        name = f"folds of the column {self.column!r}"
        return WholeUnits(self._labels(data), name, Region(column=self.column))

    def _labels(self, data: Data) -> Ints:
        if self.column not in data.columns:
            if not data.columns:
                raise InputError(
                    f"The fold column {self.column!r} is not among the data's columns; "
                    "check its name, and keep it out of the predictors."
                )
            raise unknown("fold column", self.column, data.columns)
        labels = fold_labels(data.columns[self.column])
        if not lacks_background(labels, data):
            return labels
        from foldwise.splitters.spatial.background import nearest_presence_rows

        return labels[nearest_presence_rows(data)]

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        labels = self._labels(data)
        k = int(labels.max()) + 1
        if k == 0 or (k == 1 and labels.min() == 0):
            raise InputError(
                f"The column {self.column!r} names {counted(k, 'fold')} among {len(data):,} rows; "
                "give it at least 2, or mark the rows that only train with -1."
            )
        description = f"cross-validation on the {counted(k, 'fold')} in the column {self.column!r}"
        details = {"column": self.column, "k": k}
        return _described(
            Folds.from_labels(labels, scheme="column", description=description, details=details), data
        )


@dataclass(frozen=True, eq=False)
class GivenFolds:
    """Ready-made Folds, which fit only the rows that they were made from."""

    given: Folds

    def folds(self, data: Data | HasData) -> Folds:
        n = len(as_data(data))
        if self.given.n_rows != n:
            raise InputError(
                f"These folds were made for {self.given.n_rows:,} rows, but there are {n:,} to split; "
                "pass the splitter itself, or make the folds from the training rows."
            )
        return self.given


@dataclass(eq=False)
class GivenPairs:
    """`(train, validation)` pairs of row positions or boolean masks."""

    pairs: Iterable[Any]

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        if not isinstance(self.pairs, Folds):  # a generator can be read only once, so keep what it gave
            self.pairs = _from_pairs(self.pairs, len(data))
        return _described(GivenFolds(self.pairs).folds(data), data)


@dataclass(frozen=True, eq=False)
class ScikitLearnSplitter:
    """Any object with scikit-learn's `split`. It is given the groups, and the seed if it has none."""

    splitter: Any
    seed: int | None = None

    def question(self, data: Data) -> Question | None:
        """The question of a TimeSeriesSplit of plain rows. For any other, only its folds can tell."""
        from sklearn.model_selection import TimeSeriesSplit

        if isinstance(self.splitter, TimeSeriesSplit) and not data.structured:
            return replace(data.question, dates="in-order", gap=stated_gap(self.splitter.gap))
        return None

    def folds(self, data: Data | HasData) -> Folds:
        from sklearn import model_selection as sk

        data = as_data(data)
        splitter = self.splitter
        name = type(self.splitter).__name__
        if type(splitter) in (sk.LeaveOneOut, sk.LeavePOut):
            folds = every_subset(data, getattr(splitter, "p", 1))
            return folds if data.groups is None else _described(folds, data, shared_groups=True)
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            splitter = copy(splitter)
            splitter.random_state = self.seed or 0
        try:
            with warnings.catch_warnings():
                # The folds' description says so instead.
                warnings.filterwarnings("ignore", "The groups parameter is ignored")
                folds = _from_pairs(splitter.split(data.X, data.y, data.groups), len(data), source=name)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{name} can't split these {len(data):,} rows: {error}") from error
        if isinstance(splitter, sk.ShuffleSplit | sk.StratifiedShuffleSplit | sk.GroupShuffleSplit):
            folds = replace(folds, held_out=replace(folds.layout, repeat=np.arange(folds.n_splits)))
        folds = _described(folds, data)
        return replace(folds, details={**folds.details, "splitter": name})


def _from_pairs(pairs: Iterable[Any], n: int, *, source: str = "given") -> Folds:
    folds = Folds.from_pairs(_checked(pairs, n), n, scheme="custom")
    return replace(
        folds,
        held_out=replace(folds.layout, repeat=_repeats(folds.layout, n)),
        description=f"validation on {counted(folds.n_splits, f'{source} split')}",
    )


def _checked(pairs: Iterable[Any], n: int) -> Iterator[tuple[Ints, Ints]]:
    number = 0
    for number, pair in enumerate(pairs, start=1):
        if number > limits.LISTED_SPLITS:
            raise InputError(
                f"cv gives more than {number - 1:,} splits, which is the limit; use a sample of them."
            )
        try:
            given_train, given_validation = pair
        except (TypeError, ValueError):
            raise InputError(
                f"Split {number} is not a (train, validation) pair; give cv a list of such pairs, "
                "or put fold numbers in a column and use Predefined."
            ) from None
        train = _positions(given_train, n, f"The training set of split {number}")
        validation = _positions(given_validation, n, f"The validation set of split {number}")
        held_out = np.zeros(n, dtype=bool)
        held_out[validation] = True
        if len(shared := np.unique(train[held_out[train]])):
            raise InputError(
                f"Split {number} both trains and validates on {counted(len(shared), 'row')} "
                f"(the first at position {shared[0]}); put each row on one side only."
            )
        if np.count_nonzero(held_out) != len(validation):
            raise InputError(f"The validation set of split {number} repeats rows; list each only once.")
        yield train, validation
    if not number:
        raise InputError("cv gives no splits; if it is a generator that was already used, make it a list.")


def _positions(given: Any, n: int, subject: str) -> Ints:
    rows = np.asarray(sorted(given) if isinstance(given, set | frozenset) else given)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iub"):
        raise InputError(f"{subject} must be a list of whole row positions, or a boolean mask.")
    if rows.dtype.kind == "b":
        if len(rows) != n:
            raise InputError(f"{subject} is a mask of {len(rows):,} rows, but there are {n:,} to split.")
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise InputError(f"{subject} is empty; give each side at least one row.")
    if rows.min() < 0 or rows.max() >= n:
        raise InputError(
            f"{subject} has position {rows.min() if rows.min() < 0 else rows.max()}, but there are {n:,} "
            f"rows to split; count from 0 to {n - 1}, leaving out any test rows."
        )
    return rows.astype(np.intp)


def _repeats(layout: Layout, n: int) -> Ints:
    """Each split's repeat: a run of splits that validates every row once. Anything else is pooled as one."""
    if len(layout.rows) % n == 0 and np.isin(np.arange(0, len(layout.rows), n), layout.offsets).all():
        runs = np.sort(layout.rows.reshape(-1, n), axis=1)
        if (runs == np.arange(n)).all():
            return layout.offsets[:-1] // n
    return layout.repeat


def _described(folds: Folds, data: Data, *, shared_groups: bool | None = None) -> Folds:
    """Folds made elsewhere, with the question that they answer, judged by their rows and not the roles."""
    groups = data.groups
    time = data.time
    if groups is not None and shared_groups is None:
        group = numbered(groups)
        shared_groups = any(np.isin(group[train], group[held], kind="table").any() for train, held in folds)
    forward = time is not None and folds.leave_out is None
    forward = forward and all(time[train].max() < time[held].min() for train, held in folds)  # type: ignore[index]
    return replace(
        folds,
        description=folds.description + (", with groups on both sides" if shared_groups else ""),
        question=Question(
            groups="new" if shared_groups is False else None, dates="later" if forward else None
        ),
        details={**folds.details, **({} if groups is None else {"shared_groups": shared_groups})},
        **independent_units(data),
    )
