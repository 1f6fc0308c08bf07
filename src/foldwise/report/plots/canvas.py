"""The look that every plot shares.

Margins and label positions are set by hand: matplotlib's own layout measures every label several times, which
would be most of the cost of a page.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from io import BytesIO
from os.path import commonprefix
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import blended_transform_factory

from foldwise.core.colours import class_colours
from foldwise.core.printable import plain
from foldwise.results.evidence import Evidence, PredictionSummary

T = TypeVar("T")

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
TRAINING, VALIDATION, TEST = "#0072b2", "#e69f00", "#009e73"
INK, GREY, FAINT = "#1f2933", "#7b8794", "#dde2e7"
CLASSES = class_colours(8)
MARKERS = "o^sDvP*X"
WEIGHT = {"validation": 2.8, "test": 1.2}  # both show where they overlap, and in grey print

WIDTH, HEIGHT = 4.6, 3.2  # inches; legible when shrunk to a phone
SIZE = 9  # points
CHARACTER = 0.068  # inches, on average
_LAST_WORD = re.compile(r"[^\s,:=+(]*$")


class Picture(Figure):
    """A figure that a notebook shows, though pyplot has never been used in it."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()


@dataclass(frozen=True)
class Drawn:
    figure: Figure
    caption: str  # how to read it


def label(words: object, most: int = 56) -> str:
    """Users' text as a label: cut to fit, and with no `$` that starts a formula."""
    shown = plain(words)
    return (shown if len(shown) <= most else shown[: most - 1] + "…").replace("$", r"\$")


def labels(names: Sequence[object], most: int) -> list[str]:
    """Users' names as labels that are cut to fit and still differ, by leaving out what they share."""
    whole = [plain(name) for name in names]
    shown = [label(name, most) for name in whole]
    for cut in {cut for cut in shown if shown.count(cut) > 1}:
        alike = [position for position, other in enumerate(shown) if other == cut]
        shared = commonprefix([whole[position] for position in alike])  # noqa: RUF071 (no paths)
        start = _LAST_WORD.search(shared)  # a label goes on from the start of a word, if there is room
        skipped = start.start() if start and len(start[0]) < most // 2 else max(len(shared) - most // 4, 0)
        for position in alike:
            rest = whole[position][skipped:]
            if len(rest) >= most:
                rest = f"{rest[: most // 3]}…{rest[most // 3 + 2 - most :]}"
            shown[position] = label(f"…{rest}" if skipped else rest, most)
    if len(set(shown)) < len(set(whole)):
        return [label(f"{number}. {name}", most) for number, name in enumerate(whole, 1)]
    return shown


def panel(
    x: str = "",
    y: str = "",
    *,
    names: Sequence[str] = (),
    height: float = HEIGHT,
    right: float = 0.2,
    longest: int = 26,
) -> tuple[Figure, Axes]:
    """One set of axes under a line for the legend. `names` label its rows, from the top."""
    figure = Picture(figsize=(WIDTH, height))
    shown = labels(names, longest)
    edge = 0.4 if y else 0.2
    left = edge + CHARACTER * max(map(len, shown)) if names else 0.72
    axes = place(figure, left, 0.52, WIDTH - left - right, height - 0.52 - 0.32)
    axes.set_xlabel(label(x), size=SIZE, color=INK)
    axes.set_ylabel(label(y, 40), size=SIZE, color=INK, va="top")
    axes.xaxis.set_label_coords(
        0.5, 0.22 / height, blended_transform_factory(axes.transAxes, figure.transFigure)
    )
    axes.yaxis.set_label_coords(
        0.04 / WIDTH, 0.5, blended_transform_factory(figure.transFigure, axes.transAxes)
    )
    for axis in (axes.xaxis, axes.yaxis):
        numbered(axis)
    if names:
        axes.set_yticks(range(len(names)), shown)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)
    return figure, axes


def place(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a position in inches."""
    across, up = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up))
    axes.set_title("", y=1)  # a stated position is not measured
    for side, spine in axes.spines.items():
        spine.set(visible=side in ("left", "bottom"), edgecolor=GREY)
    axes.tick_params(labelsize=SIZE, color=GREY, labelcolor=INK, length=3)
    return axes


def rows_high(count: int) -> float:
    return max(1.9, 0.95 + 0.27 * count)


def numbered(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
    axis.set_major_formatter(FuncFormatter(lambda value, _: tick(value)))


def tick(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e3 * size:
            return f"{value / size:.6g}{suffix}".replace("-", "−")
    return f"{value:.6g}".replace("-", "−")


def percent(axis: Axis) -> None:
    axis.set_ticks([0, 0.25, 0.5, 0.75, 1], ["0", "25%", "50%", "75%", "100%"])


def legend(figure: Figure, entries: Sequence[tuple[str, str, str]], *, left: float = 0.72) -> None:
    """A line above the plot that names what it shows: a symbol, its colour and its meaning for each."""
    room = (WIDTH - 0.1) / len(entries) - 0.32
    names = labels([name for *_, name in entries], int(room / CHARACTER) if len(entries) > 3 else 24)
    widths = [0.32 + CHARACTER * len(name) for name in names]
    x, y = max(0.05, min(left, WIDTH - sum(widths))), figure.get_figheight() - 0.18
    for (symbol, colour, _), name, width in zip(entries, names, widths, strict=True):
        figure.text(x, y, symbol, color=colour, size=SIZE, transform=figure.dpi_scale_trans)
        figure.text(x + 0.17, y, name, color=INK, size=SIZE, transform=figure.dpi_scale_trans)
        x += width


def floats(values: Any) -> Any:
    """JSON numbers as an array, with NaN for null."""
    return np.array(values, dtype=np.float64)


def extent(edges: Iterable[float]) -> tuple[float, float, float, float]:
    left, right, bottom, top = edges
    return left, right, bottom, top


def dots(
    axes: Axes, x: Any, y: Any, colour: str, *, size: float = 3.5, marker: str = "o", **style: Any
) -> None:
    axes.plot(x, y, linestyle="", marker=marker, markersize=size, markeredgewidth=0, color=colour, **style)


def bars(
    axes: Axes, row: Any, low: Any, high: Any, colour: str, *, width: float = 2, alpha: float = 1
) -> None:
    """Level lines from `low` to `high`, as one artist."""
    row, low, high = np.broadcast_arrays(*map(np.atleast_1d, map(floats, (row, low, high))))
    gap = np.full(len(row), np.nan)
    x, y = np.column_stack([low, high, gap]), np.column_stack([row, row, gap])
    axes.plot(x.ravel(), y.ravel(), color=colour, linewidth=width, alpha=alpha, solid_capstyle="butt")


def diagonal(axes: Axes, low: float = 0, high: float = 1) -> None:
    axes.plot([low, high], [low, high], color=GREY, linewidth=0.8, linestyle="--")


def stages(evidence: Evidence, part: Callable[[PredictionSummary], T | None]) -> list[tuple[str, str, T]]:
    """The name, colour and one part of the summary of the validation rows and, once opened, the test rows."""
    both = (("validation", VALIDATION, evidence["validation"]), ("test", TEST, evidence.get("test")))
    return [(name, colour, drawn) for name, colour, summary in both if summary and (drawn := part(summary))]


def stage_legend(figure: Figure, shown: Sequence[tuple[str, str, object]], symbols: str = "●●") -> None:
    legend(
        figure, [(symbol, colour, name) for (name, colour, _), symbol in zip(shown, symbols, strict=False)]
    )
