"""How often the area of applicability flags ordinary fresh rows, and rows far beyond one training range.

    FOLDWISE_REFERENCE=folder python benchmarks/area.py

A far row is a fresh one with one input moved: a numeric predictor, picked at random, to between half a width
and two widths of its training range beyond either end; a place as far beyond the sampled box; or a date
to the middle of the half year that was never sampled, give or take two months.
"""

import os
from pathlib import Path

import numpy as np
import polars as pl
from harness import print_table

import foldwise as fw

SAMPLES = 5


def real(name):
    return pl.read_csv(Path(os.environ["FOLDWISE_REFERENCE"], "data", name), null_values=["NA", ""])


def simulated(rows, width, draw):
    def case(rng):
        X = getattr(rng, draw)(size=(rows + 500, width))
        table = pl.from_numpy(X).with_columns(y=X[:, :2].sum(axis=1) + rng.normal(size=len(X)))
        return table[:rows], table[rows:], {}, "ridge:alpha=10"

    return case


def sites(rng):
    site = np.repeat(np.arange(130), 8)
    X = rng.normal(size=(130, 6))[site]
    table = pl.from_numpy(X).with_columns(site=site, y=X[:, 0] + rng.normal(size=len(X)))
    return table[:240], table[240:], {"groups": "site"}, "ridge:alpha=10"


def summers(rng):
    days = np.arange("2012-01-01", "2022-01-01", 3, dtype="M8[D]")
    table = pl.DataFrame({"date": days, "wind": rng.normal(size=len(days))})
    table = table.with_columns(y=pl.col("wind") + pl.col("date").dt.month() + rng.normal(size=len(days)))
    table = table.filter(pl.col("date").dt.month().is_between(4, 9))
    last = table["date"].dt.year() == 2021
    return table.filter(~last), table.filter(last), {"time": "date"}, "ridge:alpha=1,with=time"


def plots(rng):
    xy = rng.uniform(0, 10_000, (700, 2))
    table = pl.DataFrame({"east": xy[:, 0], "north": xy[:, 1], "ndvi": rng.normal(size=700)})
    table = table.with_columns(y=np.sin(xy / 2000).sum(axis=1) + table["ndvi"] + rng.normal(0, 0.3, 700))
    return table[:200], table[200:], {"coords": ("east", "north"), "crs": "planar"}, "kriging"


def halved(name, target, drop=(), model="ridge:alpha=1", most=1000):
    def case(rng):
        table = real(name).drop(drop).drop_nulls(target).rename({target: "y"})
        table = table[rng.permutation(len(table))]
        rows = min(most, len(table) // 2)
        return table[:rows], table[rows : rows + 1000], {}, model

    return case


def meuse(rng):
    names = {"x": "east", "y": "north"}
    table = real("meuse.csv").rename(names).select("east", "north", "dist", y=pl.col("zinc").log())
    cells = real("meuse_grid.csv").rename(names).select("east", "north", "dist")
    return table, cells, {"coords": ("east", "north"), "crs": "planar"}, "kriging"


def next_year(name):
    def case(rng):
        table = real(f"forecast/{name}.csv").with_columns(pl.col("time").str.to_date()).drop_nulls("y")
        table = table.filter(pl.col("series") == table["series"][0]).drop("series")
        year = table["time"].dt.year()
        coming = year.max() - rng.integers(3)
        return table.filter(year < coming), table.filter(year == coming), {"time": "time"}, "linear:with=time"

    return case


CASES = {
    "normal, 100 rows × 3": simulated(100, 3, "normal"),
    "normal, 2,000 × 10": simulated(2000, 10, "normal"),
    "normal, 100 × 200": simulated(100, 200, "normal"),
    "log-normal, 300 × 5": simulated(300, 5, "lognormal"),
    "log-normal, 300 × 100": simulated(300, 100, "lognormal"),
    "new sites, from 30": sites,
    "next summer": summers,
    "kriging in a square": plots,
    "penguins": halved("penguins.csv", "body_mass_g"),
    "eels": halved("anguilla_train.csv", "Angaus", ["Site"], "logistic:C=1"),
    "house values": halved("california_housing.csv", "median_house_value", ["longitude", "latitude"]),
    "crops, 64 bands": halved("maipo.csv", "croptype", ["field", "utmx", "utmy"], "knn:k=5"),
    "Meuse, the map's cells": meuse,
    "CO₂, next year": next_year("co2"),
    "greenness, next year": next_year("neon_greenness"),
}


def moved(training, fresh, names, rng):
    """The fresh rows, each with one of the named columns far beyond its training range."""
    picked, columns = rng.choice(names, len(fresh)), {}
    for name in names:
        low, high = training[name].min(), training[name].max()
        beyond = rng.uniform(0.5, 2, len(fresh)) * (high - low)
        far = np.where(rng.random(len(fresh)) < 0.5, low - beyond, high + beyond)
        columns[name] = np.where(picked == name, far, fresh[name].cast(pl.Float64).to_numpy())
    return fresh.with_columns(**columns)


def flagged(case, seed):
    """The share of fresh rows, and of those far out in a predictor, in place and in season."""
    rng = np.random.default_rng(seed)
    training, fresh, roles, spec = case(rng)
    evaluation = fw.evaluate(fw.Dataset(training, target="y", **roles), spec, n_jobs=1, seed=seed)
    model = evaluation.select(learning_curve=False).fit()
    numbers = [name for name in model.features if training[name].dtype.is_numeric()]
    tables = [fresh, None, None, None]
    if numbers:
        tables[1] = moved(training, fresh, numbers, rng)
    if "coords" in roles:
        tables[2] = moved(training, fresh, list(roles["coords"]), rng)
    if case is summers:
        tables[3] = fresh.with_columns(date=np.datetime64("2021-01-01") + rng.integers(-60, 60, len(fresh)))
    return [np.nan if table is None else model.outside_area(table).mean() for table in tables]


def lines():
    for name, case in CASES.items():
        shares = np.mean([flagged(case, seed) for seed in range(SAMPLES)], axis=0)
        yield name, *("" if np.isnan(share) else f"{share:.0%}" for share in shares)


if __name__ == "__main__":
    print_table(["Table", "Fresh rows", "Far in a predictor", "Far in place", "Far in season"], lines())
