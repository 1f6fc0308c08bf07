"""Predictions for every K from one ordered list, and which of them a tie or rounding leaves in doubt."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.engines.neighbours.space import FAR, Rounding

WEIGHT_ERROR = 5e-9  # the most that rounding may change a weight, as a share of it
CLOSE_VOTE = 1e-7  # a weighted lead below this share of the votes could be rounding


@dataclass(frozen=True, eq=False)
class Votes:
    """What the neighbours predict, in arrays of (values of K, entries)."""

    predicted: NDArray[Any]
    proba: Floats | None  # with the classes first
    doubted: Bools


def tally(
    targets: NDArray[Any],
    distances: Floats,
    rounding: Rounding,
    ks: Ints,
    *,
    n_classes: int,
    by_distance: bool,
    proba: bool,
) -> Votes:
    """Predict for each K from arrays of (ranks, entries). `distances` ends with the horizon."""
    depth = int(ks.max())
    weights = _weights(distances[:depth]) if by_distance else None
    total = ks[:, None] if weights is None else _running(weights, ks)
    swaps = contested(targets, distances, rounding, ks)
    doubted = swaps > 0
    shares = None
    if not n_classes:
        predicted = _running(targets[:depth] if weights is None else targets[:depth] * weights, ks) / total
    else:
        votes = _votes(targets[:depth], weights, ks, n_classes)
        predicted, lead = _winner(votes)
        if proba:
            shares = votes / total
        else:  # Each swap within the tie takes at most two votes off the lead.
            doubted &= lead <= 2 * swaps * (1 if weights is None else weights[ks - 1] * (1 + CLOSE_VOTE))
        if weights is not None:
            doubted |= (lead <= CLOSE_VOTE * total) & (distances[0] > 0)
    if by_distance:
        doubted |= _weights_in_doubt(distances, rounding)
    return Votes(predicted, shares, doubted)


def contested(targets: NDArray[Any], distances: Floats, rounding: Rounding, ks: Ints) -> Ints:
    """How many of the K nearest rows a tie could swap for rows with another target."""
    apart = np.diff(distances, axis=0) > rounding.total(distances[:-1])
    swaps = np.zeros((len(ks), distances.shape[1]), dtype=np.intp)
    tied = np.flatnonzero(~apart[ks - 1].all(axis=0))
    if not len(tied):
        return swaps
    apart, targets = apart[:, tied], targets[:, tied]
    width, columns = len(apart), np.arange(len(tied))
    # The tie around the K-th row takes the ranks from `first` to `last`; the horizon has rank `width`.
    ranks = np.arange(width)[:, None]
    first = np.maximum.accumulate(np.where(apart, ranks + 1, 0))[ks - 1]
    last = np.minimum.accumulate(np.where(apart, ranks, width)[::-1])[::-1][ks - 1]
    changes = np.zeros((width + 1, len(tied)), dtype=np.intp)
    np.cumsum(targets[1:] != targets[:-1], axis=0, out=changes[1:-1])
    changes[-1] = width  # Rows past the horizon could have any target.
    inside = ks[:, None] - first
    outside = np.where(last == width, width, last + 1 - ks[:, None])
    mixed = changes[first, columns] != changes[last, columns]
    swaps[:, tied] = np.minimum(inside, outside) * mixed
    return swaps


def _running(values: NDArray[Any], ks: Ints) -> NDArray[Any]:
    """For each K, the sum over the first K ranks."""
    return np.cumsum(values, axis=0, dtype=np.int32 if values.dtype == bool else None)[ks - 1]


def _weights(distances: Floats) -> Floats:
    """Inverse distances; where some rows are at no distance, they alone count."""
    return np.where(distances[0] > 0, 1 / np.maximum(distances, 1 / FAR), distances == 0)


def _weights_in_doubt(distances: Floats, rounding: Rounding) -> Bools:
    """The entries with a neighbour so near that the estimator's weight for it is partly rounding error."""
    # Trees put equal rows exactly zero apart, but matrix products need not.
    nearest = (
        np.where(distances > 0, distances, FAR).min(axis=0) if rounding.cancelled is None else distances[0]
    )
    doubted: Bools = rounding.absolute(nearest) > WEIGHT_ERROR * nearest
    return doubted


def _votes(labels: Ints, weights: Floats | None, ks: Ints, n_classes: int) -> NDArray[Any]:
    if weights is not None:
        return np.array([_running((labels == label) * weights, ks) for label in range(n_classes)])
    votes = np.empty((n_classes, len(ks), labels.shape[1]), dtype=np.int32)
    for label in range(1, n_classes):
        votes[label] = _running(labels == label, ks)
    votes[0] = ks[:, None] - votes[1:].sum(axis=0, dtype=np.int32)
    return votes


def _winner(votes: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """The first class with the most votes, and its lead over the next."""
    winner = np.zeros(votes.shape[1:], dtype=np.intp)
    most, second = votes[0], np.zeros_like(votes[0])
    for label in range(1, len(votes)):
        np.maximum(winner, (votes[label] > most) * label, out=winner)
        second = np.maximum(second, np.minimum(most, votes[label]))
        most = np.maximum(most, votes[label])
    return winner, most - second
