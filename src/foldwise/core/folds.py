"""Folds: which rows train and which validate in each split."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import comb
from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Ints
from foldwise.core.errors import InputError
from foldwise.core.question import Question


@dataclass(frozen=True, eq=False)
class Layout:
    """The held-out rows of every split, end to end. Predictions are stored in this order."""

    rows: Ints
    offsets: Ints  # split i owns rows[offsets[i]:offsets[i + 1]]
    repeat: Ints  # per split; the splits of one repeat are pooled for a score

    @classmethod
    def of(cls, validation: Iterable[Ints], repeat: Ints | None = None) -> "Layout":
        sets = list(validation)
        offsets = np.cumsum([0, *map(len, sets)], dtype=np.intp)
        repeat = np.zeros(len(sets), dtype=np.intp) if repeat is None else repeat
        return cls(np.concatenate(sets, dtype=np.intp), offsets, repeat)

    @property
    def n_splits(self) -> int:
        return len(self.repeat)

    @cached_property
    def split(self) -> Ints:
        """The split that each entry of `rows` belongs to."""
        return np.repeat(np.arange(self.n_splits), np.diff(self.offsets))

    def leading(self, part: "Layout") -> Bools:
        """The entries that open each split, as many as the same split of `part` has."""
        return np.asarray(
            np.arange(len(self.rows)) - self.offsets[self.split] < np.diff(part.offsets)[self.split]
        )

    def span(self, split: int) -> slice:
        return slice(int(self.offsets[split]), int(self.offsets[split + 1]))


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Folds:
    """A sequence of `(train, validation)` row positions, usable as `cv=` in scikit-learn.

    A splitter's `folds` makes one. Use it to see which rows each split holds, or to give other tools
    the same folds.

    Training sets are never listed in advance, since n of them would take n² memory. By default a split
    trains on every row that it doesn't validate. `excluding` names further rows that it leaves out (a buffer
    or a gap), and `training` names its training rows outright. Both must be picklable.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> folds = fw.KFold(5).folds(kelp)
        >>> folds.n_splits, len(folds.train(0)), len(folds.validation(0))
        (5, 240, 60)
    """

    scheme: str
    n_rows: int
    held_out: Layout | Callable[[], Layout]  # a function where listing the splits is costly or out of reach
    excluding: Callable[[int], Ints] | None = None
    training: Callable[[int], Ints] | None = None
    leave_out: int | None = None  # p, when the splits are every way to hold out p rows
    units: Ints | None = None  # per row: the independent unit that intervals resample; None for rows
    unit: str = "row"
    description: str = ""  # as in "10-fold cross-validation, stratified"
    question: Question = field(default_factory=Question)  # that a score on these folds answers
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON values, such as a block size or W

    @classmethod
    def from_labels(cls, labels: Ints, *, scheme: str, **about: Any) -> "Folds":
        """Folds from a fold number per row, or one such line per repeat. Rows labelled -1 only train."""
        lines = np.atleast_2d(labels)
        rows, sizes = [], []
        for line in lines:
            counts = np.bincount(line + 1)
            # NumPy's stable sort is a radix sort for 16-bit integers.
            order = np.argsort(line.astype(np.int16) if len(counts) < 2**15 else line, kind="stable")
            rows.append(order[counts[0] :])
            sizes.append(counts[1:][counts[1:] > 0])
        offsets = np.concatenate([[0], np.cumsum(np.concatenate(sizes))])
        repeat = np.repeat(np.arange(len(lines)), [len(fold_sizes) for fold_sizes in sizes])
        layout = Layout(np.concatenate(rows), offsets, repeat)
        return cls(scheme=scheme, n_rows=lines.shape[1], held_out=layout, **about)

    @classmethod
    def from_pairs(
        cls, pairs: Iterable[tuple[Ints, Ints]], n_rows: int, *, scheme: str, **about: Any
    ) -> "Folds":
        """Folds that keep each pair as it is given, row order included.

        A training set is stored only if it isn't simply the other rows, since many would fill the memory.
        """
        validation = []
        listed = {}
        for split, (train, held_out) in enumerate(pairs):
            validation.append(held_out)
            others = np.ones(n_rows, dtype=bool)
            others[held_out] = False
            if len(train) + len(held_out) != n_rows or not np.array_equal(train, np.flatnonzero(others)):
                listed[split] = train
        folds = cls(scheme=scheme, n_rows=n_rows, held_out=Layout.of(validation), **about)
        return replace(folds, training=partial(_listed_or_rest, listed, folds)) if listed else folds

    @cached_property
    def layout(self) -> Layout:
        return self.held_out if isinstance(self.held_out, Layout) else self.held_out()

    @property
    def purpose(self) -> str:
        """What a score on these folds is an estimate for, in words."""
        return self.question.in_words()

    @property
    def n_splits(self) -> int:
        return self.layout.n_splits if self.leave_out is None else comb(self.n_rows, self.leave_out)

    @property
    def complementary(self) -> bool:
        """Whether every split trains on exactly the rows that it doesn't validate, in table order."""
        return self.excluding is None and self.training is None

    def validation(self, split: int) -> Ints:
        """The positions of the rows that a split holds out.

        Args:
            split: Its number, from 0.
        """
        return self.layout.rows[self.layout.span(split)]

    def train(self, split: int) -> Ints:
        """The positions of the rows that a split trains on.

        Args:
            split: Its number, from 0.
        """
        if self.training is not None:
            return self.training(split)
        kept = np.ones(self.n_rows, dtype=bool)
        kept[self.validation(split)] = False
        if self.excluding is not None:
            kept[self.excluding(split)] = False
        return np.flatnonzero(kept)

    @cached_property
    def train_sizes(self) -> Ints:
        if self.complementary:
            return self.n_rows - np.diff(self.layout.offsets)
        return np.array([len(self.train(split)) for split in range(self.n_splits)], dtype=np.intp)

    @property
    def smallest_training_set(self) -> int:
        """The fewest rows that any split trains on. For leave-p-out, no split is listed."""
        return self.n_rows - self.leave_out if self.leave_out else int(self.train_sizes.min())

    @property
    def never_validated(self) -> Ints:
        """The rows that no split holds out."""
        if self.leave_out is not None:
            return np.empty(0, dtype=np.intp)
        return np.flatnonzero(np.bincount(self.layout.rows, minlength=self.n_rows) == 0)

    def with_splits(self, held_out: Layout, training: Callable[[int], Ints] | None) -> "Folds":
        """Other splits of the same rows and units. Without `training`, each trains on the rest."""
        return replace(self, held_out=held_out, training=training, excluding=None, leave_out=None)

    def among(self, rows: Ints) -> "Folds":
        """The same splits restricted to these rows, which are numbered from 0. Emptied splits are dropped."""
        number = np.full(self.n_rows, -1)
        number[rows] = np.arange(len(rows))
        pairs = ([own[own >= 0] for own in (number[train], number[held_out])] for train, held_out in self)
        kept = ((train, held_out) for train, held_out in pairs if len(train) and len(held_out))
        return Folds.from_pairs(kept, len(rows), scheme=self.scheme)

    def on_training_rows(self) -> "Folds":
        """The same splits, each scored on the rows that it was fitted to."""
        layout = Layout.of(map(self.train, range(self.n_splits)), self.layout.repeat)
        return self.with_splits(layout, self.train)

    def __len__(self) -> int:
        return self.n_splits

    def __iter__(self) -> Iterator[tuple[Ints, Ints]]:
        return ((self.train(split), self.validation(split)) for split in range(self.layout.n_splits))

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """The `(train, validation)` pairs, as scikit-learn's splitter protocol asks for them."""
        if X is None:
            return iter(self)
        given = X.shape[0] if hasattr(X, "shape") else len(X)
        if given != self.n_rows:
            raise InputError(
                f"These folds were made for {self.n_rows:,} rows but were given {given:,}; "
                "make them from the same rows that you fit on."
            )
        return iter(self)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def __repr__(self) -> str:
        return f"<Folds of {self.n_rows:,} rows: {self.description or self.scheme}>"


def _listed_or_rest(listed: Mapping[int, Ints], folds: Folds, split: int) -> Ints:
    return listed[split] if split in listed else folds.train(split)
