"""The tables that the terminal and the page share, and a plain one for Jupyter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from foldwise.errors import counted
from foldwise.findings.wording import figure, title
from foldwise.report import text
from foldwise.result import Result

_MOST_RECORDS = 60


@dataclass(frozen=True, kw_only=True)
class TextTable:
    heading: str
    columns: list[str]
    rows: list[list[str]]
    words: tuple[int, ...] = (0,)  # the columns that are not numbers
    marked: int | None = None  # the chosen model's row
    note: str = ""


def ranking(result: Result) -> TextTable:
    """The best of each model."""
    winner, best = text.chosen(result), text.best_of_each(result)
    compared = {each["name"]: each for each in result["comparison"]}
    uncertainty = text.spread(result)
    with_error = result["task"] == "classification" and result["metric"] != "error"
    rows = []
    for candidate in best:
        against = compared.get(candidate["name"])
        remark = "chosen" if candidate is winner else "failed" if candidate["failure"] else ""
        if not remark and against and against["low"] is not None and against["high"] is not None:
            remark = "can't be told apart" if against["indistinguishable"] else "worse"
            if best.index(candidate) < best.index(winner) and against["low"] * against["high"] > 0:
                remark = "better, but less simple"
            if candidate["model"] == "baseline" and (rival := result["baseline"]):
                remark = "worse" if rival["beaten"] else "can't be told apart"
        error = text.error_rate(candidate)
        errors = ["–" if error is None else f"{error:.1%}"] if with_error else []
        # One digit more than the estimate has: differences on shared folds are known better than levels.
        rows.append(
            [candidate["name"], figure(candidate["score"], uncertainty and uncertainty / 3), *errors, remark]
        )
    columns = ["Model", text.capital(title(result["metric"])), *["Error rate"] * with_error, ""]
    return TextTable(
        heading=f"The best of each model, by validation {text.measure(result)}",
        columns=columns,
        rows=rows,
        words=(0, len(columns) - 1),
        marked=best.index(winner),
    )


def scores(result: Result, *, brief: bool) -> TextTable:
    """The chosen model on training, validation and test rows; `brief` keeps the usual metrics."""
    metrics, test = text.chosen(result)["metrics"], result["test"]
    usual = ("error", "auc") if result["task"] == "classification" else ("rmse", "mae", "r2")
    trained = any(each["train_mean"] is not None for each in metrics.values())
    rows = []
    for name in dict.fromkeys([result["metric"], *usual, *(() if brief else metrics)]):
        figures = metrics.get(name)
        if not figures or figures["score"] is None:
            continue
        tested = test["metrics"].get(name) if test else None
        # These come without an interval to round to: three digits, or three places of a share.
        sizes = (figures["score"], figures["train_mean"], tested, figures["sd"] if name == "mbe" else None)
        largest = max(abs(each or 0) for each in sizes)
        uncertainty = 0.01 if (result["classes"] or name == "r2") and largest < 3 else 0.03 * largest
        cells = [text.capital(title(name))]
        if trained:
            cells.append(_with_sd(figures["train_mean"], None if brief else figures["train_sd"], uncertainty))
        cells.append(figure(figures["score"], uncertainty))
        if not brief:
            cells.append(_with_sd(figures["mean"], figures["sd"], uncertainty))
        if test:
            cells.append(figure(tested, uncertainty))
        rows.append(cells)
    note = "Validation pools the held-out rows. Training and By fold are means over the folds, with their sd."
    return TextTable(
        heading="The chosen model's scores",
        columns=[
            "",
            *["Training"] * trained,
            "Validation",
            *["By fold"] * (not brief),
            *["Test"] * bool(test),
        ],
        rows=rows,
        note="" if brief else note,
    )


def _with_sd(mean: float | None, sd: float | None, uncertainty: float | None) -> str:
    return figure(mean, uncertainty) + ("" if sd is None else f" ({figure(sd, uncertainty)})")


def coefficients(result: Result, *, most: int) -> TextTable | None:
    """A linear model's equation, with a column for each outcome where there are a few."""
    if not result["coefficients"]:
        return None
    cells: dict[str, dict[object, str]] = {}
    for each in result["coefficients"]["terms"]:
        # Folds share most of their rows, so their sd is far below a standard error; it only sets digits.
        uncertainty = max(each["sd"] or 0, abs(each["value"] or 0) * 0.003) or None
        cells.setdefault(each["term"], {})[each["outcome"]] = _with_sd(each["value"], each["sd"], uncertainty)
    outcomes = list(dict.fromkeys(outcome for line in cells.values() for outcome in line))
    notes = []
    if any(each["sd"] is not None for each in result["coefficients"]["terms"]):
        notes.append("In brackets: the sd over the folds, which is not a standard error.")
    for left, noun in ((len(cells) - most, "more term"), (len(outcomes) - 4, "more outcome")):
        if left > 0:
            notes.append(f"{counted(left, noun)}: see --json.")
    link, outcomes = result["coefficients"]["link"], outcomes[:4]
    scales = {"identity": "", "logit": f" on the log-odds of {str(result['positive'])!r}"}
    scale = scales.get(link, f" on the {link} scale") if len(outcomes) == 1 else f" ({link})"
    return TextTable(
        heading=f"Coefficients{scale}, per unit of each predictor",
        columns=["Term", *(map(str, outcomes) if len(outcomes) > 1 else ["Coefficient"])],
        rows=[
            [term, *(line.get(each, "–") for each in outcomes)] for term, line in list(cells.items())[:most]
        ],
        note=" ".join(notes),
    )


def wins(result: Result, *, most: int) -> TextTable | None:
    if not result["nested"]:
        return None
    ranked = sorted(result["nested"]["wins"].items(), key=lambda each: -each[1])
    return TextTable(
        heading="Winners of the nested validation",
        columns=["Candidate", "Wins"],
        rows=[[name, f"{times:,}"] for name, times in ranked[:most]],
        note=f"{counted(len(ranked) - most, 'more candidate')}: see --json." if len(ranked) > most else "",
    )


def html_table(records: Sequence[Mapping[str, object]]) -> str:
    """Records as a table for a notebook. A long one is cut short, and says so."""
    shown = records[:_MOST_RECORDS]
    columns = list(dict.fromkeys(key for record in shown for key in record))
    head = "".join(f"<th>{_cell(column)}</th>" for column in columns)
    body = "".join(
        "<tr>" + "".join(f"<td>{_cell(record.get(column))}</td>" for column in columns) + "</tr>"
        for record in shown
    )
    more = (
        f"<caption>The first {len(shown)} of {len(records):,} rows</caption>"
        if len(records) > len(shown)
        else ""
    )
    # The classes stop MathJax from reading $...$ as a formula.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}{more}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return "" if value is None else escape(text.plain(value))
