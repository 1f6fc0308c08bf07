"""What the scores themselves give away."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np

from foldwise.findings.case import Case, Finding
from foldwise.findings.wording import Result, chose_baseline, figure, half_width, title


def no_skill(case: Case) -> Iterator[Finding]:
    result, baseline = case.result, case.result["baseline"]
    if not baseline or baseline["beaten"] or (chose_baseline(result) and len(result["candidates"]) == 1):
        return
    expected, message = (
        result["estimate"]["value"],
        "No model beat the baseline, which ignores every predictor.",
    )
    if not chose_baseline(result):
        ahead = expected is None or case.metric.loss(expected) < case.metric.loss(baseline["score"])
        if baseline["low"] is None and ahead:
            return  # without an interval there is no telling
        ours, its = (figure(each, half_width(result["estimate"])) for each in (expected, baseline["score"]))
        message = (
            "The chosen model is not clearly better than the baseline, which ignores every predictor: "
            f"its expected {case.metric.title} is {ours} against {its}."
        )
    yield Finding(
        "no-better-than-baseline",
        message,
        f"Collect more independent {case.folds.unit}s, or look for predictors that say more about the "
        "target.",
        {"expected": expected, "baseline": baseline["score"]},
    )


def overfitting(case: Case) -> Iterator[Finding]:
    """A gap alone is harmless, and ensembles have one by design. This is a gain that mostly vanishes."""
    chosen, baseline = case.result["selected"], case.result["baseline"]
    fitted = case.result["candidates"][chosen["index"]]["metrics"][case.metric.name]["train_mean"]
    if fitted is None or not baseline or case.metric.better == "zero" or chosen["family"] == "ensemble":
        return
    train, validation, naive = map(case.shortfall, (fitted, chosen["score"], baseline["score"]))
    if train < validation / 2 and train < naive / 2 and naive - validation < (naive - train) / 4:
        yield Finding(
            "overfitting",
            f"The chosen model's {case.metric.title} is {figure(fitted)} on rows that it was fitted to but "
            f"{figure(chosen['score'])} on validation rows: most of what it learns is noise.",
            "Compare it with simpler or more strongly penalised models, use fewer predictors, or add rows.",
            {"train": fitted, "validation": chosen["score"]},
        )


def grid_edge(case: Case) -> Iterator[Finding]:
    """A winner at the end of its grid, with the score still improving on the way there."""
    chosen, baseline = case.result["selected"], case.result.get("baseline")
    if baseline and baseline["beaten"] is False:
        return
    worthwhile = max((half_width(case.result["estimate"]) or 0) / 3, 0.01 * abs(chosen["score"]), 1e-9)
    if baseline:  # near a perfect score, any gain is a large share of it
        worthwhile = max(worthwhile, 0.002 * abs(baseline["score"] - chosen["score"]))
    for name, value in chosen["params"].items():
        line = along(case.result, name)
        values = [each["params"][name] for each in line]
        if len(line) < 3 or value not in (values[0], values[-1]):
            continue
        lowest = value == values[0]
        if lowest and (value == 0 or (value == 1 and all(isinstance(each, int) for each in values))):
            continue  # nothing lies beyond
        steps = ceil(len(line) / 10)
        inside = line[steps if lowest else -1 - steps]
        if case.metric.loss(inside["score"]) - case.metric.loss(chosen["score"]) > worthwhile:
            yield Finding(
                "edge-of-grid",
                f"The chosen {name}, {value:g}, is the {'smallest' if lowest else 'largest'} tried, and "
                f"the {case.metric.title} was still improving: {figure(inside['score'], worthwhile)} at "
                f"{inside['params'][name]:g}, then {figure(chosen['score'], worthwhile)}.",
                f"Try {'smaller' if lowest else 'larger'} values of {name} as well.",
                {"parameter": name, "value": value, "tried": [values[0], values[-1]]},
            )


def along(result: Result, setting: str, through: Result | None = None) -> list[Result]:
    """The candidates that differ from one (by default the chosen) only in a numeric setting, rising."""
    through = through or result["selected"]

    def rest(params: Result) -> dict[str, Any]:
        return {name: value for name, value in params.items() if name != setting}

    line = [
        each
        for each in result["candidates"]
        if each["model"] == through["model"]
        and each["score"] is not None
        and type(each["params"].get(setting)) in (int, float)
        and rest(each["params"]) == rest(through["params"])
    ]
    return sorted(line, key=lambda each: each["params"][setting])


def after_test(result: Result) -> list[Finding]:
    """Whether the test score and the estimate are too far apart for chance: their intervals don't meet."""
    test, estimate = result.get("test"), result["estimate"]
    if not test or test["score"] is None or estimate["value"] is None:
        return []
    above = test["score"] > estimate["value"]
    ends = (
        (test["low" if above else "high"], test["score"]),
        (estimate["high" if above else "low"], estimate["value"]),
    )
    reaches = [abs(end - value) for end, value in ends if end is not None]
    # Where one has no interval, the other's stands in for it.
    if not reaches or abs(test["score"] - estimate["value"]) <= 2 * np.mean(reaches) + 1e-9:
        return []
    spread, worse = half_width(test) or half_width(estimate), above != (result["better"] == "higher")
    if result["better"] == "zero":
        worse = abs(test["score"]) > abs(estimate["value"])
    return [
        Finding(
            "test-disagrees",
            f"The test {title(result['metric'])}, {figure(test['score'], spread)}, is "
            f"{'worse' if worse else 'better'} than the estimate, {figure(estimate['value'], spread)}, "
            "by more than chance explains.",
            "Report both, and look for how the test rows differ (a later period, other sites). "
            "Choosing again by this score would spoil the test.",
            {"test": test["score"], "estimate": estimate["value"]},
        )
    ]
