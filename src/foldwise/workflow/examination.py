"""All that can be learned about a choice without the test rows. Each part is worked out once, when asked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from foldwise import running
from foldwise.analyses.against_baseline import against_baseline, baseline_index
from foldwise.analyses.geographic_null import against_geographic_null
from foldwise.analyses.inspection import Inspection, coefficients, few_folds, inspect
from foldwise.analyses.instability import measured_instability
from foldwise.analyses.learning_curve import LearningPoint, learning_curve
from foldwise.analyses.nested import Nested, validate_nested
from foldwise.analyses.response import Responses
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.core.question import LEAD
from foldwise.findings.geography import places_of
from foldwise.geometry.ranges import USUAL
from foldwise.inference import Estimate, Instability
from foldwise.metrics import Metric
from foldwise.models import Candidate, FittedCandidate
from foldwise.prediction.area import Area
from foldwise.prediction.calibration_rows import Calibration
from foldwise.prediction.effects import effects_of, overdispersion_of
from foldwise.prediction.extents import measure_reach
from foldwise.prediction.fitted_model import FittedModel
from foldwise.prediction.forecast_model import fitted_model
from foldwise.results.effects import EffectsDict
from foldwise.results.evidence import ResponseCurve
from foldwise.results.result import CoefficientsDict, strict
from foldwise.selection.choice import Choice
from foldwise.selection.comparison import BaselineComparison, Comparison, compare, with_baseline
from foldwise.selection.estimate import estimate
from foldwise.selection.procedure import Procedure
from foldwise.selection.subgroups import Subgroups
from foldwise.workflow.division import Division

if TYPE_CHECKING:  # it loads SciPy
    from foldwise.geometry.applicability import Applicability


@dataclass(frozen=True, eq=False)
class Examination:
    """A choice, with the procedure and the rows that led to it. No part depends on which others were read."""

    division: Division
    procedure: Procedure
    choice: Choice

    def work_ahead(self) -> None:
        """Work out now the parts that every result needs, side by side where the cores allow."""
        _ = self._few_folds, self._rows  # which both jobs read

        def score() -> None:
            _ = self._fitted, self.comparison, self.geographic_null

        self.run_all([lambda: self.applicability or self.inspection, score])
        model = self.model  # asking it about its intervals makes it learn them
        self.run_all([model.why_no_interval, lambda: self.leading_responses])

    def run_all(self, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        """The results of independent jobs, each of which reads parts that no other works out."""
        return running.run_all(jobs, self.choice.held_out.data, self.procedure.settings)

    @cached_property
    def settled(self) -> Candidate:
        """The chosen candidate, with any predictors that it chooses in all the training rows."""
        return self.choice.candidate.settled(self.choice.held_out.data)

    @cached_property
    def estimate(self) -> Estimate:
        return self.estimate_of(self.choice.metric)

    def estimate_of(self, metric: str | Metric) -> Estimate:
        return estimate(self.choice, metric, seed=self.procedure.seed, instability=self._instability)

    @cached_property
    def comparison(self) -> Comparison:
        compared = compare(self.choice, seed=self.procedure.seed)
        index = baseline_index(self.choice)
        if index is None or self.baseline is None:
            return compared
        return with_baseline(compared, self.choice, index, self.baseline)

    @cached_property
    def baseline(self) -> BaselineComparison | None:
        return against_baseline(self.procedure, self.choice, self.estimate)

    @cached_property
    def geographic_null(self) -> BaselineComparison | None:
        data = self.choice.held_out.data
        points = places_of(data) if len(data.classes) == 2 else None
        if points is None:
            return None
        return against_geographic_null(self.choice, points, self.procedure.seed, self.estimate)

    def subgroups(self, column: str) -> Subgroups:
        """The subgroups of what was held out, by the values of a column or by a forecast's "lead"."""
        data = self.choice.held_out.data
        if data.ahead is not None and column == LEAD:
            return Subgroups(
                LEAD, tuple(str(lead + 1) for lead in range(data.ahead.lead.max())), data.ahead.lead - 1
            )
        subgroups = self.division.subgroups(column)
        return replace(subgroups, of_row=subgroups.of_row[data.table_rows])

    @cached_property
    def nested(self) -> Nested:
        return validate_nested(self.procedure, self.choice)

    @cached_property
    def learning_curve(self) -> list[LearningPoint]:
        return learning_curve(self.procedure, self.choice, self._few_folds)

    @cached_property
    def inspection(self) -> Inspection:
        return inspect(self.procedure, self.choice, self.settled, self._few_folds)

    @property
    def responses(self) -> Responses:
        dated = self.division.training.schema.dated
        time = self.division.dataset.roles.time
        return Responses(
            self._fitted, self.inspection.fits, self._rows, time, dated, self.inspection.clusters
        )

    @cached_property
    def leading_responses(self) -> list[ResponseCurve] | None:
        """The page's curves; None if the estimator refuses rows that were made up, as `responses` tells."""
        try:
            return self.responses.leading(self.inspection.importance)
        except InputError:
            return None

    @cached_property
    def coefficients(self) -> CoefficientsDict | None:
        equation = self._fitted.equation(self._rows) if self.choice.candidate.has_equation else None
        if equation is None:
            return None
        return strict(coefficients(equation, self.inspection.equations, self._rows))

    @cached_property
    def effects(self) -> EffectsDict | None:
        return effects_of(self._fitted, self._rows, self.procedure.seed, self.division.training.schema.dated)

    @property
    def overdispersion(self) -> float | None:
        return overdispersion_of(self._fitted, self._rows)

    @cached_property
    def applicability(self) -> "Applicability | None":
        from foldwise.geometry.applicability import find_applicability

        if not set(self._rows.features) - self.choice.candidate.group_labels:
            return None
        # With skewed predictors, the published fence alone would put a tenth of ordinary rows outside.
        return find_applicability(self._rows, self._few_folds, weights=self._area_weights, least_inside=USUAL)

    @cached_property
    def model(self) -> FittedModel:
        """The chosen candidate, fitted to the training rows."""
        winner, held_out = self.settled, self.choice.held_out
        area = self.applicability
        calibration = None
        if not held_out.data.classes:
            reads_places = "coords" in self.choice.candidate.reads_to_predict
            calibration = Calibration.of(
                held_out.data, held_out.folds, self.choice.predictions, reads_places=reads_places
            )
        return fitted_model(
            fitted=self._fitted,
            schema=self.division.training.schema.for_rows(self._rows, winner.reads_to_predict),
            threshold=self.choice.threshold,
            training=self._rows if self._rows.ahead is None else winner.narrowed(self.division.training.data),
            area=Area(
                threshold=area.threshold if area else None,
                weights=self._area_weights if area else None,
                reach=measure_reach(winner, self._rows, self._few_folds),
            ),
            calibration=calibration,
            seed=self.procedure.seed,
        )

    @cached_property
    def _area_weights(self) -> dict[str, float] | None:
        """The predictors' weights in the area; None weighs them alike. A random effect's group gets none."""
        labels = self.choice.candidate.group_labels
        predictors = {name: 1.0 for name in self._rows.features if name not in labels}
        weights = {
            name: weight for name, weight in (self.inspection.weights or {}).items() if name in predictors
        }
        if any(weights.values()):
            return weights
        return None if len(predictors) == len(self._rows.features) else predictors

    @cached_property
    def _few_folds(self) -> Folds:
        return few_folds(self.procedure, self.choice)

    @cached_property
    def _rows(self) -> Data:
        return self.settled.narrowed(self.choice.held_out.data)

    @cached_property
    def _fitted(self) -> FittedCandidate:
        return running.fit(self.settled, self._rows, self.procedure.settings)

    @cached_property
    def _instability(self) -> Instability:
        return measured_instability(self.choice, lambda: self._fitted)
