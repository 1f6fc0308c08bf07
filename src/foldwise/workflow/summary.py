"""Results as strict JSON values: what `--json` prints, a study stores and a report shows."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.folds import Folds
from foldwise.inference import Estimate
from foldwise.metrics import Metric, Scores, score
from foldwise.predictions import Predictions
from foldwise.selection.choice import Choice
from foldwise.selection.comparison import BaselineComparison, Comparison
from foldwise.selection.contest import Contest
from foldwise.selection.threshold import apply_threshold
from foldwise.selection.trial import Trial

Json = dict[str, Any]


def figures(contest: Contest, metric: Metric, thresholds: Floats | None = None) -> Scores:
    """One metric for all candidates, each at its threshold where it has one; NaN for those that failed."""
    headline, per_split, reason = np.full(len(contest), np.nan), np.empty((len(contest), 0)), None
    tuned = np.zeros(len(contest), dtype=bool) if thresholds is None else ~np.isnan(thresholds)
    for among in (tuned, ~tuned):
        for numbers, block in contest.live(among):
            if thresholds is not None and among is tuned and metric.reads == "labels":
                block = apply_threshold(contest.data, block, thresholds[numbers])
            scored = score(metric, contest.data, block)
            headline[numbers], reason = scored.score, scored.reason or reason
            if scored.per_split.shape[1]:
                if not per_split.shape[1]:
                    per_split = np.full((len(contest), scored.per_split.shape[1]), np.nan)
                per_split[numbers] = scored.per_split
    return Scores(headline, per_split, reason)


def candidates(
    trial: Trial,
    metrics: Iterable[Metric],
    headline: Metric,
    *,
    training: Trial | None,
    thresholds: Floats | None = None,
) -> list[Json]:
    columns: dict[str, Json] = {}
    for metric in {each.name: each for each in (*metrics, headline)}.values():
        scored = figures(trial.contest, metric, thresholds)
        fitted = None if training is None else figures(training.contest, metric, thresholds)
        columns[metric.name] = {"score": scored.score, "mean": scored.mean, "sd": scored.sd} | _train_figures(
            fitted
        )
    engines = [name for outcome in trial.outcomes for name in outcome.engines]
    declined = [reason for outcome in trial.outcomes for reason in outcome.declined]
    return [
        {
            "name": candidate.name,
            "model": candidate.model,
            "family": candidate.family,
            "params": candidate.plain_params,
            "engine": engines[line],
            "declined": declined[line],
            "failure": trial.failures[line],
            "score": columns[headline.name]["score"][line],
            "metrics": {name: _line(column, line) for name, column in columns.items()},
        }
        for line, candidate in enumerate(trial.candidates)
    ]


def add_training_figures(
    entry: Json, trial: Trial, metrics: Iterable[Metric], predictions: Predictions
) -> None:
    for metric in metrics:
        entry["metrics"][metric.name] |= _line(_train_figures(score(metric, trial.data, predictions)), 0)


def cv(folds: Folds) -> Json:
    return {
        "scheme": folds.scheme,
        "splits": folds.n_splits,
        "description": folds.description,
        "purpose": folds.purpose,
        "unit": folds.unit,
        "never_validated": len(folds.never_validated),
        "details": folds.details,
    }


def selected(trial: Trial, choice: Choice) -> Json:
    winner = trial.candidates[choice.winner]
    return {
        "name": winner.name,
        "model": winner.model,
        "family": winner.family,
        "params": winner.plain_params,
        "features": winner.features,
        "score": choice.score,
        "index": choice.winner,
        "rule": choice.rule,
        "reason": choice.reason,
        "ties": [trial.candidates[each].name for each in choice.ties],
        "threshold": choice.threshold,
        "tuned_for": choice.tuned_for and choice.tuned_for.name,
    }


def interval(estimate: Estimate, purpose: str) -> Json:
    return {**estimate.to_dict(), "purpose": purpose}


def baseline(versus: BaselineComparison | None, metric: Metric) -> Json | None:
    """The difference is the chosen model's score minus the baseline's."""
    if versus is None or versus.baseline is None:
        return None
    gain, sign = versus.gain, 1 if metric.better == "higher" else -1
    ends: Sequence[float | None] = (None, None)
    if gain.low is not None and gain.high is not None:
        ends = sorted((sign * gain.low, sign * gain.high))
    difference = None if gain.value is None else sign * gain.value
    return {
        "score": versus.baseline,
        "difference": difference,
        "low": ends[0],
        "high": ends[1],
        "beaten": versus.beats,
    }


def comparison(trial: Trial, choice: Choice, compared: Comparison) -> list[Json]:
    """The best of each model, against the winner."""
    best: dict[str, int] = {trial.candidates[choice.winner].model: choice.winner}
    for line in np.lexsort((trial.contest.simplicity, choice.metric.loss(choice.scores))).tolist():
        if not np.isnan(choice.scores[line]):
            best.setdefault(trial.candidates[line].model, line)
    return [
        {
            "name": trial.candidates[line].name,
            "model": model,
            "difference": compared.differences[line],
            "low": compared.low[line],
            "high": compared.high[line],
            "indistinguishable": line in compared.indistinguishable,
        }
        for model, line in best.items()
    ]


def run_notes(trial: Trial) -> list[str]:
    notes, first = [], 0
    for outcome in trial.outcomes:
        candidate = trial.candidates[first]
        first += len(outcome.predictions)
        if trial.data.weights is not None and not outcome.weighted:
            notes.append(f"{candidate.model} takes no weights, so they apply only to its scores.")
        notes += [
            f"{candidate.model} warned: {warning.message.splitlines()[0]}" for warning in outcome.warnings
        ]
    return notes


def candidate_records(result: Json) -> list[Json]:
    """A row for each candidate, with a column for each metric's headline score."""
    return [
        {name: each[name] for name in ("name", "model", "engine")}
        | {name: metric["score"] for name, metric in each["metrics"].items()}
        for each in result["candidates"]
    ]


def _train_figures(scores: Scores | None) -> Json:
    return {"train_mean": scores and scores.mean, "train_sd": scores and scores.sd}


def _line(column: Json, line: int) -> Json:
    return {name: None if values is None else values[line] for name, values in column.items()}
