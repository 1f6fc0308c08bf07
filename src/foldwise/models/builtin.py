"""The built-in models: their estimators, and which grids they try."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any, Literal

from foldwise.core.data import Data, Task
from foldwise.core.errors import InputError, unknown
from foldwise.core.limits import KRIGED_ROWS
from foldwise.models import default_grids as grids
from foldwise.models.default_grids import Size, Values, steps
from foldwise.models.release import ignores_l1_ratio
from foldwise.tables.roles.target import other_task

Beyond = Callable[[Any, bool, Size], list[Any]]  # from a grid's last value, whether that is its largest


@dataclass(frozen=True)
class BuiltIn:
    make: Callable[[bool], Any]  # given whether the task is classification
    grid: Callable[[Size], Values] = lambda size: {}
    aliases: Mapping[str, str] = field(default_factory=dict)  # short grid keys
    only: Task | None = None
    trees: Literal["forest", "boosting", "lightgbm"] | None = None
    beyond: Mapping[str, Beyond] = field(default_factory=dict)  # for the keys whose grid may be widened
    worthwhile: float = 0.005  # the share of the loss that the grid's last step must gain to be widened
    floored: bool = False  # whether its predictions of counts are kept above 0


_ALPHA = {"alpha": grids.further_penalties}


def _baseline(classify: bool) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    return DummyClassifier(strategy="prior") if classify else DummyRegressor()


def _linear(name: str, **settings: Any) -> Callable[[bool], Any]:
    def make(classify: bool) -> Any:
        from sklearn import linear_model

        return getattr(linear_model, name)(**settings)

    return make


def _least_squares(classify: bool) -> Any:
    from foldwise.models.least_squares import least_squares

    return least_squares()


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


def _lightgbm(classify: bool) -> Any:
    if reason := why_no_lightgbm():
        raise InputError(
            f"The model 'lightgbm' can't be used, so name 'boosting' instead, or mend it: {reason}"
        )
    from lightgbm import LGBMClassifier, LGBMRegressor

    # At one thread its sums have one order, and splits can run side by side instead.
    return (LGBMClassifier if classify else LGBMRegressor)(
        num_leaves=10,
        learning_rate=0.15,
        colsample_bytree=0.7,
        subsample=0.7,
        subsample_freq=1,
        min_child_samples=5,
        reg_lambda=0.3,
        min_data_in_bin=6,
        max_cat_to_onehot=8,
        min_data_per_group=10,
        cat_smooth=5,
        force_col_wise=True,
        n_jobs=1,
        verbose=-1,
    )


@cache
def why_no_lightgbm() -> str | None:
    """Its wheel needs the system's OpenMP library."""
    try:
        import_module("lightgbm")
    except OSError:
        return "its library can't load. Install OpenMP: `brew install libomp`, or `apt install libgomp1`."
    except ImportError:
        return "it is not installed. Run `pip install lightgbm`."
    return None


def _kernel(classify: bool) -> Any:
    from foldwise.models.kernel import KernelClassifier, KernelRegressor

    return KernelClassifier() if classify else KernelRegressor()


def _maxent(classify: bool) -> Any:
    from foldwise.models.maxent import MaxEnt

    return MaxEnt()


def _kriging(classify: bool) -> Any:
    from foldwise.models.kriging import Kriging

    return Kriging()


@cache
def forest_estimator(balance: bool) -> Any:
    """Shared like `gam_estimator`'s."""
    from foldwise.models.balanced_forest import BalancedForest

    return BalancedForest() if balance else _forest(True)


def _pls(classify: bool) -> Any:
    from foldwise.models.pls import PLSClassifier, PLSRegressor

    return PLSClassifier() if classify else PLSRegressor()


def _gam(classify: bool) -> Any:
    return _linear("LogisticRegression", **_NEWTON)(True) if classify else gam_estimator("squared_error")


@cache
def gam_estimator(loss: str) -> Any:
    """One object for each loss, never fitted, so that candidates can tell that they share it."""
    from foldwise.models.penalised import LognormalRidge

    losses = {
        "squared_error": _linear("Ridge")(False),
        "poisson": _linear("PoissonRegressor", **_NEWTON)(False),
        "lognormal": LognormalRidge(),
    }
    if loss not in losses:
        raise unknown("loss of 'gam' called", str(loss), losses)
    return losses[loss]


_NEWTON = {"solver": "newton-cholesky", "tol": 1e-9, "max_iter": 200}

BUILT_INS = {
    "baseline": BuiltIn(_baseline),
    "linear": BuiltIn(_least_squares, only="regression"),
    "ridge": BuiltIn(
        _linear("Ridge"),
        lambda size: {"alpha": steps(0.01, 10 * size.rows)},
        only="regression",
        beyond=_ALPHA,
    ),
    "lasso": BuiltIn(
        _linear("Lasso", tol=1e-8, max_iter=100_000),
        lambda size: {"alpha": steps(size.spread / 1_000, size.spread)},
        beyond=_ALPHA,
        only="regression",
    ),
    "logistic": BuiltIn(
        _linear("LogisticRegression", **_NEWTON),
        grids.logistic,
        beyond={"C": grids.further_penalties},
        only="classification",
    ),
    "poisson": BuiltIn(
        _linear("PoissonRegressor", **_NEWTON),
        lambda size: {"alpha": steps(size.level / 10_000, size.level)},
        beyond=_ALPHA,
        only="regression",
    ),
    "pls": BuiltIn(
        _pls, grids.pls, {"components": "n_components"}, beyond={"components": grids.more_components}
    ),
    "knn": BuiltIn(_knn, grids.knn, {"k": "n_neighbors"}, beyond={"k": grids.more_neighbours}),
    "gam": BuiltIn(
        _gam,
        grids.gam,
        {"knots": "n_knots"},
        beyond=dict.fromkeys(("alpha", "C"), grids.one_further_penalty),
        floored=True,
    ),
    "kernel": BuiltIn(
        _kernel,
        lambda size: {"alpha": [0.001, 0.01, 0.1, 1.0]},
        beyond={"alpha": grids.one_further_penalty},
        worthwhile=0.02,
        floored=True,
    ),
    "kriging": BuiltIn(
        _kriging,
        grids.kriging,
        only="regression",
        beyond={"nugget": grids.one_further_penalty, "range": grids.further_range},
        worthwhile=0.01,
        floored=True,
    ),
    "maxent": BuiltIn(_maxent, only="classification"),
    "lightgbm": BuiltIn(
        _lightgbm,
        grids.lightgbm,
        {
            "trees": "n_estimators",
            "leaves": "num_leaves",
            "leaf": "min_child_samples",
            "rate": "learning_rate",
            "loss": "objective",
        },
        beyond={"trees": grids.more_trees},
        worthwhile=0.03,
        trees="lightgbm",
        floored=True,
    ),
    "forest": BuiltIn(
        _forest,
        grids.forest,
        {"trees": "n_estimators", "leaf": "min_samples_leaf"},
        beyond={"leaf": grids.further_leaves},
        trees="forest",
    ),
    "boosting": BuiltIn(
        _boosting,
        grids.boosting,
        {
            "trees": "max_iter",
            "leaves": "max_leaf_nodes",
            "leaf": "min_samples_leaf",
            "rate": "learning_rate",
        },
        beyond={"trees": grids.more_trees},
        trees="boosting",
        worthwhile=0.01,
    ),
}


def built_in(name: str, data: Data) -> BuiltIn:
    if name not in BUILT_INS:
        raise unknown("built-in model", name, [*BUILT_INS, "blend"])
    entry = BUILT_INS[name]
    if entry.only not in (None, data.task):
        instead = "logistic" if data.classes else "ridge"
        if name == "lasso":
            instead += ":l1_ratio=1,solver=saga,tol=0.0001,max_iter=5000"
        raise InputError(
            f"The {name!r} model is for {entry.only}, but the task is {data.task}; "
            f"use {instead!r}{other_task(data)}."
        )
    if name == "maxent" and len(data.classes) != 2:
        raise InputError(
            f"MaxEnt is for presences and background, but {data.target!r} has {len(data.classes)} classes; "
            "model one species at a time."
        )
    if name == "kriging":
        KRIGED_ROWS.check(len(data), subject="The table")
    return entry


def as_settings(name: Any, params: dict[str, Any], data: Data) -> dict[str, Any]:
    """An additive model's loss is its last step, and so is a forest's balance."""
    logistic = name == "logistic" or (name == "gam" and data.classes)
    given = {key.removeprefix("model__"): value for key, value in params.items()}
    if logistic and given.get("l1_ratio") and "penalty" not in given and ignores_l1_ratio():
        return {**params, "penalty": "elasticnet"}
    if name == "forest" and "balance" in params:
        if not data.classes or not isinstance(params["balance"], bool):
            raise InputError(
                "balance is true or false, and is for a forest of classes; correct or remove it."
            )
        swapped, step = "balance", forest_estimator(params["balance"])
    elif name == "gam" and "loss" in params and not data.classes:
        swapped, step = "loss", gam_estimator(params["loss"])
    else:
        return params
    return dict(("model", step) if key == swapped else (key, each) for key, each in params.items())
