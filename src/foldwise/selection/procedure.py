"""The procedure: all that leads from some rows to a choice, as a value that can be run again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise import splitters
from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.core.forecasts import as_forecasts
from foldwise.core.notes import Note
from foldwise.core.predictions import Predictions
from foldwise.metrics import Costs, Metric, default_metric, get_metric, score
from foldwise.models import Candidate, Model, check_neighbours, list_candidates
from foldwise.running import RunSettings
from foldwise.selection.blending import with_blend
from foldwise.selection.choice import Choice, choose
from foldwise.selection.forward.candidate import ForwardCandidate
from foldwise.selection.forward.search import ForwardSearch
from foldwise.selection.held_out import HeldOut
from foldwise.selection.rules import Rule
from foldwise.selection.threshold import Threshold, apply_threshold, read_threshold
from foldwise.selection.widening import further_candidates

_MOST_WIDENINGS = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Procedure:
    """How a model is chosen. It holds nothing learned from rows: grids and folds are made for each run."""

    models: Mapping[str, Model]
    blend: str | None = None  # the name of their blend, if there is to be one
    is_default: bool = False  # whether the user left the models to foldwise
    splitter: splitters.Splitter
    domain: Floats | None
    settings: RunSettings  # of which only the seed can change a result
    metric: str | Metric | Costs | None = None
    rule: Rule = "best"
    threshold: Threshold | None = None
    notes: tuple[Note, ...] = ()  # on how it was planned

    @property
    def seed(self) -> int:
        return self.settings.seed or 0

    @property
    def _quiet(self) -> RunSettings:
        """Settings for the many small runs of an analysis: no progress of their own, and no fits kept."""
        return replace(self.settings, cache=None, progress=None)

    def check(self, data: Data) -> None:
        """Refuse now what `choose` would refuse only after all the fitting."""
        if self.metric is not None:
            get_metric(self.metric, data)
        if self.threshold is not None:
            read_threshold(self.threshold, data)

    def folds(self, data: Data) -> Folds:
        return splitters.make_folds(self.splitter, data, seed=self.seed, domain=self.domain)

    def run(self, data: Data) -> HeldOut:
        """Cross-validate every candidate, with progress, and resuming where a study has kept fits."""
        data = as_forecasts(data)
        folds = self.folds(data)
        candidates = self._candidates(data, folds)
        check_neighbours(candidates, folds.smallest_training_set)
        return self._blended(_widened(candidates, data, self._search(folds), self.settings))

    def repeat(self, data: Data, folds: Folds | None = None) -> HeldOut:
        """Run the procedure on other rows, quietly. Few rows get fewer folds, and a large K just fails."""
        if folds is None:
            splitter = splitters.for_other_rows(self.splitter)
            folds = splitters.make_folds(splitter, data, seed=self.seed, domain=self.domain, fewer=True)
        candidates = self._candidates(data, folds)
        return self._blended(_widened(candidates, data, self._search(folds), self._quiet))

    def _search(self, folds: Folds) -> ForwardSearch:
        return ForwardSearch(splitter=self.splitter, folds=folds, domain=self.domain, settings=self._quiet)

    def _candidates(self, data: Data, folds: Folds) -> list[Candidate]:
        """A grid may depend on where the model will predict."""
        located = data if self.domain is None else replace(data, domain=self.domain)
        return list_candidates(self.models, located, folds.smallest_training_set)

    def _blended(self, held_out: HeldOut) -> HeldOut:
        return held_out if self.blend is None else with_blend(held_out, self.blend, shrunk=self.is_default)

    def choose(self, held_out: HeldOut) -> Choice:
        metric, threshold, data = self.metric, self.threshold, held_out.data
        if threshold is None and all(block.proba is not None for block in held_out.blocks):
            if metric is not None and get_metric(metric, data).name.startswith("cost:"):
                threshold = metric  # at 0.5, the costs would choose a model and then be ignored
            elif data.kind.default_threshold:
                metric = metric or default_metric(data)
                threshold = data.kind.default_threshold
        # Where nothing is learned from scores, as for presences, they can't settle a close choice either.
        prefer_blend = (self.is_default and self.rule == "best") or not data.kind.learns_blend
        return choose(held_out, metric, rule=self.rule, threshold=threshold, prefer_blend=prefer_blend)

    def cross_validate(self, candidates: Sequence[Candidate], data: Data, folds: Folds) -> HeldOut:
        return HeldOut.run(candidates, data, folds, self._quiet)

    def refit(self, choice: Choice, data: Data, folds: Folds) -> Predictions | None:
        """The chosen candidate's predictions on other rows and folds, at its threshold; None if it fails."""
        candidate = choice.candidate
        if candidate.features and not candidate.terms and set(candidate.features).isdisjoint(data.features):
            return None
        validated = self.cross_validate([candidate.within(data)], data, folds)
        return None if validated.failures else apply_threshold(data, validated.blocks[0], choice.threshold)

    def rescore(self, choice: Choice, data: Data, folds: Folds) -> float:
        """The chosen candidate's score on other rows or folds; NaN where it has none."""
        if (predictions := self.refit(choice, data, folds)) is None:
            return np.nan
        return float(score(choice.metric, data, predictions, per_split=False).score[0])

    def with_progress(self, what: str, total: int) -> Iterator[int]:
        """`range(total)`, reporting progress as it goes."""
        for done in range(total + 1):
            if self.settings.progress is not None:
                self.settings.progress(what, done, total)
            if done < total:
                yield done


def _widened(
    candidates: Sequence[Candidate], data: Data, search: ForwardSearch, settings: RunSettings
) -> HeldOut:
    folds = search.folds

    def run(listed: Sequence[Candidate]) -> HeldOut:
        return HeldOut.run(
            [ForwardCandidate.of(candidate, search) for candidate in listed], data, folds, settings
        )

    held_out = run(candidates)
    if len(held_out.failures) == len(held_out):
        raise InputError(
            f"Every candidate failed, so there is nothing to choose; mend {held_out.candidates[0].name}, "
            f"which stopped with: {held_out.failures[0]}"
        )
    for _ in range(_MOST_WIDENINGS):
        if not (further := further_candidates(held_out, folds.smallest_training_set)):
            break
        held_out = held_out.followed_by(run(further))
    return held_out
