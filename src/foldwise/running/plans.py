"""Each candidate as preprocessing, a final estimator and an engine, found without a clone for each."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import get_tags

from foldwise.core.arrays import Ints
from foldwise.engines import engine_for
from foldwise.engines.protocol import BaseEngine, Batch, Engine
from foldwise.models import estimators
from foldwise.models.estimators import fitting, private_names
from foldwise.models.variants import settings_key

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class PipelineStep:
    """One transformer or estimator of a pipeline. The template is never fitted or changed."""

    path: str  # what its parameters' keys start with
    template: Any

    @property
    def kind(self) -> type[Any]:
        return type(self.template)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return estimators.settings_of(self.template, deep=False)

    @cached_property
    def invalid(self) -> set[str]:
        """The settings that scikit-learn might refuse; only for its own classes."""
        return {key for key, value in self.settings.items() if not self.accepts(key, value)}

    @cached_property
    def engine(self) -> tuple[BaseEngine | None, str | None]:
        """The engine for the step's class; or None, with a reason if only a parent class has one."""
        known = next(filter(engine_for, self.kind.__mro__), None)
        if known is None or known is self.kind:
            return engine_for(self.kind), None
        return None, f"it is a subclass of {known.__name__}"

    def accepts(self, key: str, value: Any) -> bool:
        return private_names.accepts(self.kind, key, value)


@dataclass(frozen=True, eq=False)
class Plan:
    """How to fit one candidate."""

    number: int  # its place in the grid
    preprocessing: tuple[PipelineStep, ...]  # the same object for all candidates with the same steps
    final: PipelineStep
    own: Mapping[str, Any]  # settings of the final estimator that replace its template's
    columns: Ints | None
    seed: int | None
    engine: BaseEngine | None = None  # None to refit
    declined: str | None = None  # why it is refitted, where there is an engine for its kind

    @property
    def array_engine(self) -> Engine | None:
        """The plan's engine if it solves from the arrays, and so can take all splits at once."""
        return self.engine if isinstance(self.engine, Engine) else None

    @property
    def columns_key(self) -> Hashable:
        return None if self.columns is None else tuple(self.columns.tolist())

    @property
    def settings(self) -> dict[str, Any]:
        """Every constructor argument of the final estimator."""
        settings = {**self.final.settings, **self.own}
        if self.seed is not None and settings.get("random_state", 0) is None:
            settings["random_state"] = fitting.derived_seed(self.seed, f"{self.final.path}random_state")
        return settings

    @cached_property
    def is_pairwise(self) -> bool:
        """Whether X holds a kernel or distances between rows, so that its columns are split as well."""
        first = (*self.preprocessing, self.final)[0].template
        try:
            if not self.preprocessing and any(isinstance(value, str) for value in self.own.values()):
                first = fitting.build(first, self.own, None)  # "precomputed" may come from the grid
            return bool(get_tags(first).input_tags.pairwise)
        except Exception:  # it has no tags, or is so ill-formed that fitting will say so
            return False

    def refitted(self, reason: str | None) -> "Plan":
        return replace(self, engine=None, declined=reason)


def make_plans(
    estimator: Any,
    grid: Sequence[Mapping[str, Any]],
    columns: Sequence[Ints] | None = None,
    seed: int | None = None,
    *,
    fast: bool = True,
) -> tuple[list[Plan], dict[int, Exception]]:
    """A plan for each candidate, or the error that setting its parameters raised."""
    planner = _Planner(estimator)
    plans = []
    errors = {}
    for number, params in enumerate(grid):
        used = None if columns is None else np.asarray(columns[number], dtype=np.intp)
        try:
            preprocessing, final, own = planner.parts(params)
        except Exception as error:
            errors[number] = error
            continue
        engine, declined = final.engine if fast else (None, None)
        if engine and not (final.invalid <= own.keys() and all(starmap(final.accepts, own.items()))):
            engine = None  # to fail in scikit-learn's own words
        plans.append(Plan(number, preprocessing, final, own, used, seed, engine, declined))
    return plans, errors


def batch_of(plans: Sequence[Plan]) -> Batch:
    """Plans with the same class of final estimator, as an engine takes them."""
    return Batch(estimator=plans[0].final.kind, settings=[plan.settings for plan in plans])


def grouped(items: Iterable[T], key: Callable[[T], Any]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


class _Planner:
    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator
        steps = _steps(estimator)
        self._earlier, self._final = steps[:-1], steps[-1]
        self._steps = {settings_key({}): steps}
        self._preprocessing = {settings_key({}): self._earlier}

    def parts(
        self, params: Mapping[str, Any]
    ) -> tuple[tuple[PipelineStep, ...], PipelineStep, dict[str, Any]]:
        """A candidate's preprocessing, its final step, and the settings that replace that step's own."""
        path = self._final.path
        own, rest = {}, {}
        for key, value in params.items():
            name = key[len(path) :]
            if key.startswith(path) and "__" not in name and not hasattr(value, "get_params"):
                own[name] = value
            else:
                rest[key] = value
        if not rest and own.keys() <= self._final.settings.keys():
            return self._earlier, self._final, own
        steps = self._configured(rest)
        if steps[-1].path != path or not own.keys() <= steps[-1].settings.keys():
            own, rest = {}, dict(params)
            steps = self._configured(rest)
        if steps[-1].path == path:
            rest = {key: value for key, value in rest.items() if not f"{key}__".startswith(path)}
        return self._preprocessing.setdefault(settings_key(rest), steps[:-1]), steps[-1], own

    def _configured(self, params: Mapping[str, Any]) -> tuple[PipelineStep, ...]:
        key = settings_key(params)
        if key not in self._steps:
            self._steps[key] = _steps(fitting.build(self._estimator, params, None))
        return self._steps[key]


def _steps(estimator: Any) -> tuple[PipelineStep, ...]:
    return tuple(starmap(PipelineStep, estimators.steps(estimator, estimators.is_plain_pipeline)))
