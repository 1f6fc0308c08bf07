"""One field with gaps, written as a raster in a way that a seed picks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio import Affine
from rasterio.warp import transform as reproject

HEIGHT, WIDTH = 12, 18
FIELD = np.random.default_rng(0).integers(0, 101, (HEIGHT, WIDTH)).astype(float)
FIELD[np.random.default_rng(1).random(FIELD.shape) < 0.2] = np.nan
HIDDEN = 7  # what is stored beneath a mask
DEGREES = Affine(1, 0, -9, 0, -1, 52)  # across Greenwich
PLACES = {
    "degrees": ("EPSG:4326", DEGREES),
    "past 360": ("EPSG:4326", DEGREES),
    "0 to 360": ("EPSG:4326", DEGREES),
    "UTM": ("EPSG:32633", Affine(100, 0, 500_000, 0, -100, 5_000_000)),
    "no code": ("+proj=laea +lat_0=47 +lon_0=12 +datum=WGS84", Affine(5000, 0, -40_000, 0, -5000, 30_000)),
    "Equal Earth": ("+proj=eqearth +lon_0=140 +datum=WGS84", Affine(5000, 0, 0, 0, -5000, -2_000_000)),
}
FORMATS = {"GTiff": ".tif", "HFA": ".img", "netCDF": ".nc", "VRT": ".vrt", "AAIGrid": ".asc", "EHdr": ".bil"}


@dataclass(frozen=True)
class Way:
    place: str
    driver: str
    dtype: str
    gaps: str
    bands: int
    packed: bool
    neighbour: str

    @classmethod
    def from_seed(cls, seed):
        rng = np.random.default_rng(seed)

        def pick(*options):
            return options[rng.integers(len(options))]

        driver = pick("GTiff", "GTiff", *FORMATS)
        tiff = driver == "GTiff"
        dtype = pick("uint8", "int16", "float32", *["uint16", "int32", "float64"] * (driver != "EHdr"))
        floats = dtype.startswith("float") and driver in ("GTiff", "VRT", "netCDF")
        return cls(
            place=pick(*(place for place in PLACES if tiff or place != "Equal Earth")),
            driver=driver,
            dtype=dtype,
            gaps=pick("no-data", *["nan"] * floats, *["mask", "alpha"] * tiff),
            bands=pick(1, 2, 4) if driver in ("GTiff", "HFA", "VRT") else 1,
            packed=pick(False, True) and driver in ("GTiff", "VRT", "netCDF"),
            neighbour=pick("alike", "finer", "coarser", "another system"),
        )

    @property
    def name(self):
        """Of the field's layer, which is the last band."""
        return "field" if self.bands == 1 else f"{'Layer' if self.driver == 'HFA' else 'field'}_{self.bands}"

    def write(self, folder: Path):
        """The paths of the field's file and of its neighbour's."""
        crs, transform = PLACES[self.place]
        stored = (FIELD + 10) * 2 if self.packed else FIELD
        if self.place == "0 to 360":
            stored = np.roll(np.pad(stored, [(0, 0), (0, 360 - WIDTH)], constant_values=np.nan), -9, axis=1)
        west = {"0 to 360": 0, "past 360": 351}.get(self.place, transform.c)
        missing = np.isnan(stored)
        fill = {"no-data": 250, "nan": np.nan}.get(self.gaps, HIDDEN)
        bands = [np.full(stored.shape, 3)] * (self.bands - 1) + [np.where(missing, fill, stored)]
        if self.gaps == "alpha":
            bands.append(np.where(missing, 0, 255))
        path = folder / f"field{FORMATS[self.driver]}"
        first = path if self.driver == "GTiff" else folder / "source.tif"
        shifted = Affine(*transform[:2], west, *transform[3:6])
        no_data = 250 if self.gaps == "no-data" else None
        with _created(first, np.array(bands, self.dtype), crs, shifted, nodata=no_data) as raster:
            if self.gaps == "alpha":
                raster.colorinterp = [rasterio.enums.ColorInterp.gray] * self.bands + [
                    rasterio.enums.ColorInterp.alpha
                ]
            if self.packed:
                raster.scales, raster.offsets = [0.5] * len(bands), [-10] * len(bands)
            raster.write(np.array(bands, self.dtype))
            if self.gaps == "mask":
                raster.write_mask(~missing)
        if first != path:
            rasterio.shutil.copy(first, path, driver=self.driver)
        return path, self._write_neighbour(folder / "other.tif")

    def _write_neighbour(self, path):
        crs, transform = PLACES[self.place]
        times = {"finer": 3, "coarser": 0.5}.get(self.neighbour, 1)
        shape = int(HEIGHT * times), int(WIDTH * times)
        grid = Affine(transform.a / times, 0, transform.c, 0, transform.e / times, transform.f)
        if self.neighbour == "another system":
            x, y = self.points(np.indices((HEIGHT, WIDTH)).reshape(2, -1).T, "EPSG:3857").T
            crs, shape, margin = "EPSG:3857", (71, 83), 0.11 * np.ptp(x)
            across, down = (np.ptp(x) + 2 * margin) / shape[1], (np.ptp(y) + 2 * margin) / shape[0]
            grid = Affine(across, 0, x.min() - margin, 0, -down, y.max() + margin)
        values = np.random.default_rng(2).random((1, *shape))
        with _created(path, values, crs, grid) as raster:
            raster.write(values)
        return path

    def points(self, cells, crs="EPSG:4326"):
        """The centres of these rows and columns of the field."""
        own, transform = PLACES[self.place]
        return np.column_stack(reproject(own, crs, *rasterio.transform.xy(transform, *cells.T)))

    def field_at(self, x, y, crs):
        own, transform = PLACES[self.place]
        x, y = np.array(reproject(crs, own, x, y))
        x = (x + 180) % 360 - 180 if own == "EPSG:4326" else x
        row, column = np.array(rasterio.transform.rowcol(transform, x, y), dtype=int)
        inside = (row >= 0) & (row < HEIGHT) & (column >= 0) & (column < WIDTH)
        return np.where(inside, FIELD[row % HEIGHT, column % WIDTH], np.nan)


def _created(path, values, crs, transform, **profile):
    count, height, width = values.shape
    shape = {"count": count, "height": height, "width": width, "dtype": values.dtype}
    return rasterio.open(path, "w", driver="GTiff", crs=crs, transform=transform, **shape, **profile)
