"""The usual pipeline: an estimator behind imputing, scaling and encoding."""

from collections.abc import Sequence
from typing import Any

from foldwise.models.builtin.definition import Inputs


def standard_pipeline(
    estimator: Any, inputs: Inputs, *, sparse: bool = False, further_steps: Sequence[tuple[str, Any]] = ()
) -> Any:
    """Numbers are imputed, scaled and then given to `further_steps`. Each level becomes an indicator."""
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

    numeric = [("impute", SimpleImputer(keep_empty_features=True))]
    if inputs.powers:
        if inputs.scale and not inputs.format_1:  # the powers of a year are nearly the same column
            numeric.append(("centre", StandardScaler(with_std=False)))
        numeric.append(("powers", PolynomialFeatures(1, include_bias=False)))
    if inputs.scale:
        numeric.append(("scale", StandardScaler()))
    numeric += further_steps
    categories = list(inputs.categories)
    if not categories:
        return Pipeline([*numeric, ("model", estimator)])

    from sklearn.compose import ColumnTransformer

    # Indicators are left unscaled: standardising would put a rare category far from every other row.
    numbers = sorted(set(range(len(inputs.columns))) - set(categories))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=sparse)
    prepare = ColumnTransformer(
        [("numbers", Pipeline(numeric), numbers), ("categories", encoder, categories)],
        **({"sparse_threshold": 1.0} if sparse else {}),
    )
    return Pipeline([("prepare", prepare), ("model", estimator)])


def with_last_step(params: dict[str, Any], key: str, estimator: Any) -> dict[str, Any]:
    """Grid values in which `key` gives way, in the same place, to another last step for the pipeline."""
    return dict(("model", estimator) if name == key else (name, value) for name, value in params.items())
