"""Maps: of the final model's predictions, and of the held-out rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.colours import class_colours
from foldwise.core.rounding import figure as rounded
from foldwise.core.rounding import share
from foldwise.report.plots import canvas
from foldwise.report.plots.canvas import FAINT, Drawn, floats
from foldwise.report.plots.scale_bar import ROOM, metres_in_x, scale_bar
from foldwise.results.evidence import Evidence, PlaceValues
from foldwise.results.result import Result, target_kind

_PURPLE, _LILAC, _NEUTRAL, _PEACH, _RUST = "#542788", "#a99fcf", "#c9cfd6", "#f0a868", "#a63603"
_KEY_WIDTH = 1.55  # inches
_KEY_LINE = 0.19  # inches
_MOST_KEYS = 20
_STRIPED_SIDE = 480  # pixels


def prediction_map(result: Result, evidence: Evidence) -> Drawn:
    drawn = evidence["prediction_map"]
    values, outside = floats(drawn["values"]), np.array([list(row) for row in drawn["outside"]]) == "x"
    classes = result["classes"] if drawn["band"] == "predicted" else []
    shown = np.unique(values[np.isfinite(values)]).astype(int) if classes else np.arange(0)
    if len(shown) > _MOST_KEYS:
        shown = np.sort(np.argsort(-np.bincount(values[np.isfinite(values)].astype(int)))[:_MOST_KEYS])
    room = canvas.WIDTH - _KEY_WIDTH
    height = float(np.clip(max(room * drawn["aspect"], _KEY_LINE * len(shown) + 0.4), 2.2, 4.4))
    width = min(room, (height - 0.1) / drawn["aspect"])
    left, top = 0.05 + (room - width) / 2, height + ROOM
    figure = canvas.Picture(figsize=(canvas.WIDTH, top))
    axes = canvas.place(figure, left, ROOM + 0.05, width, width * drawn["aspect"])
    axes.set_axis_off()
    name = result["target"] if drawn["band"] == "predicted" else drawn["band"].replace("_", " of ", 1)
    words: dict[str, Any] = {"size": canvas.SIZE, "color": canvas.INK, "transform": figure.dpi_scale_trans}
    figure.text(room + 0.2, top - 0.25, canvas.label(name, 19), **words)
    laid: dict[str, Any] = {"extent": (0, 1, 1, 0), "aspect": "auto", "interpolation": "none"}
    if classes:
        colours = class_colours(len(classes))
        axes.imshow(values, cmap=ListedColormap(colours), vmin=-0.5, vmax=len(classes) - 0.5, **laid)
        for line, at in enumerate(shown):
            up = top - 0.5 - _KEY_LINE * line
            figure.text(room + 0.2, up, "■", **words).set(color=colours[at], size=canvas.SIZE + 2)
            figure.text(room + 0.38, up, canvas.label(classes[at], 16), **words)
    else:
        low, high = (0, 1) if result["classes"] else np.nanquantile(values, [0.01, 0.99])
        image = axes.imshow(values, cmap="viridis", vmin=low, vmax=high, **laid)
        key = canvas.place(figure, room + 0.2, ROOM + 0.1, 0.14, height - 0.5)
        figure.colorbar(image, cax=key).outline.set_visible(False)
        canvas.numbered(key.yaxis)
    axes.imshow(_stripes(outside), cmap=ListedColormap(["white"]), **laid)
    axes.plot(floats(drawn["x"]), floats(drawn["y"]), "o", ms=2.6, mfc="white", mec=canvas.INK, mew=0.5)
    axes.set(xlim=(0, 1), ylim=(1, 0))
    if "width" in drawn:
        metres = 1 if drawn.get("in_metres") else None
        scale_bar(axes, left, inches_per_unit=width / drawn["width"], metres_per_unit=metres)
    dots = f"{target_kind(result).observation}s"
    unnamed = f" The key has the {_MOST_KEYS} commonest classes." if len(shown) == _MOST_KEYS else ""
    return Drawn(
        figure,
        f"The model of the training rows on a sample of the rasters' cells, with its {dots} as dots. Striped "
        f"cells ({share(outside.sum() / max(1, np.isfinite(values).sum()))}) are outside the area of "
        f"applicability.{unnamed} foldwise predict writes the whole map.",
    )


def _stripes(cells: Bools) -> Floats:
    """An image of diagonal stripes over these cells, between which their own colours still show."""
    times = -(-_STRIPED_SIDE // max(cells.shape))
    fine = cells.repeat(times, axis=0).repeat(times, axis=1)
    return np.where(fine & (np.indices(fine.shape).sum(axis=0) % 6 < 2), 1, np.nan)


def errors(result: Result, evidence: Evidence) -> Drawn:
    places = evidence["errors"]
    values = np.nan_to_num(floats(places["values"]))
    if len(result["classes"]) > 2:
        kinds = [("right", _NEUTRAL, "o"), ("some wrong", _PEACH, "D"), ("mostly wrong", _RUST, "X")]
        figure = _map(evidence, places, (values > 0).astype(int) + (values > 0.5), kinds)
        what = "Where validation rows got the wrong class."
    else:
        sizes = np.abs(values)
        small, large = (float(f"{size:.2g}") for size in np.quantile(sizes, [0.5, 0.85]))
        near, far = (rounded(size) if size < 10 else canvas.tick(size) for size in (small, large))
        kinds = [
            (f"within {near}", _NEUTRAL, "o"),
            ("too low", _PEACH, "^"),
            ("too high", _LILAC, "v"),
            (f"over {far} too low", _RUST, "^"),
            (f"over {far} too high", _PURPLE, "v"),
        ]
        kind = np.where(sizes <= small, 0, 1 + (values < 0) + 2 * (sizes > large))
        figure = _map(evidence, places, kind, kinds, order=(3, 1, 0, 2, 4))
        what = f"the probability of {result['positive']}" if result["classes"] else result["target"]
        what = f"Where held-out predictions of {what} were too low or too high."
    return Drawn(figure, f"{what} Patches of one colour show something that the model lacks. {_how(places)}")


def applicability(result: Result, evidence: Evidence) -> Drawn:
    places = evidence["applicability"]
    ratio = floats(places["values"])
    kinds = [("well inside", _NEUTRAL, "o"), ("near the edge", _PEACH, "D"), ("outside", _RUST, "X")]
    return Drawn(
        _map(evidence, places, (ratio > 2 / 3).astype(int) + (ratio > 1), kinds),
        "A row is inside the area if its predictors resemble those that the model learned from, and the "
        f"score holds only there. In validation, {share(places['outside'])} of the rows were outside. New "
        f"rows like those are marked outside_area. {_how(places)}",
    )


def _how(places: PlaceValues) -> str:
    where = "in one cell of a grid" if places["gridded"] else "at one place"
    return f"North is up, and rows {where} are averaged."


def _map(
    evidence: Evidence,
    places: PlaceValues,
    kind: Ints,
    kinds: Sequence[tuple[str, str, str]],
    order: Sequence[int] = (2, 1, 0),
) -> Figure:
    """Each kind has a name, a colour and a marker. Later ones are drawn on top; `order` is the key's."""
    x, y = floats(places["x"]), floats(places["y"])
    middle = (y.min() + y.max()) / 2
    squeeze = max(np.cos(np.radians(middle)), 0.2) if places["lonlat"] else 1
    x = x * squeeze
    figure = canvas.Picture(figsize=(canvas.WIDTH, canvas.HEIGHT))
    axes = canvas.place(figure, 0, 0, canvas.WIDTH, canvas.HEIGHT)
    axes.set_axis_off()
    right, top = canvas.WIDTH - _KEY_WIDTH, canvas.HEIGHT - 0.05
    axes.plot([0.05, right, right, 0.05, 0.05], [ROOM, ROOM, top, top, ROOM], color=FAINT, linewidth=0.8)
    scale = 0.92 * min((right - 0.05) / (np.ptp(x) or 1e-9), (top - ROOM) / (np.ptp(y) or 1e-9))
    metres = metres_in_x(evidence, lonlat=places["lonlat"], middle_y=middle)
    scale_bar(axes, 0.05, inches_per_unit=scale * squeeze, metres_per_unit=metres)

    def placed(values: Floats, start: float, end: float) -> Floats:
        return np.asarray((start + end) / 2 + (values - (values.min() + values.max()) / 2) * scale)

    x, y, size = placed(x, 0.05, right), placed(y, ROOM, top), 6.0 if len(x) < 250 else 4.5
    for at, (name, colour, marker) in enumerate(kinds):
        line = top - 0.15 - 0.22 * order.index(at)
        across, up = np.append(x[kind == at], right + 0.14), np.append(y[kind == at], line)
        canvas.dots(axes, across, up, colour, size=size * (0.75 if marker in "oD" else 1.1), marker=marker)
        axes.text(right + 0.26, line, name, size=canvas.SIZE, color=canvas.INK, va="center")
    axes.set(xlim=(0, canvas.WIDTH), ylim=(0, canvas.HEIGHT))
    return figure
