"""How well the chosen candidate should do on new data."""

import numpy as np

from foldwise.inference import (
    Estimate,
    bootstrap_interval,
    refitting_factor,
    stratification_correction,
    unobserved_error_share,
    widen_to_chance_level,
)
from foldwise.metrics import Metric, defined_mean, get_metric, score
from foldwise.selection.choice import Choice, as_chosen
from foldwise.selection.contest import Contest
from foldwise.selection.replay import Replay, replay

_METHOD = "bias-corrected bootstrap"


def estimate(
    contest: Contest, choice: Choice, metric: str | Metric | None = None, *, seed: int = 0
) -> Estimate:
    """The chosen candidate's expected score, corrected for having been chosen, with its 95% interval.

    `metric` is the one that it was chosen by, unless you name another.
    """
    data, folds = contest.data, contest.folds
    metric = choice.metric if metric is None else get_metric(metric, data)
    metric = metric.estimated_by or metric
    of = f"the chosen model's {metric.title} on {folds.purpose}"
    chosen = as_chosen(contest, choice.winner, choice.threshold)
    reason = None if metric == choice.metric else score(metric, data, chosen, per_split=False).reason
    if reason is None:
        replayed = replay(contest, choice, metric, seed=seed)
        value = expected_score(contest, choice, metric, replayed)
        if not np.isnan(value):
            found = bootstrap_interval(
                value,
                replayed.of(replayed.winners),
                metric,
                replayed.resampling,
                factor=refitting_factor(metric),
                unobserved=unobserved_error_share(metric, data, chosen, replayed.resampling),
                method=_METHOD,
                of=of,
                unit=folds.unit,
            )
            return widen_to_chance_level(found, metric, data, chosen)
        reason = f"too few {folds.unit}s were held out both to choose by and to score on"
    return Estimate(value=None, method=_METHOD, metric=metric.name, of=of, unit=folds.unit, reason=reason)


def expected_score(contest: Contest, choice: Choice, metric: Metric, replayed: Replay) -> float:
    """The mean score of each draw's winner on the units that had no part in choosing it."""
    value = float(defined_mean(replayed.of(replayed.winners).out_of_bag))
    if choice.tuned_for is not None and metric.reads == "labels":
        return value  # a tuned threshold absorbs the class shares, and the draws have allowed for it
    winner = contest.candidate(choice.winner)
    return value + stratification_correction(metric, contest.data, contest.folds, winner, choice.threshold)
