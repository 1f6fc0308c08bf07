"""The sentences on a model's scores for new labelled rows."""

from foldwise.core.rounding import figure
from foldwise.findings.wording import title
from foldwise.inference.agreement import expected_for
from foldwise.report import lookups, phrases, text
from foldwise.results.result import RecordedTestDict, Result, TestDict

_ENOUGH_HELD = 0.8  # of the test values, by 90% intervals


def verdict(result: Result, scores: TestDict, learned_from: str) -> list[str]:
    """What `foldwise score` prints."""
    estimate, uncertainty = expected_for(scores, result), lookups.spread(result)
    expected = text.with_interval(estimate["value"], estimate, uncertainty)
    score = text.with_interval(scores["score"], scores, uncertainty)
    outcome = {
        True: "The estimate holds: these rows are not clearly worse.",
        False: "The estimate doesn't hold: these rows are worse by more than chance explains.",
        None: "These rows can't show whether it holds.",
    }[scores["holds"]]
    return [
        f"{result['selected']['name']}, fitted to {learned_from}.",
        f"{phrases.capital(title(result['metric']))} {score} on {text.scored_on(scores, 'new row')}.",
        *text.score_remarks(result, scores),
        *_bias(result, scores),
        f"The study's estimate{_at_leads(scores)} was {expected}. {outcome}",
    ]


def _at_leads(scores: RecordedTestDict) -> str:
    return " at these leads" if "at_these_leads" in scores else ""


def _bias(result: Result, scores: RecordedTestDict) -> list[str]:
    if (bias := scores["bias"]) is None:
        return []
    way = "low" if bias > 0 else "high"
    if result["classes"]:
        positive = str(result["positive"])
        return [f"On average its probability of {positive!r} was {figure(abs(bias), 0.01)} too {way}."]
    return [f"On average its predictions were {figure(abs(bias))} too {way}."]


def _shortfall_of_intervals(result: Result) -> str | None:
    """For a forecast whose intervals fell short on the test: how many values they held there."""
    intervals = result["test"]["prediction_intervals"] if result["test"] and "forecast" in result else None
    if not intervals or intervals["coverage"] is None or intervals["coverage"] >= _ENOUGH_HELD:
        return None
    return (
        f"In the test, the {intervals['level']:.0%} intervals held only {intervals['coverage']:.0%} of the "
        "values, so these may be too narrow too."
    )


def doubts_about_estimate(result: Result) -> list[str]:
    """Warnings for a prediction: where the tested model did clearly worse than it had promised."""
    scored: list[tuple[str, RecordedTestDict]] = []
    if result["test"] and result["test"]["holds"] is False:
        scored.append(("the test rows", result["test"]))
    for part in result["further"]["left_out"] if result["further"] else ():
        if part["holds"] is False:
            scored.append(("the newest rows" if part["part"] == "later" else "the rows left out", part))
    uncertainty = lookups.spread(result)
    doubts = []
    for rows, scores in scored:
        expected = figure(expected_for(scores, result)["value"], uncertainty)
        words = (
            f"Don't rely on the estimate of {expected}{_at_leads(scores)}: on {rows} "
            f"the tested model's {title(result['metric'])} was {figure(scores['score'], uncertainty)}"
        )
        if (intervals := scores["prediction_intervals"]) and intervals["coverage"] is not None:
            words += f", and its {intervals['level']:.0%} intervals held {intervals['coverage']:.0%} of them"
        doubts.append(f"{words}.")
    if not doubts and (shortfall := _shortfall_of_intervals(result)):
        doubts.append(shortfall)
    return doubts
