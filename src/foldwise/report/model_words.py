"""Models and their settings, as a paper would name them."""

from collections.abc import Mapping, Sequence
from typing import Any

from foldwise.core.model_names import BUILT_IN_NAMES
from foldwise.models import BLEND, built_in
from foldwise.models.builtin.definition import Words
from foldwise.report import phrases, text
from foldwise.results.result import ModelDict, NamedCandidateDict, Result, target_kind

MOST_PREDICTORS = 20  # that are named; more are counted
_MOST_SETS = 8
_BLEND_WORDS = Words("weighted blend of the other models", article="a")
_BLEND_CITATION = "Caruana et al. 2004"
# For a user's own estimator, by a part of its class's name.
_CITATIONS = {"LGBM": "Ke et al. 2017", "XGB": "Chen and Guestrin 2016", "RandomForest": "Breiman 2001"}
_SHARED_SETTINGS = {  # of built-in models. Each adds the words for its own
    "alpha": "a penalty of {}",
    "C": "an inverse penalty of {}",
    "degree": "polynomials of degree {}",
    "loss": "the {} loss",
}
_ROLES = {"time": "time", "coords": "coordinates", "groups": "the group"}
_LOSSES = {"squared_error": "squared-error", "poisson": "Poisson"}


def compared(result: Result, name: str) -> str:
    """A model, with the span of each setting that was varied, and its paper."""
    model = _model(result, name)
    if model["estimator"] == BLEND and not target_kind(result).learns_blend:
        return "an equal blend of the other models"
    tried = [candidate["params"] for candidate in result["candidates"] if candidate["model"] == name]
    varied = []
    for key in dict.fromkeys(key for params in tried for key in params):
        values = list({repr(params[key]): params[key] for params in tried if key in params}.values())
        if len(values) > 1 or len(tried) == 1:
            varied.append(_setting(model, key, values))
    details = "; ".join(filter(None, [", ".join(filter(None, varied)), _citation(model)]))
    return _kind(model, name, tried[0]) + (f" ({details})" if details else "")


def described(result: Result, candidate: NamedCandidateDict, *, article: bool = True) -> str:
    """One candidate, with all of its settings."""
    model = _model(result, candidate["model"])
    params = sorted(candidate["params"].items(), key=lambda param: param[0] == "with")
    settings = list(filter(None, (_setting(model, key, [value]) for key, value in params)))
    words = _kind(model, candidate["model"], candidate["params"], article=article)
    return f"{words} with {phrases.joined(settings)}" if settings else words


def _model(result: Result, name: str) -> ModelDict:
    """What a result says of the model with this label. Some know only the label."""
    plain = ModelDict(estimator=name, transform=None, offset=None, features=None)
    return result["models"].get(name, plain)


def _words(model: ModelDict) -> Words | None:
    """The words for a built-in model or the blend; None for a user's own estimator."""
    if model["estimator"] == BLEND:
        return _BLEND_WORDS
    return built_in(model["estimator"]).words if model["estimator"] in BUILT_IN_NAMES else None


def _citation(model: ModelDict) -> str | None:
    if model["estimator"] == BLEND:
        return _BLEND_CITATION
    if words := _words(model):
        return words.paper.citation if words.paper else None
    return next((citation for part, citation in _CITATIONS.items() if part in model["estimator"]), None)


def _kind(model: ModelDict, name: str, params: Mapping[str, Any], *, article: bool = True) -> str:
    likelihood = built_in(model["estimator"]).likelihood if "formula" in model else None
    if likelihood and likelihood.penalty not in params:
        kind = ("mixed-effects " if "|" in model["formula"] else "") + likelihood.name
    elif words := _words(model):
        kind = f"{words.article} {words.name}" if article and words.article else words.name
    else:
        kind = model["estimator"]
    if model["transform"]:
        kind += f" on the {'log' if model['transform'] == 'log' else 'log(1 + y)'} scale"
    if model["offset"]:
        kind += f" per unit of {model['offset']}"
    if "select" in model:
        kind += " on forward-selected predictors"
    if model["features"]:
        kind += " among " if "select" in model else " on "
        kind += text.predictors(model["features"], most=MOST_PREDICTORS)
    if "formula" in model:
        kind += f" on {model['formula']}" if model["formula"] != "1" else " with only an intercept"
    return f"“{name}”, {kind}" if _is_labelled(model, name) else kind


def _is_labelled(model: ModelDict, name: str) -> bool:
    """Whether the user gave it a name that its description doesn't show."""
    if _words(model):
        return model["estimator"] not in name.partition(":")[0].split()
    return name not in model["estimator"]


def _setting(model: ModelDict, key: str, values: Sequence[Any]) -> str:
    if key == "features":
        if len(values) == 1:
            return f"the predictors {', '.join(values[0])}"
        if len(values) <= _MOST_SETS:
            return "the predictors " + " or ".join(" + ".join(names) for names in values)
        return f"{len(values)} sets of predictors"
    words = _words(model)
    if words and (key in words.flags or key == "with"):
        given = [words.flags.get(key) or f"terms for {_roles(value)}" for value in values if value]
        return ("with and without " if given and not all(values) else "") + " or ".join(given)
    span = _span(values)
    templates = {**_SHARED_SETTINGS, **words.settings} if words else {}
    template = templates.get(f"{key}={span}") or templates.get(key)
    return template.format(span) if template else f"{key} = {span}"


def _roles(value: str) -> str:
    return phrases.joined([_ROLES.get(role, role) for role in value.lower().split("+")])


def _span(values: Sequence[Any]) -> str:
    if len(values) > 2 and all(type(value) in (int, float) for value in values):
        return f"{_number(min(values))} to {_number(max(values))}"
    return " or ".join(_LOSSES.get(shown, shown) for shown in map(_number, values))


def _number(value: Any) -> str:
    return f"{value:,g}" if type(value) in (int, float) else str(value)
