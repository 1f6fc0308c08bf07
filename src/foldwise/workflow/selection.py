"""The chosen candidate, and all that can be said about it without the test rows."""

from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

from foldwise import findings
from foldwise.data import Data
from foldwise.findings import ValidatedModel
from foldwise.findings.scores import overfitting
from foldwise.inference import Estimate
from foldwise.metrics import Metric, applicable
from foldwise.predictions import Predictions
from foldwise.result import SpatialDict, UntestedResult, strict
from foldwise.selection import learning, yardsticks
from foldwise.selection.choice import Choice, as_chosen
from foldwise.selection.comparison import BaselineComparison, Comparison, compare
from foldwise.selection.expectation import estimate
from foldwise.selection.inspection import Importance, Inspection, coefficients, few_folds, inspect
from foldwise.selection.nested import Nested, validate_nested
from foldwise.selection.permutation import PermutationTest, check_permutations, permutation_test
from foldwise.selection.trial import Trial, headline, winner_on
from foldwise.store.key import TestKey
from foldwise.workflow import summary
from foldwise.workflow.context import Context
from foldwise.workflow.final import with_test
from foldwise.workflow.finalist import Finalist, scoring_key
from foldwise.workflow.fitted import FittedModel
from foldwise.workflow.reported import Reported
from foldwise.workflow.summary import Json

if TYPE_CHECKING:
    from foldwise.geometry.applicability import Applicability

_QUICK_CURVE_ROWS = 5_000


@dataclass(frozen=True, kw_only=True)
class Extras:
    """The costly analyses that a result is to include."""

    nested: bool
    permutations: int
    learning_curve: bool | None
    intervals: tuple[str, ...]

    def check(self, data: Data) -> None:
        """Refuse now what would otherwise fail only when the result is read."""
        if self.permutations:
            check_permutations(self.permutations)
        for method in self.intervals:
            yardsticks.check_interval(method, data)


class Selection(Reported):
    """The outcome of `Evaluation.select`. Each figure is computed when first asked for.

    `score` is the winner's validation score, which flatters it; `estimate` is what to expect on new data.
    """

    def __init__(
        self, trial: Trial, choice: Choice, context: Context, extras: Extras, training: Trial | None
    ) -> None:
        self.trial, self.choice, self.context = trial, choice, context
        self._extras, self._training = extras, training
        self._winner = trial.candidates[choice.winner]
        self.name, self.model, self.params = self._winner.name, self._winner.model, dict(self._winner.params)
        self.score, self.threshold = choice.score, choice.threshold

    @cached_property
    def estimate(self) -> Estimate:
        """How well the selected model should do on new data, corrected for every choice made."""
        return self.estimate_of(self.choice.metric)

    def estimate_of(self, metric: str | Metric) -> Estimate:
        """The same for a metric other than the one that it was chosen by."""
        return estimate(self.trial.contest, self.choice, metric, seed=self.trial.seed)

    def interval(self, method: str) -> Estimate:
        """The "corrected-t" or "conservative-z" interval. Neither allows for the model having been chosen."""
        return yardsticks.named_interval(self.trial, self.choice, method)

    @cached_property
    def comparison(self) -> Comparison:
        """Every candidate's paired difference from the winner, and those that can't be told from it."""
        return compare(self.trial.contest, self.choice, seed=self.trial.seed)

    @cached_property
    def baseline(self) -> BaselineComparison | None:
        """The gain over ignoring every predictor; None where the splits are too many to list."""
        return yardsticks.against_baseline(self.trial, self.choice)

    @cached_property
    def nested(self) -> Nested:
        """Nested validation of the whole procedure, and how often each candidate won in it."""
        return validate_nested(self.trial, self.choice)

    def permutation_test(self, permutations: int = 199) -> PermutationTest:
        return permutation_test(self.trial, self.choice, permutations)

    @cached_property
    def learning_curve(self) -> list[learning.LearningPoint]:
        """Scores with fewer training rows. If they are still improving at the end, more data would help."""
        return learning.learning_curve(self.trial, self.choice, few_folds(self.trial))

    def holdout_spread(self, repeats: int = 30) -> learning.Spread:
        """How much the score moves with the seed: for a single holdout, and for k-fold."""
        return learning.holdout_spread(self.trial, self.choice, repeats)

    @property
    def importance(self) -> list[Importance]:
        """Permutation importance on held-out rows, the greatest first."""
        return self._inspection.importance

    @cached_property
    def coefficients(self) -> Json | None:
        """A linear model's equation in the original units, with each term's sd over the folds."""
        return coefficients(
            self.trial, self._winner, lambda: self.finalist.fitted, lambda: self._inspection.equations
        )

    @cached_property
    def applicability(self) -> "Applicability | None":
        """The area of applicability, with predictors weighted by their importance."""
        return self.finalist.area(few_folds(self.trial), self.importance_weights)

    @property
    def importance_weights(self) -> dict[str, float] | None:
        weights = {each.feature: max(each.value, 0.0) for each in self.importance}
        return weights if any(weights.values()) else None

    @property
    def findings(self) -> list[Json]:
        return list(self._result["findings"])

    def fit(self) -> FittedModel:
        """The selected model, refitted on all training rows."""
        return FittedModel(
            self.finalist.fitted, self.threshold, lambda: self.applicability, self.trial.data.features
        )

    @cached_property
    def finalist(self) -> Finalist:
        trial = self.trial
        return Finalist(
            self._winner, self.threshold, trial.data.with_columns(self._winner.source.offset), trial.settings
        )

    @cached_property
    def key(self) -> TestKey:
        finalist, record = self.finalist, self.context.record
        rows = self.context.division.test_rows(finalist.used)
        if record is None or rows is None:
            return finalist.key(rows)
        return record.known_key(
            finalist.key(rows), lambda: finalist.scored(rows, self.choice.metric)[0]["metrics"]
        )

    @cached_property
    def scoring(self) -> str:
        return scoring_key(self.choice.metric, self.trial.data)

    def to_dict(self) -> Json:
        return self._with_test(self._result)

    def report_values(self) -> tuple[Json, Json]:
        record = self.context.record
        tested = record.test_evidence(self.key, self.scoring) if record and record.opened else None
        return self._with_test(self.full_result), {**self.evidence, "test": tested}

    @cached_property
    def full_result(self) -> Json:
        """The result with what costs more fits: the winner's training scores, and importance."""
        result = deepcopy(self._result)
        if self._training is None and (fitted := self._inspection.on_training) is not None:
            entry = result["candidates"][self.choice.winner]
            summary.add_training_figures(
                entry, self.trial, (*applicable(self.trial.data), self.choice.metric), fitted
            )
            # The one check that reads training scores.
            result["findings"] += [
                each.to_dict() for each in overfitting(self._validated, cast(UntestedResult, result))
            ]
        result["importance"] = [asdict(each) for each in self.importance] or None
        quick = len(self.trial.data) <= _QUICK_CURVE_ROWS and self.trial.is_quick(self.choice.winner)
        if self._extras.learning_curve is None and quick:
            result["learning_curve"] = [asdict(each) for each in self.learning_curve]
        return dict(strict(result))

    @cached_property
    def evidence(self) -> Json:
        from foldwise.report.evidence import gather

        trial = self.trial
        predict, domain = lambda X: self.finalist.fitted.predict(replace(trial.data, X=X)), trial.domain
        found = gather(
            trial.data, trial.folds, self._held_out, seed=trial.seed, predict=predict, domain=domain
        )
        return dict(strict(found))

    @cached_property
    def _inspection(self) -> Inspection:
        return inspect(self.trial, self.choice, few_folds(self.trial))

    @cached_property
    def _held_out(self) -> Predictions:
        return as_chosen(self.trial.contest, self.choice.winner, self.threshold)

    @cached_property
    def _result(self) -> Json:
        trial, choice, extras = self.trial, self.choice, self._extras
        metric, purpose = choice.metric, trial.folds.purpose
        about = self.context.about(trial)
        about["notes"] += summary.run_notes(trial)
        result = {
            **about,
            "metric": metric.name,
            "better": metric.better,
            "cv": summary.cv(trial.folds) | {"sampling_error": yardsticks.split_error(trial, choice)},
            "candidates": summary.candidates(
                trial, applicable(trial.data), metric, training=self._training, thresholds=choice.thresholds
            ),
            "selected": summary.selected(trial, choice),
            "estimate": summary.interval(self.estimate, purpose),
            "intervals": [summary.interval(self.interval(method), purpose) for method in extras.intervals],
            "baseline": summary.baseline(self.baseline, metric),
            "comparison": summary.comparison(trial, choice, self.comparison),
            "indistinguishable": [trial.candidates[each].name for each in self.comparison.indistinguishable],
            "random_folds": yardsticks.on_random_folds(trial, choice),
            "coefficients": self.coefficients,
            "importance": None,
            "learning_curve": [asdict(each) for each in self.learning_curve]
            if extras.learning_curve
            else None,
            "nested": self.nested.to_dict() if extras.nested else None,
            "permutation": self.permutation_test(extras.permutations).to_dict()
            if extras.permutations
            else None,
            "spatial": _spatial(trial),
        }
        result = strict(result)
        undeclared = findings.refit_for_undeclared_structure(
            self._validated, lambda data, folds: headline(metric, data, winner_on(trial, choice, data, folds))
        )
        found = findings.check(self._validated, cast(UntestedResult, result), undeclared)
        return {**result, "findings": strict([each.to_dict() for each in found])}

    @property
    def _validated(self) -> ValidatedModel:
        trial, choice = self.trial, self.choice
        return ValidatedModel(
            data=trial.data,
            folds=trial.folds,
            metric=choice.metric,
            held_out=self._held_out,
            seed=trial.seed,
            is_baseline=not self._winner.features,
        )

    def _with_test(self, result: Json) -> Json:
        record = self.context.record
        return with_test(result, record, self.key if record and record.opened else None, self.scoring)


def _spatial(trial: Trial) -> SpatialDict | None:
    if trial.data.coords is None:
        return None
    from foldwise.workflow.diagnostics import spatial_summary

    found = spatial_summary(trial.data, trial.folds, trial.domain)
    return None if found is None else found.to_dict()
