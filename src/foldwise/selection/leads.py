"""How far ahead a forecast is still useful."""

import numpy as np

from foldwise.inference import Resampling, why_no_interval
from foldwise.inference.bounds import t_quantile
from foldwise.metrics import defined_mean, score
from foldwise.selection.choice import Choice
from foldwise.selection.subgroups import within


def useful_leads(choice: Choice, seed: int) -> list[int] | None:
    """The leads where the 95% interval of its gain over each null model is above 0; None without any."""
    data, folds, metric = choice.held_out.data.keep(()), choice.held_out.folds, choice.metric
    assert data.ahead is not None and folds.units is not None
    nulls = [rule.cross_validate(data, folds) for rule in choice.baseline.alternatives.values()]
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
        forecasts = [within(predictions, entries, rows) for predictions in (choice.predictions, *nulls)]
        losses = metric.loss([score(metric, some, one, per_split=False).score[0] for one in forecasts])
        drawn = np.concatenate([resampling.draw(metric, some, one) for one in forecasts])
        gaps = drawn[1:] - drawn[0]
        errors = np.sqrt(defined_mean(np.square(gaps - defined_mean(gaps)[:, None])))
        margins = t_quantile(resampling.effective - 1) * resampling.small_sample_factor * errors
        if np.all(losses[1:] - losses[0] > margins + 1e-9 * abs(losses[0])):
            useful.append(lead)
    return useful if is_tested else None
