"""How unstable the chosen learner is, from its final fit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.folds import Layout
from foldwise.inference import UNKNOWN, Instability
from foldwise.models import FittedCandidate
from foldwise.selection.choice import Choice

_MOST_ROWS = 2_000


def measured_instability(choice: Choice, fit: Callable[[], FittedCandidate]) -> Instability:
    if not choice.held_out.data.kind.all_observed:  # squared errors would mostly be those of unobserved rows
        return UNKNOWN
    data, held_out = choice.held_out.data, choice.held_out.predictions(choice.winner)
    rows = np.unique(held_out.layout.rows)
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    try:
        on_training = fit().predict(data.take(rows))
    except InputError:  # an estimate needs no final model
        return UNKNOWN
    return Instability.of(data, held_out, replace(on_training, layout=Layout.of([rows])))
