"""What to use in place of a blend, for those who need one model or an equation."""

from foldwise.core.model_names import BUILT_IN_NAMES
from foldwise.core.rounding import figure
from foldwise.core.shell import quoted
from foldwise.report.lookups import best_of_each, chosen, ranking_spread
from foldwise.results.result import CandidateDict, Result


def simpler_choice(result: Result) -> str:
    """The simplest model not shown to be worse, or else the best single one, with its score and option."""
    blend = chosen(result)
    singles = [candidate for candidate in best_of_each(result) if candidate is not blend]
    simplest = next((candidate for candidate in singles if candidate["name"] == result["simplest"]), None)
    single = simplest or singles[0]
    own, its = (figure(candidate["score"], ranking_spread(result)) for candidate in (blend, single))
    which = "simplest model not shown to be worse" if simplest else "best single model"
    words = f"The {which}, {single['name']}, scored {its} to the blend's {own}"
    if stated := _as_stated(result, single):
        words += f"; to use it, select with --model {quoted(stated)}"
    return f"{words}."


def _as_stated(result: Result, candidate: CandidateDict) -> str | None:
    """A built-in candidate as --model takes it, with its numbers left to be tuned; None for any other."""
    model = result["models"].get(candidate["model"])
    if model is None or model["estimator"] not in BUILT_IN_NAMES or "features" in candidate["params"]:
        return None
    if "formula" in model or "select" in model:
        return None
    if model["features"] or model["transform"] or model["offset"] != result["roles"]["effort"]:
        return None
    settings = [
        f"{key}={str(value).lower()}"
        for key, value in candidate["params"].items()
        if isinstance(value, str | bool) and key != "rule"
    ]
    return f"{model['estimator']}:{','.join(settings)}" if settings else model["estimator"]
