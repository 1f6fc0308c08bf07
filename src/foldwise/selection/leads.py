"""How far ahead a forecast is still useful."""

import numpy as np

from foldwise.core.data import Data
from foldwise.core.predictions import Predictions
from foldwise.inference import Draws, Resampling, why_no_interval
from foldwise.metrics import Held, Metric, score
from foldwise.selection.choice import Choice
from foldwise.selection.comparison import gain_margins
from foldwise.selection.rules import ROUNDING
from foldwise.selection.subgroups import within


def useful_leads(choice: Choice, seed: int, *, beats_baseline: bool) -> list[int] | None:
    """The leads where the 95% interval of its gain over each null model is above 0; None without intervals.

    One of many leads may pass by luck, so unless it `beats_baseline` overall they must run from the first.
    """
    data, folds, metric = choice.held_out.data.keep(()), choice.held_out.folds, choice.metric
    assert data.ahead is not None and folds.units is not None
    nulls = [rule.cross_validate(data, folds) for rule in choice.baseline.alternatives().values()]
    held_out_leads = data.ahead.lead[folds.layout.rows]
    useful, is_tested = [], False
    for lead in np.unique(held_out_leads).tolist():
        entries = np.flatnonzero(held_out_leads == lead)
        rows = np.unique(folds.layout.rows[entries])
        some = data.take(rows)
        resampling = Resampling.of(some, np.arange(len(rows)), folds.units[rows], [metric], seed=seed)
        if why_no_interval(metric, resampling, folds.unit):
            continue
        is_tested = True
        own, *others = (within(predictions, entries, rows) for predictions in (choice.predictions, *nulls))
        if all(_clearly_beats(metric, some, (own, null), resampling, folds.unit) for null in others):
            useful.append(lead)
        elif not beats_baseline:
            break
    return useful if is_tested else None


def _clearly_beats(
    metric: Metric, data: Data, pair: tuple[Predictions, Predictions], resampling: Resampling, unit: str
) -> bool:
    """Whether the model beats the null at some leads, by the same interval as at all leads."""
    own, null = metric.loss([score(metric, data, one, per_split=False).score[0] for one in pair])
    if not null - own > ROUNDING * abs(own):
        return False
    bins = resampling.bins(pair[0].layout)
    ours, its = (
        Draws(*Draws.stack(metric.resample(Held.of(data, one), bins, resampling.counts))[:, 0])
        for one in pair
    )
    down, _ = gain_margins(metric, data, pair, resampling, unit, ours.out_of_bag - its.out_of_bag)
    return bool(null - own > down)
