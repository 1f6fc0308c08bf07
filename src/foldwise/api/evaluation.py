"""Every candidate on the same folds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from foldwise import running
from foldwise.api.reported import candidate_records
from foldwise.api.result_tables import ScoresTable
from foldwise.api.row_predictions import RowPredictions
from foldwise.api.selection import Selection, store_selection
from foldwise.core.errors import InputError, unknown
from foldwise.core.folds import Folds
from foldwise.evidence.boundary import decision_boundary
from foldwise.maps.domain import read_domain
from foldwise.metrics import Costs, Metric, default_metric, get_metric
from foldwise.models import Model, Models
from foldwise.results.result import EvaluationResult, strict
from foldwise.running import Progress, RunSettings
from foldwise.selection.held_out import HeldOut
from foldwise.selection.procedure import Procedure
from foldwise.selection.rules import Rule
from foldwise.selection.threshold import Threshold
from foldwise.store.record import StudyRecord
from foldwise.tables.tabular import Tabular
from foldwise.workflow import summary
from foldwise.workflow.analysing import Requested
from foldwise.workflow.dataset import Dataset
from foldwise.workflow.dividing import check_dataset
from foldwise.workflow.division import Division
from foldwise.workflow.examination import Examination
from foldwise.workflow.planning import plan

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Evaluation(Tabular):
    """The held-out predictions of every candidate. Scores are derived from them when asked for.

    `Study.evaluate` and `evaluate` return one. Use it to look over the candidates by any metric, and then
    to `select` one.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> evaluation = fw.evaluate(kelp, ["baseline", "knn:k=15"])
        >>> evaluation.names
        ['baseline', 'knn (k=15)']
        >>> evaluation.scores("auc").score.round(1).tolist()
        [0.5, 0.8]
    """

    def __init__(
        self,
        division: Division,
        record: StudyRecord,
        procedure: Procedure,
        *,
        train_scores: bool,
        command: str | None = None,
    ) -> None:
        self._division = division
        self._study_record = record
        self._procedure = procedure
        self._command = command
        self.held_out = procedure.run(division.training.data)
        self._training = self._on_training_rows if train_scores else None

    @property
    def folds(self) -> Folds:
        """The folds that every candidate was validated on."""
        return self.held_out.folds

    @property
    def names(self) -> list[str]:
        """The candidates, in the order of every array of scores."""
        return [candidate.name for candidate in self.held_out.candidates]

    def scores(self, metric: str | Metric | Costs | None = None, *, training: bool = False) -> ScoresTable:
        """Each candidate's headline `score`, and its `per_split` scores with their `mean` and `sd`.

        Args:
            metric: By default RMSE, the Brier score, or AUC for presences.
            training: Score the rows that each split was fitted to instead, which costs the fits again.
        """
        predicted = self._on_training_rows if training else self.held_out
        if metric is None:
            metric = default_metric(predicted.data, predicted.blocks)
        return ScoresTable.of(predicted.scores(get_metric(metric, predicted.data)), self.names)

    def predictions(self, name: str) -> RowPredictions:
        """One candidate's held-out prediction of each row in each split, with the table's own columns.

        Args:
            name: One of `names`, or the name of a model with only one candidate.
        """
        held_out, division = self.held_out, self._division
        predictions = held_out.predictions(self._position_of(name))
        return RowPredictions.of(
            held_out.data, predictions, division.source_rows(), division.dataset.id_column
        )

    def boundary(self, name: str) -> "Figure":
        """Plot the classes that one candidate predicts across the plane of its two predictors.

        The candidate is fitted to all training rows. `selection.plot("boundary")` draws the chosen one's.

        Args:
            name: One of `names`, or the name of a model with only one candidate.
        """
        from foldwise.report.plots.canvas import CLASSES
        from foldwise.report.plots.classes import boundary_figure

        candidate, data = self.held_out.candidates[self._position_of(name)], self.held_out.data
        fitted = running.fit(candidate, candidate.narrowed(data), self._procedure.settings)
        plane = data if len(data.features) == 2 else candidate.narrowed(data)
        boundary = decision_boundary(fitted, plane, self._procedure.seed)
        if boundary is None or len(data.classes) > len(CLASSES):
            raise InputError(
                f"{name} has no boundary to draw. That needs up to {len(CLASSES)} classes, and a model of "
                "just two numeric predictors, without time or place."
            )
        return boundary_figure(boundary, plane.features, data.classes, data.classes[data.positive])

    def select(
        self,
        metric: str | Metric | Costs | None = None,
        *,
        rule: Rule = "best",
        threshold: Threshold | None = None,
        nested: bool = False,
        permutations: int = 0,
        learning_curve: bool | None = None,
        intervals: str | tuple[str, ...] = (),
        by: str | Sequence[str] = (),
    ) -> Selection:
        """Choose one candidate. The last five options add analyses to its result and report.

        Choosing fits nothing. If you ask for an analysis, or the study has a `path`, the selection is also
        analysed at once. Such a study then stores it, beside any other that has been tested.

        Args:
            metric: What to choose by; by default RMSE, the Brier score, or AUC for presences.
            rule: "best", where ties go to the simpler model, or "one-se".
            threshold: For two classes: a probability, or a metric or `Costs` to tune one for.
            nested: Also validate the whole procedure, choosing again inside each fold.
            permutations: Also run a permutation test with this many shuffles.
            learning_curve: Whether to add one; by default, there is one where it is quick.
            intervals: Also give the intervals of "corrected-t" or "conservative-z".
            by: Also give the score for each value of this column, or of each of these.
        """
        requested = Requested.of(
            nested=nested,
            permutations=permutations,
            learning_curve=learning_curve,
            intervals=intervals,
            by=by,
        )
        requested.check(self._division)
        procedure = replace(self._procedure, metric=metric, rule=rule, threshold=threshold)
        choice = procedure.choose(self.held_out)
        examination = Examination(self._division, replace(procedure, metric=choice.metric), choice)
        selection = Selection(
            self._study_record, examination, requested, on_training=self._training, command=self._command
        )
        if self._study_record.folder is not None:
            store_selection(self._study_record, selection)
        elif any(vars(requested).values()):
            selection.analyse()
        return selection

    def to_dict(self) -> EvaluationResult:
        """What was understood, the folds and every candidate's scores, as strict JSON values."""
        held_out = self.held_out
        metric = default_metric(held_out.data, held_out.blocks)
        result: EvaluationResult = {
            **summary.header(self._division, held_out, self._procedure),
            "metric": metric.name,
            "cv": summary.folds(held_out.folds),
            "candidates": summary.candidates(held_out, metric, training=self._training),
            "opened": self._study_record.opened,
        }
        return strict(result)

    def to_records(self) -> list[dict[str, Any]]:
        """A dictionary for each candidate, with its score by each metric."""
        return candidate_records(self.to_dict()["candidates"])

    def __repr__(self) -> str:
        return f"<Evaluation: {len(self.held_out):,} candidates, by {self.folds.description}>"

    def _position_of(self, name: str) -> int:
        """Where the candidate with this name is among `names`. One that failed is refused."""
        candidates = self.held_out.candidates
        named = [at for at, candidate in enumerate(candidates) if name in (candidate.name, candidate.model)]
        if not named:
            raise unknown("candidate", name, self.names)
        if len(named) > 1:
            raise InputError(
                f"{name!r} has {len(named):,} candidates; name one, such as {self.names[named[0]]!r}."
            )
        if failure := self.held_out.failures.get(named[0]):
            raise InputError(f"{name} has no predictions, so name another; it stopped with: {failure}")
        return named[0]

    @cached_property
    def _on_training_rows(self) -> HeldOut:
        held_out = self.held_out
        return self._procedure.cross_validate(
            held_out.candidates, held_out.data, self.folds.on_training_rows()
        )


def evaluate(
    data: Dataset,
    models: Models | Model | str | None = None,
    *,
    cv: Any = None,
    seed: int = 0,
    domain: Any = None,
    train_scores: bool = False,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Cross-validate models on all rows. Unlike `Study.evaluate`, it keeps no test set.

    Use it when rows are too few to spare for a test, or the test will come from elsewhere. The estimate
    still allows for the choice among these models, but nothing guards against trying again and again.

    Args:
        data: The table and its roles.
        models: Models or estimators by name, or a list of built-in names. By default, the built-in models
            that suit the rows, and their blend.
        cv: A splitter (ours or scikit-learn's), a number of folds, or (train, validation) pairs. By default
            the Dataset's roles choose.
        seed: For the folds, the intervals, and estimators left unseeded.
        domain: With coordinates, where the model will predict: points, or a polygon or raster file.
        train_scores: Also score every candidate on the rows that it was fitted to.
        n_jobs: Cores to use; -1 for all.
        scheduler: The address of a Dask scheduler to run fits on.
        progress: Called with what is running, the fits done and the fits in all.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> fw.evaluate(kelp, ["baseline", "logistic"], cv=5).select().model
        'logistic'
    """
    check_dataset(data, seed)
    settings = RunSettings(n_jobs=n_jobs, scheduler=scheduler, seed=seed, progress=progress)
    division, procedure = plan(Division(data), models, cv, read_domain(domain, data), settings)
    return Evaluation(division, StudyRecord(), procedure, train_scores=train_scores)
