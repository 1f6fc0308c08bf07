"""The test's error matrix as a table for the terminal and the page."""

from foldwise.core.rounding import share
from foldwise.report.tables import TextTable
from foldwise.results.result import ErrorMatrixDict, Result

_USERS, _PRODUCERS = "User's", "Producer's"
_MEANING = (
    "User's accuracy is the share of a predicted class that was right, and producer's the share of an "
    "observed class that was found."
)


def error_table(result: Result, *, most: int) -> TextTable | None:
    """The whole matrix or, with more than `most` classes, a line of totals for each."""
    matrix = result["test"] and result["test"]["error_matrix"]
    if not matrix:
        return None
    note = _MEANING + (" Each row counts once, whatever its weight." if result["roles"]["weights"] else "")
    return _whole(matrix, note) if len(matrix["classes"]) <= most else _totals(matrix, note)


def _whole(matrix: ErrorMatrixDict, note: str) -> TextTable:
    names, counts = [str(label) for label in matrix["classes"]], matrix["counts"]
    observed = [sum(column) for column in zip(*counts, strict=True)]
    rows = [
        [name, *_with_total(row), share(accuracy)]
        for name, row, accuracy in zip(names, counts, matrix["users_accuracy"], strict=True)
    ]
    rows.append(["Total", *_with_total(observed), ""])
    rows.append([_PRODUCERS, *map(share, matrix["producers_accuracy"]), "", ""])
    return TextTable(
        heading="The test's error matrix: predicted classes down, observed across",
        columns=["", *names, "Total", _USERS],
        rows=rows,
        note=note,
    )


def _totals(matrix: ErrorMatrixDict, note: str) -> TextTable:
    counts = matrix["counts"]
    rows = [
        [
            str(label),
            *(f"{count:,}" for count in (counts[at][at], sum(counts[at]), sum(row[at] for row in counts))),
            share(matrix["users_accuracy"][at]),
            share(matrix["producers_accuracy"][at]),
        ]
        for at, label in enumerate(matrix["classes"])
    ]
    return TextTable(
        heading="The test's accuracy by class",
        columns=["", "Right", "Predicted", "Observed", _USERS, _PRODUCERS],
        rows=rows,
        note=f"{note} The result's JSON has the whole error matrix.",
    )


def _with_total(counts: list[int]) -> list[str]:
    return [f"{count:,}" for count in (*counts, sum(counts))]
