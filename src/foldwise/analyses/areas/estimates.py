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
_ONE_STANDARD_ERROR = 0.683  # as the level of a margin
_ROUNDING = 1e-9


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
    residuals, positions = observed - predicted, np.column_stack(np.divmod(errors.cells[rows], grid_width))
    if _is_uneven(sample, residuals, *_position_differences(zone, positions)):
        return Note("areas-rows-elsewhere")
    if errors.mapped_classes is None and _is_uneven(sample, residuals, predicted - zone.values, zone.spreads):
        return Note("areas-rows-unlike")
    correction = sample.row_shares @ residuals
    below, above = sample.skewed_margins(residuals, level, bounded=bool(errors.classes))
    value = np.pad(zone.values, (0, len(correction) - len(zone.values))) + correction
    if errors.classes:
        lower, higher = sample.unseen_shares(observed, level)
        return _as_shares(value, value - np.maximum(below, lower), value + np.maximum(above, higher))
    if not np.ptp(observed):
        return Note("areas-one-value", value=float(observed[0, 0]))
    # An estimate beyond the target's range moves to its end, and takes its margins along.
    value = np.clip(value, *errors.limits)
    low, high = np.clip([value - below, value + above], *errors.limits)
    return ZoneEstimate(value=value, low=low, high=high)


def _as_shares(value: Floats, low: Floats, high: Floats) -> ZoneEstimate:
    """The classes' estimates and bounds, as shares that are at least 0 and sum to 1."""
    value, low = (np.where(shares > _ROUNDING, shares, 0) for shares in (value, low))
    value /= value.sum()
    return ZoneEstimate(value=value, low=np.minimum(low, value), high=np.clip(high, value, 1))


def _position_differences(zone: MappedZone, positions: Ints) -> tuple[Floats, Floats]:
    """Columns whose means show rows to one side of the zone, or in its middle; and their usual spreads."""
    spreads = np.sqrt(zone.position_variances + 1 / 12)  # a cell has a width of its own
    offsets = (positions - zone.centre) / spreads
    squares = np.square(offsets).sum(axis=1) - np.sum(zone.position_variances / spreads**2)
    return np.column_stack([offsets, squares]), np.array([1, 1, np.sqrt(2)])


def _is_uneven(sample: RegionSample, residuals: Floats, differences: Floats, spreads: Floats) -> bool:
    """Whether a column of the rows' differences from the zone has a mean beyond chance, which matters.

    It matters if it is large, or if the residuals follow that column closely enough to shift the estimate.
    """
    mean, margin = sample.mean(differences, _SURE)
    by_chance = 3 * spreads / np.sqrt(len(differences))  # if the rows all lack a rare class, they don't vary
    is_clear = np.abs(mean) > np.maximum(margin, by_chance) + _ROUNDING
    shifts = np.abs(mean[:, None] * sample.slopes(differences, residuals))
    shifts_estimate = (shifts > sample.mean(residuals, _ONE_STANDARD_ERROR)[1] + _ROUNDING).any(axis=1)
    return bool((is_clear & (shifts_estimate | (np.abs(mean) > _NEGLIGIBLE * spreads))).any())
