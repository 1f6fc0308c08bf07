"""A Dataset's folds, and those folds and its test set as columns for other software."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise import splitters
from foldwise.folds import Folds
from foldwise.geometry.domain import read_domain
from foldwise.limits import SPLIT_CELLS
from foldwise.store.seal import Seal
from foldwise.workflow.dataset import Dataset
from foldwise.workflow.division import SET_NAMES, TestRequest, divide

Columns = dict[str, NDArray[Any]]


def splitter_for(cv: Any, dataset: Dataset, domain: Any) -> tuple[splitters.Splitter, Any]:
    """The splitter with its text parsed and its columns and files looked up, and the domain in force."""
    splitter = splitters.for_table(splitters.as_splitter(cv), dataset.data, dataset.column_name)
    return splitter, splitters.domain_of(splitter, domain)


def split_columns(
    dataset: Dataset, request: TestRequest, earlier: Seal | None, cv: Any, *, seed: int, domain: Any
) -> tuple[Columns, list[str]]:
    """New columns for the usable rows, and what they mean. They are the rows and folds that `select` uses."""
    domain = read_domain(domain, dataset)
    division = divide(dataset, request, earlier, seed=seed, domain=domain)
    assert division.seal is not None
    cv, domain = splitter_for(cv, dataset, domain)
    data = division.training(without=splitters.fold_column(cv))[0]
    folds = splitters.make_folds(cv, data, seed=seed, domain=domain)
    of_training, meaning = _fold_columns(folds)
    columns: Columns = {"set": np.array(list(SET_NAMES.values()), dtype=object)[division.seal.sets]}
    for name, values in of_training.items():
        columns[name] = np.full(len(dataset), None, dtype=object)
        columns[name][slice(None) if division.train is None else division.train] = values
    counts = division.counts
    test = f"{counts['test']:,} test rows ({division.seal.design})" if counts["test"] else "no test set"
    sets = f"{counts['train']:,} training rows and {test}."
    return columns, [*division.notes, sets, f"Folds: {folds.description}.", *meaning]


def _fold_columns(folds: Folds) -> tuple[Columns, list[str]]:
    """A fold number says it all only where each split trains on all the other rows. Otherwise each split
    also gets a column of its own.
    """
    layout, columns, meaning = folds.layout, {}, []
    repeats = int(layout.repeat.max()) + 1
    overlapping = np.bincount(layout.rows * repeats + layout.repeat[layout.split]).max() > 1
    spelled_out = overlapping or not folds.complementary
    SPLIT_CELLS.check(
        folds.n_rows * (repeats + spelled_out * folds.n_splits), subject="A table of these folds"
    )
    for repeat in range(1 if overlapping else repeats):
        numbers = np.full(folds.n_rows, None, dtype=object)
        for number, split in reversed(
            list(enumerate(np.flatnonzero(layout.repeat == repeat).tolist(), start=1))
        ):
            numbers[folds.validation(split)] = number
        columns[f"fold_{repeat + 1}" if repeat else "fold"] = numbers
    if len(columns) > 1:
        meaning.append(f"There is a fold column for each of the {repeats:,} repeats.")
    if never := len(folds.never_validated):
        meaning.append(f"{never:,} training rows are never validated, and have no fold.")
    if spelled_out:
        for split, (train, validation) in enumerate(folds, start=1):
            columns[f"split_{split}"] = roles = np.full(folds.n_rows, None, dtype=object)
            roles[train], roles[validation] = "train", "validation"
        meaning.append(
            "`fold` alone doesn't give these splits: use the columns split_1 to "
            f"split_{folds.n_splits}, which mark each one's train and validation rows."
        )
    return columns, meaning
