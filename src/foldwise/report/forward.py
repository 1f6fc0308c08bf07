"""The table and sentences about forward selection."""

from foldwise.core.errors import counted
from foldwise.core.rounding import figure
from foldwise.findings.wording import title
from foldwise.report import lookups, phrases
from foldwise.report.tables import TextTable
from foldwise.results.forward import ForwardDict
from foldwise.results.result import Result

_MOST_OTHERS = 5


def forward_table(result: Result, *, most: int) -> TextTable | None:
    """The predictors that were kept, in order."""
    if (forward := result.get("forward")) is None:
        return None
    kept, searches = forward["kept"], forward["searches"]
    spread = lookups.spread(result, forward["metric"])
    rows = [
        [
            step["feature"],
            f"{forward['times_kept'].get(step['feature'], 0):,} of {searches:,}",
            figure(step["held_out"], spread),
        ]
        for step in forward["steps"][: min(len(kept), most)]
    ]
    notes = ["Each split searched its own training rows, and each score is of its first so many predictors."]
    if len(kept) > most:
        notes.append(f"{counted(len(kept) - most, 'more predictor')}: see --json.")
    if others := [f"{name} ({times:,})" for name, times in forward["times_kept"].items() if name not in kept]:
        more = [f"{len(others) - _MOST_OTHERS:,} more"] if len(others) > _MOST_OTHERS else []
        notes.append(f"Some splits also kept {phrases.joined(others[:_MOST_OTHERS] + more)}.")
    return TextTable(
        heading=f"Forward selection kept {len(kept):,} of {counted(forward['pool'], 'predictor')}"
        + _for_whom(result, forward),
        columns=["Predictor", "Splits that kept it", f"Held-out {title(forward['metric'])}"],
        rows=rows,
        note=" ".join(notes),
    )


def methods_sentences(result: Result) -> str:
    if (forward := result.get("forward")) is None:
        return ""
    times = [f"{name} ({forward['times_kept'].get(name, 0):,})" for name in forward["kept"]]
    return (
        f"Forward selection{_for_whom(result, forward)} added one of {counted(forward['pool'], 'predictor')} "
        f"at a time, by the {title(forward['metric'])} on inner folds, for as long as the gain was clear. It "
        "was repeated inside each training set, so the scores allow for it. On all training observations it "
        f"kept, with the number of the {counted(forward['searches'], 'split')} that kept each, "
        f"{phrases.joined(times)}."
    )


def _for_whom(result: Result, forward: ForwardDict) -> str:
    return "" if forward["name"] == result["selected"]["name"] else f" for {forward['name']}"
