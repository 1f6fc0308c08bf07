"""Refusing to score a table that holds rows of the study, or that would be a look at its sealed test."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError, SealError
from foldwise.prediction.all_rows import FurtherRows
from foldwise.store.analysed import Analysed
from foldwise.store.record import StudyRecord
from foldwise.store.repeated_rows import copies, copies_by_id, revisits
from foldwise.store.row_hashes import RowHashes, TableValues, by_key, cell_hashes, rows_of
from foldwise.store.seal import TEST, TRAIN, Seal
from foldwise.tables.names import find
from foldwise.workflow.dataset import Dataset

_FEWEST_IN_PLACE = 20  # training rows that must all lie where they did, for a table to be the study's own


def refuse_known_rows(
    record: StudyRecord, analysed: Analysed, table: Dataset, *, allowed: float = 0
) -> Bools:
    """Refuse the study's own rows and, while the test is sealed, any other that stands for a test row.

    Up to the share `allowed` may be the study's own, and the result says which they are.
    """
    rows, schema = table.read_extending(analysed.schema())
    groups = schema.role_formats["groups"].levels if "groups" in schema.role_formats else ()
    training, further = analysed.model().training, analysed.further_rows()
    new, trained = _values(rows, groups), _values(training, groups, observed=True)
    learned, sealed = _by_all_columns(record.seal(), table, rows)
    learned |= copies(trained, new, trained)
    learned[_in_place(analysed, table, rows)] = True
    beside = np.zeros(len(rows), dtype=bool)
    if further is not None:
        test = further.data if further.is_test is None else further.data.take(np.flatnonzero(further.is_test))
        # Coarse rows are known only by coming as a whole set, so the test rows are also sought alone.
        for part in (further.data, test):
            sealed |= copies(_values(part, further.groups, observed=True), new, trained)
        beside = revisits(_values(test, further.groups, observed=True), new, trained)
        beside |= _in_test_part(training, test, further, rows, groups)
    if record.is_sealed and sealed.any():
        raise SealError(
            f"{_named(table, sealed)} among the study's sealed rows, and scoring them would be a look at the "
            "test; use `foldwise test`, or give only rows that the study doesn't have."
        )
    if (known := learned | sealed).mean() > allowed:
        raise InputError(
            f"{_named(table, known)} in the study already, and a score on rows that a model was fitted or "
            "tested on says nothing new; give only the rows that have come since."
        )
    if record.is_sealed and beside.any():
        raise SealError(
            f"{_named(table, beside)} from the same groups, dates or places as the sealed rows, and scoring "
            "them would be a look at the test; run `foldwise test` first."
        )
    return known


def _by_all_columns(seal: Seal | None, table: Dataset, rows: Data) -> tuple[Bools, Bools]:
    """The copies of any of the study's rows, and of its sealed ones, by the id and the columns of the seal.

    These tell rows apart where the model's own predictors are too coarse to.
    """
    known, sealed = np.zeros((2, len(rows)), dtype=bool)
    if seal is None or not isinstance(seal.rows, RowHashes) or not rows.kind.all_observed:
        return known, sealed
    columns = by_key(table.columns_as_numbers())
    new = {name: (cell_hashes(*column).astype(np.float64), None) for name, column in columns.items()}
    study = _as_values(seal.rows)
    parts = [rows_of(study, np.flatnonzero(chosen)) for chosen in (seal.sets == TEST, seal.sets != TRAIN)]
    if isinstance(seal.test_table, RowHashes):
        parts.append(_as_values(seal.test_table))
    for part in parts:
        sealed |= copies(part, new, study)
    known |= copies(study, new, study)
    if seal.ids is not None and table.table is not None and find(seal.ids.column, table.table.names):
        ids = table.column(table.column_name(seal.ids.column), None).as_text().plain()
        position = {name: row for row, name in enumerate(seal.ids.values.tolist())}
        was = np.array([position.get(name, -1) for name in ids.tolist()])
        same = copies_by_id(study, new, was)
        known |= same
        sealed |= same & (seal.sets[was] != TRAIN)
    return known, sealed


def _as_values(hashes: RowHashes) -> TableValues:
    """The hashed cells as a table's values, without row numbers, which a new table may deal out anew."""
    return {name: (hashes.cells[name].astype(np.float64), None) for name in hashes.ranks}


def _in_test_part(
    training: Data, test: Data, further: FurtherRows, rows: Data, groups: Sequence[str]
) -> Bools:
    """The new rows that lie in the test period, or in a test group and no later than that period."""
    within = np.zeros(len(rows), dtype=bool)
    if training.whole_groups is not None and test.groups is not None and rows.groups is not None:
        tested = {further.groups[code] for code in np.unique(test.groups) if code < len(further.groups)}
        tested -= {groups[code] for code in np.unique(training.whole_groups) if code < len(groups)}
        within = np.isin(rows.groups, [code for code, label in enumerate(groups) if label in tested])
    if training.time is None or test.time is None or rows.time is None:
        return within
    if test.time.min() > training.time.max():
        within = (within | (rows.time >= test.time.min())) & (rows.time <= test.time.max())
    return within


def _in_place(analysed: Analysed, table: Dataset, rows: Data) -> Ints:
    """The training rows of a table that is the study's own with more below, however coarse its values are."""
    none = np.empty(0, dtype=np.intp)
    try:
        positions = analysed.training_cells().stored.positions
    except InputError:  # the study kept no positions
        return none
    if len(positions) < _FEWEST_IN_PLACE or not np.isin(positions, table.kept).all():
        return none
    at, training = np.searchsorted(table.kept, positions), analysed.model().training
    is_same = np.array_equal(rows.y[at], training.y) and np.array_equal(
        rows.X[at], training.X, equal_nan=True
    )
    return at if is_same else none


def _values(rows: Data, groups: tuple[str, ...], *, observed: bool = False) -> TableValues:
    """All that tells a row from others. With `observed`, only of the rows that are observations."""
    if observed and not rows.kind.all_observed:
        rows = rows.take(np.flatnonzero(rows.observed))
    values: dict[str, tuple[Floats, Sequence[Any] | None]] = {
        "target": (rows.y.astype(np.float64), rows.classes or None)
    }
    for at, name in enumerate(rows.features):
        values[f"predictor {name}"] = rows.X[:, at], rows.levels.get(name)
    if rows.time is not None:
        values["time"] = (
            rows.time.view(np.int64).astype(np.float64) if rows.time.dtype.kind == "M" else rows.time,
            None,
        )
    if rows.coords is not None:
        values |= {"x": (rows.coords[:, 0], None), "y": (rows.coords[:, 1], None)}
    if rows.groups is not None and rows.groups.max(initial=0) < len(groups):
        values["groups"] = rows.groups.astype(np.float64), groups
    return values


def _named(table: Dataset, is_named: Bools) -> str:
    rows = np.flatnonzero(is_named)
    first = table.row_numbers(rows[:1])[0]
    if len(rows) == 1:
        return f"Row {first} is"
    return f"{len(rows):,} of the {len(table):,} rows, starting with row {first}, are"
