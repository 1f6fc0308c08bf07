"""A fit of the chosen candidate on each split: its training scores, importance and coefficients."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from math import ceil, sqrt

import numpy as np

from foldwise import running, splitters
from foldwise.analyses.clusters import Cluster, clusters
from foldwise.analyses.importance import Importance, importance, predict_shuffled
from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds, Layout
from foldwise.core.limits import LISTED_SPLITS
from foldwise.core.predictions import Predictions
from foldwise.core.question import Question
from foldwise.core.streams import Stream
from foldwise.models import Candidate, Equation, FittedCandidate
from foldwise.results.result import CoefficientsDict, TermDict
from foldwise.selection.choice import Choice
from foldwise.selection.fold_fits import MOST_SPLITS, enough_splits, spaced_splits
from foldwise.selection.procedure import Procedure
from foldwise.selection.threshold import apply_threshold

_FEW_SPLITS = 3
_LARGE, _LARGE_IF_QUICK = 5_000, 200_000  # rows
_VERY_LARGE = 10_000  # rows, from which any estimator's fits count as costly
_ROWS_IF_QUICK = 2_000_000  # over all the splits whose training rows are scored
_SHUFFLED_ROWS = 20_000  # predictions that importance may spend, over all splits and predictors
_MOST_SHUFFLES = 5
_KEPT_FITS = 5
_STAND_IN_ROWS = 600  # or an eighth of the table, for a fit that serves several splits


@dataclass(frozen=True, eq=False)
class Inspection:
    on_training: Predictions | None
    importance: list[Importance]
    equations: list[Equation]  # per split; none unless the model is linear
    fits: list[FittedCandidate]  # of a few splits, for the spread of response curves
    clusters: list[Cluster]

    @property
    def weights(self) -> dict[str, float] | None:
        """The predictors' weights in the area of applicability. A cluster counts as one predictor."""
        sizes = Counter(entry.cluster for entry in self.importance if entry.cluster)
        weights = {
            entry.feature: max(entry.value, 0.0) / sqrt(sizes[entry.cluster] if entry.cluster else 1)
            for entry in self.importance
            if not entry.is_role
        }
        return weights if any(weights.values()) else None


def few_folds(procedure: Procedure, choice: Choice) -> Folds:
    """The choice's folds; or the default ones, where they are too many and too small to study one by one."""
    if choice.held_out.folds.n_splits <= MOST_SPLITS:
        return choice.held_out.folds
    return replace(procedure, splitter=splitters.as_splitter(None)).folds(choice.held_out.data)


def most_scored(candidate: Candidate) -> int:
    """The training rows scored per split; more are sampled."""
    return 5_000 if candidate.slow_to_predict else 50_000


def inspect(procedure: Procedure, choice: Choice, final: Candidate, folds: Folds) -> Inspection:
    """The chosen candidate's importances, coefficients and fits to a few folds.

    `final` is the chosen candidate as it is settled on all rows, and `folds` are those of `few_folds`.

    One that chooses its predictors does so again in each split, or their importance would be flattered.
    """
    winner, rng = choice.candidate, Stream.IMPORTANCE.generator(procedure.seed)
    data = choice.held_out.data.with_columns()
    own = folds is choice.held_out.folds
    all_folds = folds
    refitted = spaced_splits(folds, _affordable_splits(choice))
    folds = _only(folds, refitted)
    merged = _merged(all_folds, refitted) if data.structured or not _dealt_at_random(all_folds) else []
    splits = [*refitted, *chain.from_iterable(merged)]
    most = max(100, _SHUFFLED_ROWS // (len(refitted) * max(1, len(final.features))))
    most = ceil(most * len(refitted) / len(splits))
    samples = {split: _sample(data, all_folds.validation(split), most, rng) for split in splits}
    shuffled = Layout.of(samples.values(), None if merged else folds.layout.repeat)
    shuffles = min(max(1, _SHUFFLED_ROWS // max(1, len(shuffled.rows) * len(final.features))), _MOST_SHUFFLES)
    scored, on_training, on_shuffled, equations, fits = [], [], [], [], []
    kept = np.linspace(0, folds.n_splits - 1, _KEPT_FITS).round()
    for split in procedure.with_progress("inspecting the choice", folds.n_splits):
        rows = data.take(train := folds.train(split))
        earlier = choice.held_out.fold_fits.on(refitted[split]) if own else None
        fitted = running.fit(winner, rows, procedure.settings, earlier)
        equations.append(fitted.equation(rows))
        if split in kept:
            fits.append(fitted if final is winner else running.fit(final, rows, procedure.settings))
        if not split:
            together = clusters(final.features, rows, equations[0])
        if own:
            scored.append(_sample(data, train, most_scored(winner), rng))
            on_training.append(running.predict(fitted, data.take(scored[-1])))
        held_out = shuffled.rows[shuffled.span(split)]
        on_shuffled.append(predict_shuffled(fitted, data, train, held_out, together, shuffles, rng))
    for part in merged:
        for fitted, train, served in _stand_ins(procedure, winner, data, all_folds, part, rng):
            held_out = np.concatenate([samples[split] for split in served])
            on_shuffled.append(predict_shuffled(fitted, data, train, held_out, together, shuffles, rng))
    training: Predictions | None
    if own:
        joined = Predictions.join(on_training, Layout.of(scored, folds.layout.repeat))
        training = apply_threshold(data, joined, choice.threshold)
    else:
        training = _on_some_training_sets(procedure, choice, rng)
    ranked = importance(choice, Predictions.join(on_shuffled, shuffled), together, shuffles)
    return Inspection(
        training, ranked, [equation for equation in equations if equation is not None], fits, together
    )


def coefficients(final: Equation, over_splits: list[Equation], data: Data) -> CoefficientsDict:
    """The final model's equation, with each term's sd over the splits."""
    outcomes = data.classes if final.values.shape[1] > 1 else (None,)
    # scikit-learn's one equation is for the second class.
    sign = -1 if len(data.classes) == 2 and data.positive == 0 else 1
    seen: dict[str, list[Floats]] = {term: [] for term in final.terms}
    for refitted in over_splits:
        if refitted.values.shape[1] == len(outcomes):
            for term, line in zip(refitted.terms, refitted.values, strict=True):
                seen.get(term, []).append(line)
    sd = {term: np.std(lines, axis=0, ddof=1) for term, lines in seen.items() if len(lines) > 1}
    terms = [
        TermDict(outcome=outcome, term=term, value=sign * line[at], sd=sd[term][at] if term in sd else None)
        for at, outcome in enumerate(outcomes)
        for term, line in zip(final.terms, final.values, strict=True)
    ]
    return {"link": final.link, "terms": terms}


def _sample(data: Data, rows: Ints, most: int, rng: np.random.Generator) -> Ints:
    """A sample of at most `most` rows. Where only some are observations, those get up to half of it."""
    if len(rows) <= most:
        return rows
    if data.kind.all_observed:
        return np.sort(rng.choice(rows, most, replace=False))
    sides = (rows[data.observed[rows] == side] for side in (True, False))
    return np.sort(np.concatenate([rng.permutation(side)[: most // 2] for side in sides]))


def _on_some_training_sets(
    procedure: Procedure, choice: Choice, rng: np.random.Generator
) -> Predictions | None:
    """Training-set predictions from evenly spaced splits: as many as the engine makes cheap."""
    data, folds = choice.held_out.data, choice.held_out.folds
    if folds.n_splits > LISTED_SPLITS:
        return None
    cheap = _ROWS_IF_QUICK // len(data) if choice.is_quick and not data.levels else 0
    folds = _only(folds, spaced_splits(folds, max(cheap, _affordable_splits(choice))))
    most = most_scored(choice.candidate)
    layout = Layout.of(_sample(data, train, most, rng) for train, _ in folds)
    return procedure.refit(choice, data, folds.with_splits(layout, folds.train))


def _affordable_splits(choice: Choice) -> int:
    """How many splits to inspect. On a large table, each has rows enough to stand for the others."""
    n_rows, folds = len(choice.held_out.data), choice.held_out.folds
    if not choice.is_quick and (choice.candidate.source.built_in or n_rows > _VERY_LARGE):
        return enough_splits(choice.held_out.data, folds)
    large = _LARGE_IF_QUICK if choice.is_quick else _LARGE
    return _FEW_SPLITS if n_rows > large else MOST_SPLITS


def _only(folds: Folds, splits: list[int]) -> Folds:
    if len(splits) == folds.n_splits:
        return folds
    training = [folds.train(split) for split in splits]
    return folds.with_splits(Layout.of(map(folds.validation, splits)), training.__getitem__)


def _dealt_at_random(folds: Folds) -> bool:
    """Whether any one fold is a fair sample of all the rows."""
    return folds.question in (Question(), Question(groups="same"))


def _merged(folds: Folds, refitted: list[int]) -> list[list[int]]:
    """The splits of the first repeat that get no refit, in one or two parts that can each share a fit."""
    repeat = folds.layout.repeat
    first = np.flatnonzero(repeat == repeat[0]).tolist()
    others = [split for split in first if split not in refitted]
    if len(others) <= len(first) / 2:
        parts = [others]
    elif folds.complementary:
        parts = [others[::2], others[1::2]]
    else:  # where training sets grow, neighbours have the most rows in common
        parts = [others[: len(others) // 2], others[len(others) // 2 :]]
    return [part for part in parts if part]


def _stand_ins(
    procedure: Procedure,
    winner: Candidate,
    data: Data,
    folds: Folds,
    part: list[int],
    rng: np.random.Generator,
) -> list[tuple[FittedCandidate, Ints, list[int]]]:
    """Fits for some splits, each with its rows and the splits that it serves.

    One fit, to a sample of the rows that all of them train on, serves them all if those rows will do.
    """
    shared = np.flatnonzero(np.bincount(np.concatenate([folds.train(split) for split in part])) == len(part))
    train = _sample(data, shared, max(_STAND_IN_ROWS, len(data) // 8), rng)
    if data.classes:
        train = np.union1d(train, shared[np.unique(data.y[shared], return_index=True)[1]])
    if len(train) and (not data.classes or len(np.unique(data.y[train])) > 1):
        with suppress(InputError):
            fitted = running.fit(winner, data.take(train), procedure.settings)
            if winner.slow_to_predict:  # too few rows for its neighbours show only now
                running.predict(fitted, data.take(train[:1]))
            return [(fitted, train, part)]
    return [
        (running.fit(winner, data.take(folds.train(split)), procedure.settings), folds.train(split), [split])
        for split in part
    ]
