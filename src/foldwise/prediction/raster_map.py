"""A fitted model's predictions for rasters. Each cell is a row, read and predicted like any other."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from foldwise.core import limits
from foldwise.core.arrays import Floats
from foldwise.core.data import Data, Label
from foldwise.core.errors import InputError, listing, unknown
from foldwise.core.notes import Note
from foldwise.geometry.projection import in_table_system
from foldwise.maps import geotiff
from foldwise.maps.band_reader import FillValues
from foldwise.maps.domain import read_study_area
from foldwise.maps.gdal import gdal_settings
from foldwise.maps.layers import Layer, as_trained, check_names
from foldwise.maps.legend import Legend
from foldwise.maps.rasters import Rasters
from foldwise.models.target import count_negative
from foldwise.running import Progress
from foldwise.running.threads import one_blas_thread, result_of
from foldwise.running.work import checked_progress
from foldwise.running.workers import job_count
from foldwise.tables import ReadOptions, Schema
from foldwise.tables.array_table import ArrayTable
from foldwise.tables.names import find_all, resolve

_CELLS_AT_ONCE = 2**15  # a model's terms for these stay small
_MANY_CELLS = 0.05  # the share of them beyond a layer's training range that gets a note
_MOST_THREADS = 8  # each holds a window


class Predicts(Protocol):
    """What a map needs of a FittedModel."""

    @property
    def schema(self) -> Schema: ...
    @property
    def training(self) -> Data: ...
    def columns_for(
        self, data: Data, level: float, only: Sequence[str] | None
    ) -> dict[str, NDArray[Any]]: ...


@dataclass(frozen=True, kw_only=True)
class RasterMap:
    """What `predict_raster` wrote."""

    path: Path
    bands: tuple[str, ...]
    cells: int  # with a prediction
    no_data: int
    outside: int | None  # of the area of applicability, if that band was written
    notes: tuple[str, ...]


class CellPredictor:
    """A model, with the layers that it reads. `at` gives one value for all cells, such as a year."""

    def __init__(
        self,
        model: Predicts,
        layers: Sequence[Layer],
        *,
        level: float,
        bands: Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        study_area: Any = None,
        options: ReadOptions | None = None,
    ) -> None:
        self._model, self._level, schema = model, level, model.schema
        self._options = schema.options.for_cells().overridden_by(options)
        check_names(layers)
        self.at = {
            resolve(name, schema.needed, kind="input of the model called"): _as_number(value)
            for name, value in (at or {}).items()
        }
        by_name = {layer.name: layer for layer in layers}
        wanted = [name for name in schema.needed if name not in (*self.at, *schema.coord_names)]
        matched = find_all(wanted, list(by_name))
        if lacking := [name for name in wanted if name not in matched]:
            raise InputError(
                f"The model needs {listing(lacking)}, which the rasters lack; add or rename layers (they are "
                f"{listing(by_name, most=24)}), or give every cell one value with at= (--at "
                f"{lacking[0]}=VALUE)."
            )
        self._names = tuple(matched)
        used = [by_name[name] for name in matched.values()] or layers[:1]  # it still shows where to predict
        self.rasters = Rasters(as_trained(used, schema), FillValues.of(self._options))
        if study_area is not None:
            within = read_study_area(study_area, self.rasters.grid.crs, model.training)
            self.rasters = replace(self.rasters, within=within)
        # One row settles the bands, and whatever the model learns on first use, before threads share it.
        row = model.training.take(np.arange(1))
        self.bands = tuple(model.columns_for(row, level, bands))
        if strange := [name for name in bands or () if name not in self.bands]:
            raise unknown("band", strange[0], model.columns_for(row, level, None))
        self.bands = tuple(dict.fromkeys(bands or self.bands))
        self.categories, X = model.training.levels, model.training.X
        self._low, self._high = np.fmin.reduce(X), np.fmax.reduce(X)  # a new category's code is higher too
        self.training = model.training
        self.codes = class_codes(model.training.classes)

    def predict(
        self, values: Floats, rows: Floats, columns: Floats, stopped: Event | None = None
    ) -> tuple[NDArray[np.float32], Counter[str]]:
        """The bands for a block of the layers' values, and the cells beyond each one's training range."""
        lines, beyond = values.reshape(len(values), -1), Counter[str]()
        bands = np.full((len(self.bands), lines.shape[1]), np.nan, dtype=np.float32)
        filled = np.flatnonzero(~np.isnan(lines).any(axis=0))
        for start in range(0, len(filled), _CELLS_AT_ONCE):
            if stopped is not None and stopped.is_set():
                raise CancelledError
            some = filled[start : start + _CELLS_AT_ONCE]
            data = self._read(
                lines[: len(self._names), some], rows[some // len(columns)], columns[some % len(columns)]
            )
            unlike = ((self._low > data.X) | (self._high < data.X)).sum(axis=0)
            beyond.update(dict(zip(data.features, unlike.tolist(), strict=True)))
            predicted = self._model.columns_for(data, self._level, self.bands)
            for band, name in zip(bands, self.bands, strict=True):
                band[some] = (
                    self._coded(predicted[name]) if name == "predicted" and self.codes else predicted[name]
                )
        return bands.reshape(len(bands), *values.shape[1:]), beyond

    def _read(self, lines: Floats, rows: Floats, columns: Floats) -> Data:
        schema, grid = self._model.schema, self.rasters.grid
        arrays = {name: np.full(len(rows), value) for name, value in self.at.items()}
        if not set(schema.coord_names).isdisjoint(schema.needed):
            xy = in_table_system(
                grid.centres(rows, columns), grid.crs, self._model.training, what="The raster"
            )
            arrays = dict(zip(schema.coord_names, xy.T, strict=True)) | arrays
        for name, layer, values in zip(self._names, self.rasters.layers, lines, strict=False):
            if layer.categories:
                arrays[name] = layer.labels(values)
        try:
            return schema.code(
                ArrayTable(X=lines.T, features=self._names, arrays=arrays, options=self._options)
            )
        except InputError as error:
            raise InputError(f"With the rasters' cells as rows: {error}") from None

    def _coded(self, labels: NDArray[Any]) -> Floats:
        coded = np.full(len(labels), np.nan)
        for label, code in self.codes.items():
            coded[labels == label] = code
        return coded


def write_map(
    predictor: CellPredictor,
    path: str | os.PathLike[str],
    tags: Mapping[str, str],
    *,
    n_jobs: int | None,
    progress: Progress | None,
    worded: Callable[[Note], str],
) -> RasterMap:
    rasters, bands, target = predictor.rasters, predictor.bands, Path(path).expanduser()
    progress = checked_progress(progress)
    total = rasters.grid.height * rasters.grid.width
    limits.MAP_CELLS.check(total, subject="The map")
    limits.MAP_COLUMNS.check(rasters.grid.width, subject="The map")
    with gdal_settings():
        rasters.check_fills()
    windows, counts, beyond = rasters.windows(), Counter[str](), Counter[str]()

    def parts() -> Iterator[tuple[tuple[slice, slice], NDArray[np.float32]]]:
        for window, (values, new) in zip(windows, predicted, strict=True):
            beyond.update(new)
            counts.update(done=values[0].size, cells=int(np.count_nonzero(~np.isnan(values[0]))))
            if "predicted" in bands:
                counts.update(negative=count_negative(predictor.training, values[bands.index("predicted")]))
            if "outside_area" in bands:
                counts.update(outside=int(np.count_nonzero(values[bands.index("outside_area")] == 1)))
            if "low" in bands:
                counts.update(bounded=int(np.count_nonzero(~np.isnan(values[bands.index("low")]))))
            if progress is not None:
                progress("mapping cells", counts["done"], total)
            yield window, values
        if not counts["cells"]:
            where = "" if rasters.within is None else " of the study area"
            raise InputError(
                f"No cell{where} has a value in all of {listing(rasters.names)}; check that they overlap."
            )

    key = {f"{code:g}": str(label) for label, code in predictor.codes.items()}
    own_tags = {
        name: {f"class_{code}": label for code, label in key.items() if name == "predicted"} for name in bands
    }
    legend = None
    if predictor.codes and "predicted" in bands:
        names = {code: str(label) for label, code in predictor.codes.items()}
        legend = Legend(bands.index("predicted") + 1, names)
    threads = min(job_count(n_jobs), _MOST_THREADS)
    with gdal_settings(), one_blas_thread, closing(_predicted(predictor, windows, threads)) as predicted:
        geotiff.write_geotiff(target, rasters.grid, own_tags, tags, parts(), legend)
    notes = rasters.notes
    if "predicted" in bands and any(code != label for code, label in key.items()):
        notes.append(Note("band-codes", labels=key))
    if counts["negative"]:
        notes.append(Note("predicted-negative", count=counts["negative"], among=counts["cells"]))
    for name, count in beyond.most_common():
        if name in predictor.categories and count:
            notes.append(Note("layer-has-new-category", name=name, count=count))
        elif count > _MANY_CELLS * counts["cells"]:
            notes.append(Note("layer-beyond-range", name=name, part=count / counts["cells"]))
    if "low" in bands and counts["bounded"] < counts["cells"]:
        notes.append(Note("no-interval-for-cells", count=counts["cells"] - counts["bounded"]))
    return RasterMap(
        path=target,
        bands=bands,
        cells=counts["cells"],
        no_data=total - counts["cells"],
        outside=counts["outside"] if "outside_area" in bands else None,
        notes=tuple(map(worded, notes)),
    )


def check_map_path(path: str | os.PathLike[str], layers: Sequence[Layer]) -> None:
    target = Path(path).expanduser()
    if target.suffix.lower() not in geotiff.SUFFIXES or target.is_dir():
        raise InputError(f"A map is a GeoTIFF, but {str(path)!r} is not named like one; end it in .tif.")
    if target.exists() and any(target.samefile(layer.path) for layer in layers):
        raise InputError(f"{str(path)!r} is one of the rasters that are read; write to another file.")


def _predicted(predictor: CellPredictor, windows: Sequence[tuple[slice, slice]], threads: int) -> Any:
    """Each window's bands, in order. Reading keeps just ahead of the threads, which bounds the memory."""
    pending: deque[Future[Any]] = deque()
    pool = ThreadPoolExecutor(threads)
    stopped = Event()
    try:
        for window, values in zip(windows, predictor.rasters.read(windows), strict=True):
            rows, columns = (np.arange(span.start, span.stop, dtype=np.float64) for span in window)
            if threads == 1:
                yield predictor.predict(values, rows, columns)
                continue
            pending.append(pool.submit(predictor.predict, values, rows, columns, stopped))
            if len(pending) > threads:
                yield result_of(pending.popleft())
        yield from map(result_of, pending)
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def class_codes(classes: Sequence[Label]) -> dict[Label, float]:
    """A band holds numbers: the classes' own if it can, or else their positions from 0."""
    exact = all(not isinstance(label, str) and float(np.float32(label)) == label for label in classes)
    return {label: float(label) if exact else float(at) for at, label in enumerate(classes)}


def _as_number(value: Any) -> Any:
    with suppress(TypeError, ValueError):
        return float(value)
    return str(value)
