"""The words of notes on what became the target, the coordinates and the predictors."""

from collections.abc import Callable

from foldwise.core.errors import counted, listing
from foldwise.tables.options import option
from foldwise.tables.roles.declared import ROLE_NOUNS

_TURN_OFF = "adopt_coords=False (--no-coords) turns that off"
_USELESS = {"empty": "empty", "constant": "constant", "identifiers": "identifiers", "free-text": "free text"}
_IF_AMOUNTS = f"if they are amounts, name it in {option('features')}"


def _for_new(name: str) -> str:
    return f"{option('groups', name)} to predict for new ones"


def _for_new_or_same(name: str) -> str:
    return f"{_for_new(name)}, or {option('categorical', name)} for the same ones"


def _whole_numbers(name: str, count: int) -> str:
    return f"The target {name!r} has {count} different whole numbers"


def _dates_unused(names: list[str], has_time: bool) -> str:
    advice = "" if has_time else f"; to validate on later dates, set {option('time', names[0])}"
    return f"Dates are not used as predictors ({listing(names)}){advice}."


WORDING: dict[str, Callable[..., str]] = {
    "dropped-without-role": lambda count, role, name: (
        f"Dropped {counted(count, 'row')} without {ROLE_NOUNS[role]} in {name!r}."
    ),
    "target-as-classes": lambda name, count: (
        f"{_whole_numbers(name, count)}, taken as classes; if they are amounts, set "
        f"{option('task', 'regression')}."
    ),
    "target-as-amounts": lambda name, count: (
        f"{_whole_numbers(name, count)}, taken as amounts; if they are classes, set "
        f"{option('task', 'classification')}."
    ),
    "positive-class-kept": lambda kept, usual: (
        f"This study keeps {kept!r} as its positive class; a new one would take {usual!r}, "
        f"as {option('positive', str(usual))} does."
    ),
    "geometry-adopted": lambda geometry, all_points, names: (
        f"The {'points' if all_points else 'centres of the shapes'} in {geometry!r} are the coordinates, "
        f"as {listing(names)}; {_TURN_OFF}."
    ),
    "coords-adopted": lambda x, y: (
        f"{x!r} and {y!r} are taken as coordinates, and predict only if {option('features')} names them; "
        f"{_TURN_OFF}."
    ),
    "coords-not-adopted": lambda x, y: (
        f"{x!r} and {y!r} have gaps or aren't degrees, so only {option('coords')} makes them coordinates."
    ),
    "coords-lonlat": lambda x, y: f"{x!r} and {y!r} are longitude and latitude; distances are in metres.",
    "coords-planar": lambda x, y: f"{x!r} and {y!r} are planar coordinates; distances are in their units.",
    "dates-as-days": lambda names: f"Dates count as days since 1970 in the predictors ({listing(names)}).",
    "dates-unused": _dates_unused,
    "index-left-out": lambda names: f"Left out of the predictors as the frame's index: {listing(names)}.",
    "useless-predictors": lambda reason, names: (
        f"Left out of the predictors as {_USELESS[reason]}: {listing(names)}."
    ),
    "numbers-as-labels": lambda name: (
        f"The numbers in {name!r} are fitted as labels; set {_for_new(name)} or, {_IF_AMOUNTS}."
    ),
    "numbers-as-quantity": lambda name: (
        f"{name!r} is fitted as a quantity; if its numbers are labels, set {_for_new_or_same(name)}."
    ),
    "numbered-labels-left-out": lambda name: (
        f"{name!r} is left out of the predictors, as its numbers are labels; set {_for_new_or_same(name)}; "
        f"{_IF_AMOUNTS}."
    ),
}
