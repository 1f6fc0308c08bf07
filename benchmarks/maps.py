"""Maps against R's terra, kriging against R's gstat, and a map's growth in time and memory.

python benchmarks/maps.py REFERENCE_FOLDER --rscript PATH    # an R with terra, ranger, maxnet and gstat
python benchmarks/maps.py REFERENCE_FOLDER --cells 100       # millions, on made-up rasters
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import rasterio
from harness import best_time, print_table
from threadpoolctl import threadpool_limits

import foldwise as fw

TERRA = """
suppressMessages({library(terra); library(ranger); library(maxnet)}); given <- commandArgs(TRUE)
rows <- read.csv(given[1]); layers <- rast(list.files(given[2], "tif$", full.names = TRUE)); X <- rows[-1]
names(layers) <- sub(".tif", "", basename(sources(layers)))
if (given[3] == "maxent") {
  model <- maxnet(rows$occ, X); ask <- function(m, d) as.numeric(predict(m, d, type = "cloglog"))
} else {
  model <- ranger(x = X, y = factor(rows$occ), num.trees = 100, probability = TRUE, min.node.size = 1,
                  sample.fraction = rep(mean(rows$occ), 2), num.threads = 1)
  ask <- function(m, d) predict(m, d, num.threads = 1)$predictions[, 2]
}
cat(min(replicate(3, system.time(predict(layers, model, fun = ask, na.rm = TRUE, filename = given[4],
                                         overwrite = TRUE))[["elapsed"]])))
"""
GSTAT = """
suppressMessages({library(sp); library(gstat)}); given <- commandArgs(TRUE)
rows <- read.csv(given[1]); coordinates(rows) <- ~x + y
took <- system.time(found <- krige.cv(z ~ depth, rows, vgm(1, "Exp", 0.2, 0.1), verbose = FALSE))
cat(took[["elapsed"]], format(found$var1.pred, digits = 15))
"""


def in_r(rscript: str, program: str, *arguments: object) -> list[float]:
    done = subprocess.run([rscript, "-e", program, *map(str, arguments)], capture_output=True, check=True)
    return [float(each) for each in done.stdout.split()]


def against_r(reference: Path, rscript: str, folder: Path) -> Iterator[list[str]]:
    grids, table = reference / "data/nsw_grids", folder / "rows.csv"
    records = pl.read_csv(reference / "data/disdat/NSWtrain_po.csv").filter(spid="nsw52").select("x", "y")
    data = fw.Dataset(records, rasters=grids, draw_background=10_000)
    pl.DataFrame({"occ": data.data.y, **dict(zip(data.data.features, data.data.X.T, strict=True))}).write_csv(
        table
    )
    for name in ("forest:trees=100", "maxent"):
        (theirs,) = in_r(rscript, TERRA, table, grids, name, folder / "theirs.tif")
        model = fw.evaluate(data, name).select().fit()
        ours, _ = best_time(
            lambda model=model: model.predict_raster(
                grids, folder / "ours.tif", bands="suitability", n_jobs=1
            )
        )
        with rasterio.open(folder / "ours.tif") as own, rasterio.open(folder / "theirs.tif") as other:
            gap = np.nanmean(np.abs(own.read(1) - other.read(1)))
        yield [
            f"a map by {name}, against terra",
            f"{theirs:.2f}",
            f"{ours:.3f}",
            f"{theirs / ours:.1f}",
            f"{gap:.2g}",
        ]
    rng = np.random.default_rng(0)
    x, y, depth, noise = rng.random((4, 1_000))
    plots = pl.DataFrame({"x": x, "y": y, "depth": depth, "z": np.sin(6 * x) * y + depth + noise / 3})
    plots.write_csv(table)
    theirs, *predicted = in_r(rscript, GSTAT, table)
    data = fw.Dataset(plots, "z", coords=("x", "y"), crs="planar")
    ours, found = best_time(lambda: fw.evaluate(data, "kriging:range=0.2,nugget=0.1", cv="loo", n_jobs=1))
    gap = np.abs(found.predictions("kriging").to_polars()["predicted"].to_numpy() - predicted).mean()
    job = "leave-one-out kriging of 1,000 points, against gstat"
    yield [job, f"{theirs:.2f}", f"{ours:.3f}", f"{theirs / ours:.0f}", f"{gap:.2g}"]


def make_layers(folder: Path, millions: float) -> None:
    """Four striped layers of waves, at any resolution over the same square."""
    side = round(1_000 * millions**0.5)
    folder.mkdir()
    transform = rasterio.Affine(1e5 / side, 0, 4e5, 0, -1e5 / side, 5e6)
    profile = {"height": side, "width": side, "count": 1, "dtype": "float32", "crs": "EPSG:32633"}
    across = np.linspace(0, 1, side, dtype="float32")
    for at, (a, b, c) in enumerate(np.random.default_rng(0).uniform(5, 40, (4, 3)).astype("float32")):
        with rasterio.open(folder / f"layer{at}.tif", "w", transform=transform, **profile) as raster:
            for top in range(0, side, 500):
                down = across[top : top + 500, None]
                values = np.sin(a * across + 3 * np.sin(b * down)) + np.cos(c * down * across)
                raster.write(values, 1, window=((top, top + len(down)), (0, side)))


def command(*words: object) -> tuple[float, float]:
    """Its seconds and megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "foldwise", *map(str, words)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert not status
    return time.perf_counter() - start, usage.ru_maxrss / 1e3


def growth(most: float, folder: Path) -> Iterator[list[object]]:
    rng = np.random.default_rng(0)
    records = {"x": 4.5e5 + 1.2e4 * rng.normal(size=150), "y": 4.95e6 + 1.2e4 * rng.normal(size=150)}
    pl.DataFrame(records).write_csv(table := folder / "records.csv")
    for millions, jobs in ((most / 10, (1, 2)), (most, (2,))):
        make_layers(layers := folder / f"{millions}", millions)
        study = folder / f"{millions}.study"
        options = ["--rasters", layers, "--draw-background", 10_000, "--model", "maxent", "--study", study]
        yield [f"{millions:g}", "select", 2, *(f"{each:.1f}" for each in command("select", table, *options))]
        for count in jobs:
            found = command("predict", study, layers, "-o", folder / "map.tif", "--jobs", count)
            yield [f"{millions:g}", "predict, all bands", count, *(f"{each:.1f}" for each in found)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--rscript")
    parser.add_argument("--cells", type=float, default=100)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        if given.rscript:
            rows = against_r(given.reference, given.rscript, Path(folder))
            print_table(["Job", "R (s)", "foldwise (s)", "Ratio", "Mean difference"], rows)
        else:
            print_table(
                ["Million cells", "Command", "Cores", "Seconds", "MB"], growth(given.cells, Path(folder))
            )


if __name__ == "__main__":
    main()
