"""Formulas and forward selection: agreement with glmmTMB, speed, and the coverage of the effects' intervals.

    python benchmarks/hypotheses.py reference FOLDER   # glmmTMB's fits, as JSON files beside their tables
    python benchmarks/hypotheses.py large
    python benchmarks/hypotheses.py coverage [--samples 1000] [--only WORD]
    python benchmarks/hypotheses.py noise [--samples 40]
    python benchmarks/hypotheses.py selector

Times are CPU seconds on one thread.
"""

import argparse
import json
import time
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from harness import print_table
from scipy.spatial.distance import cdist
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import foldwise as fw
from foldwise.models import list_candidates
from foldwise.prediction.effects import effects_of
from foldwise.running import RunSettings
from foldwise.workflow.division import Division
from foldwise.workflow.planning import plan

MODELS = {"gaussian": "linear", "binomial": "logistic", "poisson": "poisson", "nbinom2": "negbin"}
TRUTH = np.array([0.3, 0.4, -0.3])  # the intercept, a predictor of the row, and one of its site


def timed(call, repeats=1):
    """The least CPU time of a call, and its result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = call()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def against_reference(path):
    golden = json.loads(path.read_text())
    target, terms = golden["formula"].split(" ~ ")
    table = pl.read_csv(path.with_name(golden["table"]))
    data, model = fw.Dataset(table, target=target), f"{MODELS[golden['family']]} ~ {terms}"
    seconds, evaluation = timed(lambda: fw.evaluate(data, [model], cv=10, n_jobs=1), repeats=4)
    selection = evaluation.select()
    effects, fitted = selection.effects.to_polars(), selection.fit()
    estimates, errors = (np.array(list(golden[key].values())) for key in ("coefficients", "standard_errors"))
    predicted = fitted.predict_proba(table)[:, 1] if fitted.classes else fitted.predict(table)
    return (
        model,
        f"{np.abs((effects['estimate'].to_numpy() - estimates) / errors).max():.4f}",
        f"{np.abs(effects['se'].to_numpy() / errors - 1).max():.1%}",
        f"{np.abs(predicted / golden['known_group'] - 1).max():.3%}",
        f"{seconds:.3f}",
        f"{seconds / golden['seconds']['glmmTMB']:.1f}",
    )


def reference(options):
    print_table(
        ["Model", "Coefficients, in SEs", "SEs", "Predictions", "10 folds, s", "In glmmTMB fits"],
        map(against_reference, sorted(Path(options.folder).glob("*.json"))),
    )


@dataclass(frozen=True)
class Design:
    """Rows at sites, whose truth is `TRUTH`. `random` is the rest of the formula."""

    name: str
    model: str
    random: str = ""
    sites: int = 30
    visits: int = 8
    site_sd: float = 0.6
    slope_sd: float = 0.0
    year_sd: float = 0.0
    drawn_from: str | None = None  # if not the model's own distribution
    roles: tuple[str, ...] = ()
    gaps: float = 0.0
    # The distance over which z and the sites' levels are alike, on a map of width 1. Not in a design's seed.
    alike: float | None = field(default=None, repr=False)

    @property
    def formula(self):
        return f"{self.model} ~ x + z{self.random}"

    @property
    def truth(self):
        """Without a random effect, a log link's intercept is that of the mean over sites."""
        is_marginal = not self.random and self.model in ("poisson", "negbin")
        return TRUTH + np.array([self.site_sd**2 / 2 if is_marginal else 0, 0, 0])

    def draw(self, rng):
        site, year = np.divmod(np.arange(self.sites * self.visits), self.visits)
        x = rng.normal(size=len(site))
        of_sites, place = rng.normal(size=(3, self.sites)), {}
        if "coords" in self.roles:
            places = rng.random((self.sites, 2))
            place = {"east": places[site, 0], "north": places[site, 1]}
            if self.alike:
                of_sites = of_sites @ np.linalg.cholesky(np.exp(-cdist(places, places) / self.alike)).T
        z, level, other = of_sites[:, site]
        linear = TRUTH @ [np.ones(len(site)), x, z] + self.site_sd * level
        linear += self.slope_sd * (0.6 * level + 0.8 * other) * x
        linear += rng.normal(0, self.year_sd, self.visits)[year]
        hours, trust = rng.uniform(0.5, 4, (2, len(site)))
        mean = np.exp(linear) * (hours if "effort" in self.roles else 1)
        y = {
            "linear": lambda: rng.normal(linear, 1 / np.sqrt(trust) if "weights" in self.roles else 1),
            "logistic": lambda: rng.binomial(1, mean / (1 + mean)),
            "poisson": lambda: rng.poisson(mean),
            "negbin": lambda: rng.poisson(mean * rng.gamma(1.5, 1 / 1.5, len(site))),
        }[self.drawn_from or self.model]()
        x[rng.random(len(x)) < self.gaps] = np.nan
        labels = {"site": np.char.add("s", site.astype(str)), "year": np.char.add("y", year.astype(str))}
        labels |= {"region": site % 10, "plot": year % 4}
        table = pl.DataFrame({"y": y, "x": x, "z": z, "hours": hours, "trust": trust, **labels, **place})
        columns = {"groups": "site", "effort": "hours", "weights": "trust", "coords": ("east", "north")}
        return fw.Dataset(
            table,
            target="y",
            features=["x", "z"],
            task="classification" if self.model == "logistic" else "regression",
            crs="planar" if place else None,
            **{role: columns[role] for role in self.roles},
        )


ALONE = {"visits": 1, "site_sd": 0.0}
PLACES = {"sites": 200, "visits": 1, "site_sd": 1.0, "roles": ("coords",)}
SITE = " + (1|site)"
DESIGNS = [
    Design("30 rows", "linear", **ALONE),
    Design("200 rows", "logistic", sites=200, **ALONE),
    Design("100 rows, effort", "poisson", sites=100, roles=("effort",), **ALONE),
    Design("200 rows, effort", "negbin", sites=200, roles=("effort",), **ALONE),
    Design("200 rows, overdispersed", "poisson", sites=200, drawn_from="negbin", **ALONE),
    Design("100 rows, weights", "linear", sites=100, roles=("weights",), **ALONE),
    Design("100 rows, a fifth missing", "linear", sites=100, gaps=0.2, **ALONE),
    Design("30 groups", "linear", roles=("groups",)),
    Design("30 groups, effort", "poisson", roles=("groups", "effort")),
    Design("30 groups, effort", "negbin", roles=("groups", "effort")),
    Design("30 sites", "linear", SITE),
    Design("30 sites", "logistic", SITE),
    Design("30 sites, effort", "poisson", SITE, roles=("effort",)),
    Design("30 sites, effort", "negbin", SITE, roles=("effort",)),
    Design("30 sites, weights", "linear", SITE, roles=("weights",)),
    Design("30 sites, weights", "poisson", SITE, roles=("weights",)),
    Design("30 sites, correlated slopes", "linear", " + (x|site)", slope_sd=0.4),
    Design("30 sites crossed with 30 years", "linear", f"{SITE} + (1|year)", visits=30, year_sd=0.5),
    Design("30 groups in 10 regions", "linear", " + (1|region)", roles=("groups",)),
    Design("30 groups of 4 plots", "linear", " + (1|site:plot)", roles=("groups",)),
    Design("200 places, unrelated", "linear", **PLACES),
    Design("200 places, alike over 0.1", "linear", alike=0.1, **PLACES),
    Design("200 places, alike over 0.3", "linear", alike=0.3, **PLACES),
    Design("200 places, alike over 0.1", "negbin", alike=0.1, **PLACES),
    Design("60 sites at places, unrelated", "poisson", SITE, sites=60, roles=("coords",)),
    Design("60 sites at places, alike over 0.1", "poisson", SITE, sites=60, alike=0.1, roles=("coords",)),
]


def covers(design, number):
    """Whether each term's interval holds its truth. The formula is only fitted, and not validated."""
    rng = np.random.default_rng([zlib.crc32(repr(design).encode()), number])
    division, procedure = plan(Division(design.draw(rng)), [design.formula], None, None, RunSettings())
    data = division.training.data
    (candidate,) = list_candidates(procedure.models, data, len(data))
    terms = effects_of(candidate.fit(data, 0), data, 0)["terms"]
    return [
        term["low"] is not None and term["low"] <= truth <= term["high"]
        for term, truth in zip(terms, design.truth, strict=True)
    ]


def coverage(options):
    def line(design):
        shares = np.mean([covers(design, number) for number in range(options.samples or 1000)], axis=0)
        return design.formula, design.name, *(f"{share:.1%}" for share in shares)

    designs = [design for design in DESIGNS if options.only in f"{design.formula} {design.name}"]
    print_table(["Model", "Design", "Intercept", "x, of the row", "z, of the site"], map(line, designs))


def large(options):
    def line(model):
        design = Design("", model, SITE, sites=5_000, visits=20, roles=("groups",))
        data = design.draw(np.random.default_rng(0))
        validating, evaluation = timed(lambda: fw.evaluate(data, [design.formula], cv=10, n_jobs=1))
        analysing, _ = timed(lambda: evaluation.select().to_dict())
        return design.formula, f"{validating:.1f}", f"{validating + analysing:.1f}"

    print_table(
        ["100,000 rows in 5,000 groups", "10 folds, s", "With the result, s"], map(line, MODELS.values())
    )


def wide_table(rng, slopes, rows=200, columns=150):
    X = rng.normal(size=(rows, columns))
    table = pl.DataFrame(X, schema=[f"x{at}" for at in range(columns)])
    return table.with_columns(y=X[:, : len(slopes)] @ np.array(slopes) + rng.normal(size=rows))


def noise(options):
    def measure(slopes, number):
        rng = np.random.default_rng([len(slopes), number])
        data = fw.Dataset(wide_table(rng, slopes), target="y")
        selection = fw.evaluate(data, ["ridge:select=forward"], seed=number, n_jobs=1).select()
        result, fresh = selection.to_dict(), wide_table(rng, slopes, rows=5_000)
        kept = result["selected"]["features"]
        real = sum(f"x{at}" in kept for at in range(len(slopes)))
        return (
            result["baseline"]["score"],
            result["estimate"]["value"],
            np.sqrt(np.mean((selection.fit().predict(fresh) - fresh["y"].to_numpy()) ** 2)),
            result["forward"]["steps"][len(kept) - 1]["inner"],
            result["baseline"]["beaten"],
            real,
            len(kept) - real,
        )

    def line(slopes):
        means = np.mean([measure(slopes, number) for number in range(options.samples or 40)], axis=0)
        *scores, beaten, real, idle = means
        return (
            str(len(slopes)),
            *(f"{rmse:.3f}" for rmse in scores),
            f"{beaten:.0%}",
            f"{real:.2f}",
            f"{idle:.2f}",
        )

    scores = ["Baseline's RMSE", "Estimate", "On fresh rows", "The search's own"]
    print_table(
        ["Real of 150", *scores, "Called better", "Real kept", "Noise kept"], map(line, [(), (1, 0.7, 0.5)])
    )


def selector(options):
    def line(columns):
        table = wide_table(np.random.default_rng(columns), (1, 0.7, 0.5), columns=columns)
        data, X, y = fw.Dataset(table, target="y"), table.drop("y").to_numpy(), table["y"].to_numpy()
        model = ["ridge:alpha=1,select=forward"]
        ours, evaluation = timed(lambda: fw.evaluate(data, model, cv=fw.KFold(5), n_jobs=1), repeats=3)
        candidate, theirs, same = evaluation.held_out.candidates[0], 0.0, 0
        for train, _ in evaluation.folds:
            rows = data.data.take(train)
            kept = candidate.settled(rows).features
            peer = SequentialFeatureSelector(
                make_pipeline(StandardScaler(), Ridge(alpha=1)),
                n_features_to_select=len(kept),
                scoring="neg_mean_squared_error",
                cv=fw.KFold(5).folds(rows),
            )
            theirs += timed(lambda peer=peer, train=train: peer.fit(X[train], y[train]))[0]
            same += set(kept) == {f"x{at}" for at in peer.get_support(indices=True)}
        return str(columns), f"{ours:.3f}", f"{theirs:.1f}", f"{theirs / ours:.0f}", f"{same} of 5"

    print_table(
        ["Predictors", "foldwise, s", "scikit-learn, s", "Ratio", "Same choices"], map(line, (10, 40, 150))
    )


def main():
    parts = {part.__name__: part for part in (reference, large, coverage, noise, selector)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--samples", type=int)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    with threadpool_limits(1):
        parts[options.part](options)


if __name__ == "__main__":
    main()
