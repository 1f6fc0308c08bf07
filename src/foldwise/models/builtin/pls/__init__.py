"""`pls`: partial least squares, for many correlated predictors such as spectra."""

from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import BuiltIn, Paper, Size, Values, Words
from foldwise.models.builtin.parts.preprocessing import standard_pipeline
from foldwise.models.builtin.parts.suitability import count_numbers, roles_to_try
from foldwise.models.model import Model

_COMPONENTS = (*range(1, 11), 12, 15, 20)


def _estimator(data: Data) -> Any:
    from foldwise.models.builtin.pls.estimator import PLSClassifier, PLSRegressor

    return PLSClassifier() if data.classes else PLSRegressor()


def _grid(stated: Values, size: Size) -> Values:
    most = max(1, min(size.dimensions, size.rows - 1))
    counts = [count for count in _COMPONENTS if count < most]
    if most <= _COMPONENTS[-1]:
        counts.append(most)
    return {"components": counts}


def _more_components(last: int, largest: bool, size: Size) -> list[int]:
    most = min(size.dimensions, size.rows - 1)
    return sorted({min(round(last * factor), most) for factor in (1.25, 1.5, 2)} - {last}) if largest else []


def _as_default(data: Data) -> dict[str, Model]:
    if count_numbers(data) > max(50, len(data) / 10) and len(data.classes) <= 2:
        return {"pls": Model("pls", grid=roles_to_try(data, quick=True, most_groups=len(data.features)))}
    return {}


BUILT_IN = BuiltIn(
    words=Words(
        "partial least squares",
        Paper(
            "Wold et al. 2001",
            "Wold, S., Sjöström, M. and Eriksson, L. (2001). PLS-regression: a basic tool of chemometrics. "
            "Chemometrics and Intelligent Laboratory Systems 58, 109–130.",
        ),
        settings={"components": "{} components", "components=1": "1 component"},
    ),
    estimator=_estimator,
    pipeline=standard_pipeline,
    aliases={"components": "n_components"},
    grid=_grid,
    beyond={"components": _more_components},
    as_default=_as_default,
)
