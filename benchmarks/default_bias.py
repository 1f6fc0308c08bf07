"""Is the estimate unbiased with the whole default list and its blend?

    python benchmarks/default_bias.py [--samples 60] [--seed 1] [--jobs 2]

The truth is the chosen model, fitted to the whole sample, on fresh rows. Each sample's own luck, which the
true function's loss on it shows, is taken off: that leaves the expected bias as it is, and narrows its error.
"""

import argparse
import zlib
from dataclasses import dataclass

import numpy as np
import polars as pl
from harness import print_table
from joblib import Parallel, delayed

import foldwise as fw

FRESH_ROWS, GROUP_SIZE = 20_000, 8


@dataclass(frozen=True)
class Design:
    name: str
    rows: int
    signal: float
    classes: bool = False
    groups: bool = False

    def draw(self, n_rows, rng):
        """A table, and each row's expected target given its predictors."""
        group = np.arange(n_rows) // GROUP_SIZE
        X, shared = rng.normal(size=(n_rows, 6)), rng.normal(size=(group.max() + 1, 3))[group]
        if self.groups:
            X[:, :2] = shared[:, :2]
        mean = self.signal * (np.sin(2 * X[:, 0]) + X[:, 2] / 2 + (X[:, 1] > 0) * X[:, 3])
        if self.classes:
            mean = 1 / (1 + np.exp(-1.5 * mean))
            y = rng.random(n_rows) < mean
        else:
            y = mean + rng.normal(size=n_rows) + 0.7 * self.groups * shared[:, 2]
        return pl.DataFrame(X).with_columns(y=y, site=group), mean


DESIGNS = [
    Design("noise", 200, 0),
    Design("noise, two classes", 200, 0, classes=True),
    Design("noise, in groups", 320, 0, groups=True),
    Design("signal", 200, 1),
    Design("signal", 1_000, 1),
    Design("signal, two classes", 400, 1, classes=True),
    Design("signal, in groups", 320, 1, groups=True),
]


def measure(design, seed, number):
    """The biases of the estimate and the best score, whether a blend won, and the interval's hit and width.

    The biases and the width are shares of the loss.
    """
    rng = np.random.default_rng([seed, zlib.crc32(repr(design).encode()), number])
    (table, mean), (fresh, fresh_mean) = design.draw(design.rows, rng), design.draw(FRESH_ROWS, rng)

    def loss(rows, predicted):
        squares = np.mean((rows["y"].to_numpy() - predicted) ** 2)
        return squares if design.classes else np.sqrt(squares)

    data = fw.Dataset(table, target="y", features=table.columns[:6], groups="site" if design.groups else None)
    selection = fw.evaluate(data, seed=number).select()
    model = selection.fit()
    truth = loss(fresh, model.predict_proba(fresh)[:, 1] if design.classes else model.predict(fresh))
    luck = loss(table, mean) - loss(fresh, fresh_mean)
    estimate = selection.estimate
    biases = (
        (score - luck - truth) / truth for score in (estimate.value, np.nanmin(selection.choice.scores))
    )
    covers = estimate.low <= truth <= estimate.high
    return *biases, selection.name == "blend", covers, (estimate.high - estimate.low) / truth


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    def line(design):
        found = Parallel(options.jobs)(
            delayed(measure)(design, options.seed, each) for each in range(options.samples)
        )
        bias, flattery, blends, coverage, width = np.mean(found, axis=0)
        error = np.std(found, axis=0)[0] / len(found) ** 0.5
        return (
            design.name,
            f"{design.rows:,}",
            f"{bias:+.1%} ± {error:.1%}",
            f"{flattery:+.1%}",
            f"{blends:.0%}",
            f"{coverage:.0%}",
            f"{width:.1%}",
        )

    print_table(
        ["Design", "Rows", "Estimate's bias", "Best score's bias", "Blend chosen", "Coverage", "Width"],
        map(line, DESIGNS),
    )


if __name__ == "__main__":
    main()
