"""A table with its test rows sealed."""

import os
import warnings
from dataclasses import replace
from typing import Any

from foldwise.api.evaluation import Evaluation
from foldwise.api.final import Final, check_testable, test_once
from foldwise.api.selection import Selection
from foldwise.api.stored_study import write_reports
from foldwise.core.data import Data
from foldwise.core.errors import InputError, SealError, counted
from foldwise.maps.domain import read_domain
from foldwise.models import Model, Models
from foldwise.models.storable import check_storable
from foldwise.running import Progress, RunSettings
from foldwise.splitters import Splitter, as_splitter
from foldwise.store.folder import StudyFolder
from foldwise.store.record import StudyRecord
from foldwise.workflow.dataset import Dataset
from foldwise.workflow.division import Division, TestRequest, check_dataset, divide
from foldwise.workflow.planning import plan


class Study:
    """Sets test rows aside, lets models be compared on the rest, and tests the chosen one once.

    Use it whenever you will report how good a model is. `evaluate` is the way without a test set.

    The test rows ask the same question as the folds: those of `cv`, or else of the first `evaluate`. They
    are final once the study has been evaluated, or its `data` has been read.

    Args:
        data: The table and its roles, which decide how test rows are drawn.
        test_size: The share of rows to seal, 0.2 by default; 0 keeps no test set.
        test_column: Instead, a column whose `test_value` marks the test rows.
        test_data: Instead, a separate Dataset to test on.
        cv: The folds that the test rows are drawn like, and that `evaluate` uses by default.
        seed: For the draw, the folds, the intervals, and estimators left unseeded.
        domain: With coordinates, where the model will predict: points, or a polygon or raster file.
        path: A folder to keep the study in. If it holds one already, that study's test rows are kept.

    >>> study = Study(Dataset("examples/kelp.csv", target="status"))
    >>> final = study.test(study.evaluate(["baseline", "logistic"]).select())
    >>> final.opened
    1
    """

    def __init__(
        self,
        data: Dataset,
        *,
        test_size: float | None = None,
        test_column: str | None = None,
        test_value: Any = "test",
        test_data: Dataset | None = None,
        cv: Any = None,
        seed: int = 0,
        domain: Any = None,
        path: str | os.PathLike[str] | None = None,
    ) -> None:
        request = TestRequest(
            size=test_size, column=test_column, value=test_value, table=test_data, cv=as_splitter(cv)
        )
        check_dataset(data, seed)
        if test_data is not None:
            check_dataset(test_data, seed)
        self._seed, self._domain = seed, read_domain(domain, data)
        self._record = record = StudyRecord(None if path is None else StudyFolder(path))
        self._request = request
        with record.locked():
            earlier = record.seal()
            division = divide(data, request, earlier, seed=seed, domain=self._domain)
            self._division = replace(division, earlier_positive=record.positive)
            self._save_seal()
        self._provisional = earlier is None and cv is None and test_column is None and test_data is None

    @property
    def division(self) -> Division:
        """Whoever has seen the division may have seen the training rows, so it is final from then on."""
        self._provisional = False
        return self._division

    @property
    def data(self) -> Data:
        """The training rows: `splitter.folds(study)` gives positions among them."""
        return self.division.training.data

    @property
    def opened(self) -> int:
        """How many selections have been tested on these rows."""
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
            models: Models or estimators by name, or a list of built-in names. By default, the built-in
                models that suit the training rows, and their blend.
            cv: A splitter (ours or scikit-learn's), a number of folds, or (train, validation) pairs. By
                default the study's, or else the Dataset's roles choose.
            train_scores: Also score every candidate on the rows that it was fitted to.
            n_jobs: Cores to use; -1 for all.
            scheduler: The address of a Dask scheduler to run fits on.
            progress: Called with what is running, the fits done and the fits in all.
        """
        record = self._record
        cache = record.folder.fits if record.folder else None
        settings = RunSettings(
            n_jobs=n_jobs, scheduler=scheduler, seed=self._seed, cache=cache, progress=progress
        )
        splitter = self._request.cv if cv is None else as_splitter(cv)
        with record.locked():
            drawn = self._division_for(splitter)
            division, procedure = plan(drawn, models, splitter, self._domain, settings)
            if record.folder is not None:
                for note in check_storable(procedure.models, division.training.data):
                    warnings.warn(note, stacklevel=2)
            evaluation = Evaluation(division, record, procedure, train_scores=train_scores)
            if drawn is not self.division:  # only now, so that a refusal leaves the study as it was
                self._division = drawn
                self._save_seal()
        return evaluation

    def test(self, selection: Selection, *, reopen: bool = False) -> Final:
        """Score the selection on the sealed rows. Another selection is refused, unless you `reopen`."""
        self._check_own(selection)
        record = self._record
        selection.analyse()
        with record.locked():
            check_testable(record, selection, reopen=reopen)
            if record.folder is not None:
                selection.save()
            final = test_once(record, selection, reopen=reopen)
            if record.folder is not None:
                write_reports(record)
        return final

    def save(self, selection: Selection) -> None:
        """Make this the selection that the study reports and predicts with, even in place of a tested one."""
        if self._record.folder is None:
            raise InputError("This study has no folder to be saved in; make it with path=.")
        self._check_own(selection)
        with self._record.locked():
            selection.save(replace=True)
            write_reports(self._record)

    def __repr__(self) -> str:
        counts = self._division.counts
        state = f"opened for {counted(self.opened, 'selection')}" if self.opened else "sealed"
        return f"<Study: {counts['train']:,} training rows; {counts['test']:,} test rows, {state}>"

    def _division_for(self, splitter: Splitter) -> Division:
        """Test rows like the splitter's folds, if nothing has yet been learned from the training rows."""
        record, division = self._record, self._division
        untouched = record.folder is None or (record.seal() is division.seal and record.selection is None)
        if not (self._provisional and untouched) or splitter is self._request.cv:
            return division
        request = replace(self._request, cv=splitter)
        return divide(division.dataset, request, None, seed=self._seed, domain=self._domain)

    def _save_seal(self) -> None:
        if self._record.folder is not None and self._division.seal is not None:
            self._record.save_seal(self._division.seal)

    def _check_own(self, selection: Selection) -> None:
        if not isinstance(selection, Selection):
            raise InputError(
                f"Only a selection can be tested, not a {type(selection).__name__}; call select() first."
            )
        if selection.record is not self._record:
            raise SealError(
                "This selection was not made by this study, so it may have seen the test rows; "
                "make it with study.evaluate(...).select()."
            )
