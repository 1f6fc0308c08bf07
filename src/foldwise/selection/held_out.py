"""The held-out predictions of every candidate: all that a choice is made from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from foldwise import running
from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.core.notes import Note
from foldwise.core.predictions import Predictions
from foldwise.metrics import Metric, Scores, score
from foldwise.models import Candidate
from foldwise.selection.fold_fits import FoldFits, splits_to_keep
from foldwise.selection.percentiles import held_out_part, with_training_presences
from foldwise.selection.threshold import apply_threshold

_CHUNK = 256  # candidates at a time, which bounds the memory that resampling them takes


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut:
    """Every candidate's held-out predictions.

    A candidate is known by its index, which runs through the blocks.
    """

    data: Data
    folds: Folds
    blocks: Sequence[Predictions]  # one for each batch of candidates
    simplicity: Ints  # per candidate; lower is simpler
    failures: Mapping[int, str] = field(default_factory=dict)  # these are never ranked
    candidates: Sequence[Candidate] = ()
    engines: Sequence[str] = ()
    declined: Sequence[str | None] = ()  # why a faster engine left the candidate to refitting
    notes: Sequence[Note] = ()  # what the estimators warned of, or ignored
    # Where only presences were observed: the blocks, with each split's training presences predicted too.
    with_presences: Sequence[Predictions] = ()
    fold_fits: FoldFits = field(default_factory=FoldFits)

    @classmethod
    def run(
        cls, candidates: Sequence[Candidate], data: Data, folds: Folds, settings: running.RunSettings
    ) -> "HeldOut":
        """Cross-validate the candidates on these folds."""
        ranked = not data.kind.all_observed and folds.leave_out is None
        predicted = with_training_presences(data, folds) if ranked else folds
        outcomes = running.cross_validate(candidates, data, predicted, settings, splits_to_keep(data, folds))
        fold_fits = FoldFits()
        blocks = [outcome.predictions for outcome in outcomes]
        failures: dict[int, str] = {}
        notes = []
        first = 0
        for outcome in outcomes:
            model = candidates[first].model
            failures |= {first + index: reason for index, reason in outcome.failures.items()}
            if not outcome.weighted:
                notes += candidates[first].notes_if_unweighted(data)
            notes += [
                Note("model-warned", model=model, message=warning.message) for warning in outcome.warnings
            ]
            for (index, split), fitted in outcome.fitted.items():
                fold_fits.add(candidates[first + index], split, fitted)
            first += len(outcome.predictions)
        return cls(
            data=data,
            folds=folds,
            blocks=[held_out_part(data, block, folds.layout) for block in blocks] if ranked else blocks,
            with_presences=blocks if ranked else (),
            simplicity=_simplicity(candidates),
            failures=failures,
            candidates=candidates,
            engines=[name for outcome in outcomes for name in outcome.engines],
            declined=[reason for outcome in outcomes for reason in outcome.declined],
            notes=notes,
            fold_fits=fold_fits,
        )

    def __len__(self) -> int:
        return len(self.simplicity)

    def followed_by(self, other: "HeldOut") -> "HeldOut":
        """These candidates and then the other's, which were run on the same rows and folds."""
        candidates = [*self.candidates, *other.candidates]
        return replace(
            self,
            blocks=[*self.blocks, *other.blocks],
            with_presences=[*self.with_presences, *other.with_presences],
            simplicity=_simplicity(candidates),
            failures={**self.failures, **{len(self) + at: why for at, why in other.failures.items()}},
            candidates=candidates,
            engines=[*self.engines, *other.engines],
            declined=[*self.declined, *other.declined],
            notes=[*self.notes, *other.notes],
            fold_fits=self.fold_fits.joined(other.fold_fits),
        )

    def with_only(self, predictions: Predictions) -> "HeldOut":
        """A `HeldOut` on the same rows and folds, with these predictions as its one candidate."""
        return HeldOut(data=self.data, folds=self.folds, blocks=[predictions], simplicity=np.arange(1))

    def chunks(
        self, among: Bools | None = None, thresholds: Floats | None = None
    ) -> Iterator[tuple[Ints, Predictions]]:
        """Indices and predictions of the candidates that didn't fail, each at its threshold if given."""
        wanted = np.ones(len(self), dtype=bool) if among is None else among.copy()
        wanted[list(self.failures)] = False
        first = 0
        for block in self.blocks:
            edges = np.flatnonzero(np.diff(wanted[first : first + len(block)], prepend=False, append=False))
            for start, stop in edges.reshape(-1, 2):
                for part in range(start, stop, _CHUNK):
                    end = min(part + _CHUNK, stop)
                    indices = np.arange(first + part, first + end)
                    cutoffs = None if thresholds is None else thresholds[indices]
                    yield indices, apply_threshold(self.data, block.take(slice(part, end)), cutoffs)
            first += len(block)

    def predictions(self, index: int, threshold: float | None = None) -> Predictions:
        """One candidate's held-out predictions, at the threshold if one is given."""
        for block in self.blocks:
            if index < len(block):
                return apply_threshold(self.data, block.take(slice(index, index + 1)), threshold)
            index -= len(block)
        raise IndexError(index)

    def scores(self, metric: Metric, thresholds: Floats | None = None, *, per_split: bool = True) -> Scores:
        """Each candidate's scores, at its threshold unless that is NaN; NaN for those that failed."""
        headline = np.full(len(self), np.nan)
        by_split = np.empty((len(self), 0))
        reason = None
        chunks = self.chunks()
        if thresholds is not None and metric.reads == "labels":
            chunks = chain(self.chunks(~np.isnan(thresholds), thresholds), self.chunks(np.isnan(thresholds)))
        for indices, chunk in chunks:
            scored = score(metric, self.data, chunk, per_split=per_split)
            headline[indices] = scored.score
            reason = scored.reason or reason
            if scored.per_split.shape[1]:
                if not by_split.shape[1]:
                    by_split = np.full((len(self), scored.per_split.shape[1]), np.nan)
                by_split[indices] = scored.per_split
        return Scores(headline, by_split, reason)


def _simplicity(candidates: Sequence[Candidate]) -> Ints:
    return np.argsort(sorted(range(len(candidates)), key=lambda index: candidates[index].complexity))
