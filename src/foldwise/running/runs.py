"""Runs every candidate on every split."""

from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from foldwise import limits
from foldwise.engines import REFIT
from foldwise.errors import InputError
from foldwise.models.estimators import weight_key
from foldwise.models.fitting import Answer, reason_of
from foldwise.models.warned import collecting_warnings, diverting_warnings
from foldwise.predictions import Predictions
from foldwise.running.backlog import Backlog
from foldwise.running.dispatch import Dispatch, dispatch, grouped
from foldwise.running.ledger import Ledger
from foldwise.running.offers import Deal, seeks_neighbours
from foldwise.running.pieces import ALL_SPLITS, Piece
from foldwise.running.plans import make_plans
from foldwise.running.resume import Journal
from foldwise.running.table import Table
from foldwise.running.tasks import FAST, Unit
from foldwise.running.work import Outcome, RunSettings, Work
from foldwise.running.workers import Workers

ALWAYS_LISTED = 20_000  # leave-p-out splits; a closed form has no scores per split, and lacks some metrics
_DEFAULTS = RunSettings()


def run(work: Work, settings: RunSettings = _DEFAULTS) -> Outcome:
    """Held-out predictions of every candidate, each from the fastest engine that gives refitting's answer."""
    count, folds = len(work.grid), work.folds
    limits.CANDIDATES.check(count, subject="The comparison")
    if folds.leave_out is None:
        limits.FITS.check(count * folds.n_splits, subject="The comparison")
    table = Table.of(work, settings)
    plans, errors = make_plans(work.estimator, work.grid, work.columns)
    finals = {plan.final for plan in plans}
    weighted = work.weights is not None and all(weight_key(final.template) for final in finals)
    shares = dispatch(plans, table, fast=settings.fast)
    if folds.leave_out is not None:
        too_many = folds.leave_out > 1 and folds.n_splits > ALWAYS_LISTED
        if too_many and (unlisted := _without_listing(shares, table, count)):
            return replace(unlisted, weighted=weighted)
        limits.FITS.check(count * folds.n_splits, subject="The comparison")

    ledger = Ledger(count, table, settings.progress and partial(settings.progress, work.name))
    for number, error in errors.items():
        ledger.add(Piece(candidates=[number], split=0, failure=reason_of(error)))
    with diverting_warnings, closing(Journal(settings.cache, table, plans, shares.offered)) as journal:
        for piece in journal.recall([plan.number for plan in plans]):
            ledger.add(piece)
        ledger.tell()
        units = list(shares.units)
        for deal in shares.deals:
            units += _run_deal(deal, ledger, journal)
        if ledger.owed.any():
            workers = Workers.of(settings)
            tasks = Backlog(units, ledger.owed, workers=workers.count)
            with closing(workers.perform(tasks, table)) as pieces:
                for piece in pieces:
                    ledger.add(piece)
                    journal.record(piece)
                    ledger.tell()
    return ledger.outcome(weighted=weighted)


def _without_listing(shares: Dispatch, table: Table, count: int) -> Outcome | None:
    """Leave-p-out in closed form, if one engine can do that for every candidate."""
    deal = shares.deals[0] if shares.deals and len(shares.deals[0].plans) == count else None
    reason = next(iter(shares.obstacles), None)
    if deal is not None and hasattr(deal.engine, "leave_p_out"):
        found = deal.engine.leave_p_out(deal.batch, deal.problem)
        if isinstance(found, Predictions):
            return Outcome(predictions=found, engines=(deal.engine.name,) * count, declined=(None,) * count)
        reason = found
    try:
        _ = table.folds.layout
    except InputError as error:
        if reason is None:
            raise
        raise InputError(f"{error} There is no shortcut for this model, because {reason}.") from None
    return None


def _run_deal(deal: Deal, ledger: Ledger, journal: Journal) -> list[Unit]:
    """Run an engine on all splits, and return the units for the fits that it hands back."""
    owed = ledger.owed[deal.numbers].any(axis=1)
    if not owed.any():
        return []
    if not owed.all():
        places = np.flatnonzero(owed)
        deal = replace(
            deal, plans=[deal.plans[i] for i in places], settings=[deal.settings[i] for i in places]
        )
    out, in_place = ledger.room_for(deal.numbers)
    finished = 0

    def advance(splits: int) -> None:
        nonlocal finished
        finished += splits
        if finished < out.layout.n_splits:  # the last is told once the handbacks are known
            ledger.tell(finished * len(deal.plans))

    with collecting_warnings() as warned:
        handbacks = deal.engine.run(deal.batch, deal.problem, out, advance)
    answer = Answer(out.predicted, out.proba)
    piece = Piece(
        candidates=deal.numbers, split=ALL_SPLITS, answer=answer, engine=deal.engine.name, warnings=warned
    )
    ledger.add(piece, in_place=in_place)
    units = []
    for own in grouped(handbacks, lambda each: each.candidate):
        plan = deal.plans[own[0].candidate]
        ledger.reopen(plan.number, sorted({int(each.split) for each in own}))
        units.append(Unit(REFIT, [plan], own[0].reason))
    unfinished = [unit.plans[0].number for unit in units]
    journal.record(piece, unfinished)
    for refitted in journal.recall(unfinished):  # the engine has just written over them
        ledger.add(refitted)
    ledger.tell()
    if units and deal.problem.scaling is not None and seeks_neighbours(deal.plans[0]):
        # Ties that hang on the scaler's last bits need only the real scaler, not a search for each K.
        plans = sorted((unit.plans[0] for unit in units), key=lambda plan: plan.number)
        return [Unit(FAST, alike) for alike in grouped(plans, lambda plan: plan.columns_key)]
    return units
