"""How well the chosen candidate should do on new data."""

import numpy as np

from foldwise.inference import Estimate, Resampling
from foldwise.metrics import Held, Metric, get_metric
from foldwise.selection.choice import Choice
from foldwise.selection.contest import Contest
from foldwise.selection.rules import near_best, simplest


def estimate(
    contest: Contest, choice: Choice, metric: str | Metric | None = None, *, seed: int = 0
) -> Estimate:
    """The chosen candidate's expected score, corrected for having been chosen, with its 95% interval.

    `metric` is the one that it was chosen by, unless you name another.
    """
    data, folds = contest.data, contest.folds
    metric = choice.metric if metric is None else get_metric(metric, data)
    resampling = Resampling.of(
        contest.candidate(choice.winner).layout.rows, folds.units, len(data), seed=seed
    )
    drawn, left = np.full((2, len(contest), resampling.draws), np.nan)
    for numbers, block in contest.live():
        held, bins = Held.of(data, block), resampling.bins(block.layout)
        drawn[numbers] = choice.metric.resample(held, bins, resampling.counts)
        left[numbers] = metric.resample(held, bins, resampling.drawn_and_left[resampling.draws :])
    winners = simplest(near_best(choice.metric.loss(drawn), choice.margin), contest.simplicity)
    scores = left[winners, np.arange(resampling.draws)]
    low, high = np.nanquantile(scores, [0.025, 0.975]).tolist()
    return Estimate(
        value=float(np.nanmean(scores)),
        low=low,
        high=high,
        method="bias-corrected bootstrap",
        metric=metric.name,
        of=f"the chosen model's {metric.title} on {folds.purpose}",
        unit=folds.unit,
        units=resampling.n_units,
    )
