"""Widening a built-in grid whose best value is its last, while the score is still improving there."""

from math import ceil

import numpy as np

from foldwise.metrics import default_metric
from foldwise.models import Candidate, beyond_grid
from foldwise.selection.held_out import HeldOut

_STEPS_AHEAD = 3  # a model that this many more such gains wouldn't make the best is left as it is


def further_candidates(held_out: HeldOut, smallest_training_set: int) -> list[Candidate]:
    """The candidates past the ends of built-in grids that are worth trying next.

    Gains are judged by the default metric, since the one to choose by may not be known yet.
    """
    candidates, data = held_out.candidates, held_out.data
    if not any(candidate.source.built_in and candidate.params for candidate in candidates):
        return []
    metric = default_metric(data, held_out.blocks)
    losses = metric.loss(held_out.scores(metric, per_split=False).score)
    best: dict[str, int] = {}
    for index in np.lexsort((held_out.simplicity, losses)).tolist():
        best.setdefault(candidates[index].model, index)
    further = []
    for index in best.values():
        last = candidates[index]
        for key in last.params if last.source.built_in and np.isfinite(losses[index]) else ():
            line = _along(held_out, last, key)
            if len(line) > 1 and index in (line[0], line[-1]):
                steps = ceil(len(line) / 10)
                largest = index == line[-1]
                gain = losses[line[-1 - steps if largest else steps]] - losses[index]
                if losses[index] > 0 and losses[index] - _STEPS_AHEAD * gain < losses.min():
                    further += beyond_grid(
                        last, key, data, smallest_training_set, largest=largest, gain=gain / losses[index]
                    )
    return further


def _along(held_out: HeldOut, through: Candidate, key: str) -> list[int]:
    """The candidates that differ from one only in a numeric setting, in its rising order."""
    line = {
        index: candidate.params[key]
        for index, candidate in enumerate(held_out.candidates)
        if candidate.model == through.model
        and type(candidate.params.get(key)) in (int, float)
        and {**candidate.params, key: None} == {**through.params, key: None}
    }
    return sorted(line, key=line.__getitem__)
