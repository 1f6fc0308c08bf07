"""A candidate that chooses its predictors whenever it is fitted, so that any score of it is of the search."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby
from typing import Self

from foldwise import running
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds, Layout
from foldwise.core.limits import FITS
from foldwise.core.predictions import Predictions
from foldwise.models import Candidate, FittedCandidate
from foldwise.running.searching import SearchingCandidate
from foldwise.selection.forward.search import ForwardSearch, SearchPath
from foldwise.selection.forward.trials import Features, lines_of, on_features, stacked

FORWARD = "forward"  # in place of an engine's name


@dataclass(frozen=True, eq=False)
class ForwardCandidate(SearchingCandidate):
    """A candidate that selects forward. Its `features` are those that it chooses from."""

    search: ForwardSearch

    @classmethod
    def of(cls, candidate: Candidate, search: ForwardSearch) -> Candidate:
        """The candidate as it is, unless its model has select=forward."""
        if candidate.source.select is None:
            return candidate
        return cls(
            **{field.name: getattr(candidate, field.name) for field in fields(Candidate)}, search=search
        )

    def path(self, data: Data, *, at_least: int = 0) -> SearchPath:
        return self.search.paths([self], data, at_least=at_least)[0]

    def settled(self, data: Data) -> Candidate:
        if not (path := self.path(data)).kept:
            raise InputError(
                f"{self.name} can't choose predictors in these rows; it stopped with: {path.failure}"
            )
        settled = on_features([(self, [path.kept])], data)[0]
        return replace(
            settled,
            params={key: value for key, value in self.params.items() if key != "features"},
            source=settled.source.limited_to(path.kept),
        )

    def fit(self, data: Data, seed: int | None) -> FittedCandidate:
        return self.settled(data).fit(data, seed)

    def within(self, data: Data) -> Candidate:
        return self.of(super().within(data), self.search)

    def cross_validate(
        self, batch: Sequence[Self], data: Data, folds: Folds, progress: running.Progress | None
    ) -> running.Outcome:
        FITS.check(len(batch) * len(self.features) * folds.n_splits, subject="Each step of forward selection")
        by_split: list[list[Predictions | None]] = []
        failures: dict[int, str] = {}
        outcomes: list[running.Outcome] = []
        for split in range(folds.n_splits):
            if progress is not None:
                progress(self.model, split, folds.n_splits)
            paths = _paths(batch, data.take(folds.train(split)))
            for at, path in enumerate(paths):
                if not path.kept:
                    failures.setdefault(at, str(path.failure))
            points = [
                (candidate, [path.kept or candidate.features[:1]])
                for candidate, path in zip(batch, paths, strict=True)
            ]
            on_split = self.predict_split(points, data, folds, split)
            lines, failed = lines_of(on_split)
            by_split.append(lines)
            failures = failed | failures
            outcomes += on_split
        if progress is not None:
            progress(self.model, folds.n_splits, folds.n_splits)
        joined = [
            None if at in failures else Predictions.join(list(filter(None, parts)), folds.layout)
            for at, parts in enumerate(zip(*by_split, strict=True))
        ]
        return running.Outcome(
            predictions=stacked(joined, folds.layout),
            engines=(FORWARD,) * len(batch),
            declined=(None,) * len(batch),
            failures=failures,
            weighted=all(outcome.weighted for outcome in outcomes),
            warnings=tuple(
                {notice.message: notice for done in outcomes for notice in done.warnings}.values()
            ),
        )

    def predict_split(
        self, points: Sequence[tuple[Candidate, Sequence[Features]]], data: Data, folds: Folds, split: int
    ) -> list[running.Outcome]:
        """One split's held-out predictions, by its model's candidates on these sets of predictors."""
        alone = folds.with_splits(Layout.of([folds.validation(split)]), [folds.train(split)].__getitem__)
        return running.cross_validate(on_features(points, data), data, alone, self.search.settings)


def _paths(batch: Sequence[ForwardCandidate], training: Data) -> list[SearchPath]:
    """Each candidate's search path. Where rows are too few to be split again, that is its failure."""
    paths = []
    for _, grouped in groupby(batch, lambda candidate: candidate.features):
        alike = list(grouped)
        try:
            paths += alike[0].search.paths(alike, training)
        except InputError as error:
            failure = f"a training set can't be split again to choose in. {error}"
            paths += [SearchPath(failure=failure) for _ in alike]
    return paths
