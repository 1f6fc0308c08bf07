"""The sentences that the terminal, the page and reprs share."""

from math import isclose

from foldwise.core.errors import counted
from foldwise.core.printable import plain
from foldwise.core.rounding import figure, share
from foldwise.findings.scores import baseline_wins, loss_to_baseline
from foldwise.findings.wording import the_baseline, title
from foldwise.report import forecasts
from foldwise.report.lookups import (
    by_importance,
    chose_baseline,
    chosen,
    error_rate,
    predictors_tried,
    spread,
    threshold_metrics,
)
from foldwise.report.phrases import capital, joined, sentence
from foldwise.report.simpler import simpler_choice
from foldwise.report.target_words import target_words
from foldwise.results.result import (
    BaselineDict,
    BoundsDict,
    EstimateDict,
    RecordedTestDict,
    Result,
    TestDict,
    UntestedResult,
    target_kind,
)


def with_interval(value: float | None, interval: BoundsDict, uncertainty: float | None) -> str:
    shown = figure(value, uncertainty)
    return shown if interval["low"] is None else f"{shown} ({bounds(interval, uncertainty)})"


def bounds(interval: BoundsDict, uncertainty: float | None) -> str:
    return f"95% interval {figure(interval['low'], uncertainty)} to {figure(interval['high'], uncertainty)}"


def predictors(features: list[str], *, most: int) -> str:
    """The predictors' names, or their number if there are more than `most`."""
    if not 0 < len(features) <= most:
        return counted(len(features), "predictor")
    return joined(features)


def predicted_from(result: Result, features: list[str], *, most: int) -> str:
    """These predictors, after the series' past if it is a forecast."""
    named = predictors(features, most=most)
    return forecasts.inputs(result, named if features else None) if "forecast" in result else named


def subject(result: Result) -> str:
    """What is predicted, and from what."""
    inputs, classes = predicted_from(result, predictors_tried(result), most=6), result["classes"]
    kind = f"{len(classes)} classes" if classes else "regression"
    if len(classes) == 2:
        other = next(label for label in classes if label != result["positive"])
        kind = target_words(result).two_classes.format(positive=str(result["positive"]), other=str(other))
    return f"Predicting {result['target']} from {inputs}; {kind}."


def rows(result: Result) -> str:
    """Where the table's rows went."""
    counts = result["rows"]
    used = f"{counts['used']:,}" + (f" of {counts['read']:,}" if counts["read"] != counts["used"] else "")
    parts = [f"{counts['train']:,} for training and validation"]
    if counts["test"]:
        parts.append(f"{counts['test']:,} sealed for the test")
    if counts["left_out"]:
        parts.append(f"{counts['left_out']:,} left out of both")
    design = f" The test set is {result['test_design']}." if counts["test"] else ""
    return f"{used} rows: {', '.join(parts)}.{design}"


def folds(result: Result) -> str:
    cv = result["cv"]
    never = f"; {counted(cv['never_validated'], 'row')} never validated" if cv["never_validated"] else ""
    return (
        f"{counted(len(result['candidates']), 'candidate')}, by {cv['description'] or cv['scheme']}{never}."
    )


def why_chosen(result: UntestedResult, *, past: bool = False) -> str:
    """A clause, as in "it has the lowest error rate"."""
    selected, metric = result["selected"], title(result["metric"])
    is_, has = ("was", "had") if past else ("is", "has")
    best = {"lower": "lowest", "higher": "highest", "zero": "smallest"}[result["better"]] + f" {metric}"
    match selected["ground"]:
        case "only":
            return f"it {is_} the only candidate with a score"
        case "blend-unbeaten":
            return f"no single model {is_} ahead of it in {metric} by two standard errors"
        case "baseline-unbeaten":
            return f"the blend {is_} no better, and no single model {is_} ahead by two standard errors"
        case "simplest-within":
            return f"it {is_} the simplest candidate within one standard error of the {best}"
    clause = f"it {has} the {best}"
    if selected["ties"]:
        clause = f"it {is_} the simplest of {len(selected['ties']) + 1} candidates tied for the {best}"
    if selected["rule"] == "one-se":
        clause += f", and no simpler one {is_} within one standard error"
    return clause


def choice(result: Result, *, in_full: bool = False) -> str:
    """Why the winner won; follows its name. `in_full` adds how it erred in validation."""
    selected = result["selected"]
    text = f"because {why_chosen(result)}."
    if selected["members"]:
        text += f" It is {members(result)}."
    if selected["threshold"] is not None:
        class_score = target_kind(result).class_score
        text += f" It predicts {str(result['positive'])!r} from a {class_score} of {threshold(result)}."
    errors = [at_threshold(result), mistakes(result)] if in_full else []
    # The other model comes last, so that every "it" before is the winner.
    return " ".join(filter(None, [text, *errors, simpler_choice(result)]))


def members(result: Result) -> str:
    """What a blend is made of, model by model. The methods paragraph has the settings."""
    model_of = {candidate["name"]: candidate["model"] for candidate in result["candidates"]}
    weights: dict[str, float] = {}
    for member in result["selected"]["members"] or ():
        model = model_of[member["name"]]
        weights[model] = weights.get(model, 0) + member["weight"]
    parts = [f"{weights[model]:.0%} {model}" for model in sorted(weights, key=lambda model: -weights[model])]
    return joined(parts)


def mistakes(result: Result) -> str:
    error = error_rate(chosen(result))
    return "" if error is None else f"Its error rate in validation was {_wrong(result, error)}."


def _wrong(result: Result, error: float) -> str:
    return share(error, spread(result, "error"))


def threshold(result: Result) -> str:
    cutoff, tuned_for = result["selected"]["threshold"], result["selected"]["tuned_for"]
    return figure(cutoff) + (f", tuned for {title(tuned_for)}" if tuned_for else "")


def at_threshold(result: Result) -> str:
    """The chosen model's `threshold_metrics` in validation."""
    metrics = chosen(result)["metrics"]
    scores = [
        f"{title(name)} {figure(metrics[name]['score'], spread(result, name))}"
        for name in threshold_metrics(result)
    ]
    return f"There, validation gave {', '.join(scores)}." if scores else ""


def expectation(result: Result) -> str:
    estimate = result["estimate"]
    if estimate["value"] is None:
        return f"No {title(result['metric'])} can be estimated for {result['estimate']['purpose']}."
    value = with_interval(estimate["value"], estimate, spread(result))
    return f"{capital(title(result['metric']))} {value} for {result['estimate']['purpose']}."


def qualifications(result: Result) -> list[str]:
    """What the estimate rests on, and the figures that put it in proportion."""
    estimate, uncertainty = result["estimate"], spread(result)
    lines = [_estimated_by(result), *_no_interval(estimate), *_against_baseline(result)]
    lines += [*forecasts.usefulness(result), *_against_geographic_null(result)]
    already_random = result["cv"]["scheme"] == "knndm" and not result["cv"]["details"].get("clusters")
    if (random := result["random_folds"]) and random["score"] is not None and not already_random:
        lines.append(
            f"Random folds give {figure(random['score'], uncertainty)}, but they ignore the "
            f"{_structure(result)}."
        )
    if error := result["cv"]["sampling_error"]:
        lines.append(f"Other random splits would move the validation score by about {figure(error, error)}.")
    for other in result["intervals"]:
        value = with_interval(other["value"], other, uncertainty)
        lines.append(f"By {other['method']}, which ignores the choice: {value}.")
        lines += _no_interval(other)
    if nested := result["nested"]:
        lines.append(f"Nested validation gives {with_interval(nested['value'], nested, uncertainty)}.")
    if test := result["permutation"]:
        lines.append(
            f"Against {test['permutations']:,} shuffles of the target, p = {figure(test['p_value'])}."
        )
    return lines


def _structure(result: Result) -> str:
    """What the user said makes rows alike, as in "groups and dates"."""
    roles = result["roles"]
    stated = {"groups": roles["groups"], "dates": roles["time"], "places": roles["coords"]}
    return joined([noun for noun, column in stated.items() if column] or ["structure of the rows"])


def _estimated_by(result: Result) -> str:
    method, candidates = result["estimate"]["method"], len(result["candidates"])
    if candidates == 1:
        return f"It comes from a {method}."
    return f"It allows for the luck of picking one of {candidates:,} candidates ({method})."


def _no_interval(interval: EstimateDict | TestDict) -> list[str]:
    withheld = interval["low"] is None and interval["reason"]
    return [sentence(f"No interval is given: {interval['reason']}")] if withheld else []


def _against_baseline(result: Result) -> list[str]:
    baseline = result["baseline"]
    if not baseline:
        return []
    score = figure(baseline["score"], spread(result))
    if chose_baseline(result):
        has_other_rule = baseline["difference"] and baseline["rule"] and "model" not in baseline
        other = f" One that {baseline['rule']} scores {score}." if has_other_rule else ""
        return [f"This is {the_baseline(baseline)}.{other}"]
    outcome = "is clearly better" if baseline["beaten"] else "is not clearly better"
    if baseline["low"] is None or baseline_wins(result):
        outcome = "can't be tested against it" if baseline["low"] is None else "is clearly worse"
    which = [] if "model" in baseline else ["ignores every predictor"]
    rule = " and ".join(filter(None, [*which, baseline["rule"]]))
    if result["test"]:
        outcome += " in validation"
    if gain := gain_over(baseline, result["better"], spread(result)):
        outcome += f", with {gain}"
    return [f"The baseline, which {rule}, scores {score}; the chosen model {outcome}."]


def gain_over(rival: BaselineDict, better: str, uncertainty: float | None) -> str:
    """The chosen model's lead on the same rows, which "clearly" refers to; nothing without an interval."""
    difference, low, high = rival["difference"], rival["low"], rival["high"]
    if difference is None or low is None or high is None:
        return ""
    if better != "higher":
        difference, low, high = -difference, -high, -low
    return f"a gain of {with_interval(difference, {'low': low, 'high': high}, uncertainty)}"


def _against_geographic_null(result: Result) -> list[str]:
    null = result["geographic_null"]
    if not null or null["difference"] is None:
        return []
    own, of_null = (
        figure(value, spread(result, "auc")) for value in (null["score"] + null["difference"], null["score"])
    )
    unclear = "higher, but not clearly so" if null["difference"] > 0 else "no better"
    outcome = "clearly better" if null["beaten"] else unclear
    if gain := gain_over(null, "higher", spread(result, "auc")):
        outcome += f", with {gain}"
    return [
        f"The geographic null, which {null['rule']}, has an AUC of {of_null}; the chosen model's {own} is "
        f"{outcome}."
    ]


def test_score(result: Result, test: TestDict) -> str:
    score = with_interval(test["score"], test, spread(result))
    return f"{capital(title(result['metric']))} {score} on {scored_on(test, 'sealed row')}."


def scored_on(test: RecordedTestDict, noun: str) -> str:
    """What a test was scored on, as in "12 new rows", or "78 forecasts of 12 new rows"."""
    rows = counted(test["rows"], noun)
    return f"{counted(test['forecasts'], 'forecast')} of {rows}" if "forecasts" in test else rows


def test_remarks(result: Result, test: TestDict) -> list[str]:
    return [*score_remarks(result, test), *result["test_caveats"], *_left_out_scores(result)]


def _left_out_scores(result: Result) -> list[str]:
    """A line for each set of rows that no fold or test scored, but that the model of all rows learns from."""
    where = {"later": "after the test period", "beside": "left out beside them"}
    return [
        f"It scores {with_interval(scores['score'], scores, spread(result))} on the "
        f"{scored_on(scores, 'row')} {where[scores['part']]}."
        for scores in (result["further"]["left_out"] if result["further"] else ())
    ]


def score_remarks(result: Result, test: TestDict) -> list[str]:
    """What goes beside a score on labelled rows: the baseline's score, the mistakes and the intervals."""
    lines = _no_interval(test)
    if loss := loss_to_baseline(result, test):
        lines.append(f"On them it {loss}.")
    elif (baseline := test["baseline"]) is not None and not chose_baseline(result):
        lines.append(f"The baseline scores {figure(baseline, spread(result))} on them.")
    if result["metric"] != "error" and (error := test["metrics"].get("error")) is not None:
        lines.append(f"It got {_wrong(result, error)} of them wrong.")
    return [*lines, *_prediction_intervals(test), *test["notes"]]


def _prediction_intervals(test: TestDict) -> list[str]:
    if not (intervals := test["prediction_intervals"]):
        return []
    if intervals["reason"]:
        return [no_prediction_intervals(intervals["reason"])]
    given = counted(_given_intervals(test), "forecast" if "forecasts" in test else "row")
    given += " given one" if intervals["withheld"] else ""
    return [
        f"Its {intervals['level']:.0%} prediction intervals held {intervals['held']:,} of the "
        f"{given} ({intervals['coverage']:.0%}{by_weight(test)}), "
        f"with a median width of {figure(intervals['median_width'])}."
    ]


def by_weight(test: TestDict) -> str:
    """Follows the share of test rows that their intervals held, if an earlier release weighted it."""
    intervals = test["prediction_intervals"]
    assert intervals is not None
    return (
        ""
        if isclose((intervals["held"] or 0) / _given_intervals(test), intervals["coverage"] or 0)
        else " by weight"
    )


def _given_intervals(test: TestDict) -> int:
    assert test["prediction_intervals"] is not None
    return test.get("forecasts", test["rows"]) - test["prediction_intervals"]["withheld"]


def no_prediction_intervals(reason: str) -> str:
    return f"There are no prediction intervals: {reason}."


def insights(result: Result) -> list[str]:
    """The importance and the learning curve, in a line each; the page plots them in full."""
    lines, leading = [], [entry["feature"] for entry in by_importance(result) if entry["value"] > 0][:4]
    if len(leading) > 1:
        lines.append(f"It leans most on {leading[0]}, then {', '.join(leading[1:])}.")
    curve = result["learning_curve"] or []
    if len(curve) > 1:
        most = curve[-1]
        fewer = min(curve[:-1], key=lambda point: abs(point["rows"] - most["rows"] / 2))
        scores = [
            f"{figure(point['validation'], spread(result))} with {point['rows']:,.0f}"
            for point in (fewer, most)
        ]
        lines.append(f"Would more rows help? It scores {scores[0]} training rows, and {scores[1]}.")
    return lines


def sorting_bias(result: Result) -> str:
    """For presence data: how much of a ranking is owed to place alone."""
    bias = result["spatial"]["sorting_bias"] if result["spatial"] else None
    if not bias or bias["null_auc"] is None or result["geographic_null"]:  # the verdict has that
        return ""
    return (
        f"Nearness to a training row of class {str(result['positive'])!r}, with no predictor at all, "
        f"gives an AUC of {figure(bias['null_auc'], spread(result, 'auc'))} on these folds."
    )


def seal_warning(result: Result) -> str | None:
    """A caution, once the test set has been seen by more than the selection at hand."""
    opened = result["opened"]
    if opened > 1:
        return f"The test set has been opened {opened} times, so its score may flatter the choice."
    if opened and not result["test"]:
        return "The test set has been opened once, for another selection."
    return None


def failures(result: Result) -> list[str]:
    """One sentence for each model with candidates that could not be fitted."""
    reasons: dict[str, list[str]] = {}
    for candidate in result["candidates"]:
        if candidate["failure"]:
            reasons.setdefault(candidate["model"], []).append(candidate["failure"])
    return [
        sentence(f"{counted(len(why), 'candidate')} of {model} failed: {why[0]}")
        for model, why in reasons.items()
    ]


def verdict(result: Result) -> str:
    """The result in a few lines of plain text."""
    lines = [
        subject(result),
        f"Chosen: {result['selected']['name']}, {choice(result, in_full=True)}",
        f"Expect: {expectation(result)}",
    ]
    lines += qualifications(result)
    if test := result["test"]:
        lines += [f"Test: {test_score(result, test)}", *test_remarks(result, test)]
    lines += filter(None, [seal_warning(result)])
    lines += [
        f"[{finding['code']}] {finding['message']} {finding['remedy']}" for finding in result["findings"]
    ]
    return "\n".join(map(plain, lines))


def gist(result: Result) -> str:
    """The verdict for someone who reads nothing else."""
    selected, baseline, value = result["selected"], result["baseline"], result["estimate"]["value"]
    loss = loss_to_baseline(result, result["test"])
    words = f"Use {selected['name']}."
    if chose_baseline(result):
        better = "better" if selected["ground"] in ("best", "only") else "clearly better"
        words = f"No model predicts {result['target']} {better} than {the_baseline(baseline)}."
    elif loss:
        words = f"The choice is {selected['name']}, but on the test rows it {loss}."
    elif baseline and baseline["low"] is not None:
        words = f"Use {selected['name']}: it clearly beats the baseline."
        if not baseline["beaten"]:
            outcome = "does clearly worse than" if baseline_wins(result) else "doesn't clearly beat"
            words = f"The choice is {selected['name']}, but it {outcome} the baseline."
    if value is not None and loss:
        words += f" Validation had suggested about {figure(value, spread(result))}."
    elif value is not None:
        words += f" For {result['estimate']['purpose']}, expect its {title(result['metric'])} to be about "
        words += f"{figure(value, spread(result))}."
    if any(finding["code"] == "no-better-than-distance" for finding in result["findings"]):
        words += " It doesn't clearly beat the geographic null."
    if findings := result["findings"]:
        which = "finding" if len(findings) == 1 else counted(len(findings), "finding")
        words += f" Read the {which} below before you rely on this."
    return words
