"""Engines: refitting defines the right answer, and they give it sooner."""

from importlib import import_module
from typing import Any

from foldwise.engines.protocol import Engine

REFIT = "refit"  # in place of an engine's name, where the estimator itself made every fit

# Keyed by the estimator's package, so that a job imports only the engines that it can use.
_HOMES = {
    "sklearn.dummy": "foldwise.engines.baseline",
    "sklearn.linear_model": "foldwise.engines.linear",
    "sklearn.neighbors": "foldwise.engines.neighbours",
}


def engines_for(estimator: type[Any]) -> tuple[Engine, ...]:
    """The fast engines that know exactly this class, in order of preference."""
    home = _HOMES.get(".".join(estimator.__module__.split(".")[:2]))
    engines = () if home is None else import_module(home).ENGINES
    return tuple(engine for engine in engines if estimator in engine.estimators)


def is_quick(engine: str) -> bool:
    """Whether the engine of this name fits a candidate for next to nothing."""
    return engine not in (REFIT, "ensemble")
