"""What is wrong with the rows that only the model of all rows would learn from."""

from collections.abc import Iterator

from foldwise.core.errors import counted
from foldwise.core.rounding import figure
from foldwise.findings.finding import Finding
from foldwise.findings.wording import margin, title
from foldwise.inference.agreement import expected_for
from foldwise.results.result import Result, WildRowDict


def on_further_rows(result: Result) -> Iterator[Finding]:
    """Findings on the wild rows among them, and on left-out rows that the estimate doesn't hold for."""
    further = result["further"]
    if further is None:
        return
    if further["wild"]:
        yield Finding(
            "wild-rows",
            f"In {counted(further['wild_count'], 'row')} outside the training rows, the error or a predictor "
            f"is far beyond any in validation ({'; '.join(map(_described, further['wild']))}). The model of "
            "all rows doesn't learn from such rows.",
            "Check them for mistakes, and run `select` again if you correct any. If they are true, new data "
            "may hold errors that the estimate and intervals don't allow for.",
            {"rows": [row["row"] for row in further["wild"]], "count": further["wild_count"]},
        )
    for scored in further["left_out"]:
        if scored["holds"] is False:
            where = "after the test period" if scored["part"] == "later" else "left out beside the test rows"
            estimate = expected_for(scored, result)
            spread = margin(estimate, scored)
            yield Finding(
                "left-out-rows-disagree",
                f"On the {counted(scored['rows'], 'row')} {where}, the tested model's "
                f"{title(result['metric'])} is {figure(scored['score'], spread)}, against an estimate of "
                f"{figure(estimate['value'], spread)}. The model of all rows learns from them, but the "
                "estimate and intervals may no longer hold.",
                "Look for what changed, such as the units, the method or the system itself. To validate on "
                "these rows, start a new study that has them.",
                {"part": scored["part"], "score": scored["score"], "estimate": estimate["value"]},
            )


def _described(wild: WildRowDict) -> str:
    row = "one" if wild["row"] is None else f"row {wild['row']}"
    if wild["predicted"] is None:
        return f"{row} has {figure(wild['observed'])} for {wild['predictor']!r}"
    return f"{row} has {figure(wild['observed'])} where {figure(wild['predicted'])} was predicted"
