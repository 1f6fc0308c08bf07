"""A table with its test rows sealed."""

import os
import warnings
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from foldwise.api.evaluation import Evaluation
from foldwise.api.final import Final
from foldwise.api.selection import Selection, analysed_in, store_selection
from foldwise.core.data import Data
from foldwise.core.errors import InputError, StorageWarning, counted
from foldwise.maps.domain import read_domain
from foldwise.metrics import Costs, Metric
from foldwise.models import Model, Models
from foldwise.models.storable import check_storable
from foldwise.report.notes import sentences
from foldwise.results.result import RowsDict
from foldwise.running import Progress, RunSettings
from foldwise.selection.procedure import Procedure
from foldwise.selection.rules import Rule
from foldwise.selection.threshold import Threshold
from foldwise.splitters import Splitter, as_splitter
from foldwise.store.fits import FitCache
from foldwise.store.folder import StudyFolder
from foldwise.store.record import StudyRecord
from foldwise.workflow.analysing import Requested
from foldwise.workflow.dataset import Dataset
from foldwise.workflow.dividing import TestRequest, check_dataset, divide
from foldwise.workflow.division import Division
from foldwise.workflow.opening import check_testable, record_test
from foldwise.workflow.planning import plan
from foldwise.workflow.reporting import updating


class Study:
    """Sets test rows aside, lets models be compared on the rest, and tests the chosen one once.

    Use it whenever you will report how good a model is. `evaluate` is the way without a test set.

    The test rows ask the same question as the folds: those of `cv`, or else of the first `evaluate`. They
    are final once the study has been evaluated or its `data` has been read.

    Args:
        data: The table and its roles, which decide how test rows are drawn.
        test_size: The share of rows to seal, 0.2 by default; 0 keeps no test set.
        test_column: Instead, a column that marks the test rows.
        test_value: The value that marks them.
        test_data: Instead, a separate Dataset to test on.
        cv: The folds that the test rows are drawn like, and that `evaluate` uses by default.
        seed: For the draw, the folds, the intervals, and estimators left unseeded.
        domain: With coordinates, where the model will predict: points, or a polygon or raster file.
        path: A folder to keep the study in. If it holds one already, that study's test rows are kept.
        deferred: Write nothing there until the test rows are final, so that a refusal leaves no folder.
        command: What to run to repeat the study, for its results to record.

    Examples:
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
        deferred: bool = False,
        command: str | None = None,
    ) -> None:
        request = TestRequest(
            size=test_size, column=test_column, value=test_value, table=test_data, cv=as_splitter(cv)
        )
        check_dataset(data, seed)
        if test_data is not None:
            check_dataset(test_data, seed)
        self._seed = seed
        self._domain = read_domain(domain, data)
        self._request = request
        self._command = command
        self._study_record = record = StudyRecord(None if path is None else StudyFolder(path))
        with record.locked():
            self._division = divide(data, request, record, seed=seed, domain=self._domain)
            is_new = record.seal() is None
            if not deferred:
                self._store_seal(self._division)
        self._provisional = is_new and cv is None and test_column is None and test_data is None

    @property
    def data(self) -> Data:
        """The training rows: `splitter.folds(study)` gives positions among them."""
        training = self._division.training
        self._settle(self._division)
        return training.data

    @property
    def rows(self) -> RowsDict:
        """How many rows were `read` and `used`, and how many of those `train`, `test` or are `left_out`."""
        return self._division.counts.copy()

    @property
    def opened(self) -> int:
        """How many selections have been tested on these rows."""
        return self._study_record.opened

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
        with self._study_record.locked():
            drawn, division, procedure = self._plan(models, cv, n_jobs, scheduler, progress)
            evaluation = self._run(division, procedure, train_scores=train_scores)
            self._settle(drawn)  # only now, so that a refusal leaves the study as it was
        return evaluation

    def select(
        self,
        models: Models | Model | str | None = None,
        *,
        metric: str | Metric | Costs | None = None,
        rule: Rule = "best",
        threshold: Threshold | None = None,
        n_jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
        **analyses: Any,
    ) -> Selection:
        """Evaluate the models and choose one, as `foldwise select` does.

        Unlike `evaluate` followed by `Evaluation.select`, it refuses an impossible metric, threshold or
        analysis before it fits anything.

        Args:
            models: Models or estimators by name, or a list of built-in names. By default, the built-in models
                that suit the rows, and their blend.
            metric: What to choose by; by default RMSE, the Brier score, or AUC for presences.
            rule: "best", where ties go to the simpler model, or "one-se".
            threshold: For two classes: a probability, or a metric or `Costs` to tune one for.
            n_jobs: Cores to use; -1 for all.
            scheduler: The address of a Dask scheduler to run fits on.
            progress: Called with what is running, the fits done and the fits in all.
            **analyses: `nested`, `permutations`, `learning_curve`, `intervals` and `by`, as
                `Evaluation.select` takes them.
        """
        with self.updating():
            _, division, procedure = self._plan(models, None, n_jobs, scheduler, progress)
            replace(procedure, metric=metric, threshold=threshold).check(division.training.data)
            Requested.of(**analyses).check(division)
            evaluation = self._run(division, procedure, train_scores=False)
            selection = evaluation.select(metric, rule=rule, threshold=threshold, **analyses)
            self._provisional = False
        return selection

    def test(self, selection: Selection, *, reopen: bool = False) -> Final:
        """Score the selection on the sealed rows. Asking again for the same model gives the recorded result.

        While `selection.estimate` comes from the training rows and may be read as often as you like, the test
        is for one model, at the end.

        Args:
            selection: One that this study made.
            reopen: Test it although another selection has been tested. Every output then says how often the
                test set was opened.
        """
        record = self._study_record
        analysed = analysed_in(record, selection)
        with self.updating():
            check_testable(record, analysed, reopen=reopen)
            if record.folder is not None:
                store_selection(record, selection)
            record_test(record, analysed, reopen=reopen)
        return Final(record, analysed)

    def save(self, selection: Selection) -> None:
        """Make a selection the one that the study reports and predicts with, even in place of a tested one.

        Args:
            selection: One that this study made.
        """
        if self._study_record.folder is None:
            raise InputError("This study has no folder to be saved in; make it with path=.")
        store_selection(self._study_record, selection, displace=True)

    def updating(self) -> AbstractContextManager[None]:
        """Keep other processes out for several steps, and write the reports once, after the last."""
        return updating(self._study_record)

    def __repr__(self) -> str:
        counts = self._division.counts
        state = f"opened for {counted(self.opened, 'selection')}" if self.opened else "sealed"
        return f"<Study: {counts['train']:,} training rows; {counts['test']:,} test rows, {state}>"

    def _plan(
        self,
        models: Models | Model | str | None,
        cv: Any,
        n_jobs: int | None,
        scheduler: str | None,
        progress: Progress | None,
    ) -> tuple[Division, Division, Procedure]:
        """The division as it was drawn, the division that the models need, and their procedure."""
        cache = self._study_record.folder.fits if self._study_record.folder else None
        settings = RunSettings(
            n_jobs=n_jobs, scheduler=scheduler, seed=self._seed, cache=cache, progress=progress
        )
        splitter = self._request.cv if cv is None else as_splitter(cv)
        drawn = self._division_for(splitter)
        self._division.check_still(self._study_record.seal())
        return drawn, *plan(drawn, models, splitter, self._domain, settings)

    def _run(self, division: Division, procedure: Procedure, *, train_scores: bool) -> Evaluation:
        if self._study_record.folder is not None:
            for sentence in sentences(check_storable(procedure.models, division.training.data)):
                warnings.warn(sentence, StorageWarning, stacklevel=3)
        evaluation = Evaluation(
            division, self._study_record, procedure, train_scores=train_scores, command=self._command
        )
        if isinstance(procedure.settings.cache, FitCache):
            procedure.settings.cache.prune()
        return evaluation

    def _division_for(self, splitter: Splitter) -> Division:
        """Test rows like the splitter's folds, if nothing has yet been learned from the training rows."""
        record = self._study_record
        untouched = record.seal() in (None, self._division.seal) and record.selection is None
        if not (self._provisional and untouched) or splitter is self._request.cv:
            return self._division
        request = replace(self._request, cv=splitter)
        return divide(self._division.dataset, request, None, seed=self._seed, domain=self._domain)

    def _settle(self, division: Division) -> None:
        """Make these test rows final, since their training rows have been seen."""
        if division is not self._division or self._study_record.seal() is None:
            self._store_seal(division)
        self._division = division
        self._provisional = False

    def _store_seal(self, division: Division) -> None:
        if self._study_record.folder is not None and division.seal is not None:
            with self._study_record.locked():
                self._division.check_still(self._study_record.seal())
                self._study_record.save_seal(division.seal)
