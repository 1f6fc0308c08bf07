"""The rules that pick one candidate from their scores."""

from typing import Literal, TypeAlias

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints

Rule: TypeAlias = Literal["best", "one-se"]

ROUNDING = 1e-9  # relative; sums of the same losses in another order differ by far less


def near_best(losses: Floats, margin: float = 0.0, *, floor: float = 0.0) -> Bools:
    """Which candidates (the first axis) are within `margin` of the least loss, to rounding.

    `floor` is the size of loss below which differences are only rounding, for when the best is about zero.
    """
    best = losses.min(axis=0)
    return np.asarray(losses <= best + margin + ROUNDING * (np.abs(best) + floor))


def simplest(among: Bools, simplicity: Ints | Floats) -> Ints:
    """The simplest of the marked candidates (the first axis)."""
    order = np.argsort(simplicity, kind="stable")
    return np.asarray(order[among[order].argmax(axis=0)])
