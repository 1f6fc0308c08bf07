"""The settings that built-in models try unless told otherwise, and those beyond them."""

from dataclasses import dataclass
from math import ceil, floor, log10, sqrt
from typing import Any, TypeAlias

Values: TypeAlias = dict[str, list[Any]]


@dataclass(frozen=True, kw_only=True)
class Size:
    """What a default grid may depend on."""

    rows: int  # in the smallest training set
    columns: int
    dimensions: int  # the numbers, and each category's levels but one
    classes: int
    spread: float  # of the target as it is fitted
    level: float  # its mean
    counts: bool
    skewed: bool  # and above 0
    presences: int = 0  # where the other rows are background
    presence_weight: float = 1.0  # theirs when both classes weigh alike, and the mean weight is 1
    extent: float = 0.0  # across the rows' places, for kriging
    loss: str | None = None  # for a model that has several
    balance: bool = False  # for a forest


def steps(low: float, high: float) -> list[float]:
    """1, 3, 10, 30, ... from about `low` to about `high`."""
    powers = range(floor(log10(low)), ceil(log10(high)))
    return [float(f"{lead}e{power}") for power in powers for lead in (1, 3)] + [float(f"1e{powers.stop}")]


def knn(size: Size) -> Values:
    counts = range(1, 51) if size.rows <= 2_000 else (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)
    return {"k": [k for k in counts if k <= max(1, size.rows // 2)]}


def pls(size: Size) -> Values:
    most = max(1, min(size.dimensions, size.rows - 1))
    return {
        "components": [each for each in (*range(1, 11), 12, 15, 20) if each < most] + [most] * (most <= 20)
    }


def gam_losses(size: Size) -> list[str]:
    return ["poisson"] if size.counts else ["squared_error", *["lognormal"] * size.skewed]


def logistic(size: Size) -> Values:
    return gam(size) if size.presences else {"C": steps(0.001, 1_000)}


def gam(size: Size) -> Values:
    if size.presences:  # a penalty of 1, as if each presence weighed 1
        return {"C": [float(f"{1 / size.presence_weight:.1g}")]}
    if size.classes:
        return {"C": [0.01, 0.1, 1.0, 10.0]}
    if size.loss == "poisson":  # it penalises the mean loss, and ridge the sum
        return {"alpha": [float(f"{each * size.level / size.rows:.0e}") for each in (0.1, 1, 10, 100, 1_000)]}
    return {"alpha": steps(0.1, 1_000)}


def kriging(size: Size) -> Values:
    ranges = [float(f"{size.extent * share:.2g}") for share in (0.015, 0.05, 0.15, 0.5)]
    return {"range": ranges, "nugget": [0.05, 0.3, 1.5]}


def forest(size: Size) -> Values:
    return {"leaf": [1] if size.balance else [2, 10] if size.rows >= 50 else [1, 3]}


def boosting(size: Size) -> Values:
    if size.presences:
        return _boosting_of_presences(size.presences)
    return {"trees": [10, 25, 50, 100, 200, 300], "leaf": [min(20, max(2, size.rows // 10))]}


def _boosting_of_presences(count: int) -> Values:
    """Single splits for fewer than 50 presences, and five for more, as in Valavi and others (2022)."""
    rate = 0.03 if count < 50 else 0.05 if count < 500 else 0.1
    return {"leaves": [2 if count < 50 else 6], "rate": [rate], "trees": [100]}


def lightgbm(size: Size) -> Values:
    """Small tables gain from shallow trees and random splits, and large ones from deep trees."""
    if size.presences:
        return _boosting_of_presences(size.presences)
    grid: Values
    if size.rows <= 2_000:
        grid = {"extra_trees": [False, True], "trees": [12, 25, 50, 100, 160]}
    else:
        leaves = 31 if size.rows <= 10_000 else 63 if size.rows <= 100_000 else 127
        rate = 0.2 if size.counts else 0.12  # LightGBM halves the steps of a Poisson loss
        grid = {"leaves": [leaves], "rate": [rate], "subsample": [1], "trees": [12, 25, 50, 100, 150, 250]}
    if size.classes > 4:  # each round grows a tree for every class
        grid["trees"] = [each for each in grid["trees"] if each <= (100 if size.classes <= 20 else 25)]
    if size.columns > 100:
        grid["colsample_bytree"] = [float(f"{4 / sqrt(size.columns):.1g}")]
    if size.columns > 1_000:  # binning them again costs more than a second kind of tree gains
        grid.pop("extra_trees", None)
    return {"loss": ["poisson"], **grid} if size.counts else grid


def further_penalties(last: float, largest: bool, size: Size) -> list[float]:
    further = steps(last, last * 100) if largest else steps(last / 100, last)
    return [each for each in further if (each > last * 1.5 if largest else each < last / 1.5)]


def one_further_penalty(last: float, largest: bool, size: Size) -> list[float]:
    return [float(f"{last * 10 if largest else last / 10:g}")]


def further_range(last: float, largest: bool, size: Size) -> list[float]:
    return [float(f"{last * 3 if largest else last / 3:.2g}")]


def more_neighbours(last: int, largest: bool, size: Size) -> list[int]:
    counts = (round(last * factor) for factor in (1.2, 1.5, 2, 3))
    return sorted({min(k, size.rows) for k in counts} - {last}) if largest else []


def more_components(last: int, largest: bool, size: Size) -> list[int]:
    most = min(size.dimensions, size.rows - 1)
    return sorted({min(round(last * factor), most) for factor in (1.25, 1.5, 2)} - {last}) if largest else []


def further_leaves(last: int, largest: bool, size: Size) -> list[int]:
    return [last * 3] if largest else [1] * (last > 1)


def more_trees(last: int, largest: bool, size: Size) -> list[int]:
    return [last * 2, last * 3] if largest and last <= 300 else []
