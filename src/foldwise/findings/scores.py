"""Checks that read only the result's scores."""

from collections.abc import Iterator
from math import ceil, isclose
from typing import Any

from foldwise.core.rounding import figure, telling_apart
from foldwise.findings.finding import Finding, ValidatedModel
from foldwise.findings.wording import margin, the_baseline, title
from foldwise.inference import half_width
from foldwise.inference.agreement import expected_for, versus_estimate
from foldwise.results.result import CandidateDict, NamedCandidateDict, Result, TestDict, UntestedResult
from foldwise.tables.roles.combined_groups import SEPARATOR


def baseline_wins(result: UntestedResult) -> bool:
    """Whether the whole interval of the difference is on the baseline's side."""
    baseline = result["baseline"]
    if not baseline or baseline["low"] is None or baseline["high"] is None:
        return False
    return baseline["high"] < 0 if result["better"] == "higher" else baseline["low"] > 0


def _way_to_give_groups(model: ValidatedModel, result: UntestedResult) -> str | None:
    """How the chosen model could know each row's group, if the baseline does and it doesn't."""
    term, selected = model.data.group_term, result["selected"]
    if term is None or term.name in selected["features"]:
        return None
    if "formula" not in result["models"][selected["model"]]:
        return "add groups to its `with` setting"
    if term.column in selected["features"] or set(term.column.split(SEPARATOR)) <= set(selected["features"]):
        return None
    return "add the groups to its formula, as a term or a random effect"


def no_skill(model: ValidatedModel, result: UntestedResult) -> Iterator[Finding]:
    baseline = result["baseline"]
    if not baseline or baseline["beaten"] or (model.is_baseline and len(result["candidates"]) == 1):
        return
    expected = result["estimate"]["value"]
    message = f"No model clearly beat {the_baseline(baseline)}."
    if not model.is_baseline:
        ahead = expected is None or model.metric.loss(expected) < model.metric.loss(baseline["score"])
        if baseline["low"] is None and ahead:
            return  # without an interval there is no telling
        ours, naive = (figure(value, margin(result["estimate"])) for value in (expected, baseline["score"]))
        message = (
            f"The chosen model is {'clearly worse' if baseline_wins(result) else 'not clearly better'} than "
            f"{the_baseline(baseline)}: its expected {model.metric.title} is {ours} against {naive}."
        )
    units = f"{model.folds.unit}s"
    remedy = f"Collect more independent {units}, or look for predictors that say more about the target."
    if "forecast" in result:
        remedy = "A longer record would tell more."
        if not model.is_baseline:
            remedy = f"See the scores by lead: it may still be better at the shortest. {remedy}"
    elif not model.is_baseline and (way := _way_to_give_groups(model, result)):
        remedy = f"The baseline knows each row's group, and this model doesn't; {way}."
    if model.metric.better == "zero" or model.shortfall(baseline["score"]) == 0:
        other = "f1 or tss" if model.data.classes else "rmse or mae"
        if model.data.kind.only_metrics:
            other = model.data.kind.default_metrics[0]
        remedy = (
            f"No model can beat it on {model.metric.title} alone; choose by another metric, such as {other}."
        )
    yield Finding(
        "no-better-than-baseline",
        message,
        remedy,
        {"expected": expected, "baseline": baseline["score"]},
    )


def overfitting(model: ValidatedModel, result: UntestedResult) -> Iterator[Finding]:
    """A gap alone is harmless, and ensembles have one by design. This is a gain that mostly vanishes."""
    chosen, baseline = result["selected"], result["baseline"]
    fitted = result["candidates"][chosen["index"]]["metrics"][model.metric.name]["train_mean"]
    if fitted is None or not baseline or model.metric.better == "zero" or chosen["family"] == "ensemble":
        return
    if "effects" in result and result["effects"]["random"]:
        return  # only the training rows may get their groups' own effects
    train, validation, naive = map(model.shortfall, (fitted, chosen["score"], baseline["score"]))
    if train < validation / 2 and train < naive / 2 and naive - validation < (naive - train) / 4:
        fit, held_out = (figure(value, margin(result["estimate"])) for value in (fitted, chosen["score"]))
        yield Finding(
            "overfitting",
            f"The chosen model's {model.metric.title} is {fit} on rows that it was fitted to but "
            f"{held_out} on validation rows: most of what it learns is noise.",
            "Compare it with simpler or more strongly penalised models, use fewer predictors, or add rows.",
            {"train": fitted, "validation": chosen["score"]},
        )


def grid_edge(model: ValidatedModel, result: UntestedResult) -> Iterator[Finding]:
    """A winner at the end of its grid, with the score still improving on the way there."""
    chosen, baseline = result["selected"], result["baseline"]
    if baseline and baseline["beaten"] is False:
        return
    worthwhile = max((half_width(result["estimate"]) or 0) / 3, 0.01 * abs(chosen["score"]), 1e-9)
    if baseline:  # near a perfect score, any gain is a large share of it
        worthwhile = max(worthwhile, 0.002 * abs(baseline["score"] - chosen["score"]))
    for name, value in chosen["params"].items():
        line = candidates_along(result, name)
        values = [candidate["params"][name] for candidate in line]
        if len(line) < 3 or value not in (values[0], values[-1]):
            continue
        lowest = value == values[0]
        if lowest and (value == 0 or (value == 1 and all(isinstance(tried, int) for tried in values))):
            continue  # nothing lies beyond
        steps = ceil(len(line) / 10)
        inside = line[steps if lowest else -1 - steps]
        assert inside["score"] is not None
        if model.metric.loss(inside["score"]) - model.metric.loss(chosen["score"]) > worthwhile:
            before, after = (
                figure(candidate["score"], margin(result["estimate"])) for candidate in (inside, chosen)
            )
            yield Finding(
                "edge-of-grid",
                f"The chosen {name}, {value:g}, is the {'smallest' if lowest else 'largest'} tried, and "
                f"the {model.metric.title} was still improving: {before} at "
                f"{inside['params'][name]:g}, then {after}.",
                f"Try {'smaller' if lowest else 'larger'} values of {name} as well.",
                {"parameter": name, "value": value, "tried": [values[0], values[-1]]},
            )


def candidates_along(
    result: UntestedResult, setting: str, through: NamedCandidateDict | None = None
) -> list[CandidateDict]:
    """The candidates that differ from one (by default the chosen) only in a numeric setting, rising."""
    through = through or result["selected"]

    def rest(params: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in params.items() if name != setting}

    line = [
        candidate
        for candidate in result["candidates"]
        if candidate["model"] == through["model"]
        and candidate["score"] is not None
        and type(candidate["params"].get(setting)) in (int, float)
        and rest(candidate["params"]) == rest(through["params"])
    ]
    return sorted(line, key=lambda candidate: candidate["params"][setting])


def after_test(result: Result) -> list[Finding]:
    """What the test score puts in doubt."""
    return [*_no_skill_on_test(result), *_test_disagrees(result)]


def loss_to_baseline(result: Result, test: TestDict | None) -> str | None:
    """A clause such as "did worse than the baseline (RMSE 2.5 against 1.0)"; None unless it is so."""
    if not test or test["score"] is None or test["baseline"] is None or not result["selected"]["features"]:
        return None
    ours, naive = scores = test["score"], test["baseline"]
    behind = {"lower": ours - naive, "higher": naive - ours, "zero": abs(ours) - abs(naive)}[result["better"]]
    if behind < 0 and not isclose(ours, naive, abs_tol=1e-12):
        return None
    spread = telling_apart(scores, margin(result["estimate"], test))
    shown = figure(ours, spread), figure(naive, spread)
    outcome = "no better" if shown[0] == shown[1] else "worse"
    return f"did {outcome} than the baseline ({title(result['metric'])} {shown[0]} against {shown[1]})"


def _no_skill_on_test(result: Result) -> Iterator[Finding]:
    test = result["test"]
    loss = loss_to_baseline(result, test)
    if not test or not loss:
        return
    message = f"On the test rows the chosen model {loss}."
    remedy = "Don't rely on it for rows like these until you know how they differ from the training rows."
    low, high, baseline = test["low"], test["high"], test["baseline"]
    assert baseline is not None
    if low is not None and high is not None and low <= baseline <= high:
        message += " The test score's interval includes the baseline's, so this may be chance."
        remedy = "Report both scores, and check the model on more new rows before you rely on it."
    yield Finding("lost-on-test", message, remedy, {"test": test["score"], "baseline": baseline})


def _test_disagrees(result: Result) -> list[Finding]:
    """Whether the test score and the estimate are too far apart for chance: their intervals don't meet."""
    if (test := result["test"]) is None:
        return []
    estimate = expected_for(test, result)
    outcome = versus_estimate(test, estimate, result["better"])
    if outcome not in ("worse", "better"):
        return []
    spread = margin(estimate, test)
    return [
        Finding(
            "test-disagrees",
            f"The test {title(result['metric'])}, {figure(test['score'], spread)}, is "
            f"{outcome} than the estimate, {figure(estimate['value'], spread)}, "
            "by more than chance explains.",
            "Report both, and look for how the test rows differ (a later period, other sites). "
            "Choosing again by this score would spoil the test.",
            {"test": test["score"], "estimate": estimate["value"]},
        )
    ]
