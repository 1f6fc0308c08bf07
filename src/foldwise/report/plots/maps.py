"""Maps: of the final model's predictions, and of the held-out rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from foldwise.core.arrays import Floats, Ints
from foldwise.core.rounding import figure as rounded
from foldwise.core.rounding import share
from foldwise.report.plots import canvas
from foldwise.report.plots.canvas import FAINT, Drawn, floats
from foldwise.results.evidence import Evidence, PlaceValues
from foldwise.results.result import Result, target_kind

_PURPLE, _LILAC, _NEUTRAL, _PEACH, _RUST = "#542788", "#a99fcf", "#c9cfd6", "#f0a868", "#a63603"
_KEY_WIDTH = 1.55  # inches


def prediction_map(result: Result, evidence: Evidence) -> Drawn:
    drawn = evidence["prediction_map"]
    values, outside = floats(drawn["values"]), np.array([list(row) for row in drawn["outside"]]) == "x"
    height = float(np.clip((canvas.WIDTH - _KEY_WIDTH) * drawn["aspect"], 2.2, 4.4))
    figure = canvas.Picture(figsize=(canvas.WIDTH, height))
    axes = canvas.place(figure, 0.05, 0.05, canvas.WIDTH - _KEY_WIDTH, height - 0.1)
    axes.set_axis_off()
    classes = result["classes"] if drawn["band"] == "predicted" else []
    low, high = (0, 1) if result["classes"] else np.nanquantile(values, [0.01, 0.99])
    colours = ListedColormap(np.resize(canvas.CLASSES, len(classes)).tolist()) if classes else "viridis"
    shown: dict[str, Any] = {"extent": (0, 1, 1, 0), "aspect": drawn["aspect"], "interpolation": "none"}
    limits = (-0.5, len(classes) - 0.5) if classes else (low, high)
    image = axes.imshow(values, cmap=colours, vmin=limits[0], vmax=limits[1], **shown)
    axes.imshow(np.where(outside, 1, np.nan), cmap=ListedColormap([_NEUTRAL]), alpha=0.85, **shown)
    axes.plot(floats(drawn["x"]), floats(drawn["y"]), "o", ms=2.6, mfc="white", mec=canvas.INK, mew=0.5)
    axes.set(xlim=(0, 1), ylim=(1, 0))
    key = canvas.place(figure, canvas.WIDTH - _KEY_WIDTH + 0.2, 0.15, 0.14, height - 0.6)
    figure.colorbar(image, cax=key).outline.set_visible(False)
    if classes:
        key.set_yticks(range(len(classes)), [canvas.label(each, 14) for each in classes])
    else:
        canvas.numbered(key.yaxis)
    name = result["target"] if drawn["band"] == "predicted" else drawn["band"].replace("_", " of ", 1)
    key.text(0, 1.04, canvas.label(name, 19), size=canvas.SIZE, color=canvas.INK, transform=key.transAxes)
    dots = f"{target_kind(result).observation}s"
    return Drawn(
        figure,
        f"The model of the training rows on a sample of the rasters' cells, with its {dots} as dots. Grey "
        f"cells ({share(outside.sum() / max(1, np.isfinite(values).sum()))}) are outside the area of "
        "applicability. foldwise predict writes the whole map.",
    )


def errors(result: Result, evidence: Evidence) -> Drawn:
    places = evidence["errors"]
    values = np.nan_to_num(floats(places["values"]))
    if len(result["classes"]) > 2:
        kinds = [("right", _NEUTRAL, "o"), ("some wrong", _PEACH, "D"), ("mostly wrong", _RUST, "X")]
        figure = _map(places, (values > 0).astype(int) + (values > 0.5), kinds)
        what = "Where validation rows got the wrong class."
    else:
        sizes = np.abs(values)
        small, large = (float(f"{each:.2g}") for each in np.quantile(sizes, [0.5, 0.85]))
        near, far = (rounded(each) if each < 10 else canvas.tick(each) for each in (small, large))
        kinds = [
            (f"within {near}", _NEUTRAL, "o"),
            ("too low", _PEACH, "^"),
            ("too high", _LILAC, "v"),
            (f"over {far} too low", _RUST, "^"),
            (f"over {far} too high", _PURPLE, "v"),
        ]
        kind = np.where(sizes <= small, 0, 1 + (values < 0) + 2 * (sizes > large))
        figure = _map(places, kind, kinds, order=(3, 1, 0, 2, 4))
        what = f"the probability of {result['positive']}" if result["classes"] else result["target"]
        what = f"Where held-out predictions of {what} were too low or too high."
    return Drawn(figure, f"{what} Patches of one colour show something that the model lacks. {_how(places)}")


def applicability(result: Result, evidence: Evidence) -> Drawn:
    places = evidence["applicability"]
    ratio = floats(places["values"])
    kinds = [("well inside", _NEUTRAL, "o"), ("near the edge", _PEACH, "D"), ("outside", _RUST, "X")]
    return Drawn(
        _map(places, (ratio > 2 / 3).astype(int) + (ratio > 1), kinds),
        "How unlike its training rows each validation row's predictors were. The score holds inside the "
        f"area, and {share(places['outside'])} of rows were outside it. Predictions mark new rows "
        f"that are. {_how(places)}",
    )


def _how(places: PlaceValues) -> str:
    where = "in one cell of a grid" if places["gridded"] else "at one place"
    return f"North is up, and rows {where} are averaged."


def _map(
    places: PlaceValues, kind: Ints, kinds: Sequence[tuple[str, str, str]], order: Sequence[int] = (2, 1, 0)
) -> Figure:
    """Each kind has a name, a colour and a marker. Later ones are drawn on top; `order` is the key's."""
    x, y = floats(places["x"]), floats(places["y"])
    x = x * (max(np.cos(np.radians((y.min() + y.max()) / 2)), 0.2) if places["lonlat"] else 1)
    figure = canvas.Picture(figsize=(canvas.WIDTH, canvas.HEIGHT))
    axes = canvas.place(figure, 0, 0, canvas.WIDTH, canvas.HEIGHT)
    axes.set_axis_off()
    right, top = canvas.WIDTH - _KEY_WIDTH, canvas.HEIGHT - 0.05
    axes.plot([0.05, right, right, 0.05, 0.05], [0.05, 0.05, top, top, 0.05], color=FAINT, linewidth=0.8)
    scale = 0.92 * min((right - 0.05) / (np.ptp(x) or 1e-9), (top - 0.05) / (np.ptp(y) or 1e-9))

    def placed(values: Floats, end: float) -> Floats:
        return np.asarray((end + 0.05) / 2 + (values - (values.min() + values.max()) / 2) * scale)

    x, y, size = placed(x, right), placed(y, top), 6.0 if len(x) < 250 else 4.5
    for at, (name, colour, marker) in enumerate(kinds):
        line = top - 0.15 - 0.22 * order.index(at)
        across, up = np.append(x[kind == at], right + 0.14), np.append(y[kind == at], line)
        canvas.dots(axes, across, up, colour, size=size * (0.75 if marker in "oD" else 1.1), marker=marker)
        axes.text(right + 0.26, line, name, size=canvas.SIZE, color=canvas.INK, va="center")
    axes.set(xlim=(0, canvas.WIDTH), ylim=(0, canvas.HEIGHT))
    return figure
