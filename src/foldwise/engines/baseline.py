"""The mean, or the classes' shares: a training set's sums are the table's less those of its held-out rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.dummy import DummyClassifier, DummyRegressor

from foldwise.core.predictions import Predictions
from foldwise.engines.protocol import Batch, Engine, Handback, Problem
from foldwise.engines.training_sums import training_sums

_LOST = 1e-6  # a difference below this share of its terms has lost too many digits


class BaselineEngine(Engine):
    name = "baseline"
    estimators = (DummyClassifier, DummyRegressor)

    def declines(self, estimator: type[Any], settings: Mapping[str, Any], problem: Problem) -> str | None:
        if (estimator is DummyClassifier) != (problem.n_classes > 0):
            return "the estimator doesn't suit the kind of target"
        if settings["strategy"] not in ("mean", "prior"):
            return "the strategy is neither the mean nor the prior"
        return None

    def run(
        self, batch: Batch, problem: Problem, out: Predictions, advance: Callable[[int], None]
    ) -> Sequence[Handback]:
        y = problem.y
        n_rows = len(y)
        split = out.layout.split
        weights = np.ones(n_rows) if problem.weights is None else problem.weights
        if problem.n_classes:
            terms = csr_array((weights, y, np.arange(n_rows + 1)), shape=(n_rows, problem.n_classes))
        else:
            terms = csr_array(np.column_stack([weights, weights * y, weights * np.abs(y)]))
        total, sums = terms.sum(axis=0), training_sums(problem.folds, terms)
        with np.errstate(all="ignore"):
            if problem.n_classes:
                shares = sums / sums.sum(axis=1, keepdims=True)
                unsure = ~np.isfinite(shares).all(axis=1)
                if problem.weights is not None:  # counts are exact, but sums of weights are rounded
                    tied = (shares > shares.max(axis=1, keepdims=True) - _LOST).sum(axis=1) > 1
                    unsure |= tied | (sums < _LOST * total).any(axis=1)
                out.predicted[:] = shares.argmax(axis=1)[split]
                if out.proba is not None:
                    out.proba[:] = shares[split]
            else:
                unsure = (sums[:, ::2] < _LOST * total[::2]).any(axis=1)
                out.predicted[:] = (sums[:, 1] / sums[:, 0])[split]
        advance(out.layout.n_splits)
        return [
            Handback(candidate, unsure_split, "rounding could change the answer")
            for candidate in range(len(batch.settings))
            for unsure_split in np.flatnonzero(unsure).tolist()
        ]


ENGINES = (BaselineEngine(),)
