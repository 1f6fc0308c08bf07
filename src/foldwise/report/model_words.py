"""Models and their settings, as a paper would name them."""

from collections.abc import Sequence
from typing import Any

from foldwise.report import text
from foldwise.results.result import ModelDict, NamedCandidateDict, Result, target_kind

_BUILT_IN = {
    "baseline": ("a baseline without predictors", None),
    "linear": ("least-squares regression", None),
    "ridge": ("ridge regression", "Hoerl and Kennard 1970"),
    "lasso": ("the lasso", "Tibshirani 1996"),
    "logistic": ("penalised logistic regression", None),
    "poisson": ("penalised Poisson regression", None),
    "pls": ("partial least squares", "Wold et al. 2001"),
    "gam": ("a generalised additive model", "Hastie and Tibshirani 1986"),
    "kernel": ("kernel ridge regression", None),
    "kriging": ("kriging with an exponential covariance", None),
    "maxent": ("MaxEnt", "Phillips et al. 2017"),
    "knn": ("k-nearest neighbours", None),
    "forest": ("a random forest", "Breiman 2001"),
    "boosting": ("gradient-boosted trees", "Friedman 2001"),
    "lightgbm": ("LightGBM's gradient-boosted trees", "Ke et al. 2017"),
    "blend": ("a weighted blend of the other models", "Caruana et al. 2004"),
}
_LIBRARIES = {"LGBM": "Ke et al. 2017", "XGB": "Chen and Guestrin 2016", "RandomForest": "Breiman 2001"}
_SETTINGS = {  # of built-in models
    "alpha": "a penalty of {}",
    "C": "an inverse penalty of {}",
    "k": "k = {}",
    "trees": "{} trees",
    "leaves": "{} leaves per tree",
    "leaf": "a least leaf size of {}",
    "rate": "a learning rate of {}",
    "components": "{} components",
    "knots": "{} knots",
    "degree": "polynomials of degree {}",
    "weights": "{} weights",
    "loss": "the {} loss",
    "range": "a range of {}",
    "nugget": "a nugget of {}",
    "multiplier": "a penalty multiplier of {}",
    "classes": "the feature classes {}",
    "output": "{} output",
}
_FLAGS = {"extra_trees": "randomised splits", "balance": "balanced classes"}
_ROLES = {"time": "time", "coords": "coordinates", "time+coords": "time and coordinates"}
_LOSSES = {"squared_error": "squared-error", "poisson": "Poisson"}


def compared(result: Result, name: str) -> str:
    """A model, with the span of each setting that was varied, and its paper."""
    model = _model(result, name)
    tried = [each["params"] for each in result["candidates"] if each["model"] == name]
    keys = dict.fromkeys(key for params in tried for key in params)
    spans = {
        key: list({repr(each[key]): each[key] for each in tried if key in each}.values()) for key in keys
    }
    varied = [
        _setting(model, key, values) for key, values in spans.items() if len(values) > 1 or len(tried) == 1
    ]
    papers = [paper for prefix, paper in _LIBRARIES.items() if prefix in model["estimator"]]
    paper = _BUILT_IN.get(model["estimator"], ("", next(iter(papers), None)))[1]
    if model["estimator"] == "blend" and not target_kind(result).learns_blend:
        return "an equal blend of the other models"
    details = "; ".join(filter(None, [", ".join(filter(None, varied)), paper]))
    return _kind(model, name) + (f" ({details})" if details else "")


def described(result: Result, candidate: NamedCandidateDict) -> str:
    """One candidate, with all of its settings."""
    model = _model(result, candidate["model"])
    params = sorted(candidate["params"].items(), key=lambda each: each[0] == "with")
    settings = list(filter(None, (_setting(model, key, [each]) for key, each in params)))
    words = _kind(model, candidate["model"])
    return f"{words} with {text.joined(settings)}" if settings else words


def _model(result: Result, name: str) -> ModelDict:
    """Format 1 kept only the name."""
    plain = ModelDict(estimator=name, transform=None, offset=None)
    return result.get("models", {}).get(name, plain)


def _kind(model: ModelDict, name: str) -> str:
    estimator = model["estimator"]
    words = _BUILT_IN[estimator][0] if estimator in _BUILT_IN else estimator
    if estimator not in _BUILT_IN and name not in estimator:
        words = f"“{name}”, {words}"
    if model["transform"]:
        words += f" on the {'log' if model['transform'] == 'log' else 'log(1 + y)'} scale"
    return words + (f" per unit of {model['offset']}" if model["offset"] else "")


def _setting(model: ModelDict, key: str, values: Sequence[Any]) -> str:
    built_in = model["estimator"] in _BUILT_IN
    if key == "features":
        return (
            f"the predictors {', '.join(values[0])}"
            if len(values) == 1
            else f"{len(values)} sets of predictors"
        )
    if built_in and (key in _FLAGS or key == "with"):
        given = [_FLAGS.get(key) or f"terms for {_ROLES.get(each, each)}" for each in values if each]
        return ("with and without " if given and not all(values) else "") + " or ".join(given)
    if len(values) > 2 and all(type(each) in (int, float) for each in values):
        span = f"{_number(min(values))} to {_number(max(values))}"
    else:
        span = " or ".join(_LOSSES.get(shown, shown) for shown in map(_number, values))
    if built_in and key == "components" and span == "1":
        return "1 component"
    return (_SETTINGS[key] if built_in and key in _SETTINGS else "{1} = {0}").format(span, key)


def _number(value: Any) -> str:
    return f"{value:,g}" if type(value) in (int, float) else str(value)
