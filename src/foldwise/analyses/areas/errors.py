"""A map's errors at the rows that lie on it: reference points, or the model's own rows, held out."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from foldwise import running
from foldwise.analyses.areas.mapped import MapBands
from foldwise.analyses.areas.units import drawn_units
from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data, Label
from foldwise.core.folds import Folds
from foldwise.core.notes import Note
from foldwise.core.predictions import Predictions
from foldwise.geometry.points import Points, some_of
from foldwise.geometry.projection import in_grid_system, in_table_system
from foldwise.maps.cell_samples import domain_of
from foldwise.maps.gdal import gdal_settings
from foldwise.maps.rasters import Rasters
from foldwise.prediction.target_range import TargetRange
from foldwise.selection.threshold import apply_threshold
from foldwise.splitters.defaults import FOLDS_IF_LARGE, LARGE

if TYPE_CHECKING:
    from foldwise.prediction.fitted_model import FittedModel

FEWEST_ROWS, FEWEST_UNITS = 20, 6  # that an interval needs
_FOLDS = 10
_COMPARED_ROWS = 2_000
_MOST_CHANGED = 0.02  # the share of the rows that rounding may tip over a tree's split or a cell's edge
_ROUNDING = 1e-3  # of the predictions' spread
_LEAST_SHIFT = 0.02  # the same
_CLEAR_SHIFT = 3.5  # standard errors


@dataclass(frozen=True, eq=False, kw_only=True)
class MapErrors:
    """Observed and predicted values at rows on a map, with a column for the number or for each class."""

    cells: Ints
    observed: Floats
    predicted: Floats  # by a model that didn't learn from the row
    weights: Floats
    units: Ints
    mapped_classes: Ints | None  # the strata, if the rows may have been drawn class by class
    classes: tuple[Label, ...]  # the model's, and then any that only reference points have
    limits: tuple[float, float]  # the least and the most that a number can be


@dataclass(frozen=True, eq=False)
class RowsOnMap:
    """Labelled rows with coordinates, and those of them that lie on a cell with a prediction."""

    model: "FittedModel"
    bands: MapBands
    rows: Data
    effort: float | None  # of every cell
    on_map: Ints
    cells: Ints
    cell_bands: Floats  # (bands, cells)

    @classmethod
    def of(cls, model: "FittedModel", bands: MapBands, rows: Data, effort: float | None) -> "RowsOnMap":
        assert rows.coords is not None
        grid = bands.rasters.grid
        cells = grid.cells(in_grid_system(rows.coords, model.training, grid.crs))
        with gdal_settings():
            values = bands.rasters.at(cells)
        counts = ~np.isnan(values).any(axis=0)
        if rows.weights is not None:
            counts &= rows.weights > 0
        on_map = np.flatnonzero(counts)
        return cls(model, bands, rows, effort, on_map, cells[on_map], values[:, on_map])

    def why_no_errors(self, *, from_rasters: bool) -> Note | None:
        """Why these rows can't correct the map; None if they can."""
        if len(self.on_map) < FEWEST_ROWS:
            return Note("areas-few-rows", least=FEWEST_ROWS)
        if self.rows.time is not None and len(np.unique(self.rows.time[self.on_map])) > 1:
            return Note("areas-several-dates")
        return Note("areas-other-conditions") if self._has_other_conditions(from_rasters) else None

    def as_reference(self) -> MapErrors:
        """The map's own errors, for rows that the model didn't learn from."""
        predicted = self.bands.values(self.cell_bands).T
        observed = self._observed()
        units = self._units(self.rows.take(self.on_map))
        if not self.rows.classes:
            return self._errors(observed, predicted, units, None)
        predicted = np.pad(predicted, ((0, 0), (0, observed.shape[1] - predicted.shape[1])))
        return self._errors(observed, predicted, units, self.bands.labels(self.cell_bands[0]))

    def held_out(self, settings: running.RunSettings) -> MapErrors | Note:
        """The errors of the model's own rows, each predicted without any row of its unit.

        The study's folds may have asked another question, and never held out its test rows.
        """
        rows, model = self.rows, self.model
        units = self._units(rows)
        if (count := int(units.max()) + 1) < FEWEST_UNITS:
            return Note("areas-few-clusters", least=FEWEST_UNITS)
        fold = np.random.default_rng(model.seed).permutation(count) % (
            FOLDS_IF_LARGE if len(rows) > LARGE else _FOLDS
        )
        folds = Folds.from_labels(fold[units], scheme="kfold", units=units)
        (outcome,) = running.cross_validate([model.fitted.candidate], rows, folds, settings)
        if outcome.failures:
            return Note("areas-refit-failed", reason=outcome.failures[0])
        predicted = self._values(apply_threshold(rows, outcome.predictions, model.threshold))
        predicted = predicted[np.argsort(folds.layout.rows)][self.on_map] * self._to_map_effort()
        return self._errors(self._observed(), predicted, units[self.on_map], None)

    def _units(self, rows: Data) -> Ints:
        return drawn_units(rows, domain_of(Rasters(self.bands.rasters.layers[:1]), self.model.training))

    def _errors(self, observed: Floats, predicted: Floats, units: Ints, strata: Ints | None) -> MapErrors:
        target_range = TargetRange.of(self.model.training, self.model.fitted.candidate)
        return MapErrors(
            cells=self.cells,
            observed=observed,
            predicted=predicted,
            weights=self._weights(),
            units=units,
            mapped_classes=strata,
            classes=self.rows.classes,
            limits=(target_range.floor, target_range.ceiling),
        )

    def _weights(self) -> Floats:
        """Unless the table has weights, each place counts once, however often it was measured."""
        if self.rows.weights is not None:
            return self.rows.weights[self.on_map]
        place = Points.of_rows(self.rows, needed_by="Correcting a map").site[self.on_map]
        return np.asarray(1 / np.bincount(place)[place])

    def _observed(self) -> Floats:
        y = self.rows.y[self.on_map, None]
        if self.rows.classes:
            return np.asarray(y == np.arange(len(self.rows.classes)), dtype=np.float64)
        return np.asarray(y * self._to_map_effort())

    def _to_map_effort(self) -> Floats:
        """What turns each row's amount into that of the effort which the map is for."""
        own = self.model.fitted.candidate.effort_in(self.rows)
        if own is None or self.effort is None:
            return np.ones((len(self.on_map), 1))
        return self.effort / own[self.on_map, None]

    def _values(self, predictions: Predictions) -> Floats:
        """Predictions as the map holds them, with a line for each row."""
        if self.bands.has_probabilities:
            assert predictions.proba is not None
            return np.asarray(predictions.proba[0], dtype=np.float64)
        predicted = predictions.predicted[0][:, None]
        if self.bands.classes:
            predicted = predicted == np.arange(len(self.bands.classes))
        return np.asarray(predicted, dtype=np.float64)

    def _has_other_conditions(self, from_rasters: bool) -> bool:
        """Whether the map differs from the model's predictions for the rows, as that of a later climate does.

        Predictors that were measured, and not read from the rasters, may differ as long as they cancel out.
        """
        some = some_of(len(self.on_map), _COMPARED_ROWS)
        own = self._values(self.model.predictions_for(self._at_centres(some))) * self._to_map_effort()[some]
        mapped = self.bands.values(self.cell_bands[:, some]).T
        differences, spread = mapped - own, own.std(axis=0)
        differences[np.abs(differences) <= _ROUNDING * spread + 1e-6 * np.abs(own)] = 0
        if from_rasters:
            return bool(differences.any(axis=1).mean() > _MOST_CHANGED)
        chance = _CLEAR_SHIFT * differences.std(axis=0) / np.sqrt(len(some))
        return bool((np.abs(differences.mean(axis=0)) > np.maximum(chance, _LEAST_SHIFT * spread)).any())

    def _at_centres(self, some: Ints) -> Data:
        """Some of the rows on the map, moved to the centres of their cells."""
        grid, rows = self.bands.rasters.grid, self.rows.take(self.on_map[some])
        centres = grid.centres(*np.divmod(self.cells[some], grid.width))
        xy = in_table_system(centres, grid.crs, self.model.training, what="The map")
        for name, values in zip(self.model.schema.coord_names, xy.T, strict=False):
            if name in rows.features:
                rows.X[:, rows.features.index(name)] = values
        return replace(rows, coords=xy)
