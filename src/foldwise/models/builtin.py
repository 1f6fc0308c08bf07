"""The built-in models: scikit-learn pipelines, with grids that suit the size of the data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import ceil, floor, log10
from typing import Any

import numpy as np

from foldwise.data import Data, Task
from foldwise.errors import InputError, unknown
from foldwise.tables.target import other_task

FOREST_MOST_ROWS = 2_000  # beyond this, boosting is the default ensemble: many times quicker, and as good
KNN_MOST_ROWS = 100_000  # beyond this, the search would take most of a default run


@dataclass(frozen=True)
class Size:
    """What a default grid may depend on."""

    rows: int  # in the smallest training set
    spread: float  # of the target as it is fitted
    level: float  # its mean


Beyond = Callable[[Any, bool, Size], list[Any]]  # from a grid's last value, whether that is its largest


@dataclass(frozen=True)
class BuiltIn:
    make: Callable[[bool], Any]  # given whether the task is classification
    grid: Callable[[Size], dict[str, list[Any]]] = lambda size: {}
    aliases: Mapping[str, str] = field(default_factory=dict)  # short grid keys
    only: Task | None = None
    trees: bool = False
    beyond: Mapping[str, Beyond] = field(default_factory=dict)  # for the keys whose grid may be widened


def _steps(low: float, high: float) -> list[float]:
    """1, 3, 10, 30, ... from about `low` to about `high`."""
    powers = range(floor(log10(low)), ceil(log10(high)))
    return [float(f"{lead}e{power}") for power in powers for lead in (1, 3)] + [float(f"1e{powers.stop}")]


def _neighbour_counts(size: Size) -> dict[str, list[Any]]:
    counts = range(1, 51) if size.rows <= 2_000 else (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)
    return {"k": [k for k in counts if k <= max(1, size.rows // 2)]}


def _further_penalties(last: float, largest: bool, size: Size) -> list[float]:
    return _steps(last, last * 100)[1:] if largest else _steps(last / 100, last)[:-1]


def _more_neighbours(last: int, largest: bool, size: Size) -> list[int]:
    counts = (round(last * factor) for factor in (1.2, 1.5, 2, 3))
    return sorted({min(k, size.rows) for k in counts} - {last}) if largest else []


def _further_leaves(last: int, largest: bool, size: Size) -> list[int]:
    return [last * 3] if largest else [1] * (last > 1)


def _more_trees(last: int, largest: bool, size: Size) -> list[int]:
    return [last * 2, last * 3] if largest else []


_ALPHA = {"alpha": _further_penalties}


def _baseline(classify: bool) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    return DummyClassifier(strategy="prior") if classify else DummyRegressor()


def _linear(name: str, **settings: Any) -> Callable[[bool], Any]:
    def make(classify: bool) -> Any:
        from sklearn import linear_model

        return getattr(linear_model, name)(**settings)

    return make


def _knn(classify: bool) -> Any:
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    return KNeighborsClassifier() if classify else KNeighborsRegressor()


def _forest(classify: bool) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    return RandomForestClassifier() if classify else RandomForestRegressor(max_features=1 / 3)


def _boosting(classify: bool) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    # Early stopping would hold out random rows, ignoring groups; the folds choose the size instead.
    return (HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor)(
        early_stopping=False
    )


_NEWTON = {"solver": "newton-cholesky", "tol": 1e-9, "max_iter": 200}

BUILT_INS = {
    "baseline": BuiltIn(_baseline),
    "linear": BuiltIn(_linear("LinearRegression"), only="regression"),
    "ridge": BuiltIn(
        _linear("Ridge"),
        lambda size: {"alpha": _steps(0.01, 10 * size.rows)},
        only="regression",
        beyond=_ALPHA,
    ),
    "lasso": BuiltIn(
        _linear("Lasso", tol=1e-8, max_iter=100_000),
        lambda size: {"alpha": _steps(size.spread / 1_000, size.spread)},
        beyond=_ALPHA,
        only="regression",
    ),
    "logistic": BuiltIn(
        _linear("LogisticRegression", **_NEWTON),
        lambda size: {"C": _steps(0.001, 1_000)},
        beyond={"C": _further_penalties},
        only="classification",
    ),
    "poisson": BuiltIn(
        _linear("PoissonRegressor", **_NEWTON),
        lambda size: {"alpha": _steps(size.level / 10_000, size.level)},
        beyond=_ALPHA,
        only="regression",
    ),
    "knn": BuiltIn(_knn, _neighbour_counts, {"k": "n_neighbors"}, beyond={"k": _more_neighbours}),
    "forest": BuiltIn(
        _forest,
        lambda size: {"leaf": [2, 10] if size.rows >= 50 else [1, 3]},
        {"trees": "n_estimators", "leaf": "min_samples_leaf"},
        beyond={"leaf": _further_leaves},
        trees=True,
    ),
    "boosting": BuiltIn(
        _boosting,
        lambda size: {"trees": [10, 25, 50, 100, 200, 300], "leaf": [min(20, max(2, size.rows // 10))]},
        {"trees": "max_iter", "leaf": "min_samples_leaf", "rate": "learning_rate"},
        beyond={"trees": _more_trees},
        trees=True,
    ),
}


def built_in(name: str, data: Data) -> BuiltIn:
    if name not in BUILT_INS:
        raise unknown("built-in model", name, BUILT_INS)
    entry = BUILT_INS[name]
    if entry.only not in (None, data.task):
        instead = "logistic" if data.classes else "ridge"
        if name == "lasso":
            instead += ":l1_ratio=1,solver=saga,tol=0.0001,max_iter=5000"
        raise InputError(
            f"The {name!r} model is for {entry.only}, but the task is {data.task}; "
            f"use {instead!r}{other_task(data)}."
        )
    return entry


def default_models(data: Data) -> list[str]:
    """A baseline, a linear model, neighbours and a tree ensemble."""
    return [
        "baseline",
        "logistic" if data.classes else "ridge",
        *(["knn"] if len(data) <= KNN_MOST_ROWS else []),
        "forest" if len(data) <= FOREST_MOST_ROWS else "boosting",
    ]


def size_of(target: Any, smallest_training_set: int) -> Size:
    return Size(smallest_training_set, float(np.std(target)) or 1.0, abs(float(np.mean(target))) or 1.0)
