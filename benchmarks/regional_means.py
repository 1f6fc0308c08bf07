"""Whether the intervals of `foldwise areas` hold, on samples of a map that is known everywhere.

    python benchmarks/regional_means.py [--samples 100] [--model default] [--designs 0 50] [--reference]
    python benchmarks/regional_means.py --cells 100

The Amazon's biomass is mapped as a number and as three classes, from 500 cells at random or in clusters.
With --reference, the classes are corrected by random reference points instead. With --cells, the command's
time and memory are measured on a made-up map of that many million cells.
"""

import argparse
import os
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import geopandas
import numpy as np
import polars as pl
import rasterio
import shapely
from harness import command_cost, print_table

import foldwise as fw

ROWS, CLUSTER_RADIUS, CELL = 500, 50_000, 8_000
CRS = "+proj=cea +datum=WGS84"  # any in which the cells have equal areas
QUICK_MODEL = "lightgbm:leaves=8,trees=40,rate=0.12,subsample=1,extra_trees=false"
CLASSES = np.array(["high", "low", "middle"])


def save(path, values, transform, crs=CRS):
    profile = {"height": values.shape[0], "width": values.shape[1], "count": 1, "dtype": "float32"}
    with rasterio.open(path, "w", crs=crs, transform=transform, nodata=np.nan, **profile) as raster:
        raster.write(values.astype("float32"), 1)


def amazon():
    """The map as a table, whose predictors are saved as the rasters of the folder `layers`."""
    path = Path(os.environ["FOLDWISE_REFERENCE"], "data", "amazon_agb_grid.csv")
    table = pl.read_csv(path, infer_schema_length=None).cast(pl.Float64)
    x, y = table["x", "y"].to_numpy().T
    row, column = np.rint([(y.max() - y) / CELL, (x - x.min()) / CELL]).astype(int)
    transform = rasterio.Affine(CELL, 0, x.min() - CELL / 2, 0, -CELL, y.max() + CELL / 2)
    Path("layers").mkdir()
    for layer in table.drop("x", "y", "ABG1"):
        values = np.full((row.max() + 1, column.max() + 1), np.nan)
        values[row, column] = layer
        save(f"layers/{layer.name}.tif", values, transform)
    biomass = table["ABG1"].to_numpy()
    level = np.array(["low", "middle", "high"])[np.digitize(biomass, np.quantile(biomass, [0.2, 0.6]))]
    return table.with_columns(level=level)


def draw(table, clusters, rng):
    pool, xy = np.arange(len(table)), table["x", "y"].to_numpy()
    if clusters:
        centres = xy[rng.choice(pool, clusters, replace=False)]
        pool = pool[np.linalg.norm(xy[:, None] - centres, axis=2).min(axis=1) <= CLUSTER_RADIUS]
    return table[rng.choice(pool, ROWS, replace=False)]


def areas_from(sample, target, model, reference=None):
    other = {"ABG1": "level", "level": "ABG1"}[target]
    data = fw.Dataset(sample, target, drop=[other], coords=("x", "y"), crs=CRS)
    with tempfile.TemporaryDirectory() as folder, patch("foldwise.report.page.render", return_value=""):
        test = {"test_size": 0} if reference is None else {"test_data": data.read_test_table(reference)}
        models, cv = (None, None) if model == "default" else ([model], 2)
        study = fw.Study(data, path=f"{folder}/study", cv=cv, **test)
        selection = study.select(models, n_jobs=1, learning_curve=False)
        if reference is not None:
            study.test(selection)
        bands = ["predicted", *(f"probability_{name}" for name in CLASSES if target == "level")]
        selection.fit().predict_raster("layers", "map.tif", bands=bands, n_jobs=1)
        return fw.open_study(f"{folder}/study").areas("map.tif", n_jobs=1).to_polars()


def values_of(table, target):
    values = table[target].to_numpy()[:, None]
    return values == CLASSES if target == "level" else values


def coverage(table, target, clusters, options):
    rng, truth = np.random.default_rng(clusters), values_of(table, target).mean(axis=0)
    held, mapped_errors, errors, widths = [], [], [], []
    for _ in range(options.samples):
        sample = draw(table, clusters, rng)
        reference = draw(table.join(sample, on=["x", "y"], how="anti"), 0, rng) if options.reference else None
        areas = areas_from(sample, target, options.model, reference)
        if areas["low"].has_nulls():
            continue
        scale = areas["km2"].sum() if target == "level" else 1
        mapped, value, low, high = (
            areas["km2" if target == "level" else "mapped", "estimate", "low", "high"].to_numpy().T / scale
        )
        held.append((low <= truth) & (truth <= high))
        mapped_errors.append(mapped / truth - 1)
        errors.append(value / truth - 1)
        widths.append((high - low) / (2 * 1.96 * values_of(sample, target).std(axis=0, ddof=1) / ROWS**0.5))
    return [
        "classes" if target == "level" else "number",
        f"{clusters} clusters" if clusters else "random",
        f"{len(held)} of {options.samples}",
        f"{np.mean(held):.1%}",
        *(f"{np.sqrt(np.mean(np.square(values))):.1%}" for values in (mapped_errors, errors)),
        f"{np.mean(widths):.2f}",
    ]


def large_map(millions):
    side, rng = int(1000 * millions**0.5), np.random.default_rng(0)
    profile = {"height": side, "width": side, "count": 1, "dtype": "int16", "crs": "EPSG:4326"}
    transform = rasterio.Affine(20 / side, 0, 0, 0, -20 / side, 60)
    with rasterio.open("rain.tif", "w", transform=transform, compress="deflate", **profile) as raster:
        for top in range(0, side, 500):
            rows = np.arange(top, min(top + 500, side))[:, None]
            rain = (500 * (rows + np.arange(side)) / side).astype("int16")
            raster.write(rain, 1, window=((top, top + len(rows)), (0, side)))
    lon, lat = rng.uniform(0, 20, 2000), rng.uniform(40, 60, 2000)
    wet = 25 * (lon + 60 - lat) + rng.normal(0, 100, len(lon))
    pl.DataFrame({"lon": lon, "lat": lat, "cover": np.where(wet > 500, "forest", "grass")}).write_csv(
        "plots.csv"
    )
    west, south = np.indices((5, 5)).reshape(2, -1) * 4
    geopandas.GeoSeries(shapely.box(west, 40 + south, west + 4, 44 + south), crs=4326).to_file("zones.gpkg")
    command_cost("select plots.csv --target cover --rasters rain.tif --model logistic --study s")
    command_cost("predict s rain.tif -o map.tif --bands predicted,probability_forest,probability_grass")
    for options in ("", "--zones zones.gpkg", "--change map.tif"):
        yield [
            f"areas {options}",
            *(f"{cost:.0f}" for cost in command_cost(f"areas s map.tif --jobs 1 {options}")),
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--model", default=QUICK_MODEL)
    parser.add_argument("--designs", type=int, nargs="+", default=[0, 50, 15], help="clusters; 0 is random")
    parser.add_argument("--targets", nargs="+", default=["ABG1", "level"])
    parser.add_argument("--reference", action="store_true")
    parser.add_argument("--cells", type=float)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if options.cells:
            print_table(["Command", "CPU seconds", "MB"], large_map(options.cells))
            return
        table = amazon()
        header = ["Target", "Sample", "With an interval", "It holds", "Error as mapped", "Corrected", "Width"]
        lines = (
            coverage(table, target, design, options)
            for target in options.targets
            for design in options.designs
        )
        print_table(header, lines)


if __name__ == "__main__":
    main()
