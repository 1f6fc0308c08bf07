"""The factors of the invariant suite, the cases that cover their pairs, and each case's made-up table."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from itertools import combinations, cycle, product
from math import fsum
from zlib import crc32

import geopandas
import numpy as np
import polars as pl
import shapely

PLACE = {"coords": ("x", "y"), "crs": "EPSG:32633"}
RASTERS = {**PLACE, "rasters": "layers", "categorical": ("soil",)}
# Each level of each factor, with the options that state it to `Dataset` and to the command.
FACTORS = {
    "question": {
        "rows": {},
        "groups": {"groups": "site"},
        "same_groups": {"groups": "site", "same_groups": True},
        "dates": {"time": "date"},
        "groups_later": {"groups": "site", "time": "date"},
        "same_groups_later": {"groups": "site", "same_groups": True, "time": "date"},
        "forecast": {"groups": "site", "time": "date", "horizon": 3},
        "map": PLACE,
        "rasters": RASTERS,
        "polygons": RASTERS,  # each row is saved as a polygon of two cells, whose centre is x and y
        "drawn": {**RASTERS, "draw_background": 100},
        "biased": {**RASTERS, "draw_background": 100, "bias": "visits.tif"},
    },
    "target": {
        "number": {"target": "mass"},
        "counts": {"target": "fish"},
        "two_classes": {"target": "seen"},
        "three_classes": {"target": "zone"},
        "presences": {"target": "present", "presence_background": True},
    },
    "weighting": {
        "plain": {},
        "weights": {"weights": "trust"},
        "effort": {"effort": "hours"},
        "both": {"weights": "trust", "effort": "hours"},
    },
    # The costliest invariants run the whole case again, so each case takes a third of them.
    "rerun": {"sealed": {}, "commands": {}, "rewrites": {}},
}
# The pairs of levels that foldwise refuses.
REFUSED = set(product(["two_classes", "three_classes", "presences"], ["effort", "both"]))
REFUSED |= set(
    product(["drawn", "biased"], ["number", "counts", "two_classes", "three_classes", "effort", "both"])
)
REFUSED |= set(product(["forecast"], ["three_classes", "presences"]))

STATED_MODELS = {
    "mixed_counts": ["a=poisson ~ depth + soil + (1|site)", "b=negbin ~ depth + cover + (1|site)"],
    "mixed_number": ["a=linear ~ depth + soil + (depth||site)", "b=linear ~ scale(depth)*cover + (1|site)"],
    "mixed_classes": ["a=logistic ~ depth + (1|site)", "b=logistic ~ depth + cover + soil + (1|site)"],
    "formulas_of_number": ["a=linear ~ poly(depth, 2) + soil", "b=linear ~ ns(depth, 2)*cover"],
    "formulas_of_classes": ["a=logistic ~ depth + cover", "b=logistic:C=1 ~ scale(depth)*soil"],
    "forward": ["ridge:alpha=1,10,select=forward"],
}

SITES, DATES = 12, 6
CELLS, CELL, WEST, NORTH = 16, 100, 500_000, 5_000_000  # the rasters' grid
SOILS = (10, 20, 30)
PREDICTORS = ("depth", "cover", "soil")


@dataclass(frozen=True)
class Case:
    """One level of each factor."""

    levels: tuple[str, ...]
    stated: str | None = None  # a key of `STATED_MODELS`, in place of the default list

    @property
    def name(self):
        return "-".join(filter(None, (*self.levels, self.stated)))

    @property
    def models(self):
        return STATED_MODELS.get(self.stated)

    @property
    def pairs(self):
        return set(combinations(self.levels, 2))

    @property
    def options(self):
        options = {"id": "plot"}
        for factor, level in zip(FACTORS.values(), self.levels, strict=True):
            options |= factor[level]
        return options


def covering_cases():
    """Few cases in which every pair of levels meets, unless it is refused."""
    possible = [case for case in map(Case, product(*FACTORS.values())) if not case.pairs & REFUSED]
    holders = Counter(pair for case in possible for pair in case.pairs)
    # Only a number without an effort has a datum, and pairs alone would give most numbers an effort.
    plain = [case for case in possible if {"number", "plain"} <= set(case.levels)]
    cases = [
        next(case for case in plain if {question, rerun} <= set(case.levels))
        for question, rerun in zip(FACTORS["question"], cycle(FACTORS["rerun"]))
        if (question, "number") not in REFUSED
    ]
    met = Counter(pair for case in cases for pair in case.pairs)

    def worth(case):
        """Its new pairs, of which the scarce count for more; and then how seldom its pairs have met."""
        new = fsum(1 / holders[pair] for pair in case.pairs if not met[pair])
        return new, -sum(met[pair] for pair in case.pairs)

    while len(met) < len(holders):
        cases.append(max(possible, key=worth))
        met.update(cases[-1].pairs)
    return sorted(cases, key=possible.index)


def stated_cases():
    """Further cases, so that formulas and forward selection take no pair of levels from the default list."""
    return [
        Case(("same_groups", "counts", "both", "commands"), "mixed_counts"),
        Case(("groups", "counts", "effort", "rewrites"), "mixed_counts"),
        Case(("groups_later", "number", "plain", "sealed"), "mixed_number"),
        Case(("same_groups", "two_classes", "weights", "sealed"), "mixed_classes"),
        Case(("map", "number", "weights", "rewrites"), "formulas_of_number"),
        Case(("drawn", "presences", "plain", "commands"), "formulas_of_classes"),
        Case(("dates", "three_classes", "plain", "rewrites"), "formulas_of_classes"),
        Case(("groups", "number", "both", "rewrites"), "forward"),
        Case(("dates", "counts", "plain", "sealed"), "forward"),
        Case(("rasters", "number", "weights", "commands"), "forward"),
    ]


def layers():
    """Each predictor's value in each cell of the grid."""
    rng = np.random.default_rng(0)
    south, east = np.mgrid[:CELLS, :CELLS] / CELLS
    return {
        "depth": 15 + 6 * np.sin(5 * east + 2 * south) + rng.normal(0, 3, east.shape),
        "cover": 50 + 10 * np.cos(4 * south) + rng.normal(0, 8, east.shape),
        "soil": rng.choice(SOILS, east.shape).astype("int16"),
    }


def visits():
    """How hard people looked in each cell: hardest in the east."""
    return np.tile(np.linspace(1, 3, CELLS), (CELLS, 1))


def cells_of(table):
    """The grid's row and column for each row of a table."""
    south, east = (NORTH - table["y"].to_numpy()) // CELL, (table["x"].to_numpy() - WEST) // CELL
    return south.astype(int), east.astype(int)


def polygons_of(table):
    """A table as a GeoDataFrame, in which each row covers the cells to either side of its x and y."""
    x, y = table["x", "y"].to_numpy().T
    shapes = shapely.box(x - 0.9 * CELL, y - 0.4 * CELL, x + 0.9 * CELL, y + 0.4 * CELL)
    return geopandas.GeoDataFrame(table.to_dict(as_series=False), geometry=shapes, crs=PLACE["crs"])


def made_up_tables(case):
    """A case's table, with a row for each site and date; and new rows, of which the last two are strange."""
    options = case.options
    rng = np.random.default_rng(crc32(" ".join(options).encode() + options["target"].encode()))
    known = SITES * DATES
    n = known + SITES
    site, visit = np.arange(n) % SITES, np.arange(n) // SITES
    if "horizon" in options:  # longer series, whose new rows are their next three steps
        visit, site = np.divmod(np.arange(n), SITES // 3)
    south, east = np.divmod(rng.choice(CELLS**2, n, replace=False), CELLS)
    if "polygons" in case.levels:
        south, east = np.divmod(2 * rng.choice(CELLS**2 // 2, n, replace=False) + 1, CELLS)
    if "draw_background" in options:
        liking = np.exp(0.25 * layers()["depth"]).ravel()
        south, east = np.divmod(rng.choice(CELLS**2, n, replace=False, p=liking / liking.sum()), CELLS)
    depth, cover, soil = (layer[south, east] for layer in layers().values())
    hours = rng.uniform(0.5, 4, n)
    effort = hours if "effort" in options else 1
    signal = 0.15 * (depth - 15) - 0.05 * (cover - 50) + 0.6 * (soil == SOILS[0])
    if "groups" in options:
        signal += rng.normal(0, 0.7, SITES)[site]
    if "time" in options:
        signal += visit / (visit.max() + 1) if "horizon" in options else 0.15 * visit
    if "coords" in options:
        signal += np.sin(east / 3)
    noisy = signal + rng.normal(0, 0.5, n)
    rank = noisy.argsort().argsort() / n
    table = pl.DataFrame(
        {
            "plot": [f"p{row:03}" for row in range(n)],
            "site": [f"s{number:02}" for number in site],
            "date": [date(2010 + number, 6, 15) for number in visit],
            "x": WEST + CELL * (east + rng.uniform(0.1, 0.9, n)),
            "y": NORTH - CELL * (south + rng.uniform(0.1, 0.9, n)),
            "depth": depth,
            "cover": cover,
            "soil": soil if "rasters" in options else [f"soil {code}" for code in soil],
            "trust": rng.uniform(0.5, 2, n),
            "hours": hours,
            "mass": effort * (10 + noisy),
            "fish": rng.poisson(effort * np.exp(1 + signal / 2)),
            "seen": np.where(rank > 0.5, "yes", "no"),
            "zone": np.array(["low", "middle", "high"])[(3 * rank).astype(int)],
            "present": (rank > 0.6).astype(int),
        }
    )
    if "polygons" in case.levels:
        table = table.with_columns(x=WEST + CELL * east.astype(float), y=NORTH - CELL * (south + 0.5))
    if "draw_background" in options:
        table = table.with_columns(present=1)
    named = {*PREDICTORS, *options.get("coords", ()), *options.values()}
    table = table.select(name for name in table.columns if name in named)
    new = table[known:].drop(options["target"])
    new[-1, "depth"] = 500.0
    if "groups" in options and "horizon" not in options:  # a forecast refuses a series without a past
        new[-2, "site"] = "unknown"
    return table[:known].drop(PREDICTORS if "rasters" in options else ()), new
