"""`kernel`: kernel ridge regression, for smooth responses and interactions in small tables."""

from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import BuiltIn, Words
from foldwise.models.builtin.parts.penalties import one_further_penalty
from foldwise.models.builtin.parts.preprocessing import standard_pipeline
from foldwise.models.builtin.parts.suitability import is_small, roles_to_try
from foldwise.models.model import Model

_MOST_GROUPS = 100  # it learns a length for each one's indicator


def _estimator(data: Data) -> Any:
    from foldwise.models.builtin.kernel.estimator import KernelClassifier, KernelRegressor

    return KernelClassifier() if data.classes else KernelRegressor()


def _as_default(data: Data) -> dict[str, Model]:
    if not is_small(data):
        return {}
    return {"kernel": Model("kernel", grid=roles_to_try(data, quick=False, most_groups=_MOST_GROUPS))}


BUILT_IN = BuiltIn(
    words=Words("kernel ridge regression"),
    estimator=_estimator,
    pipeline=standard_pipeline,
    floored=True,
    grid=lambda stated, size: {"alpha": [0.001, 0.01, 0.1, 1.0]},
    beyond={"alpha": one_further_penalty},
    worthwhile=0.02,
    as_default=_as_default,
)
