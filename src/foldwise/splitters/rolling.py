"""Rolling origins: the folds of forecasts."""

from functools import partial
from itertools import pairwise

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError, counted
from foldwise.core.folds import Folds
from foldwise.splitters.independent_units import independent_units
from foldwise.splitters.questions import question_by_roles
from foldwise.splitters.timeline import cut, even_sizes

_ONLY_TRAINING = 0.4  # the share of the forecasts, by origin, that come before the first period


def rolling_origins(data: Data, k: int, *, fewer: bool) -> Folds:
    """Each of `k` periods holds out the forecasts made in it, and trains on those that it began with known.

    With `fewer`, a short record gets as many periods as it has origins for.
    """
    if data.ahead is None:
        raise InputError(
            "A forecast's folds hold out each row from several origins, so they can't be listed by row; "
            "`foldwise held-out` lists its validation forecasts."
        )
    ahead, question = data.ahead, question_by_roles(data, None)
    origins, counts = np.unique(ahead.origin, return_counts=True)
    first = int(np.searchsorted(np.cumsum(counts), _ONLY_TRAINING * len(data)))
    # The first model must have seen every lead, and the folds must hold out every one.
    longest = ahead.lead == ahead.lead.max(initial=0)
    known = np.searchsorted(origins, ahead.index[longest].min(initial=np.iinfo(np.intp).max))
    first = max(first, int(known), int(np.searchsorted(origins, _first_varied(data))))
    if not question.horizon or ahead.lead.max(initial=0) < question.horizon or not len(origins[first:]):
        raise _too_short(data)
    if origins[first] > ahead.origin[longest].max():
        raise _too_short(data)
    origins, counts = origins[first:], counts[first:]
    if len(origins) < k and not fewer:
        raise InputError(
            f"{k:,} periods need as many origins, and the record leaves {len(origins):,} to validate from; "
            "ask for fewer."
        )
    k = min(k, len(origins))
    starts = cut(np.append(0, np.cumsum(counts)), even_sizes(int(counts.sum()), k))
    firsts = origins[starts[:-1]]
    period = np.searchsorted(firsts, ahead.origin, side="right") - 1
    label = ahead.history.step.label
    periods = [[label(origins[start]), label(origins[stop - 1])] for start, stop in pairwise(starts)]
    made = f"{counted(int(counts.sum()), 'forecast')} from {counted(len(origins), 'rolling origin')}"
    span = f"{periods[0][0]} to {periods[-1][1]}"
    return Folds.from_labels(
        period,
        scheme="rolling",
        training=partial(_known_by, ahead.index, firsts),
        description=f"{made} ({span}) in {counted(k, 'period')}",
        question=question,
        details={"k": k, "periods": periods},
        **independent_units(data, np.flatnonzero(period >= 0)),
    )


def _known_by(index: Ints, origins: Ints, split: int) -> Ints:
    return np.flatnonzero(index <= origins[split])


def _first_varied(data: Data) -> int:
    """The first step by which the forecasts' targets have differed, so that a model can be fitted."""
    assert data.ahead is not None
    return int(data.ahead.index[data.y != data.y[:1]].min(initial=np.iinfo(np.intp).max))


def _too_short(data: Data) -> InputError:
    assert data.ahead is not None and data.question.horizon is not None
    question, history = data.question, data.ahead.history
    steps = len(np.unique(history.index))
    if len(history.origins) > 3 * data.question.horizon and len(np.unique(data.y)) == 1:
        last_change = history.step.label(history.origins[0] + 1)
        return InputError(
            f"{data.target!r} never changes after {last_change} in the training rows, so there is nothing to "
            "learn forecasts from; use a longer record, or add series that vary."
        )
    return InputError(
        f"The training rows have {question.steps_in_words(steps, steps)} with a value, which is too few to "
        f"learn {question.in_words()} and then validate them. That takes over twice the horizon, from when "
        "the target first varies; shorten the horizon, or keep fewer rows for the test."
    )
