"""The plot of one model's scores under many random splits."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from foldwise.core.arrays import Floats
from foldwise.report import phrases
from foldwise.report.plots import canvas
from foldwise.report.plots.canvas import INK, VALIDATION


def scores_by_seed(scores: Mapping[str, Floats], metric: str) -> Figure:
    """A line of dots for each way of splitting, with a bar at its mean."""
    figure, axes = canvas.panel(phrases.capital(metric), names=list(scores), height=2.2)
    for row, line in enumerate(scores.values()):
        heights = row + np.linspace(-0.2, 0.2, len(line))  # so that equal scores don't hide each other
        canvas.dots(axes, line, heights, VALIDATION, size=5, alpha=0.75)
        axes.vlines(line.mean(), row - 0.32, row + 0.32, color=INK, linewidth=1.2)
    canvas.legend(figure, [("●", VALIDATION, "one seed"), ("│", INK, "mean")], left=1)
    return figure
