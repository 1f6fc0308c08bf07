"""A setting's value as it is typed after `--model` or `--cv`."""

from math import isfinite
from numbers import Real
from typing import Any

_WORDS = {"true": True, "yes": True, "false": False, "no": False, "none": None}


def literal(text: str) -> Any:
    """A whole number, a decimal, true, false or none; anything else stays text."""
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)


def is_number(value: object) -> bool:
    """Whether a setting is a finite number, where it might have stayed text, such as 50km."""
    return isinstance(value, Real) and isfinite(value)
