"""A built-in model's estimator behind its imputing, scaling and encoding."""

from collections.abc import Sequence
from typing import Any

from foldwise.data import Data
from foldwise.models.builtin import built_in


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
    if entry.trees and any_units and not powers:
        return _for_trees(estimator, entry.trees, tuple(categories))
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
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    prepare = ColumnTransformer(
        [("numbers", Pipeline(numeric), numbers), ("categories", encoder, categories)]
    )
    return Pipeline([("prepare", prepare), ("model", estimator)])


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
