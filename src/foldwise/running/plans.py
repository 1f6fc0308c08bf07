"""Each candidate as preprocessing steps and a final estimator, found without a clone for each."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import starmap
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

# scikit-learn has no public way to check settings short of fitting.
from sklearn.utils._param_validation import make_constraint

from foldwise.arrays import Ints
from foldwise.models import fitting
from foldwise.models.variants import settings_key


@dataclass(frozen=True, eq=False)
class Step:
    """One transformer or estimator of a pipeline. The template is never fitted or changed."""

    path: str  # what its parameters' keys start with
    template: Any

    @property
    def kind(self) -> type[Any]:
        return type(self.template)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self.template.get_params(deep=False) if hasattr(self.template, "get_params") else {}

    @cached_property
    def invalid(self) -> set[str]:
        """The settings that scikit-learn would refuse; only for its own classes."""
        return {key for key, value in self.settings.items() if not self.accepts(key, value)}

    def accepts(self, key: str, value: Any) -> bool:
        kind: Any = self.kind
        allowed = _constraints(kind, key)
        return not allowed or any(each.is_satisfied_by(value) for each in allowed)


@cache
def _constraints(kind: Any, key: str) -> list[Any]:
    stated = kind._parameter_constraints.get(key, "no_validation")
    return [] if stated == "no_validation" else [make_constraint(each) for each in stated]


@dataclass(frozen=True, eq=False)
class Plan:
    """How to fit one candidate."""

    number: int  # its place in the grid
    prefix: tuple[Step, ...]  # the same object for all candidates with the same preprocessing
    final: Step
    own: Mapping[str, Any]  # settings of the final estimator that replace its template's
    columns: Ints | None

    @property
    def valid(self) -> bool:
        return self.final.invalid <= self.own.keys() and all(starmap(self.final.accepts, self.own.items()))

    @property
    def columns_key(self) -> Hashable:
        return None if self.columns is None else tuple(self.columns.tolist())

    def settings(self, seed: int | None) -> dict[str, Any]:
        """Every constructor argument of the final estimator."""
        settings = {**self.final.settings, **self.own}
        if seed is not None and settings.get("random_state", 0) is None:
            settings["random_state"] = fitting.derived_seed(seed, f"{self.final.path}random_state")
        return settings


def make_plans(
    estimator: Any, grid: Sequence[Mapping[str, Any]], columns: Sequence[Ints] | None = None
) -> tuple[list[Plan], dict[int, Exception]]:
    """A plan for each candidate, or the error that setting its parameters raised."""
    planner, plans, errors = _Planner(estimator), [], {}
    for number, params in enumerate(grid):
        used = None if columns is None else np.asarray(columns[number], dtype=np.intp)
        try:
            plans.append(Plan(number, *planner.parts(params), used))
        except Exception as error:
            errors[number] = error
    return plans, errors


def final_step(estimator: Any) -> Step:
    return _flat(estimator)[-1]


class _Planner:
    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator
        steps = _flat(estimator)
        self._prefix, self._final = steps[:-1], steps[-1]
        self._steps = {settings_key({}): steps}
        self._prefixes = {settings_key({}): self._prefix}

    def parts(self, params: Mapping[str, Any]) -> tuple[tuple[Step, ...], Step, dict[str, Any]]:
        path, own, rest = self._final.path, {}, {}
        for key, value in params.items():
            name = key[len(path) :]
            if key.startswith(path) and "__" not in name and not hasattr(value, "get_params"):
                own[name] = value
            else:
                rest[key] = value
        if not rest and own.keys() <= self._final.settings.keys():
            return self._prefix, self._final, own
        steps = self._configured(rest)
        if steps[-1].path != path or not own.keys() <= steps[-1].settings.keys():
            own, rest = {}, dict(params)
            steps = self._configured(rest)
        if steps[-1].path == path:
            rest = {key: value for key, value in rest.items() if not f"{key}__".startswith(path)}
        shared = settings_key(rest)
        if shared not in self._prefixes:
            self._prefixes[shared] = steps[:-1]
        return self._prefixes[shared], steps[-1], own

    def _configured(self, params: Mapping[str, Any]) -> tuple[Step, ...]:
        key = settings_key(params)
        if key not in self._steps:
            self._steps[key] = _flat(fitting.build(self._estimator, params, None))
        return self._steps[key]


def _flat(estimator: Any) -> tuple[Step, ...]:
    *prefix, final = _leaves(estimator, "")
    return (*(step for step in prefix if not _skipped(step.template)), final)


def _leaves(estimator: Any, path: str) -> Iterator[Step]:
    if not _is_plain_pipeline(estimator):
        yield Step(path, estimator)
        return
    for name, step in estimator.steps:
        yield from _leaves(step, f"{path}{name}__")


def _skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _is_plain_pipeline(estimator: Any) -> bool:
    """Whether it is sure to do no more than chain its steps. Any other is fitted whole."""
    if type(estimator) is not Pipeline or estimator.transform_input is not None or not estimator.steps:
        return False
    names = {name for name, _ in estimator.steps if "__" not in name and name not in vars(estimator)}
    transformers = [step for _, step in estimator.steps[:-1] if not _skipped(step)]
    return len(names) == len(estimator.steps) and all(hasattr(step, "transform") for step in transformers)
