"""The chosen candidate against the baseline, which ignores every predictor."""

from foldwise.core.limits import LISTED_SPLITS
from foldwise.inference import Estimate
from foldwise.models import list_candidates
from foldwise.selection.choice import Choice
from foldwise.selection.comparison import BaselineComparison, versus_baseline
from foldwise.selection.procedure import Procedure


def baseline_index(choice: Choice) -> int | None:
    """The index of the candidate that is the choice's plain baseline, if there is one."""
    for index, candidate in enumerate(choice.held_out.candidates):
        if choice.baseline.is_candidate(candidate):
            return None if index in choice.held_out.failures else index
    return None


def against_baseline(procedure: Procedure, choice: Choice, estimate: Estimate) -> BaselineComparison | None:
    """The baseline is cross-validated now, unless it was a candidate."""
    held_out, index = choice.held_out, baseline_index(choice)
    if held_out.folds.n_splits > LISTED_SPLITS or choice.predictions.mass is not None:
        return None
    if index is None:
        data, model = held_out.data, choice.baseline.as_model()
        held_out = procedure.cross_validate(
            list_candidates({"baseline": model}, data, len(data)), data, held_out.folds
        )
        if held_out.failures:
            return None
    return versus_baseline(choice, held_out.predictions(index or 0), seed=procedure.seed, estimate=estimate)
