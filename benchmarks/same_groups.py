"""With the same groups, do the estimate and the test agree with the truth, and do their intervals hold it?

    python benchmarks/same_groups.py [--samples 200] [--jobs 2] [--only WORD]

Each sample goes through a whole study. The truth is the tested model's score on fresh rows of those groups.
The real sleep study has no fresh rows, so its line gives only the two means, over seeds of the test draw. It
needs FOLDWISE_REFERENCE.
"""

import argparse
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from harness import print_table
from joblib import Parallel, delayed
from scipy.special import expit

import foldwise as fw

FRESH = 4_000
NUMBERS = ("baseline", "ridge", "ridge:with=groups")
CLASSES = ("baseline", "logistic", "logistic:with=groups")


@dataclass(frozen=True)
class Design:
    name: str
    world: Callable  # from a generator to a sample, and fresh rows of the same groups
    models: tuple[str, ...] | None  # None for the default list
    roles: tuple[tuple[str, str], ...] = ()


def sleep(rng):
    """The mixed model of the sleep study: each subject has an intercept and a slope (Bates et al. 2015)."""
    intercepts, slopes = rng.normal(251.4, 24.7, 18), rng.normal(10.5, 5.9, 18)

    def rows(group, day):
        y = intercepts[group] + slopes[group] * day + rng.normal(0, 25.6, len(day))
        return pl.DataFrame({"site": group, "x": day, "y": y})

    return rows(*np.indices((18, 10)).reshape(2, -1)), rows(*rng.integers((18, 10), size=(FRESH, 2)).T)


def sites(n_sites, visits, *, site_sd=1.0, slope=1.0, uneven=False, outcome="number"):
    def world(rng):
        effects = rng.normal(0, site_sd, n_sites)
        sizes = np.full(n_sites, visits)
        if uneven:
            sizes = np.ceil(visits * rng.lognormal(-0.5, 1, n_sites)).astype(int)

        def rows(group):
            x, hours = rng.normal(size=len(group)), rng.uniform(1, 8, len(group))
            mean = effects[group] + slope * x
            table = pl.DataFrame({"site": group, "x": x, "other": rng.normal(size=len(group))})
            if outcome == "classes":
                return table.with_columns(y=(rng.random(len(group)) < expit(mean)).astype(int))
            if outcome == "counts":
                return table.with_columns(y=rng.poisson(hours * np.exp(mean)), hours=hours)
            return table.with_columns(y=mean + rng.normal(size=len(group)))

        group = np.repeat(np.arange(n_sites), sizes)
        return rows(group), rows(rng.choice(group, FRESH))

    return world


def panel(rng):
    """30 sites in 20 years, with good and bad years. Fresh rows are the same sites in other years."""
    effects = rng.normal(size=30)

    def rows(first, years):
        year, group = np.indices((years, 30)).reshape(2, -1)
        x = rng.normal(size=len(year))
        y = effects[group] + x + rng.normal(0, 0.4, years)[year] + rng.normal(size=len(year))
        return pl.DataFrame({"site": group, "year": first + year, "x": x, "y": y})

    return rows(2000, 20), rows(2020, FRESH // 30)


DESIGNS = (
    Design("sleep study's model, default list", sleep, None),
    Design("20 sites x 10 visits", sites(20, 10), NUMBERS),
    Design("100 sites x 3 visits", sites(100, 3), NUMBERS),
    Design("5 sites x 30 visits", sites(5, 30), NUMBERS),
    Design("50 uneven sites", sites(50, 5, uneven=True), NUMBERS),
    Design("100 sites x 3 visits, idle predictors", sites(100, 3, site_sd=0.7, slope=0), NUMBERS),
    Design("30 sites x 10 visits, two classes", sites(30, 10, outcome="classes"), CLASSES),
    Design(
        "30 sites x 10 visits, counts with effort",
        sites(30, 10, site_sd=0.5, slope=0.3, outcome="counts"),
        ("baseline", "poisson:with=groups"),
        (("effort", "hours"),),
    ),
    Design("30 sites x 20 years", panel, NUMBERS, (("time", "year"),)),
)


def measure(design, number):
    rng = np.random.default_rng([zlib.crc32(design.name.encode()), number])
    sample, fresh = design.world(rng)
    dataset = fw.Dataset(sample, "y", groups="site", same_groups=True, **dict(design.roles))
    study = fw.Study(dataset, seed=number)
    selection = study.select(design.models, learning_curve=False)
    estimate, final, model = selection.estimate, study.test(selection), selection.fit()
    observed = fresh["y"].to_numpy()
    if model.classes:
        truth, held = np.mean((model.predict_proba(fresh)[:, 1] - observed) ** 2), np.nan
    else:
        columns = model.columns(fresh)
        truth = np.sqrt(np.mean((columns["predicted"] - observed) ** 2))
        held = np.mean((columns["low"] <= observed) & (observed <= columns["high"]))
    return {
        "truth": truth,
        "estimate": estimate.value,
        "test": final.score,
        "estimate covers": estimate.low is not None and estimate.low <= truth <= estimate.high,
        "test covers": final.low is not None and final.low <= truth <= final.high,
        "rows held": held,
        "beats baseline": bool(selection.baseline.beats),
    }


def real_sleep_study(path, seed):
    study = fw.Study(fw.Dataset(path, "Reaction", groups="Subject", same_groups=True), seed=seed)
    selection = study.select(learning_curve=False)
    return selection.estimate.value, study.test(selection).score


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="a word of the designs' names")
    options = parser.parse_args()
    in_parallel = Parallel(options.jobs)

    def lines():
        for design in DESIGNS:
            if options.only in design.name:
                samples = in_parallel(delayed(measure)(design, number) for number in range(options.samples))
                means = pl.DataFrame(samples).mean().row(0)
                shares = ["" if np.isnan(share) else f"{share:.1%}" for share in means[3:]]
                yield design.name, *(f"{score:.3g}" for score in means[:3]), *shares
        if (folder := os.environ.get("FOLDWISE_REFERENCE")) and options.only in "real sleep study":
            path = Path(folder, "data", "sleepstudy.csv")
            scores = in_parallel(
                delayed(real_sleep_study)(path, seed) for seed in range(options.samples // 5)
            )
            yield "real sleep study", "", *(f"{score:.3g}" for score in np.mean(scores, axis=0)), *[""] * 4

    header = (
        "Design",
        "Truth",
        "Estimate",
        "Test",
        "Estimate covers",
        "Test covers",
        "Rows held",
        "Beats baseline",
    )
    print_table(header, lines())


if __name__ == "__main__":
    main()
