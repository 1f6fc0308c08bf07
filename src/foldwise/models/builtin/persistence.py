"""`persistence`: each series' last value."""

from foldwise.core.derived.past_terms import LAST
from foldwise.models.builtin.definition import BuiltIn, Words
from foldwise.models.builtin.parts.forecasting import check_horizon, null_estimator

BUILT_IN = BuiltIn(
    words=Words("persistence of the last value"),
    estimator=null_estimator,
    pipeline=lambda estimator, inputs: estimator,
    reads_predictors=False,
    past_terms=(LAST,),
    check=check_horizon,
)
