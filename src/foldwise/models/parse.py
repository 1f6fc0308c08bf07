"""Models from text, as in `knn:k=1..50` or `full=poisson ~ elev*forest`."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.limits import CANDIDATES
from foldwise.core.literals import literal
from foldwise.core.model_names import BUILT_IN_NAMES
from foldwise.models.estimators import final_step
from foldwise.models.model import Model

_OPTIONS = ("transform", "offset", "scale", "select")
_RANGE_STEPS = 20
_LABEL = re.compile(r"([^:~=]*)=")

Models = Mapping[str, Any] | Iterable[Any]


def named_models(models: Models | Model | str) -> dict[str, Model]:
    """Any accepted spelling of the models to compare, as a Model per name."""
    if isinstance(models, Mapping):
        named = {str(name): _as_model(model) for name, model in models.items()}
    else:
        one = isinstance(models, str | Model) or hasattr(models, "fit")
        given = [models] if one else list(models)  # type: ignore[arg-type]
        listed = [_as_model(model) for model in given]
        labels = [_label_and_rest(model)[0] if isinstance(model, str) else None for model in given]
        plain = [label or _plain_name(model) for label, model in zip(labels, listed, strict=True)]
        named = {}
        for position, (text, model, name) in enumerate(zip(given, listed, plain, strict=True), start=1):
            if labels.count(name) > 1:
                raise InputError(f"Two models have the label {name!r}; give each its own.")
            if plain.count(name) > 1 and not labels[position - 1]:
                name = text if isinstance(text, str) and name not in labels else f"{name} {position}"
            named[name] = model
    if not named:
        raise InputError("There are no models to compare; give at least one.")
    return named


def parse(text: str) -> Model:
    """Read `[LABEL=]NAME[:param=values,...][ ~ TERMS]`.

    Values are a list (`1,3,5`) or a range (`1..50`, `0.01..100`).
    """
    before, tilde, terms = _label_and_rest(text)[1].partition("~")
    name, _, rest = before.partition(":")
    if tilde and name.strip().lower() not in BUILT_IN_NAMES:
        raise InputError(
            f"Before the ~ goes a built-in model, and {name.strip()!r} is none; write as in 'poisson ~ "
            f"{terms.strip():.200}', with linear, logistic, poisson or negbin. The response is the "
            "target, and for its log there is linear:transform=log."
        )
    if "," in name:
        raise InputError(
            f"{text!r} names several models; give each its own --model, or its own place in the list."
        )
    settings: dict[str, list[str]] = {}
    key = None
    for part in filter(None, map(str.strip, rest.split(","))):
        if "=" in part:
            key, _, part = map(str.strip, part.partition("="))
        if key is None or not part:
            raise InputError(f"Can't read the model {text!r}; write NAME:param=values, as in knn:k=1..50.")
        settings.setdefault(key, []).append(part)
    options: dict[str, Any] = {"features": settings.pop("features", None)}
    for option in _OPTIONS:
        if (values := settings.pop(option, None)) is not None:
            if len(values) > 1:
                raise InputError(
                    f"{option} takes one value in {text!r}; name the model twice to compare two."
                )
            options[option] = values[0] if option == "offset" else literal(values[0])
    if not isinstance(options.get("scale", True), bool):
        raise InputError(f"scale is true or false in {text!r}; write scale=false to turn it off.")
    grid = {key: [value for part in parts for value in _expand(part)] for key, parts in settings.items()}
    return Model(name.strip().lower(), grid=grid, formula=terms if tilde else None, **options)


def _label_and_rest(text: str) -> tuple[str | None, str]:
    match = _LABEL.match(text)
    return (match[1].strip() or None, text[match.end() :]) if match else (None, text)


def _as_model(model: Any) -> Model:
    return model if isinstance(model, Model) else parse(model) if isinstance(model, str) else Model(model)


def _plain_name(model: Model) -> str:
    estimator = model.estimator
    if model.built_in:
        return str(estimator) if model.formula is None else f"{estimator} ~ {model.formula}"
    return type(final_step(estimator)[1]).__name__


def _expand(text: str) -> list[Any]:
    ends = [literal(end) for end in text.split("..")]
    if len(ends) == 1 and not re.fullmatch(r"\d+[:-]\d+", text):
        return ends
    if len(ends) == 2 and all(type(end) in (int, float) for end in ends) and ends[0] <= ends[1]:
        low, high = ends
        if isinstance(low, int) and isinstance(high, int):
            CANDIDATES.check(high - low + 1, subject=f"The range {text}")
            return list(range(low, high + 1))
        if low > 0:
            return [float(f"{value:.3g}") for value in np.geomspace(low, high, _RANGE_STEPS)]
    raise InputError(
        f"Can't read the range {text!r}; write whole numbers as in 1..50, "
        "or positive decimals as in 0.01..100."
    )
