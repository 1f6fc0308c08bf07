"""Metrics that need no absences: the continuous Boyce index, and the omission rate."""

from functools import partial

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.metrics.held import Bins, Held
from foldwise.metrics.metric import SumMetric, ratio, terms

_WINDOWS = 100  # ecospat has one more, which it moves past every prediction
_EMPTY = 1e-12  # of a side's weight; running sums leave less than this in an empty window
_WIDTH = 0.1  # of the range of the background's predictions


def _tally_windows(held: Held, bins: Bins) -> Floats:
    """For presences and then for background: the weight in each window of the predictions, and in all."""
    held = held.with_matched_background()
    side = held.observed != held.positive
    size = _WINDOWS + 1
    weights = np.broadcast_to(1.0 if held.weights is None else held.weights, held.predicted.shape)
    sums = np.full((2, size, len(weights), bins.count), np.nan)
    for line, scores in enumerate(held.ranked[..., held.positive]):
        if scores.size > held.splits.count and not np.diff(scores)[np.diff(held.splits.of) == 0].any():
            scores = np.zeros_like(scores)  # each fit's map is flat, though their levels differ
        if not np.isfinite(np.ptp(scores)):
            continue
        background_range = np.ptp(scores[side]) if side.any() else 0
        width = _WIDTH * (background_range or np.ptp(scores))
        starts = scores.min() + np.arange(_WINDOWS) * ((np.ptp(scores) - width) / _WINDOWS)
        entering, leaving = (
            np.bincount((side * size + window) * bins.count + bins.of, weights[line], 2 * size * bins.count)
            for window in (np.searchsorted(starts + width, scores), np.searchsorted(starts, scores, "right"))
        )
        sums[:, :, line] = (entering - leaving).reshape(2, size, -1).cumsum(axis=1)
        sums[:, -1, line] = entering.reshape(2, size, -1).sum(axis=1)
    return sums.reshape(2 * size, len(weights), bins.count)


def _boyce(sums: Floats) -> Floats:
    from scipy.stats import rankdata

    presences, background = (
        side[:-1] / side[-1] * (side[:-1] > _EMPTY * side[-1]) for side in np.split(sums, 2)
    )
    ratios = np.minimum(np.abs(presences / background).round(10), 1e300)
    kept = np.empty(ratios.shape, dtype=bool)
    following = np.full(ratios.shape[1:], np.nan)
    for window in reversed(range(_WINDOWS)):  # of equal ratios in a run, the last
        filled = ~np.isnan(ratios[window])
        kept[window] = filled & (ratios[window] != following)
        following = np.where(filled, ratios[window], following)
    middle = (kept.sum(axis=0) + 1) / 2
    ranks = kept * (rankdata(np.where(kept, ratios, np.inf), axis=0) - middle)
    places = kept * (kept.cumsum(axis=0) - middle)
    correlation = (ranks * places).sum(axis=0) / np.sqrt((ranks**2).sum(axis=0) * (places**2).sum(axis=0))
    return np.where(kept.sum(axis=0) == 1, 0, correlation)  # a flat map is no better or worse than chance


BOYCE = SumMetric(
    name="boyce",
    title="Boyce index",
    better="higher",
    reads="ranking",
    bounds=(-1, 1),
    undefined="the held-out rows lack presences or background",
    tally=_tally_windows,
    combine=_boyce,
)


def _tally_omitted(percent: float, held: Held, bins: Bins) -> Floats:
    percentile = held.predictions.percentile
    present = held.observed == held.positive
    assert percentile is not None
    return terms(held.sum(present & (percentile <= percent + 1e-9), bins), held.sum(present, bins))


def omission(percent: float) -> SumMetric:
    """The share of presences below the score that leaves out this percentage of the training presences."""
    return SumMetric(
        name=f"omission:{percent:g}",
        title=f"omission rate at {percent:g}%",
        better="lower",
        reads="ranking",
        bounds=(0, 1),
        undefined="no presence is held out",
        needs_percentiles=True,
        tally=partial(_tally_omitted, percent),
        combine=ratio,
    )
