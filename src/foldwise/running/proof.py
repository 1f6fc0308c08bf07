"""On an unchecked release of scikit-learn, an engine must match a real fit of each candidate, or decline."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from foldwise.core.folds import Folds
from foldwise.engines import REFIT
from foldwise.models import estimators
from foldwise.models.estimators import release
from foldwise.running.plans import Plan
from foldwise.running.work import Outcome, RunSettings, Work

Run = Callable[[Work, RunSettings], Outcome]
_TOLERANCE = 1e-6  # in probability, or as a share of the predictions' range


def proved(plans: list[Plan], work: Work, settings: RunSettings, run: Run) -> list[Plan]:
    """Refit wherever an engine disagrees with one real fit.

    `run` makes the trial's fits, so it must not ask for this proof in its turn.
    """
    if release.is_checked():
        return plans
    # One fit of another library's estimator, or of our own, serves several whatever scikit-learn does.
    doubted = [
        plan.number
        for plan in plans
        if plan.array_engine or (plan.engine and estimators.library_of(plan.final.kind) == "sklearn")
    ]
    try:
        passed = _passing(doubted, work, replace(settings, cache=None, progress=None), run)
    except Exception:  # whatever has changed, refitting doesn't depend on it
        passed = set()
    failed = set(doubted) - passed
    reason = f"it isn't checked against scikit-learn {release.installed()}, and a trial didn't prove it"
    return [plan.refitted(reason) if plan.number in failed else plan for plan in plans]


def _passing(numbers: Sequence[int], work: Work, settings: RunSettings, run: Run) -> set[int]:
    """The candidates whose engine agrees with a real fit on a trial split.

    The trial holds out every fifth row, since one of the real splits may hold out too few to tell.
    """
    if not numbers:
        return set()
    trial = replace(
        work,
        grid=[work.grid[number] for number in numbers],
        columns=None if work.columns is None else [work.columns[number] for number in numbers],
        folds=Folds.from_labels(np.where(np.arange(work.folds.n_rows) % 5, -1, 0), scheme="trial"),
        proba=True,
    )
    ours = run(trial, settings)
    # A fit that was handed back would agree with itself.
    answered = [
        place
        for place, engine in enumerate(ours.engines)
        if engine != REFIT and not ours.declined[place] and place not in ours.failures
    ]
    if not answered:
        return set()
    real = run(trial, replace(settings, fast=False))
    return {numbers[place] for place in answered if place not in real.failures and _agree(ours, real, place)}


def _agree(ours: Outcome, real: Outcome, place: int) -> bool:
    """Whether the candidate at this place has the same predictions in both outcomes."""
    by_engine = ours.predictions.arrays
    by_refitting = real.predictions.arrays
    return by_engine.keys() == by_refitting.keys() and all(
        np.allclose(
            by_engine[name][place], values[place], rtol=1e-12, atol=_TOLERANCE * np.ptp(values[place])
        )
        for name, values in by_refitting.items()
    )
