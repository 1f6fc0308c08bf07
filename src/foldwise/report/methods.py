"""The methods paragraph of a paper, and what it takes to repeat the work."""

from foldwise.core.errors import counted
from foldwise.core.rounding import figure
from foldwise.findings.wording import title
from foldwise.report import model_words, text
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
        _selection(result),
        _estimate(result),
        _test(result),
        _inspection(result),
    )
    versions = result["versions"]
    boosters = {"lightgbm": "LightGBM", "xgboost": "XGBoost"}
    libraries = [f"{words} {versions[name]}" for name, words in boosters.items() if name in versions]
    libraries.append(f"scikit-learn {versions['scikit-learn']} (Pedregosa et al. 2011)")
    using = f" with {text.joined(libraries)}"
    closing = f"The analysis used foldwise {result['version']}{using}, and random seed {result['seed']}."
    return " ".join(filter(None, (*parts, closing)))


def _data(result: Result) -> str:
    rows, features, classes = result["rows"], result["features"], result["classes"]
    inputs = text.predictors(features, most=8)
    kind = ""
    if classes:
        kind = (
            f" (positive class: {result['positive']})" if len(classes) == 2 else f" ({len(classes)} classes)"
        )
    words = (
        f"We modelled {result['target']}{kind} from {inputs}, using {counted(rows['used'], 'observation')}"
    )
    if rows["read"] > rows["used"]:
        words += f" ({rows['read'] - rows['used']:,} more could not be used)"
    words += target_words(result).observations_of
    if rasters := result["rasters"]:
        words += ", with predictors read from rasters"
        if rasters["drawn"]:
            words += f" and {rasters['drawn']:,} background cells drawn from them by area"
    if groups := result["roles"]["groups"]:
        words += f", grouped by {groups}"
    if weights := result["roles"]["weights"]:
        words += f", weighted by {weights}"
    if not rows["test"]:
        return f"{words}."
    design = result["test_design"]
    if rows["used"] == rows["train"] + rows["left_out"]:
        return f"{words}. Another {rows['test']:,} were the test set: {design}."
    words += f". Before any fitting, {rows['test']:,} were set aside as a test set: {design}."
    if rows["left_out"]:
        words += f" To keep to that design, {rows['left_out']:,} more were used in neither set."
    return words


def _candidates(result: Result) -> str:
    names = dict.fromkeys(each["model"] for each in result["candidates"])
    models = [model_words.compared(result, name) for name in names]
    cv, total = result["cv"], len(result["candidates"])
    compared = f"compared {total:,} candidate models" if total > 1 else f"evaluated {models[0]}"
    matched = cv["scheme"] == "knndm" and cv["details"].get("clusters")
    paper = "Linnenbrink et al. 2024" if matched else _PAPER_OF_SCHEME.get(cv["scheme"])
    scheme = (cv["description"] or cv["scheme"]) + (f" ({paper})" if paper else "")
    if cv["scheme"] == "montecarlo" and cv["never_validated"]:
        scheme += f" ({counted(cv['never_validated'], 'row')} never validated)"
    words = (
        f"On the {result['rows']['train']:,} training observations we {compared} by "
        f"{scheme}, fitting each anew in every split."
    )
    listed = "; ".join([*models[:-1], f"and {models[-1]}"]) if len(models) > 1 else f"all {models[0]}"
    return f"{words} They were {listed}." if total > 1 else words


def _selection(result: Result) -> str:
    selected = result["selected"]
    if len(result["candidates"]) == 1:
        words = ""
    else:
        reason = text.why_chosen(result, past=True)
        words = f"We selected {model_words.described(result, selected)}, because {reason}."
    if members := selected["members"]:
        by_name = {each["name"]: each for each in result["candidates"]}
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
    value = text.with_interval(estimate["value"], estimate, text.spread(result))
    words = (
        f"Its expected {title(result['metric'])} for {estimate['purpose']} was "
        f"{value}, estimated by {estimate['method']} (Tsamardinos et al. 2018)"
    )
    if baseline and not text.chose_baseline(result):
        rule = f", which {baseline['rule']}," if baseline["rule"] else ""
        words += (
            f"; a baseline without predictors{rule} scored {figure(baseline['score'], text.spread(result))}"
        )
    if null := result["geographic_null"]:
        words += (
            ". A geographic null model (Hijmans 2012) had an AUC of "
            f"{figure(null['score'], text.spread(result, 'auc'))}"
        )
    if nested := result["nested"]:
        value = text.with_interval(nested["value"], nested, text.spread(result))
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
        f"{text.with_interval(test['score'], test, text.spread(result))}. The test set was used {times}."
    )
    if (held := test["prediction_intervals"]) and not held["reason"]:
        score += (
            f" Its {held['level']:.0%} prediction intervals, calibrated on held-out residuals, held "
            f"{held['coverage']:.0%} of the test observations{text.by_weight(test)}"
        )
        score += f", leaving aside {held['withheld']:,} that were given none." if held["withheld"] else "."
    return " ".join([score, *result["test_caveats"]])


def _inspection(result: Result) -> str:
    if not (importance := result["importance"]):
        return ""
    words = "Importance was measured by permuting predictors in held-out observations (Breiman 2001)"
    if any("cluster" in each for each in importance):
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
    engines = dict.fromkeys(f"{each['model']}: {each['engine']}" for each in result["candidates"])
    entries = {
        "Data": result["source"],
        "Predictors": ", ".join(result["features"]),
        "Roles": "; ".join(
            f"{role}: {', '.join(column) if isinstance(column, list) else column}"
            for role, column in roles.items()
        ),
        "Seed": str(result["seed"]),
        "Engines": "; ".join(engines),
        "Versions": ", ".join(f"{name} {version}" for name, version in result["versions"].items()),
    }
    return {name: value for name, value in entries.items() if value}
