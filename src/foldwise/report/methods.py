"""The methods paragraph of a paper, and what it takes to repeat the work."""

from typing import Literal

from foldwise.core.errors import counted
from foldwise.core.rounding import figure
from foldwise.findings.scores import loss_to_baseline
from foldwise.findings.wording import title
from foldwise.report import effects, forecasts, forward, lookups, model_words, phrases, text
from foldwise.report.target_words import target_words
from foldwise.results.result import Result, target_kind

_PAPER_OF_SCHEME = {
    "nndm": "Milà et al. 2022",
    **dict.fromkeys(("blocks", "buffered", "clusters"), "Roberts et al. 2017"),
}


def paragraph(result: Result) -> str:
    parts = (
        _data(result),
        _candidates(result),
        forecasts.method(result),
        _selection(result),
        forward.methods_sentences(result),
        effects.methods_sentences(result),
        _estimate(result),
        _test(result),
        _final_fit(result),
        _inspection(result),
    )
    versions = result["versions"]
    boosters = {"lightgbm": "LightGBM", "xgboost": "XGBoost", "gpboost": "GPBoost"}
    libraries = [f"{words} {versions[name]}" for name, words in boosters.items() if name in versions]
    libraries.append(f"scikit-learn {versions['scikit-learn']} (Pedregosa et al. 2011)")
    using = f" with {phrases.joined(libraries)}"
    closing = f"The analysis used foldwise {result['version']}{using}, and random seed {result['seed']}."
    return " ".join(filter(None, (*parts, closing)))


def _data(result: Result) -> str:
    rows, classes = result["rows"], result["classes"]
    inputs = text.predicted_from(result, _columns(result), most=model_words.MOST_PREDICTORS)
    kind = ""
    if classes:
        kind = (
            f" (positive class: {result['positive']})" if len(classes) == 2 else f" ({len(classes)} classes)"
        )
    words = f"We modelled {result['target']}{kind} from {inputs}, using {_observations(result, 'used')}"
    if rows["read"] > rows["used"]:
        words += f" ({rows['read'] - rows['used']:,} more could not be used)"
    if not result["presences"]:
        words += target_words(result).observations_of
    if rasters := result["rasters"]:
        words += ", with predictors read from rasters"
        if rasters["drawn"]:
            words += f" and {rasters['drawn']:,} background cells drawn from them by area"
        if rasters["bias"]:
            words += f" and in proportion to the sampling effort in {rasters['bias']}"
    if groups := result["roles"]["groups"]:
        words += f", grouped by {groups}"
    if weights := result["roles"]["weights"]:
        words += f", weighted by {weights}"
    if not rows["test"]:
        return f"{words}."
    design = result["test_design"]
    if _has_test_table(result):
        return f"{words}. Another {rows['test']:,} were the test set: {design}."
    words += f". Before any fitting, {rows['test']:,} were set aside as a test set: {design}."
    if rows["left_out"]:
        words += f" To keep to that design, {rows['left_out']:,} more were used in neither set."
    return words


def _columns(result: Result) -> list[str]:
    """The columns that the chosen model reads; where that is the baseline, those that were tried."""
    selected = result["selected"]
    return selected["columns"] or ([] if selected["features"] else lookups.predictors_tried(result))


def _observations(result: Result, which: Literal["used", "train"]) -> str:
    """How many rows there are, with presences and background counted apart."""
    count, presences = result["rows"][which], result["presences"]
    if not presences:
        return counted(count, "training observation" if which == "train" else "observation")
    background = counted(count - presences[which], "background point")
    purpose = " for training" if which == "train" else ""
    return f"{counted(presences[which], 'presence')} and {background}{purpose}"


def _has_test_table(result: Result) -> bool:
    """Whether the test rows came from a table of their own."""
    rows = result["rows"]
    return rows["test"] > 0 and rows["used"] == rows["train"] + rows["left_out"]


def _candidates(result: Result) -> str:
    names = dict.fromkeys(candidate["model"] for candidate in result["candidates"])
    models = [model_words.compared(result, name) for name in names]
    cv, total = result["cv"], len(result["candidates"])
    compared = f"compared {total:,} candidate models" if total > 1 else f"evaluated {models[0]}"
    matched = cv["scheme"] == "knndm" and cv["details"].get("clusters")
    paper = "Linnenbrink et al. 2024" if matched else _PAPER_OF_SCHEME.get(cv["scheme"])
    scheme = (cv["description"] or cv["scheme"]) + (f" ({paper})" if paper else "")
    words = (
        f"On the {_observations(result, 'train')} we {compared} by "
        f"{scheme}, fitting each anew in every split."
    )
    if never := cv["never_validated"]:
        words += f" That left {counted(never, 'row')} never validated."
    listed = "; ".join([*models[:-1], f"and {models[-1]}"]) if len(models) > 1 else f"all {models[0]}"
    if total > 1:
        words += f" The candidates were {listed}."
    return words


def _selection(result: Result) -> str:
    selected = result["selected"]
    if len(result["candidates"]) == 1:
        words = ""
    else:
        reason = text.why_chosen(result, past=True)
        words = f"We selected {model_words.described(result, selected)}, because {reason}."
    read = set(_columns(result))
    others = [name for name in lookups.predictors_tried(result) if name not in read]
    if others and len(result["candidates"]) > 1:
        unused = text.predictors(others, most=model_words.MOST_PREDICTORS)
        words += f" Other candidates also used {unused}."
    if members := selected["members"]:
        by_name = {candidate["name"]: candidate for candidate in result["candidates"]}
        parts = [
            f"{member['weight']:.0%} {model_words.described(result, by_name[member['name']], article=False)}"
            for member in members
        ]
        how = "learned from held-out predictions" if target_kind(result).learns_blend else "fixed in advance"
        words += f" Its weights, {how}, were: {'; '.join(parts)}."
    if selected["threshold"] is not None:
        words += f" The {target_kind(result).class_score} threshold was {text.threshold(result)}."
    return words.strip()


def _estimate(result: Result) -> str:
    estimate, baseline = result["estimate"], result["baseline"]
    if estimate["value"] is None:
        return ""
    value = text.with_interval(estimate["value"], estimate, lookups.spread(result))
    words = (
        f"Its expected {title(result['metric'])} for {estimate['purpose']} was "
        f"{value}, estimated by {estimate['method']} (Tsamardinos et al. 2018)"
    )
    if baseline and not lookups.chose_baseline(result):
        rule = f", which {baseline['rule']}," if baseline["rule"] else ""
        baseline_score = figure(baseline["score"], lookups.spread(result))
        words += f"; in validation a baseline without predictors{rule} scored {baseline_score}"
        if gain := text.gain_over(baseline, result["better"], lookups.spread(result)):
            words += f", so the model had {gain}"
    if null := result["geographic_null"]:
        words += (
            ". A geographic null model (Hijmans 2012) had an AUC of "
            f"{figure(null['score'], lookups.spread(result, 'auc'))}"
        )
    if nested := result["nested"]:
        value = text.with_interval(nested["value"], nested, lookups.spread(result))
        words += f". Nested cross-validation (Varma and Simon 2006) gave {value}"
    if test := result["permutation"]:
        words += f". A test with {test['permutations']:,} permutations (Ojala and Garriga 2010)"
        words += f" gave p = {figure(test['p_value'])}"
    return f"{words}."


def _test(result: Result) -> str:
    test, opened = result["test"], result["opened"]
    if not result["rows"]["test"]:
        return ""
    if not test:
        return text.seal_warning(result) or "The test set has not been used."
    times = "once" if opened <= 1 else f"{opened} times in all"
    score = (
        f"Refitted to all training observations, it had a test {title(result['metric'])} of "
        f"{text.with_interval(test['score'], test, lookups.spread(result))}"
    )
    if loss := loss_to_baseline(result, test):
        score += f": on the test rows it {loss}"
    elif test["baseline"] is not None and not lookups.chose_baseline(result):
        score += f"; on the same rows the baseline scored {figure(test['baseline'], lookups.spread(result))}"
    score += f". The test set was used {times}"
    score += "." if test["low"] is None else f", and its interval is from a {test['method']}."
    if (held := test["prediction_intervals"]) and not held["reason"]:
        score += (
            f" Its {held['level']:.0%} prediction intervals, calibrated on held-out residuals, held "
            f"{held['coverage']:.0%} of the test observations{text.by_weight(test)}"
        )
        score += f", leaving aside {held['withheld']:,} that were given none." if held["withheld"] else "."
    return " ".join([score, *result["test_caveats"]])


def _final_fit(result: Result) -> str:
    """Which rows the model that predicts has learned from."""
    subject = "The final model, which makes the predictions,"
    if not result["rows"]["test"]:
        return f"{subject} was fitted to all {_observations(result, 'used')}."
    if result["test"] and ("forecast" in result or not _has_test_table(result)):
        wild = result["further"]["wild_count"] if result["further"] else 0
        but = f", except {wild:,} with a wild value" if wild else ""
        rows = _observations(result, "used")
        return f"{subject} was then refitted to all {rows}, the test set included{but}."
    return f"{subject} was fitted to the {_observations(result, 'train')}, and not to the test set."


def _inspection(result: Result) -> str:
    if not (importance := result["importance"]):
        return ""
    words = "Importance was measured by permuting predictors in held-out observations (Breiman 2001)"
    if any("cluster" in entry for entry in importance):
        words += ", closely correlated ones together"
    if not result["models"]:  # a result that doesn't describe its models has no curves or area either
        return f"{words}."
    words += ", and response curves are partial dependences (Friedman 2001)."
    if result["spatial"] and result["selected"]["features"]:
        words += " The area of applicability followed Meyer and Pebesma (2021)."
    return words


def record(result: Result) -> dict[str, str]:
    """The settings and versions behind a result."""
    roles = {role: column for role, column in result["roles"].items() if column}
    engines = dict.fromkeys(
        f"{candidate['model']}: {candidate['engine']}" for candidate in result["candidates"]
    )
    entries = {
        "Data": result["source"],
        "Predictors": ", ".join(result["features"]),
        "Of the chosen model": "" if _columns(result) == result["features"] else ", ".join(_columns(result)),
        "Roles": "; ".join(
            f"{role}: {', '.join(column) if isinstance(column, list) else column}"
            for role, column in roles.items()
        ),
        "Seed": str(result["seed"]),
        "Engines": "; ".join(engines),
        "Versions": ", ".join(f"{name} {version}" for name, version in result["versions"].items()),
    }
    return {name: value for name, value in entries.items() if value}
