"""Runs candidates on a table: gives each its columns and target, and collects what it predicts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from sklearn import get_config

from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.models import BLEND, Blend, Candidate, FittedCandidate
from foldwise.models.estimators import final_step
from foldwise.running.schedule import run
from foldwise.running.work import Outcome, RunSettings, Work
from foldwise.running.workers import Workers


def cross_validate(
    candidates: Sequence[Candidate], data: Data, folds: Folds, settings: RunSettings
) -> list[Outcome]:
    """Held-out predictions, in one Outcome for each run of candidates that can share a batch."""
    batches = groupby(
        candidates,
        lambda each: (
            each.model,
            id(each.estimator),
            (each.by_name or each.terms) and each.columns,
            each.traits,
        ),
    )
    return [_run_batch(list(batch), data, folds, settings) for _, batch in batches]


def fit(candidate: Candidate, data: Data, settings: RunSettings) -> FittedCandidate:
    """Fit the candidate to the rows, growing a forest's trees on threads."""
    final, cells = final_step(candidate.variant)[1], len(data) * len(candidate.features)
    with Workers.of(settings).growing(type(final), cells):
        return candidate.fit(data, settings.seed)


def _run_blend(blend: Blend, data: Data, folds: Folds, settings: RunSettings) -> Outcome:
    """Run each member of the blend, and combine their predictions with the blend's present weights."""
    members = [_run_batch([each], data, folds, settings) for each in blend.members]
    if failed := next((each for each in members if each.failures), None):
        return replace(failed, engines=(BLEND,))
    found = blend.combine([each.predictions for each in members])
    return Outcome(predictions=found, engines=(BLEND,), declined=(None,), weighted=True)


def _run_batch(batch: list[Candidate], data: Data, folds: Folds, settings: RunSettings) -> Outcome:
    first = batch[0]
    if isinstance(first, Blend):
        return _run_blend(first, data, folds, settings)
    varied = any(each.features != first.features for each in batch)
    y, weights = first.target(data)
    work = Work(
        name=first.model,
        estimator=first.estimator,
        grid=[each.settings for each in batch],
        X=data.X if varied else first.inputs(first.table(data).X, data),
        y=y,
        classes=first.labels(data),
        folds=folds,
        weights=weights,
        columns=[data.positions(each.features) for each in batch] if varied else None,
        roles=first.roles_in(data, first.traits.roles),
        transformed=first.source.transform is not None,
        config=get_config() | {"transform_output": "default", **first.config},
    )
    outcome = run(work, settings)
    first.restore(outcome.predictions, data)
    return outcome
