"""Engines: refitting defines the right answer, and they give it sooner."""

from functools import cache
from importlib import import_module
from typing import Any

from foldwise.engines.protocol import Engine, SharedFitEngine
from foldwise.models.blend import BLEND
from foldwise.models.estimators import module_of

REFIT = "refit"  # in place of an engine's name, where the estimator itself made every fit
ENSEMBLE, PENALTIES, COMPONENTS = "ensemble", "penalty-path", "component-path"
KRIGING = "kriging"

# Keyed by the estimator's module, so that a job imports only the engines that it can use.
_HOMES = {
    "foldwise.models.kernel": "foldwise.engines.penalties",
    "foldwise.models.kriging": "foldwise.engines.kriging",
    "foldwise.models.large_linear": "foldwise.engines.along_path",
    "foldwise.models.least_squares": "foldwise.engines.linear",
    "foldwise.models.penalised": "foldwise.engines.penalties",
    "foldwise.models.pls": "foldwise.engines.along_path",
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
    engines = _engines(estimator.__module__) or _engines(module_of(estimator))
    return next((each for each in engines if estimator in each.estimators), None)


def is_quick(engine: str) -> bool:
    """Whether the engine of this name fits a candidate for next to nothing."""
    return engine not in (REFIT, ENSEMBLE, PENALTIES, COMPONENTS, KRIGING, BLEND)
