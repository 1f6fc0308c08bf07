"""The default models on large spatial tables with cloud-shaped gaps, and how kriging's cost grows.

    python benchmarks/kriging.py [CASE ...] [--earlier PYTHON]
    python benchmarks/kriging.py [CASE ...] --nngp
    python benchmarks/kriging.py --growth

A case is `heaton`, `amazon`, `amazon+predictors` or a layer of nsw_grids. The commands select with the gaps
as the domain, test, and predict the gaps. PYTHON is an interpreter with another release, to use instead.
With --nngp, GPBoost's nearest-neighbour Gaussian process fills the gaps.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl
import rasterio
from harness import command_cost, print_table
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from foldwise.models.builtin.localkriging.estimator import LocalKriging

CASES = ["heaton", "amazon", "amazon+predictors", "tempann", "rugged"]


def clouds(row, column, size):
    """Patches of about `size` cells with ragged edges, which cover 30% of the cells."""
    noise = np.random.default_rng(1).normal(size=(2, row.max() + 1, column.max() + 1))
    wide, fine = gaussian_filter(noise[0], size), gaussian_filter(noise[1], size / 5)
    height = (wide / wide.std() + 0.4 * fine / fine.std())[row, column]
    return height > np.quantile(height, 0.7)


def read_case(name):
    """A table of x, y, value and any predictors; which rows are gaps; and the coordinates' system."""
    folder = Path(os.environ["FOLDWISE_REFERENCE"], "data")
    if name == "heaton":
        table = pl.read_csv(folder / "heaton_simulated.csv")
        return table.select(x="lon", y="lat", value="temp"), (table["part"] == "test").to_numpy(), "lonlat"
    if name.startswith("amazon"):
        table = pl.read_csv(folder / "amazon_agb_grid.csv", infer_schema_length=None).rename(
            {"ABG1": "value"}
        )
        xy = table["x", "y"].to_numpy()
        column, row = np.rint((xy - xy.min(axis=0)) / 8000).astype(int).T
        return table if "+" in name else table["x", "y", "value"], clouds(row, column, 6), "planar"
    with rasterio.open(folder / "nsw_grids" / f"{name}.tif") as raster:
        values = raster.read(1, masked=True).astype(float).filled(np.nan)
        row, column = np.nonzero(np.isfinite(values))
        x, y = raster.transform * (column + 0.5, row + 0.5)
    return pl.DataFrame({"x": x, "y": y, "value": values[row, column]}), clouds(row, column, 20), "lonlat"


def fill_gaps(name, python):
    table, is_gap, crs = read_case(name)
    known, gaps = table.filter(~is_gap), table.filter(is_gap)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        known.write_csv("known.csv")
        gaps.drop("value").write_csv("gaps.csv")
        select = (
            f"select known.csv --target value --task regression --coords x,y --crs {crs} --domain gaps.csv"
        )
        costs = [
            command_cost(f"{select} --study s --jobs 1 --test", python),
            command_cost("predict s gaps.csv --level 0.95 -o filled.csv", python),
        ]
        predicted, low, high = pl.read_csv("filled.csv")["predicted", "low", "high"].to_numpy().T
    truth, bounded = gaps["value"].to_numpy(), ~np.isnan(low)
    distance = KDTree(known["x", "y"].to_numpy()).query(gaps["x", "y"].to_numpy())[0]
    near, far = (
        bounded & (distance <= np.quantile(distance, 0.25)),
        bounded & (distance >= np.quantile(distance, 0.9)),
    )
    held = (low <= truth) & (truth <= high)
    return [
        name,
        f"{len(known):,}",
        f"{np.sqrt(np.mean((predicted - truth) ** 2)):.4g}",
        f"{bounded.mean():.1%}",
        " / ".join(f"{held[rows].mean():.1%}" for rows in (bounded, near, far)),
        f"{np.mean((high - low)[far]) / np.mean((high - low)[near]):.1f}",
        f"{sum(seconds for seconds, _ in costs):.0f}",
        f"{max(megabytes for _, megabytes in costs):.0f}",
    ]


def fill_by_nngp(name):
    """An exponential covariance and a linear drift by maximum likelihood, with 15 neighbours."""
    import gpboost

    table, is_gap, _ = read_case(name)
    xy, value = table["x", "y"].to_numpy(), table["value"].to_numpy()
    columns = table.drop("value").fill_null(strategy="mean").to_numpy()
    drift = np.column_stack([np.ones(len(xy)), (columns - columns.mean(axis=0)) / columns.std(axis=0)])
    began = time.process_time()
    model = gpboost.GPModel(
        gp_coords=xy[~is_gap], cov_function="exponential", gp_approx="vecchia", num_neighbors=15
    )
    model.fit(value[~is_gap], drift[~is_gap])
    predicted = model.predict(gp_coords_pred=xy[is_gap], X_pred=drift[is_gap], predict_var=True)
    errors = predicted["mu"] - value[is_gap]
    held = np.abs(errors) <= 1.96 * np.sqrt(predicted["var"])
    return [
        name,
        f"{np.sqrt(np.mean(errors**2)):.4g}",
        f"{held.mean():.1%}",
        f"{time.process_time() - began:.0f}",
    ]


def growth():
    """CPU seconds to fit some rows and predict a quarter as many: one split of five."""
    rng, least = np.random.default_rng(0), None
    for rows in (100_000, 1_000_000):
        X = rng.random((rows + rows // 4, 4))
        y = X[:, 0] + np.sin(9 * X[:, 2]) * np.cos(40 * X[:, 3]) + rng.normal(0, 0.3, len(X))
        began = time.process_time()
        LocalKriging().fit(X[:rows], y[:rows]).predict(X[rows:])
        seconds = time.process_time() - began
        least = least or seconds
        yield [f"{rows:,}", f"{seconds:.2f}", f"{seconds / least:.1f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--earlier", default=sys.executable)
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--nngp", action="store_true")
    options = parser.parse_args()
    if options.nngp:
        print_table(["Case", "RMSE", "Its interval holds", "CPU seconds"], map(fill_by_nngp, options.cases))
        return
    if options.growth:
        print_table(["Rows", "CPU seconds", "Ratio"], growth())
        return
    header = ["Case", "Rows", "RMSE", "With an interval", "It holds: all / near / far", "Far width over near"]
    print_table([*header, "CPU seconds", "MB"], (fill_gaps(name, options.earlier) for name in options.cases))


if __name__ == "__main__":
    main()
