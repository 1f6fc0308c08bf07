"""A table's test set and folds, as columns for other software."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise import splitters
from foldwise.core.arrays import Floats
from foldwise.core.folds import Folds
from foldwise.core.forecasts import as_forecasts
from foldwise.core.limits import SPLIT_CELLS
from foldwise.core.notes import Note
from foldwise.workflow.caveats import caveats_of
from foldwise.workflow.division import SET_NAMES, Division

Columns = dict[str, NDArray[Any]]


def split_columns(
    division: Division, cv: Any, *, seed: int, domain: Floats | None
) -> tuple[Columns, list[Note]]:
    """New columns for the usable rows, and what they mean. They are the rows and folds that `select` uses."""
    division, splitter = division.with_splitter(cv)
    assert division.seal is not None
    data = as_forecasts(division.training.data)
    folds = splitters.make_folds(splitter, data, seed=seed, domain=domain)
    of_training, meaning = _fold_columns(folds) if data.ahead is None else ({}, [Note("folds-of-forecasts")])
    columns: Columns = {"set": np.array(list(SET_NAMES.values()), dtype=object)[division.seal.sets]}
    for name, values in of_training.items():
        columns[name] = np.full(len(division.dataset), None, dtype=object)
        columns[name][slice(None) if division.train is None else division.train] = values
    counts = division.counts
    sets = Note(
        "sets",
        train=counts["train"],
        test=counts["test"],
        left_out=counts["left_out"],
        design=division.seal.design,
    )
    caveats = caveats_of(division, folds, splitter, domain)
    return columns, [*division.notes, sets, Note("folds", description=folds.description), *caveats, *meaning]


def _fold_columns(folds: Folds) -> tuple[Columns, list[Note]]:
    """A fold number says it all only where each split trains on all the other rows. Otherwise each split
    also gets a column of its own.
    """
    layout, columns, meaning = folds.layout, {}, []
    repeats = int(layout.repeat.max()) + 1
    overlapping = np.bincount(layout.rows * repeats + layout.repeat[layout.split]).max() > 1
    spelled_out = overlapping or not folds.complementary
    n_columns = repeats + folds.n_splits if spelled_out else repeats
    SPLIT_CELLS.check(folds.n_rows * n_columns, subject="A table of these folds")
    for repeat in range(1 if overlapping else repeats):
        numbers = np.full(folds.n_rows, None, dtype=object)
        for number, split in reversed(
            list(enumerate(np.flatnonzero(layout.repeat == repeat).tolist(), start=1))
        ):
            numbers[folds.validation(split)] = number
        columns[f"fold_{repeat + 1}" if repeat else "fold"] = numbers
    if len(columns) > 1:
        meaning.append(Note("fold-column-per-repeat", repeats=repeats))
    if never := len(folds.never_validated):
        meaning.append(Note("never-validated", count=never))
    if spelled_out:
        for split, (train, validation) in enumerate(folds, start=1):
            columns[f"split_{split}"] = roles = np.full(folds.n_rows, None, dtype=object)
            roles[train], roles[validation] = "train", "validation"
        meaning.append(Note("split-columns", splits=folds.n_splits))
    return columns, meaning
