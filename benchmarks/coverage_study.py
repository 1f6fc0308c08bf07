"""Does the 95% interval hold the chosen model's true score 95% of the time?

    python benchmarks/coverage_study.py [--samples 300] [--seed 4] [--jobs 2] [--only WORD]

Its output is docs/contributing/coverage.md.

Each sample goes through foldwise's own splitters, engines, choice and estimate. The truth is the chosen
candidate, refitted on the whole sample, on fresh rows. The real tables need FOLDWISE_REFERENCE.
"""

import argparse
import zlib
from collections import defaultdict
from functools import cache, partial

import numpy as np
from coverage_designs import DESIGNS, REAL_DESIGNS
from harness import print_table
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from foldwise import splitters
from foldwise.analyses.instability import measured_instability
from foldwise.core.folds import Layout
from foldwise.metrics import score
from foldwise.models import BLEND, Model, default_models, named_models
from foldwise.running import RunSettings
from foldwise.selection.choice import choose
from foldwise.selection.estimate import estimate
from foldwise.selection.procedure import Procedure
from foldwise.selection.threshold import apply_threshold


def models(design, data):
    if design.models is None:
        return default_models(data)[0]
    if isinstance(design.models, tuple):
        return named_models(design.models)
    searches = {
        "knn": (KNeighborsClassifier() if design.classifies else KNeighborsRegressor(), "n_neighbors"),
        "ridge": (Ridge(), "alpha"),
        "logistic": (LogisticRegression(solver="newton-cholesky", tol=1e-8), "C"),
    }
    values = {
        "knn": lambda count: range(1, count + 1),
        "ridge": partial(np.geomspace, 0.1, 1000),
        "logistic": partial(np.geomspace, 10, 0.01),
    }
    return {
        name: Model(searches[name][0], grid={searches[name][1]: values[name](count)})
        for name, count in design.models.items()
    }


def measure(design, seed, number):
    """For each of the design's metrics, what one sample shows."""
    rng = np.random.default_rng([seed, zlib.crc32(design.label.encode()), number])
    sample, seed = design.draw(rng), int(rng.integers(2**31))
    data = sample.data
    held_out = Procedure(
        models=models(design, data),
        blend=BLEND if design.models is None else None,
        splitter=splitters.as_splitter(design.cv),
        domain=sample.domain,
        settings=RunSettings(seed=seed),
    ).run(data)
    fit = cache(lambda index: held_out.candidates[index].fit(data, seed))
    on_fresh = cache(lambda index: fit(index).predict(sample.fresh))
    each_outcome = np.arange(len(sample.outcomes))
    for name in design.metrics:
        choice = choose(held_out, name, rule=design.rule, threshold=name if design.tunes_threshold else None)
        ours = estimate(
            choice, seed=seed, instability=measured_instability(choice, partial(fit, choice.winner))
        )
        fresh = on_fresh(choice.winner).at(each_outcome % len(sample.fresh), Layout.of([each_outcome]))
        fresh = apply_threshold(sample.outcomes, fresh, choice.threshold)
        truth = score(choice.metric, sample.outcomes, fresh, per_split=False).score[0]
        found = {
            "truth": truth,
            "best": choice.score,
            "value": np.nan if ours.value is None else ours.value,
            "covered": ours.low is not None and ours.low <= truth <= ours.high,
            "width": np.nan if ours.low is None else ours.high - ours.low,
        }
        if design.kind == "real" and name in ("rmse", "mae"):
            losses = np.sort(np.abs(fresh.predicted[0] - sample.outcomes.y) ** choice.metric.power)
            found["rare"] = losses[-len(losses) // len(data) :].sum() / losses.sum()
        folds = score(choice.metric, data, choice.predictions)
        if (splits := folds.per_split.shape[1]) > 1:
            found["naive"] = abs(folds.mean[0] - truth) <= 1.96 * folds.sd[0] / np.sqrt(splits)
        yield name, found


def simulate(design, *, samples, seed):
    """Per metric, the mean of everything that `measure` finds."""
    found = defaultdict(partial(defaultdict, list))
    for number in range(samples // 3 if design.costly else samples):
        for name, figures in measure(design, seed, number):
            for key, figure in figures.items():
                found[name][key].append(figure)
    return {name: {key: np.nanmean(each) for key, each in figures.items()} for name, figures in found.items()}


def line(design, name, mean):
    def bias(key):
        gap = mean[key] - mean["truth"]
        return f"{gap / mean['truth']:+.1%}" if name in ("rmse", "mae") else f"{gap:+.3f}"

    return (
        design.name + " †" * design.developed_on + " ‡" * bool(mean.get("rare", 0) > 1 / 4),
        f"{design.n:,}",
        name,
        bias("best"),
        f"{mean['naive']:.0%}" if "naive" in mean else "",
        bias("value"),
        f"{mean['covered']:.1%}",
        f"{mean['width']:.3g}",
    )


HEADER = ("Design", "Rows", "Metric", "Best score's bias", "Naive coverage", "Bias", "Coverage", "Width")
PREFACE = """# Coverage of the estimate's interval

Written by `python benchmarks/coverage_study.py --samples {samples} --seed {seed}`.
[The estimate in detail](estimate.md#how-often-it-is-right) explains the columns.

- † The method was developed on this design, with other samples.
- ‡ Over a quarter of the true loss comes from errors so rare that a sample of this size expects only one.
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=300)
    parser.add_argument("--seed", type=int, default=4)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="a word of the designs' names or kinds, or 'developed'")
    options = parser.parse_args()
    print(PREFACE.format(**vars(options)))
    designs = [
        design
        for design in (*REAL_DESIGNS, *DESIGNS)
        if options.only in f"{design.kind} {design.label} {'developed' * design.developed_on}"
    ]
    results = Parallel(options.jobs, return_as="generator", batch_size=1)(
        delayed(simulate)(design, samples=options.samples, seed=options.seed) for design in designs
    )
    pairs = zip(designs, results, strict=True)
    print_table(HEADER, (line(design, *each) for design, result in pairs for each in result.items()))


if __name__ == "__main__":
    main()
