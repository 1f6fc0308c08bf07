"""`logkriging`: kriging of a positive target's logarithm, which predicts the target's mean."""

from dataclasses import replace
from typing import Any

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.models.builtin import kriging


def _estimator(data: Data) -> Any:
    from foldwise.models.builtin.kriging.estimator import LognormalKriging

    return LognormalKriging(lonlat=data.lonlat)


def _check(data: Data) -> None:
    kriging.BUILT_IN.check(data)
    if data.y.min() <= 0:
        raise InputError(
            f"The 'logkriging' model needs a target above 0, but {data.target!r} goes down to "
            f"{data.y.min():g}; use 'kriging'."
        )


BUILT_IN = replace(
    kriging.BUILT_IN,
    words=replace(kriging.BUILT_IN.words, name="lognormal kriging with an exponential covariance"),
    estimator=_estimator,
    check=_check,
    as_default=lambda data: {},  # `kriging` offers it
    for_table=lambda model, data: model,
)
