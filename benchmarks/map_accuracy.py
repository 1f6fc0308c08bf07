"""How close each scheme's cross-validated RMSE comes to the true error of a map.

The Amazon biomass grid is known everywhere, so a model fitted to a sample of it has a true RMSE.

    python benchmarks/map_accuracy.py REFERENCE_FOLDER [--samples 40]
"""

import argparse
import os
from pathlib import Path

import numpy as np
import polars as pl
from harness import print_table
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import cross_val_predict

from foldwise.core.data import Data
from foldwise.splitters import KFold
from foldwise.splitters.defaults import ByRoles
from foldwise.splitters.spatial import SpatialBlocks

ROWS = 500
CLUSTER_RADIUS = 50_000  # metres
CLUSTERS = [None, 50, 25, 15, 10]  # None is a random sample
SCHEMES = ["Random folds", "Blocks", "Default (hull)", "Default (true domain)"]
MODEL = ExtraTreesRegressor(40, max_features=1 / 3, min_samples_leaf=2, random_state=0)


def read_map(folder: Path) -> Data:
    table = pl.read_csv(folder / "data" / "amazon_agb_grid.csv", infer_schema_length=None).cast(pl.Float64)
    predictors = table.drop("x", "y", "ABG1")
    return Data(
        X=predictors.to_numpy(),
        y=table["ABG1"].to_numpy(),
        features=tuple(predictors.columns),
        coords=table["x", "y"].to_numpy(),
    )


def draw(whole: Data, clusters: int | None, rng: np.random.Generator) -> Data:
    """Cells at random: from the whole map, or from within the radius of some random centres."""
    pool = np.arange(len(whole))
    if clusters:
        centres = whole.coords[rng.choice(pool, clusters, replace=False)]
        pool = pool[np.linalg.norm(whole.coords[:, None] - centres, axis=2).min(axis=1) <= CLUSTER_RADIUS]
    return whole.take(rng.choice(pool, ROWS, replace=False))


def rmse(predicted: np.ndarray, observed: np.ndarray) -> float:
    return float(np.sqrt(np.mean((predicted - observed) ** 2)))


def relative_errors(sample: Data, whole: Data) -> list[float]:
    truth = rmse(MODEL.fit(sample.X, sample.y).predict(whole.X), whole.y)
    blocks = SpatialBlocks(size=np.ptp(whole.coords, axis=0).max() / 6)
    splitters = [KFold(10), blocks, ByRoles(), ByRoles(domain=whole.coords)]
    predictions = (cross_val_predict(MODEL, sample.X, sample.y, cv=each.folds(sample)) for each in splitters)
    return [rmse(predicted, sample.y) / truth - 1 for predicted in predictions]


def measure(whole: Data, clusters: int | None, samples: int) -> list[str]:
    rng = np.random.default_rng(clusters or 0)
    errors = np.array([relative_errors(draw(whole, clusters, rng), whole) for _ in range(samples)])
    means, spreads = errors.mean(axis=0), errors.std(axis=0, ddof=1) / np.sqrt(samples)
    return [
        f"{clusters} clusters" if clusters else "random",
        *(f"{mean:+.1%} ± {100 * spread:.1f}" for mean, spread in zip(means, spreads, strict=True)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", default=os.environ.get("FOLDWISE_REFERENCE"))
    parser.add_argument("--samples", type=int, default=40)
    options = parser.parse_args()
    if options.folder is None:
        parser.error("name the folder of reference data, or set FOLDWISE_REFERENCE")
    whole = read_map(options.folder)
    print_table(["Sample", *SCHEMES], (measure(whole, each, options.samples) for each in CLUSTERS))


if __name__ == "__main__":
    main()
