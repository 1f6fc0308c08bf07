"""A built-in model with a formula: what is refused, and the pipeline that fits it."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.model_names import BUILT_IN_NAMES
from foldwise.models import estimators
from foldwise.models.builtin import built_in
from foldwise.models.builtin.definition import BuiltIn, Inputs, MaximumLikelihood
from foldwise.models.distributions import Distribution
from foldwise.models.formulas.design import BoundFormula, FormulaDesign
from foldwise.models.formulas.formula import RandomTerm
from foldwise.models.formulas.groupings import Grouping
from foldwise.models.model import Model
from foldwise.models.target import check_whole_counts


def likelihood_of(model: Model) -> MaximumLikelihood | None:
    """The likelihood of a built-in generalised linear model, with or without a penalty."""
    is_defined = model.built_in and model.estimator in BUILT_IN_NAMES  # a blend has no definition
    return built_in(model.estimator).likelihood if is_defined else None


def maximised_likelihood(model: Model) -> MaximumLikelihood | None:
    """The likelihood that a formula is fitted by, unless a penalty is stated or its model has none."""
    if model.formula is None or (likelihood := built_in(model.estimator).likelihood) is None:
        return None
    stated = {key.rpartition("__")[2] for grid in model.grids for key in grid}
    return None if likelihood.penalty in stated else likelihood


def bound_formula(model: Model, data: Data) -> tuple[BoundFormula, Any]:
    """A model's formula for this table, and the rows as it takes them."""
    assert model.formula is not None
    bound = BoundFormula.of(model.formula, data.levels)
    return bound, data.X[:, data.positions(bound.formula.columns)]


def check_formula(name: str, model: Model, data: Data) -> None:
    """Refuse a formula that its model or these rows can't take."""
    if (formula := model.terms) is None:
        return
    definition = built_in(model.estimator)
    likelihood = definition.likelihood
    if not definition.reads_predictors:
        raise InputError(f"{model.estimator!r} reads no predictors, so it takes no formula; leave that out.")
    if not likelihood and not formula.terms and not formula.random:
        raise InputError(f"{name!r} has no terms; for a model without predictors, use 'baseline'.")
    has_log_link = likelihood is not None and Distribution(likelihood.distribution).link == "log"
    if model.transform and has_log_link:
        raise InputError(f"{name!r} has a log link already; leave out its transform, or use 'linear'.")
    if formula.effort and not has_log_link:
        raise InputError(
            f"The offset in {name!r} needs a log link; use poisson or negbin, or leave it out and name "
            f"{formula.effort!r} with effort= (--effort), which any model of a number takes."
        )
    if not formula.is_plain and definition.roles(data):
        raise InputError(
            f"{model.estimator!r} makes its own terms; give it a plain list of columns, as in a + b."
        )
    bound, X = bound_formula(model, data)
    bound.check(X)
    if formula.random:
        _check_random_terms(name, model, data)


def _check_random_terms(name: str, model: Model, data: Data) -> None:
    from foldwise.models.mixed.likelihood import gpboost

    likelihood = maximised_likelihood(model)
    if likelihood is None or any(model.grids):
        raise InputError(
            f"{name!r} has random effects, which are for linear, logistic, poisson and negbin without a "
            "penalty or other settings; use one of those, as in poisson ~ elev + (1|site)."
        )
    if len(data.classes) > 2 or not data.kind.all_observed:
        raise InputError(
            f"Random effects are for a number or two observed classes, which {data.target!r} is not; leave "
            f"them out of {name!r}."
        )
    if likelihood.distribution == "poisson":
        check_whole_counts(data, "A Poisson model with random effects")
    bound, X = bound_formula(model, data)
    design = FormulaDesign(bound, X)
    groups: dict[RandomTerm, Ints] = {}
    for term in bound.formula.random:
        grouping = Grouping.learn(term.grouping, bound.by_name(X))
        groups[term], count = grouping.numbers(bound.by_name(X)), len(grouping)
        if count < 3:
            raise InputError(
                f"A random effect needs at least 3 groups, and {term.name} has {count} in the training rows; "
                "make it an ordinary term."
            )
        if count == len(data) and likelihood.distribution != "poisson":
            raise InputError(
                f"Each group of {term.name} has one row, so its effect can't be told from that row's own "
                "error; leave it out, or name a column whose values recur."
            )
        if term.slope is not None and design.columns(term.slope, X).shape[1] > 1:
            raise InputError(
                f"A random slope is of one column, and {term.slope} makes several; use just one."
            )
    _check_groups_differ(groups)
    gpboost()


def _check_groups_differ(groups: Mapping[RandomTerm, Ints]) -> None:
    """Refuse two random intercepts of the same groups, which would share their variance arbitrarily."""
    for first, second in combinations((term for term in groups if term.intercept), 2):
        pairs = np.unique([groups[first], groups[second]], axis=1)
        if pairs.shape[1] == len(np.unique(pairs[0])) == len(np.unique(pairs[1])):
            raise InputError(
                f"{first.name} and {second.name} make the same groups, so their random effects can't be told "
                "apart; keep one. In (1|region/site), the larger unit comes first."
            )


def count_terms(model: Model, data: Data) -> int:
    """How many coefficients and random effects' variances a formula has, besides its intercept."""
    bound, X = bound_formula(model, data)
    variances = sum(term.intercept + (term.slope is not None) for term in bound.formula.random)
    return len(FormulaDesign(bound, X).names) + variances


def fitted_design(pipeline: Any) -> FormulaDesign | None:
    """What a fitted `formula_pipeline` learned of its terms; None if it took them as plain predictors."""
    first = estimators.steps(pipeline)[0][1]
    return getattr(getattr(first, "terms_", first), "design_", None)


def formula_pipeline(definition: BuiltIn, model: Model, estimator: Any, inputs: Inputs) -> Any:
    """The built-in model's `estimator` behind the formula's terms, or a mixed model in its place."""
    from sklearn.pipeline import Pipeline

    from foldwise.models.formulas.step import FormulaTerms

    data = inputs.data
    bound, X = bound_formula(model, data)
    likelihood = maximised_likelihood(model)
    if likelihood and bound.formula.random:
        from foldwise.models.mixed.estimator import MixedClassifier, MixedRegressor

        kind = MixedClassifier if data.classes else MixedRegressor
        return Pipeline([("model", kind(bound, likelihood.distribution))])
    if likelihood:
        # Without terms the step gives a constant, whose coefficient is then the intercept.
        estimator.set_params(**likelihood.no_penalty(data), fit_intercept=bool(bound.formula.terms))
        terms = FormulaTerms(bound, orthonormal=True, model_link=Distribution(likelihood.distribution).link)
        return Pipeline([("terms", terms), ("model", estimator)])
    if bound.formula.is_plain:
        return definition.pipeline(estimator, inputs)
    names = tuple(FormulaDesign(bound, X).names)
    as_numbers = replace(data, X=np.broadcast_to(0.0, (len(data), len(names))), features=names, levels={})
    rest = definition.pipeline(estimator, replace(inputs, data=as_numbers, columns=names))
    return Pipeline([("terms", FormulaTerms(bound)), *getattr(rest, "steps", [("model", rest)])])
