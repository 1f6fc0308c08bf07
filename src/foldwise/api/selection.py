"""The chosen candidate, and all that can be said about it without the test rows."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from foldwise import findings, running
from foldwise.analyses.against_baseline import against_baseline, baseline_index
from foldwise.analyses.classical_intervals import check_interval, classical_interval
from foldwise.analyses.geographic_null import against_geographic_null
from foldwise.analyses.inspection import Inspection, coefficients, few_folds, inspect
from foldwise.analyses.instability import measured_instability
from foldwise.analyses.learning_curve import LearningPoint, is_affordable, learning_curve
from foldwise.analyses.nested import Nested, validate_nested
from foldwise.analyses.permutation import PermutationTest, check_permutations, permutation_test
from foldwise.analyses.random_splits import Spread, holdout_spread, score_on_random_folds
from foldwise.analyses.response import Responses
from foldwise.api.final import Rows, final_model
from foldwise.api.reported import Reported, candidate_records
from foldwise.api.result_tables import Coefficients, FindingList, ImportanceList, Response
from foldwise.api.row_predictions import RowPredictions
from foldwise.api.scores_by import ScoresBy
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.findings.geography import places_of
from foldwise.findings.subgroups import failed_subgroups
from foldwise.inference import Estimate, Instability
from foldwise.metrics import Metric
from foldwise.models import FittedCandidate
from foldwise.models.storable import storage_notes
from foldwise.prediction.all_rows import FurtherRows
from foldwise.prediction.calibration_rows import Calibration
from foldwise.prediction.fitted_model import Area, FittedModel, rows_for
from foldwise.prediction.scoring import score_test
from foldwise.report import text
from foldwise.results.evidence import Evidence
from foldwise.results.result import CoefficientsDict, Result, UntestedResult, strict
from foldwise.selection.choice import Choice
from foldwise.selection.comparison import BaselineComparison, Comparison, compare, with_baseline
from foldwise.selection.estimate import estimate
from foldwise.selection.held_out import HeldOut
from foldwise.selection.procedure import Procedure
from foldwise.selection.subgroups import scores_by
from foldwise.store.key import TestKey, scoring_key
from foldwise.store.record import StudyRecord
from foldwise.tables.source_rows import SourceRows
from foldwise.workflow import summary
from foldwise.workflow.division import Division
from foldwise.workflow.evidence import evidence_for
from foldwise.workflow.summary import Analyses

if TYPE_CHECKING:  # it loads SciPy
    from foldwise.geometry.applicability import Applicability

_NOT_ANALYSED = (
    "Not yet analysed: call analyse() for the checks that refit (the baseline, random folds, undeclared "
    "groups, time or place, and overfitting). It may also narrow the interval."
)


@dataclass(frozen=True)
class Requested:
    """The analyses that run only when asked for."""

    nested: bool = False
    permutations: int = 0
    learning_curve: bool | None = None
    intervals: tuple[str, ...] = ()
    by: tuple[str, ...] = ()

    def check(self, division: Division) -> None:
        """Refuse now what would otherwise fail only after the fitting."""
        for column in self.by:
            division.subgroups(column)
        if self.permutations:
            check_permutations(self.permutations)
        for method in self.intervals:
            check_interval(method, division.training.data)


class Selection(Reported):
    """The outcome of `Evaluation.select`. Each figure is computed once, when first asked for.

    Use it to learn what to expect of the chosen model and why, to `fit` it, or to give to `Study.test`.

    `score` is the winner's validation score, which flatters it; `estimate` is what to expect on new data.
    `analyse` runs every analysis that the result holds; asking for the result or its report does so too.
    Printing never fits anything.

    >>> import foldwise as fw
    >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
    >>> selection = fw.evaluate(kelp, ["baseline", "logistic"]).select()
    >>> selection.model, round(selection.estimate.value, 2)
    ('logistic', 0.15)
    """

    def __init__(
        self,
        division: Division,
        record: StudyRecord,
        procedure: Procedure,
        choice: Choice,
        requested: Requested,
        *,
        training: HeldOut | None = None,
        command: str | None = None,
    ) -> None:
        super().__init__(record, self)
        self.division, self.choice, self.metric = division, choice, choice.metric
        self._procedure = replace(procedure, metric=choice.metric)
        self._requested, self._training, self._command = requested, training, command
        self._analysed: tuple[UntestedResult, Evidence] | None = None
        winner = choice.candidate
        self.name, self.model, self.params = winner.name, winner.model, dict(winner.params)
        self.score, self.threshold, self.tuned_for = choice.score, choice.threshold, choice.tuned_for

    def analyse(self) -> Self:
        """Refit the winner for its checks, importance and final model, and make the result. It runs once."""
        if self._analysed is None:
            procedure, choice, requested = self._procedure, self.choice, self._requested
            curve = is_affordable(choice) if requested.learning_curve is None else requested.learning_curve
            asked = [self.division.subgroups(column) for column in self._by]
            analyses = Analyses(
                baseline=self.baseline,
                geographic_null=self.geographic_null,
                random_folds=score_on_random_folds(procedure, choice),
                winner_on_training=self._inspection.on_training,
                importance=self.importance,
                coefficients=self._coefficients,
                learning_curve=self.learning_curve if curve else None,
                nested=self.nested if requested.nested else None,
                permutation=self.permutation_test(requested.permutations) if requested.permutations else None,
                intervals=[self.interval(method) for method in requested.intervals],
                scores_by=[scores_by(choice, each, procedure.seed) for each in asked],
                failed_subgroups=list(failed_subgroups(choice, asked)),
                undeclared=findings.refit_for_undeclared_structure(
                    summary.validated_model(choice, procedure.seed), partial(procedure.rescore, choice)
                ),
            )
            result = self._summarise(analyses, self.estimate)
            evidence = evidence_for(
                procedure,
                choice,
                self.fit(),
                area=self.applicability,
                responses=self._responses,
                importance=self.importance,
                rasters=self.division.dataset.rasters,
            )
            self._analysed = result, evidence
        return self

    @property
    def result(self) -> UntestedResult:
        """The result without its test, as a study stores it. Asking runs `analyse`."""
        self.analyse()
        assert self._analysed is not None
        return self._analysed[0]

    @property
    def evidence(self) -> Evidence:
        """The numbers that the plots are drawn from. Asking runs `analyse`."""
        self.analyse()
        assert self._analysed is not None
        return self._analysed[1]

    @property
    def findings(self) -> FindingList:
        """What the checks raised, each with a code and a remedy. Asking runs `analyse`."""
        return FindingList(self.to_dict()["findings"])

    @cached_property
    def estimate(self) -> Estimate:
        """How well the selected model should do on new data, corrected for every choice made."""
        return self.estimate_of(self.metric)

    def estimate_of(self, metric: str | Metric) -> Estimate:
        """The same for a metric other than the one that it was chosen by."""
        return estimate(self.choice, metric, seed=self._procedure.seed, instability=self._instability)

    def interval(self, method: str) -> Estimate:
        """The "corrected-t" or "conservative-z" interval. Neither allows for the model having been chosen."""
        return classical_interval(self._procedure, self.choice, method)

    @cached_property
    def comparison(self) -> Comparison:
        """Every candidate's paired difference from the winner, and those that can't be told from it."""
        compared, index = compare(self.choice, seed=self._procedure.seed), baseline_index(self.choice)
        if index is None or self.baseline is None:
            return compared
        return with_baseline(compared, self.choice, index, self.baseline)

    @cached_property
    def baseline(self) -> BaselineComparison | None:
        """The gain over ignoring every predictor; None where the splits are too many to list."""
        return against_baseline(self._procedure, self.choice)

    @cached_property
    def geographic_null(self) -> BaselineComparison | None:
        """For two classes at known places: the gain in AUC over nearness to a training presence."""
        data = self.choice.held_out.data
        points = places_of(data) if len(data.classes) == 2 else None
        return None if points is None else against_geographic_null(self.choice, points, self._procedure.seed)

    @cached_property
    def nested(self) -> Nested:
        """Nested validation of the whole procedure, and how often each candidate won in it."""
        return validate_nested(self._procedure, self.choice)

    def permutation_test(self, permutations: int = 199) -> PermutationTest:
        """Could noise have scored this well? Evaluates and chooses again on each shuffle of the target."""
        return permutation_test(self._procedure, self.choice, permutations)

    @cached_property
    def learning_curve(self) -> list[LearningPoint]:
        """Scores with fewer training rows. If they are still improving at the end, more data would help."""
        return learning_curve(self._procedure, self.choice, self._few_folds)

    def holdout_spread(self, repeats: int = 30) -> Spread:
        """How much the score moves with the seed: for a single holdout, and for k-fold."""
        return holdout_spread(self._procedure, self.choice, repeats)

    @property
    def importance(self) -> ImportanceList:
        """Permutation importance on held-out rows, the greatest first. Correlated predictors share theirs."""
        return ImportanceList(self._inspection.importance)

    def response(self, predictor: str) -> Response:
        """What the model predicts along one predictor, its time or a coordinate: its partial dependence."""
        with suppress(InputError):  # the refusal below names those that the model reads
            predictor = self.division.dataset.column_name(predictor)
        return Response(self._responses.along(predictor), self._rows.target)

    @property
    def coefficients(self) -> Coefficients | None:
        """A linear model's equation in the original units, with each term's sd over the folds."""
        return None if self._coefficients is None else Coefficients(self._coefficients)

    @cached_property
    def _coefficients(self) -> CoefficientsDict | None:
        if not self.choice.candidate.has_equation:
            return None
        model = self.fit()
        equation = model.fitted.equation(model.training)
        return (
            strict(coefficients(equation, self._inspection.equations, model.training)) if equation else None
        )

    @cached_property
    def applicability(self) -> "Applicability | None":
        """The area of applicability, with predictors weighted by their importance."""
        from foldwise.geometry.applicability import find_applicability

        if not self._rows.features:
            return None
        return find_applicability(self._rows, self._few_folds, weights=self._inspection.weights)

    def fit(self, rows: Rows = "training") -> FittedModel:
        """The selected model, refitted on the training rows or, once the test is opened, on "all" rows."""
        return self._model if rows == "training" else final_model(self.record, self, rows)

    def predictions(self) -> RowPredictions:
        """Each training row's held-out prediction in each split, with the table's own columns."""
        return RowPredictions.held_out(self)

    def scores_by(self, column: str) -> ScoresBy:
        """The held-out score for each value of any column, with its interval and the baseline's score."""
        found = scores_by(self.choice, self.division.subgroups(column), self._procedure.seed)
        return ScoresBy(found, self.metric.better)

    def to_dict(self) -> Result:
        """The result as strict JSON values, as `--json` prints it. Asking runs `analyse`."""
        result = super().to_dict()
        if (kept := self.record.selection) and self.record.keeps_another(self):
            result["notes"].append(
                f"The study keeps its tested selection, {kept.result['selected']['name']}, for reports and "
                "predictions, until you test this one or replace it (--replace, or study.save(selection))."
            )
        return result

    def to_records(self) -> list[dict[str, Any]]:
        """A dictionary for each candidate, with its score by each metric."""
        return candidate_records(self._known_result["candidates"])

    def __repr__(self) -> str:
        if self._analysed is not None:
            return super().__repr__()
        preview: Result = {**self._known_result, "test": None, "opened": 0}
        return f"{text.verdict(preview)}\n{_NOT_ANALYSED}"

    def save(self, *, replace: bool = False) -> None:
        """Store it in its study, whose lock the caller holds."""
        assert self.division.seal is not None
        self.division.check_still(self.record.seal())
        self.record.save(self, self.division.seal, self.division.sources, replace=replace)

    @cached_property
    def test_rows(self) -> Data | None:
        """The sealed rows, read as the training rows were. For `Study.test`: looking at them spoils it."""
        return self.division.test_rows(self.fit().schema)

    @property
    def further_rows(self) -> FurtherRows | None:
        """The test rows and those left out, which the model of all rows adds. For the study's own use."""
        return self.division.further_rows(self.fit().schema)

    @property
    def id_column(self) -> str | None:
        """The column that identifies the rows, if the Dataset has one."""
        return self.division.dataset.id_column

    @property
    def has_test_table(self) -> bool:
        """Whether the test rows come from a separate table."""
        return self.division.test_table is not None

    def held_out(self) -> tuple[Data, Predictions]:
        """The training rows and the winner's held-out predictions, as arrays; `predictions` gives a table."""
        return self.choice.held_out.data, self.choice.predictions

    def source_rows(self, *, test: bool = False, to_store: bool = False) -> SourceRows:
        """A study may be shared, so it stores no column that it had no use for."""
        used = [name for name in (self.choice.effort, *self._by) if name]
        return self.division.source_rows(test=test, only=used if to_store else None)

    @cached_property
    def key(self) -> TestKey:
        """Identifies the model and the test rows, so that the seal can tell a repeat from a second look."""
        model, rows = self.fit(), self.test_rows
        key = TestKey.of(model, rows)
        if rows is None:
            return key
        return self.record.known_key(key, lambda: score_test(model, rows, self.metric)[0]["metrics"])

    @cached_property
    def scoring(self) -> str:
        """Identifies the metric and the positive class that a test of it is scored by."""
        return scoring_key(self.metric, self.choice.held_out.data, self.tuned_for)

    @property
    def _by(self) -> list[str]:
        return list(dict.fromkeys(map(self.division.dataset.column_name, self._requested.by)))

    @cached_property
    def _few_folds(self) -> Folds:
        return few_folds(self._procedure, self.choice)

    @cached_property
    def _inspection(self) -> Inspection:
        return inspect(self._procedure, self.choice, self._few_folds)

    @property
    def _responses(self) -> Responses:
        formats, time = self.division.training.schema.formats, self.division.dataset.roles.time
        dated = frozenset(name for name, each in formats.items() if each.kind == "date")
        return Responses(self._fitted, self._inspection.fits, self._rows, time, dated)

    @cached_property
    def _rows(self) -> Data:
        return rows_for(self.choice.candidate, self.choice.held_out.data)

    @cached_property
    def _fitted(self) -> FittedCandidate:
        return running.fit(self.choice.candidate, self._rows, self._procedure.settings)

    @cached_property
    def _instability(self) -> Instability:
        return measured_instability(self.choice, lambda: self._fitted)

    @cached_property
    def _model(self) -> FittedModel:
        winner, area = self.choice.candidate, self.applicability
        data, folds = self.choice.held_out.data, self.choice.held_out.folds
        roles = sorted(winner.reads_to_predict - {"effort"})
        return FittedModel(
            fitted=self._fitted,
            schema=self.division.training.schema.for_model(
                winner.features, effort=winner.effort, roles=roles
            ),
            threshold=self.threshold,
            training=self._rows,
            area=Area(area.threshold, self._inspection.weights) if area else None,
            calibration=None if data.classes else Calibration.of(data, folds, self.choice.predictions),
            seed=self._procedure.seed,
        )

    @property
    def _known_result(self) -> UntestedResult:
        """The result; or, before `analyse`, as much of it as the held-out predictions give."""
        if self._analysed is not None:
            return self._analysed[0]
        cautious = vars(self).get("estimate") or estimate(self.choice, seed=self._procedure.seed)
        return self._summarise(
            Analyses(baseline=None if baseline_index(self.choice) is None else self.baseline), cautious
        )

    def _summarise(self, analyses: Analyses, expected: Estimate) -> UntestedResult:
        result = summary.summarise(
            self.division,
            self._command,
            self._procedure,
            self.choice,
            expected,
            self.comparison,
            analyses,
            self._training,
        )
        if self.record.folder is not None:
            result["notes"] += storage_notes([self.choice.candidate])
        return result
