"""The sentences that only a forecast has."""

from itertools import groupby

from foldwise.core.question import Question
from foldwise.report.phrases import joined
from foldwise.results.result import Result


def usefulness(result: Result) -> list[str]:
    """How far ahead the chosen model beats both null models, unless it is one of them."""
    if "forecast" not in result or not result["selected"]["features"]:
        return []
    leads, question = result["forecast"]["useful_leads"], Question(**result["question"])
    if leads is None:
        return ["The record is too short to tell how far ahead it is useful."]
    if not leads:
        return ["At no single lead is it clearly better than both persistence and climatology."]
    runs = [[lead for _, lead in run] for _, run in groupby(enumerate(leads), lambda pair: pair[1] - pair[0])]
    spans = [f"{run[0]}" if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs[:-1]]
    last = question.steps_in_words(runs[-1][0], runs[-1][-1])
    further = "" if leads[-1] == question.horizon else ", but no further"
    return [
        f"It is clearly better than both persistence and climatology {joined([*spans, last])} ahead{further}."
    ]


def inputs(result: Result, predictors: str | None) -> str:
    """What the target is predicted from, given the words for any predictors."""
    series = result["forecast"]["series"]
    past = "its own past" if series == 1 else f"the past of {series:,} series"
    return f"{past}, and {predictors}" if predictors else past


def method(result: Result) -> str:
    """The Methods paragraph's sentences on forecasts."""
    if "forecast" not in result:
        return ""
    return (
        "Every forecast used only observations up to its origin, and a model fitted before it (Tashman "
        "2000). Models other than persistence and climatology predicted each lead directly, from lags, "
        "exponentially weighted levels and any season, scaled by each series' usual change."
    )


def sealed_rows_unused(result: Result) -> str | None:
    """The warning for a forecast from a study whose last period is still sealed."""
    if not result["rows"]["test"] or result["opened"]:
        return None
    return (
        "These are not forecasts of the future: the later rows are still sealed. Run `foldwise test`, and "
        "then forecast again."
    )
