"""Choosing one candidate, and saying why."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from foldwise.arrays import Floats
from foldwise.data import Data
from foldwise.errors import InputError, unknown
from foldwise.inference import standard_error
from foldwise.metrics import Costs, Metric, default_metric, get_metric, score, unavailable
from foldwise.predictions import Predictions
from foldwise.selection.contest import Contest
from foldwise.selection.rules import Rule, near_best, simplest
from foldwise.selection.threshold import Threshold, apply_threshold, read_threshold, threshold_curve


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice:
    """The chosen candidate. Its `score` flatters it, having won; `estimate` says what to expect."""

    metric: Metric
    rule: Rule
    winner: int
    best: int  # the simplest with the best score; the winner, unless the rule is one-se
    ties: tuple[int, ...]  # the other candidates that have the winner's score
    scores: Floats  # per candidate, at its own threshold; NaN where it failed or has no value
    margin: float  # how far from the best the rule may go: one standard error, or 0
    threshold: float | None
    tuned_for: Metric | None  # None where the threshold is fixed, or there is none
    thresholds: Floats | None  # per candidate; NaN where none was needed
    reason: str  # a clause, as in "it has the lowest error rate"

    @property
    def score(self) -> float:
        return float(self.scores[self.winner])


def choose(
    contest: Contest,
    metric: str | Metric | Costs | None = None,
    *,
    rule: Rule = "best",
    threshold: Threshold | None = None,
) -> Choice:
    """Choose the best candidate, or the simplest within one standard error of it. Ties go to the simpler.

    Where the metric depends on the threshold, each candidate competes at its own. With no metric, it is the
    one that the threshold is tuned for, or else the default.
    """
    data = contest.data
    if rule not in get_args(Rule):
        raise unknown("rule", str(rule), get_args(Rule))
    cutoff = None if threshold is None else read_threshold(threshold, data)
    tuned_for = cutoff if isinstance(cutoff, Metric) else None
    if metric is None:
        metric = tuned_for or default_metric(data, (block for _, block in contest.live()))
    metric = get_metric(metric, data)
    scores, thresholds = _score_all(contest, metric, cutoff if metric.reads == "labels" else None)

    losses, floor = metric.loss(scores), rounding_floor(metric, scores)
    best = int(simplest(near_best(losses, floor=floor), contest.simplicity))
    margin = 0.0
    if rule == "one-se":
        margin = standard_error(metric, data, contest.folds, as_chosen(contest, best, thresholds[best]))
    winner = int(simplest(near_best(losses, margin, floor=floor), contest.simplicity))
    equal = near_best(np.abs(losses - losses[winner]), floor=abs(losses[winner]) + floor)
    ties = tuple(int(each) for each in np.flatnonzero(equal) if each != winner)
    if cutoff is not None and np.isnan(thresholds[winner]):
        thresholds[winner] = _threshold(cutoff, data, contest.candidate(winner))
    return Choice(
        metric=metric,
        rule=rule,
        winner=winner,
        best=best,
        ties=ties,
        scores=scores,
        margin=margin,
        threshold=None if cutoff is None else float(thresholds[winner]),
        tuned_for=tuned_for,
        thresholds=None if cutoff is None else thresholds,
        reason=_reason(metric, rule, winner == best, len(ties), int(np.isfinite(losses).sum())),
    )


def as_chosen(contest: Contest, candidate: int, threshold: float | None) -> Predictions:
    """One candidate's predictions at its threshold, if it has one."""
    predictions = contest.candidate(candidate)
    if threshold is None or np.isnan(threshold):
        return predictions
    return apply_threshold(contest.data, predictions, threshold)


def rounding_floor(metric: Metric, scores: Floats) -> float:
    """A size for scores near zero, so that two perfect fits tie."""
    if np.isfinite(metric.bounds[1]):
        return 1e-3 * abs(metric.bounds[1])
    return 1e-3 * float(np.median(np.abs(scores[~np.isnan(scores)])))


def _threshold(cutoff: Metric | float, data: Data, predictions: Predictions) -> float:
    if isinstance(cutoff, Metric):
        return threshold_curve(cutoff, data, predictions).best
    apply_threshold(data, predictions, cutoff)  # refuses a model without probabilities
    return cutoff


def _score_all(contest: Contest, metric: Metric, cutoff: Metric | float | None) -> tuple[Floats, Floats]:
    data, reason = contest.data, "every candidate failed"
    scores, thresholds = np.full((2, len(contest)), np.nan)
    for numbers, block in contest.live():
        if lacking := unavailable(metric, block):
            instead = default_metric(data, (each for _, each in contest.live())).name
            raise InputError(
                f"One of the models has no {metric.title}, because {lacking}; "
                f"choose by another metric, such as {instead}."
            )
        if cutoff is not None:
            thresholds[numbers] = [_threshold(cutoff, data, contest.candidate(each)) for each in numbers]
            block = apply_threshold(data, block, thresholds[numbers])
        scored = score(metric, data, block, per_split=False)
        scores[numbers], reason = scored.score, scored.reason or reason
    if np.isnan(scores).all():
        remedy = (
            "use larger folds, such as 5 stratified ones,"
            if metric.reads == "ranking"
            else "change the models"
        )
        raise InputError(
            f"No candidate has a value for {metric.title}, because {reason}; "
            f"{remedy} or choose another metric."
        )
    return scores, thresholds


def _reason(metric: Metric, rule: Rule, is_best: bool, ties: int, ranked: int) -> str:
    if ranked == 1:
        return "it is the only candidate with a score"
    top = {"lower": "lowest", "higher": "highest", "zero": "smallest"}[metric.better] + f" {metric.title}"
    if not is_best:
        return f"it is the simplest candidate within one standard error of the {top}"
    clause = (
        f"it is the simplest of {ties + 1} candidates tied for the {top}" if ties else f"it has the {top}"
    )
    return clause + (", and no simpler one is within one standard error" if rule == "one-se" else "")
