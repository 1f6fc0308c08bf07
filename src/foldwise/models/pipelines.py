"""A built-in model's estimator behind its imputing, scaling and encoding."""

from collections.abc import Sequence
from typing import Any

import numpy as np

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
    from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, PolynomialFeatures, StandardScaler

    entry = built_in(name, data)
    estimator = entry.make(bool(data.classes))
    if name == "baseline":
        return estimator
    numeric = [("impute", SimpleImputer(keep_empty_features=True))]
    if powers and any_units and scale:  # the powers of a year are nearly the same column
        numeric.append(("centre", StandardScaler(with_std=False)))
    if powers:
        numeric.append(("powers", PolynomialFeatures(1, include_bias=False)))
    if scale and (any_units or not entry.trees):
        numeric.append(("scale", StandardScaler()))
    if any_units and entry.trees:  # so that a value midway between two others falls alike in any units
        numeric.append(("round", FunctionTransformer(np.float32)))
    categories = [position for position, feature in enumerate(features) if feature in data.levels]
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
