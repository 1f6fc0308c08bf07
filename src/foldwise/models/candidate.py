"""Candidates: one point of a Model's grid, which fits and predicts on `Data`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats
from foldwise.core.data import Data
from foldwise.core.derived.past_terms import CLIMATOLOGY, LAST, PastTerms
from foldwise.core.errors import InputError
from foldwise.core.notes import Note
from foldwise.core.predictions import Predictions, percentiles
from foldwise.models import coefficients, estimators, target
from foldwise.models.coefficients import Equation
from foldwise.models.effort import effort_in, with_only_effort
from foldwise.models.estimators import fitting
from foldwise.models.estimators.warned import collecting_warnings, diverting_warnings
from foldwise.models.formula_pipelines import fitted_design, maximised_likelihood
from foldwise.models.formulas.design import BoundFormula
from foldwise.models.grid_points import GridPoints
from foldwise.models.model import Model
from foldwise.models.recipes.recipe import from_recipe, restored_settings, to_recipe
from foldwise.models.target import TargetScaling
from foldwise.models.variants import Traits

_EQUATION_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class Candidate:
    """One fully specified way to fit: an estimator, its settings and its predictors."""

    model: str  # the name that its Model was given
    params: Mapping[str, Any]  # under the grid's own keys
    source: Model
    estimator: Any  # unfitted, and shared with the candidates that can run in one batch
    settings: Mapping[str, Any]  # `params` under scikit-learn's keys
    features: tuple[str, ...]
    terms: tuple[str, ...]  # further predictors, derived from its roles
    term_roles: frozenset[str]  # those of them that are columns of the table
    complexity: tuple[float, ...]
    variant: Any  # `estimator` with the settings that aren't numbers, which may swap a step or a loss
    traits: Traits  # of the variant
    config: Mapping[str, Any]  # scikit-learn's global settings that change its fit; empty at their defaults
    scaling: TargetScaling | None  # None for your own estimator, and in a study of format 1
    past_calibrators: bool = field(default=True, kw_only=True)  # as in `weight_key`

    @property
    def name(self) -> str:
        shown = [(key, value) for key, value in self.params.items() if key != "with" or value is not None]
        stated = ", ".join(f"{key}={_shown(key, value)}" for key, value in shown)
        return f"{self.model} ({stated})" if stated else self.model

    @property
    def family(self) -> str:
        return self.traits.family

    @property
    def columns(self) -> tuple[str, ...]:
        """All that its estimator is given."""
        return (*self.features, *self.terms)

    @property
    def random_groups(self) -> list[tuple[str, ...]]:
        """For each grouping that has a random effect, the columns whose combinations are its groups."""
        formula = self.source.terms
        return list(dict.fromkeys(term.grouping for term in formula.random)) if formula else []

    @property
    def group_labels(self) -> frozenset[str]:
        """Those of its `features` that only say which group of a random effect a row is in."""
        formula = self.source.terms
        return frozenset(formula.columns).difference(formula.predictors) if formula else frozenset()

    def factor_sets(self, data: Data) -> list[tuple[str, ...]]:
        """The sets of columns whose combinations its formula takes as categories."""
        formula = self.source.formula
        return [] if formula is None else BoundFormula.of(formula, data.levels).factor_sets

    @property
    def ignores_predictors(self) -> bool:
        """Whether it is a baseline, whatever it was called. It may still know each row's group or past."""
        if self.reads_past:
            return self.family == "baseline"
        return not self.features and self.term_roles <= {"groups"}

    @property
    def reads_past(self) -> bool:
        """Whether it forecasts from each series' past, and so is fitted on each series' own scale."""
        return LAST in self.terms or CLIMATOLOGY in self.terms

    @property
    def by_name(self) -> bool:
        """Whether the form in which its estimator takes rows depends on which predictors they are."""
        return self.traits.form != "array"

    @property
    def effort(self) -> str | None:
        """The name of its column of effort."""
        return self.source.offset

    @property
    def reads(self) -> frozenset[str]:
        """The roles, among "groups", "time" and "coords", that the candidate is fitted with."""
        return self.reads_to_predict | self.traits.roles

    @property
    def reads_to_predict(self) -> frozenset[str]:
        """The roles, among "groups", "time" and "coords", that new rows must bring."""
        return self.traits.roles_to_predict | self.term_roles

    @property
    def is_random(self) -> bool:
        """Whether the seed can change its fit."""
        return estimators.is_random(self.build(None))

    @property
    def is_plain_baseline(self) -> bool:
        """Whether it is the built-in baseline as it comes, with or without effort."""
        is_baseline = self.source.built_in and estimators.is_constant(self.variant)
        return is_baseline and not (self.settings or self.source.transform)

    @property
    def is_persistence(self) -> bool:
        """Whether it is the null model that repeats a series' last value."""
        return self.terms == (LAST,)

    @property
    def has_equation(self) -> bool:
        """Whether a fit may have an `equation`. A formula without a penalty has effects instead."""
        return estimators.has_equation(self.variant) and not (
            self.reads_past or maximised_likelihood(self.source)
        )

    @property
    def slow_to_predict(self) -> bool:
        """Whether predicting is slow, as it is for neighbours and kernels."""
        return self.family not in ("baseline", "linear", "ensemble")

    @property
    def plain_params(self) -> dict[str, Any]:
        """`params` as strict JSON values."""
        return {key: _plain(value) for key, value in self.params.items()}

    def build(self, seed: int | None) -> Any:
        """A new, unfitted estimator with its settings. `seed` seeds the parts that the user left unseeded."""
        return fitting.build(self.estimator, self.settings, seed)

    def fit(self, data: Data, seed: int | None) -> "FittedCandidate":
        y, weights = self.target(data)
        X = self.inputs(_predictors(self, data), data)
        roles = self.roles_to_fit(data)
        with _running(self, "be fitted to these rows"):
            estimator = fitting.fit(
                self.build(seed), X, y, weights, roles, past_calibrators=self.past_calibrators
            )
        return self.as_fitted(estimator, data)

    def as_fitted(self, estimator: Any, data: Data) -> "FittedCandidate":
        """This candidate with an estimator that has been fitted to these rows."""
        return FittedCandidate(self, estimator, self.coding(data), self.presences(data))

    def coding(self, data: Data) -> Data:
        return data.with_columns().take(np.arange(0)).keep(self.features)

    def presences(self, data: Data) -> Data | None:
        if data.kind.all_observed:
            return None
        return data.with_columns().take(np.flatnonzero(data.y == data.positive))

    def table(self, data: Data) -> Data:
        """The rows with just its `columns` as their predictors."""
        self.roles_in(data, self.term_roles)
        return target.with_transformed_past(self.source, data).keep(self.features).with_derived(self.terms)

    def inputs(self, X: Floats, coding: Data) -> Any:
        """Rows of its predictors, in the form that its estimator takes."""
        return coding.framing.restore(X, self.columns, coding.levels, self.traits.form)

    def labels(self, data: Data) -> NDArray[Any] | None:
        """The classes as the estimator knows them. A user's sees the labels, which its settings may name."""
        if not data.classes:
            return None
        if self.traits.numbers_classes and len(data.classes) == 2 and data.classes != (0, 1):
            return np.array([1 - data.positive, data.positive])  # elapid's Maxent takes 1 for a presence
        numbered = self.source.built_in or self.traits.numbers_classes
        return np.arange(len(data.classes)) if numbered else np.array(data.classes)

    def target(self, data: Data) -> tuple[NDArray[Any], Floats | None]:
        """The target and weights that its estimator is given."""
        y, weights = target.fitted_target(self.source, data)
        if self.scaling is not None:
            y, weights = self.scaling.applied(y, weights)
        labels = self.labels(data)
        return y if labels is None else labels[y], weights

    def roles_in(self, data: Data, roles: Iterable[str]) -> fitting.RoleValues:
        """Copies of these roles' values."""
        missing = [role for role in sorted(roles) if getattr(data, role) is None]
        if missing:
            raise InputError(f"The model {self.name} reads {missing[0]}; give them for these rows too.")
        return {role: getattr(data, role).copy() for role in sorted(roles)}

    def roles_to_fit(self, data: Data) -> fitting.RoleValues:
        """The values of the roles that its estimator is fitted with, and any effort that it asks for."""
        roles = dict(self.roles_in(data, self.traits.roles))
        final = estimators.final_step(self.variant)[1]
        effort = self.effort_in(data)
        if effort is not None and isinstance(final, estimators.OwnEstimator) and final.takes_effort:
            roles["effort"] = effort
        return roles

    def effort_in(self, data: Data) -> Floats | None:
        """Each row's effort, checked."""
        return effort_in(data, self.effort)

    def lacks_effort(self, data: Data) -> Bools:
        """The new rows whose effort is blank."""
        if self.effort is None or self.effort not in data.efforts:
            return np.zeros(len(data), dtype=bool)
        return np.isnan(data.efforts[self.effort])

    def narrowed(self, data: Data) -> Data:
        """The rows with only the columns that it reads, laid out in memory as a stored study's are."""
        data = with_only_effort(data, self.effort).keep(self.features).with_columns()
        return replace(data, X=np.ascontiguousarray(data.X))

    def values_read(self, data: Data) -> list[NDArray[Any]]:
        """All in these rows that could change its fit to them, or its score on them."""
        read = self.reads | {"groups", "time"} if self.reads_past else self.reads
        roles = [getattr(data, role) for role in ("groups", "time", "coords") if role in read]
        parts = (data.X, data.y, data.weights, self.effort_in(data), *roles)
        return [part for part in parts if part is not None]

    def notes_if_unweighted(self, data: Data) -> list[Note]:
        """What its fit has ignored, if its estimator turns out to take no weights."""
        notes = []
        if data.weights is not None:
            notes.append(Note("weights-ignored", model=self.model))
        if self.effort:
            notes.append(Note("efforts-unweighted", model=self.model))
        return notes

    def restore(self, predictions: Predictions, data: Data) -> None:
        """Put its estimator's predictions for rows of `data` on the target's own scale, in place."""
        target.restore(self.source, self.scaling, predictions.predicted, data, predictions.layout.rows)

    def within(self, data: Data) -> "Candidate":
        """This candidate with only those of its predictors that `data` has."""
        kept = tuple(name for name in self.features if name in data.features)
        return self if kept == self.features else self._expanded(data, kept)

    def settled(self, data: Data) -> "Candidate":
        """The candidate that is fitted to these rows: itself, unless it first chooses its predictors."""
        return self

    def for_rows(self, data: Data) -> "Candidate":
        """This candidate, rebuilt for rows that may have further categories or classes."""
        return replace(self._expanded(data, self.features), params=self.params)

    def _expanded(self, data: Data, kept: tuple[str, ...]) -> "Candidate":
        grid = {key: [value] for key, value in self.params.items() if key != "features"}
        model = replace(self.source.within(kept), grid=grid)
        return next(
            expand(self.model, model, model.grids, data.keep(kept), self.config, self.scaling, self.terms)
        )

    def to_recipe(self) -> dict[str, Any]:
        source = self.source
        reach = estimators.weight_key(self.variant, past_calibrators=self.past_calibrators)
        reaches_further = reach != estimators.weight_key(self.variant, past_calibrators=False)
        return {
            "model": self.model,
            "estimator": to_recipe(source.estimator),
            "params": {key: to_recipe(value) for key, value in self.params.items()},
            "features": list(self.features),
            "terms": list(self.terms),
            "transform": source.transform,
            "offset": source.offset,
            "scale": source.scale,
            "units": self.scaling and asdict(self.scaling),
            **({"formula": source.formula} if source.formula else {}),
            **({"config": dict(self.config)} if self.config else {}),
            **({"past_calibrators": True} if reaches_further else {}),
        }

    @staticmethod
    def from_recipe(recipe: Mapping[str, Any], data: Data) -> "Candidate":
        model = Model(
            from_recipe(recipe["estimator"]),
            grid={key: [from_recipe(value)] for key, value in recipe["params"].items()},
            formula=recipe.get("formula"),
            **{option: recipe[option] for option in ("transform", "offset", "scale")},
        ).limited_to(recipe["features"])
        config = {key: value for key, value in recipe.get("config", {}).items() if key == "transform_output"}
        scaling = TargetScaling(**recipe["units"]) if recipe.get("units") else None
        candidate = next(
            expand(recipe["model"], model, model.grids, data, config, scaling, tuple(recipe.get("terms", ())))
        )
        return replace(
            candidate,
            settings=restored_settings(candidate.build(None), candidate.settings),
            past_calibrators=bool(recipe.get("past_calibrators")),
        )


@dataclass(frozen=True, eq=False)
class FittedCandidate:
    """A candidate after fitting."""

    candidate: Candidate
    estimator: Any
    coding: Data  # no rows: the predictors, levels, classes and framing of those that it was fitted to
    presences: Data | None  # those among them, if no other row was an observation

    def predict(self, data: Data, ask: Callable[..., Predictions] = fitting.predict) -> Predictions:
        """One line of predictions, for rows whose categories are coded as in training. `y` is not read."""
        predictions = self.without_percentiles(data, ask)
        if self._presence_scores is None or (scores := predictions.scores_of(self.coding.positive)) is None:
            return predictions
        return replace(predictions, percentile=percentiles(scores, self._presence_scores[0]))

    @cached_property
    def _presence_scores(self) -> Floats | None:
        if self.presences is None:
            return None
        return self.without_percentiles(self.presences, fitting.predict).scores_of(self.coding.positive)

    def without_percentiles(self, data: Data, ask: Callable[..., Predictions]) -> Predictions:
        candidate = self.candidate
        X = candidate.inputs(_predictors(candidate, data), self.coding)
        roles = candidate.roles_in(data, candidate.traits.roles_to_predict)
        with _running(candidate, "predict these rows"):
            predictions = ask(self.estimator, X, candidate.labels(self.coding), roles)
        if predictions.proba is not None:
            predictions = replace(predictions, proba=predictions.proba.astype(np.float64, copy=False))
        candidate.restore(predictions, data)
        return predictions

    def undefined_terms(self, data: Data) -> list[tuple[str, Bools]]:
        """Each numeric variable of its formula, with the rows in which that has no value."""
        if self.candidate.source.formula is None or (design := fitted_design(self.estimator)) is None:
            return []
        return [(str(variable), rows) for variable, rows in design.undefined(self.candidate.table(data).X)]

    def equation(self, data: Data) -> Equation | None:
        """Its equation in the original units, read with the rows that it was fitted to; None unless linear.

        For two classes it is that of the second, as in scikit-learn.
        """
        candidate = self.candidate
        coding = self.coding
        if not candidate.has_equation:
            return None
        data = candidate.table(data)
        X = data.X if data.levels else data.X[:_EQUATION_ROWS]  # every level must appear
        with _running(candidate, "give its equation"):
            equation = coefficients.equation(
                self.estimator,
                X,
                candidate.columns,
                data.levels,
                lambda rows: candidate.inputs(rows, coding),
            )
        if equation is None:
            return None
        plain = "decision" if coding.classes else candidate.source.transform or "identity"
        link = estimators.link_of(self.estimator) or plain
        return replace(equation, link="softmax" if link == "logit" and equation.values.shape[1] > 1 else link)


def _predictors(candidate: Candidate, data: Data) -> Floats:
    """A copy, since a step with copy=False would overwrite the table."""
    X = candidate.table(data).X
    return X.copy(order="K") if X is data.X else X


@contextmanager
def _running(candidate: Candidate, action: str) -> Iterator[None]:
    """An estimator's failure is a message, and its warnings were reported with the folds' fits."""
    from sklearn import config_context

    output = candidate.config.get("transform_output", "default")
    try:
        with diverting_warnings, collecting_warnings(), config_context(transform_output=output):
            yield
    except Exception as error:  # other libraries have their own kinds
        raise InputError(
            f"{candidate.name} can't {action}, so mend them or the model; "
            f"it stopped with: {fitting.reason_of(error)}"
        ) from error


def expand(
    name: str,
    model: Model,
    grids: list[dict[str, list[Any]]],
    data: Data,
    config: Mapping[str, Any],
    scaling: TargetScaling | None,
    terms: tuple[str, ...] | None = None,
) -> Iterator[Candidate]:
    """A candidate for each point of the grids. `terms` are those of `with`, if they have been settled."""
    points = GridPoints(name, model, data, format_1=scaling is None)
    for grid in grids:
        for point in points.of(grid, terms):
            yield Candidate(
                model=name,
                params=point.params,
                source=model,
                estimator=point.template,
                settings=point.settings,
                features=point.features,
                terms=point.terms,
                term_roles=frozenset(data.derivation_of(term).role for term in point.terms)
                - {PastTerms.role},
                complexity=point.complexity,
                variant=point.variant.estimator,
                traits=point.traits,
                config={} if model.built_in else config,
                scaling=scaling,
            )


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if (
        value is None
        or isinstance(value, bool | int | str)
        or (isinstance(value, float) and np.isfinite(value))
    ):
        return value
    return getattr(value, "__name__", None) or " ".join(repr(value).split())


def _shown(key: str, value: Any) -> str:
    if key == "features":
        return " + ".join(value)
    return f"{value:g}" if isinstance(value, float) else str(_plain(value))
