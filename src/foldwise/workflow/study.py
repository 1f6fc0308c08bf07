"""A table with its test rows sealed."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.data import Data
from foldwise.errors import InputError, SealError, counted
from foldwise.geometry.domain import read_domain
from foldwise.metrics import get_metric
from foldwise.models import Model, Models
from foldwise.running import Progress, RunSettings
from foldwise.selection.threshold import read_threshold
from foldwise.store.fits import FitCache
from foldwise.store.folder import StudyFolder
from foldwise.store.record import Record
from foldwise.store.seal import TEST
from foldwise.workflow.context import Context
from foldwise.workflow.dataset import Dataset
from foldwise.workflow.division import TestRequest, divide
from foldwise.workflow.evaluation import Evaluation, check_dataset, run_evaluation
from foldwise.workflow.final import Final
from foldwise.workflow.finalist import NO_TEST_SET
from foldwise.workflow.selection import Extras, Selection
from foldwise.workflow.stored import REPORT, selection_entry


class Study:
    """Sets test rows aside, lets models be compared on the rest, and tests the chosen one once.

    Args:
        data: The table and its roles, which decide how test rows are drawn.
        test_size: The share of rows to seal, 0.2 by default; 0 keeps no test set.
        test_column: Instead, a column whose `test_value` marks the test rows.
        test_data: Instead, a separate Dataset to test on.
        seed: For the draw, the folds, the intervals, and estimators left unseeded.
        domain: With coordinates, where the model will predict: points, or a polygon or raster file.
        path: A folder to keep the study in. If it holds one already, that study's test rows are kept.

    >>> study = Study(Dataset("examples/kelp.csv", target="status"))
    >>> final = study.test(study.evaluate(["baseline", "logistic"]).select())
    >>> final.opened
    1
    """

    context: Context
    _stored: tuple[Selection | None, dict[str, Any] | None] = (None, None)

    def __init__(
        self,
        data: Dataset,
        *,
        test_size: float | None = None,
        test_column: str | None = None,
        test_value: Any = "test",
        test_data: Dataset | None = None,
        seed: int = 0,
        domain: Any = None,
        path: str | os.PathLike[str] | None = None,
    ) -> None:
        request = TestRequest(size=test_size, column=test_column, value=test_value, table=test_data)
        record = Record(None if path is None else StudyFolder(path))
        with record.editing():
            self._begin(data, request, record, seed, domain, None)
            if record.folder is not None:
                record.commit(seal=self._seal_entry())
                self.context = replace(self.context, on_select=self.save)

    @classmethod
    def draft(
        cls, data: Dataset, request: TestRequest, record: Record, *, seed: int, domain: Any, command: str
    ) -> "Study":
        """A study that stores nothing until `save` or `test`, so that a refused command changes nothing."""
        study = cls.__new__(cls)
        study._begin(data, request, record, seed, domain, command)
        return study

    def _begin(
        self, data: Dataset, request: TestRequest, record: Record, seed: int, domain: Any, command: str | None
    ) -> None:
        check_dataset(data, seed)
        if request.table is not None:
            check_dataset(request.table, seed)
        domain = read_domain(domain, data)
        division = divide(data, request, record.seal(), seed=seed, domain=domain)
        self._record = record
        self.context = Context(division=division, seed=seed, domain=domain, command=command, record=record)

    @property
    def data(self) -> Data:
        """The training rows: `splitter.folds(study)` gives positions among them."""
        return self.context.division.training()[0]

    @property
    def opened(self) -> int:
        """How many selections have been tested."""
        return self._record.opened

    def evaluate(
        self,
        models: Models | Model | str | None = None,
        *,
        cv: Any = None,
        train_scores: bool = False,
        n_jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> Evaluation:
        """Cross-validate every candidate on the same folds of the training rows.

        Args:
            models: Models or estimators by name, or a list of built-in names. By default: a baseline, a
                linear model, KNN and a tree ensemble.
            cv: A splitter (ours or scikit-learn's), a number of folds, or (train, validation) pairs. By
                default the Dataset's roles choose.
            train_scores: Also score every candidate on the rows that it was fitted to.
            n_jobs: Cores to use; -1 for all.
            scheduler: The address of a Dask scheduler to run fits on.
            progress: Called with what is running, the fits done and the fits in all.
        """
        folder = self._record.folder
        cache = None if folder is None else FitCache(folder.path / "fits")
        settings = RunSettings(n_jobs=n_jobs, scheduler=scheduler, seed=self.context.seed, cache=cache)
        with self._record.editing():
            return run_evaluation(self.context, models, cv, settings, progress, train_scores=train_scores)

    def test(self, selection: Selection, *, reopen: bool = False) -> Final:
        """Score the selection on the sealed rows. Another selection is refused, unless you `reopen`."""
        self._check_own(selection)
        division = self.context.division
        finalist, record = selection.finalist, self._record
        with record.editing():
            self._store(selection)
            rows = division.test_rows(finalist.used)
            finalist.test(
                rows, selection.choice.metric, selection.key, selection.scoring, record, reopen=reopen
            )
            if record.folder is not None:
                self.save(selection)
        return Final(selection)

    def check(self, *, will_test: bool, metric: Any, threshold: Any, **extras: Any) -> None:
        """Refuse now what `select` or `test` would refuse only after all the fitting."""
        if metric is not None:
            get_metric(metric, self.data)
        if threshold is not None:
            read_threshold(threshold, self.data)
        Extras(**extras).check(self.data)
        if will_test and not self.context.division.counts["test"]:
            raise InputError(NO_TEST_SET)

    def __repr__(self) -> str:
        counts = self.context.division.counts
        state = f"opened for {counted(self.opened, 'selection')}" if self.opened else "sealed"
        return f"<Study: {counts['train']:,} training rows; {counts['test']:,} test rows, {state}>"

    def save(self, selection: Selection) -> None:
        """Make this the study's stored selection, and write its report. `select` and `test` do so for you."""
        record = self._record
        if record.folder is None:
            raise InputError("This study has no folder to be saved in; make it with path=.")
        self._check_own(selection)
        with record.editing():
            self._store(selection)
            selection.report(record.folder.path / REPORT)

    def _store(self, selection: Selection) -> None:
        record = self._record
        if record.folder is None or (self._stored[0] is selection and record.holds(self._stored[1])):
            return
        self._check_unchanged()
        entry = selection_entry(record.folder, selection)
        record.commit(selection=entry, seal=self._seal_entry())
        self._stored = selection, entry

    def _check_own(self, selection: Selection) -> None:
        if not isinstance(selection, Selection):
            raise InputError(
                f"Only a selection can be tested, not a {type(selection).__name__}; call select() first."
            )
        if selection.context.division is not self.context.division:
            raise SealError(
                "This selection was not made by this study, so it may have seen the test rows; "
                "make it with study.evaluate(...).select()."
            )

    def _seal_entry(self) -> dict[str, Any]:
        seal = self.context.division.seal
        assert seal is not None
        return self._record.seal_entry(seal)

    def _check_unchanged(self) -> None:
        """Another process may have replaced the study since this one read it."""
        division, stored = self.context.division, self._record.seal()
        if stored is not None and division.seal is not None:
            matched = stored.matched_to(division.dataset.data, division.seal.ids)
            if not np.array_equal(matched.sets == TEST, division.seal.sets == TEST):
                raise SealError(
                    "The study's folder now holds other test rows than these; open the Study again."
                )
