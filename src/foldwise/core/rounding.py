"""The one way in which a number is rounded for a reader."""

from decimal import Decimal
from math import isfinite

_FEWEST_DIGITS = 2
_MOST_DIGITS = 15
_USUAL_DIGITS = 3


def figure(value: float | None, uncertainty: float | None = None) -> str:
    """A number to the second digit of its uncertainty, or else to three significant digits.

    It always keeps two digits, and never rounds up to 1. Figures that are to be compared must be given the
    same uncertainty, which keeps them in order.
    """
    if value is None or not isfinite(value):
        return "–"
    return _written(_rounded(value, uncertainty))


def share(value: float | None, uncertainty: float | None = 0.1) -> str:
    """A share as a percentage, by default in whole points: never none or all, unless it is."""
    if value is None or not isfinite(value):
        return "–"
    return f"{_written(_rounded(value, uncertainty).scaleb(2))}%"


def _rounded(value: float, uncertainty: float | None) -> Decimal:
    exact = Decimal(f"{value + 0.0:.{_MOST_DIGITS}g}")  # without the noise of binary fractions
    first = exact.adjusted()  # the place of its first digit
    last = first + 1 - _USUAL_DIGITS if exact else 0
    if uncertainty and isfinite(uncertainty) and first < 12:
        last = Decimal(f"{uncertainty:.6g}").adjusted() - 1
        last = min(last, first + 1 - _FEWEST_DIGITS) if exact else min(last, 0)
    last = max(last, first + 1 - _MOST_DIGITS)
    while abs(exact) < 1 - 1e-12 and abs(round(exact, -last)) == 1:
        last -= 1
    return round(exact, -last)


def _written(number: Decimal) -> str:
    if number and not -6 <= number.adjusted() < 12:
        return f"{number:e}"
    return f"{number:,f}"


def spell_distance(distance: float, *, metres: bool) -> str:
    """A distance for a sentence; planar coordinates without a code are in units that only the user knows."""
    unit = "m" if metres else "units"
    if metres and distance >= 1000:
        distance /= 1000
        unit = "km"
    return f"{distance:,.0f} {unit}" if distance >= 100 else f"{distance:.3g} {unit}"
