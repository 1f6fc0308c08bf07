"""What kind of model an estimator is, and how it fits, predicts and scores."""

from typing import Any

from foldwise.models.estimators.own import OwnEstimator
from foldwise.models.estimators.recognising import (
    comes_from,
    extends,
    is_forest,
    is_lightgbm,
    is_sklearn,
    module_of,
)
from foldwise.models.estimators.settings import settings_of
from foldwise.models.estimators.structure import COMMITTEES, final_step, members_of, parts

FAMILIES = ("baseline", "linear", "neighbours", "other", "ensemble")  # the simplest first
_FAMILY_OF_MODULE = {
    "sklearn.dummy": "baseline",
    "sklearn.linear_model": "linear",
    "sklearn.discriminant_analysis": "linear",
    "sklearn.naive_bayes": "linear",
    "sklearn.neighbors": "neighbours",
    "sklearn.ensemble": "ensemble",
    "imblearn.ensemble": "ensemble",
    "lightgbm.sklearn": "ensemble",
    "xgboost.sklearn": "ensemble",
}
_METHOD_SETTINGS = ("solver", "selection", "strategy")
_RANDOM_METHODS = ("sag", "saga", "liblinear", "random", "stratified", "uniform")


def family_of(estimator: Any) -> str:
    """Which of `FAMILIES` an estimator or pipeline belongs to."""
    last = final_step(estimator)[1]
    if any(isinstance(part, OwnEstimator) and part.makes_curves for part in parts(estimator)):
        return "other"
    if isinstance(last, OwnEstimator):
        return last.family
    if is_sklearn(last, "LinearSVC", "LinearSVR"):
        return "linear"
    return _FAMILY_OF_MODULE.get(module_of(last), "other")


def estimator_type(estimator: Any) -> str | None:
    """Whether an estimator or pipeline is a "classifier" or a "regressor", if it says."""
    last = final_step(estimator)[1]
    return last.__sklearn_tags__().estimator_type if hasattr(last, "__sklearn_tags__") else None


def is_random(estimator: Any) -> bool:
    """Whether a seed for an estimator's unseeded parts can change its fit."""
    return any(map(_draws, [estimator, *settings_of(estimator).values()]))


def _draws(part: Any) -> bool:
    if getattr(part, "random_state", 0) is not None:
        return False
    # Linear models and baselines have a seed that they seldom use.
    methods = [getattr(part, name) for name in _METHOD_SETTINGS if hasattr(part, name)]
    if methods and (_is_linear_model(part) or module_of(part) == "sklearn.dummy"):
        return any(method in _RANDOM_METHODS for method in methods)
    return True


def has_equation(estimator: Any) -> bool:
    """Whether a fit of the estimator can be stated as an intercept and coefficients."""
    return _is_linear_model(final_step(estimator)[1]) and family_of(estimator) == "linear"


def _is_linear_model(step: Any) -> bool:
    if isinstance(step, OwnEstimator):
        return step.family == "linear"
    return module_of(step) == "sklearn.linear_model"


def link_of(estimator: Any) -> str | None:
    """A generalised linear model's link; None where the linear part is itself the prediction or decision."""
    last = final_step(estimator)[1]
    if isinstance(last, OwnEstimator):
        return last.link
    if is_sklearn(last, "TweedieRegressor"):
        return "log" if last.link == "log" or (last.link == "auto" and last.power > 0) else None
    if is_sklearn(last, "PoissonRegressor", "GammaRegressor"):
        return "log"
    return "logit" if is_sklearn(last, "LogisticRegression", "LogisticRegressionCV") else None


def stops_short(final: Any, tolerance: float) -> bool:
    """Whether an estimator is an iterative linear model that may end further than this from its optimum."""
    iterative = is_sklearn(final, "LogisticRegression", "PoissonRegressor", "Lasso", "ElasticNet")
    return iterative and not (isinstance(final.tol, float) and final.tol <= tolerance)


def ranks_by_probability(final: Any) -> bool:
    """Whether a classifier's decision values, if it has any, are in the same order as its probabilities."""
    if not hasattr(final, "decision_function"):
        return hasattr(final, "predict_proba")
    return is_sklearn(final, "LogisticRegression")


def own_scoring(final: Any) -> str | None:
    """The metric of an estimator's `score` method, if that is known: "accuracy", "r2" or "poisson d2"."""
    from sklearn.base import ClassifierMixin, RegressorMixin

    if is_sklearn(final, "KNeighborsClassifier"):  # it has a method of its own only so as to allow X=None
        return "accuracy"
    if is_sklearn(final, "PoissonRegressor"):
        return "poisson d2"
    return {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}.get(
        getattr(type(final), "score", None)
    )


def labels_by_probability(final: Any) -> bool:
    """Whether a classifier's labels are read off its probabilities.

    For most of these, `predict` would only find the probabilities again. elapid's Maxent gives no labels.
    """
    if isinstance(final, OwnEstimator):
        return final.labels_by_probability
    return (
        is_forest(final)
        or (is_lightgbm(final) and not callable(final.objective))
        or comes_from(_innermost(final), "elapid")
    )


def scores_pairs(final: Any) -> bool:
    """Whether a classifier's decision values are for pairs of classes, which three classes have three of."""
    return any(getattr(part, "decision_function_shape", None) == "ovo" for part in parts(final))


def numbers_classes(estimator: Any) -> bool:
    """Whether an estimator takes classes only as 0, 1 and so on."""
    return comes_from(_innermost(estimator), "xgboost", "pygam", "elapid")


def _innermost(estimator: Any) -> Any:
    last = final_step(estimator)[1]
    members = [] if extends(last, *COMMITTEES) else members_of(last)
    return _innermost(members[0][1]) if members else last
