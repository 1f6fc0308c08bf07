"""Each held-out row's place among its own split's training presences, which the omission rate needs."""

from dataclasses import replace

import numpy as np

from foldwise.core.data import Data
from foldwise.core.folds import Folds, Layout
from foldwise.core.predictions import Predictions, percentiles


def with_training_presences(data: Data, folds: Folds) -> Folds:
    """The folds, with each split also predicting the presences that it was fitted to."""
    present = data.y == data.positive
    rows = (np.concatenate([held_out, train[present[train]]]) for train, held_out in folds)
    return folds.with_splits(Layout.of(rows, folds.layout.repeat), folds.train)


def held_out_part(data: Data, both: Predictions, layout: Layout) -> Predictions:
    """The held-out rows' predictions with their percentiles, from those on `with_training_presences`."""
    whole = both.layout
    sizes = np.diff(layout.offsets)
    part = both.at(whole.leading(layout), layout)
    scores = both.scores_of(data.positive)
    if scores is None:
        return part
    places = np.empty(part.predicted.shape)
    for split, size in enumerate(sizes.tolist()):
        for line, own in zip(places, scores[:, whole.span(split)], strict=True):
            line[layout.span(split)] = percentiles(own[:size], own[size:])
    return replace(part, percentile=places)
