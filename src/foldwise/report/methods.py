"""The methods paragraph of a paper, and what it takes to repeat the work."""

from collections import Counter

from foldwise.errors import counted
from foldwise.findings.wording import title
from foldwise.report import text
from foldwise.result import Result
from foldwise.rounding import figure


def paragraph(result: Result) -> str:
    parts = (_data(result), _candidates(result), _selection(result), _estimate(result), _test(result))
    using = f" with scikit-learn {result['versions']['scikit-learn']}"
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
    if weights := result["roles"]["weights"]:
        words += f", weighted by {weights}"
    if not rows["test"]:
        return f"{words}."
    design = f" ({result['test_design']})" if result["test_design"] else ""
    apart = f", and {rows['left_out']:,} were left out to separate the two sets" if rows["left_out"] else ""
    return f"{words}. Before any fitting, {rows['test']:,} were set aside as a test set{design}{apart}."


def _candidates(result: Result) -> str:
    sizes = Counter(each["model"] for each in result["candidates"])
    models = "; ".join(name if size == 1 else f"{name}, {size:,} settings" for name, size in sizes.items())
    cv, total = result["cv"], len(result["candidates"])
    compared = f"compared {total:,} candidate models ({models})" if total > 1 else f"evaluated {models}"
    return (
        f"On the {result['rows']['train']:,} training observations we {compared} by "
        f"{cv['description'] or cv['scheme']}, fitting each anew in every split."
    )


def _selection(result: Result) -> str:
    selected = result["selected"]
    if len(result["candidates"]) == 1:
        words = ""
    else:
        reason = selected["reason"].replace("it has ", "it had ").replace(" is ", " was ")
        words = f"We selected {selected['name']}, because {reason}."
    if selected.get("members"):
        words += f" It was {text.members(result)}, with weights learned from held-out predictions."
    if selected["threshold"] is not None:
        words += f" The probability threshold was {text.threshold(result)}."
    return words.strip()


def _estimate(result: Result) -> str:
    estimate, baseline = result["estimate"], result["baseline"]
    if estimate["value"] is None:
        return ""
    value = text.with_interval(estimate["value"], estimate, text.spread(result))
    words = (
        f"Its expected {title(result['metric'])} for {estimate['purpose']} was "
        f"{value}, estimated by {estimate['method']}"
    )
    if baseline and not text.chose_baseline(result):
        words += f"; a baseline without predictors scored {figure(baseline['score'], text.spread(result))}"
    if nested := result["nested"]:
        value = text.with_interval(nested["value"], nested, text.spread(result))
        words += f". Nested cross-validation gave {value}"
    if test := result["permutation"]:
        words += f". A test with {test['permutations']:,} permutations gave p = {figure(test['p_value'])}"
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
    return " ".join([score, *result["test_caveats"]])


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
