"""Correcting the winner's score for its having won: the choice is made again on each bootstrap draw."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.predictions import Predictions
from foldwise.inference import Draws, Resampling
from foldwise.metrics import Held, Metric, unavailable
from foldwise.selection.choice import Choice, rounding_floor
from foldwise.selection.rules import near_best, simplest
from foldwise.selection.threshold import apply_threshold, resample_cutoffs, spaced_cutoffs

_CUTOFFS = 48  # per candidate and draw; finer ones move the estimate by far less than its uncertainty
_OWN_CUTOFFS = 12
_WILD = 2.0  # times the target's range; no prediction within that range errs by more than once that


@dataclass(frozen=True, eq=False)
class BootstrapChoices:
    """Who wins each draw, and how the candidates score in it."""

    resampling: Resampling
    winners: Ints
    scores: Floats  # (3, candidates, draws): the fields of `Draws`

    def of(self, candidates: Ints | int) -> Draws:
        """The scores of one candidate, or of one for each draw."""
        return Draws(*self.scores[:, candidates, np.arange(len(self.winners))])


def resampling_for(choice: Choice, metric: Metric, seed: int) -> Resampling:
    rows = choice.predictions.layout.rows
    metrics = [metric, choice.metric, choice.tuned_for or metric]
    return Resampling.of(choice.held_out.data, rows, choice.held_out.folds.units, metrics, seed=seed)


def bootstrap_choices(
    choice: Choice, metric: Metric, *, seed: int, resampling: Resampling | None = None
) -> BootstrapChoices:
    """Choose as `choice` did on the units of each draw, and score by `metric` there and on the others."""
    if resampling is None:
        known: dict[tuple[Metric, int], BootstrapChoices] = choice.draws
        if (metric, seed) not in known:
            own = resampling_for(choice, metric, seed)
            known[metric, seed] = bootstrap_choices(choice, metric, seed=seed, resampling=own)
        return known[metric, seed]
    ranked = ~np.isnan(choice.scores)
    scores = _scores(choice, choice.metric, resampling, ranked)
    losses = choice.metric.loss(scores[0]) - choice.head_starts[:, None]
    ranked &= ~_extrapolate_wildly(choice)
    losses[~ranked] = np.inf
    near = near_best(losses, choice.margin, floor=rounding_floor(choice.metric, choice.scores))
    winners = simplest(near & ranked[:, None], choice.held_out.simplicity)
    if metric != choice.metric:
        scores = _scores(choice, metric, resampling, np.isin(np.arange(len(choice.held_out)), winners))
    return BootstrapChoices(resampling, winners, scores)


def _extrapolate_wildly(choice: Choice) -> Bools:
    """The candidates with an error far beyond both the target's range and the winner's worst.

    A draw that lacks that row may choose one, and is then scored on it. That says nothing of the winner's
    luck, and would swamp its estimate.
    """
    held_out, data = choice.held_out, choice.held_out.data
    worst = np.zeros(len(held_out))
    if data.classes:
        return worst > 0
    for indices, block in held_out.chunks():
        errors = block.predicted - data.y[block.layout.rows]
        worst[indices] = np.maximum(errors.max(axis=1), -errors.min(axis=1))
    return np.asarray(worst > _WILD * max(float(np.ptp(data.y)), worst[choice.winner]))


def _scores(choice: Choice, metric: Metric, resampling: Resampling, among: Bools) -> Floats:
    data = choice.held_out.data
    scores = np.full((3, len(choice.held_out), resampling.draws), np.nan)
    cut = choice.threshold if metric.reads == "labels" else None
    for indices, block in choice.held_out.chunks(among):
        if unavailable(metric, block):
            continue
        if cut is not None and choice.tuned_for is not None:
            for line, index in enumerate(indices):
                one = block.take(slice(line, line + 1))
                scores[:, index] = _tuned(data, choice.tuned_for, metric, resampling, one)
            continue
        held = Held.of(data, apply_threshold(data, block, cut))
        scores[:, indices] = Draws.stack(
            metric.resample(held, resampling.bins(block.layout), resampling.counts)
        )
    return scores


def _tuned(data: Data, tuned_for: Metric, metric: Metric, resampling: Resampling, one: Predictions) -> Floats:
    """One candidate's scores at the threshold that each draw tunes."""
    cutoffs = spaced_cutoffs(data, one, _CUTOFFS if resampling.cheap else _OWN_CUTOFFS)
    metrics = list(dict.fromkeys([tuned_for, metric]))
    scores = resample_cutoffs(metrics, data, one, cutoffs, resampling.bins(one.layout), resampling.counts)
    tied = near_best(tuned_for.loss(scores[0][:, : resampling.draws]), floor=1e-3)
    picked = simplest(tied, np.abs(cutoffs - 0.5))
    return Draws.stack(scores[-1])[:, picked, np.arange(resampling.draws)]
