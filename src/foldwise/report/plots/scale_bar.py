"""The scale of a map."""

from math import cos, floor, log10, radians
from typing import Any

from matplotlib.axes import Axes

from foldwise.report.plots.canvas import INK, SIZE, tick
from foldwise.results.evidence import Evidence

ROOM = 0.26  # inches below a map
_LONGEST = 1.2  # inches
_DEGREE = 111_195  # metres


def metres_in_x(evidence: Evidence, *, lonlat: bool, middle_y: float) -> float | None:
    """The ground that one unit of x covers in the middle of a map of rows, if that is known."""
    return _DEGREE * cos(radians(middle_y)) if lonlat else evidence.get("unit")


def scale_bar(axes: Axes, left: float, *, inches_per_unit: float, metres_per_unit: float | None) -> None:
    """A bar of a round length, at the foot of the figure and `left` inches from its edge."""
    per_inch = (metres_per_unit or 1) / inches_per_unit
    if per_inch < 1e-6:  # every row is at one place
        return
    power = 10 ** floor(log10(_LONGEST * per_inch))
    length = max(step * power for step in (1, 2, 5) if step == 1 or step * power <= _LONGEST * per_inch)
    if metres_per_unit is None:
        words = f"{tick(length)} unit{'' if length == 1 else 's'}"
    else:
        words = f"{length / 1000:,g} km" if length >= 1000 else f"{length:g} m"
    right, up = left + length / per_inch, ROOM / 2
    style: dict[str, Any] = {"color": INK, "transform": axes.figure.dpi_scale_trans, "clip_on": False}
    across, ends = [left, left, right, right], [up + 0.04, up - 0.02, up - 0.02, up + 0.04]
    axes.plot(across, ends, linewidth=1, scalex=False, scaley=False, gid="scale", **style)
    axes.text(right + 0.06, up, words, size=SIZE, va="center", **style)
