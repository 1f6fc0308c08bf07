"""A table with its rows divided: the training rows, and the way to read the test rows as those were read."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise import splitters
from foldwise.core.arrays import Ints
from foldwise.core.data import Data, Label
from foldwise.core.errors import InputError, SealError
from foldwise.core.fingerprint import fingerprint
from foldwise.core.notes import Note
from foldwise.prediction.all_rows import FurtherRows
from foldwise.results.result import RowsDict
from foldwise.selection.subgroups import Subgroups
from foldwise.splitters.copies import COPIES, find_copies
from foldwise.splitters.spatial.background import nearest_presence_rows
from foldwise.store.row_hashes import TableValues
from foldwise.store.seal import LEFT_OUT, TEST, TRAIN, Seal, Sets
from foldwise.tables import Schema, TrainingRows
from foldwise.tables.cells.column import Column
from foldwise.tables.options import option
from foldwise.tables.roles.group_names import are_labels
from foldwise.tables.source_rows import SourceRows
from foldwise.tables.training import keeping_positive, with_efforts, with_predictors
from foldwise.workflow.dataset import Dataset

SET_NAMES = {TRAIN: "train", TEST: "test", LEFT_OUT: "left out"}
_DROPPED = len(SET_NAMES)


@dataclass(frozen=True, eq=False)
class Division:
    """A dataset's rows, divided into training and test, with the columns that its models need."""

    dataset: Dataset
    seal: Seal | None = None  # None where there is no study
    test_table: Dataset | None = None
    notes: tuple[Note, ...] = ()
    keep: frozenset[str] = frozenset()  # predictors that a model names, and that are never left out
    efforts: tuple[str, ...] = ()  # the columns that models name as their offsets
    # The further columns that formulas name, such as the groups'; and those of them that are only labels.
    formula_columns: tuple[str, ...] = ()
    group_labels: frozenset[str] = frozenset()
    earlier_positive: Label | None = None  # that of the study's latest selection
    earlier_seal: Seal | None = None  # the study's, which `seal` was matched from

    def needing(self, efforts: tuple[str, ...]) -> "Division":
        """The division without rows that lack an effort which a model names, so that models share rows."""
        notes, table = list(self.notes), self.test_table
        notes += self.dataset.lacking(efforts)[1]
        if table is not None:
            table, on_table = table.having(efforts)
            notes += [Note("in-test-table", statement=note) for note in on_table]
        return replace(self, efforts=efforts, test_table=table, notes=tuple(notes))

    @cached_property
    def _sets(self) -> Sets:
        """The set of each usable row. The seal keeps a row without an effort, which other models can use."""
        sets = np.full(len(self.dataset), TRAIN, dtype=np.int8) if self.seal is None else self.seal.sets
        if not self.efforts:
            return sets
        return np.where(self.dataset.lacking(self.efforts)[0], _DROPPED, sets).astype(np.int8)

    @cached_property
    def train(self) -> Ints | None:
        """The training rows among the usable ones. None stands for all of them, which saves a copy."""
        return np.flatnonzero(self._sets == TRAIN) if self._sets.any() else None

    @cached_property
    def training(self) -> TrainingRows:
        rows = self.dataset.training(self.train, keep=self.keep)
        rows = replace(rows, data=self._with_background_weight(rows.data))
        if self.formula_columns:
            columns = [self._formula_column(name, rows.data) for name in self.formula_columns]
            rows = with_predictors(rows, columns)
        if named := [name for name in self.efforts if name not in rows.data.efforts]:
            rows = with_efforts(rows, [self.dataset.column(name, self.train) for name in named])
        return keeping_positive(rows, self.earlier_positive) if self.dataset.roles.positive is None else rows

    def _formula_column(self, name: str, data: Data) -> Column:
        column = self.dataset.column(name, self.train)
        if name in self.group_labels and column.kind != "date":
            return self.dataset.labels(name, self.train)
        if column.kind == "number" and not column.format.unit and are_labels(name, column.values, data):
            return column.as_text()
        return column

    def _with_background_weight(self, data: Data) -> Data:
        """Drawn background weighs as the mean training presence does, so sealed weights have no say in it."""
        rows = self.dataset.data
        if not self.dataset.drawn or data.weights is None or rows.weights is None or self.train is None:
            return data
        presences = np.sort(rows.weights[self.train[rows.observed[self.train]]])
        return replace(data, weights=np.where(data.observed, data.weights, presences.mean()))

    @cached_property
    def counts(self) -> RowsDict:
        train, test, left_out = np.bincount(self._sets, minlength=_DROPPED)[:_DROPPED].tolist()
        used = train + test + left_out
        test = test if self.test_table is None else len(self.test_table)
        return RowsDict(read=self.dataset.rows_read, used=used, train=train, test=test, left_out=left_out)

    @property
    def sources(self) -> list[str]:
        """The names of the files that the rows came from."""
        return [table.path.name for table in (self.dataset, self.test_table) if table and table.path]

    @cached_property
    def copies(self) -> Ints | None:
        """For each usable row, a number that its exact copies share; None if there are no copies."""
        return self._copies_in(self.dataset.data)

    def _copies_in(self, data: Data) -> Ints | None:
        """Copies are found by the columns that training keeps as predictors."""
        kept = self.training.data.features
        return find_copies(data.keep([name for name in data.features if name in kept]))

    def describe(self, rows: Ints) -> list[str]:
        """Training rows as the user knows them: by id, or by their numbers in the table."""
        dataset, usable = self.dataset, rows if self.train is None else self.train[rows]
        if dataset.ids is not None:
            return [f"{dataset.roles.id or 'id'} {label}" for label in dataset.ids[usable].tolist()]
        return [f"{'file row' if dataset.path else 'row'} {number}" for number in dataset.row_numbers(usable)]

    def with_splitter(self, cv: Any) -> tuple["Division", splitters.Splitter]:
        """`cv` as a splitter for this table. A column that the folds come from is no longer a predictor."""
        splitter = splitter_for(cv, self.dataset)
        column = splitters.fold_column(splitter)
        return (self if column is None else replace(self, dataset=self.dataset.without(column))), splitter

    def test_rows(self, schema: Schema) -> Data | None:
        """The sealed rows, read as the training rows were."""
        if self.seal is None or not self.counts["test"]:
            return None
        if self.test_table is not None:
            rows, copies = self.test_table.read_as(schema), self._copies_in(self.test_table.data)
        else:
            test = np.flatnonzero(self._sets == TEST)
            rows = self._with_background_weight(self.dataset.read_as(schema, test))
            copies = None if self.copies is None else self.copies[test]
        # The model's own predictors may be too few to show which rows are copies.
        return rows if copies is None else replace(rows, columns={**rows.columns, COPIES: copies})

    def subgroups(self, column: str) -> Subgroups:
        """The training rows' subgroups by the values of a column."""
        name, roles = self.dataset.column_name(column), self.dataset.roles
        labelled = name == roles.groups or name in self.training.data.levels
        values, data = self.dataset.column(name, self.train), self.training.data
        if self.dataset.drawn and values.absent[data.y != data.positive].all():
            values = values.take(nearest_presence_rows(data))
        return Subgroups.of(values, are_labels=labelled)

    def source_rows(self, *, test: bool = False, only: Collection[str] | None = None) -> SourceRows:
        """The training or test rows as their table has them. See `Dataset.source_rows`."""
        if only is not None:
            only = [*only, *self.efforts]
        if not test:
            return self.dataset.source_rows(self.train, only)
        if self.test_table is None:
            return self.dataset.source_rows(np.flatnonzero(self._sets == TEST), only)
        id = self.dataset.id_column
        return self.test_table.source_rows(None, only if only is None or id is None else [*only, id])

    def further_rows(self, schema: Schema) -> FurtherRows | None:
        """What a model of all rows learns from besides the training rows."""
        if self.seal is None or not self.counts["test"]:
            return None
        sets, caveat = self._sets, None
        if self.test_table is not None:  # the rows left out are in this table too
            table, rows = self.test_table, np.arange(len(self.test_table))
            data, schema = table.read_extending(schema)
            is_test = np.ones(len(table), dtype=bool)
        else:
            table, rows = self.dataset, np.flatnonzero(np.isin(sets, (TEST, LEFT_OUT)))
            try:
                data, schema = table.read_extending(schema, rows)
            except InputError as error:  # a row that nothing else reads must not stop a selection
                rows = np.flatnonzero(sets == TEST)
                data, schema = table.read_extending(schema, rows)
                caveat = (
                    f"but not those left out between them, which can't be read ({str(error).rstrip('.')})"
                )
            data = self._with_background_weight(data)
            is_test = sets[rows] == TEST
        return FurtherRows(
            data=data,
            groups=schema.role_formats["groups"].levels if "groups" in schema.role_formats else (),
            left_out=int(np.count_nonzero(~is_test)),
            caveat=caveat,
            is_test=is_test,
            row_numbers=table.row_numbers(rows),
            is_separate_table=self.test_table is not None,
        )

    @property
    def left_out_digest(self) -> str:
        """Changes whenever a row that is left out does, or one is added."""
        if self.seal is None or self.test_table is not None:
            return ""
        rows = self.dataset.data.with_columns().take(np.flatnonzero(self._sets == LEFT_OUT))
        return fingerprint([rows.X, rows.y, rows.weights, rows.time, dict(rows.efforts)]) or ""

    def check_still(self, stored: Seal | None) -> None:
        """Refuse a seal with other test rows, which another process may have stored since this division."""
        if self.seal is not None and stored is not None and stored not in (self.seal, self.earlier_seal):
            matched = stored.matched_to(self.dataset.data, identifying_values(self.dataset), self.seal.ids)
            if not np.array_equal(matched.sets == TEST, self.seal.sets == TEST):
                raise SealError(
                    "The study's folder now holds other test rows than these; open the Study again."
                )


def splitter_for(cv: Any, dataset: Dataset) -> splitters.Splitter:
    """`cv` as a splitter for this table. One that would cut a polygon is refused."""
    data = dataset.data
    splitter = splitters.for_table(splitters.as_splitter(cv), data, dataset.column_name)
    if not dataset.roles.polygon_columns or data.known_groups is None:
        return splitter
    # Within groups, only its date or its cell in a fold column keeps a polygon whole.
    question = splitters.question_of(splitter, data, data.domain)
    if question is not None and question.dates is None and splitters.fold_column(splitter) is None:
        raise InputError(
            "Within the same groups, these folds would cut polygons in two; split by time, as the default "
            f"does, or leave out {option('same_groups')}."
        )
    return splitter


def identifying_values(dataset: Dataset) -> TableValues:
    """The columns that rows are known by. The id is not one of them: it is what they must vouch for."""
    return {name: column for name, column in dataset.columns_as_numbers().items() if name != dataset.roles.id}
