"""The chosen candidate, and all that can be said about it without the test rows."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from foldwise.analyses.classical_intervals import classical_interval
from foldwise.analyses.learning_curve import LearningPoint
from foldwise.analyses.nested import Nested
from foldwise.analyses.permutation import PermutationTest, permutation_test
from foldwise.analyses.random_splits import holdout_spread
from foldwise.api.reported import Reported, candidate_records
from foldwise.api.result_tables import Coefficients, ComparisonTable, FindingList, ImportanceList, Response
from foldwise.api.row_predictions import RowPredictions
from foldwise.api.scores_by import ScoresBy
from foldwise.api.spread import Spread
from foldwise.core.errors import InputError, SealError
from foldwise.core.notes import Note
from foldwise.core.printable import plain
from foldwise.inference import Estimate
from foldwise.metrics import Metric
from foldwise.prediction.fitted_model import FittedModel
from foldwise.report.notes import worded
from foldwise.results.result import Result, strict
from foldwise.selection.comparison import BaselineComparison
from foldwise.selection.held_out import HeldOut
from foldwise.selection.subgroups import scores_by
from foldwise.store.analysed import Analysed
from foldwise.store.record import StudyRecord
from foldwise.workflow import summary
from foldwise.workflow.analysing import Requested, analyse
from foldwise.workflow.examination import Examination
from foldwise.workflow.opening import Rows, check_further_rows, final_model
from foldwise.workflow.reporting import updating

if TYPE_CHECKING:  # it loads SciPy
    from foldwise.geometry.applicability import Applicability


class Selection(Reported):
    """The outcome of `Evaluation.select`. Each figure is computed once, when first asked for.

    Use it to learn what to expect of the chosen model and why, to `fit` it, or to give to `Study.test`.

    `score` is the winner's validation score, which flatters it; `estimate` is what to expect on new data.
    Printing it gives the whole verdict, and so runs `analyse`, as its result and report do.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> selection = fw.evaluate(kelp, ["baseline", "logistic"]).select()
        >>> selection.model, round(selection.estimate.value, 2)
        ('logistic', 0.15)
    """

    def __init__(
        self,
        record: StudyRecord,
        examination: Examination,
        requested: Requested,
        *,
        on_training: HeldOut | None,
        command: str | None,
    ) -> None:
        super().__init__(record)
        self._examination = examination
        self._requested = requested
        self._on_training = on_training
        self._command = command
        self.choice = choice = examination.choice
        self.name = choice.candidate.name
        self.model = choice.candidate.model
        self.params = dict(choice.candidate.params)
        self.metric = choice.metric
        self.score = choice.score
        self.threshold = choice.threshold

    @cached_property
    def _analysed(self) -> Analysed:
        analysed = analyse(
            self._examination,
            self._requested,
            on_training=self._on_training,
            command=self._command,
            to_store=self._study_record.folder is not None,
        )
        return self._study_record.recognised(analysed)

    def analyse(self) -> Self:
        """Refit the winner for its checks, importance and final model now, instead of when first needed."""
        _ = self._analysed
        return self

    @property
    def findings(self) -> FindingList:
        """What the checks raised, each with a code and a remedy. Asking runs `analyse`."""
        return FindingList(self.to_dict()["findings"])

    @property
    def estimate(self) -> Estimate:
        """How well the selected model should do on new data, corrected for every choice made."""
        return self._examination.estimate

    def estimate_of(self, metric: str | Metric) -> Estimate:
        """What to expect on new data by a metric other than the one that the model was chosen by.

        Args:
            metric: Such as "mae" or "within:3".
        """
        return self._examination.estimate_of(metric)

    def interval(self, method: str) -> Estimate:
        """A classical interval for the score. Unlike `estimate`, it doesn't allow for the model being chosen.

        Args:
            method: "corrected-t" or "conservative-z".
        """
        return classical_interval(self._examination.procedure, self.choice, method)

    @property
    def comparison(self) -> ComparisonTable:
        """Every candidate's paired difference from the winner, and those that can't be told from it."""
        names = [candidate.name for candidate in self.choice.held_out.candidates]
        return ComparisonTable.of(self._examination.comparison, names)

    @property
    def baseline(self) -> BaselineComparison | None:
        """The gain over ignoring every predictor; None where the splits are too many to list."""
        return self._examination.baseline

    @property
    def geographic_null(self) -> BaselineComparison | None:
        """For two classes at known places: the gain in AUC over nearness to a training presence."""
        return self._examination.geographic_null

    @property
    def nested(self) -> Nested:
        """Nested validation of the whole procedure, and how often each candidate won in it."""
        return self._examination.nested

    def permutation_test(self, permutations: int = 199) -> PermutationTest:
        """Could noise have scored this well? It evaluates and chooses again on each shuffle of the target.

        Args:
            permutations: The number of shuffles. The least possible p-value is 1 / (permutations + 1).
        """
        return permutation_test(self._examination.procedure, self.choice, permutations)

    @property
    def learning_curve(self) -> list[LearningPoint]:
        """Scores with fewer training rows. If they are still improving at the end, more data would help."""
        return list(self._examination.learning_curve)

    def holdout_spread(self, repeats: int = 30) -> Spread:
        """How much the chosen model's score moves with the seed: for a single holdout, and for k-fold.

        Args:
            repeats: The number of seeds.
        """
        holdout, kfold = holdout_spread(self._examination.procedure, self.choice, repeats)
        return Spread(holdout, kfold, self.metric.title)

    @property
    def importance(self) -> ImportanceList:
        """Permutation importance on held-out rows, the greatest first. Correlated predictors share theirs."""
        return ImportanceList(self._examination.inspection.importance)

    def response(self, predictor: str) -> Response:
        """What the model predicts as one predictor changes: its partial dependence.

        Args:
            predictor: A predictor, or the time or a coordinate if the model reads it.
        """
        with suppress(InputError):  # the refusal below names those that the model reads
            predictor = self._examination.division.dataset.column_name(predictor)
        return Response(self._examination.responses.along(predictor), self.choice.held_out.data.target)

    @property
    def coefficients(self) -> Coefficients | None:
        """A linear model's equation in the original units, with each term's sd over the folds."""
        equation = self._examination.coefficients
        return None if equation is None else Coefficients(equation)

    @property
    def applicability(self) -> "Applicability | None":
        """The area of applicability, with predictors weighted by their importance."""
        return self._examination.applicability

    def fit(self, rows: Rows = "training") -> FittedModel:
        """The selected model, refitted so that it can predict new rows.

        Args:
            rows: "training" gives the model that is tested. "all" also learns from the test rows, and is
                refused until the test has been opened.
        """
        if rows == "training":
            return self._examination.model
        return final_model(self._study_record, self._analysed, rows)

    def predictions(self) -> RowPredictions:
        """Each training row's held-out prediction in each split, with the table's own columns."""
        division = self._examination.division
        return RowPredictions.of(
            self.choice.held_out.data,
            self.choice.predictions,
            division.source_rows(),
            division.dataset.id_column,
        )

    def scores_by(self, column: str) -> ScoresBy:
        """The held-out score of each subgroup of the rows, with its interval and the baseline's score.

        Args:
            column: Any column of the table. Each value is a subgroup, or each range if it is a measurement.
                A forecast also has "lead".
        """
        subgroups = self._examination.subgroups(column)
        return ScoresBy(
            scores_by(self.choice, subgroups, self._examination.procedure.seed), self.metric.better
        )

    def to_dict(self) -> Result:
        """The result as strict JSON values, as `--json` prints it. Asking runs `analyse`."""
        result = super().to_dict()
        if self._study_record.keeps_another(self._analysed) and (kept := self._study_record.selection):
            result["notes"].append(
                worded(Note("tested-selection-kept", name=kept.result["selected"]["name"]))
            )
        return result

    def to_records(self) -> list[dict[str, Any]]:
        """A dictionary for each candidate, with its score by each metric. This fits nothing."""
        candidates = summary.candidates(self.choice.held_out, self.metric, training=None, choice=self.choice)
        return candidate_records(strict(candidates))

    def __repr__(self) -> str:
        """One line that fits nothing, since debuggers and editors ask for it unbidden."""
        return f"<Selection: {plain(self.name)}, by {self.metric.title}; print it for the verdict>"


def analysed_in(record: StudyRecord, selection: Selection) -> Analysed:
    """The selection's analysed value, provided that this study made it."""
    if not isinstance(selection, Selection):
        raise InputError(
            f"Only a selection can be tested, not a {type(selection).__name__}; call select() first."
        )
    if selection._study_record is not record:
        raise SealError(
            "This selection was not made by this study, so it may have seen the test rows; "
            "make it with study.evaluate(...).select()."
        )
    return selection._analysed


def store_selection(record: StudyRecord, selection: Selection, *, displace: bool = False) -> None:
    """Store the selection in its study: beside a tested one, unless it is to `displace` that."""
    analysed = analysed_in(record, selection)
    division = selection._examination.division
    assert division.seal is not None
    with updating(record):
        division.check_still(record.seal())
        record.save(analysed, division.seal, displace=displace)
        check_further_rows(record, analysed)  # rows may have been added since it was tested
