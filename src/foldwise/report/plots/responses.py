"""Response curves, as small panels on one scale."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from foldwise.core.arrays import Floats
from foldwise.core.errors import counted
from foldwise.report.plots import canvas
from foldwise.report.plots.canvas import CLASSES, FAINT, GREY, INK, SIZE, TRAINING, Drawn, floats
from foldwise.results.evidence import Evidence, ResponseCurve
from foldwise.results.result import Result

_LEFT, _GAP, _BELOW, _ABOVE = 0.72, 0.22, 0.56, 0.3  # inches
_UPRIGHT_LETTERS = 20
_MOST_CLASSES = 5  # that a legend has room for


def response(result: Result, evidence: Evidence) -> Drawn:
    curves = evidence["responses"]
    rows, total, folds = curves[0]["rows"], result["rows"]["train"], curves[0]["folds"]
    which = "every training row" if rows >= total else f"{rows:,} typical training rows"
    words = [
        f"The mean prediction when one predictor is set to each value in {which}.",
        f"Shading spans the curves from {counted(folds, 'fold')}, and is not a confidence interval.",
    ]
    if result["cv"]["scheme"] == "forward":
        words.append("Early folds learned from few dates, and stray most.")
    if any(curve["rug"] for curve in curves):
        words.append("Ticks show where the data lie.")
    if len(curves[0]["outcomes"]) > _MOST_CLASSES:
        words.append(f"Shown: the {_MOST_CLASSES} classes that respond most.")
    clustered = {entry.get("cluster") for entry in result["importance"] or ()}
    if any(curve["predictor"] in clustered for curve in curves):
        words.append("The other predictors of a cluster move with the one that is shown.")
    return Drawn(panels(curves, result["target"]), " ".join(words))


def panels(curves: Sequence[ResponseCurve], target: str) -> Figure:
    """One set of axes holds them all, in inches across and up, which is much quicker than one each."""
    columns, lines = min(2, len(curves)), (len(curves) + 1) // 2
    height = 1.25 if lines > 1 else canvas.HEIGHT - _BELOW - _ABOVE
    width = (canvas.WIDTH - _LEFT - _GAP * columns) / columns
    figure = canvas.Picture(figsize=(canvas.WIDTH, lines * (height + _BELOW) + _ABOVE))
    axes = canvas.place(figure, 0, 0, *figure.get_size_inches())
    axes.set_axis_off()
    outcomes = curves[0]["outcomes"]
    moves = sum(np.nan_to_num(np.ptp(floats(curve["predicted"]), axis=1)) for curve in curves)
    shown = sorted(np.argsort(-np.asarray(moves), kind="stable")[:_MOST_CLASSES])
    colours = dict(zip(shown, CLASSES if len(shown) > 1 else [TRAINING], strict=False))
    ends = np.concatenate([floats(part)[shown].ravel() for c in curves for part in (c["low"], c["high"])])
    least, most = _padded(ends, below=0.12, above=0.04)
    for position, curve in enumerate(curves):
        left = _LEFT + position % columns * (width + _GAP)
        bottom = _BELOW + (lines - 1 - position // columns) * (height + _BELOW)
        marks = _ticks(least + 0.05 * (most - least), most, 4)
        levels = bottom + (marks - least) / (most - least) * height
        canvas.bars(axes, levels, left, left + width, FAINT, width=0.6)
        for mark, level in zip(marks, levels, strict=True) if position % columns == 0 else ():
            _write(axes, left - 0.06, level, canvas.tick(mark), ha="right", va="center")
        x = left + width * _horizontal_axis(axes, curve, left, bottom, width)
        for order, (outcome, colour) in enumerate(colours.items()):
            y, low, high = (
                bottom + (floats(part[outcome]) - least) / (most - least) * height
                for part in (curve["predicted"], curve["low"], curve["high"])
            )
            if curve["kind"] == "category":
                beside = x + 0.05 * (order - (len(colours) - 1) / 2)
                axes.vlines(beside, low, high, color=colour, alpha=0.25, linewidth=7)
                canvas.dots(axes, beside, y, colour, size=5)
            else:
                axes.fill([*x, *x[::-1]], [*low, *high[::-1]], color=colour, alpha=0.2, linewidth=0)
                axes.plot(x, y, color=colour, linewidth=1.6, marker="o" if len(x) < 4 else "", markersize=4)
    what = {"value": f"Predicted {target}", "decision": "Decision value"}.get(curves[0]["scale"])
    what = what or curves[0]["scale"].capitalize() + (
        f" of class {str(outcomes[0])!r}" if len(outcomes) == 1 else ""
    )
    middle = (figure.get_figheight() + _BELOW - _ABOVE) / 2
    _write(axes, 0.04, middle, canvas.label(what, 40), rotation=90, ha="left", va="center")
    axes.set(xlim=(0, canvas.WIDTH), ylim=(0, figure.get_figheight()))
    if len(colours) > 1:
        canvas.legend(figure, [("━", colour, str(outcomes[at])) for at, colour in colours.items()])
    return figure


def _horizontal_axis(axes: Axes, curve: ResponseCurve, left: float, bottom: float, width: float) -> Floats:
    """Draw it with the rug, and give the values' positions as shares of the width."""
    letters, rug = int(width / canvas.CHARACTER), np.empty(0)
    if curve["kind"] == "category":
        x = marks = (np.arange(len(curve["values"])) + 0.5) / len(curve["values"])
        names = [canvas.label(value, _UPRIGHT_LETTERS) for value in curve["values"]]
        if max(map(len, curve["values"])) >= letters // len(x):  # too long to sit side by side
            for mark, name in zip(marks, names, strict=True):
                upright = {"rotation": 90, "ha": "right", "va": "bottom", "size": SIZE - 2, "color": GREY}
                axes.text(left + width * mark - 0.04, bottom + 0.04, name, **upright)  # type: ignore[arg-type]
            names = [""] * len(x)
    else:
        values, rug = (
            np.array(positions, dtype="M8[s]").astype(float) if curve["kind"] == "date" else floats(positions)
            for positions in (curve["values"], curve["rug"])
        )
        low, high = _padded(values, below=0.04, above=0.04)
        if curve["kind"] == "date":
            marks, names = _date_ticks(low, high, letters)
        else:
            marks = values if len(values) < 3 else _ticks(low, high, 3 if letters < 30 else 5)
            names = list(map(canvas.tick, marks))
        x, rug, marks = ((positions - low) / (high - low) for positions in (values, rug, marks))
    axes.plot([left, left + width], [bottom, bottom], color=GREY, linewidth=0.8)
    for places, shape, size in ((marks, 3, 3), (rug, 2, 5)):  # matplotlib's ticks down and up
        style = {"marker": shape, "markersize": size, "markeredgewidth": 0.6, "color": GREY, "linestyle": ""}
        axes.plot(left + width * places, np.full(len(places), bottom), **style)  # type: ignore[arg-type]
    for mark, name in zip(marks, names, strict=True):
        _write(axes, left + width * mark, bottom - 0.19, name, ha="center")
    _write(axes, left + width / 2, bottom - 0.37, canvas.label(curve["predictor"], letters), ha="center")
    return x


def _date_ticks(low: float, high: float, letters: int) -> tuple[Floats, list[str]]:
    """Ticks and labels for an axis of seconds, in the coarsest unit that the span has two of."""
    for unit in ("Y", "M", "D", "h", "m", "s"):
        first, last = np.array([low, high]).astype("M8[s]").astype(f"M8[{unit}]")
        one = np.timedelta64(1, unit)
        if len(starts := np.arange(first + one, last + one, one)) > 1:
            break
    room = max(1, letters // (8 if unit == "Y" else 12))
    step = max(1, -(-len(starts) // room))
    starts = starts[(len(starts) - 1) % step // 2 :: step]
    names = starts.astype(str) if unit in "YMD" else [str(start.astype("M8[m]"))[5:] for start in starts]
    return starts.astype("M8[s]").astype(float), [name.replace("T", " ") for name in names]


def _padded(values: Floats, *, below: float, above: float) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
    span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0
    return low - below * span, high + above * span


def _ticks(low: float, high: float, most: int) -> Floats:
    marks = floats(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10], min_n_ticks=2).tick_values(low, high))
    return np.asarray(marks[(marks >= low) & (marks <= high)])


def _write(axes: Axes, x: float, y: float, words: str, **style: object) -> None:
    axes.text(x, y, words, size=SIZE, color=INK, **style)  # type: ignore[arg-type]
