"""`maxent`: MaxEnt, for presences and background."""

from dataclasses import replace
from typing import Any

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.models.builtin.definition import Balancing, BuiltIn, Inputs, Paper, Words
from foldwise.models.builtin.parts.suitability import count_numbers
from foldwise.models.model import Model

_MOST_NUMBERS = 100  # it has a term for each pair


def _estimator(data: Data) -> Any:
    from foldwise.models.builtin.maxent.estimator import MaxEnt

    return MaxEnt(presence=data.positive)


def _pipeline(estimator: Any, inputs: Inputs) -> Any:
    """MaxEnt makes its own terms, so it has no earlier steps."""
    return estimator.set_params(categories=inputs.categories)


def _check(data: Data) -> None:
    if len(data.classes) != 2:
        raise InputError(
            f"MaxEnt is for presences and background, but {data.target!r} has {len(data.classes)} classes; "
            "model one species at a time."
        )


def _note(data: Data) -> str | None:
    if not (data.classes and data.kind.all_observed):
        return None
    return (
        "maxent takes the negative class as background, and gives a suitability, not a probability; if it is "
        "background, set presence_background=True (--presence-background)."
    )


def _for_blend(model: Model, data: Data) -> Model:
    """MaxEnt as a member of a blend. Unless told otherwise, it predicts on the other members' scale."""
    if not data.kind.balances_classes:
        return model
    return replace(model, grid=[{"output": ["balanced"], **grid} for grid in model.grids])


BUILT_IN = BuiltIn(
    words=Words(
        "MaxEnt",
        Paper(
            "Phillips et al. 2017",
            "Phillips, S. J., Anderson, R. P., Dudík, M., Schapire, R. E. and Blair, M. E. (2017). Opening "
            "the black box: an open-source release of Maxent. Ecography 40, 887–893.",
        ),
        settings={
            "multiplier": "a penalty multiplier of {}",
            "classes": "the feature classes {}",
            "output": "{} output",
        },
    ),
    estimator=_estimator,
    pipeline=_pipeline,
    balancing=Balancing(holds_for=lambda params: params.get("output") == "balanced"),
    task="classification",
    check=_check,
    note=_note,
    as_default=lambda data: {"maxent": Model("maxent")} if count_numbers(data) <= _MOST_NUMBERS else {},
    for_blend=_for_blend,
)
