"""Runs every candidate on every split: first the engines that cover all splits at once, then the rest."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np

from foldwise.core import limits
from foldwise.core.errors import InputError
from foldwise.engines.protocol import Batch, DeclinedError, Engine, Handback, Problem
from foldwise.models.estimators import weighted_parts
from foldwise.models.estimators.fitting import reason_of
from foldwise.models.estimators.warned import collecting_warnings, diverting_warnings
from foldwise.running import problems
from foldwise.running.checkpoints import Checkpoints
from foldwise.running.collecting import Collector
from foldwise.running.plans import Plan, batch_of, grouped, make_plans
from foldwise.running.proof import proved
from foldwise.running.tasks import Tasks
from foldwise.running.work import ALL_SPLITS, Fits, Outcome, RunSettings, Work
from foldwise.running.workers import Workers

ALWAYS_LISTED = 20_000  # leave-p-out splits; a closed form has no scores per split, and lacks some metrics
_DEFAULTS = RunSettings()


@dataclass(frozen=True, eq=False, kw_only=True)
class _Assignment:
    """The candidates that an engine takes on all splits at once, and those that it declines."""

    engine: Engine
    problem: Problem
    batch: Batch
    plans: list[Plan]  # of the candidates in the batch
    declined: list[Plan]


def run(work: Work, settings: RunSettings = _DEFAULTS) -> Outcome:
    """Held-out predictions of every candidate, each from the fastest engine that gives refitting's answer."""
    return _run(work, settings, on_trust=False)


def _run(work: Work, settings: RunSettings, *, on_trust: bool = True) -> Outcome:
    """Run the work. With `on_trust`, engines need no proof on an unchecked release of scikit-learn."""
    count = len(work.grid)
    folds = work.folds
    limits.CANDIDATES.check(count, subject="The comparison")
    plans, errors = make_plans(work.estimator, work.grid, work.columns, settings.seed, fast=settings.fast)
    plans = plans if on_trust else proved(plans, work, settings, _run)
    finals = {plan.final for plan in plans}
    weighted = work.weights is not None and all(weighted_parts(final.template) for final in finals)
    too_many = folds.leave_out is not None and folds.leave_out > 1 and folds.n_splits > ALWAYS_LISTED
    if too_many and (unlisted := _without_listing(plans, work)):
        return replace(unlisted, weighted=weighted)
    limits.FITS.check(count * folds.n_splits, subject="The comparison")

    collector = Collector(work, settings.progress and partial(settings.progress, work.name))
    for number, error in errors.items():
        collector.add(Fits([number], 0, failure=reason_of(error)))
    with diverting_warnings, closing(Checkpoints(settings.cache, work, plans)) as checkpoints:
        for fits in checkpoints.recall([plan.number for plan in plans]):
            collector.add(fits)
        collector.report()
        left = [plan for plan in plans if plan.array_engine is None]
        owed = set(np.flatnonzero(collector.owed.any(axis=1)).tolist())
        for alike, by_columns in _sharing_a_problem([plan for plan in plans if plan.number in owed], work):
            try:
                assignment = _assign(alike, work, by_columns=by_columns)
            except DeclinedError:  # the engine may yet take each split's preprocessed rows
                left += alike
            else:
                left += assignment.declined + _run_all_splits(assignment, collector, checkpoints)
        if collector.owed.any():
            workers = Workers.of(settings)
            tasks = Tasks(left, collector.owed, folds.n_rows, workers=workers.count)
            with closing(
                workers.perform(tasks, replace(work, estimator=None, grid=(), columns=None))
            ) as results:
                for fits in results:
                    collector.add(fits)
                    checkpoints.record(fits)
                    collector.report()
    return collector.outcome(weighted=weighted)


def _sharing_a_problem(plans: Sequence[Plan], work: Work) -> Iterator[tuple[list[Plan], bool]]:
    """The plans for engines in groups, and whether each group's problem has all of the table's columns."""
    solved = [plan for plan in plans if plan.array_engine]
    for alike in grouped(solved, lambda plan: (id(plan.preprocessing), plan.final.kind)):
        if alike[0].columns is not None and problems.serves_any_columns(work, alike[0]):
            yield alike, True
        else:
            yield from ((group, False) for group in grouped(alike, lambda plan: plan.columns_key))


def _assign(plans: Sequence[Plan], work: Work, *, by_columns: bool, listed: bool = True) -> _Assignment:
    """Offer plans to the engine that they share. With `by_columns`, the problem has every column."""
    engine = plans[0].array_engine
    assert engine is not None
    problem = problems.for_all_splits(work, plans[0], None if by_columns else plans[0].columns, listed=listed)
    offered = batch_of(plans)
    if by_columns:
        offered = replace(offered, columns=[np.asarray(plan.columns) for plan in plans])
    batch, reasons = engine.accept(offered, problem, work.classes)
    return _Assignment(
        engine=engine,
        problem=problem,
        batch=batch,
        plans=[plan for place, plan in enumerate(plans) if place not in reasons],
        declined=[plans[place].refitted(reason) for place, reason in reasons.items()],
    )


def _without_listing(plans: Sequence[Plan], work: Work) -> Outcome | None:
    """Leave-p-out in closed form, if one engine can do that for every candidate."""
    count = len(work.grid)
    reason = None
    alike, by_columns = next(_sharing_a_problem(plans, work), ([], False))
    if len(alike) == count:
        try:
            if work.transformed:
                raise DeclinedError("its predictions are on another scale than they are scored on")
            taken = _assign(alike, work, by_columns=by_columns, listed=False)
            if not taken.declined:
                predictions = taken.engine.leave_p_out(taken.batch, taken.problem)
                return Outcome(
                    predictions=predictions, engines=(taken.engine.name,) * count, declined=(None,) * count
                )
        except DeclinedError as error:
            reason = error
    try:
        _ = work.folds.layout
    except InputError as error:
        if reason is None:
            raise
        raise InputError(f"{error} There is no shortcut for this model, because {reason}.") from None
    return None


def _run_all_splits(assignment: _Assignment, collector: Collector, checkpoints: Checkpoints) -> list[Plan]:
    """Run the engine, and return plans for the fits that it hands back."""
    if not assignment.plans:
        return []
    numbers = [plan.number for plan in assignment.plans]
    out, in_place = collector.room_for(numbers)
    finished = 0

    def advance(splits: int) -> None:
        nonlocal finished
        finished += splits
        if finished < out.layout.n_splits:  # the last is reported once the handbacks are known
            collector.report(finished * len(out))

    with collecting_warnings() as warned:
        handbacks = assignment.engine.run(assignment.batch, assignment.problem, out, advance)
    fits = Fits(numbers, ALL_SPLITS, out, engine=assignment.engine.name, warnings=warned)
    collector.add(fits, in_place=in_place)
    left = []
    for returned in grouped(_with_irregular_splits(handbacks, assignment), attrgetter("candidate")):
        first = returned[0]
        plan = assignment.plans[first.candidate]
        collector.reopen(plan.number, sorted({int(handback.split) for handback in returned}))
        left.append(plan if first.needs_real_scaler else plan.refitted(first.reason))
    unfinished = [plan.number for plan in left]
    checkpoints.record(fits, unfinished)
    for refitted in checkpoints.recall(unfinished):  # the engine has just written over them
        collector.add(refitted)
    collector.report()
    return left


def _with_irregular_splits(handbacks: Sequence[Handback], assignment: _Assignment) -> list[Handback]:
    """The engine's handbacks, and one for each candidate on each split that needs its own preprocessing."""
    irregular = set(assignment.problem.irregular)
    regular = [handback for handback in handbacks if handback.split not in irregular]
    return regular + [
        Handback(candidate, split, "the split has levels or means of its own", needs_real_scaler=True)
        for candidate in range(len(assignment.plans))
        for split in irregular
    ]
