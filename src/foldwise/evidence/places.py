"""Held-out rows by place: their errors, and how unlike their training rows they were."""

from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.longitudes import unbroken_from, wrapped
from foldwise.core.predictions import Predictions
from foldwise.evidence.summaries import binned_means
from foldwise.metrics import Held
from foldwise.results.evidence import PlaceValues

if TYPE_CHECKING:  # it loads SciPy
    from foldwise.geometry.applicability import Applicability

_PLACES, _CELLS = 500, 26  # with more places, rows are averaged in a grid with this many cells a side


def errors_by_place(data: Data, predictions: Predictions) -> PlaceValues:
    """Observed minus predicted, for a number or a probability; with more classes, the share that is wrong."""
    held = Held.of(data, predictions)
    observed, predicted = held.observed, held.predicted[0]
    if len(data.classes) == 2:
        stated = predicted == data.positive if predictions.proba is None else held.proba[0, :, data.positive]
        errors = (observed == data.positive).astype(float) - stated
    else:
        errors = observed != predicted if data.classes else observed - predicted
    weights = np.ones(len(errors)) if held.weights is None else held.weights[0]
    return _by_place(data, predictions.layout.rows, errors, weights)


def area_by_place(data: Data, area: "Applicability") -> PlaceValues | None:
    """Each held-out row's dissimilarity index, as a multiple of the threshold."""
    if not area.threshold:
        return None
    ratio = area.training_index / area.threshold
    places = _by_place(data, area.training_rows, ratio, np.ones(len(ratio)))
    return {**places, "outside": float(np.mean(ratio > 1))}


def unbroken(x: Floats, *, lonlat: bool) -> Floats:
    """The x coordinates, with longitudes wrapped so that a map is in one piece."""
    return wrapped(x, unbroken_from(x)) if lonlat else x


def _by_place(data: Data, rows: Ints, values: Floats, weights: Floats) -> PlaceValues:
    assert data.coords is not None
    x, y = data.coords[rows].T
    x = unbroken(x, lonlat=data.lonlat)
    gridded = len(np.unique((x + 1j * y)[:: len(x) // 20_000 + 1])) > _PLACES
    if gridded:
        side = max(np.ptp(x), np.ptp(y)) / _CELLS
        place = ((x - x.min()) // side * (_CELLS + 1) + (y - y.min()) // side).astype(np.intp)
    else:
        place = np.unique(x + 1j * y, return_inverse=True)[1]
    east, north, means = binned_means(place, weights, x, y, values)
    return PlaceValues(x=east, y=north, values=means, lonlat=data.lonlat, gridded=gridded)
