"""Finds the settings that a grid's keys mean, in an estimator whose steps the grid may swap."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.core.data import Data
from foldwise.core.errors import InputError, unknown
from foldwise.core.framing import Form
from foldwise.models import estimators
from foldwise.models.estimators import fitting
from foldwise.models.simplicity import flexibilities
from foldwise.tables.roles.target import other_task


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What candidates must share to be run in one batch."""

    family: str
    form: Form  # in which it is given the table
    weights: bool  # whether it can be fitted with them
    roles: frozenset[str]  # those of the table's that it reads
    roles_to_predict: frozenset[str]
    probabilities: bool
    numbers_classes: bool  # whether it takes classes only as 0, 1 and so on


class Variant:
    """An estimator with those of a candidate's settings that can change what it is: all but the numbers."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.final_path, self.final = estimators.final_step(estimator)
        self.settings = estimators.settings_of(estimator)

    @cached_property
    def flexibility(self) -> dict[str, float | None]:
        return flexibilities(self.final, self.settings)

    def traits(self, model: str, data: Data, form: Form) -> Traits:
        """The variant's traits on this table. Raises `InputError` if the model doesn't suit the table."""
        estimator = self.estimator
        kind = estimators.estimator_type(estimator)
        if kind == ("regressor" if data.classes else "classifier"):
            raise InputError(
                f"The model {model!r} is a {kind}, but the task for {data.target!r} is {data.task}; "
                f"use another model{other_task(data)}."
            )
        if estimators.cannot_be_reset(estimator):
            raise InputError(
                f"The model {model!r} is a fitted GAM, which would remember the held-out rows; "
                "give one that has not been fitted."
            )
        asked = estimators.roles_asked(estimator, ("fit", *fitting.PREDICTING))
        by_group = any(map(estimators.splits_by_group, estimators.parts(estimator)))
        wanted = asked | {"groups": True} if by_group else asked
        roles = frozenset(role for role in wanted if getattr(data, role) is not None)
        missing = [role for role, required in wanted.items() if required and role not in roles]
        if missing:
            raise InputError(
                f"The model {model!r} needs {missing[0]}, and the table has none; "
                f"name the column with {missing[0]}= (--{missing[0]})."
            )
        if roles and estimators.changes_rows(estimator):
            raise InputError(
                f"The model {model!r} resamples its rows, so their {min(roles)} can't be passed on; "
                "leave the sampler out, and weight the classes instead."
            )
        return Traits(
            family=estimators.family_of(estimator),
            form=form,
            weights=bool(estimators.weighted_parts(estimator)),
            roles=roles,
            roles_to_predict=roles.intersection(estimators.roles_asked(estimator, fitting.PREDICTING)),
            probabilities=hasattr(self.final, "predict_proba"),
            numbers_classes=estimators.numbers_classes(estimator),
        )


class Variants:
    """The variants of one model's estimator, each examined once however many candidates share it."""

    def __init__(self, model: str, template: Any, aliases: Mapping[str, str]) -> None:
        self._model = model
        self.template = template
        self._aliases = aliases
        self._plain = Variant(template)
        self._known = {settings_key({}): self._plain}

    def resolve(self, params: Mapping[str, Any]) -> tuple[dict[str, Any], Variant]:
        """`params` under scikit-learn's keys, and the variant that they make."""
        if all(map(_is_number, params.values())):
            return {self._full_key(key, self._plain): value for key, value in params.items()}, self._plain
        swaps: dict[str, Any] = {}
        keys = {}
        for key in sorted(params, key=lambda key: key.count("__")):  # outer steps before what they hold
            if _is_step(params[key]):
                keys[key] = self._full_key(key, self._variant(swaps))
                swaps[keys[key]] = params[key]
        swapped = self._variant(swaps)
        settings = {keys.get(key) or self._full_key(key, swapped): value for key, value in params.items()}
        words = {key: value for key, value in settings.items() if not _is_number(value)}
        return settings, self._variant(words)

    def _variant(self, settings: Mapping[str, Any]) -> Variant:
        key = settings_key(settings)
        if key not in self._known:
            self._known[key] = Variant(fitting.build(self.template, settings, None))
        return self._known[key]

    def _full_key(self, key: str, variant: Variant) -> str:
        path, known = variant.final_path, variant.settings
        for full in (path + self._aliases.get(key, key), key):
            if full in known:
                return full
        earlier = [known_key for known_key in known if known_key.endswith(f"__{self._aliases.get(key, key)}")]
        if len(earlier) == 1:
            return earlier[0]
        name = self._aliases.get(key, key).removeprefix(path)
        if "__" not in name and estimators.takes_unlisted(variant.final, name):
            return path + name
        options = [
            *self._aliases,
            *(known_key.removeprefix(path) for known_key in known if known_key.startswith(path)),
        ]
        raise unknown(
            f"setting of {self._model!r} called", key, earlier or (known if "__" in key else options)
        )


def _is_step(value: Any) -> bool:
    """Whether a value is an estimator, or a pipeline's list of named ones."""
    return any(map(_is_step, value)) if isinstance(value, list | tuple) else hasattr(value, "fit")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


def settings_key(params: Mapping[str, Any]) -> Hashable:
    """A key that is equal only for settings that are surely the same.

    Plain values count by value, others by address.
    """

    def of(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(of, value))
        return (type(value), value) if isinstance(value, str | int | float | np.number) else id(value)

    return frozenset((key, of(value)) for key, value in params.items())
