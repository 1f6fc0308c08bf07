"""All that foldwise knows about estimator classes. Only the engines also name classes: those that they take.

Classes are recognised by module and name, so that asking about one never imports its library.
"""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Any

ROLES = ("groups", "time", "coords")
FAMILIES = ("baseline", "linear", "neighbours", "other", "ensemble")  # the simplest first

_FAMILY_OF_MODULE = {
    "sklearn.dummy": "baseline",
    "sklearn.linear_model": "linear",
    "sklearn.discriminant_analysis": "linear",
    "sklearn.naive_bayes": "linear",
    "sklearn.neighbors": "neighbours",
    "sklearn.ensemble": "ensemble",
}
_NAME_READERS = (
    "ColumnTransformer",
    "FunctionTransformer",
    "HistGradientBoostingClassifier",  # constraints and categories may be given by name
    "HistGradientBoostingRegressor",
)
_METHOD_SETTINGS = ("solver", "selection", "strategy")
_RANDOM_METHODS = ("sag", "saga", "liblinear", "random", "stratified", "uniform")


def module_of(estimator: Any) -> str:
    """The public module of an estimator or its class, as in "sklearn.ensemble"."""
    return ".".join(_class_of(estimator).__module__.split(".")[:2])


def library_of(estimator: Any) -> str:
    return _class_of(estimator).__module__.partition(".")[0]


def is_sklearn(estimator: Any, *names: str) -> bool:
    """Whether an estimator or class is exactly one of scikit-learn's with these names."""
    return _class_of(estimator).__name__ in names and library_of(estimator) == "sklearn"


def _class_of(estimator: Any) -> type[Any]:
    return estimator if isinstance(estimator, type) else type(estimator)


def is_pipeline(estimator: Any) -> bool:
    """Subclasses count, such as imbalanced-learn's. Another estimator's `steps` is just a setting."""
    from sklearn.pipeline import Pipeline

    return isinstance(estimator, Pipeline) and bool(estimator.steps)


def steps(estimator: Any, opens: Callable[[Any], bool] = is_pipeline) -> list[tuple[str, Any]]:
    """The steps that rows pass through, each with what its parameters' keys start with.

    Nested pipelines are opened where `opens` says so, and transformers that are switched off are left out.
    """
    if not opens(estimator):
        return [("", estimator)]
    *earlier, last = [
        (f"{name}__{path}", step) for name, outer in estimator.steps for path, step in steps(outer, opens)
    ]
    return [*(pair for pair in earlier if not _is_off(pair[1])), last]


def final_step(estimator: Any) -> tuple[str, Any]:
    return steps(estimator)[-1]


def _is_off(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step in ("passthrough", "drop"))


def settings_of(estimator: Any, *, deep: bool = True) -> dict[str, Any]:
    """`get_params`, which an estimator need not have."""
    return dict(estimator.get_params(deep=deep)) if hasattr(estimator, "get_params") else {}


def inner_estimators(estimator: Any) -> list[Any]:
    """Those that a pipeline or a meta-estimator holds directly."""
    settings = list(vars(estimator).values())
    named = [pair for each in settings if isinstance(each, list) for pair in each if isinstance(pair, tuple)]
    held = settings + [pair[1] for pair in named if len(pair) > 1]
    return [each for each in held if hasattr(each, "fit") and not isinstance(each, type)]


def family_of(estimator: Any) -> str:
    return _FAMILY_OF_MODULE.get(module_of(final_step(estimator)[1]), "other")


def is_constant(estimator: Any) -> bool:
    """Whether it reads no predictors."""
    return is_sklearn(estimator, "DummyClassifier", "DummyRegressor")


def estimator_type(estimator: Any) -> str | None:
    """Whether it is a "classifier" or a "regressor", if it says."""
    last = final_step(estimator)[1]
    return last.__sklearn_tags__().estimator_type if hasattr(last, "__sklearn_tags__") else None


def counts_neighbours(step: Any) -> bool:
    """Whether it predicts from its `n_neighbors` nearest training rows."""
    return type(step).__name__.startswith("KNeighbors")


def selects_by_name(estimator: Any) -> bool:
    """Whether any part might look at column names. A plain array is much quicker for the rest."""
    if not is_pipeline(estimator) and (
        library_of(estimator) != "sklearn" or is_sklearn(estimator, *_NAME_READERS)
    ):
        return True
    return any(map(selects_by_name, inner_estimators(estimator)))


def is_random(estimator: Any) -> bool:
    """Whether a seed for its unseeded parts can change its fit."""
    return any(map(_draws, [estimator, *settings_of(estimator).values()]))


def _draws(part: Any) -> bool:
    if getattr(part, "random_state", 0) is not None:
        return False
    # Linear models and baselines have a seed that they seldom use.
    methods = [getattr(part, name) for name in _METHOD_SETTINGS if hasattr(part, name)]
    if methods and module_of(part) in ("sklearn.linear_model", "sklearn.dummy"):
        return any(method in _RANDOM_METHODS for method in methods)
    return True


def has_equation(estimator: Any) -> bool:
    return module_of(final_step(estimator)[1]) == "sklearn.linear_model"


def link_of(estimator: Any) -> str | None:
    """A generalised linear model's link; None where the linear part is itself the prediction or decision."""
    last = final_step(estimator)[1]
    if is_sklearn(last, "TweedieRegressor"):
        return "log" if last.link == "log" or (last.link == "auto" and last.power > 0) else None
    if is_sklearn(last, "PoissonRegressor", "GammaRegressor"):
        return "log"
    return "logit" if is_sklearn(last, "LogisticRegression", "LogisticRegressionCV") else None


def is_scaler(step: Any) -> bool:
    return is_sklearn(step, "StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")


def is_forest(estimator: Any) -> bool:
    forests = ("RandomForestClassifier", "RandomForestRegressor", "ExtraTreesClassifier")
    return is_sklearn(estimator, *forests, "ExtraTreesRegressor")


def weight_key(estimator: Any) -> str | None:
    """The argument of `fit` that takes weights to the final estimator, if there is one."""
    path, last = final_step(estimator)
    if "sample_weight" in _arguments(last, "fit"):
        return f"{path}sample_weight"
    if type(last).__name__ in ("TransformedTargetRegressor", "GridSearchCV", "RandomizedSearchCV"):
        inner = last.regressor if hasattr(last, "regressor") else last.estimator
        key = "sample_weight" if inner is None else weight_key(inner)
        return key and path + key
    return None


def _arguments(estimator: Any, method: str) -> dict[str, Parameter]:
    return dict(signature(getattr(estimator, method)).parameters) if hasattr(estimator, method) else {}


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What an estimator is, as far as running and comparing it go."""

    family: str
    by_name: bool  # whether it might select columns by name
    weights: bool  # whether it can be fitted with them
    probabilities: bool

    @classmethod
    def of(cls, estimator: Any) -> "Traits":
        return cls(
            family=family_of(estimator),
            by_name=selects_by_name(estimator),
            weights=weight_key(estimator) is not None,
            probabilities=hasattr(final_step(estimator)[1], "predict_proba"),
        )
