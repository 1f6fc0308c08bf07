"""Plots of a classifier's predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure

from foldwise.core.rounding import figure as rounded
from foldwise.core.rounding import share
from foldwise.evidence.summaries import FALSE_ALARMS, THRESHOLDS
from foldwise.report.plots import canvas
from foldwise.report.plots.canvas import CLASSES, GREY, INK, MARKERS, VALIDATION, Drawn, floats
from foldwise.report.target_words import target_words
from foldwise.results.evidence import DecisionBoundary, Evidence
from foldwise.results.result import Result, target_kind

_MOST_CLASSES = 8


def confusion(result: Result, evidence: Evidence) -> Drawn:
    cells, names = floats(evidence["validation"]["confusion"]), [str(label) for label in result["classes"]]
    if len(names) > _MOST_CLASSES:
        common = np.sort(np.argsort(-cells.sum(axis=1), kind="stable")[: _MOST_CLASSES - 1])
        merge = np.eye(len(names))[common]
        merge = np.vstack([merge, 1 - merge.sum(axis=0)])
        cells, names = merge @ cells @ merge.T, [*(names[code] for code in common), "(others)"]
    figure, axes = canvas.panel("Predicted", "Observed", names=names, longest=16)
    shares = cells / np.maximum(cells.sum(axis=1, keepdims=True), 1e-12)
    edges = np.arange(len(names) + 1) - 0.5
    shades = LinearSegmentedColormap.from_list("", ["#fdf8ee", VALIDATION])
    axes.pcolormesh(edges, edges, shares, cmap=shades, vmin=0, vmax=1, edgecolor="white", linewidth=1)
    axes.set_xticks(range(len(names)), canvas.labels(names, 44 // len(names)))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    roomy = len(names) <= 4
    for (row, column), count in np.ndenumerate(cells):
        if roomy or count:
            part = share(shares[row, column])
            rows = f"{count:,.0f}" if count.is_integer() else rounded(count, 10)
            words = f"{rows}\n({part})" if roomy else part
            size = canvas.SIZE if roomy else canvas.SIZE - 2
            axes.text(column, row, words, ha="center", va="center", size=size, color=INK)
    return Drawn(
        figure, "Validation rows, with each cell's share of its observed class. The diagonal is right."
    )


def roc(result: Result, evidence: Evidence) -> Drawn:
    figure, axes = canvas.panel(target_words(result).false_alarms, "Found (recall)")
    canvas.diagonal(axes)
    shown = canvas.stages(evidence, lambda summary: summary.get("roc"))
    for name, colour, hits in shown:
        axes.plot([0, *FALSE_ALARMS], [0, *hits], color=colour, linewidth=canvas.WEIGHT[name])
    canvas.percent(axes.xaxis)
    canvas.percent(axes.yaxis)
    canvas.stage_legend(figure, shown)
    over = "the folds" if len(result["classes"]) == 2 else "the folds, and over each class against the rest"
    return Drawn(
        figure, f"The nearer the top left, the better; the dashed line is guessing. Averaged over {over}."
    )


def calibration(result: Result, evidence: Evidence) -> Drawn:
    binary = len(result["classes"]) == 2
    of = f"class {str(result['positive'])!r}" if binary else "the likeliest class"
    figure, axes = canvas.panel(f"Predicted probability of {of}", "How often it was so")
    canvas.diagonal(axes)
    shown = canvas.stages(evidence, lambda summary: summary.get("calibration"))
    for (_, colour, curve), marker in zip(shown, MARKERS, strict=False):
        axes.plot(curve["stated"], curve["observed"], color=colour, marker=marker, markersize=5)
    canvas.percent(axes.xaxis)
    canvas.percent(axes.yaxis)
    canvas.stage_legend(figure, shown, "●▲")
    return Drawn(
        figure,
        "Rows grouped by their predicted probability. On the dashed line, what is called 70% likely happens "
        "70% of the time. Small groups stray from it by chance.",
    )


def threshold(result: Result, evidence: Evidence) -> Drawn:
    figure, axes = canvas.panel(
        f"{target_kind(result).class_score.capitalize()} needed to predict {str(result['positive'])!r}",
        "On validation rows",
    )
    rates = evidence["validation"]["threshold"]
    curves = [
        ("recall", rates["recall"], VALIDATION, "-", "━"),
        ("specificity", rates["specificity"], INK, "-", "━"),
        ("precision", rates["precision"], CLASSES[0], ":", "┅"),
    ]
    precision = ", and precision the share of positive calls that are right"
    if not target_kind(result).all_observed:  # nobody knows which calls on the other rows are right
        curves, precision = curves[:2], ""
    for _, values, colour, line, _ in curves:
        axes.plot(THRESHOLDS, floats(values), color=colour, linestyle=line, linewidth=1.6)
    cutoff = _cutoff(result)
    axes.axvline(cutoff, color=GREY, linewidth=0.8, linestyle="--")
    canvas.percent(axes.yaxis)
    canvas.legend(figure, [(symbol, colour, name) for name, _, colour, _, symbol in curves])
    return Drawn(
        figure,
        f"Recall is the share of positive rows that are found, specificity that of the others{precision}. "
        f"The threshold in use is {rounded(cutoff)}.",
    )


def boundary(result: Result, evidence: Evidence) -> Drawn:
    drawn = evidence["boundary"]
    assert drawn is not None
    figure = boundary_figure(
        drawn, result["features"], result["classes"], result["positive"], _cutoff(result)
    )
    shown = len(drawn["x"])
    some = "Training rows" if shown == result["rows"]["train"] else f"{shown} of the training rows"
    return Drawn(
        figure,
        f"Shading is the class that the final model predicts. {some} are shown by their observed class.",
    )


def boundary_figure(
    drawn: DecisionBoundary,
    features: Sequence[str],
    names: Sequence[object],
    positive: object,
    threshold: float = 0.5,
) -> Figure:
    """A decision boundary under the rows. `names` are the classes, of which there may be up to eight."""
    figure, axes = canvas.panel(*features)
    colours = list(CLASSES[: len(names)])
    if len(names) == 2 and names[0] != positive:
        colours.reverse()  # the positive class always has the first colour
    if "probability" in drawn:
        proba, cutoff = floats(drawn["probability"]), threshold - 1e-6
        levels, sides = [-1, cutoff, 2], [CLASSES[1], CLASSES[0]]
        axes.contourf(proba, levels, colors=sides, alpha=0.12, extent=drawn["extent"])
        if proba.min() < cutoff < proba.max():
            axes.contour(proba, [cutoff], colors=INK, linewidths=1.2, extent=drawn["extent"])
    else:
        shades: dict[str, Any] = {
            "cmap": ListedColormap(colours),
            "vmin": -0.5,
            "vmax": len(names) - 0.5,
            "alpha": 0.18,
        }
        axes.imshow(
            drawn["predicted"], origin="lower", extent=canvas.extent(drawn["extent"]), aspect="auto", **shades
        )
    x, y, kind = floats(drawn["x"]), floats(drawn["y"]), np.array(drawn["classes"])
    for position, colour in enumerate(colours):
        rows = kind == position
        canvas.dots(
            axes, x[rows], y[rows], colour, size=4.5, marker=MARKERS[position], alpha=0.8, clip_on=False
        )
    canvas.legend(figure, list(zip("●▲■◆▼✚★✖", colours, map(str, names), strict=False)))
    return figure


def _cutoff(result: Result) -> float:
    stated = result["selected"]["threshold"]
    return 0.5 if stated is None else stated
