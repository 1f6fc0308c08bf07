"""Kinds of row that prediction intervals could fail while they hold on average, for prediction_intervals.py.

Each design draws a training table, fresh rows of the kind, the models and the roles.
"""

from functools import partial

import numpy as np
import polars as pl

FRESH = 1_000


def gaps(rng, *, share, lacking, model="linear"):
    """`share` of each predictor is missing in training, and the fresh rows lack those in `lacking`."""

    def rows(n, share):
        X = rng.normal(size=(n, 4))
        y = X @ [6, 3, 1, 0] + rng.normal(0, 2, n)
        X[rng.random(X.shape) < share] = np.nan
        return pl.DataFrame(X, schema=["main", "second", "third", "idle"]).with_columns(y=y)

    fresh = rows(FRESH, share).with_columns(pl.lit(np.nan).alias(name) for name in lacking)
    return rows(300, share), fresh, [model], {}


def means(rng, *, most=np.inf, stated=True):
    """Each row is the mean of n fish, and is weighted by n."""

    def rows(count):
        x, n = rng.normal(size=count), np.ceil(rng.lognormal(1.5, 1.3, count))
        return pl.DataFrame({"x": x, "n": n, "y": 12 * x + rng.normal(0, 6, count) / np.sqrt(n)})

    fresh = rows(2 * FRESH).filter(pl.col("n") <= most)
    return rows(300), fresh if stated else fresh.drop("n"), ["linear"], {"weights": "n"}


def counts(rng, *, expected):
    def rows(x):
        return pl.DataFrame({"x": x, "y": rng.poisson(np.exp(0.3 + 0.8 * x))})

    fresh = rows((np.log(rng.uniform(*expected, FRESH)) - 0.3) / 0.8)
    return rows(rng.normal(size=400)), fresh, ["poisson"], {}


def clusters(rng, *, count):
    """Each cluster has an effect of its own. The fresh rows lie at new places between them."""

    def rows(centres, size):
        n = len(centres) * size
        east, north = (centres.repeat(size, axis=0) + rng.normal(0, 300, (n, 2))).T
        x, effect = rng.normal(size=n), rng.normal(0, 2, len(centres)).repeat(size)
        return pl.DataFrame(
            {"east": east, "north": north, "x": x, "y": 2 * x + effect + rng.normal(0, 0.5, n)}
        )

    centres = rng.uniform(0, 50_000, (count, 2))
    between = rng.dirichlet(np.full(count, 0.5), FRESH) @ centres
    return rows(centres, 30), rows(between, 1), ["linear"], {"coords": ("east", "north"), "crs": "planar"}


def years(rng, *, effect):
    """Four years, of which some are good and some bad. Each fresh row has a fifth year of its own."""

    def rows(year, shift):
        x = rng.normal(size=len(year))
        return pl.DataFrame({"year": year, "x": x, "y": 2 * x + shift + rng.normal(size=len(x))})

    training = rows(np.arange(2020, 2024).repeat(50), rng.normal(0, effect, 4).repeat(50))
    return training, rows(np.full(FRESH, 2024), rng.normal(0, effect, FRESH)), ["linear"], {"time": "year"}


KINDS = {
    "lack the main predictor, as no training row did": partial(gaps, share=0, lacking=["main"]),
    "lack it, as 5% did": partial(gaps, share=0.05, lacking=["main"]),
    "lack it, as 20% did": partial(gaps, share=0.2, lacking=["main"]),
    "lack the two main ones, as 1% did": partial(gaps, share=0.1, lacking=["main", "second"]),
    "have gaps as the training rows do, in 10% of cells": partial(gaps, share=0.1, lacking=[]),
    "are weighted means, and give their weights": means,
    "are the lightest of those": partial(means, most=2),
    "are weighted means, and don't give their weights": partial(means, stated=False),
    "are counts, with 1 to 2 expected": partial(counts, expected=(1, 2)),
    "are counts, with 2 to 3 expected": partial(counts, expected=(2, 3)),
    **{f"lie between {count} unlike clusters": partial(clusters, count=count) for count in (4, 6, 8, 12)},
    "follow four alike years": partial(years, effect=0),
    "follow four unlike years": partial(years, effect=2),
}
