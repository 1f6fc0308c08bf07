"""The tables that the terminal and the page share."""

from dataclasses import dataclass
from math import inf
from typing import Literal

from foldwise.core.errors import counted
from foldwise.core.printable import plain
from foldwise.core.question import LEAD
from foldwise.core.rounding import figure, share
from foldwise.findings.scores import baseline_wins
from foldwise.findings.wording import title
from foldwise.inference import half_width
from foldwise.report import lookups, meanings, phrases
from foldwise.report.target_words import target_words
from foldwise.results.result import CandidateDict, Result, ScoresByDict, SubgroupDict

_Figure = Literal["score", "mean", "sd", "train_mean", "train_sd"]

_BY_FOLD: dict[_Figure, str] = {
    "mean": "Mean of folds",
    "sd": "SD between folds",
    "train_sd": "SD of training scores",
}


@dataclass(frozen=True, kw_only=True)
class TextTable:
    heading: str
    columns: list[str]
    rows: list[list[str]]
    words: tuple[int, ...] = (0,)  # the columns that are not numbers
    marked: int | None = None  # the chosen model's row
    note: str = ""

    def as_lines(self) -> list[str]:
        """The heading and the rows as plain text, in aligned columns."""
        cells = [[plain(cell) for cell in row] for row in (self.columns, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return [
            plain(self.heading),
            *("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells),
        ]


def ranking(result: Result) -> TextTable:
    """The best of each model."""
    winner, best = lookups.chosen(result), lookups.best_of_each(result)
    compared = {entry["name"]: entry for entry in result["comparison"]}
    beside = list(target_words(result).metrics_beside or lookups.threshold_metrics(result))
    if not beside and result["classes"]:
        beside = ["error"]
    beside = [name for name in beside if name != result["metric"]]
    rows, spread = [], lookups.ranking_spread(result)
    for candidate in best:
        against = compared.get(candidate["name"])
        remark = "chosen" if candidate is winner else "failed" if candidate["failure"] else ""
        if not remark and against and against["low"] is not None and against["high"] is not None:
            remark = "can't be told apart" if against["indistinguishable"] else "worse"
            if best.index(candidate) < best.index(winner) and against["low"] * against["high"] > 0:
                remark = (
                    "better, but less simple"
                    if result["selected"]["rule"] == "one-se"
                    else "better, but by too little"
                )
            if candidate["model"] == lookups.baseline_label(result) and (rival := result["baseline"]):
                remark = "worse" if rival["beaten"] else "can't be told apart"
                remark = "better" if baseline_wins(result) else remark
        others = [_beside(result, candidate, name) for name in beside]
        rule = (
            candidate["params"].get("rule") if candidate["model"] == lookups.baseline_label(result) else None
        )
        rows.append(
            [
                candidate["name"] + (f" that {rule}" if rule else ""),
                figure(candidate["score"], spread),
                *others,
                remark,
            ]
        )
    columns = ["Model", *(phrases.capital(title(name)) for name in (result["metric"], *beside)), ""]
    return TextTable(
        heading=f"The best of each model, by validation {meanings.measure(result)}",
        columns=columns,
        rows=rows,
        words=(0, len(columns) - 1),
        marked=best.index(winner),
        note="Each model has a threshold of its own, tuned on these rows, which flatters them all."
        if result["selected"]["tuned_for"] and len(best) > 1
        else "",
    )


def _beside(result: Result, candidate: CandidateDict, metric: str) -> str:
    """A metric of predicted classes. A rival without a threshold can't be compared with a winner at one."""
    unlike = result["selected"]["threshold"] is not None and candidate is not lookups.chosen(result)
    if metric not in candidate["metrics"] or (unlike and candidate["threshold"] is None):
        return "–"
    written = share if metric == "error" else figure
    return written(_score(candidate, metric, "score"), lookups.spread(result, metric))


def scores(result: Result, *, brief: bool) -> TextTable:
    """The chosen model on training, validation and test rows; `brief` keeps the usual metrics."""
    winner, test = lookups.chosen(result), result["test"]
    trained = any(scored["train_mean"] is not None for scored in winner["metrics"].values())
    rows = []
    for name in _metrics(result, brief=brief):
        values = [_score(winner, name, "train_mean")] if trained else []
        values.append(_score(winner, name, "score"))
        if test:
            values.append(test["metrics"].get(name))
        rows.append(
            [phrases.capital(title(name)), *(figure(value, lookups.spread(result, name)) for value in values)]
        )
    notes = []
    if trained and not brief:
        notes.append(
            "Training is the score on rows that the model was fitted to, in one or more of the folds."
        )
    if "auc" in winner["metrics"] and not brief:
        notes.append(target_words(result).auc_basis)
    columns = ["", "Training", "Validation"] if trained else ["", "Validation"]
    if test:
        columns.append("Test")
    return TextTable(
        heading="The chosen model's scores" if brief else "Every metric",
        columns=columns,
        rows=rows,
        note=" ".join(notes),
    )


def subgroups(scores: ScoresByDict, better: str, *, most: int) -> TextTable:
    """The table of scores by subgroup, in the column's own order. Of more than `most`, the worst."""

    def badness(subgroup: SubgroupDict) -> float:
        value = subgroup["score"]
        return -inf if value is None else {"lower": value, "higher": -value}.get(better, abs(value))

    shown, notes = scores["subgroups"], []
    nulls = list(shown[0].get("nulls", ())) if shown else []
    if len(shown) > most and nulls and scores["column"] == LEAD:
        notes.append(f"{most} of the {len(shown):,} leads; --json and scores_by have them all.")
        # The first leads differ the most.
        shown = [shown[at + round((len(shown) - most) * (at / (most - 1)) ** 3)] for at in range(most)]
    elif len(shown) > most:
        notes.append(f"The {most} worst of {len(shown):,}; --json and scores_by have them all.")
        shown = sorted(shown, key=badness, reverse=True)[:most]
    if lacking := next((subgroup for subgroup in shown if subgroup["reason"]), None):
        notes.append(phrases.sentence(f"for {lacking['value']}, {lacking['reason']}"))
    margins = sorted(width for width in map(half_width, shown) if width is not None)
    margin = margins[len(margins) // 2] if margins else None
    rows = [
        [
            subgroup["value"],
            f"{subgroup['rows']:,}",
            figure(subgroup["score"], margin),
            "–"
            if subgroup["low"] is None
            else f"{figure(subgroup['low'], margin)} to {figure(subgroup['high'], margin)}",
            *(
                figure(null_score, margin)
                for null_score in subgroup.get("nulls", {"": subgroup["baseline"]}).values()
            ),
        ]
        for subgroup in shown
    ]
    return TextTable(
        heading=f"Validation {title(scores['metric'])} by {scores['column']}",
        columns=[
            scores["column"],
            "Forecasts" if nulls else "Rows",
            "Model",
            "95% interval",
            *map(phrases.capital, nulls or ["baseline"]),
        ],
        rows=rows,
        note=" ".join(notes),
    )


def scores_by(result: Result, *, most: int) -> list[TextTable]:
    return [subgroups(scores, result["better"], most=most) for scores in result["scores_by"]]


def by_fold(result: Result) -> TextTable | None:
    """A table of its own, since a spread beside a score would be taken for its standard error."""
    winner = lookups.chosen(result)
    keys = [key for key in _BY_FOLD if key != "train_sd" or _score(winner, result["metric"], key) is not None]
    rows = [
        [
            phrases.capital(title(name)),
            *(figure(_score(winner, name, key), lookups.spread(result, name)) for key in keys),
        ]
        for name in _metrics(result, brief=False)
        if winner["metrics"][name]["sd"] is not None
    ]
    if not rows:
        return None
    return TextTable(
        heading="How much one fold differs from the next",
        columns=["", *(_BY_FOLD[key] for key in keys)],
        rows=rows,
        note="These describe single folds, and are not standard errors. "
        "The interval in the verdict says how sure the score is.",
    )


def _metrics(result: Result, *, brief: bool) -> list[str]:
    metrics = lookups.chosen(result)["metrics"]
    usual = ["error", "auc"] if result["task"] == "classification" else ["rmse", "mae", "r2"]
    if result["counts"]:
        usual.append("poisson_deviance")
    names = [
        result["metric"],
        *lookups.threshold_metrics(result),
        *usual,
        "boyce",
        "omission:10",
        *(() if brief else metrics),
    ]
    return [name for name in dict.fromkeys(names) if name in metrics and metrics[name]["score"] is not None]


def _score(candidate: CandidateDict, metric: str, key: _Figure) -> float | None:
    """A candidate's score, or 0 where only floating-point noise is left, as in a linear training bias."""
    metrics = candidate["metrics"]
    value = metrics[metric][key]
    size = 1.0 if metric in ("tss", "mcc", "kappa", "r2") else 0.0
    if metric == "mbe":
        size = metrics["mae"]["train_mean" if key.startswith("train") else "score"] or 0
    return 0.0 if value and abs(value) < 1e-10 * size else value


def coefficients(result: Result, *, most: int) -> TextTable | None:
    """A linear model's equation, with a column for each outcome where there are a few."""
    if not result["coefficients"]:
        return None
    link, terms = result["coefficients"]["link"], result["coefficients"]["terms"]
    cells: dict[str, dict[object, str]] = {}
    for entry in terms:
        cells.setdefault(entry["term"], {})[entry["outcome"]] = figure(entry["value"])
    outcomes = list(dict.fromkeys(entry["outcome"] for entry in terms))
    columns = ["Term", *(map(str, outcomes[:4]) if len(outcomes) > 1 else ["Coefficient"])]
    rows = [[term, *(line.get(outcome, "–") for outcome in outcomes[:4])] for term, line in cells.items()]
    notes = []
    for left, noun in ((len(cells) - most, "more term"), (len(outcomes) - 4, "more outcome")):
        if left > 0:
            notes.append(f"{counted(left, noun)}: see --json.")
    scales = {"identity": "", "logit": f" on the log-odds of {str(result['positive'])!r}"}
    scale = scales.get(link, f" on the {link} scale") if len(outcomes) == 1 else f" ({link})"
    return TextTable(
        heading=f"Coefficients{scale}, per unit of each predictor",
        columns=columns,
        rows=rows[:most],
        note=" ".join(notes),
    )


def wins(result: Result, *, most: int) -> TextTable | None:
    if not result["nested"]:
        return None
    ranked = sorted(result["nested"]["wins"].items(), key=lambda pair: -pair[1])
    return TextTable(
        heading="Winners of the nested validation",
        columns=["Candidate", "Wins"],
        rows=[[name, f"{times:,}"] for name, times in ranked[:most]],
        note=f"{counted(len(ranked) - most, 'more candidate')}: see --json." if len(ranked) > most else "",
    )
