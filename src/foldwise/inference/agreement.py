"""Whether a score on further rows agrees with the estimate."""

from typing import Literal

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.question import LEAD
from foldwise.metrics import Metric
from foldwise.results.result import ExpectedDict, RecordedTestDict, UntestedResult

_LIKE_LEADS = 1.15  # the ratio of mean leads up to which forecasts are about as hard


def at_other_leads(result: UntestedResult, metric: Metric, leads: Ints) -> ExpectedDict | None:
    """The validation score for forecasts at these leads; None if they are much like the validation's own.

    One new step can only be forecast at the first lead, where errors are smaller than over the whole horizon.
    """
    by_lead = next(table["subgroups"] for table in result["scores_by"] if table["column"] == LEAD)
    validated = np.array([int(lead["value"]) for lead in by_lead])
    usual = np.average(validated, weights=[lead["rows"] for lead in by_lead])
    if 1 / _LIKE_LEADS <= leads.mean() / usual <= _LIKE_LEADS:
        return None
    figures = np.array([(lead["score"], lead["low"], lead["high"]) for lead in by_lead], dtype=np.float64)
    means = [
        np.mean(np.interp(leads, validated, column**metric.power)) ** (1 / metric.power)
        for column in figures.T
    ]
    value, low, high = (float(mean) if np.isfinite(mean) else None for mean in means)
    return ExpectedDict(value=value, low=low, high=high)


def expected_for(scored: RecordedTestDict, result: UntestedResult) -> ExpectedDict:
    """What a score is checked against: the estimate, or the validation score at the same leads."""
    return scored.get("at_these_leads") or result["estimate"]


def versus_estimate(
    scored: RecordedTestDict, estimate: ExpectedDict, better: str
) -> Literal["worse", "better", "agrees"] | None:
    """Whether a score is worse than the estimate, better, or agrees with it.

    They agree if their intervals meet. Where one has no interval the other's stands in, and without either
    the answer is None.
    """
    score, expected = scored["score"], estimate["value"]
    if score is None or expected is None:
        return None
    above = score > expected
    ends = (
        (scored["low"] if above else scored["high"], score),
        (estimate["high"] if above else estimate["low"], expected),
    )
    margins = [abs(end - value) for end, value in ends if end is not None]
    if not margins:
        return None
    if abs(score - expected) <= 2 * np.mean(margins) + 1e-9:
        return "agrees"
    is_worse = abs(score) > abs(expected) if better == "zero" else above != (better == "higher")
    return "worse" if is_worse else "better"


def estimate_holds(scored: RecordedTestDict, result: UntestedResult) -> bool | None:
    """False if the score is worse than the result's estimate by more than chance explains."""
    outcome = versus_estimate(scored, expected_for(scored, result), result["better"])
    return None if outcome is None else outcome != "worse"
