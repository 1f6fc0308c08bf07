"""Recognising an estimator's class by module and name, so that asking never imports its library."""

from functools import lru_cache
from typing import Any

from foldwise.models.estimators.own import OwnEstimator

HISTOGRAM_BOOSTING = ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor")
_FORESTS = ("RandomForestClassifier", "RandomForestRegressor", "ExtraTreesClassifier", "ExtraTreesRegressor")


def module_of(estimator: Any) -> str:
    """The public module of an estimator or its class, as in "sklearn.ensemble"."""
    return ".".join(_class_of(estimator).__module__.split(".")[:2])


def library_of(estimator: Any) -> str:
    return _class_of(estimator).__module__.partition(".")[0]


def is_sklearn(estimator: Any, *names: str) -> bool:
    """Whether an estimator or class is exactly one of scikit-learn's with these names."""
    return _class_of(estimator).__name__ in names and library_of(estimator) == "sklearn"


def extends(estimator: Any, *names: str) -> bool:
    """Whether an estimator's class is, or extends, one of scikit-learn's with these names."""
    return not _lineage(estimator.__class__)[0].isdisjoint(names)


def comes_from(estimator: Any, *libraries: str) -> bool:
    """Whether an estimator's class, or any that it extends, is of one of the libraries."""
    return not _lineage(estimator.__class__)[1].isdisjoint(libraries)


@lru_cache(maxsize=256)
def _lineage(kind: Any) -> tuple[frozenset[str], frozenset[str]]:
    """The names of scikit-learn's classes among a class and its bases, and the libraries of them all."""
    names = frozenset(base.__name__ for base in kind.__mro__ if library_of(base) == "sklearn")
    return names, frozenset(map(library_of, kind.__mro__))


def _class_of(estimator: Any) -> type[Any]:
    return estimator if isinstance(estimator, type) else type(estimator)


def is_constant(estimator: Any) -> bool:
    """Whether an estimator is one of scikit-learn's dummies, which read no predictors."""
    return is_sklearn(estimator, "DummyClassifier", "DummyRegressor")


def is_least_squares(estimator: Any) -> bool:
    if isinstance(estimator, OwnEstimator):
        return extends(estimator, "LinearRegression")
    return is_sklearn(estimator, "LinearRegression")


def is_forest(estimator: Any) -> bool:
    return is_sklearn(estimator, *_FORESTS)


def is_lightgbm(estimator: Any) -> bool:
    return library_of(estimator) == "lightgbm"


def is_booster(part: Any) -> bool:
    return comes_from(part, "lightgbm", "xgboost")


def is_boosting(estimator: Any) -> bool:
    return is_sklearn(
        estimator, "GradientBoostingClassifier", "GradientBoostingRegressor", *HISTOGRAM_BOOSTING
    )


def counts_neighbours(step: Any) -> bool:
    """Whether a step predicts from its `n_neighbors` nearest training rows."""
    return extends(step, "KNeighborsClassifier", "KNeighborsRegressor")


def is_scaler(step: Any) -> bool:
    return is_sklearn(step, "StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")
