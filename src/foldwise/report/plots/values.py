"""Plots of predicted quantities."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from foldwise.core.rounding import figure as rounded
from foldwise.evidence.summaries import SHARES
from foldwise.report.plots import canvas
from foldwise.report.plots.canvas import GREY, VALIDATION, Drawn, floats
from foldwise.results.evidence import Band, Evidence
from foldwise.results.result import Result


def observed(result: Result, evidence: Evidence) -> Drawn:
    figure, axes = canvas.panel(f"Predicted {result['target']}", f"Observed {result['target']}")
    shown, ends, caption = [], [], "On the dashed line a prediction is exact; above it, too low."
    for stage in canvas.stages(evidence, lambda summary: summary.get("fit")):
        name, colour, fit = stage
        if "cells" not in fit:
            marker = "^" if name == "test" else "o"
            canvas.dots(axes, fit["predicted"], fit["observed"], colour, size=4, marker=marker, alpha=0.65)
            ends += fit["predicted"] + fit["observed"]
        elif name == "validation":
            density = np.ma.log(np.ma.masked_equal(fit["cells"], 0))
            shades = LinearSegmentedColormap.from_list("", ["#fae8c0", VALIDATION, "#5c3d00"])
            extent = canvas.extent(fit["range"] * 2)
            axes.imshow(
                density, cmap=shades, origin="lower", extent=extent, aspect="auto", interpolation="none"
            )
            ends += fit["range"]
            caption += (
                " Darker cells hold more validation rows, on a log scale; the outermost take any beyond."
            )
        else:
            continue  # one density would hide the other
        shown.append(stage)
    if bands := evidence["validation"].get("intervals"):
        band = bands["by_prediction"]
        _shade(axes, band["at"], band, VALIDATION)
        for end in (band["low"], band["high"]):  # shading alone is lost on a density
            axes.plot(band["at"], floats(end), color=canvas.INK, linewidth=0.7, linestyle=":")
        caption += f" Dotted lines bound the usual {bands['level']:.0%} prediction interval."
    low, high = min(ends), max(ends)
    margin = 0.03 * (high - low) or 1
    canvas.diagonal(axes, low, high)
    axes.set(xlim=(low - margin, high + margin), ylim=(low - margin, high + margin))
    canvas.stage_legend(figure, shown, "●▲")
    return Drawn(figure, caption)


def _shade(axes: Axes, at: Any, band: Band, colour: str) -> None:
    axes.fill_between(at, floats(band["low"]), floats(band["high"]), color=colour, alpha=0.16, linewidth=0)


def tolerance(result: Result, evidence: Evidence) -> Drawn:
    figure, axes = canvas.panel(f"Tolerance, in the units of {result['target']}", "Predictions within it")
    shown = canvas.stages(evidence, lambda summary: summary.get("tolerance"))
    for name, colour, errors in shown:
        axes.plot(errors, SHARES, color=colour, linewidth=canvas.WEIGHT[name])
    axes.set_xlim(left=0)
    canvas.percent(axes.yaxis)
    canvas.stage_legend(figure, shown)
    half, most = (rounded(shown[0][2][np.abs(SHARES - share).argmin()]) for share in (0.5, 0.9))
    return Drawn(
        figure, f"Half of the validation predictions are within {half} of the truth, and 90% within {most}."
    )


def through_time(result: Result, evidence: Evidence) -> Drawn:
    target = f"Share {result['positive']}" if result["classes"] else result["target"]
    figure, axes = canvas.panel(result["roles"]["time"] or "Time", target)
    shown = canvas.stages(evidence, lambda summary: summary.get("time"))
    caption = "Each prediction comes from a model that had not seen that row."

    def times(at: list[float]) -> Any:
        return np.datetime64(0, "s") + (floats(at) * 86_400).astype("m8[s]") if shown[0][2]["dated"] else at

    levels = []
    for _, colour, bands in canvas.stages(evidence, lambda summary: summary.get("intervals")):
        if band := bands.get("by_time"):
            _shade(axes, times(band["at"]), band, colour)
            levels.append(bands["level"])
    if levels:
        caption += f" Shading is the {levels[0]:.0%} prediction interval for a single row."
    for _, colour, series in shown:
        at = times(series["at"])
        canvas.dots(axes, at, series["observed"], GREY, size=2.5 if len(at) > 60 else 4)
        axes.plot(at, series["predicted"], color=colour, linewidth=1.2, marker="o" if len(at) == 1 else "")
    if shown[0][2]["dated"]:
        locator = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    canvas.legend(figure, [("●", GREY, "observed"), *(("━", colour, name) for name, colour, _ in shown)])
    averaged = " Rows close in time are averaged." if any(series["averaged"] for *_, series in shown) else ""
    return Drawn(figure, caption + averaged)
