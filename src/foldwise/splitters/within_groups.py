"""Folds and test rows for new rows from the same groups: every held-out row's group is in training."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds, Layout
from foldwise.splitters.copies import find_copies
from foldwise.splitters.groups import numbered
from foldwise.splitters.protocol import check_enough

WITHIN_GROUPS = ", within groups"  # in the description of folds
_FEW_SINGLES = 0.05  # of the rows


def fold_labels(data: Data, stratum: Ints | None, k: int, rng: np.random.Generator) -> Ints:
    """A fold for each row, spreading each group over the folds. A group's only row gets -1, and trains."""
    order, distinct = _assignment_order(data, stratum, rng)
    if not len(order):
        raise _no_repeated_group()
    check_enough(len(order), "repeated observation", k)
    labels = np.full(distinct.max() + 1, -1)
    labels[order] = np.arange(len(order)) % k
    return labels[distinct]


def fold_labels_in_order(group: Ints, k: int) -> Ints:
    """A fold for each row, cutting each group's rows into `k` runs in table order."""
    sizes = np.bincount(group)
    if sizes.max() < k:
        raise InputError(
            f"{k:,} folds that are not shuffled need a group of {k:,} rows, and the largest has "
            f"{sizes.max():,}; shuffle, or ask for fewer folds."
        )
    rank = np.argsort(np.argsort(group, kind="stable")) - (np.cumsum(sizes) - sizes)[group]
    return np.where(sizes[group] > 1, rank * k // sizes[group], -1)


def unvalidated_groups(data: Data) -> Ints:
    """The groups of one row, if they are many and few held-out rows stand for their new rows.

    Such a group can't be held out. The held-out rows of groups of two are predicted from as little.
    """
    if data.known_groups is None:
        return np.empty(0, dtype=np.intp)
    sizes = np.bincount(data.known_groups)
    single = np.flatnonzero(sizes == 1)
    is_many = len(single) > max(_FEW_SINGLES * len(data), 2 * int(np.count_nonzero(sizes == 2)))
    return single if is_many else single[:0]


def count_repeated(data: Data) -> int:
    """How many distinct rows share their group with another, and so can be held out."""
    return len(_assignment_order(data, None, np.random.default_rng(0))[0])


def draw_within(data: Data, share: float, stratum: Ints | None, rng: np.random.Generator) -> Ints:
    """About `share` of each group's rows, in table order. Every group and class keeps a training row.

    The draw is systematic, so rows of small groups are as likely to be drawn as any others.
    """
    order, distinct = _assignment_order(data, stratum, rng)
    if not len(order):
        raise _no_repeated_group()
    share = max(share, 1 / len(order))
    is_drawn = np.zeros(distinct.max() + 1, dtype=bool)
    is_drawn[order] = np.diff(np.floor(rng.random() + share * np.arange(len(order) + 1))) > 0
    assert data.known_groups is not None
    for label in [data.known_groups, data.y] if data.classes else [data.known_groups]:
        held = is_drawn[distinct]
        for lost in np.setdiff1d(label[held], label[~held]):
            is_drawn[distinct[rng.choice(np.flatnonzero(label == lost))]] = False
    return np.flatnonzero(is_drawn[distinct])


def in_known_groups(data: Data, train: Bools, test: Bools) -> Bools:
    """The test rows that the question is about: with the same groups, those whose group is in training."""
    if data.known_groups is None:
        return test
    known = test & np.isin(data.known_groups, data.known_groups[train])
    if test.any() and not known.any():
        raise not_the_same_groups("This test set")
    return known


def validating_known_groups(folds: Folds, data: Data) -> Folds:
    """The folds, without the held-out rows whose group is not in their split's training rows."""
    if data.known_groups is None:
        return folds
    group = numbered(data.known_groups)
    folds = replace(folds, question=replace(folds.question, groups="same"))
    if folds.leave_out is not None and np.bincount(group).min() > folds.leave_out:
        return folds
    known = _is_known(folds, group)
    if known.all():
        return folds
    if not known.any():
        raise not_the_same_groups("Each of these folds")
    layout = folds.layout
    splits, sizes = np.unique(layout.split[known], return_counts=True)
    repeat = np.unique(layout.repeat[splits], return_inverse=True)[1]
    kept = Layout(layout.rows[known], np.append(0, np.cumsum(sizes)), repeat)
    return folds.with_splits(kept, partial(_training_rows, folds, splits))


def not_the_same_groups(subject: str) -> InputError:
    return InputError(
        f"{subject} holds out only groups that training lacks, but new rows are to come from the same "
        "groups; choose other folds, or leave out same_groups= (--same-groups)."
    )


def _no_repeated_group() -> InputError:
    return InputError(
        "Every group has only one row, so nothing shows how well more rows of the same groups are predicted; "
        "check the group column, or leave out same_groups= (--same-groups)."
    )


def _assignment_order(data: Data, stratum: Ints | None, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The distinct rows that can be held out, by group and stratum; and which distinct row each row is."""
    assert data.known_groups is not None
    copies = find_copies(data)
    distinct = np.arange(len(data)) if copies is None else copies
    first = np.unique(distinct, return_index=True)[1]
    group = numbered(data.known_groups)[first]
    keys: list[NDArray[Any]] = [rng.random(len(first))]
    if stratum is not None:
        keys.append(stratum[first])
    order = np.lexsort([*keys, rng.permutation(group.max() + 1)[group]])
    return order[np.bincount(group)[group[order]] > 1], distinct


def _is_known(folds: Folds, group: Ints) -> Bools:
    """For each held-out entry, whether its split trains on a row of its group."""
    layout = folds.layout
    if folds.complementary:
        pairs = layout.split * (group.max() + 1) + group[layout.rows]
        _, pair, held_out = np.unique(pairs, return_inverse=True, return_counts=True)
        return np.asarray(held_out[pair] < np.bincount(group)[group[layout.rows]])
    return np.concatenate([np.isin(group[rows], group[train], kind="table") for train, rows in folds])


def _training_rows(folds: Folds, splits: Ints, split: int) -> Ints:
    return folds.train(int(splits[split]))
