"""What forward selection kept: in all training rows and in each split, and the score by their number."""

from collections import Counter

import numpy as np

from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.metrics import default_metric, score
from foldwise.models import Blend
from foldwise.results.forward import ForwardDict
from foldwise.selection.choice import Choice
from foldwise.selection.forward.candidate import ForwardCandidate
from foldwise.selection.forward.trials import lines_of, stacked


def forward_selection(choice: Choice) -> ForwardDict | None:
    """The forward search of the chosen candidate or blend member, or else of the best one that selects."""
    held_out, winner = choice.held_out, choice.candidate
    ranked = np.lexsort((held_out.simplicity, choice.metric.loss(choice.scores)))
    candidates = [
        *(winner.members if isinstance(winner, Blend) else [winner]),
        *(held_out.candidates[at] for at in ranked if at not in held_out.failures),
    ]
    selecting = [candidate for candidate in candidates if isinstance(candidate, ForwardCandidate)]
    if not selecting:
        return None
    candidate = selecting[0]
    data, folds = held_out.data, held_out.folds
    if not (path := candidate.path(data)).kept:
        return None
    times_kept = Counter(name for train, _ in folds for name in candidate.path(data.take(train)).kept)
    scores = _scores_by_number(candidate, data, folds, len(path.features))
    return {
        "name": candidate.name,
        "metric": default_metric(data).name,
        "kept": list(path.kept),
        "pool": len(candidate.features),
        "searches": folds.n_splits,
        "times_kept": dict(times_kept.most_common()),
        "steps": [
            {"feature": name, "inner": inner, "held_out": outer}
            for name, inner, outer in zip(path.features, path.scores, scores, strict=True)
        ],
    }


def _scores_by_number(candidate: ForwardCandidate, data: Data, folds: Folds, most: int) -> list[float]:
    """The held-out score when each split takes the first 1, 2, ... `most` predictors of its own search."""
    parts, failed = [], set[int]()
    for split in range(folds.n_splits):
        added = candidate.path(data.take(folds.train(split)), at_least=most).features
        sets = [added[:count] for count in range(1, most + 1)]
        outcomes = candidate.predict_split([(candidate, sets)], data, folds, split)
        lines, failures = lines_of(outcomes)
        parts.append(stacked(lines, outcomes[0].predictions.layout))
        failed.update(failures)
    if len(failed) == most:
        return [np.nan] * most
    scores = score(default_metric(data), data, Predictions.join(parts, folds.layout), per_split=False).score
    scores[list(failed)] = np.nan
    return list(scores.tolist())
