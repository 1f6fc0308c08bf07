"""What sentences, tables and plots look up in a result."""

from collections import Counter
from math import isclose

from foldwise.core.rounding import telling_apart
from foldwise.findings.wording import margin
from foldwise.models.formulas.formula import read_formula
from foldwise.results.result import CandidateDict, ImportanceDict, Result


def spread(result: Result, metric: str | None = None) -> float | None:
    """The uncertainty that all figures of a metric, by default the selecting one, are rounded to."""
    own = margin(result["estimate"], result["test"]) if metric in (None, result["metric"]) else None
    return own or (0.01 if result["classes"] else None)


def ranking_spread(result: Result) -> float | None:
    """The uncertainty that the models' validation scores are rounded to, so that their order shows."""
    return telling_apart((candidate["score"] for candidate in best_of_each(result)), spread(result))


def baseline_label(result: Result) -> str | None:
    """What the built-in baseline is called among the models compared; of several, the first."""
    for label in dict.fromkeys(candidate["model"] for candidate in result["candidates"]):
        model = result["models"].get(label)  # an old result knows only the label
        if (model["estimator"] if model else label) == "baseline":
            return label
    return None


def chose_baseline(result: Result) -> bool:
    """Whether the selected model reads no predictor, whatever it was called; or is the better null model."""
    if (baseline := result["baseline"]) and "model" in baseline:
        return result["models"][result["selected"]["model"]]["estimator"] == baseline["model"]
    return not result["selected"]["features"]


def predictors_tried(result: Result) -> list[str]:
    """The table's predictors or, if every model names its own, those that they name."""
    roles = result["roles"]
    named: set[str] = set()
    for candidate in result["candidates"]:
        model = result["models"].get(candidate["model"])  # an old result knows only the label
        if model is None:
            return result["features"]
        if "formula" in model:
            named.update(read_formula(model["formula"]).columns)
        elif model["estimator"] not in ("baseline", "blend"):
            named.update(candidate["params"].get("features") or model["features"] or result["features"])
            # A role's column is among the result's features where some candidate derives terms from it.
            named.update(
                [roles["time"] or "time", roles["groups"] or "groups", *(roles["coords"] or ("x", "y"))]
            )
    return [name for name in result["features"] if name in named] or result["features"]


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

    compared = {entry["name"] for entry in result["comparison"]}
    best = {chosen(result)["model"]: chosen(result)}
    for candidate in sorted(
        result["candidates"], key=lambda candidate: (candidate["name"] not in compared, loss(candidate))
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


def threshold_metrics(result: Result) -> list[str]:
    """What a threshold was tuned for, and the two rates that it trades; nothing without one."""
    selected = result["selected"]
    names = [selected["tuned_for"], "recall", "specificity"] if selected["threshold"] is not None else []
    return [name for name in dict.fromkeys(names) if name and name in chosen(result)["metrics"]]


def by_importance(result: Result) -> list[ImportanceDict]:
    """The greatest first, with one entry for each cluster, named for its leader."""
    entries = [entry for entry in result["importance"] or () if entry["value"] is not None]
    sizes = Counter(entry.get("cluster") for entry in entries)
    known: list[ImportanceDict] = [
        {**entry, "feature": f"{entry['feature']} (+{sizes[entry['feature']] - 1:,} alike)"}
        if "cluster" in entry
        else entry
        for entry in entries
        if entry.get("cluster", entry["feature"]) == entry["feature"]
    ]
    return sorted(known, key=lambda entry: -entry["value"])
