"""Making the whole choice again on each bootstrap draw, without refitting anything."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Bools, Floats, Ints
from foldwise.inference import Draws, Resampling
from foldwise.metrics import Held, Metric, unavailable
from foldwise.predictions import Predictions
from foldwise.selection.choice import Choice, rounding_floor
from foldwise.selection.contest import Contest
from foldwise.selection.rules import near_best, simplest
from foldwise.selection.threshold import apply_threshold, resample_cutoffs, spaced_cutoffs

_CUTOFFS = 48  # per candidate and draw; finer ones move the estimate by far less than its uncertainty
_OWN_CUTOFFS = 12


@dataclass(frozen=True, eq=False)
class Replay:
    """Who wins each draw, and how the candidates score in it."""

    resampling: Resampling
    winners: Ints
    scores: Floats  # (3, candidates, draws): the fields of `Draws`

    def of(self, candidates: Ints | int) -> Draws:
        """The scores of one candidate, or of one for each draw."""
        return Draws(*self.scores[:, candidates, np.arange(len(self.winners))])


def resampling_for(contest: Contest, choice: Choice, metric: Metric, seed: int) -> Resampling:
    rows = contest.candidate(choice.winner).layout.rows
    metrics = [metric, choice.metric, choice.tuned_for or metric]
    return Resampling.of(contest.data, rows, contest.folds.units, metrics, seed=seed)


def replay(
    contest: Contest, choice: Choice, metric: Metric, *, seed: int, resampling: Resampling | None = None
) -> Replay:
    """Choose as `choice` did on the units of each draw, and score by `metric` there and on the others."""
    resampling = resampling or resampling_for(contest, choice, metric, seed)
    ranked = ~np.isnan(choice.scores)
    scores = _scores(contest, choice, choice.metric, resampling, ranked)
    near = near_best(
        choice.metric.loss(scores[0]), choice.margin, floor=rounding_floor(choice.metric, choice.scores)
    )
    winners = simplest(near & ranked[:, None], contest.simplicity)
    if metric != choice.metric:
        scores = _scores(contest, choice, metric, resampling, np.isin(np.arange(len(contest)), winners))
    return Replay(resampling, winners, scores)


def _scores(contest: Contest, choice: Choice, metric: Metric, resampling: Resampling, among: Bools) -> Floats:
    data = contest.data
    scores = np.full((3, len(contest), resampling.draws), np.nan)
    cut = choice.threshold if metric.reads == "labels" else None
    for numbers, block in contest.live(among):
        if unavailable(metric, block):
            continue
        if cut is not None and choice.tuned_for is not None:
            for line, number in enumerate(numbers):
                one = block.take(slice(line, line + 1))
                scores[:, number] = _tuned(contest, choice.tuned_for, metric, resampling, one)
            continue
        held = Held.of(data, block if cut is None else apply_threshold(data, block, cut))
        scores[:, numbers] = Draws.stack(
            metric.resample(held, resampling.bins(block.layout), resampling.counts)
        )
    return scores


def _tuned(
    contest: Contest, tuned_for: Metric, metric: Metric, resampling: Resampling, one: Predictions
) -> Floats:
    """One candidate's scores at the threshold that each draw tunes."""
    cutoffs = spaced_cutoffs(contest.data, one, _CUTOFFS if resampling.cheap else _OWN_CUTOFFS)
    metrics = list(dict.fromkeys([tuned_for, metric]))
    found = resample_cutoffs(
        metrics, contest.data, one, cutoffs, resampling.bins(one.layout), resampling.counts
    )
    tied = near_best(tuned_for.loss(found[0][:, : resampling.draws]), floor=1e-3)
    picked = simplest(tied, np.abs(cutoffs - 0.5))
    return Draws.stack(found[-1])[:, picked, np.arange(resampling.draws)]
