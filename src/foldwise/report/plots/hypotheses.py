"""Plots of formulas: the hypotheses against each other, and the chosen one's effects."""

import numpy as np

from foldwise.findings.wording import title
from foldwise.report.effects import hypothesis_records, scale_of
from foldwise.report.plots import canvas
from foldwise.report.plots.canvas import GREY, INK, TRAINING, VALIDATION, Drawn, bars, dots, floats
from foldwise.results.effects import EffectDict
from foldwise.results.evidence import Evidence
from foldwise.results.result import Result

_MOST_ROWS = 30


def hypotheses(result: Result, evidence: Evidence) -> Drawn:
    records = [record for record in hypothesis_records(result) if record["difference"] is not None][
        :_MOST_ROWS
    ]
    labels = [record["label"] for record in records]
    figure, axes = canvas.panel(
        f"Difference in {title(result['metric'])}", names=labels, height=canvas.rows_high(len(labels) + 2)
    )
    difference, low, high = floats(
        [(record["difference"], record["low"], record["high"]) for record in records]
    ).T
    is_chosen = np.array([label == result["selected"]["model"] for label in labels])
    rivals = np.flatnonzero(~is_chosen)
    axes.axvline(0, color=GREY, linewidth=0.8)
    bars(axes, rivals, low[rivals], high[rivals], VALIDATION)
    dots(axes, difference[rivals], rivals, VALIDATION, size=7)
    dots(axes, difference[is_chosen], np.flatnonzero(is_chosen), INK, size=11, marker="*")
    canvas.legend(figure, [("★", INK, "chosen"), ("●", VALIDATION, "validation")], left=1.7)
    return Drawn(
        figure,
        "Each hypothesis's score minus the chosen one's, on the same folds, with a 95% interval that allows "
        "for all the rivals. These rows can't tell one whose line crosses zero from the chosen one.",
    )


def estimated_terms(result: Result) -> list[EffectDict]:
    """Those of the chosen formula's terms that have an estimate, without the intercept."""
    terms = result["effects"]["terms"][1:] if "effects" in result else []
    return [term for term in terms if term["estimate"] is not None][:_MOST_ROWS]


def effects(result: Result, evidence: Evidence) -> Drawn:
    terms = estimated_terms(result)
    figure, axes = canvas.panel(
        "Effect, per unit of the term",
        names=[term["term"] for term in terms],
        height=canvas.rows_high(len(terms)),
    )
    estimate, low, high = floats([(term["estimate"], term["low"], term["high"]) for term in terms]).T
    axes.axvline(0, color=GREY, linewidth=0.8)
    bars(axes, range(len(terms)), low, high, TRAINING)
    dots(axes, estimate, range(len(terms)), TRAINING, size=7)
    return Drawn(
        figure,
        f"The change in {scale_of(result, result['effects'])}, with its 95% interval. Each term has its own "
        "units, so to compare their sizes put numbers in scale().",
    )
