"""Dividing a table into training and test rows: by a new draw, a column, another table or an earlier seal."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise import splitters
from foldwise.core.arrays import Bools, Floats
from foldwise.core.checks import check_count
from foldwise.core.errors import InputError, SealError, listing
from foldwise.core.notes import Note
from foldwise.splitters.spatial.background import nearest_presence_rows
from foldwise.store.copied_rows import CopiedRows
from foldwise.store.record import StudyRecord
from foldwise.store.row_hashes import RowHashes, rows_of
from foldwise.store.seal import LEFT_OUT, NEW_STUDY, TEST, TRAIN, Ids, Seal, Sets
from foldwise.tables.cells.column import label_text
from foldwise.workflow.dataset import Dataset
from foldwise.workflow.division import SET_NAMES, Division, identifying_values, splitter_for

DEFAULT_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class TestRequest:
    """Which rows the user asks to have sealed."""

    size: float | None = None
    column: str | None = None
    value: Any = "test"
    table: Dataset | None = None
    cv: Any = None  # the folds that a new draw is to be like

    def __post_init__(self) -> None:
        if sum(stated is not None for stated in (self.size, self.column, self.table)) > 1:
            raise InputError(
                "A test size, a test column and a test table each choose the test rows; give only one."
            )


def check_dataset(data: object, seed: object) -> None:
    if not isinstance(data, Dataset):
        raise InputError(
            f"The data is a {type(data).__name__}; wrap it first, as in fw.Dataset(table, target='y')."
        )
    if data.roles.target is None:
        raise InputError("The Dataset has no target; name the column to predict with target=.")
    check_count("The seed", seed, least=0)


def divide(
    dataset: Dataset, request: TestRequest, record: StudyRecord | None, *, seed: int, domain: Floats | None
) -> Division:
    """Divide the rows as the study's seal does, or as requested if it has none.

    A request that the seal can't honour is refused, or noted where harmless.
    """
    column = marked = None
    if request.column is not None:
        column = dataset.column_name(request.column)
        dataset = dataset.without(column)
        marked = _marked(dataset, column, request.value)
    table = request.table
    copies = None if table is None else _copies_of_test_rows(dataset, table)
    notes: tuple[Note, ...] = ()
    earlier = None if record is None else record.seal()
    if earlier is not None:
        seal = _matched_seal(earlier, dataset, table)
        _check_same_request(seal, request, marked)
        if seal.column is not None and request.column is None and seal.column in dataset.data.features:
            dataset = dataset.without(seal.column)
        notes = _kept_notes(seal, request)
    else:
        seal = _new_seal(dataset, request, column, marked, seed=seed, domain=domain)
    positive = None if record is None else record.positive
    return _without(
        copies,
        Division(
            dataset, seal, table, notes + _on_dropped(table), earlier_positive=positive, earlier_seal=earlier
        ),
    )


def _matched_seal(earlier: Seal, dataset: Dataset, test_table: Dataset | None) -> Seal:
    try:
        seal = earlier.matched_to(dataset.data, identifying_values(dataset), _ids(dataset))
        if test_table is None:
            return seal.with_test_table(None, None)
        return seal.with_test_table(test_table.data, identifying_values(test_table))
    except SealError:
        dataset.training()  # a table that no study could use is the more useful complaint
        raise


def _new_seal(
    dataset: Dataset,
    request: TestRequest,
    column: str | None,
    marked: Sets | None,
    *,
    seed: int,
    domain: Floats | None,
) -> Seal:
    def sealed(sets: Sets, design: str) -> Seal:
        return Seal.of(dataset.data, identifying_values(dataset), _ids(dataset), sets, design)

    if marked is not None:
        return replace(sealed(marked, f"the rows marked in the column {column!r}"), column=column)
    if (table := request.table) is not None:
        seal = sealed(np.full(len(dataset), TRAIN, dtype=np.int8), f"the separate table {table.name!r}")
        return replace(seal, test_table=RowHashes.of(identifying_values(table)))
    share = DEFAULT_SHARE if request.size is None else request.size
    splitter = splitter_for(request.cv, dataset)
    # Identifiers, which only training leaves out, would hide copies and shape clusters of predictors.
    rows = dataset.data
    if share:
        with suppress(InputError):  # it is for the training rows alone to be refused
            rows = dataset.training().data
    drawn = splitters.draw_test(rows, share=share, seed=seed, domain=domain, splitter=splitter)
    sets = np.full(len(dataset), LEFT_OUT, dtype=np.int8)
    sets[drawn.train] = TRAIN
    sets[drawn.test] = TEST
    return replace(sealed(sets, drawn.description), question=drawn.question, region=drawn.region)


def _ids(dataset: Dataset) -> Ids | None:
    return None if dataset.ids is None else Ids(dataset.roles.id or "id", dataset.ids)


def _on_dropped(test: Dataset | None) -> tuple[Note, ...]:
    if test is None:
        return ()
    return tuple(Note("in-test-table", statement=note) for note in test.notes_on_dropped_rows())


def _copies_of_test_rows(training: Dataset, test: Dataset) -> Bools:
    """The training rows that the test table has too. A few can be left out; more suggest the wrong file.

    Only observations can be copies: any survey may visit a cell that was drawn as background.
    """
    observed = np.flatnonzero(training.data.observed)
    values = rows_of(identifying_values(training), observed)
    wanted = {next(iter(values)), *training.data.features}
    predictors = {name: column for name, column in values.items() if name in wanted}
    ids = None if training.ids is None or test.ids is None else (training.ids[observed], test.ids)
    tables = [predictors] if len(predictors) == len(values) else [predictors, values]
    test_values = identifying_values(test)
    copied = max(
        (CopiedRows.of(table, test_values, ids) for table in tables), key=lambda rows: rows.test.sum()
    )
    if copied.test.mean() > 0.1:
        raise SealError(
            f"{copied.test.sum():,} of the test table's {len(test):,} rows are also training "
            "rows; remove them from one of the tables."
        )
    return np.isin(np.arange(len(training)), observed[copied.training])


def _without(copies: Bools | None, division: Division) -> Division:
    if copies is None or not copies.any() or division.seal is None:
        return division
    note = Note("copies-of-test-table", count=int(copies.sum()))
    seal = replace(division.seal, sets=np.where(copies, LEFT_OUT, TRAIN).astype(np.int8))
    return replace(division, seal=seal, notes=(*division.notes, note))


def _marked(dataset: Dataset, column: str, value: Any) -> Sets:
    def spelling(label: Any) -> str:
        text = label_text(label).strip().casefold()
        return {"t": "true", "f": "false", "1": "true", "0": "false"}.get(text, text)

    values = dataset.data.columns[column].tolist()
    spelled = {label: spelling(label) for label in set(values) if label is not None and label == label}
    meaning = {SET_NAMES[LEFT_OUT]: LEFT_OUT, spelling(value): TEST}
    sets = np.array([meaning.get(spelled.get(label, ""), TRAIN) for label in values], dtype=np.int8)
    if dataset.drawn:  # the drawn rows have no cell in that column
        sets = sets[nearest_presence_rows(dataset.data)]
    if not (sets == TEST).any():
        raise InputError(
            f"No row has {str(value)!r} in the test column {column!r}, which holds "
            f"{listing(sorted(map(label_text, spelled)))}; name the test rows' value with test_value= "
            "(--test-value)."
        )
    if not (sets == TRAIN).any():
        raise InputError(
            f"Every row has {str(value)!r} in the test column {column!r}; leave some for training."
        )
    return sets


def _check_same_request(seal: Seal, request: TestRequest, marked: Sets | None) -> None:
    if marked is not None and not np.array_equal(marked == TEST, seal.sets == TEST):
        raise SealError(
            f"The column {request.column!r} marks other rows than this study sealed; {NEW_STUDY}."
        )
    if request.size and not (seal.sets == TEST).any():
        raise SealError(
            f"This study kept no test set, so all of its rows have been used to choose; {NEW_STUDY}."
        )


def _kept_notes(seal: Seal, request: TestRequest) -> tuple[Note, ...]:
    notes = []
    share = float(np.mean(seal.sets == TEST))
    if request.size is not None and abs(request.size - share) > 0.02:
        notes.append(Note("test-size-kept", share=share))
    if gone := list(seal.absent.values()).count(TEST):
        notes.append(Note("test-rows-gone", count=gone))
    return tuple(notes)
