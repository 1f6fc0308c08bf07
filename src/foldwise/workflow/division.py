"""Training and test rows: from a new draw, a column, another table, or an earlier seal."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise import splitters
from foldwise.arrays import Ints
from foldwise.data import Data
from foldwise.errors import InputError, SealError, listing
from foldwise.store.seal import (
    LEFT_OUT,
    NEW_STUDY,
    TEST,
    TRAIN,
    Ids,
    Seal,
    Sets,
    check_separate,
    external_digest,
)
from foldwise.tables.column import label_text
from foldwise.workflow.dataset import Dataset

DEFAULT_SHARE = 0.2
SET_NAMES = {TRAIN: "train", TEST: "test", LEFT_OUT: "left out"}


@dataclass(frozen=True, kw_only=True)
class TestRequest:
    """Which rows the user asks to have sealed."""

    size: float | None = None
    column: str | None = None
    value: Any = "test"
    table: Dataset | None = None

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.size, self.column, self.table)) > 1:
            raise InputError(
                "A test size, a test column and a test table each choose the test rows; give only one."
            )


@dataclass(frozen=True, eq=False)
class Division:
    dataset: Dataset
    seal: Seal | None = None  # None where there is no study
    external: Dataset | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def train(self) -> Ints | None:
        """None for every row, which saves a copy."""
        if self.seal is None or not self.seal.sets.any():
            return None
        return np.flatnonzero(self.seal.sets == TRAIN)

    @cached_property
    def counts(self) -> dict[str, int]:
        used = len(self.dataset)
        train, test, left_out = (
            (used, 0, 0) if self.seal is None else np.bincount(self.seal.sets, minlength=3).tolist()
        )
        test = test if self.external is None else len(self.external)
        return {
            "read": self.dataset.rows_read,
            "used": used,
            "train": train,
            "test": test,
            "left_out": left_out,
        }

    @property
    def caveats(self) -> list[str]:
        """What the test score is not, where the test rows don't follow the roles."""
        seal = self.seal
        if seal is None or not self.counts["test"] or self.external is not None:
            return []
        unplaced = self.dataset.data.coords is not None and not seal.located and seal.column is None
        return [_CAVEATS[role] for role in (*seal.waived, *["coords"] * unplaced)]

    @cached_property
    def _plain_training(self) -> tuple[Data, list[str]]:
        training = self.dataset.training(self.train)
        return training.data, list(training.notes)

    def training(self, *, without: str | None = None, keep: Collection[str] = ()) -> tuple[Data, list[str]]:
        """The training rows, and notes on the predictors left out. Those in `keep` are never left out."""
        if without is None and set(keep) <= set(self._plain_training[0].features):
            return self._plain_training
        dataset = self.dataset if without is None else self.dataset.without(without)
        training = dataset.training(self.train, keep=keep)
        return training.data, list(training.notes)

    def test_rows(self, like: Data) -> Data | None:
        """The sealed rows with the predictors, coding and other columns of `like`."""
        if self.seal is None or not self.counts["test"]:
            return None
        schema = self.dataset.training(self.train, keep=like.features).schema
        schema = schema.for_model(like.features, effort=next(iter(like.columns), None))
        if self.external:
            return self.external.read_as(schema)
        return self.dataset.read_as(schema, np.flatnonzero(self.seal.sets == TEST))


def divide(
    dataset: Dataset, request: TestRequest, earlier: Seal | None, *, seed: int, domain: Any
) -> Division:
    """An earlier seal always wins: a request that it can't honour is refused, or noted where harmless."""
    marked = None
    if request.column is not None:
        column = dataset.column_name(request.column)
        dataset = dataset.without(column)
        marked = _marked(dataset, column, request.value)
    data = dataset.data
    ids = None if dataset.ids is None else Ids.of(dataset.roles.id or "id", dataset.ids, data)
    digest = None
    if request.table is not None:
        check_separate(data, request.table.data)
        digest = external_digest(request.table.data)
    if earlier is not None:
        try:
            seal = earlier.matched_to(data, ids)
        except SealError:
            dataset.training()  # a table that no study could use is the more useful complaint
            raise
        _check_same_request(seal, request, marked, digest)
        if seal.column is not None and request.column is None and seal.column in data.features:
            dataset = dataset.without(seal.column)
        return Division(dataset, seal, request.table, _kept_notes(seal, request))
    if marked is not None:
        seal = replace(
            Seal.around(data, ids, marked, f"the rows marked in the column {column!r}"), column=column
        )
        return Division(dataset, seal)
    if request.table is not None:
        everything = np.zeros(len(data), dtype=np.int8)
        seal = Seal.around(data, ids, everything, f"the separate table {request.table.name!r}")
        return Division(dataset, replace(seal, external=digest), request.table)
    share = DEFAULT_SHARE if request.size is None else request.size
    drawn = splitters.draw_test(data, share=share, seed=seed, domain=domain)
    sets = np.full(len(data), LEFT_OUT, dtype=np.int8)
    sets[drawn.train], sets[drawn.test] = TRAIN, TEST
    return Division(dataset, Seal.around(data, ids, sets, drawn.description))


_CAVEATS = {
    "groups": "Some groups have both training and test rows, so the test score is not one for new groups.",
    "time": "The test rows are not all later than the others, so the test score is not a forecast's.",
    "coords": "The test rows were drawn before the coordinates were declared, "
    "so the test score is not a map's; "
    "a new study would draw them by place.",
}


def _marked(dataset: Dataset, column: str, value: Any) -> Sets:
    def spelling(label: Any) -> str:
        text = label_text(label).strip().casefold()
        return {"t": "true", "f": "false", "1": "true", "0": "false"}.get(text, text)

    values = dataset.data.columns[column].tolist()
    spelled = {label: spelling(label) for label in set(values) if label is not None and label == label}
    meaning = {SET_NAMES[LEFT_OUT]: LEFT_OUT, spelling(value): TEST}
    sets = np.array([meaning.get(spelled.get(label, ""), TRAIN) for label in values], dtype=np.int8)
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


def _check_same_request(seal: Seal, request: TestRequest, marked: Sets | None, digest: str | None) -> None:
    if digest != seal.external:
        remedy = f"give that table again, or {NEW_STUDY}" if seal.external else NEW_STUDY
        raise SealError(f"This study's test set is {seal.design}; {remedy}.")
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
