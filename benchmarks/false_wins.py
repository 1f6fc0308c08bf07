"""How often is a model said to beat the baseline on pure noise, and how often on real signal?

    python benchmarks/false_wins.py [--samples 200] [--seed 1] [--jobs 2]

Every sample goes through `evaluate` once, and is then chosen from by each metric that suits it.
"""

import argparse
import zlib
from collections import defaultdict

import numpy as np
import polars as pl
from harness import print_table
from joblib import Parallel, delayed

import foldwise as fw

OF_CLASSES = (
    *("error", "accuracy", "balanced_accuracy", "precision", "recall", "specificity", "f1", "mcc", "kappa"),
    *("tss", "brier", "log_loss", "auc", "average_precision"),
)
TUNED = ("f1", "tss", "precision", "cost:fp=1,fn=5")
OF_NUMBERS = ("mse", "rmse", "mae", "mbe", "r2", "poisson_deviance", "within:0.5")


def classes(shares):
    def target(rng, signal):
        noisy = signal + rng.normal(size=len(signal))
        return np.searchsorted(np.quantile(noisy, np.cumsum(shares)[:-1]), noisy).astype(str)

    return target


TARGETS = {
    "balanced": classes([0.5, 0.5]),
    "rare class": classes([0.9, 0.1]),
    "many classes": classes([0.35, 0.25, 0.15, 0.1, 0.1, 0.05]),
    "normal": lambda rng, signal: 20 + signal + rng.normal(size=len(signal)),
    "skewed": lambda rng, signal: np.exp(signal / 2 + rng.normal(size=len(signal))),
    "zero-inflated": lambda rng, signal: (
        (signal + rng.normal(size=len(signal)) > 0.3) * rng.negative_binomial(2, 0.3, len(signal)) * 1.0
    ),
}


def verdicts(design, strength, seed, number):
    """Per metric, whether one sample's winner is said to beat the baseline. Every third has groups."""
    rng = np.random.default_rng([seed, zlib.crc32(design.encode()), number])
    n_rows = 600 if strength else (100, 200, 600)[number // 3 % 3]
    X = rng.normal(size=(n_rows, 4))
    y = TARGETS[design](rng, strength * X[:, 0])
    table = pl.DataFrame(X).with_columns(y=y, site=rng.integers(25, size=n_rows))
    numeric = y.dtype.kind == "f"
    data = fw.Dataset(
        table,
        target="y",
        features=table.columns[:4],
        groups="site" if number % 3 == 0 else None,
        task="regression" if numeric else "classification",
    )
    linear = ["ridge", "ridge:transform=log1p", "knn:transform=log1p"] if numeric else ["logistic"]
    evaluation = fw.evaluate(data, ["baseline", "knn", *linear], seed=number)
    options = {name: {"metric": name} for name in (OF_NUMBERS if numeric else OF_CLASSES)}
    if len(set(y)) == 2:
        options["cost:fp=1,fn=5"] = {"metric": "cost:fp=1,fn=5"}
        options |= {f"{name}, tuned": {"threshold": name} for name in TUNED}
    return {name: bool(evaluation.select(**each).baseline.beats) for name, each in options.items()}


def win_rates(design, strength, *, samples, seed, jobs=1):
    found = Parallel(jobs)(delayed(verdicts)(design, strength, seed, number) for number in range(samples))
    return {name: np.mean([each[name] for each in found]) for name in found[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    for designs in (list(TARGETS)[:3], list(TARGETS)[3:]):
        cells = defaultdict(dict)
        for design in designs:
            noise, signal = (
                win_rates(design, strength, samples=samples, seed=options.seed, jobs=options.jobs)
                for strength, samples in ((0, options.samples), (2, max(options.samples // 10, 1)))
            )
            for name in noise:
                cells[name][design] = f"{noise[name]:.1%} / {signal[name]:.0%}"
        rows = ([f"`{name}`", *(row.get(each, "") for each in designs)] for name, row in cells.items())
        print_table(["False wins / signal found", *designs], rows)
        print()


if __name__ == "__main__":
    main()
