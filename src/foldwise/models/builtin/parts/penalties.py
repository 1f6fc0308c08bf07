"""Grids of penalties, and the values that widen them."""

from math import ceil, floor, log10

from foldwise.models.builtin.definition import Size


def steps(low: float, high: float) -> list[float]:
    """1, 3, 10, 30, ... from about `low` to about `high`."""
    powers = range(floor(log10(low)), ceil(log10(high)))
    return [float(f"{lead}e{power}") for power in powers for lead in (1, 3)] + [float(f"1e{powers.stop}")]


def further_penalties(last: float, largest: bool, size: Size) -> list[float]:
    """The steps from a grid's last penalty to about 100 times more, or less."""
    if largest:
        return [penalty for penalty in steps(last, last * 100) if penalty > last * 1.5]
    return [penalty for penalty in steps(last / 100, last) if penalty < last / 1.5]


def one_further_penalty(last: float, largest: bool, size: Size) -> list[float]:
    """Ten times more, or less, than a grid's last penalty."""
    return [float(f"{last * 10 if largest else last / 10:g}")]
