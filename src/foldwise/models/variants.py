"""Finds the settings that a grid's keys mean, in an estimator whose steps the grid may swap."""

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from foldwise.errors import unknown
from foldwise.models import estimators, fitting


class Variant:
    """An estimator with those of a candidate's settings that can change what it is: all but the numbers."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.traits = estimators.Traits.of(estimator)
        self.estimator_type = estimators.estimator_type(estimator)
        self.final_path = estimators.final_step(estimator)[0]
        self.settings = estimators.settings_of(estimator)
        self.bare = {key.rpartition("__")[2]: value for key, value in self.settings.items()}


class Variants:
    """The variants of one model's estimator, each examined once however many candidates share it."""

    def __init__(self, model: str, template: Any, aliases: Mapping[str, str]) -> None:
        self._model, self.template, self._aliases = model, template, aliases
        self._known = {settings_key({}): Variant(template)}

    def resolve(self, params: Mapping[str, Any]) -> tuple[dict[str, Any], Variant]:
        """`params` under scikit-learn's keys, and the variant that they make."""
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
        earlier = [each for each in known if each.endswith(f"__{key}")]
        if len(earlier) == 1:
            return earlier[0]
        options = [*self._aliases, *(each.removeprefix(path) for each in known if each.startswith(path))]
        raise unknown(
            f"setting of {self._model!r} called", key, earlier or (known if "__" in key else options)
        )


def _is_step(value: Any) -> bool:
    """An estimator, or a pipeline's list of named ones."""
    return any(map(_is_step, value)) if isinstance(value, list | tuple) else hasattr(value, "fit")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def settings_key(params: Mapping[str, Any]) -> Hashable:
    """Equal only for settings that are surely the same: plain values by value, and others by address."""

    def of(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(of, value))
        return (type(value), value) if isinstance(value, str | int | float | np.number) else id(value)

    return frozenset((key, of(value)) for key, value in params.items())
