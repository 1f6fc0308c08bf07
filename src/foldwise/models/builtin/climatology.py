"""`climatology`: each series' mean so far, in the season that is forecast."""

from foldwise.core.derived.past_terms import CLIMATOLOGY
from foldwise.models.builtin.definition import BuiltIn, Words
from foldwise.models.builtin.parts.forecasting import check_horizon, null_estimator

BUILT_IN = BuiltIn(
    words=Words("climatology of earlier values"),
    estimator=null_estimator,
    pipeline=lambda estimator, inputs: estimator,
    reads_predictors=False,
    past_terms=(CLIMATOLOGY,),
    check=check_horizon,
)
