"""A setting's value as it is typed after `--model` or `--cv`."""

from collections.abc import Mapping
from typing import Any

WORDS = {"true": True, "false": False, "none": None}


def literal(text: str, words: Mapping[str, Any] = WORDS) -> Any:
    """A whole number, a decimal or one of `words`; anything else stays text."""
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return words.get(text.lower(), text)
