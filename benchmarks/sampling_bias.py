"""How near the default map of a made-up species comes to the truth, with and without --bias.

    python benchmarks/sampling_bias.py [--species 5]

Each species has an optimum in two of the nsw_grids' layers. People look near a few towns, and on flat ground.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import rasterio
from harness import print_table
from scipy.spatial.distance import cdist
from scipy.stats import rankdata, spearmanr

import foldwise as fw

LAYERS = ["rainann", "tempann", "rugged", "soildepth", "mi"]
RECORDS, TOWNS = 300, 6


def compare(paths, seed, folder):
    with rasterio.open(paths[0]) as raster:
        profile, transform = raster.profile | {"dtype": "float32", "nodata": np.nan}, raster.transform
    layers = (
        np.ma.stack([rasterio.open(path).read(1, masked=True) for path in paths]).astype(float).filled(np.nan)
    )
    row, column = np.nonzero(np.isfinite(layers).all(axis=0))
    rain, heat, rugged = rankdata(layers[:3, row, column], axis=1) / len(row)
    rng, cells = np.random.default_rng(seed), np.column_stack([row, column])
    best_rain, best_heat = rng.uniform(0.2, 0.8, 2)
    truth = np.exp(-((rain - best_rain) ** 2 + (heat - best_heat) ** 2) / (2 * 0.25**2))
    to_town = cdist(cells, rng.choice(cells, TOWNS)).min(axis=1)
    effort = (0.02 + np.exp(-to_town / 30)) * np.exp(-2 * rugged)
    on_grid = np.full(layers.shape[1:], np.nan, dtype="float32")
    on_grid[row, column] = effort
    with rasterio.open(folder / "effort.tif", "w", **profile) as raster:
        raster.write(on_grid, 1)
    seen = rng.choice(len(row), RECORDS, replace=False, p=truth * effort / (truth @ effort))
    lon, lat = transform * (column[seen] + 0.5, row[seen] + 0.5)
    agreement = []
    for bias in (None, folder / "effort.tif"):
        data = fw.Dataset(
            pl.DataFrame({"lon": lon, "lat": lat}), rasters=paths, draw_background=10_000, bias=bias
        )
        model = fw.evaluate(data, n_jobs=1).select().fit()
        model.predict_raster(paths, folder / "map.tif", bands="suitability", n_jobs=1)
        with rasterio.open(folder / "map.tif") as raster:
            agreement.append(spearmanr(raster.read(1)[row, column], truth).statistic)
    return agreement


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--species", type=int, default=5)
    count = parser.parse_args().species
    paths = [Path(os.environ["FOLDWISE_REFERENCE"], "data", "nsw_grids", f"{name}.tif") for name in LAYERS]
    with tempfile.TemporaryDirectory() as folder:
        figures = np.array([compare(paths, seed, Path(folder)) for seed in range(count)])
    lines = zip([*range(1, count + 1), "mean"], [*figures, figures.mean(axis=0)], strict=True)
    header = ["Species", "Rank correlation with the truth", "With --bias"]
    print_table(header, ([name, f"{plain:.2f}", f"{biased:.2f}"] for name, (plain, biased) in lines))


if __name__ == "__main__":
    main()
