"""Learning a blend's weights from held-out predictions (Caruana and others 2004).

The blend's own held-out predictions use weights that were learned without those rows. Every score, threshold
and interval then allows for the weights, as it does for any model's coefficients.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import sqrt

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.derived.past_terms import LAST
from foldwise.models import BLEND, Blend, Candidate, as_blend, natural_floor
from foldwise.models.blend import balanced_models, can_be_blended, is_balanced
from foldwise.models.forecasters import is_null
from foldwise.selection.held_out import HeldOut
from foldwise.selection.percentiles import held_out_part

_STEPS = 20  # so weights are multiples of 5%
_PRIOR_ROWS = 20  # the penalty on unequal weights is worth about this many rows
_MOST_PARTS, _FEWEST_PARTS = 10, 4
_MOST_CANDIDATES = 300  # the best of them; the work grows with their square
_MOST_CELLS = 100_000  # of each part's predictions, per candidate


def with_blend(held_out: HeldOut, name: str, *, shrunk: bool = False) -> HeldOut:
    """The candidates followed by their blend, which fails where there is nothing to blend.

    If `shrunk`, the weights lean towards equal ones, the more so the fewer rows or groups there are, and
    no member's prediction may stray far from the others'.
    """
    if not held_out.data.kind.learns_blend:
        return _with_equal_blend(held_out, name)
    data, eligible = held_out.data, _eligible(held_out)
    floor = None if data.classes or data.ahead else natural_floor(data.y)  # forecasts have their own
    if len(eligible) < 2 or len(np.unique(part := _parts(held_out))) < 2:
        needs = "two candidates with probabilities" if data.classes else "two candidates"
        reason = f"it needs {needs}, splits that can be listed, and two held-out {held_out.folds.unit}s"
        return _with_failed_blend(held_out, name, reason)
    entries = [np.flatnonzero(part == number) for number in np.unique(part)]
    grams = [_error_products(held_out, eligible, some) for some in entries]
    grid_keys = np.unique([_grid_key(held_out.candidates[index]) for index in eligible], return_inverse=True)[
        1
    ]
    whole = np.sum(grams, axis=0)
    penalty = _PRIOR_ROWS / _worth_in_rows(held_out) if shrunk else 0.0
    weights = _greedy_weights(whole, grid_keys, penalty)
    chosen = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    members = [held_out.candidates[index] for index in eligible[chosen]]
    blend = Blend.of(name, members, weights[chosen].tolist(), floor if len(members) > 1 else None, data)
    is_bounded = shrunk and not data.classes
    if is_bounded:
        blend = blend.bounded(data)
    single = _only(held_out, blend, int(eligible[chosen[0]]))
    if len(members) == 1:  # it is that candidate, which wins the tie
        return held_out.followed_by(single)
    values = np.zeros(_values(held_out, eligible[0]).shape)
    if data.ahead is None:
        from_others = [_greedy_weights(whole - gram, grid_keys, penalty) for gram in grams]
        parts = list(zip(entries, from_others, strict=True))
    else:
        parts = list(_weights_at_origins(held_out, eligible, grid_keys, penalty))
    for own, others in parts:
        used, rows = np.flatnonzero(others), held_out.folds.layout.rows[own]
        lines = [_values(held_out, index)[own] for index in eligible[used]]
        as_known = blend.bounded(data, _known_without(data, rows)) if is_bounded else blend
        values[own] = as_known.weighted_mean(lines, others[used].tolist(), data, rows)
    return held_out.followed_by(replace(single, blocks=[as_blend(single.blocks[0], values, floor)]))


def _known_without(data: Data, rows: Ints) -> Ints:
    """The rows whose targets may inform predictions of these: the others, or those up to the first origin."""
    if data.ahead is None:
        return np.delete(np.arange(len(data)), rows)
    return np.flatnonzero(data.ahead.index <= data.ahead.origin[rows].min())


def _weights_at_origins(
    held_out: HeldOut, eligible: Ints, grid_keys: Ints, penalty: float
) -> Iterator[tuple[Ints, Floats]]:
    """Each period's entries, and weights from the forecasts whose outcomes were known as it began.

    Until there are any, the models count alike. Persistence is then left out if there may be a season, since
    its errors in that one period could spoil the blend's whole score.
    """
    ahead, layout = held_out.data.ahead, held_out.folds.layout
    assert ahead is not None
    for split in range(layout.n_splits):
        own = np.flatnonzero(layout.split == split)
        known = np.flatnonzero(ahead.index[layout.rows] <= ahead.origin[layout.rows[own]].min())
        if len(known):
            yield own, _greedy_weights(_error_products(held_out, eligible, known), grid_keys, penalty)
        else:
            shares = 1 / np.bincount(grid_keys)[grid_keys]
            learns = np.array([not is_null(held_out.candidates[index].source) for index in eligible])
            if ahead.history.step.cycles and learns.any():
                shares[~learns] = 0
            yield own, shares / shares.sum()


def _worth_in_rows(held_out: HeldOut) -> float:
    """How many independent rows the held-out ones are worth: midway to their units, on a log scale."""
    rows, units = np.unique(held_out.folds.layout.rows), held_out.folds.units
    if units is None or held_out.data.time is not None:  # the number of blocks of time is arbitrary
        return len(np.unique(held_out.data.table_rows[rows]))
    return sqrt(len(rows) * len(np.unique(units[rows])))


def _with_equal_blend(held_out: HeldOut, name: str) -> HeldOut:
    """Scores on biased records say little about surveys, so nothing is learned: each model counts alike."""
    data, candidates = held_out.data, held_out.candidates
    indices = [
        at
        for at, candidate in enumerate(candidates)
        if is_balanced(candidate) and at not in held_out.failures
    ]
    sizes = Counter(candidates[at].model for at in indices)
    if len(sizes) < 2 or not held_out.with_presences:
        reason = (
            f"an equal blend needs splits that can be listed, and two of {', '.join(balanced_models(data))}"
        )
        return _with_failed_blend(held_out, name, reason)
    members = [candidates[at] for at in indices]
    blend = Blend.of(name, members, [1 / len(sizes) / sizes[member.model] for member in members], None, data)
    both = blend.combine(
        [replace(held_out, blocks=held_out.with_presences).predictions(at) for at in indices], data
    )
    blended = replace(
        _only(held_out, blend, indices[0]), blocks=[held_out_part(data, both, held_out.folds.layout)]
    )
    return held_out.followed_by(replace(blended, with_presences=[both]))


def _with_failed_blend(held_out: HeldOut, name: str, reason: str) -> HeldOut:
    first = min(set(range(len(held_out))) - held_out.failures.keys())
    blend = Blend.of(name, [held_out.candidates[first]], [1.0], None, held_out.data)
    return held_out.followed_by(replace(_only(held_out, blend, first), failures={0: reason}))


def _only(held_out: HeldOut, blend: Blend, like: int) -> HeldOut:
    alone = held_out.with_only(held_out.predictions(like))
    return replace(alone, candidates=[blend], engines=[BLEND], declined=[None])


def _eligible(held_out: HeldOut) -> Ints:
    """The candidates that can be blended, and have finite values or probabilities."""
    data = held_out.data
    blendable = can_be_blended(held_out.candidates)
    if data.ahead is not None:  # one weight serves every lead, and climatology would spoil the first ones
        blendable = [
            can and LAST in one.terms for can, one in zip(blendable, held_out.candidates, strict=True)
        ]
    losses = {}
    for indices, block in held_out.chunks():
        if block.mass is None and (block.proba is not None or not data.classes):
            for index in indices.tolist():
                if blendable[index]:
                    errors = _errors(held_out, index, _thinned(np.arange(len(block.layout.rows)), held_out))
                    with np.errstate(over="ignore"):
                        if np.isfinite(errors @ errors + _values(held_out, index).sum()):
                            losses[index] = errors @ errors
    best = sorted(losses, key=losses.__getitem__)[:_MOST_CANDIDATES]
    return np.array(sorted(best, key=lambda index: held_out.simplicity[index]), dtype=np.intp)


def _parts(held_out: HeldOut) -> Ints:
    """For each held-out entry, the part whose weights come from the others. A unit is in only one."""
    layout, units = held_out.folds.layout, held_out.folds.units
    unit = layout.rows if units is None else units[layout.rows]
    _, first, unit = np.unique(unit, return_index=True, return_inverse=True)
    by_split = layout.split[first] % _MOST_PARTS
    return np.asarray(by_split[unit] if len(np.unique(by_split)) >= _FEWEST_PARTS else unit % _MOST_PARTS)


def _values(held_out: HeldOut, index: int) -> Floats:
    predictions = held_out.predictions(index)
    return np.asarray(predictions.predicted[0] if predictions.proba is None else predictions.proba[0])


def _errors(held_out: HeldOut, index: int, entries: Ints) -> Floats:
    """Weighted so that their squares add up to the squared error, or the Brier score's."""
    data, rows = held_out.data, held_out.folds.layout.rows[entries]
    errors = _values(held_out, index)[entries].reshape(len(rows), -1).astype(np.float64)
    errors -= data.y[rows, None] == np.arange(len(data.classes)) if data.classes else data.y[rows, None]
    return (errors if data.weights is None else errors * np.sqrt(data.weights[rows, None])).ravel()


def _thinned(entries: Ints, held_out: HeldOut) -> Ints:
    return entries[:: len(entries) * max(1, len(held_out.data.classes)) // _MOST_CELLS + 1]


def _error_products(held_out: HeldOut, eligible: Ints, entries: Ints) -> Floats:
    some = _thinned(entries, held_out)
    errors = np.array([_errors(held_out, index, some) for index in eligible])
    return np.asarray(errors @ errors.T * (len(entries) / len(some)))


def _grid_key(candidate: Candidate) -> str:
    """Equal for candidates that differ only in numbers, such as a penalty. Each key gives one member."""
    words = {key: value for key, value in candidate.plain_params.items() if type(value) not in (int, float)}
    return repr((candidate.model, words))


def _greedy_weights(gram: Floats, grid_keys: Ints, penalty: float) -> Floats:
    """Add the candidate that most lowers the squared error of the mean, again and again.

    The `penalty` is on the sum of the squared weights, as a share of the best candidate's squared error.
    """
    gram = gram + penalty * gram.diagonal().min() * np.eye(len(gram))
    losses, counts = gram.diagonal(), np.zeros(len(gram))
    order = np.argsort(losses, kind="stable")
    best = np.sort(order[np.unique(grid_keys[order], return_index=True)[1]])
    for _ in range(_STEPS):
        counts[best[np.argmin(2 * gram[best] @ counts + losses[best])]] += 1
    return counts / _STEPS
