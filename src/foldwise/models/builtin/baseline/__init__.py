"""`baseline`: the mean or the class shares, from no predictors. For the same groups, each has its own."""

from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import BuiltIn, Words
from foldwise.models.forecasters import NULLS
from foldwise.models.model import Model


def _estimator(data: Data) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    if data.group_term is not None:
        from foldwise.models.builtin.baseline.estimator import GroupMeans, GroupShares

        return GroupShares() if data.classes else GroupMeans()
    return DummyClassifier(strategy="prior") if data.classes else DummyRegressor()


BUILT_IN = BuiltIn(
    words=Words("baseline without predictors", article="a"),
    estimator=_estimator,
    pipeline=lambda estimator, inputs: estimator,
    roles=lambda data: () if data.group_term is None else ("groups",),
    reads_predictors=False,
    in_forecast=NULLS,
    as_default=lambda data: {"baseline": Model("baseline")},
)
