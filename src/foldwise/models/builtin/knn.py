"""`knn`: nearest neighbours."""

from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import BuiltIn, Size, Values, Words
from foldwise.models.builtin.parts.preprocessing import standard_pipeline
from foldwise.models.builtin.parts.suitability import encoded_width, is_small, roles_to_try
from foldwise.models.model import Model

_MOST_ROWS = 100_000
_MOST_COLUMNS = 10


def _estimator(data: Data) -> Any:
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    return KNeighborsClassifier() if data.classes else KNeighborsRegressor()


def _grid(stated: Values, size: Size) -> Values:
    counts = range(1, 51) if size.rows <= 2_000 else (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)
    return {"k": [k for k in counts if k <= max(1, size.rows // 2)]}


def _more_neighbours(last: int, largest: bool, size: Size) -> list[int]:
    counts = (round(last * factor) for factor in (1.2, 1.5, 2, 3))
    return sorted({min(k, size.rows) for k in counts} - {last}) if largest else []


def _as_default(data: Data) -> dict[str, Model]:
    """Nearest neighbours stand in for the kernel on a larger table, where their search is quick."""
    if is_small(data) or len(data) > _MOST_ROWS or encoded_width(data) > _MOST_COLUMNS:
        return {}
    roles = roles_to_try(data, quick=False, most_groups=_MOST_COLUMNS - encoded_width(data))
    return {"knn": Model("knn", grid={**roles, "weights": ["distance"]})}


BUILT_IN = BuiltIn(
    words=Words("k-nearest neighbours", settings={"k": "k = {}", "weights": "{} weights"}),
    estimator=_estimator,
    pipeline=standard_pipeline,
    aliases={"k": "n_neighbors"},
    grid=_grid,
    beyond={"k": _more_neighbours},
    as_default=_as_default,
)
