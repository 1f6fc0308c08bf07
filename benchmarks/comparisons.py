"""How often is a truly best model called worse than the winner, and how often a poor one?

    python benchmarks/comparisons.py [--samples 200] [--default-samples 25] [--seed 1] [--jobs 2]

Each sample has 200 rows, and a target that depends on `a` and, less, on `b`. Classes are its sign.
"""

import argparse
import zlib
from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl
from harness import print_table
from joblib import Parallel, delayed

import foldwise as fw

ROWS = 200
GROUPS = 25
STRUCTURES = ("rows", "groups", "time")
TARGETS = ("number", "classes")


@dataclass(frozen=True)
class Contest:
    """Models of which the first is truly the best, or shares that place. LINEAR suits the target."""

    models: tuple[str, ...]
    b: float = 0.45  # the effect of `b`; that of `a` is 1, as is the noise


def linear(*features):
    return tuple(f"LINEAR:features={names}" for names in features)


CONTESTS = {
    "five hypotheses": Contest(linear("a,b", "a,b,c", "a,b,d", "a,b,c,d", "a")),
    "a useless predictor": Contest(linear("a,b", "a,b,c")),
    "a weak predictor": Contest(linear("a,b", "a"), b=0.15),
    "equal linear models": Contest(linear("a,c", "a,d")),
    "equal neighbours": Contest(("knn:k=1,features=a,c", "knn:k=1,features=a,d")),
}


def noise(rng, structure, columns):
    """Standard normal columns, of which a share belongs to the group, or lasts from one time to the next."""
    values = rng.normal(size=(ROWS, columns))
    if structure == "groups":
        shared = rng.normal(size=(GROUPS, columns))[np.arange(ROWS) % GROUPS]
        return np.sqrt(0.7) * values + np.sqrt(0.3) * shared
    if structure == "time":
        for row in range(1, ROWS):
            values[row] = 0.5 * values[row - 1] + np.sqrt(0.75) * values[row]
    return values


def sample(structure, target, b, seed, number):
    rng = np.random.default_rng([seed, zlib.crc32(f"{structure} {target}".encode()), number])
    values = noise(rng, structure, 5)
    y = values[:, 0] + b * values[:, 1] + values[:, 4]
    table = pl.DataFrame(values[:, :4], schema=list("abcd")).with_columns(
        y=y if target == "number" else np.where(y > 0, "yes", "no"),
        site=np.arange(ROWS) % GROUPS,
        day=np.arange(ROWS),
    )
    roles = {"rows": {}, "groups": {"groups": "site"}, "time": {"time": "day"}}[structure]
    return fw.Dataset(table, target="y", features=list("abcd"), **roles)


def outcome(contest, structure, target, seed, number):
    """By candidate, its score and whether it is called worse. With no contest, of the default models."""
    data = sample(structure, target, contest.b if contest else 0.45, seed, number)
    name = "linear" if target == "number" else "logistic:C=1000"
    separator = ":" if target == "number" else ","
    models = contest and [model.replace("LINEAR:", name + separator) for model in contest.models]
    evaluation = fw.evaluate(data, models, seed=number, n_jobs=1)
    alike = evaluation.select().comparison.indistinguishable
    candidates = evaluation.to_dict()["candidates"]
    return {each["name"]: (each["score"], index not in alike) for index, each in enumerate(candidates)}


def called_worse(contest, structure, target, *, samples, seed, jobs=1):
    """The share of samples in which each candidate is called worse, the truly best first.

    Of the default candidates that every sample has, that is the one with the best mean score.
    """
    outcomes = Parallel(jobs)(
        delayed(outcome)(contest, structure, target, seed, number) for number in range(samples)
    )
    names = [name for name in outcomes[0] if all(name in each for each in outcomes)]
    scores, worse = (
        np.array([[each[name] for name in names] for each in outcomes], dtype=float).mean(axis=0).T
    )
    return worse if contest else worse[np.argsort(scores)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--default-samples", type=int, default=25)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    designs = list(product(TARGETS, STRUCTURES))
    cells = defaultdict(list)
    for name, contest in {**CONTESTS, "the default models": None}.items():
        samples = options.samples if contest else options.default_samples
        for target, structure in designs if samples else ():
            worse = called_worse(
                contest, structure, target, samples=samples, seed=options.seed, jobs=options.jobs
            )
            cells[f"the best, among {name}"].append(f"{worse[0]:.1%}")
            if name == "five hypotheses":
                cells["the hypothesis that lacks `b`"].append(f"{worse[-1]:.0%}")
    header = ["Called worse", *(f"{target}, {structure}" for target, structure in designs)]
    print_table(header, ([name, *row] for name, row in cells.items()))


if __name__ == "__main__":
    main()
