"""The sentences that the terminal, the page and reprs share."""

import re
from collections import Counter
from math import isclose

from foldwise.core.errors import counted
from foldwise.core.rounding import figure, share
from foldwise.findings.wording import margin, title
from foldwise.report.target_words import target_words
from foldwise.results.result import (
    BoundsDict,
    CandidateDict,
    EstimateDict,
    ImportanceDict,
    Result,
    TestDict,
    UntestedResult,
    target_kind,
)

# Control codes, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(value: object) -> str:
    """Users' text on one line, with anything that a terminal or a page would act on spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def capital(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def sentence(phrase: str) -> str:
    return capital(phrase).rstrip(".") + "."


def joined(phrases: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def spread(result: Result, metric: str | None = None) -> float | None:
    """The uncertainty that all figures of a metric, by default the selecting one, are rounded to."""
    own = margin(result["estimate"], result["test"]) if metric in (None, result["metric"]) else None
    return own or (0.01 if result["classes"] else None)


def baseline_label(result: Result) -> str | None:
    """What the built-in baseline is called among the models compared; of several, the first."""
    for label in dict.fromkeys(candidate["model"] for candidate in result["candidates"]):
        model = result["models"].get(label)  # an old result knows only the label
        if (model["estimator"] if model else label) == "baseline":
            return label
    return None


def chose_baseline(result: Result) -> bool:
    """Whether the selected model reads no predictor, whatever it was called."""
    return not result["selected"]["features"]


def chosen(result: Result) -> CandidateDict:
    """The selected candidate's entry among the candidates."""
    return result["candidates"][result["selected"]["index"]]


def error_rate(candidate: CandidateDict) -> float | None:
    return candidate["metrics"]["error"]["score"] if "error" in candidate["metrics"] else None


def best_of_each(result: Result) -> list[CandidateDict]:
    """Each model's best candidate, or its chosen one. The best comes first and the failed last."""

    def loss(candidate: CandidateDict) -> float:
        score = candidate["score"]
        if score is None:
            return float("inf")
        return {"zero": abs(score), "higher": -score, "lower": score}[result["better"]]

    compared = {each["name"] for each in result["comparison"]}
    best = {chosen(result)["model"]: chosen(result)}
    for candidate in sorted(
        result["candidates"], key=lambda each: (each["name"] not in compared, loss(each))
    ):
        best.setdefault(candidate["model"], candidate)
    label = baseline_label(result)
    if (rival := result["baseline"]) and label is not None and label in best and not chose_baseline(result):
        plain = best[label]  # the rule that suits the metric stands in for it, as in the verdict
        same = plain["score"] is not None and isclose(plain["score"], rival["score"], rel_tol=1e-6)
        best[label] = (
            plain
            if same
            else {**plain, "score": rival["score"], "metrics": {}, "params": {"rule": rival["rule"]}}
        )
    return sorted(best.values(), key=loss)


def measure(result: Result) -> str:
    """The metric, and which way is good."""
    good = result["better"].replace("zero", "nearer zero")
    return f"{title(result['metric'])} ({good} is better)"


def with_interval(value: float | None, interval: BoundsDict, uncertainty: float | None) -> str:
    shown = figure(value, uncertainty)
    return shown if interval["low"] is None else f"{shown} ({bounds(interval, uncertainty)})"


def bounds(interval: BoundsDict, uncertainty: float | None) -> str:
    return f"95% interval {figure(interval['low'], uncertainty)} to {figure(interval['high'], uncertainty)}"


def predictors(features: list[str], *, most: int) -> str:
    """Their names, or their number if there are more than `most`."""
    if not 0 < len(features) <= most:
        return counted(len(features), "predictor")
    return joined(features)


def subject(result: Result) -> str:
    """What is predicted, and from what."""
    inputs, classes = predictors(result["features"], most=6), result["classes"]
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
            return f"no single model {is_} ahead of it by two standard errors of its {metric}"
        case "simplest-within":
            return f"it {is_} the simplest candidate within one standard error of the {best}"
    clause = f"it {has} the {best}"
    if selected["ties"]:
        clause = f"it {is_} the simplest of {len(selected['ties']) + 1} candidates tied for the {best}"
    if selected["rule"] == "one-se":
        clause += f", and no simpler one {is_} within one standard error"
    return clause


def choice(result: Result) -> str:
    """Why the winner won; follows its name."""
    selected = result["selected"]
    text = f"because {why_chosen(result)}."
    if selected["members"]:
        single = next(each for each in best_of_each(result) if each is not chosen(result))
        own, its = (figure(each["score"], spread(result)) for each in (selected, single))
        text += (
            f" It is {members(result)}. The best single model, {single['name']}, scored {its} to its {own}."
        )
    if selected["threshold"] is not None:
        class_score = target_kind(result).class_score
        text += f" It predicts {str(result['positive'])!r} from a {class_score} of {threshold(result)}."
    return text


def members(result: Result) -> str:
    """What a blend is made of, model by model. The methods paragraph has the settings."""
    model_of, weights = {each["name"]: each["model"] for each in result["candidates"]}, dict[str, float]()
    for each in result["selected"]["members"] or ():
        model = model_of[each["name"]]
        weights[model] = weights.get(model, 0) + each["weight"]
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


def threshold_metrics(result: Result) -> list[str]:
    """What a threshold was tuned for, and the two rates that it trades; nothing without one."""
    selected = result["selected"]
    names = [selected["tuned_for"], "recall", "specificity"] if selected["threshold"] is not None else []
    return [name for name in dict.fromkeys(names) if name and name in chosen(result)["metrics"]]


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
    lines = [f"Method: {estimate['method']}.", *_no_interval(estimate), *_against_baseline(result)]
    lines += _against_geographic_null(result)
    already_random = result["cv"]["scheme"] == "knndm" and not result["cv"]["details"].get("clusters")
    if (random := result["random_folds"]) and random["score"] is not None and not already_random:
        lines.append(
            f"Random folds give {figure(random['score'], uncertainty)}, "
            "which holds only for new rows from among those sampled."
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


def _no_interval(interval: EstimateDict | TestDict) -> list[str]:
    withheld = interval["low"] is None and interval["reason"]
    return [sentence(f"No interval is given: {interval['reason']}")] if withheld else []


def baseline_wins(result: Result) -> bool:
    """Whether the whole interval of the difference is on the baseline's side."""
    baseline = result["baseline"]
    if not baseline or baseline["low"] is None or baseline["high"] is None:
        return False
    return baseline["high"] < 0 if result["better"] == "higher" else baseline["low"] > 0


def _against_baseline(result: Result) -> list[str]:
    baseline = result["baseline"]
    if not baseline:
        return []
    score = figure(baseline["score"], spread(result))
    if chose_baseline(result):
        other = (
            f" One that {baseline['rule']} scores {score}."
            if baseline["difference"] and baseline["rule"]
            else ""
        )
        return [f"This is the baseline, which ignores every predictor.{other}"]
    outcome = "is clearly better" if baseline["beaten"] else "is not clearly better"
    if baseline["low"] is None or baseline_wins(result):
        outcome = "can't be tested against it" if baseline["low"] is None else "is clearly worse"
    rule = f" and {baseline['rule']}" if baseline["rule"] else ""
    return [f"The baseline, which ignores every predictor{rule}, scores {score}; the chosen model {outcome}."]


def _against_geographic_null(result: Result) -> list[str]:
    null = result["geographic_null"]
    if not null or null["difference"] is None:
        return []
    own, its = (
        figure(each, spread(result, "auc")) for each in (null["score"] + null["difference"], null["score"])
    )
    unclear = "higher, but not clearly so" if null["difference"] > 0 else "no better"
    outcome = "clearly better" if null["beaten"] else unclear
    return [
        f"The geographic null, which {null['rule']}, has an AUC of {its}; the chosen model's {own} is "
        f"{outcome}."
    ]


def test_score(result: Result, test: TestDict) -> str:
    score = with_interval(test["score"], test, spread(result))
    return f"{capital(title(result['metric']))} {score} on {counted(test['rows'], 'sealed row')}."


def test_remarks(result: Result, test: TestDict) -> list[str]:
    return [*score_remarks(result, test), *result["test_caveats"], *_left_out_scores(result)]


def _left_out_scores(result: Result) -> list[str]:
    """A line for each set of rows that no fold or test scored, but that the model of all rows learns from."""
    where = {"later": "after the test period", "beside": "left out beside them"}
    return [
        f"It scores {with_interval(scores['score'], scores, spread(result))} on the "
        f"{counted(scores['rows'], 'row')} {where[scores['part']]}."
        for scores in (result["further"]["left_out"] if result["further"] else ())
    ]


def score_remarks(result: Result, test: TestDict) -> list[str]:
    """What goes beside a score on labelled rows: its method, the baseline's score, and the intervals."""
    lines = [f"Method: {test['method']}."] if test["low"] is not None else _no_interval(test)
    if (baseline := test["baseline"]) is not None and not chose_baseline(result):
        lines.append(f"The baseline scores {figure(baseline, spread(result))} on them.")
    if result["metric"] != "error" and (error := test["metrics"].get("error")) is not None:
        lines.append(f"It got {_wrong(result, error)} of them wrong.")
    return [*lines, *_prediction_intervals(test), *test["notes"]]


def _prediction_intervals(test: TestDict) -> list[str]:
    if not (found := test["prediction_intervals"]):
        return []
    if found["reason"]:
        return [no_prediction_intervals(found["reason"])]
    given = counted(test["rows"] - found["withheld"], "row") + (" given one" if found["withheld"] else "")
    return [
        f"Its {found['level']:.0%} prediction intervals held {found['held']:,} of the "
        f"{given} ({found['coverage']:.0%}{by_weight(test)}), "
        f"with a median width of {figure(found['median_width'])}."
    ]


def by_weight(test: TestDict) -> str:
    """Follows the share of test rows that their intervals held, if an earlier release weighted it."""
    found = test["prediction_intervals"]
    assert found is not None
    given = test["rows"] - found["withheld"]
    return "" if isclose((found["held"] or 0) / given, found["coverage"] or 0) else " by weight"


def no_prediction_intervals(reason: str) -> str:
    return f"There are no prediction intervals: {reason}."


def by_importance(result: Result) -> list[ImportanceDict]:
    """The greatest first, with one entry for each cluster, named for its leader."""
    entries = [each for each in result["importance"] or () if each["value"] is not None]
    sizes = Counter(each.get("cluster") for each in entries)
    known: list[ImportanceDict] = [
        {**each, "feature": f"{each['feature']} (+{sizes[each['feature']] - 1:,} alike)"}
        if "cluster" in each
        else each
        for each in entries
        if each.get("cluster", each["feature"]) == each["feature"]
    ]
    return sorted(known, key=lambda each: -each["value"])


def insights(result: Result) -> list[str]:
    """The importance and the learning curve, in a line each; the page plots them in full."""
    lines, leading = [], [each["feature"] for each in by_importance(result) if each["value"] > 0][:4]
    if len(leading) > 1:
        lines.append(f"It leans most on {leading[0]}, then {', '.join(leading[1:])}.")
    curve = result["learning_curve"] or []
    if len(curve) > 1:
        most = curve[-1]
        fewer = min(curve[:-1], key=lambda point: abs(point["rows"] - most["rows"] / 2))
        scores = [
            f"{figure(each['validation'], spread(result))} with {each['rows']:,.0f}" for each in (fewer, most)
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
    why = " ".join(filter(None, [choice(result), at_threshold(result), mistakes(result)]))
    lines = [
        subject(result),
        f"Chosen: {result['selected']['name']}, {why}",
        f"Expect: {expectation(result)}",
    ]
    lines += qualifications(result)
    if test := result["test"]:
        lines += [f"Test: {test_score(result, test)}", *test_remarks(result, test)]
    lines += filter(None, [seal_warning(result)])
    lines += [f"[{each['code']}] {each['message']} {each['remedy']}" for each in result["findings"]]
    return "\n".join(map(plain, lines))


def gist(result: Result) -> str:
    """The verdict for someone who reads nothing else."""
    selected, baseline, value = result["selected"], result["baseline"], result["estimate"]["value"]
    words = f"Use {selected['name']}."
    if chose_baseline(result):
        words = (
            f"No model predicts {result['target']} better than the baseline, which ignores every predictor."
        )
    elif baseline and baseline["low"] is not None:
        words = f"Use {selected['name']}: it clearly beats the baseline."
        if not baseline["beaten"]:
            outcome = "does clearly worse than" if baseline_wins(result) else "doesn't clearly beat"
            words = f"The choice is {selected['name']}, but it {outcome} the baseline."
    if value is not None:
        words += f" For {result['estimate']['purpose']}, expect its {title(result['metric'])} to be about "
        words += f"{figure(value, spread(result))}."
    if any(each["code"] == "no-better-than-distance" for each in result["findings"]):
        words += " It doesn't clearly beat the geographic null."
    if findings := result["findings"]:
        which = "finding" if len(findings) == 1 else counted(len(findings), "finding")
        words += f" Read the {which} below before you rely on this."
    return words


def meaning(result: Result) -> str:
    """What the selecting metric is, for a reader who has not met it."""
    known = {**_MEANINGS, **target_words(result).meanings}.get(result["metric"].partition(":")[0])
    return sentence(f"{measure(result)}: {known}" if known else measure(result))


_MEANINGS = {
    "error": "the share of rows given the wrong class",
    "accuracy": "the share of rows given the right class",
    "balanced_accuracy": "the share of each class that is recognised, averaged over the classes",
    "precision": "the share of predictions of a class that are right",
    "recall": "the share of a class's rows that are found",
    "specificity": "the share of rows outside a class that are recognised as such",
    "f1": "a balance of precision and recall, from 0 to 1",
    "mcc": "the correlation of predicted and observed classes; 0 is chance",
    "kappa": "agreement with the observed classes beyond chance; 0 is chance",
    "tss": "recall plus specificity, minus 1; 0 is chance",
    "auc": "the chance that a row of a class is ranked above one outside it; 0.5 is guessing",
    "boyce": "how steadily presences grow commoner as the suitability rises; 0 is chance, and 1 is perfect",
    "omission": "the share of presences below the suitability that leaves out that share of the "
    "training ones",
    "average_precision": "the precision, averaged over all levels of recall",
    "brier": "the mean squared error of the predicted probabilities; 0 is perfect",
    "log_loss": "how surprised the model is by what was observed; 0 is perfect",
    "mse": "the mean squared error",
    "rmse": "the typical size of an error, in the target's units, with large errors counting for more",
    "mae": "the average size of an error, in the target's units",
    "mbe": "the average of observed minus predicted",
    "r2": "the share of the target's variance that is explained; 1 is perfect",
    "poisson_deviance": "the error of predicted counts, allowing for larger counts varying more",
}
