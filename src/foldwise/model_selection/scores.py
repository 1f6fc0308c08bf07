"""Every candidate's scores on every split, for the drop-ins that score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.folds import Folds, Layout
from foldwise.model_selection.request import Request, require, trains_on_every_class
from foldwise.model_selection.scorers import Scorer
from foldwise.models.estimators import counts_neighbours
from foldwise.running import Outcome, Work


@dataclass(frozen=True, kw_only=True)
class GridScores:
    """Arrays of (candidates, splits). The fits are made together, so each gets an even share of the time."""

    test: dict[str, Floats]
    train: dict[str, Floats]  # empty unless asked for
    fit_time: Floats
    score_time: Floats


def is_several(scoring: Any) -> bool:
    return isinstance(scoring, list | tuple | dict)


def by_name(scoring: Any) -> dict[str, Any]:
    """Each scorer under the name that the results give it."""
    if not is_several(scoring):
        return {"score": scoring}
    require(scoring and all(isinstance(name, str) for name in scoring) and len(set(scoring)) == len(scoring))
    return dict(scoring) if isinstance(scoring, dict) else {name: name for name in scoring}


def score_grid(
    request: Request, grid: Sequence[Mapping[str, Any]], scoring: Any, *, train: bool, weigh: bool = False
) -> GridScores:
    """Score every candidate on every split, and with `train` on its training rows too.

    `weigh` passes the estimator's own `sample_weight` to the scorers, as the searches do.
    """
    finals = request.finals(grid)
    scorers = {name: Scorer.of(scorer, finals) for name, scorer in by_name(scoring).items()}
    weigh = weigh and request.params.get("sample_weight") is not None
    require(not weigh or all(scorer.takes_weights for scorer in scorers.values()))
    work = request.work(grid, finals, proba=any(scorer.reads_proba for scorer in scorers.values()))
    work = replace(work, decision=any(scorer.needs_decision for scorer in scorers.values()))
    require(not work.proba or (work.classes is not None and trains_on_every_class(work)))
    data = Data(
        X=np.empty((len(work.y), 0)),
        y=work.y.astype(np.float64, copy=False)
        if work.classes is None
        else work.classes.searchsorted(work.y),
        features=(),
        classes=() if work.classes is None else tuple(work.classes.tolist()),
        weights=work.weights if weigh else None,
    )

    started = perf_counter()
    if not train:
        blocks = [request.run(work)]
    elif any(map(counts_neighbours, finals)):
        # Which of two tied neighbours is taken can depend on what other rows are asked about at once.
        blocks = [request.run(part) for part in (work, replace(work, folds=work.folds.on_training_rows()))]
    else:
        blocks = [_with_training_rows(request, work)]
    fitted = perf_counter()
    scores = {
        name: np.hstack([scorer.per_split(block, data, request.y) for block in blocks])
        for name, scorer in scorers.items()
    }
    n_splits = work.folds.n_splits
    held_out, own = (slice(n_splits), slice(n_splits, None))
    if train and len(blocks) == 1:
        held_out, own = slice(0, None, 2), slice(1, None, 2)
    share = np.full((len(grid), n_splits), 1 / (len(grid) * n_splits))
    return GridScores(
        test={name: np.ascontiguousarray(by_split[:, held_out]) for name, by_split in scores.items()},
        train={name: np.ascontiguousarray(by_split[:, own]) for name, by_split in scores.items() if train},
        fit_time=share * (fitted - started),
        score_time=share * (perf_counter() - fitted),
    )


def _with_training_rows(request: Request, work: Work) -> Outcome:
    """Run the work so that each fit predicts its held-out rows and then its training rows.

    They come back as two splits in turn.
    """
    folds = work.folds
    halves = Layout.of(rows for train, held_out in folds for rows in (held_out, train))
    joined = Layout(halves.rows, halves.offsets[::2].copy(), folds.layout.repeat)
    both = Folds(scheme=folds.scheme, n_rows=folds.n_rows, held_out=joined, training=folds.train)
    outcome = request.run(replace(work, folds=both))
    return replace(outcome, predictions=replace(outcome.predictions, layout=halves))
