"""Other figures to hold an estimate against: the baseline, random folds, and the classical intervals."""

from foldwise import splitters
from foldwise.data import Data
from foldwise.errors import InputError, unknown
from foldwise.folds import Folds
from foldwise.inference import Estimate, conservative_z, corrected_t, sampling_error
from foldwise.limits import LISTED_SPLITS
from foldwise.models import Model, list_candidates
from foldwise.predictions import Predictions
from foldwise.selection.choice import Choice, as_chosen
from foldwise.selection.comparison import BaselineComparison, versus_baseline
from foldwise.selection.trial import Trial, headline, winner_on

INTERVALS = ("corrected-t", "conservative-z")


def against_baseline(trial: Trial, choice: Choice) -> BaselineComparison | None:
    """The baseline knows the effort if the winner does: working longer is no skill."""
    if trial.folds.n_splits > LISTED_SPLITS or trial.contest.candidate(choice.winner).mass is not None:
        return None
    offset = trial.candidates[choice.winner].source.offset
    for number, each in enumerate(trial.candidates):
        plain = each.source.estimator == "baseline" and not (each.settings or each.source.transform)
        if plain and each.source.offset == offset and trial.failures[number] is None:
            return versus_baseline(trial.contest, choice, trial.contest.candidate(number), seed=trial.seed)
    baseline = list_candidates({"baseline": Model("baseline", offset=offset)}, trial.data, len(trial.data))
    outcome = trial.again(trial.data, trial.folds, baseline).outcomes[0]
    if outcome.failures:
        return None
    return versus_baseline(trial.contest, choice, outcome.predictions, seed=trial.seed)


def on_random_folds(trial: Trial, choice: Choice) -> dict[str, float] | None:
    """What the winner scores when the roles are ignored."""
    if not trial.data.structured:
        return None
    folds = splitters.random_counterpart(trial.data, trial.seed)
    return {"score": headline(choice.metric, trial.data, winner_on(trial, choice, trial.data, folds))}


def split_error(trial: Trial, choice: Choice) -> float:
    """How far other random splits would move the winner's score; NaN unless the splits are sampled."""
    chosen = as_chosen(trial.contest, choice.winner, choice.threshold)
    return float(sampling_error(choice.metric, trial.data, chosen)[0])


def check_interval(method: str, data: Data) -> None:
    if method not in INTERVALS:
        raise unknown("interval method", method, INTERVALS)
    if method == "conservative-z" and data.structured:
        raise InputError(
            "Conservative z is for independent rows, and these have groups, time or coordinates; "
            "use the default estimate."
        )


def named_interval(trial: Trial, choice: Choice, method: str) -> Estimate:
    check_interval(method, trial.data)
    if method == "corrected-t":
        chosen = as_chosen(trial.contest, choice.winner, choice.threshold)
        return corrected_t(choice.metric, trial.data, trial.folds, chosen)

    def refit(folds: Folds) -> Predictions:
        if (predictions := winner_on(trial, choice, trial.data, folds)) is None:
            raise InputError(
                "Conservative z fits on under half of the rows, where the chosen model fails; "
                "use the default estimate."
            )
        return predictions

    return conservative_z(choice.metric, trial.data, refit, seed=trial.seed)
