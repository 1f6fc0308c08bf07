"""What to use in place of a blend, for those who need one model or an equation."""

from foldwise.core.rounding import figure
from foldwise.core.shell import quoted
from foldwise.report.lookups import baseline_label, best_of_each, chosen, ranking_spread
from foldwise.results.result import CandidateDict, Result


def simpler_choice(result: Result) -> str:
    """The simplest model not shown to be worse than the chosen blend, with its score and option.

    Where that is the blend itself or the baseline, it is the best single model instead.
    """
    blend = chosen(result)
    singles = [
        candidate
        for candidate in best_of_each(result)
        if candidate["model"] not in (blend["model"], baseline_label(result))
    ]
    if not result["selected"]["members"] or not singles:
        return ""
    simplest = next((candidate for candidate in singles if candidate["name"] == result["simplest"]), None)
    single = simplest or singles[0]
    own, simpler = (figure(candidate["score"], ranking_spread(result)) for candidate in (blend, single))
    which = "simplest model not shown to be worse" if simplest else "best single model"
    # A list that the user named may have grids and options that the result doesn't hold.
    how = f"--model {quoted(_as_stated(result, single))}" if result["default_models"] else "that model alone"
    return (
        f"The {which}, {single['name']}, scored {simpler} to the blend's {own}; to use it, select with {how}."
    )


def _as_stated(result: Result, candidate: CandidateDict) -> str:
    """A candidate of the default comparison as --model takes it, with its numbers left to be tuned."""
    estimator = result["models"][candidate["model"]]["estimator"]
    settings = [
        f"{key}={str(value).lower()}"
        for key, value in candidate["params"].items()
        if isinstance(value, str | bool)
    ]
    return f"{estimator}:{','.join(settings)}" if settings else estimator
