"""A linear model's intercept and coefficients, in the predictors' original units."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.models import estimators

INTERCEPT = "(intercept)"
_CHECKED_ROWS = 200
_MOST_TERMS = 1_000
_MOST_PROBED = 100  # predictors; moving each alone takes time in their square


@dataclass(frozen=True, eq=False)
class Equation:
    terms: tuple[str, ...]
    values: Floats  # (terms, outcomes): one outcome, or one per class when there are more than two
    link: str = "identity"  # or "log", "log1p", "logit", "softmax" or "decision"


def equation(
    fitted: Any,
    X: Floats,
    features: Sequence[str],
    levels: Mapping[str, Sequence[str]],
    as_input: Callable[[Floats], Any],
) -> Equation | None:
    """Read the equation off a fitted estimator, whatever preprocessing it has; None if it isn't linear.

    `X` holds rows that it was fitted to, and `as_input` turns such rows into what the estimator takes. A
    category's coefficient is its difference from the first level.
    """
    *earlier, last = (step for _, step in estimators.steps(fitted))
    if not (hasattr(last, "coef_") and hasattr(last, "intercept_")):
        return None
    steps = [step for step in earlier if hasattr(step, "transform")]

    def terms(rows: Any, start: int) -> Any:
        for step in steps[start:]:
            rows = step.transform(rows)
        return rows if hasattr(rows, "tocsr") else np.asarray(rows, dtype=np.float64)

    def linear_part(rows: Any, start: int) -> Floats:
        return np.asarray(terms(rows, start) @ np.atleast_2d(last.coef_).T + last.intercept_)

    def effects(rows: Floats) -> Floats:
        """What each term that differs between two rows adds to the second."""
        both = terms(as_input(rows), 0)
        change = np.diff(both.toarray() if hasattr(both, "toarray") else both, axis=0)[0]
        return np.asarray((np.atleast_2d(last.coef_) * change).T[change != 0])

    try:
        probe = partial(_probe, lambda rows: linear_part(as_input(rows), 0), X, features, levels)
        linear = (probe(effects) if len(features) > _MOST_PROBED else None) or probe()
        if linear is not None:
            return linear
        for part in estimators.parts(fitted):
            if estimators.is_sklearn(part, "PolynomialFeatures") and (
                polynomial := _polynomial(
                    lambda rows: linear_part(as_input(rows), 0), X, features, levels, part
                )
            ):
                return polynomial
        # Linear in other derived terms: state it for those, with only the final scaling undone.
        start = len(steps)
        while start and estimators.is_scaler(steps[start - 1]):
            start -= 1
        derived, names = as_input(X[:_CHECKED_ROWS]), list(features)
        for step in steps[:start]:
            derived, names = step.transform(derived), step.get_feature_names_out(names)
        dense = derived.toarray() if hasattr(derived, "toarray") else np.asarray(derived, dtype=np.float64)
        return _probe(lambda rows: linear_part(rows, start), dense, list(names), {})
    except (ValueError, AttributeError, TypeError):  # a step that can't take the probes, or name its outputs
        return None


def _polynomial(
    function: Callable[[Floats], Floats],
    X: Floats,
    features: Sequence[str],
    levels: Mapping[str, Sequence[str]],
    powers: Any,
) -> Equation | None:
    """Solve for the terms about the predictors' means, which keeps their digits, and multiply them out."""
    from scipy.special import comb

    numeric = [at for at, name in enumerate(features) if name not in levels]
    powers = estimators.unfitted_copy(powers).set_params(include_bias=True).set_output(transform="default")
    if not numeric or powers.fit(np.zeros((1, len(numeric)))).n_output_features_ > _MOST_TERMS:
        return None
    exponents = powers.powers_
    rng = np.random.default_rng(0)
    mean, sd = np.nanmean(X[:, numeric], axis=0), np.nanstd(X[:, numeric], axis=0)
    sd[sd == 0] = 1.0
    rows = np.tile(np.nanmin(X, axis=0), (3 * len(exponents), 1))
    rows[:, numeric] = mean + sd * (standard := rng.uniform(-2, 2, (len(rows), len(numeric))))
    design, actual = powers.transform(standard), function(rows)
    about_mean = np.linalg.lstsq(design, actual)[0]
    if not np.allclose(design @ about_mean, actual, rtol=1e-9, atol=1e-7 * np.ptp(actual)):
        return None
    values = np.zeros_like(about_mean)
    for exponent, value in zip(exponents, about_mean, strict=True):
        within = (exponents <= exponent).all(axis=1)
        factors = comb(exponent, exponents[within]) * (-mean) ** (exponent - exponents[within]) / sd**exponent
        values[within] += factors.prod(axis=1)[:, None] * value
    terms = [INTERCEPT, *powers.get_feature_names_out([features[at] for at in numeric])[1:]]
    if len(numeric) == len(features):
        return Equation(tuple(terms), values)

    def at_means(codes: Floats) -> Floats:
        full = np.empty((len(codes), len(features)))
        full[:, numeric], full[:, others] = mean, codes
        return function(full)

    others = sorted(set(range(len(features))) - set(numeric))
    categories = _probe(at_means, X[:, others], [features[at] for at in others], levels)
    return categories and Equation(
        (*terms, *categories.terms[1:]), np.vstack([values, categories.values[1:]])
    )


def _probe(
    function: Callable[[Floats], Floats],
    X: Floats,
    features: Sequence[str],
    levels: Mapping[str, Sequence[str]],
    effects: Callable[[Floats], Floats] | None = None,
) -> Equation | None:
    """Move one predictor at a time from a base row, then check that this explains real rows.

    With `effects`, the numbers move all at once, which works if each makes one term, in order.
    """
    known = ~np.isnan(X)
    counts = known.sum(axis=0)
    base = np.where(counts, np.sum(X, axis=0, where=known) / np.maximum(counts, 1), np.nan)
    spreads = np.sqrt(np.sum((X - base) ** 2, axis=0, where=known) / np.maximum(counts, 1))
    moves: list[tuple[str, int, float]] = []
    for column, name in enumerate(features):
        if not counts[column]:
            continue
        if name in levels:
            base[column], *others = np.unique(X[known[:, column], column])
            first = levels[name][int(base[column])]
            moves += [(f"{name}: {levels[name][int(code)]} vs {first}", column, code) for code in others]
        else:
            varies = spreads[column] > 1e-12 * abs(base[column])
            moves.append((name, column, base[column] + (spreads[column] if varies else 1.0)))
    columns = np.array([column for _, column, _ in moves], dtype=np.intp)
    targets = np.array([value for _, _, value in moves])
    numeric = np.array([features[column] not in levels for column in columns], dtype=bool)
    alone = ~numeric if effects else np.ones(len(moves), dtype=bool)
    probes = np.tile(base, (alone.sum() + 1, 1))
    probes[np.arange(1, len(probes)), columns[alone]] = targets[alone]
    responses = function(probes)
    rises = np.empty((len(moves), responses.shape[1]))
    rises[alone] = responses[1:] - responses[0]
    if effects:
        pair = np.tile(base, (2, 1))
        pair[1, columns[numeric]] = targets[numeric]
        if len(together := effects(pair)) != numeric.sum():
            return None
        rises[numeric] = together
    slopes = rises / np.where(numeric, targets - base[columns], 1.0)[:, None]
    intercept = responses[0] - base[columns[numeric]] @ slopes[numeric]

    rows = np.where(np.isnan(X[:_CHECKED_ROWS]), base, X[:_CHECKED_ROWS])
    design = np.where(numeric, rows[:, columns] - base[columns], rows[:, columns] == targets)
    actual = function(rows)
    if not np.allclose(responses[0] + design @ slopes, actual, rtol=1e-9, atol=1e-7 * np.ptp(actual) + 1e-12):
        return None
    return Equation((INTERCEPT, *(term for term, _, _ in moves)), np.vstack([intercept, slopes]))
