"""A built-in model's estimator behind its imputing, scaling and encoding."""

from collections.abc import Sequence
from typing import Any

from foldwise.core.data import Data
from foldwise.models.background import balance
from foldwise.models.builtin import built_in

_MOST_DENSE_LEVELS, _MOST_GRAM_COLUMNS = 100, 5_000
_MOST_DENSE_WORK = 2e8  # rows x indicators²; dense ridge shares more of its work among splits
_MOST_CLASSES, _MOST_CLASS_COEFFICIENTS, _MOST_COEFFICIENTS = 8, 200, 1_000  # for whole Hessians to be quick


def pipeline(
    name: str, data: Data, features: Sequence[str], *, scale: bool, powers: bool, any_units: bool
) -> Any:
    """The named model behind its imputing, scaling and encoding, for the given columns of `data.X`.

    Without `any_units` it is as format 1 stored it: powers and trees take the predictors as they come.
    """
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

    entry = built_in(name, data)
    estimator = entry.make(bool(data.classes))
    if name == "baseline":
        return estimator
    categories = [position for position, feature in enumerate(features) if feature in data.levels]
    if data.kind.balances_classes:
        balance(name, estimator, data)
    if name in ("maxent", "kriging"):  # they make their own terms
        told = {"presence": data.positive} if name == "maxent" else {"lonlat": data.lonlat}
        return estimator.set_params(categories=tuple(categories), **told)
    if entry.trees and any_units and not powers:
        return _for_trees(estimator, entry.trees, tuple(categories))
    sparse = False
    if any_units:
        estimator, sparse = _for_size(name, estimator, data, features)
    numeric = [("impute", SimpleImputer(keep_empty_features=True))]
    if powers and any_units and scale:  # the powers of a year are nearly the same column
        numeric.append(("centre", StandardScaler(with_std=False)))
    if powers:
        numeric.append(("powers", PolynomialFeatures(1, include_bias=False)))
    if scale and (any_units or not entry.trees):
        numeric.append(("scale", StandardScaler()))
    if name == "gam":
        from foldwise.models.splines import Splines

        numeric.append(("splines", Splines()))
    if not categories:
        return Pipeline([*numeric, ("model", estimator)])

    from sklearn.compose import ColumnTransformer

    # Indicators are left unscaled: standardising would put a rare category far from every other row.
    numbers = sorted(set(range(len(features))) - set(categories))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=sparse)
    prepare = ColumnTransformer(
        [("numbers", Pipeline(numeric), numbers), ("categories", encoder, categories)],
        **({"sparse_threshold": 1.0} if sparse else {}),
    )
    return Pipeline([("prepare", prepare), ("model", estimator)])


def _for_size(name: str, estimator: Any, data: Data, features: Sequence[str]) -> tuple[Any, bool]:
    """The same linear model with a solver that suits the table, and whether its indicators are sparse."""
    levels = [len(data.levels[feature]) for feature in features if feature in data.levels]
    numbers, indicators = len(features) - len(levels), sum(levels)
    width, lines = numbers + indicators, max(1, len(data.classes) - 1)
    sparse, wide = indicators > max(_MOST_DENSE_LEVELS, numbers), width > max(64, len(data) / 2)
    sparse &= name != "ridge" or len(data) * indicators**2 > _MOST_DENSE_WORK
    many = width * lines > (_MOST_CLASS_COEFFICIENTS if lines > 1 else _MOST_COEFFICIENTS)
    large = {
        "ridge": sparse,
        "lasso": width <= _MOST_GRAM_COLUMNS if sparse else wide,
        "poisson": sparse or wide or many,
        "logistic": sparse or wide or many or len(data.classes) > _MOST_CLASSES,
    }
    if large.get(name):
        from foldwise.models.large_linear import BY_NAME

        estimator = BY_NAME[name](**estimator.get_params())
    return estimator, sparse and name in large


def _for_trees(estimator: Any, kind: str, categories: tuple[int, ...]) -> Any:
    from sklearn.pipeline import Pipeline

    from foldwise.models.tree_columns import TreeColumns

    most_levels = None
    if categories and kind == "boosting":
        most_levels = estimator.set_params(categorical_features=list(categories)).max_bins
    elif categories and kind == "lightgbm":
        estimator.set_params(categorical_column=categories)
    columns = TreeColumns(categories, native=kind != "forest", most_levels=most_levels)
    return Pipeline([("prepare", columns), ("model", estimator)])
