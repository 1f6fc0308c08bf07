"""Whether a score on further rows agrees with the estimate."""

from typing import Literal

import numpy as np

from foldwise.results.result import EstimateDict, RecordedTestDict, UntestedResult


def versus_estimate(
    scored: RecordedTestDict, estimate: EstimateDict, better: str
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
    outcome = versus_estimate(scored, result["estimate"], result["better"])
    return None if outcome is None else outcome != "worse"
