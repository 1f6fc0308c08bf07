"""How the made-up tables and rasters in format-2/tables were drawn. Snapshots rest on them: only add more."""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import rasterio
from scipy.ndimage import gaussian_filter

TABLES = Path(__file__).parent / "format-2" / "tables"


def panel(rng):
    """12 sites in 15 quarters, where both sites and quarters have effects. The last quarter is new."""
    quarter, site = np.divmod(np.arange(180), 12)
    depth, cover = rng.uniform(2, 30, 180).round(1), rng.uniform(0, 100, 180).round()
    shared = rng.normal(0, 0.6, 12)[site] + rng.normal(0, 0.6, 15)[quarter] + quarter / 10
    table = pl.DataFrame(
        {
            "site": [f"s{number}" for number in site],
            "date": [date(2020 + number // 4, 1 + 3 * (number % 4), 15) for number in quarter],
            "depth": depth,
            "cover": cover,
            "growth": (depth / 8 + np.sin(cover / 20) + shared + rng.normal(0, 0.5, 180)).round(2),
        }
    )
    table[:168].write_csv(TABLES / "panel.csv")
    table[168:].write_csv(TABLES / "next-quarter.csv")


def curves(rng):
    """A curve, a step and a product, which no single model suits. Some values are missing."""
    a, b, c = rng.uniform(-2, 2, (3, 172)).round(2)
    kind = rng.choice(["clay", "loam", "sand"], 172)
    crop = np.sin(2 * a) + 1.5 * (b > 0.3) + a * c / 2 + (kind == "loam") + rng.normal(0, 0.4, 172)
    c[rng.choice(172, 9, replace=False)] = np.nan
    table = pl.DataFrame({"a": a, "b": b, "c": c, "kind": kind, "crop": crop.round(2)}, nan_to_null=True)
    table[:160].write_csv(TABLES / "fields.csv")
    table[160:].write_csv(TABLES / "new-fields.csv")


def landscape(rng):
    """Rasters with a sea, records of a species on them, and a table of those records with background."""
    wet, warm, ground = (gaussian_filter(rng.normal(size=(24, 30)), 2) for _ in range(3))
    layers = {
        "rain": (900 + 200 * wet / wet.std()).round(),
        "heat": (12 + 3 * warm / warm.std()).round(1),
        "soil": np.digitize(ground, np.quantile(ground, [0.3, 0.7])) * 10 + 10,
    }
    chance = np.exp((layers["rain"] - 900) / 250 - ((layers["heat"] - 14) / 2) ** 2)
    chance *= np.where(layers["soil"] == 20, 1, 0.3)
    layers["rain"][:4, :6], chance[:4, :6] = -9999, 0
    (TABLES / "layers").mkdir(exist_ok=True)
    grid = {"height": 24, "width": 30, "transform": rasterio.Affine(500, 0, 500_000, 0, -500, 5_000_000)}
    profile = {"count": 1, "dtype": "float32", "nodata": -9999, "crs": "EPSG:32633", "compress": "deflate"}
    for name, values in layers.items():
        with rasterio.open(TABLES / "layers" / f"{name}.tif", "w", **grid, **profile) as raster:
            raster.write(values.astype("float32"), 1)
    presences = rng.choice(720, 50, replace=False, p=chance.ravel() / chance.sum())
    cells = np.r_[presences, rng.choice(np.flatnonzero(chance), 162, replace=False)]
    row, column = np.divmod(cells, 30)
    table = pl.DataFrame(
        {
            "x": 500_000 + 500 * column + rng.integers(50, 450, 212),
            "y": 5_000_000 - 500 * row - rng.integers(50, 450, 212),
            **{name: values.ravel()[cells] for name, values in layers.items()},
            "present": (np.arange(212) < 50).astype(int),
        }
    )
    table[:50].select("x", "y").write_csv(TABLES / "records.csv")
    table[:200].write_csv(TABLES / "background.csv")
    table[200:].drop("present").write_csv(TABLES / "places.csv")


if __name__ == "__main__":
    for seed, make in enumerate((panel, curves, landscape)):
        make(np.random.default_rng(seed))
