"""The maximum-likelihood fit of a mixed model's arrays, by GPBoost with Laplace's approximation."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from foldwise.core.arrays import Floats, Ints
from foldwise.core.errors import InputError, to_install
from foldwise.models.distributions import POISSON_SIZE, DistributionName

_LIKELIHOODS = {
    "gaussian": "gaussian",
    "binomial": "bernoulli_logit",
    "poisson": "poisson",
    "negbin": "negative_binomial",
}
_OPTIMISER = {"delta_rel_conv": 1e-11, "maxit": 1_000}
_LEAST_GAIN = 0.01  # in log-likelihood, for a size to count as finite
_ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 7)  # the first and last stand for pivots without end
_ANGLE_TOLERANCE = 0.005


@cache
def gpboost() -> Any:
    """The library, or a refusal that says how to get it."""
    try:
        library = import_module("gpboost")
    except (ImportError, OSError) as error:
        raise InputError(
            f"Random effects need GPBoost, which can't be loaded ({error}); {to_install('mixed')}."
        ) from error
    # It would print among the results. What stops a fit is raised as well.
    logger = logging.getLogger("gpboost")
    logger.addHandler(logging.NullHandler())
    library.register_logger(logger)
    return library


def _log_on_this_thread() -> None:
    """GPBoost hands its messages to Python only on the thread that loaded it, and prints on any other."""
    native = gpboost().basic._LIB
    native.LGBM_RegisterLogCallback(native.callback)


@dataclass(frozen=True, eq=False)
class RandomColumns:
    """One random term of the training rows."""

    groups: Ints  # from 0, without gaps
    intercept: bool
    slope: Floats | None  # with a mean square of 1 and, if there is an intercept too, a mean of 0


@dataclass(frozen=True, eq=False)
class MixedProblem:
    distribution: DistributionName
    design: Floats  # with the intercept's column
    y: Floats
    offset: Floats | None
    weights: Floats | None
    random: Sequence[RandomColumns]


@dataclass(frozen=True, eq=False)
class MixedSolution:
    """A mixed model's parameters at the maximum of its likelihood.

    For each random term, its effects are the intercept and then the slope, as far as it has them.
    """

    coefficients: Floats
    dispersion: float
    log_likelihood: float
    roots: list[Floats]  # per term: a matrix that, times its transpose, is the effects' covariance
    modes: list[Floats]  # per term: (groups, effects)


def maximise_likelihood(problem: MixedProblem) -> MixedSolution:
    """The mixed model's maximum-likelihood solution.

    Where counts vary no more than Poisson's, a negative binomial's size has no end, and GPBoost loses its
    digits on the way there. So that limit is fitted too, and the likelier is taken.
    """
    if problem.distribution != "negbin":
        return _maximise(problem)
    limit = replace(_maximise(replace(problem, distribution="poisson")), dispersion=POISSON_SIZE)
    try:
        solution = _maximise(problem)
    except _NoMaximumError:
        return limit
    is_likelier = solution.log_likelihood > limit.log_likelihood + _LEAST_GAIN
    return solution if is_likelier and solution.dispersion < POISSON_SIZE else limit


class _NoMaximumError(ValueError):
    """Some of the fitted values are not finite."""


def _maximise(problem: MixedProblem) -> MixedSolution:
    """The maximum-likelihood solution for the problem's own distribution.

    GPBoost fits only independent effects. But a correlated intercept and slope are independent when the
    slope turns about the right value of its predictor, so that pivot is searched for too.
    """
    correlated = [at for at, term in enumerate(problem.random) if term.intercept and term.slope is not None]
    angles = np.zeros(len(problem.random))

    def loss(position: int, angle: float) -> float:
        tried = angles.copy()
        tried[position] = angle
        return float(_fit_independent(_pivoted(problem, tried)).get_current_neg_log_likelihood())

    for _ in range(min(len(correlated), 2)):  # with several, each pivot depends a little on the others
        for position in correlated:
            nearest = int(np.argmin([loss(position, angle) for angle in _ANGLES[1:-1]]))
            angles[position] = minimize_scalar(
                partial(loss, position),
                bounds=_ANGLES[[nearest, nearest + 2]],
                options={"xatol": _ANGLE_TOLERANCE},
            ).x
    pivoted = _pivoted(problem, angles)
    solution = _read(_fit_independent(pivoted), pivoted)
    for position in correlated:
        turn = np.array([[1, -np.sin(angles[position])], [0, np.cos(angles[position])]])
        solution.roots[position] = turn @ solution.roots[position]
        solution.modes[position] = solution.modes[position] @ turn.T
    return solution


def _pivoted(problem: MixedProblem, angles: Floats) -> MixedProblem:
    """The problem with each slope turned about the tangent of its angle, at the same mean square."""
    terms = [
        term if term.slope is None else replace(term, slope=term.slope * np.cos(angle) - np.sin(angle))
        for term, angle in zip(problem.random, angles, strict=True)
    ]
    return replace(problem, random=terms)


def _fit_independent(problem: MixedProblem) -> Any:
    terms = problem.random
    slopes = {number: term.slope for number, term in enumerate(terms, 1) if term.slope is not None}
    about_slopes = {}
    if slopes:
        about_slopes = {
            "group_rand_coef_data": np.column_stack(list(slopes.values())),
            "ind_effect_group_rand_coef": list(slopes),
            "drop_intercept_group_rand_effect": [not term.intercept for term in terms],
        }
    _log_on_this_thread()
    model = gpboost().GPModel(
        likelihood=_LIKELIHOODS[problem.distribution],
        group_data=np.column_stack([term.groups for term in terms]),
        weights=problem.weights,
        matrix_inversion_method="cholesky",  # its default for several terms is random and approximate
        num_parallel_threads=1,  # the order of its sums would depend on the cores
        **about_slopes,
    )
    model.fit(y=problem.y, X=problem.design, offset=problem.offset, params=dict(_OPTIMISER))
    return model


def _read(model: Any, problem: MixedProblem) -> MixedSolution:
    """The solution in a fitted GPBoost model."""
    terms = problem.random
    # It lists any residual variance, then the terms' intercepts, and then their slopes.
    variances = np.ravel(model.get_cov_pars(format_pandas=False))
    dispersion = 1.0
    if problem.distribution == "gaussian":
        dispersion, variances = variances[0], variances[1:]
    elif problem.distribution == "negbin":
        dispersion = np.ravel(model.get_aux_pars(format_pandas=False))[0]
    coefficients = np.ravel(model.get_coef(format_pandas=False))
    if not np.isfinite([*coefficients, *variances, dispersion]).all():
        raise _NoMaximumError("the mixed model's likelihood has no maximum on these rows")
    owners = np.array(
        [at for at, term in enumerate(terms) if term.intercept]
        + [at for at, term in enumerate(terms) if term.slope is not None]
    )
    by_row = _modes_by_row(model, problem)
    first_rows = [np.unique(term.groups, return_index=True)[1] for term in terms]
    return MixedSolution(
        coefficients=coefficients,
        dispersion=float(dispersion),
        log_likelihood=-float(model.get_current_neg_log_likelihood()),
        roots=[np.diag(np.sqrt(variances[owners == at])) for at in range(len(terms))],
        modes=[by_row[rows][:, owners == at] for at, rows in enumerate(first_rows)],
    )


def _modes_by_row(model: Any, problem: MixedProblem) -> Floats:
    if len(problem.random) > 1 or problem.random[0].intercept:
        return np.asarray(model.predict_training_data_random_effects(offset=problem.offset))
    # GPBoost lists no lone slope, so that is read off a prediction at 1.
    n_rows = len(problem.y)
    predicted = model.predict(
        group_data_pred=problem.random[0].groups,
        group_rand_coef_data_pred=np.ones(n_rows),
        X_pred=np.zeros_like(problem.design),
        offset=problem.offset,
        offset_pred=None if problem.offset is None else np.zeros(n_rows),
        predict_response=False,
    )
    return np.asarray(predicted["mu"])[:, None]
