"""AUC and average precision, which compare only rows that the same fitted model scored.

A repeat's score is the mean over its splits, weighted by their size. Each is tallied as two means over rows:
one that is the score itself, and one of influence terms that is zero until rows are resampled.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foldwise.arrays import Bools, Floats, Ints
from foldwise.folds import Layout
from foldwise.metrics.held import Bins, Held
from foldwise.metrics.metric import SumMetric, ratio

_HANDFUL = 6


@dataclass(frozen=True)
class _Ties:
    """Runs of equal scores, rising within each segment (one candidate's one split), all end to end."""

    positives: Floats
    negatives: Floats
    segment: Ints
    firsts: Ints  # per segment, its first run
    candidate: Ints
    tiny: Bools  # whether its split has only a handful of rows

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.firsts)[self.segment]

    def below(self, values: Floats) -> Floats:
        before = np.cumsum(values) - values
        return np.asarray(before - before[self.firsts][self.segment])


# Per run, for a positive row and then for a negative one: the four terms, per unit of its weight.
_Terms = tuple[list[Floats], list[Floats]]


def _auc(ties: _Ties, positives: Floats, negatives: Floats) -> _Terms:
    outranks = (ties.below(ties.negatives) + ties.negatives / 2) / negatives
    outranked = 1 - (ties.below(ties.positives) + ties.positives / 2) / positives
    auc = ties.total(ties.positives * outranks) / positives
    if ties.tiny.any():
        # A row is most of a tiny split's own score, so its influence shows only against that of all splits.
        weight = np.where(np.isnan(auc), 0, ties.positives + ties.negatives)
        overall = np.bincount(ties.candidate, np.nan_to_num(auc) * weight) / np.bincount(
            ties.candidate, weight
        )
        auc = np.where(ties.tiny, overall[ties.candidate], auc)

    def side(placement: Floats, size: Floats, carries: Floats) -> list[Floats]:
        own, other = carries / size, (1 - carries) / size
        return [own * placement, own, other * (placement - auc), other]

    # The rarer class carries the score: with one such row in a split, all its variation is between splits.
    rarer = (positives <= negatives).astype(np.float64)
    return side(outranks, positives, rarer), side(outranked, negatives, 1 - rarer)


def _average_precision(ties: _Ties, positives: Floats, negatives: Floats) -> _Terms:
    total = positives + negatives
    called = total - ties.below(ties.positives + ties.negatives)
    per_called = np.divide(1, called, out=np.zeros_like(called), where=called > 1e-12 * total)
    precision = (positives - ties.below(ties.positives)) * per_called
    pull = np.where(positives > 0, ties.positives * per_called / positives, 0)
    gain, drag = (ties.below(each) + each for each in (pull, pull * precision))
    none = np.zeros_like(total)
    return [precision / positives, 1 / positives, gain - drag, 1 / total], [none, none, -drag, 1 / total]


def _one_class(kind: Callable[[_Ties, Floats, Floats], _Terms], held: Held, label: int, bins: Bins) -> Floats:
    layout, scores = held.predictions.layout, np.ascontiguousarray(held.ranked[..., label])
    order = np.argsort(scores, axis=1)
    if layout.n_splits > 1:
        split = layout.split.astype(np.min_scalar_type(layout.n_splits))  # small integers sort by radix
        order = np.take_along_axis(order, np.argsort(split[order], axis=1, kind="stable"), axis=1)
    rising = np.take_along_axis(scores, order, axis=1)
    opens = np.zeros(scores.shape, dtype=bool)
    opens[:, layout.offsets[:-1][np.diff(layout.offsets) > 0]] = True
    new = opens.copy()
    new[:, 1:] |= rising[:, 1:] != rising[:, :-1]
    starts, run = np.flatnonzero(new), np.cumsum(new) - 1

    positive = (held.observed == label)[order].ravel()
    weights = np.ones(order.size)
    if held.weights is not None:
        weights = np.take_along_axis(np.broadcast_to(held.weights, order.shape), order, axis=1).ravel()
    opening = opens.ravel()[starts]
    ties = _Ties(
        np.bincount(run, weights * positive).astype(np.float64, copy=False),
        np.bincount(run, weights * ~positive).astype(np.float64, copy=False),
        np.cumsum(opening) - 1,
        np.flatnonzero(opening),
        starts // len(layout.rows),
        (np.diff(layout.offsets) <= _HANDFUL)[layout.split[starts % len(layout.rows)]],
    )
    positives, negatives = ties.total(ties.positives), ties.total(ties.negatives)
    paired = (positives > 0) & (negatives > 0)
    size = positives + negatives

    place = (np.arange(len(scores))[:, None] * bins.count + bins.of[order]).ravel()
    which = run + len(starts) * ~positive
    sums = [
        np.bincount(
            place, np.where(paired, size * both, 0).ravel()[which] * weights, len(scores) * bins.count
        )
        for both in map(np.stack, zip(*kind(ties, positives, negatives), strict=True))
    ]
    tallied = np.reshape(sums, (4, len(scores), bins.count)).astype(np.float64, copy=False)
    if ties.tiny.any():
        tallied[2] -= tallied[3] * np.nan_to_num(ratio(tallied[2:].sum(axis=-1, keepdims=True)))
    tallied[:, np.isnan(scores).any(axis=1)] = np.nan
    return tallied


def _tally(kind: Callable[[_Ties, Floats, Floats], _Terms], held: Held, bins: Bins) -> Floats:
    labels = [held.positive] if len(held.classes) == 2 else range(len(held.classes))
    return np.asarray(sum(_one_class(kind, held, label, bins) for label in labels))


def _tally_pooled(held: Held, bins: Bins) -> Floats:
    layout = Layout.of([held.predictions.layout.rows])
    return _tally(
        _average_precision, replace(held, predictions=replace(held.predictions, layout=layout)), bins
    )


def _influence(sums: Floats) -> Floats:
    return np.where(sums[3] > 0, ratio(sums[2:]), 0)


_ranking = partial(
    SumMetric,
    better="higher",
    reads="ranking",
    bounds=(0, 1),
    undefined="no split holds out both classes, and only rows scored by the same fit can be compared",
    combine=ratio,
    influence=_influence,
)
_precision = partial(_ranking, name="average_precision", title="average precision")

METRICS = (
    _ranking(name="auc", title="AUC", tally=partial(_tally, _auc)),
    # A small fold flatters it: one positive ranked at random among 20 rows scores 0.18, not 0.05. Pooling
    # the folds errs far less, and on the safe side.
    _precision(tally=partial(_tally, _average_precision), estimated_by=_precision(tally=_tally_pooled)),
)
