"""Tables whose truth is known, for coverage_study.py: simulated ones, and samples of large real ones."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from real_tables import TABLES, RealTable
from scipy.signal import lfilter
from scipy.special import expit, softmax

from foldwise.core.data import Data
from foldwise.core.target_kinds import PRESENCES

FRESH = 2000  # their noise is averaged out exactly, so few are needed


@dataclass(frozen=True)
class World:
    """Predictors for a sample and for fresh rows, and a part of the target that they don't explain."""

    X: np.ndarray
    fresh: np.ndarray
    hidden: Any = 0.0
    fresh_hidden: Any = 0.0
    roles: dict[str, np.ndarray] = field(default_factory=dict)
    domain: np.ndarray | None = None


def independent(rng, n, p):
    return World(rng.normal(size=(n, p)), rng.normal(size=(max(FRESH, 3 * n), p)))


def grouped(rng, n, p, *, groups, uneven=False):
    """Half of each predictor's variance is shared within a group, and so is an effect with sd 1."""
    sizes = rng.lognormal(sigma=0.7, size=groups) if uneven else np.ones(groups)
    group = np.repeat(np.arange(groups), np.ceil(sizes / sizes.sum() * n - 1e-9).astype(int))
    X = (rng.normal(size=(groups, p))[group] + rng.normal(size=(len(group), p))) / np.sqrt(2)
    fresh, effects = rng.normal(size=(FRESH, p)), rng.normal(size=groups)
    return World(X, fresh, effects[group], _standard(rng.normal(size=FRESH)), {"groups": group})


def series(rng, n, p, *, memory):
    """Predictors and a hidden driver are AR(1) series; fresh rows come from their long run."""
    shocks = rng.normal(size=(n + 200, p + 1)) * np.sqrt(1 - memory**2)
    paths = lfilter([1], [1, -memory], shocks, axis=0)[200:]
    fresh, hidden = rng.normal(size=(FRESH, p)), _standard(rng.normal(size=FRESH))
    return World(paths[:, 1:], fresh, paths[:, 0], hidden, {"time": np.arange(n, dtype=float)})


def clustered(rng, n, p, *, clusters, reach):
    """Predictors and a hidden driver are smooth fields on a square; fresh rows are a map of all of it."""
    centres = rng.random((clusters, 2))
    places = (centres[np.arange(n) % clusters] + 0.02 * rng.normal(size=(n, 2))).clip(0, 1)
    domain = rng.random((FRESH, 2))
    waves, phases = rng.normal(size=(p + 1, 2, 30)) / reach, rng.random((p + 1, 1, 30)) * 2 * np.pi
    fields = np.sqrt(2 / 30) * np.cos(np.vstack([places, domain]) @ waves + phases).sum(axis=-1).T
    X = 0.9 * fields[:, 1:] + 0.4 * rng.normal(size=(n + FRESH, p))
    return World(X[:n], X[n:], fields[:n, 0], fields[n:, 0], {"coords": places}, domain[:500])


def sites_by_years(rng, n, p, *, sites, site_sd, year_sd):
    """Each site is seen every year. Fresh rows are new sites in other years."""
    site, year = np.indices((sites, n // sites)).reshape(2, -1)
    hidden = site_sd * rng.normal(size=sites)[site] + year_sd * rng.normal(size=n // sites)[year]
    fresh, roles = (
        np.hypot(site_sd, year_sd) * _standard(rng.normal(size=FRESH)),
        {"groups": site, "time": year * 1.0},
    )
    return World(rng.normal(size=(n, p)), rng.normal(size=(FRESH, p)), hidden, fresh, roles)


def _standard(values):
    return (values - values.mean()) / values.std()


@dataclass(frozen=True)
class Sample:
    data: Data
    fresh: Data  # rows to predict
    outcomes: Data  # their targets: the rows again for each possible one, weighted by its chance
    domain: np.ndarray | None = None


@dataclass(frozen=True)
class Design:
    """A kind of table, and a search on it. A regression's noise has variance 1."""

    name: str
    n: int
    metrics: tuple[str, ...]
    models: dict[str, int] | tuple[str, ...] | None  # how many candidates of each; built-in ones; the default
    world: Callable[..., World] = independent
    p: int = 3
    signal: float = 1.0  # the sd of the part that the predictors explain
    offset: float = 0.0  # of the log odds
    tails: float | None = None  # the degrees of freedom of t-distributed noise
    cv: str | None = None  # None for the default
    tunes_threshold: bool = False
    rule: str = "best"
    n_classes: int = 2
    weighted: bool = False
    costly: bool = False  # it gets a third as many samples
    developed_on: bool = False  # whether the method's constants were set on it

    @property
    def classifies(self):
        return self.metrics[0] not in ("rmse", "mae", "r2")

    @property
    def label(self):
        return f"{self.name}, {self.n} rows, {self.metrics[0]}"

    @property
    def kind(self):
        return getattr(self.world, "func", self.world).__name__

    def draw(self, rng):
        while True:
            world = self.world(rng, self.n, self.p)
            mean, n = self._mean(world.X, world.hidden), len(world.X)
            if self.classifies:
                y = (rng.random(n)[:, None] < mean[:, ::-1].cumsum(axis=1)[:, :-1]).sum(axis=1)
            elif self.tails:
                y = mean + rng.standard_t(self.tails, n) * np.sqrt(1 - 2 / self.tails)
            else:
                y = mean + rng.normal(size=n)
            if not self.classifies or np.bincount(y, minlength=self.n_classes).min() >= 20 / self.n_classes:
                break
        coding = {
            "features": tuple(f"x{each}" for each in range(self.p)),
            "classes": tuple(range(self.n_classes)) if self.classifies else (),
        }
        weights = rng.lognormal(sigma=0.8, size=n) if self.weighted else None
        data, expected = (
            Data(X=world.X, y=y, weights=weights, **coding, **world.roles),
            self._mean(world.fresh, world.fresh_hidden),
        )
        if self.classifies:
            y, weights = np.repeat(np.arange(self.n_classes), len(expected)), expected.T.ravel()
        else:
            # Two points with the noise's variance are exact for squared errors; MAE needs its shape.
            noise = _standard(np.random.default_rng(0).normal(size=len(expected)))
            y, weights = np.append(expected - noise, expected + noise), None
        fresh = Data(X=world.fresh, y=np.zeros(len(expected)), **coding)
        outcomes = Data(X=np.empty((len(y), 0)), y=y, features=(), classes=data.classes, weights=weights)
        return Sample(data, fresh, outcomes, world.domain)

    def _mean(self, X, hidden):
        """The target's, or each class's chance."""
        slopes = 0.7 ** np.arange(self.p)
        curve = (X[:, 1] ** 2 - 1) / np.sqrt(2)
        mean = self.signal * (0.95 * X @ slopes / np.linalg.norm(slopes) + 0.3 * curve) + hidden
        if not self.classifies:
            return mean
        if self.n_classes == 2:
            return expit(np.outer(mean + self.offset, [-1, 1]))
        angles = 2 * np.pi * np.arange(self.n_classes) / self.n_classes
        return softmax(
            np.outer(mean, np.cos(angles)) + self.signal * np.outer(X[:, 2], np.sin(angles)), axis=1
        )


@dataclass(frozen=True)
class RealDesign:
    """Random rows of a real table. The truth is found on up to 10,000 of its other rows."""

    table: RealTable
    n: int
    developed_on: bool = False
    cv, tunes_threshold, rule, costly, kind = None, False, "best", False, "real"

    @property
    def name(self):
        return self.table.name

    @property
    def label(self):
        return f"{self.name}, {self.n} rows"

    @property
    def metrics(self):
        return ("brier", "error") if self.table.classes else ("rmse", "mae")

    @property
    def models(self):
        return ("logistic:C=0.01,0.1,1,10" if self.table.classes else "ridge", "knn:k=1,2,3,5,7,10,15,20,30")

    @property
    def classifies(self):
        return self.table.classes

    def draw(self, rng):
        everyone = _population(self.table)
        while True:
            order = rng.permutation(len(everyone))
            data, fresh = everyone.take(order[: self.n]), everyone.take(order[self.n :][:10_000])
            if not data.classes or np.bincount(data.y, minlength=len(data.classes)).min() >= 3:
                return Sample(data, fresh, fresh)


@dataclass(frozen=True)
class SpeciesDesign:
    """Presences and background in a simulated landscape. The truth is the AUC of the whole map."""

    name: str
    n: int  # presences
    breadth: float  # of the niche, in standard deviations of the layers
    developed_on: bool = False
    cv, tunes_threshold, rule, costly, kind = None, False, "best", False, "background"
    metrics, models, classifies = ("auc",), ("gam", "logistic"), True

    @property
    def label(self):
        return f"{self.name}, {self.n} presences"

    def draw(self, rng):
        places = rng.random((4 * FRESH, 2))
        waves, phases = rng.normal(size=(3, 2, 30)) / 0.12, rng.random((3, 1, 30)) * 2 * np.pi
        X = np.sqrt(2 / 30) * np.cos(places @ waves + phases).sum(axis=-1).T
        X[:, 0] = 0.3 * X[:, 0] + 3.4 * (places[:, 1] - 0.5)  # as temperature follows latitude
        density = softmax(
            -(((X[:, 0] - 0.5) / self.breadth) ** 2) - ((X[:, 1] - 1) / (2 * self.breadth)) ** 2
        )
        rows = np.append(rng.choice(len(X), self.n, p=density), rng.choice(len(X), 1000, replace=False))
        coding = {"features": ("x0", "x1", "x2"), "classes": (0, 1), "declared_kind": PRESENCES}
        data = Data(X=X[rows], y=np.repeat([1, 0], [self.n, 1000]), coords=places[rows], **coding)
        fresh = Data(X=X, y=np.zeros(len(X), dtype=int), **coding)
        weights = np.append(density, np.full(len(X), 1 / len(X)))
        outcomes = Data(
            X=np.empty((2 * len(X), 0)),
            y=np.repeat([1, 0], len(X)),
            features=(),
            classes=(0, 1),
            weights=weights,
        )
        return Sample(data, fresh, outcomes)


@cache
def _population(table):
    rows = table.read().drop_nulls().unique(maintain_order=True)
    rows = rows.drop("y").to_dummies(pl.selectors.string()).with_columns(y=rows["y"])
    classes = tuple(sorted(rows["y"].unique())) if table.classes else ()
    y = np.searchsorted(classes, rows["y"].to_numpy()) if classes else rows["y"].to_numpy()
    return Data(
        X=rows.drop("y").to_numpy().astype(float), y=y, features=tuple(rows.columns[:-1]), classes=classes
    )


CLASSES, RMSE = ("error", "brier", "auc"), ("rmse",)
RARE = {"offset": -3.4, "signal": 1.0}  # 5% positive
BOTH, MIXED = {"logistic": 5, "knn": 25}, {"ridge": 10, "knn": 20}


def groups(count, **options):
    return partial(grouped, groups=count, **options)


def years(sites, site_sd, year_sd):
    return partial(sites_by_years, sites=sites, site_sd=site_sd, year_sd=year_sd)


def memory(value):
    return partial(series, memory=value)


def clusters(count, reach):
    return partial(clustered, clusters=count, reach=reach)


developed_on = partial(Design, developed_on=True)

DESIGNS = (
    developed_on("noise", 50, CLASSES, {"knn": 40}, signal=0),
    developed_on("noise", 120, CLASSES, {"knn": 50}, signal=0),
    developed_on("noise", 100, CLASSES, {"logistic": 1}, signal=0),
    developed_on("noise, 6 predictors", 200, ("brier", "log_loss"), {"logistic": 1}, p=6, signal=0),
    developed_on("signal", 100, CLASSES, {"knn": 50}, signal=1.5),
    developed_on("signal", 60, CLASSES, {"logistic": 1}, signal=1.5),
    developed_on("5% positive", 250, CLASSES, BOTH, **RARE),
    developed_on("signal", 50, RMSE, {"ridge": 20}, p=10),
    developed_on("heavy tails (t, 5 df)", 100, RMSE, MIXED, tails=5),
    developed_on("12 groups", 240, RMSE, MIXED, groups(12)),
    developed_on("20 groups", 200, CLASSES, BOTH, groups(20)),
    developed_on("AR(1) 0.8", 300, RMSE, MIXED, memory(0.8)),
    developed_on("20 clusters", 200, RMSE, MIXED, clusters(20, 0.1)),
    developed_on("noise", 70, CLASSES, BOTH, signal=0),
    developed_on("signal", 120, ("rmse", "mae", "r2"), {"ridge": 1}, p=15),
    developed_on("clear signal", 150, ("error", "brier", "log_loss"), BOTH, signal=3),
    Design("faint signal", 150, ("brier", "log_loss"), {"logistic": 1}, p=10, signal=0.3),
    Design("noise", 250, ("error", "brier"), {"knn": 200}, signal=0),
    Design("noise, unstratified", 100, CLASSES, {"knn": 30}, signal=0, cv="kfold:stratify=false"),
    Design("signal", 50, CLASSES, BOTH, signal=2),
    Design("strong signal", 150, CLASSES, BOTH, signal=8),
    Design("signal, 5 folds x 3", 200, CLASSES, {"knn": 20}, cv="kfold:k=5,repeats=3"),
    Design("signal, leave-one-out", 80, ("error", "brier"), {"knn": 30}, signal=1.5, cv="loo"),
    Design("signal, holdout", 400, CLASSES, {"knn": 30}, cv="holdout"),
    Design("signal", 2000, CLASSES, {"logistic": 3}),
    Design("5% positive", 600, CLASSES, {"logistic": 3}, **RARE),
    Design("tuned threshold", 200, ("f1", "tss"), {"knn": 8}, offset=-1.3, tunes_threshold=True),
    Design("noise, 20% positive", 150, ("average_precision", "mcc"), {"knn": 20}, signal=0, offset=-1.4),
    Design("noise", 60, RMSE, MIXED, signal=0),
    Design("signal", 100, ("rmse", "mae", "r2"), {"ridge": 1}, p=20),
    Design("signal", 2000, RMSE, {"ridge": 200}, p=10),
    Design("heavy tails (t, 5 df)", 50, RMSE, {"ridge": 10}, tails=5),
    Design("heavy tails (t, 4.5 df)", 500, RMSE, {"ridge": 30}, tails=4.5),
    Design("10 groups", 200, RMSE, {"ridge": 20}, groups(10)),
    Design("10 groups", 200, CLASSES, {"knn": 30}, groups(10)),
    Design("25 uneven groups", 300, RMSE, MIXED, groups(25, uneven=True)),
    Design("15 groups, noise", 150, CLASSES, {"knn": 20}, groups(15), signal=0),
    Design("50 groups", 250, CLASSES, BOTH, groups(50)),
    Design("AR(1) 0.5", 150, RMSE, {"ridge": 10}, memory(0.5)),
    Design("AR(1) 0.9", 500, RMSE, MIXED, memory(0.9)),
    Design("AR(1) 0.8", 300, CLASSES, {"knn": 30}, memory(0.8)),
    Design("AR(1) 0.8, time blocks", 200, RMSE, MIXED, memory(0.8), cv="timeblocks"),
    Design("10 clusters", 200, RMSE, MIXED, clusters(10, 0.15)),
    Design("30 clusters", 300, CLASSES, {"knn": 30}, clusters(30, 0.1)),
    Design("default list", 150, RMSE, None, signal=2, costly=True),
    Design("default list", 200, ("brier", "error"), None, signal=2, costly=True),
    Design("default list, 25 groups", 200, RMSE, None, groups(25), costly=True),
    Design(
        "ensembles",
        150,
        RMSE,
        ("forest:trees=20,leaf=3", "lightgbm:trees=20,60,extra_trees=false"),
        costly=True,
    ),
    Design("5 classes", 200, ("brier", "error"), {"logistic": 3, "knn": 25}, signal=1.5, n_classes=5),
    Design("20 classes", 400, ("brier", "error"), {"knn": 30}, signal=3, n_classes=20),
    Design("weights", 200, ("rmse", "mae"), MIXED, weighted=True),
    Design("weights", 200, ("brier", "error"), BOTH, signal=1.5, weighted=True),
    Design("one-se", 120, RMSE, MIXED, rule="one-se"),
    Design("one-se", 150, ("brier", "error"), BOTH, signal=1.5, rule="one-se"),
    Design("30 sites x 20 years, year effects", 600, RMSE, {"ridge": 5}, years(30, 0, 1)),
    Design("30 sites x 20 years, both effects", 600, RMSE, {"ridge": 5}, years(30, 1, 1)),
    Design("15 sites x 30 years, site effects", 450, RMSE, {"ridge": 5}, years(15, 1, 0)),
    Design(
        "AR(1) 0.5, 30 forecasts of one step",
        150,
        RMSE,
        {"ridge": 5},
        memory(0.5),
        cv="forward:k=30,horizon=1",
    ),
    SpeciesDesign("background, narrow species", 80, 0.25),
    SpeciesDesign("background, narrow species", 300, 0.25),
    SpeciesDesign("background, middling species", 30, 0.6),
    SpeciesDesign("background, middling species", 150, 0.6),
    SpeciesDesign("background, widespread species", 80, 1.5),
)

_NAMED = {table.name: table for table in TABLES}
_POPULATIONS = (
    *(
        _NAMED[name]
        for name in ("house values", "bike hires", "diamonds", "computer activity", "loan default")
    ),
    RealTable("Amazon biomass", "amazon_agb_grid.csv", False, "ABG1"),
    RealTable("earthquake magnitudes", "earthquakes_global.csv", False, "Magnitude", ("Date",)),
    RealTable("soil water", "cookfarm_30cm.csv", False, "VW", ("SOURCEID", "Date", "altitude")),
    RealTable(
        "rodent weights",
        "portal_surveys.csv",
        False,
        "weight",
        ("record_id", "species_id", "genus", "species", "taxa"),
    ),
    RealTable("casual riders", "islp_bikeshare.csv", False, "casual", ("registered", "bikers")),
    RealTable(
        "district populations",
        "california_housing.csv",
        False,
        "population",
        ("total_rooms", "total_bedrooms"),
    ),
)
REAL_DESIGNS = tuple(RealDesign(table, n) for table in _POPULATIONS for n in (100, 400, 1_600))
