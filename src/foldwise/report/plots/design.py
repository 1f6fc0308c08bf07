"""Plots of how the rows were split."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from foldwise.core.rounding import figure as rounded
from foldwise.evidence import gathering as codes
from foldwise.evidence.summaries import SHARES
from foldwise.report.plots import canvas
from foldwise.report.plots.canvas import FAINT, GREY, INK, TRAINING, VALIDATION, Drawn, floats
from foldwise.report.plots.scale_bar import ROOM, metres_in_x, scale_bar
from foldwise.results.evidence import Evidence, SplitParts
from foldwise.results.result import Result, SpatialDict

_PARTS = {
    codes.UNUSED: ("#b8c0c9", "not used"),
    codes.TRAINING: (TRAINING, "training"),
    codes.VALIDATION: (VALIDATION, "validation"),
}


def folds(result: Result, evidence: Evidence) -> Drawn:
    diagram = evidence["folds"]
    rows, splits, by = diagram["rows"], diagram["splits"], diagram["by"]
    role = (result["roles"]["time"] if by == "time" else result["roles"]["groups"]) or by
    figure, axes = canvas.panel(
        "Rows, in table order" if by == "row" else f"Rows, in order of {role}", "Split", right=0.4
    )
    cells = np.array([[list(_PARTS).index(part) for part in line] for line in diagram["parts"]])
    colours = ListedColormap([colour for colour, _ in _PARTS.values()])
    extent = (0, rows, len(splits) - 0.5, -0.5)
    axes.imshow(cells, cmap=colours, vmin=0, vmax=2, extent=extent, aspect="auto", interpolation="none")
    canvas.bars(axes, np.arange(len(splits) - 1) + 0.5, 0, rows, "white")
    named = range(0, len(splits), 1 + len(splits) // 6)
    axes.set_yticks(named, [canvas.tick(splits[row]) for row in named])
    if "marks" in diagram:
        axes.set_xticks(np.linspace(0, rows, len(diagram["marks"])), diagram["marks"])
    axes.spines[:].set_visible(False)
    _legend(figure, diagram["parts"], "■")
    caption = (
        "Each line is one split: the model is fitted to its training rows and scored on its validation rows."
    )
    return Drawn(figure, caption + _sampled(result, diagram))


def fold_map(result: Result, evidence: Evidence) -> Drawn:
    drawn = evidence["map"]
    x, y, domain = floats(drawn["x"]), floats(drawn["y"]), drawn.get("domain")
    box = np.array([[x.min(), x.max(), y.min(), y.max()], *([domain["extent"]] if domain else [])])
    (west, south), (east, north) = box.min(axis=0)[[0, 2]], box.max(axis=0)[[1, 3]]
    squeeze = max(np.cos(np.radians((south + north) / 2)), 0.2) if drawn["lonlat"] else 1
    columns = min(2, len(drawn["parts"]))
    lines, width = -(-len(drawn["parts"]) // columns), (canvas.WIDTH - 0.1) / columns
    height = (width - 0.1) * np.clip((north - south) / ((east - west) * squeeze or 1), 0.45, 0.85)
    # Inches per unit northward, the same across, so that shapes are true.
    scale = 0.92 * min((width - 0.1) / ((east - west) * squeeze or 1e-9), height / (north - south or 1e-9))
    figure = canvas.Picture(figsize=(canvas.WIDTH, lines * (height + 0.28) + 0.3 + ROOM))
    axes = canvas.place(figure, 0, 0, *figure.get_size_inches())
    axes.set_axis_off()  # one set of axes, in inches, is much quicker than four
    metres = metres_in_x(evidence, lonlat=drawn["lonlat"], middle_y=(south + north) / 2)
    scale_bar(axes, 0.1, inches_per_unit=scale * squeeze, metres_per_unit=metres)
    for position, (split, parts) in enumerate(zip(drawn["splits"], drawn["parts"], strict=True)):
        left, bottom = (
            0.1 + position % columns * width,
            0.05 + ROOM + (lines - 1 - position // columns) * (height + 0.28),
        )
        across = left + (width - 0.1) / 2 - (west + east) / 2 * scale * squeeze
        up = bottom + height / 2 - (south + north) / 2 * scale
        right, top = left + width - 0.1, bottom + height
        axes.plot(
            [left, right, right, left, left], [bottom, bottom, top, top, bottom], color=FAINT, linewidth=0.8
        )
        axes.text(left, top + 0.05, f"Split {split:,}", size=canvas.SIZE, color=INK)
        if domain:
            extent = floats(domain["extent"]) * scale * [squeeze, squeeze, 1, 1] + [across, across, up, up]
            shade: dict[str, Any] = {
                "cmap": ListedColormap(["#ffffff00", "#e9edf1"]),
                "vmin": 0,
                "vmax": 1,
                "interpolation": "none",
            }
            axes.imshow(domain["cells"], origin="lower", extent=canvas.extent(extent), aspect="auto", **shade)
        part = np.array(list(parts))
        for code, (colour, _) in _PARTS.items():
            size = 3.4 if code == codes.VALIDATION else 2.4
            canvas.dots(
                axes,
                across + x[part == code] * scale * squeeze,
                up + y[part == code] * scale,
                colour,
                size=size,
            )
    axes.set(xlim=(0, canvas.WIDTH), ylim=(0, figure.get_figheight()))
    _legend(figure, drawn["parts"], "●", left=0.1)
    area = " Shading is where the model will predict." if domain else ""
    return Drawn(figure, f"Where each split's rows lie, with north up.{area}{_sampled(result, drawn)}")


def _legend(figure: Figure, parts: list[str], symbol: str, **position: float) -> None:
    used = [part for code, part in _PARTS.items() if any(code in line for line in parts)]
    canvas.legend(figure, [(symbol, colour, name) for colour, name in used], **position)


def _sampled(result: Result, drawn: SplitParts) -> str:
    counts = (
        (len(drawn["parts"]), result["cv"]["splits"], "splits"),
        (len(drawn["parts"][0]), result["rows"]["train"], "rows"),
    )
    cut = [f"{shown:,} of {total:,} {what}" for shown, total, what in counts if shown < total]
    return f" Shown: {' and '.join(cut)}." if cut else ""


def distances(result: Result, evidence: Evidence) -> Drawn:
    assert result["spatial"] is not None
    percentiles = result["spatial"]["distances"]["percentiles"]
    unit, size = _distance_unit(result["spatial"], percentiles["domain"][-1])
    figure, axes = canvas.panel(f"To the nearest training row ({unit})", "Share within it")
    curves = (
        ("other rows", percentiles["sample"], TRAINING, "-", "━"),
        ("validation rows", percentiles["folds"], VALIDATION, "-", "━"),
        ("map points", percentiles["domain"], INK, "--", "╍"),
    )
    for _, values, colour, line, _ in curves:
        axes.plot(floats(values) / size, SHARES, color=colour, linestyle=line, linewidth=1.8)
    canvas.percent(axes.yaxis)
    canvas.legend(figure, [(symbol, colour, name) for name, _, colour, _, symbol in curves])
    return Drawn(
        figure,
        "How far it is to the nearest training row. The validation rows' curve should follow the map's, "
        "which is dashed. If it lies to the left, the folds are too easy and the score is too good; if to "
        "the right, they are too hard. Random folds would follow the curve of the other rows.",
    )


def variogram(result: Result, evidence: Evidence) -> Drawn:
    assert result["spatial"] is not None and result["spatial"]["variogram"] is not None
    fitted = result["spatial"]["variogram"]
    unit, size = _distance_unit(result["spatial"], fitted["distances"][-1])
    figure, axes = canvas.panel(f"Distance between two rows ({unit})", f"Semivariance of {result['target']}")
    canvas.dots(
        axes, floats(fitted["distances"]) / size, fitted["semivariances"], TRAINING, size=5, clip_on=False
    )
    axes.set(xlim=(0, None), ylim=(0, None))
    caption = "Near rows are no more alike than far ones."
    if fitted["range"]:
        axes.axvline(fitted["range"] / size, color=GREY, linewidth=0.8, linestyle="--")
        apart = rounded(fitted["range"] / size, fitted["range"] / size) + f" {unit}"
        caption = f"Rows are related up to {'about' if fitted['levels_off'] else 'at least'} {apart} apart."
    return Drawn(figure, f"How much two training rows differ, by their distance. {caption}")


def _distance_unit(spatial: SpatialDict, longest: float) -> tuple[str, float]:
    """Planar coordinates have units of their own, which we don't know."""
    if spatial["distances"]["unit"] != "m":
        return "coordinate units", 1
    return ("km", 1000) if longest > 5000 else ("m", 1)
