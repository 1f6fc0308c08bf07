"""A zone's mean or class areas: what is mapped, plus the mean error of the rows that lie in it.

This is the model-assisted difference estimator. A class's share is the mean of its indicator.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.analyses.areas.errors import FEWEST_ROWS, FEWEST_UNITS, MapErrors
from foldwise.analyses.areas.mapped import MappedZone
from foldwise.core.arrays import Floats, Ints
from foldwise.core.notes import Note
from foldwise.inference.regional_mean import RegionSample

_SURE = 0.999  # the level at which rows are found unlike their zone
_NEGLIGIBLE = 0.25  # of a standard deviation: the usual bound for a balanced sample (Rubin 2001)


@dataclass(frozen=True, eq=False, kw_only=True)
class ZoneEstimate:
    """A zone's estimated mean, or each class's share of it, with the interval."""

    value: Floats
    low: Floats
    high: Floats


def estimate_zone(
    zone: MappedZone, errors: MapErrors, rows: Ints, grid_width: int, level: float
) -> ZoneEstimate | Note:
    """A zone's estimate from the `rows` of `errors` that lie in it, or why they can't stand for it."""
    if len(rows) < FEWEST_ROWS:
        return Note("areas-few-rows", least=FEWEST_ROWS)
    units = np.unique(errors.units[rows], return_inverse=True)[1]
    if units.max() + 1 < FEWEST_UNITS:
        return Note("areas-few-clusters", least=FEWEST_UNITS)
    strata, shares = np.zeros(len(rows), dtype=np.intp), np.ones(1)
    if errors.mapped_classes is not None:
        strata, shares = errors.mapped_classes[rows], zone.shares
    sample = RegionSample(weights=errors.weights[rows], units=units, strata=strata, shares=shares)
    observed, predicted = errors.observed[rows], errors.predicted[rows]
    if _is_elsewhere(zone, sample, np.column_stack(np.divmod(errors.cells[rows], grid_width))):
        return Note("areas-rows-elsewhere")
    if errors.mapped_classes is None and _differs(sample, predicted - zone.values, zone.spreads):
        return Note("areas-rows-unlike")
    correction, margin = sample.mean(observed - predicted, level)
    value = np.pad(zone.values, (0, len(correction) - len(zone.values))) + correction
    if not errors.classes:
        return ZoneEstimate(value=value, low=value - margin, high=value + margin)
    lower, higher = sample.unseen_shares(observed, level)
    low, high = value - np.maximum(margin, lower), value + np.maximum(margin, higher)
    shares = np.maximum(value, 0) / np.maximum(value, 0).sum()
    return ZoneEstimate(value=shares, low=np.clip(low, 0, shares), high=np.clip(high, shares, 1))


def _is_elsewhere(zone: MappedZone, sample: RegionSample, positions: Ints) -> bool:
    """Whether the rows lie to one side of the zone, or in its middle, or at its edges."""
    spreads = np.sqrt(zone.position_variances + 1 / 12)  # a cell has a width of its own
    offsets = (positions - zone.centre) / spreads
    squares = np.square(offsets).sum(axis=1) - np.sum(zone.position_variances / spreads**2)
    return _differs(sample, np.column_stack([offsets, squares]), np.array([1, 1, np.sqrt(2)]))


def _differs(sample: RegionSample, differences: Floats, spreads: Floats) -> bool:
    """Whether any column's mean is further from 0 than chance explains, and far enough to matter."""
    mean, margin = sample.mean(differences, _SURE)
    by_chance = 3 * spreads / np.sqrt(len(differences))  # if the rows all lack a rare class, they don't vary
    return bool((np.abs(mean) > np.max([margin, by_chance, _NEGLIGIBLE * spreads + 1e-9], axis=0)).any())
