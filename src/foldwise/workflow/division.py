"""Training and test rows: from a new draw, a column, another table, or an earlier seal."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise import splitters
from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.checks import check_count
from foldwise.core.data import Data, Label
from foldwise.core.errors import InputError, SealError, counted, listing
from foldwise.core.folds import Folds
from foldwise.maps.domain import read_domain
from foldwise.prediction.all_rows import FurtherRows
from foldwise.results.result import RowsDict
from foldwise.selection.subgroups import Subgroups
from foldwise.splitters.copies import COPIES, find_copies
from foldwise.splitters.region import Region
from foldwise.splitters.spatial.background import nearest_presence
from foldwise.splitters.spatial.shared import presences
from foldwise.splitters.timeline import Timeline
from foldwise.store.copied_rows import CopiedRows
from foldwise.store.row_hashes import RowHashes, TableValues
from foldwise.store.seal import LEFT_OUT, NEW_STUDY, TEST, TRAIN, Ids, Seal, Sets
from foldwise.tables import Schema, TrainingRows
from foldwise.tables.cells.column import label_text
from foldwise.tables.source_rows import SourceRows
from foldwise.tables.training import keeping_positive
from foldwise.workflow.dataset import Dataset

DEFAULT_SHARE = 0.2
SET_NAMES = {TRAIN: "train", TEST: "test", LEFT_OUT: "left out"}
_CAVEATS = {
    "groups": "Some groups have both training and test rows, so the test score is not one for new groups.",
    "time": "The test rows are not all later than the others, so the test score is not a forecast's.",
}
_DIFFERENT = ", so the test score and the estimate answer different questions."


@dataclass(frozen=True, kw_only=True)
class TestRequest:
    """Which rows the user asks to have sealed."""

    size: float | None = None
    column: str | None = None
    value: Any = "test"
    table: Dataset | None = None
    cv: Any = None  # the folds that a new draw is to be like

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.size, self.column, self.table)) > 1:
            raise InputError(
                "A test size, a test column and a test table each choose the test rows; give only one."
            )


@dataclass(frozen=True, eq=False)
class Division:
    dataset: Dataset
    seal: Seal | None = None  # None where there is no study
    test_table: Dataset | None = None
    notes: tuple[str, ...] = ()
    keep: frozenset[str] = frozenset()  # predictors that a model names, and that are never left out
    earlier_positive: Label | None = None  # that of the study's latest selection

    @cached_property
    def train(self) -> Ints | None:
        """None for every row, which saves a copy."""
        if self.seal is None or not self.seal.sets.any():
            return None
        return np.flatnonzero(self.seal.sets == TRAIN)

    @cached_property
    def training(self) -> TrainingRows:
        rows = self.dataset.training(self.train, keep=self.keep)
        return keeping_positive(rows, self.earlier_positive) if self.dataset.roles.positive is None else rows

    @cached_property
    def counts(self) -> RowsDict:
        used = len(self.dataset)
        train, test, left_out = (
            (used, 0, 0) if self.seal is None else np.bincount(self.seal.sets, minlength=3).tolist()
        )
        test = test if self.test_table is None else len(self.test_table)
        return RowsDict(read=self.dataset.rows_read, used=used, train=train, test=test, left_out=left_out)

    @property
    def sources(self) -> list[str]:
        return [each.path.name for each in (self.dataset, self.test_table) if each and each.path]

    def caveats(self, folds: Folds, splitter: splitters.Splitter, domain: Floats | None) -> list[str]:
        """What the test score is not, where the test rows don't follow the roles or these folds."""
        seal, table = self.seal, self.test_table
        if seal is None or not self.counts["test"]:
            return []
        shared = seal.shared_roles if table is None else _shared_roles(self.dataset, table)
        others = [self._other_question(seal, folds, splitter, domain), self._copies_across()]
        unlike = [each + _DIFFERENT for each in self._unlike_forward(seal, splitter)]
        return [*(_CAVEATS[role] for role in shared), *filter(None, others), *unlike]

    @cached_property
    def _copies(self) -> Ints | None:
        return self._copies_in(self.dataset.data)

    def _copies_in(self, data: Data) -> Ints | None:
        """Going by the columns that training keeps as predictors."""
        kept = self.training.data.features
        return find_copies(data.keep([name for name in data.features if name in kept]))

    def _copies_across(self) -> str | None:
        """A draw keeps copies together, but a column or an older study may not have."""
        if self.seal is None or self.test_table is not None or self._copies is None:
            return None
        copies, sets = self._copies, self.seal.sets
        if not (count := int(np.isin(copies[sets == TEST], copies[sets == TRAIN]).sum())):
            return None
        return (
            f"The training rows hold exact copies of {counted(count, 'test row')}, which flatters the test "
            "score."
        )

    def _unlike_forward(self, seal: Seal, splitter: splitters.Splitter) -> list[str]:
        data, table = self.dataset.data, self.test_table
        if not isinstance(splitter, splitters.Forward) or data.time is None:
            return []
        time, sets = data.time, seal.sets
        if table is not None:
            if table.data.time is None or table.data.time.dtype != time.dtype:
                return []
            time, sets = np.append(time, table.data.time), np.append(sets, np.full(len(table), TEST))
        return splitter.unlike(Timeline.of(replace(data, time=time)), sets == TRAIN, sets == TEST)

    def _other_question(
        self, seal: Seal, folds: Folds, splitter: splitters.Splitter, domain: Floats | None
    ) -> str | None:
        data = self.dataset.data
        question = splitters.question_of(splitter, data, domain)
        asked = question.in_words(data) if question else folds.purpose
        if seal.column is not None or self.test_table is not None:
            # The user's own test rows are what they are, but nothing put blocks or a buffer around them.
            if not question or not question.units or splitters.fold_column(question.units):
                return None
            return (
                f"The folds ask about {asked}, but the test rows were given and not drawn that way, so the "
                "test score and the estimate may answer different questions."
            )
        drawn = seal.question
        if drawn is None:  # format 1 always went by the roles
            then = data if seal.located else replace(data, coords=None)
            drawn = splitters.by_roles(then, domain).in_words(then)
        # Folds from elsewhere give only their purpose, without the settings in brackets.
        if asked not in (drawn, None if question else re.sub(r" \(.*?\)", "", drawn)):
            return (
                f"The test rows were drawn to ask about {drawn}, but the folds ask about {asked}{_DIFFERENT}"
            )
        if question and question.matched and seal.region.has_other_domain(read_domain(question.domain, data)):
            return f"The test rows were matched to another domain than the folds are{_DIFFERENT}"
        return None

    def describe(self, rows: Ints) -> list[str]:
        """Training rows as the user knows them: by id, or by their numbers in the table."""
        dataset, usable = self.dataset, rows if self.train is None else self.train[rows]
        if dataset.ids is not None:
            return [f"{dataset.roles.id or 'id'} {each}" for each in dataset.ids[usable].tolist()]
        positions = dataset.kept[usable]
        return [
            f"{'file row' if dataset.path else 'row'} {each}"
            for each in (positions if dataset.table is None else dataset.table.row_numbers[positions])
        ]

    def with_splitter(self, cv: Any) -> tuple["Division", splitters.Splitter]:
        """`cv` as a splitter for this table. A column that the folds come from is no longer a predictor."""
        splitter = _for_table(cv, self.dataset)
        column = splitters.fold_column(splitter)
        return (self if column is None else replace(self, dataset=self.dataset.without(column))), splitter

    def test_rows(self, schema: Schema) -> Data | None:
        """The sealed rows, read as the training rows were."""
        if self.seal is None or not self.counts["test"]:
            return None
        if self.test_table is not None:
            rows, copies = self.test_table.read_as(schema), self._copies_in(self.test_table.data)
        else:
            test = np.flatnonzero(self.seal.sets == TEST)
            rows = self.dataset.read_as(schema, test)
            copies = None if self._copies is None else self._copies[test]
        # The model's own predictors may be too few to show which rows are copies.
        return rows if copies is None else replace(rows, columns={**rows.columns, COPIES: copies})

    def subgroups(self, column: str) -> Subgroups:
        """Of the training rows."""
        name, roles = self.dataset.column_name(column), self.dataset.roles
        labelled = name == roles.groups or name in self.training.data.levels
        values, data = self.dataset.column(name, self.train), self.training.data
        if self.dataset.drawn and values.absent[data.y != data.positive].all():
            values = values.take(_nearest_presence_rows(data))
        return Subgroups.of(values, are_labels=labelled)

    def source_rows(self, *, test: bool = False, only: Collection[str] | None = None) -> SourceRows:
        """The training or test rows as their table has them. See `Dataset.source_rows`."""
        if not test:
            return self.dataset.source_rows(self.train, only)
        if self.test_table is None:
            assert self.seal is not None
            return self.dataset.source_rows(np.flatnonzero(self.seal.sets == TEST), only)
        id = self.dataset.id_column
        return self.test_table.source_rows(None, only if only is None or id is None else [*only, id])

    def further_rows(self, schema: Schema) -> FurtherRows | None:
        """What a model of all rows learns from besides the training rows."""
        if self.seal is None or not self.counts["test"]:
            return None
        sets, left_out, caveat = self.seal.sets, 0, None
        if self.test_table is not None:  # the rows left out are in this table too
            data, schema = self.test_table.read_extending(schema)
        else:
            try:
                data, schema = self.dataset.read_extending(schema, np.flatnonzero(sets != TRAIN))
                left_out = self.counts["left_out"]
            except InputError as error:  # a row that nothing else reads must not stop a selection
                data, schema = self.dataset.read_extending(schema, np.flatnonzero(sets == TEST))
                caveat = (
                    f"but not those left out between them, which can't be read ({str(error).rstrip('.')})"
                )
        groups = schema.role_formats["groups"].levels if "groups" in schema.role_formats else ()
        return FurtherRows(data=data, groups=groups, left_out=left_out, caveat=caveat)

    def check_still(self, stored: Seal | None) -> None:
        """Another process may have replaced the study since this division was made."""
        if stored is not None and self.seal is not None and stored is not self.seal:
            matched = stored.matched_to(self.dataset.data, _values(self.dataset), self.seal.ids)
            if not np.array_equal(matched.sets == TEST, self.seal.sets == TEST):
                raise SealError(
                    "The study's folder now holds other test rows than these; open the Study again."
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
    dataset: Dataset, request: TestRequest, earlier: Seal | None, *, seed: int, domain: Floats | None
) -> Division:
    """An earlier seal always wins: a request that it can't honour is refused, or noted where harmless."""
    column = marked = None
    if request.column is not None:
        column = dataset.column_name(request.column)
        dataset = dataset.without(column)
        marked = _marked(dataset, column, request.value)
    data, values, table = dataset.data, _values(dataset), request.table
    ids = None if dataset.ids is None else Ids(dataset.roles.id or "id", dataset.ids)
    test_data, test_values = (None, None) if table is None else (table.data, _values(table))
    copies = None if table is None else _copies_of_test_rows(dataset, table)
    if earlier is not None:
        try:
            seal = earlier.matched_to(data, values, ids).with_test_table(test_data, test_values)
        except SealError:
            dataset.training()  # a table that no study could use is the more useful complaint
            raise
        _check_same_request(seal, request, marked)
        if seal.column is not None and request.column is None and seal.column in data.features:
            dataset = dataset.without(seal.column)
        return _without(
            copies, Division(dataset, seal, table, _kept_notes(seal, request) + _on_dropped(table))
        )
    question, region = None, Region()
    if marked is not None:
        sets, design = marked, f"the rows marked in the column {column!r}"
    elif table is not None:
        sets, design = np.zeros(len(data), dtype=np.int8), f"the separate table {table.name!r}"
    else:
        share = DEFAULT_SHARE if request.size is None else request.size
        splitter = _for_table(request.cv, dataset)
        # Identifiers, which only training leaves out, would hide copies and shape clusters of predictors.
        rows = data
        with suppress(InputError):  # it is for the training rows alone to be refused
            rows = dataset.training().data if share else data
        drawn = splitters.draw_test(rows, share=share, seed=seed, domain=domain, splitter=splitter)
        question, region = drawn.question, drawn.region
        sets, design = np.full(len(data), LEFT_OUT, dtype=np.int8), drawn.description
        sets[drawn.train], sets[drawn.test] = TRAIN, TEST
    test_table = RowHashes.of(test_values) if test_values else None
    seal = Seal.of(data, values, ids, sets, design)
    seal = replace(seal, column=column, test_table=test_table, question=question, region=region)
    return _without(copies, Division(dataset, seal, table, _on_dropped(table)))


def _on_dropped(test: Dataset | None) -> tuple[str, ...]:
    dropped = [note for note in (test.notes if test else ()) if note.startswith("Dropped ")]
    return tuple(f"From the test table, d{note[1:]}" for note in dropped)


def _for_table(cv: Any, dataset: Dataset) -> splitters.Splitter:
    return splitters.for_table(splitters.as_splitter(cv), dataset.data, dataset.column_name)


def _values(dataset: Dataset) -> TableValues:
    """The columns that rows are known by. The id is not one of them: it is what they must vouch for."""
    return {name: each for name, each in dataset.columns_as_numbers().items() if name != dataset.roles.id}


def _copies_of_test_rows(training: Dataset, test: Dataset) -> Bools:
    """A few can be left out. More than a tenth of the test table suggests the wrong file."""
    values, test_values = _values(training), _values(test)
    wanted = {next(iter(values)), *training.data.features}
    predictors = {name: each for name, each in values.items() if name in wanted}
    ids = None if training.ids is None or test.ids is None else (training.ids, test.ids)
    tables = [predictors] if len(predictors) == len(values) else [predictors, values]
    copied = max((CopiedRows.of(each, test_values, ids) for each in tables), key=lambda each: each.test.sum())
    if copied.test.mean() > 0.1:
        raise SealError(
            f"{copied.test.sum():,} of the test table's {len(test):,} rows are also training "
            "rows; remove them from one of the tables."
        )
    return copied.training


def _without(copies: Bools | None, division: Division) -> Division:
    if copies is None or not copies.any() or division.seal is None:
        return division
    note = f"Left out {counted(int(copies.sum()), 'training row')} that the test table has too."
    seal = replace(division.seal, sets=np.where(copies, LEFT_OUT, TRAIN).astype(np.int8))
    return replace(division, seal=seal, notes=(*division.notes, note))


def _shared_roles(training: Dataset, test: Dataset) -> list[str]:
    """The roles that a separate test table doesn't keep apart."""
    shared, ours, theirs = [], training.group_labels, test.group_labels
    if ours is not None and theirs is not None and not set(ours.tolist()).isdisjoint(theirs.tolist()):
        shared.append("groups")
    before, after = training.data.time, test.data.time
    if (
        before is not None
        and after is not None
        and (before.dtype != after.dtype or before.max() >= after.min())
    ):
        shared.append("time")
    return shared


def _marked(dataset: Dataset, column: str, value: Any) -> Sets:
    def spelling(label: Any) -> str:
        text = label_text(label).strip().casefold()
        return {"t": "true", "f": "false", "1": "true", "0": "false"}.get(text, text)

    values = dataset.data.columns[column].tolist()
    spelled = {label: spelling(label) for label in set(values) if label is not None and label == label}
    meaning = {SET_NAMES[LEFT_OUT]: LEFT_OUT, spelling(value): TEST}
    sets = np.array([meaning.get(spelled.get(label, ""), TRAIN) for label in values], dtype=np.int8)
    if dataset.drawn:  # its background has no cell in that column
        sets = sets[_nearest_presence_rows(dataset.data)]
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


def _nearest_presence_rows(data: Data) -> Ints:
    return np.flatnonzero(presences(data))[nearest_presence(replace(data, groups=None))]


def _check_same_request(seal: Seal, request: TestRequest, marked: Sets | None) -> None:
    if marked is not None and not np.array_equal(marked == TEST, seal.sets == TEST):
        raise SealError(
            f"The column {request.column!r} marks other rows than this study sealed; {NEW_STUDY}."
        )
    if request.size and not (seal.sets == TEST).any():
        raise SealError(
            f"This study kept no test set, so all of its rows have been used to choose; {NEW_STUDY}."
        )


def _kept_notes(seal: Seal, request: TestRequest) -> tuple[str, ...]:
    notes = []
    share = float(np.mean(seal.sets == TEST))
    if request.size is not None and abs(request.size - share) > 0.02:
        notes.append(
            f"The study keeps the test rows that it sealed ({share:.0%}), whatever size is asked for now."
        )
    if gone := sum(each == TEST for each in seal.absent.values()):
        notes.append(f"{gone:,} of the sealed test rows are no longer in the table.")
    return tuple(notes)
