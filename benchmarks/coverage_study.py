"""Does the 95% interval hold the chosen model's true score 95% of the time?

    python benchmarks/coverage_study.py [--samples 400] [--seed 2] [--jobs 2] [--only WORD]

Each sample goes through foldwise's own splitters, engines, choice and estimate. The truth is the chosen
candidate, refitted on the whole sample, on fresh rows. Prints the tables of docs/intervals.md.
"""

import argparse
import zlib
from collections import defaultdict
from functools import partial

import numpy as np
from coverage_designs import DESIGNS
from harness import print_table
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from foldwise import running, splitters
from foldwise.data import Data
from foldwise.folds import Folds, Layout
from foldwise.inference import conservative_z
from foldwise.metrics import score
from foldwise.predictions import Predictions
from foldwise.selection.choice import choose
from foldwise.selection.comparison import versus_baseline
from foldwise.selection.estimate import estimate
from foldwise.selection.held_out import HeldOut
from foldwise.selection.threshold import apply_threshold

Z_EVERY = 8  # conservative z takes 315 fits, so its width is measured on every eighth sample


class FitFailed(Exception):
    pass


def searches(design):
    """Each model's estimator and grid, simplest first."""
    for model, count in design.models.items():
        if model == "knn":
            estimator = KNeighborsClassifier() if design.classifies else KNeighborsRegressor()
            yield estimator, [{"n_neighbors": k} for k in range(count, 0, -1)]
        elif model == "ridge":
            yield Ridge(), [{"alpha": alpha} for alpha in np.geomspace(0.1, 1000, count)[::-1]]
        else:
            estimator = LogisticRegression(solver="newton-cholesky", tol=1e-8)
            yield estimator, [{"C": c} for c in np.geomspace(10, 0.01, count)[::-1]]


def cross_validated(estimator, grid, X, y, classes, folds):
    work = running.Work(estimator=estimator, grid=grid, X=X, y=y, classes=classes, folds=folds)
    outcome = running.run(work)
    if outcome.failures:
        raise FitFailed(outcome.failures)
    return outcome.predictions


class Trial:
    """One sample of a design, with every candidate cross-validated on it."""

    def __init__(self, design, seed, number):
        rng = np.random.default_rng([seed, zlib.crc32(design.label.encode()), number])
        self.sample, self.seed = design.draw(rng), int(rng.integers(2**31))
        data = self.data = self.sample.data
        self.classes = np.array(data.classes) if data.classes else None
        folds = splitters.make_folds(
            splitters.as_splitter(design.cv), data, seed=self.seed, domain=self.sample.domain
        )
        self.candidates = [(estimator, each) for estimator, grid in searches(design) for each in grid]
        blocks = [
            cross_validated(*search, data.X, data.y, self.classes, folds) for search in searches(design)
        ]
        self.held_out = HeldOut(
            data=data, folds=folds, blocks=blocks, simplicity=np.arange(len(self.candidates))
        )

    def conservative_z(self, choice):
        """Its interval for the chosen candidate, or None where half of the rows can't give one."""
        estimator, params = self.candidates[choice.winner]
        data, cut = self.data, choice.threshold

        def refit(folds):
            predictions = cross_validated(estimator, [params], data.X, data.y, self.classes, folds)
            return predictions if cut is None else apply_threshold(data, predictions, cut)

        if data.structured or params.get("n_neighbors", 0) >= 0.4 * len(data):
            return None
        try:
            found = conservative_z(choice.metric, data, refit, seed=self.seed)
        except FitFailed:
            return None
        return None if found.low is None else found

    def truth(self, metric, candidate, threshold=None):
        """The candidate's score on fresh rows, with the noise of their targets averaged out."""
        data, expected = self.data, self.sample.expected
        n, m = len(data), len(expected)
        once = Folds.from_pairs([(np.arange(n), n + np.arange(m))], n + m, scheme="fresh")
        X, y = np.vstack([data.X, self.sample.fresh]), np.append(data.y, np.zeros(m, dtype=data.y.dtype))
        estimator, params = self.candidates[candidate]
        fresh = cross_validated(estimator, [params], X, y, self.classes, once)
        if data.classes:
            y, weights = np.repeat([0, 1], m), np.append(1 - expected, expected)
        else:
            # Two points with the noise's variance are exact for squared errors; others need its shape.
            y, weights = np.append(expected - 1, expected + 1), None
            if metric.name == "mae":
                noise = np.random.default_rng(self.seed).normal(size=m)
                y = np.append(expected - noise, expected + noise)
        both = Data(X=np.empty((2 * m, 0)), y=y, features=(), classes=data.classes, weights=weights)
        twice = Predictions(
            layout=Layout.of([np.arange(2 * m)]),
            predicted=np.tile(fresh.predicted, 2),
            proba=np.tile(fresh.proba, (1, 2, 1)) if data.classes else None,
        )
        if threshold is not None:
            twice = apply_threshold(both, twice, threshold)
        return score(metric, both, twice, per_split=False).score[0]

    def baseline(self):
        """The training rows' mean, or their class shares."""
        data, folds = self.data, self.held_out.folds
        means = np.array([data.y[train].mean() for train, _ in folds])[None, folds.layout.split]
        if not data.classes:
            return Predictions(layout=folds.layout, predicted=means)
        proba = np.stack([1 - means, means], axis=-1)
        return Predictions(layout=folds.layout, predicted=proba.argmax(axis=-1), proba=proba)


def measure(design, seed, number, with_z):
    """For each of the design's metrics, what one sample shows."""
    trial = Trial(design, seed, number)
    data, held_out = trial.data, trial.held_out
    for name in design.metrics:
        choice = choose(held_out, name, threshold=name if design.tunes_threshold else None)
        metric, ours = choice.metric, estimate(choice, seed=trial.seed)
        truth = trial.truth(metric, choice.winner, choice.threshold)
        folds = score(metric, data, choice.predictions)
        found = {
            "truth": truth,
            "best": choice.score,
            "value": np.nan if ours.value is None else ours.value,
            "covered": ours.low is not None and ours.low <= truth <= ours.high,
            "width": np.nan if ours.low is None else ours.high - ours.low,
        }
        if (splits := folds.per_split.shape[1]) > 1:
            found["naive"] = abs(folds.mean[0] - truth) <= 1.96 * folds.sd[0] / np.sqrt(splits)
        if design.signal == 0:
            found["claimed"] = bool(versus_baseline(choice, trial.baseline(), seed=trial.seed).beats)
        if with_z and ours.low is not None and (z := trial.conservative_z(choice)):
            found |= {"z width": z.high - z.low, "width beside z": found["width"]}
            found["z covered"] = z.low <= truth <= z.high
        yield name, found


def simulate(design, *, samples, seed, z_every=Z_EVERY):
    """Per metric, the mean of everything that `measure` finds."""
    found = defaultdict(partial(defaultdict, list))
    for number in range(samples):
        for name, figures in measure(design, seed, number, bool(z_every) and number % z_every == 0):
            for key, figure in figures.items():
                found[name][key].append(figure)
    return {name: {key: np.nanmean(each) for key, each in figures.items()} for name, figures in found.items()}


def line(design, name, mean):
    def bias(key):
        gap = mean[key] - mean["truth"]
        return f"{gap / mean['truth']:+.1%}" if name in ("rmse", "mae") else f"{gap:+.3f}"

    return (
        design.name + " †" * design.tuning,
        f"{design.n:,}",
        sum(design.models.values()),
        name,
        bias("best"),
        f"{mean['naive']:.0%}" if "naive" in mean else "",
        bias("value"),
        f"{mean['covered']:.1%}",
        f"{mean['width']:.3f}",
        f"{mean['width beside z'] / mean['z width']:.2f}" if "z width" in mean else "",
        f"{mean['z covered']:.0%}" if "z width" in mean else "",
        f"{mean['claimed']:.1%}" if "claimed" in mean else "",
    )


HEADER = (
    *("Design", "Rows", "Candidates", "Metric", "Best score's bias", "Naive coverage"),
    *("Bias", "Coverage", "Width", "Width / z's", "z's coverage", "False wins"),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="a word of the designs' names or kinds, or 'tuning'")
    options = parser.parse_args()
    designs = sorted(
        (
            design
            for design in DESIGNS
            if options.only in f"{design.kind} {design.label} {'tuning' * design.tuning}"
        ),
        key=lambda design: ["independent", "grouped", "series", "clustered"].index(design.kind),
    )
    results = Parallel(options.jobs, return_as="generator", batch_size=1)(
        delayed(simulate)(design, samples=options.samples, seed=options.seed) for design in designs
    )
    pairs = zip(designs, results, strict=True)
    print_table(HEADER, (line(design, *each) for design, result in pairs for each in result.items()))


if __name__ == "__main__":
    main()
