"""What makes two candidates the same model, however each was named or spelled."""

from typing import Any

from foldwise.models.candidate import Candidate

_DECIMAL = ("C", "alpha", "gamma", "learning_rate")  # 1 means 1.0 here, as it doesn't for max_features
_METHOD_SETTINGS = ("solver", "selection", "strategy")
_RANDOM_METHODS = ("sag", "saga", "liblinear", "random", "stratified", "uniform")


def identity(candidate: Candidate, seed: int | None) -> list[Any]:
    """Values that differ whenever the same rows could give another fit."""
    from sklearn.base import clone

    estimator, source = clone(candidate.estimator, safe=False), candidate.source
    if candidate.settings:
        estimator.set_params(**clone(dict(candidate.settings), safe=False))
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    for key, value in settings.items():
        if key.rpartition("__")[2] in _DECIMAL and type(value) is int:
            estimator.set_params(**{key: float(value)})
    random = any(map(_is_random, [estimator, *settings.values()]))
    return [
        estimator,
        candidate.features,
        source.transform,
        source.offset,
        seed if random else None,
    ]


def _is_random(part: Any) -> bool:
    """Whether the study's seed reaches it. Linear models and baselines have one that they seldom use."""
    if getattr(part, "random_state", 0) is not None:
        return False
    methods = [getattr(part, name) for name in _METHOD_SETTINGS if hasattr(part, name)]
    if methods and type(part).__module__.startswith(("sklearn.linear_model", "sklearn.dummy")):
        return any(method in _RANDOM_METHODS for method in methods)
    return True
