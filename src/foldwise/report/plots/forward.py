"""The plot of forward selection: the score against the number of predictors."""

from matplotlib.ticker import MaxNLocator

from foldwise.findings.wording import title
from foldwise.report import phrases
from foldwise.report.plots import canvas
from foldwise.report.plots.canvas import GREY, INK, VALIDATION, Drawn, floats
from foldwise.results.evidence import Evidence
from foldwise.results.result import Result


def score_by_number(result: Result, evidence: Evidence) -> Drawn:
    forward = result["forward"]
    inner, held_out = floats([(step["inner"], step["held_out"]) for step in forward["steps"]]).T
    numbers = range(1, len(inner) + 1)
    figure, axes = canvas.panel("Number of predictors", phrases.capital(title(forward["metric"])))
    axes.axvline(len(forward["kept"]), color=INK, linewidth=0.8, linestyle="--")
    axes.plot(numbers, inner, color=GREY, marker="s", markersize=4)
    axes.plot(numbers, held_out, color=VALIDATION, marker="o", markersize=4)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    canvas.legend(figure, [("●", VALIDATION, "held out"), ("■", GREY, "in the search"), ("¦", INK, "kept")])
    return Drawn(
        figure,
        f"For {forward['name']}. The search's own score is flattered, because the predictors were chosen by "
        "it. The held-out score is not: each split searched its own training rows.",
    )
