"""AUC and average precision, which compare only rows that the same fitted model scored.

A repeat's score is the mean over its splits, weighted by their size. For resampling, each is linearised as
two means over rows: one that is the score itself, and one of influence terms that is zero on all rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.folds import Layout
from foldwise.metrics.held import Bins, Held
from foldwise.metrics.metric import SumMetric, ratio
from foldwise.metrics.ties import Ties, sort, sort_with_order

_HANDFUL = 6  # rows in a split
_MANY = 4  # splits that hold out each row

# Per run, for a positive row and then for a negative one: the four terms, per unit of its weight.
_Terms = tuple[list[Floats], list[Floats]]


@dataclass(frozen=True, kw_only=True)
class _RankingMetric(SumMetric):
    """A metric of ranks. Its tally takes only bins of whole splits, so `linearised` is resampled instead."""

    linearised: SumMetric = field(repr=False, compare=False)

    def resample(self, held: Held, units: Bins, counts: Floats) -> Floats:
        return self.linearised.resample(held, units, counts)


def _outranks(ties: Ties) -> Floats:
    """Per run: the share of its segment's negatives that it is above, with ties counting half."""
    return (ties.below(ties.negatives) + ties.negatives / 2) / ties.spread(ties.sides[1])


def _per_called(ties: Ties) -> Floats:
    total = ties.spread(np.add(*ties.sides))
    called = total - ties.below(ties.positives + ties.negatives)
    return np.where(called > 1e-12 * total, 1 / called, 0)


def _precision(ties: Ties) -> Floats:
    """Per run: the share of positives among the rows that score at least as much."""
    return (ties.spread(ties.sides[0]) - ties.below(ties.positives)) * _per_called(ties)


def _paired_size(ties: Ties, *, with_negatives: bool = True) -> Floats:
    """Per segment: its weight, or 0 if it lacks a side."""
    positives, negatives = ties.sides
    size = positives + negatives if with_negatives else positives
    return np.where((positives > 0) & (negatives > 0), size, 0)


def _tally_splits(of_positive: Callable[[Ties], Floats], held: Held, bins: Bins, label: int) -> list[Floats]:
    ties = sort(held, label)
    size = _paired_size(ties, with_negatives=held.negatives_observed)
    scores = ties.total(ties.positives * of_positive(ties)) / ties.sides[0]
    place = ties.candidate * bins.count + bins.of[ties.entry]
    count = len(held.predictions) * bins.count
    sums = (np.where(size > 0, size * scores, 0), size)
    return [np.asarray(np.bincount(place, term, count), dtype=np.float64) for term in sums]


def _auc_terms(ties: Ties) -> _Terms:
    positives, negatives = ties.sides
    outranks = _outranks(ties)
    outranked = 1 - (ties.below(ties.positives) + ties.positives / 2) / ties.spread(positives)
    auc = ties.total(ties.positives * outranks) / positives
    size = _paired_size(ties)
    # A row is much of a tiny split's own score. Where it is in many, as in leave-two-out, the rarer side's
    # terms average that away, so its influence shows only against the score of all such splits.
    tiny = size * (np.diff(ties.layout.offsets) <= _HANDFUL)[ties.layout.split[ties.entry]]
    tiny *= len(ties.layout.rows) >= _MANY * (ties.layout.rows.max() + 1)
    overall = np.bincount(ties.candidate, np.nan_to_num(auc) * tiny) / np.bincount(ties.candidate, tiny)
    centre = ties.spread(np.where(tiny > 0, overall[ties.candidate], auc))

    def side(placement: Floats, weight: Floats, carries: Floats) -> list[Floats]:
        own, other = ties.spread(carries / weight), ties.spread((1 - carries) / weight)
        return [own * placement, own, other * (placement - centre), other]

    # The rarer side carries the score: with one such row in a split, all its variation is between splits.
    rarer = (positives <= negatives).astype(np.float64)
    return side(outranks, positives, rarer), side(outranked, negatives, 1 - rarer)


def _precision_terms(ties: Ties) -> _Terms:
    positives, negatives = ties.sides
    per_positive = ties.spread(np.where(positives > 0, 1 / positives, 0))
    precision = _precision(ties)
    per_row = ties.spread(1 / (positives + negatives))
    pull = ties.positives * _per_called(ties) * per_positive
    gain, drag = (ties.below(term) + term for term in (pull, pull * precision))
    none = np.zeros_like(pull)
    return [precision * per_positive, per_positive, gain - drag, per_row], [none, none, -drag, per_row]


def _tally_rows(terms: Callable[[Ties], _Terms], held: Held, bins: Bins, label: int) -> list[Floats]:
    ties, order = sort_with_order(held, label)
    size = ties.spread(_paired_size(ties, with_negatives=held.negatives_observed))
    n_runs = len(ties.starts)
    run = np.empty_like(order)
    places = np.repeat(np.arange(n_runs), np.diff(ties.starts, append=order.size))
    np.put_along_axis(run, order, places.reshape(order.shape), axis=1)
    run += n_runs * (held.observed != label)
    sides = zip(*terms(ties), strict=True)
    return [held.sum(np.where(size > 0, size * np.stack(both), 0).take(run), bins) for both in sides]


def _over_classes(tally: Callable[..., list[Floats]], kind: Any, held: Held, bins: Bins) -> Floats:
    labels = [held.positive] if len(held.classes) == 2 else range(len(held.classes))
    shape = (-1, len(held.predictions), bins.count)
    sums = np.asarray(sum(np.reshape(tally(kind, held, bins, label), shape) for label in labels))
    sums[:, np.isnan(held.ranked.sum(axis=(1, 2)))] = np.nan
    return sums


def _tally_pooled(held: Held, bins: Bins) -> Floats:
    together = replace(held.predictions, layout=Layout.of([held.predictions.layout.rows]))
    return _over_classes(_tally_rows, _precision_terms, replace(held, predictions=together), bins)


def _with_influence(sums: Floats) -> Floats:
    return ratio(sums) + np.where(sums[3] > 0, ratio(sums[2:]), 0)


def _metric(
    name: str, title: str, of_positive: Callable[[Ties], Floats], terms: Callable[[Ties], _Terms]
) -> _RankingMetric:
    about: dict[str, Any] = {
        "name": name,
        "title": title,
        "better": "higher",
        "reads": "ranking",
        "bounds": (0, 1),
        "undefined": "no split holds out both classes, and only rows scored by the same fit can be compared",
    }
    return _RankingMetric(
        tally=partial(_over_classes, _tally_splits, of_positive),
        combine=ratio,
        linearised=SumMetric(
            tally=partial(_over_classes, _tally_rows, terms), combine=_with_influence, **about
        ),
        **about,
    )


_AVERAGE_PRECISION = _metric("average_precision", "average precision", _precision, _precision_terms)

METRICS = (
    _metric("auc", "AUC", _outranks, _auc_terms),
    # A small fold flatters it: one positive ranked at random among 20 rows scores 0.18, not 0.05. Pooling
    # the folds errs far less.
    replace(_AVERAGE_PRECISION, estimated_by=replace(_AVERAGE_PRECISION.linearised, tally=_tally_pooled)),
)
