"""Whether R's terra reads rasters as foldwise does, and opens a class map with its names and colours.

python benchmarks/rasters_in_terra.py --rscript PATH    # an R with terra, and GDAL's NetCDF driver
"""

import argparse
import runpy
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import print_table

import foldwise as fw
from foldwise.core.colours import class_colours

WAYS = runpy.run_path(str(Path(__file__).parent.parent / "tests/maps/ways.py"))
TERRA = """
suppressMessages(library(terra)); cases <- read.csv("cases.csv")
for (at in seq_len(nrow(cases))) {
  case <- cases[at, ]; layers <- rast(case$path); layer <- layers[[case$band]]
  if (case$alpha) layer <- mask(layer, layers[[nlyr(layers)]], maskvalues = 0)
  xy <- project(as.matrix(read.csv(file.path(case$seed, "points.csv"))), "EPSG:4326", crs(layer))
  if (is.lonlat(layer)) xy[, 1] <- (xy[, 1] - xmin(layer)) %% 360 + xmin(layer)
  write.csv(data.frame(value = extract(layer, xy)[, 1]), file.path(case$seed, "terra.csv"), row.names = FALSE)
}
for (name in c("bands", "single")) {
  map <- rast(paste0(name, ".tif"))[[1]]; colours <- coltab(map)[[1]]
  colours <- colours[match(na.omit(values(map)[, 1]), colours[, 1]), 2:4]
  cells <- data.frame(class = as.data.frame(map)[, 1], colour = tolower(rgb(colours, maxColorValue = 255)))
  write.csv(cells, paste0(name, ".csv"), row.names = FALSE)
}
"""
CLASSES = ["crop", "forest", "water"]


def write_field(folder: Path, seed: int) -> tuple[dict[str, object], np.ndarray]:
    """The case for R, and the values that foldwise reads at its points."""
    way = WAYS["Way"].from_seed(seed)
    (own := folder / str(seed)).mkdir()
    paths = way.write(own)
    points = pl.DataFrame(way.points(np.argwhere(np.ones(WAYS["FIELD"].shape))), schema=["lon", "lat"])
    points.write_csv(own / "points.csv")
    table = fw.Dataset(points.with_columns(z=pl.col("lon") / 7), target="z", rasters=paths).table
    case = {
        "seed": seed,
        "path": str(paths[0]),
        "band": way.bands,
        "alpha": way.gaps == "alpha",
        "gaps": way.gaps,
        "hidden": WAYS["HIDDEN"] / 2 - 10 if way.packed else WAYS["HIDDEN"],
    }
    return case, table.frame[way.name].to_numpy()


def write_class_maps(folder: Path) -> np.ndarray:
    """Each cell's position among the classes."""
    way = WAYS["Way"]("UTM", "GTiff", "uint8", "no-data", 1, False, "alike")
    path = way.write(folder)[0]
    field = WAYS["FIELD"].ravel()
    positions = (field[~np.isnan(field)] // 34).astype(int)
    table = pl.DataFrame({"field": field[~np.isnan(field)], "cover": np.array(CLASSES)[positions]})
    model = fw.evaluate(fw.Dataset(table, target="cover"), "knn:k=1", cv=fw.KFold(2)).select().fit()
    model.predict_raster(path, folder / "bands.tif")
    model.predict_raster(path, folder / "single.tif", bands="predicted")
    return positions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--ways", type=int, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases, ours = zip(*(write_field(folder, seed) for seed in range(arguments.ways)), strict=True)
        pl.DataFrame(cases).with_columns(pl.col("alpha").cast(int)).write_csv(folder / "cases.csv")
        positions = write_class_maps(folder)
        (folder / "check.R").write_text(TERRA)
        subprocess.run([arguments.rscript, "check.R"], cwd=folder, check=True)
        agreed: dict[str, list[bool]] = {}
        for case, values in zip(cases, ours, strict=True):
            theirs = pl.read_csv(folder / f"{case['seed']}/terra.csv", null_values="NA")["value"].cast(float)
            same = np.array_equal(theirs.to_numpy(), values, equal_nan=True)
            agreed.setdefault(f"values, with gaps by {case['gaps']}", []).append(same)
            if case["gaps"] == "mask":  # terra doesn't apply one, and gives the value that it hides
                same = np.array_equal(theirs.to_numpy(), np.nan_to_num(values, nan=case["hidden"]))
                agreed.setdefault("the same, if masked cells keep the value beneath", []).append(same)
        for stem in ("bands", "single"):
            cells = pl.read_csv(folder / f"{stem}.csv")
            for column, expected in (("class", CLASSES), ("colour", class_colours(len(CLASSES)))):
                same = cells[column].to_list() == [expected[at] for at in positions]
                agreed.setdefault(f"each cell's {column} in a class map", []).append(same)
    print_table(
        ["check", "files", "terra agrees"], [(check, len(same), sum(same)) for check, same in agreed.items()]
    )


if __name__ == "__main__":
    main()
