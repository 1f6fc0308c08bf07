"""Plots of scores: models, settings, sample sizes and predictors."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from foldwise.core.arrays import Floats
from foldwise.findings.scores import candidates_along, loss_to_baseline
from foldwise.findings.wording import title
from foldwise.report import lookups, meanings, phrases
from foldwise.report.plots import canvas
from foldwise.report.plots.canvas import GREY, INK, TEST, TRAINING, VALIDATION, Drawn, bars, dots, floats
from foldwise.results.evidence import Evidence
from foldwise.results.result import (
    CandidateDict,
    ComparisonDict,
    ImportanceDict,
    Result,
    SelectedDict,
    TermDict,
)

_MOST_ROWS = 15
_MOST_CURVES = 3
_TICKS = {1: 5, 2: 3, 3: 2}  # that each of this many curves has room for
_LONGEST_NAME = 26  # that a row's label has room for
_FOLD_SPREAD = "Pale bands show how far it moves between folds (one sd); they are not confidence intervals."


def rivals(result: Result) -> list[ComparisonDict]:
    compared = {entry["name"]: entry for entry in result["comparison"] if entry["difference"] is not None}
    names = [
        candidate["name"]
        for candidate in lookups.best_of_each(result)
        if candidate is not lookups.chosen(result)
    ]
    return [compared[name] for name in names if name in compared][:_MOST_ROWS]


def comparison(result: Result, evidence: Evidence) -> Drawn:
    others = rivals(result)
    entries: list[SelectedDict | ComparisonDict] = [result["selected"], *others]
    models = [entry["model"] for entry in entries]
    short = len(set(models)) == len(models) and max(len(entry["name"]) for entry in entries) > _LONGEST_NAME
    names = models if short else [entry["name"] for entry in entries]
    figure, axes = canvas.panel(
        f"Difference in {title(result['metric'])}", names=names, height=canvas.rows_high(len(names) + 3)
    )
    rows = np.arange(1, len(names))
    axes.axvline(0, color=GREY, linewidth=0.8)
    bars(axes, rows, [entry["low"] for entry in others], [entry["high"] for entry in others], VALIDATION)
    dots(axes, [entry["difference"] for entry in others], rows, VALIDATION, size=7)
    dots(axes, 0, 0, INK, size=11, marker="*")
    canvas.legend(figure, [("★", INK, "chosen"), ("●", VALIDATION, "validation")], left=1.7)
    return Drawn(
        figure,
        "Each model's best score minus the chosen one's, on the same folds, with a 95% interval that "
        "allows for all the rivals. A line that crosses zero can't be told apart from the chosen model.",
    )


def curves(result: Result) -> list[tuple[str, list[CandidateDict]]]:
    """For each of the leading models, the setting with the most values and the candidates along it."""
    drawn = []
    for best in sorted(
        lookups.best_of_each(result), key=lambda candidate: candidate is not lookups.chosen(result)
    ):
        lines = [(setting, candidates_along(result, setting, best)) for setting in best["params"]]
        setting, line = max(lines, key=lambda pair: len(pair[1]), default=("", []))
        if len(line) > 2 or (len(line) == 2 and best is lookups.chosen(result)):
            drawn.append((setting, line))
    return drawn[:_MOST_CURVES]


def validation_curve(result: Result, evidence: Evidence) -> Drawn:
    lines, winner, metric = curves(result), lookups.chosen(result), result["metric"]
    figure, first = canvas.panel(y=phrases.capital(title(metric)))
    area, gap = first.get_position(), 0.05
    width = (area.width - gap * (len(lines) - 1)) / len(lines)
    entries, panels = {"validation": ("●", VALIDATION, "validation")}, []
    for position, (setting, line) in enumerate(lines):
        axes = first if position == 0 else canvas.place(figure, 0, 0, 1, 1)
        axes.set_position((area.x0 + position * (width + gap), area.y0, width, area.height))
        values = floats([candidate["params"][setting] for candidate in line])
        _setting_axis(axes, values, ticks=_TICKS[len(lines)])
        axes.set_xlabel(
            canvas.label(f"{line[0]['model']}: {setting}", 54 // len(lines)), size=canvas.SIZE, color=INK
        )
        axes.xaxis.set_label_coords(0.5, -0.3 / (area.height * canvas.HEIGHT))
        marker = "o" if len(line) <= 20 else ""
        scores = floats([candidate["score"] for candidate in line])
        axes.plot(values, scores, color=VALIDATION, marker=marker, markersize=3)
        fitted = floats([candidate["metrics"][metric]["train_mean"] for candidate in line])
        if not np.isnan(fitted).any():
            axes.plot(values, fitted, color=TRAINING)
            entries["training"] = ("●", TRAINING, "training")
        if any(candidate is winner for candidate in line):
            dots(axes, winner["params"][setting], winner["score"], INK, size=12, marker="*")
            entries["chosen"] = ("★", INK, "chosen")
        if position:
            axes.set_yticks([])
        axes.axhline(result["selected"]["score"], color=GREY, linewidth=0.8, linestyle="--", zorder=1)
        panels.append(axes)
    shown = np.array([axes.dataLim.intervaly for axes in panels])
    if result["baseline"] and result["better"] != "zero":  # one wild setting must not flatten the rest
        best = result["selected"]["score"]
        nearest = np.abs(shown - best).min(axis=1).max()
        if reach := 2 * max(abs(result["baseline"]["score"] - best), nearest):
            shown = shown.clip(
                *((None, best + reach) if result["better"] == "lower" else (best - reach, None))
            )
    margin = 0.07 * np.ptp(shown) or 0.1
    for axes in panels:
        axes.set_ylim(shown.min() - margin, shown.max() + margin)
    canvas.legend(figure, list(entries.values()))
    return Drawn(
        figure,
        f"Validation {meanings.measure(result)} as one setting changes. The dashed line is the chosen "
        "model's. Where a curve is flat, the exact value hardly matters.",
    )


def _setting_axis(axes: Axes, values: Floats, *, ticks: int) -> None:
    positions = values
    if values[0] > 0 and (values[-1] / values[0] > 60 or values[len(values) // 2] < values[-1] / 3):
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        positions = np.log(values)
    evenly = np.linspace(positions[0], positions[-1], ticks)
    marks = values[np.unique(np.abs(positions - evenly[:, None]).argmin(axis=1))]
    axes.set_xticks(marks, [canvas.tick(float(f"{mark:.3g}")) for mark in marks])
    axes.margins(x=0.1 if ticks > 3 else 0.17)


def losses(result: Result, evidence: Evidence) -> Drawn:
    winner, estimate, test = lookups.chosen(result), result["estimate"], result["test"]
    lines = [
        ("Training", TRAINING, winner["metrics"][result["metric"]]["train_mean"], None, None),
        ("Validation", VALIDATION, winner["score"], None, None),
        ("Expected", INK, estimate["value"], estimate["low"], estimate["high"]),
    ]
    if baseline := result["baseline"]:
        lines.append(("Baseline in validation" if test else "Baseline", GREY, baseline["score"], None, None))
    if test:
        lines.append(("Test", TEST, test["score"], test["low"], test["high"]))
        lines.append(("Baseline on the test", GREY, test["baseline"], None, None))
    lines = [line for line in lines if line[2] is not None]
    figure, axes = canvas.panel(phrases.capital(meanings.measure(result)), names=[line[0] for line in lines])
    for row, (_, colour, value, low, high) in enumerate(lines):
        bars(axes, row, low, high, colour)
        dots(axes, value, row, colour, size=8)
    axes.margins(x=0.08)
    caption = (
        "The training score is too good, because the model has seen those rows. The validation score is a "
        "little too good, because the model was picked by it. Expected corrects for that. Lines are 95% "
        "intervals."
    )
    if loss := loss_to_baseline(result, test):
        caption += f" On the test rows the model {loss}."
    return Drawn(figure, caption)


def learning_curve(result: Result, evidence: Evidence) -> Drawn:
    points = result["learning_curve"] or []
    rows, train, validation = floats(
        [(point["rows"], point["train"], point["validation"]) for point in points]
    ).T
    figure, axes = canvas.panel("Training rows", phrases.capital(title(result["metric"])))
    axes.plot(rows, train, color=TRAINING, marker="s", markersize=4)
    axes.plot(rows, validation, color=VALIDATION, marker="o", markersize=4)
    canvas.legend(figure, [("■", TRAINING, "training"), ("●", VALIDATION, "validation")])
    return Drawn(figure, "If the validation score is still improving at the right, more rows should help.")


def importance(result: Result, evidence: Evidence) -> Drawn:
    ranked = lookups.by_importance(result)[:_MOST_ROWS]
    names = [entry["feature"] for entry in ranked]
    caption = "How much worse the validation score gets when one predictor is shuffled."
    if any(entry["sd"] is not None for entry in ranked):
        caption += f" {_FOLD_SPREAD}"
    if any("cluster" in entry for entry in ranked):
        caption += " Closely correlated predictors are shuffled together, as one cluster."
    return Drawn(
        _with_spread(f"{phrases.capital(title(result['metric']))}, worse by", names, ranked, VALIDATION),
        caption,
    )


def slopes(result: Result) -> list[TermDict]:
    terms = result["coefficients"]["terms"] if result["coefficients"] else []
    return [term for term in terms if term["term"] != "(intercept)"][: 2 * _MOST_ROWS]


def coefficients(result: Result, evidence: Evidence) -> Drawn:
    terms = slopes(result)
    several = len({term["outcome"] for term in terms}) > 1
    names = [f"{term['outcome']}: {term['term']}" if several else term["term"] for term in terms]
    figure, axes = canvas.panel("Coefficient, per unit", names=names, height=canvas.rows_high(len(names)))
    axes.axvline(0, color=GREY, linewidth=0.8)
    dots(axes, floats([term["value"] for term in terms]), range(len(names)), TRAINING, size=7)
    return Drawn(figure, "Each coefficient is in its own predictor's units.")


def _with_spread(axis: str, names: list[str], entries: Sequence[ImportanceDict], colour: str) -> Figure:
    figure, axes = canvas.panel(axis, names=names, height=canvas.rows_high(len(names)))
    value, sd = floats([(entry["value"], entry["sd"]) for entry in entries]).T
    axes.axvline(0, color=GREY, linewidth=0.8)
    # Unlike the thin lines that stand for intervals.
    bars(axes, range(len(names)), value - sd, value + sd, colour, width=9, alpha=0.25)
    dots(axes, value, range(len(names)), colour, size=7)
    return figure
