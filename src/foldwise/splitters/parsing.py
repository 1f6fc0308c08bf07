"""Splitters from text, as `--cv` takes them."""

from dataclasses import MISSING, fields
from importlib import import_module
from typing import Any

from foldwise.core.errors import InputError, unknown
from foldwise.core.literals import literal
from foldwise.splitters.defaults import ByRoles
from foldwise.splitters.protocol import Splitter

# Named, not imported, so that only a spatial scheme loads SciPy.
SCHEMES = {
    "kfold": "kfold.KFold",
    "holdout": "holdout.Holdout",
    "montecarlo": "holdout.MonteCarlo",
    "loo": "leave_out.LeaveOneOut",
    "lpo": "leave_out.LeavePOut",
    "column": "given.Predefined",
    "logo": "leave_out.LeaveGroupOut",
    "timeblocks": "temporal.TimeBlocks",
    "forward": "temporal.Forward",
    "blocks": "spatial.SpatialBlocks",
    "clusters": "spatial.SpatialClusters",
    "buffered": "spatial.Buffered",
    "nndm": "spatial.NNDM",
    "knndm": "spatial.KNNDM",
}
_TEXT = ("column", "domain")  # names, even when they look like numbers


def parse(text: str) -> Splitter:
    """The splitter for text such as "loo", "kfold:k=10,repeats=3" or "forward:k=4,gap=30d".

    The first option needs no name ("kfold:5", "column:fold"). A plain number is that many folds of the
    kind that the roles call for.
    """
    name, _, rest = (part.strip() for part in text.partition(":"))
    if not rest and isinstance(number := literal(name), int | float):
        return ByRoles(number)  # type: ignore[arg-type]
    name = name.lower()
    if name not in SCHEMES:
        raise unknown("cv scheme", name, SCHEMES)
    module, _, attribute = SCHEMES[name].partition(".")
    kind = getattr(import_module(f"foldwise.splitters.{module}"), attribute)
    known = {field.name: field for field in fields(kind)}
    options: dict[str, Any] = {}
    for position, item in enumerate(rest.split(",") if rest else []):
        if not known:
            raise InputError(f"{name} takes no options, but was given {rest!r}.")
        key, named, value = (part.strip() for part in item.partition("="))
        if not named and position == 0:
            key, value = next(iter(known)), key
        if not value:
            raise InputError(f"Can't read {item!r} in {text!r}; write each option as name=value.")
        key = key.replace("-", "_")
        if key not in known:
            raise unknown(f"{name} option", key, known)
        if key in options:
            raise InputError(f"{text!r} gives {key} twice; keep one.")
        if key in _TEXT:
            options[key] = value
        elif key == "across":
            options[key] = parse(value)
        else:
            options[key] = literal(value)
    for key, field in known.items():
        if key not in options and field.default is MISSING and field.default_factory is MISSING:
            raise InputError(f"{name} needs a {key}; write {name}:{key}=VALUE.")
    splitter: Splitter = kind(**options)
    return splitter
