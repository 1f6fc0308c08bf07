"""Plots of forecasts: each series with its fan, and the score at each lead."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator

from foldwise.core.question import LEAD, Question
from foldwise.findings.wording import title
from foldwise.report import forecasts
from foldwise.report.phrases import capital
from foldwise.report.plots import canvas
from foldwise.report.plots.canvas import GREY, INK, TRAINING, VALIDATION, Drawn, floats
from foldwise.results.evidence import Evidence, SeriesPanel
from foldwise.results.result import Result

_FEW = 4  # series, which each get the whole width
_NULL_STYLES = {"persistence": (INK, "--", "╍"), "climatology": (TRAINING, ":", "┉")}


def fans(result: Result, evidence: Evidence) -> Drawn:
    stage, colour, shown = canvas.stages(evidence, lambda summary: summary.get("series"))[-1]
    panels, question = shown["panels"], Question(**result["question"])
    columns = 1 if len(panels) <= _FEW else 2
    rows = ceil(len(panels) / columns)
    pitch = 2.7 if rows == 1 else 1.5 if columns == 1 else 1.15  # inches
    figure = canvas.Picture(figsize=(canvas.WIDTH, 0.3 + rows * pitch))
    width = canvas.WIDTH / columns
    names = canvas.labels([panel["name"] or _measure(result) for panel in panels], 54 // columns)
    for position, (panel, name) in enumerate(zip(panels, names, strict=True)):
        row, column = divmod(position, columns)
        left, bottom = column * width + 0.5, (rows - 1 - row) * pitch + 0.28
        axes = canvas.place(figure, left, bottom, width - 0.66, pitch - 0.52)
        axes.text(0, 1.04, name, size=canvas.SIZE - 1, color=INK, transform=axes.transAxes)
        _draw_series(axes, panel, colour, dated=shown["dated"], ticks=6 // columns)
    horizon, (near, far) = question.horizon or 1, shown["leads"]
    entries = [("●", GREY, "observed"), ("━", colour, _leads(1, near))]
    if far <= horizon:
        entries.append(("┉", colour, _leads(far, horizon)))
    caption = f"{capital(_measure(result))}, with the forecasts that were made in {_STAGES[stage]}."
    if "next" in panels[0]:
        entries.append(("━", TRAINING, "next"))
        caption += f" The next forecasts start from {shown['origin']}"
        caption += ", since the later rows are sealed." if stage != "test" and result["rows"]["test"] else "."
        if shown["levels"]:
            levels = " and ".join(f"{level:.0%}" for level in sorted(shown["levels"]))
            caption += f" Their fan should hold {levels} of values."
    else:
        caption += " The next forecasts need predictors, which `foldwise predict` takes."
    if len(panels) < result["forecast"]["series"]:
        caption += f" These are {len(panels)} of the {result['forecast']['series']:,} series."
    canvas.legend(figure, entries, left=0.5)
    return Drawn(figure, caption)


_STAGES = {"validation": "validation", "test": "the test"}


def _measure(result: Result) -> str:
    if result["classes"]:
        return f"chance of {result['positive']}"
    effort = result["roles"]["effort"]
    return f"{result['target']} per {effort}" if effort else result["target"]


def _leads(first: int, last: int) -> str:
    return f"lead {first}" if first == last else f"{first}–{last} ahead"


def _draw_series(axes: Axes, panel: SeriesPanel, colour: str, *, dated: bool, ticks: int) -> None:
    def times(at: list[float]) -> Any:
        return np.datetime64(0, "s") + (floats(at) * 86_400).astype("m8[s]") if dated else floats(at)

    observed = panel["observed"]
    size = 2 if len(observed["at"]) > 60 or ticks < 6 else 3.5
    canvas.dots(axes, times(observed["at"]), observed["values"], GREY, size=size)
    usual = np.median(np.diff(observed["at"])) if len(observed["at"]) > 1 else np.inf
    for past, style in ((panel["nearest"], "-"), (panel["furthest"], ":")):
        breaks = np.flatnonzero(np.diff(past["at"]) > 12 * usual) + 1  # no line crosses a long gap
        at = np.insert(floats(past["at"]), breaks, floats(past["at"])[breaks])
        values = np.insert(floats(past["values"]), breaks, np.nan)
        axes.plot(times(at.tolist()), values, color=colour, linewidth=1, linestyle=style)
    if "next" in panel:
        at = times(panel["next"]["at"])
        for fan in panel["fans"]:
            low, high = floats(fan["low"]), floats(fan["high"])
            if len(at) == 1:
                axes.vlines(at, low, high, color=TRAINING, alpha=0.25, linewidth=6)
            else:
                axes.fill_between(at, low, high, color=TRAINING, alpha=0.2, linewidth=0)
        marker = "o" if len(at) == 1 else ""
        axes.plot(at, panel["next"]["values"], color=TRAINING, linewidth=1.3, marker=marker, markersize=3)
    axes.tick_params(labelsize=canvas.SIZE - 2, pad=2)
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: canvas.tick(value)))
    if dated:
        locator = AutoDateLocator(minticks=1, maxticks=ticks + 1)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))  # type: ignore[no-untyped-call]
    else:
        axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=True))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.10g}"))


def by_lead(result: Result, evidence: Evidence) -> Drawn:
    scores = next(table for table in result["scores_by"] if table["column"] == LEAD)["subgroups"]
    step = Question(**result["question"]).step
    assert step is not None
    figure, axes = canvas.panel(f"{capital(step.name)}s ahead", capital(title(result["metric"])))
    leads = [int(lead["value"]) for lead in scores]
    low, high, own = (floats([lead[part] for lead in scores]) for part in ("low", "high", "score"))
    axes.fill_between(leads, low, high, color=VALIDATION, alpha=0.18, linewidth=0)
    axes.plot(
        leads, own, color=VALIDATION, linewidth=2.2, marker="o" if len(leads) < 15 else "", markersize=4
    )
    entries = [("━", VALIDATION, "chosen model")]
    for name, (colour, style, symbol) in _NULL_STYLES.items():
        axes.plot(leads, floats([lead["nulls"][name] for lead in scores]), color=colour, linestyle=style)
        entries.append((symbol, colour, name))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if result["better"] == "lower":
        axes.set_ylim(bottom=0)
    canvas.legend(figure, entries)
    caption = "Validation scores; shading is the chosen model's 95% interval."
    return Drawn(figure, " ".join([caption, *forecasts.usefulness(result)]))
