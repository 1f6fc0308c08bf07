"""Runs candidates on a table: gives each its columns and target, and collects what it predicts."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import TypeVar, cast

from sklearn import get_config

from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.engines import engine_for
from foldwise.models import BLEND, Blend, Candidate, FittedCandidate
from foldwise.models.estimators import final_step
from foldwise.running.ordered_progress import OrderedProgress
from foldwise.running.schedule import run
from foldwise.running.searching import SearchingCandidate
from foldwise.running.shared_cores import side_by_side
from foldwise.running.threads import one_blas_thread
from foldwise.running.work import Outcome, RunSettings, SplitFit, Work
from foldwise.running.workers import Workers

T = TypeVar("T")
_MOST_CELLS_SIDE_BY_SIDE = 2_000_000  # above this, one job at a time keeps the cores busy, in less memory


def cross_validate(
    candidates: Sequence[Candidate],
    data: Data,
    folds: Folds,
    settings: RunSettings,
    kept_splits: Collection[int] = (),
) -> list[Outcome]:
    """Held-out predictions, in one Outcome for each run of candidates that can share a batch.

    The real fits of the `kept_splits` come with them, where they are made in this process.
    """
    batches = [list(batch) for _, batch in groupby(candidates, _batch_key)]
    workers = Workers.of(settings)
    progress = OrderedProgress(settings.progress, len(batches))
    for batch in batches:  # two threads that import one package can deadlock
        engine_for(type(final_step(batch[0].variant)[1]))

    def run_batch(position: int) -> Outcome:
        own = replace(settings, progress=progress.of(position))
        if workers.on_threads:  # other threads don't see joblib's configuration
            own = replace(own, n_jobs=workers.count)
        outcome = _run_batch(batches[position], data, folds, own, kept_splits if workers.on_threads else ())
        progress.finish(position)
        return outcome

    return run_all([partial(run_batch, position) for position in range(len(batches))], data, settings)


def run_all(jobs: Sequence[Callable[[], T]], data: Data, settings: RunSettings) -> list[T]:
    """The results of independent jobs on these rows: side by side, if the settings and memory allow."""
    workers = Workers.of(settings)
    if not workers.on_threads or data.X.size > _MOST_CELLS_SIDE_BY_SIDE:
        return [job() for job in jobs]
    with one_blas_thread:  # with one core too, since the number of threads changes how sums are rounded
        return side_by_side(jobs, workers.count)


def _batch_key(candidate: Candidate) -> Hashable:
    columns = (candidate.by_name or candidate.terms) and candidate.columns
    return candidate.model, id(candidate.estimator), columns, candidate.traits


def fit(
    candidate: Candidate,
    data: Data,
    settings: RunSettings,
    earlier: Mapping[Candidate, SplitFit] | None = None,
) -> FittedCandidate:
    """Fit the candidate to the rows, unless it is among the `earlier` fits to just these rows.

    A blend's members, and a forest's trees, are fitted on threads.
    """
    if isinstance(candidate, Blend):
        members = [partial(fit, member, data, settings, earlier) for member in candidate.members]
        return candidate.of_fits(run_all(members, data, settings), data)
    # An equation is read from the steps as the candidate nests them.
    kept = earlier.get(candidate) if earlier and not candidate.has_equation else None
    if kept is not None and (estimator := kept.pipeline()) is not None:
        return candidate.as_fitted(estimator, data)
    final, cells = final_step(candidate.variant)[1], len(data) * len(candidate.features)
    with Workers.of(settings).growing(type(final), cells):
        return candidate.fit(data, settings.seed)


def _run_blend(blend: Blend, data: Data, folds: Folds, settings: RunSettings) -> Outcome:
    """Run each member of the blend, and combine their predictions with the blend's present weights."""
    jobs = [partial(_run_batch, [member], data, folds, settings) for member in blend.members]
    members = run_all(jobs, data, settings)
    if failed := next((member for member in members if member.failures), None):
        return replace(failed, engines=(BLEND,))
    blended = blend.combine([member.predictions for member in members], data)
    return Outcome(predictions=blended, engines=(BLEND,), declined=(None,), weighted=True)


def _run_batch(
    batch: list[Candidate], data: Data, folds: Folds, settings: RunSettings, kept_splits: Collection[int] = ()
) -> Outcome:
    first = batch[0]
    if isinstance(first, Blend):
        return _run_blend(first, data, folds, settings)
    if isinstance(first, SearchingCandidate):
        return first.cross_validate(cast(list[SearchingCandidate], batch), data, folds, settings.progress)
    varied = any(candidate.features != first.features for candidate in batch)
    y, weights = first.target(data)
    # The default list's settings are foldwise's own, and checking them is much of a small fit's time.
    unchecked = {"skip_parameter_validation": True} if settings.on_threads else {}
    work = Work(
        name=first.model,
        estimator=first.estimator,
        grid=[candidate.settings for candidate in batch],
        X=data.X if varied else first.inputs(first.table(data).X, data),
        y=y,
        classes=first.labels(data),
        folds=folds,
        weights=weights,
        columns=[data.positions(candidate.features) for candidate in batch] if varied else None,
        roles=first.roles_to_fit(data),
        transformed=first.source.transform is not None,
        kept_splits=kept_splits,
        config=get_config() | {"transform_output": "default", **first.config} | unchecked,
    )
    outcome = run(work, settings)
    first.restore(outcome.predictions, data)
    return outcome
