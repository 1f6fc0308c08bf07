"""Engines: refitting defines the right answer, and they give it sooner."""

from functools import cache
from importlib import import_module
from typing import Any

from foldwise.engines.path import path_engine
from foldwise.engines.protocol import Engine, SharedFitEngine
from foldwise.models.estimators import final_step, library_of, module_of
from foldwise.models.solvers.path import PathEstimator

REFIT = "refit"  # in place of an engine's name, where the estimator itself made every fit
ENSEMBLE = "ensemble"

# Keyed by the estimator's module, so that a job imports only the engines that it can use.
_HOMES = {
    "foldwise.models.builtin.kriging.estimator": "foldwise.engines.kriging",
    "foldwise.models.builtin.linear.estimator": "foldwise.engines.linear",
    "lightgbm.sklearn": "foldwise.engines.lightgbm",
    "sklearn.dummy": "foldwise.engines.baseline",
    "sklearn.ensemble": "foldwise.engines.ensembles",
    "sklearn.linear_model": "foldwise.engines.linear",
    "sklearn.neighbors": "foldwise.engines.neighbours",
}


@cache
def _engines(module: str) -> tuple[Engine | SharedFitEngine, ...]:
    return tuple(import_module(_HOMES[module]).ENGINES) if module in _HOMES else ()


def engine_for(estimator: type[Any]) -> Engine | SharedFitEngine | None:
    """The engine that knows exactly this class."""
    if library_of(estimator) == "foldwise" and PathEstimator in estimator.__mro__:
        return path_engine(estimator)  # type: ignore[arg-type]  # mypy doubts that a class is hashable
    engines = _engines(estimator.__module__) or _engines(module_of(estimator))
    return next((engine for engine in engines if estimator in engine.estimators), None)


def is_quick(estimator: Any, engine_name: str) -> bool:
    """Whether an estimator or pipeline, which the named engine ran, is fitted for next to nothing."""
    if engine_name == REFIT:
        return False
    engine = engine_for(type(final_step(estimator)[1]))
    return isinstance(engine, Engine) and engine.is_quick
