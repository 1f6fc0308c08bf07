"""The intervals that can be asked for by name. Neither allows for the model having been chosen."""

from foldwise.core.data import Data
from foldwise.core.errors import InputError, unknown
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.inference import Estimate, conservative_z, corrected_t
from foldwise.inference.classical import check_independent
from foldwise.selection.choice import Choice
from foldwise.selection.procedure import Procedure

INTERVALS = ("corrected-t", "conservative-z")


def check_interval(method: str, data: Data) -> None:
    if method not in INTERVALS:
        raise unknown("interval method", method, INTERVALS)
    if method == "conservative-z":
        check_independent(data)


def classical_interval(procedure: Procedure, choice: Choice, method: str) -> Estimate:
    data = choice.held_out.data
    check_interval(method, data)
    if method == "corrected-t":
        return corrected_t(choice.metric, data, choice.held_out.folds, choice.predictions)

    def refit(folds: Folds) -> Predictions:
        if (predictions := procedure.refit(choice, data, folds)) is None:
            raise InputError(
                "Conservative z fits on under half of the rows, where the chosen model fails; "
                "use the default estimate."
            )
        return predictions

    return conservative_z(choice.metric, data, refit, seed=procedure.seed)
