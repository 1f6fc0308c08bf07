"""How well the chosen candidate should do on new data."""

from math import sqrt

import numpy as np

from foldwise.core.folds import Folds
from foldwise.inference import (
    UNKNOWN,
    Estimate,
    Instability,
    bootstrap_interval,
    stratification_correction,
    widen_to_chance_level,
)
from foldwise.metrics import Metric, defined_mean, get_metric, score
from foldwise.selection.bias_correction import BootstrapChoices, bootstrap_choices
from foldwise.selection.choice import Choice

_SIZED_SPLITS = 30
_METHOD = "bias-corrected bootstrap"


def estimate(
    choice: Choice, metric: str | Metric | None = None, *, seed: int = 0, instability: Instability = UNKNOWN
) -> Estimate:
    """The chosen candidate's expected score, corrected for having been chosen, with its 95% interval.

    `metric` is the one that it was chosen by, unless you name another. Without the learner's measured
    `instability`, the interval allows for the most that there can be.
    """
    data, folds = choice.held_out.data, choice.held_out.folds
    metric = choice.metric if metric is None else get_metric(metric, data)
    metric = metric.estimated_by or metric
    of = f"the chosen model's {metric.title} on {folds.purpose}"
    chosen = choice.predictions
    reason = None if metric == choice.metric else score(metric, data, chosen, per_split=False).reason
    if reason is None:
        draws = bootstrap_choices(choice, metric, seed=seed)
        value = expected_score(choice, metric, draws)
        if not np.isnan(value):
            interval = bootstrap_interval(
                value,
                draws.of(draws.winners),
                metric,
                draws.resampling,
                data,
                chosen,
                factor=max(instability.factor(metric), _threshold_factor(choice, metric, draws)),
                gain=instability.gain(metric, value, 1 - _mean_training_size(folds) / len(data)),
                uncorrected=float(score(metric, data, chosen, per_split=False).score[0]),
                method=_METHOD,
                of=of,
                unit=folds.unit,
            )
            return widen_to_chance_level(interval, metric, data, chosen)
        reason = f"too few {folds.unit}s were held out both to choose by and to score on"
    return Estimate(value=None, method=_METHOD, metric=metric.name, of=of, unit=folds.unit, reason=reason)


def _threshold_factor(choice: Choice, metric: Metric, draws: BootstrapChoices) -> float:
    """How much more the score varies for its threshold being tuned, which no fit's instability shows.

    A fixed rule's scores on the units that the draws leave out have e - 1 times its score's variance.
    """
    if choice.tuned_for is None or metric.reads != "labels":
        return 1.0
    won = draws.of(draws.winners)
    fixed = (np.e - 1) * float(defined_mean(won.variance))
    tuned = float(defined_mean((won.out_of_bag - defined_mean(won.out_of_bag)) ** 2))
    return min(sqrt(tuned / fixed), sqrt(2)) if fixed > 0 else 1.0


def _mean_training_size(folds: Folds) -> float:
    if folds.leave_out:
        return folds.n_rows - folds.leave_out
    some = range(0, folds.n_splits, folds.n_splits // _SIZED_SPLITS + 1)
    return float(np.mean([len(folds.train(split)) for split in some]))


def expected_score(choice: Choice, metric: Metric, draws: BootstrapChoices) -> float:
    """The mean score of each draw's winner on the units that had no part in choosing it."""
    value = float(defined_mean(draws.of(draws.winners).out_of_bag))
    if choice.tuned_for is not None and metric.reads == "labels":
        return value  # a tuned threshold absorbs the class shares, and the draws have allowed for it
    held_out, winner = choice.held_out, choice.held_out.predictions(choice.winner)
    return value + stratification_correction(metric, held_out.data, held_out.folds, winner, choice.threshold)
