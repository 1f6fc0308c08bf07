"""Running every candidate on the same folds, and the whole procedure as a value that can be run again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise import running, splitters
from foldwise.data import Data
from foldwise.errors import InputError
from foldwise.folds import Folds
from foldwise.metrics import Metric, score
from foldwise.models import Candidate
from foldwise.predictions import Predictions
from foldwise.running import Outcome, RunSettings
from foldwise.selection.choice import Choice, choose
from foldwise.selection.contest import Contest
from foldwise.selection.threshold import apply_threshold


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial:
    """Candidates and their held-out predictions, with what it would take to get them again."""

    candidates: Sequence[Candidate]
    outcomes: Sequence[Outcome]
    data: Data
    folds: Folds
    settings: RunSettings
    cv: splitters.Splitter
    domain: Any
    seed: int

    @cached_property
    def failures(self) -> list[str | None]:
        return [each.failures.get(line) for each in self.outcomes for line in range(len(each.predictions))]

    @cached_property
    def contest(self) -> Contest:
        order = sorted(range(len(self.candidates)), key=lambda each: self.candidates[each].complexity)
        return Contest(
            data=self.data,
            folds=self.folds,
            blocks=[each.predictions for each in self.outcomes],
            simplicity=np.argsort(order),
            failed=np.array([reason is not None for reason in self.failures]),
        )

    def checked(self) -> "Trial":
        if all(self.failures):
            raise InputError(
                f"Every candidate failed, so there is nothing to choose; mend {self.candidates[0].name}, "
                f"which stopped with: {self.failures[0]}"
            )
        return self

    def again(
        self, data: Data, folds: Folds | None = None, candidates: Sequence[Candidate] | None = None
    ) -> "Trial":
        """The same candidates on other rows, split the same way unless `folds` is given."""
        folds = self.folds_for(data) if folds is None else folds
        candidates, quiet = candidates or self.candidates, replace(self.settings, cache=None, progress=None)
        outcomes = running.cross_validate(candidates, data, folds, quiet)
        return replace(self, candidates=candidates, outcomes=outcomes, data=data, folds=folds, settings=quiet)

    def folds_for(self, data: Data) -> Folds:
        """Folds of the same kind, and fewer of them if these rows can't fill as many."""
        splitter = splitters.for_other_rows(self.cv)
        return splitters.make_folds(splitter, data, seed=self.seed, domain=self.domain, fewer=True)

    def is_quick(self, candidate: int) -> bool:
        """Whether an engine fits this candidate for next to nothing."""
        engine = [name for outcome in self.outcomes for name in outcome.engines][candidate]
        return running.is_quick(engine)

    def step(self, what: str, done: int, total: int) -> None:
        if self.settings.progress is not None:
            self.settings.progress(what, done, total)


def choose_alike(trial: Trial, choice: Choice) -> Choice:
    """Choose in another trial by the metric, rule and kind of threshold that made `choice`."""
    threshold = choice.tuned_for or choice.threshold
    return choose(trial.checked().contest, choice.metric, rule=choice.rule, threshold=threshold)


def winner_on(trial: Trial, choice: Choice, data: Data, folds: Folds) -> Predictions | None:
    """The winner's predictions for other rows and folds, at its threshold; None if it fails there."""
    winner = trial.candidates[choice.winner]
    outcome = trial.again(data, folds, [winner.within(data)]).outcomes[0]
    return None if outcome.failures else at_threshold(data, outcome.predictions, choice.threshold)


def at_threshold(data: Data, predictions: Predictions, threshold: float | None) -> Predictions:
    return predictions if threshold is None else apply_threshold(data, predictions, threshold)


def headline(metric: Metric, data: Data, predictions: Predictions | None) -> float:
    """One candidate's score; NaN where it has none."""
    return (
        np.nan if predictions is None else float(score(metric, data, predictions, per_split=False).score[0])
    )
