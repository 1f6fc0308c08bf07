"""The search: add the predictor that scores best on inner folds, for as long as that gains clearly."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import log

import numpy as np

from foldwise import splitters
from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.fingerprint import fingerprint
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.inference import Resampling
from foldwise.metrics import Metric, default_metric, score
from foldwise.models import Candidate
from foldwise.running import RunSettings
from foldwise.selection.fold_fits import MOST_SPLITS
from foldwise.selection.forward.trials import Features, Trials, stacked

_PATIENCE = 2  # steps in a row without a clear gain, since one predictor may help only beside another
_FEWEST_DATES = 3
_ROUNDING = 1e-9  # as a share of a loss


@dataclass(eq=False)
class SearchPath:
    """One candidate's search of one training set."""

    features: Features = ()  # in the order that they were added
    scores: list[float] = field(default_factory=list)  # after each, on the inner folds
    n_kept: int = 0  # up to the last that gained clearly; the first always counts
    failure: str | None = None  # why no further predictor could be added

    @property
    def kept(self) -> Features:
        return self.features[: self.n_kept]

    @property
    def has_stopped(self) -> bool:
        return len(self.features) - self.n_kept >= _PATIENCE


@dataclass(frozen=True, eq=False, kw_only=True)
class ForwardSearch:
    """Searches any rows by the question of a procedure's folds. It remembers each search."""

    splitter: splitters.Splitter
    folds: Folds  # the procedure's, of all its rows
    domain: Floats | None
    settings: RunSettings
    _paths: dict[tuple[str | None, str], SearchPath] = field(default_factory=dict, init=False, repr=False)

    def paths(self, candidates: Sequence[Candidate], data: Data, *, at_least: int = 0) -> list[SearchPath]:
        """Search paths of `at_least` so many steps, for candidates that differ only in their settings."""
        first = candidates[0]
        rows = fingerprint([first.table(data).X, *first.target(data), data.groups, data.time, data.coords])
        paths = [
            self._paths.setdefault(
                (rows, repr((candidate.model, candidate.params, first.columns))), SearchPath()
            )
            for candidate in candidates
        ]
        steps = None
        while True:
            by_features: dict[Features, dict[SearchPath, Candidate]] = {}
            for candidate, path in zip(candidates, paths, strict=True):
                goes_on = not path.has_stopped or len(path.features) < at_least
                if goes_on and path.failure is None and len(path.features) < len(first.features):
                    by_features.setdefault(path.features, {})[path] = candidate
            if not by_features:
                return paths
            steps = steps or _Steps(Trials(first, data, self._inner_folds(data), self.settings))
            try:
                for chosen, alike in by_features.items():
                    steps.take(chosen, alike)
            except BaseException:  # a search that was interrupted can't be taken up again
                self._paths.clear()
                raise

    def _inner_folds(self, data: Data) -> Folds:
        """The search's folds: the roles', if the splitter makes too many or can't split these rows."""
        by_roles = splitters.as_splitter(None)
        splitter = by_roles
        if self.folds.n_splits <= MOST_SPLITS:
            if len(data) == self.folds.n_rows:
                return self.folds
            splitter = splitters.for_other_rows(self.splitter)
        seed = self.settings.seed or 0
        try:
            return splitters.make_folds(splitter, data, seed=seed, domain=self.domain, fewer=True)
        except InputError:
            if data.time is not None and len(np.unique(data.time)) < _FEWEST_DATES:
                data = replace(data, time=None)  # as in the first of some forward splits
            return splitters.make_folds(by_roles, data, seed=seed, domain=self.domain, fewer=True)


class _Steps:
    """Lengthens paths on one training set's inner folds."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._data = trials.data
        self._metric = default_metric(trials.data)
        self._latest: dict[SearchPath, Predictions] = {}

    def take(self, chosen: Features, candidates: dict[SearchPath, Candidate]) -> None:
        """Add a predictor to each of these paths, all of which have the `chosen` ones so far."""
        further = tuple(name for name in self._trials.first.features if name not in chosen)
        tried = self._trials.of(list(candidates.values()), chosen, further)
        for path, (predictions, failures) in zip(candidates, tried, strict=True):
            scores = score(self._metric, self._data, predictions, per_split=False).score
            scores[list(failures)] = np.nan
            if np.isnan(scores).all():
                path.failure = next(iter(failures.values()), f"its inner folds give no {self._metric.title}")
                continue
            losses = self._metric.loss(scores)
            best = int(np.argmax(losses <= losses.min() + _ROUNDING * abs(losses.min())))
            line = predictions.take(np.array([best]))
            if not chosen or (not path.has_stopped and self._gains_clearly(path, line, scores[best])):
                path.n_kept = len(chosen) + 1
            path.features = (*chosen, further[best])
            path.scores.append(float(scores[best]))
            self._latest[path] = line

    def _gains_clearly(self, path: SearchPath, line: Predictions, new_score: float) -> bool:
        """The gain must exceed its standard error, and what the best of p idle predictors gains by luck.

        That one takes about 2 log(p) / n of the squared error, of which validation gives back 2 / n.
        """
        metric = self._metric
        first, before, after = (
            _shortfall(metric, value) for value in (path.scores[0], path.scores[-1], new_score)
        )
        by_luck = 2 * max(log(len(self._trials.first.features)) - 1, 0) / self._data.observed.sum()
        if before < _ROUNDING * first or not after**metric.power < (1 - by_luck) * before**metric.power:
            return False
        both = stacked([self._latest[path], line], line.layout)
        gains = np.subtract(*self._resampling.draw(metric, self._data, both))
        gains = gains[~np.isnan(gains)]
        return bool(before - after > (gains.std() if len(gains) else 0))

    @cached_property
    def _resampling(self) -> Resampling:
        folds = self._trials.folds
        return Resampling.of(self._data, folds.layout.rows, folds.units, [self._metric], seed=0)


def _shortfall(metric: Metric, value: float) -> float:
    """How far a score is from a perfect one."""
    return float(metric.bounds[1] - value if metric.better == "higher" else value)
