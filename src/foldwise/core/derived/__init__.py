"""Columns that are computed from a row's time, place, group or past. `Data.with_derived` adds them."""

from dataclasses import fields
from typing import Any

from foldwise.core.derived.derivation import Derivation
from foldwise.core.derived.group_term import GroupTerm
from foldwise.core.derived.past_terms import PastTerms
from foldwise.core.derived.place_terms import PlaceTerms
from foldwise.core.derived.raster_layers import RasterLayers
from foldwise.core.derived.time_terms import TimeTerms

ROLE_TERMS: tuple[Derivation, ...] = (TimeTerms(), PlaceTerms())  # every table has these

_BY_STORED_NAME: dict[str, type[Derivation]] = {
    kind.stored_name: kind for kind in (TimeTerms, PlaceTerms, GroupTerm, PastTerms, RasterLayers)
}


def derivation_to_dict(derivation: Derivation) -> dict[str, Any]:
    stored = {field.name: getattr(derivation, field.name) for field in fields(derivation) if field.compare}
    return {"kind": derivation.stored_name, **stored}


def derivation_from_dict(stored: dict[str, Any]) -> Derivation:
    values = {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
    del values["kind"]
    return _BY_STORED_NAME[stored["kind"]](**values)


__all__ = [
    "ROLE_TERMS",
    "Derivation",
    "GroupTerm",
    "PastTerms",
    "RasterLayers",
    "derivation_from_dict",
    "derivation_to_dict",
]
