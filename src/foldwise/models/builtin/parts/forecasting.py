"""What the models that only forecast share."""

from typing import Any

from foldwise.core.data import Data
from foldwise.core.errors import InputError


def check_horizon(data: Data) -> None:
    if data.past_terms is None:
        raise InputError(
            "persistence, climatology and autoregression forecast a series from its own past; name its "
            "time with time= (--time), and how many steps to look ahead with horizon= (--horizon)."
        )


def null_estimator(data: Data) -> Any:
    """The estimator of a null model, whose one column is its forecast."""
    from foldwise.models.builtin.parts.given_forecast import GivenProbability, GivenValue

    return GivenProbability() if data.classes else GivenValue()
