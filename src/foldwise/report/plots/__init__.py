"""Plots as matplotlib figures, drawn from a result and its evidence alone. pyplot is never used."""

from collections.abc import Callable
from dataclasses import dataclass

from matplotlib.figure import Figure

from foldwise.core.errors import InputError, listing, unknown
from foldwise.report import lookups
from foldwise.report.effects import has_hypotheses
from foldwise.report.plots import (
    choosing,
    classes,
    design,
    forward,
    hypotheses,
    maps,
    responses,
    series,
    values,
)
from foldwise.report.plots.canvas import CLASSES, Drawn
from foldwise.results.evidence import Evidence
from foldwise.results.result import Result, target_kind


@dataclass(frozen=True)
class Plot:
    title: str
    section: str  # of the page
    draw: Callable[[Result, Evidence], Drawn]
    applies: Callable[[Result, Evidence], object]
    needs: str  # to finish "it needs ..."


def _has(part: str) -> Callable[[Result, Evidence], object]:
    return lambda _, evidence: evidence["validation"].get(part)


def _has_if_all_observed(part: str) -> Callable[[Result, Evidence], object]:
    return lambda result, evidence: evidence["validation"].get(part) and target_kind(result).all_observed


PLOTS = {
    "comparison": Plot(
        "Each model against the chosen one",
        "choice",
        choosing.comparison,
        lambda result, _: choosing.rivals(result) and not has_hypotheses(result),
        "two or more models, and no formula among them",
    ),
    "hypotheses": Plot(
        "Each hypothesis against the chosen one",
        "choice",
        hypotheses.hypotheses,
        lambda result, _: choosing.rivals(result) and has_hypotheses(result),
        "two or more models, with a formula among them",
    ),
    "forward": Plot(
        "How many predictors help?",
        "choice",
        forward.score_by_number,
        lambda result, _: result.get("forward"),
        "a model with select=forward",
    ),
    "validation_curve": Plot(
        "How the settings matter",
        "choice",
        choosing.validation_curve,
        lambda result, _: choosing.curves(result),
        "a grid over a numeric setting",
    ),
    "prediction_map": Plot(
        "The map",
        "model",
        maps.prediction_map,
        lambda _, evidence: evidence.get("prediction_map"),
        "rasters with a layer for all that the model reads",
    ),
    "effects": Plot(
        "The effects",
        "model",
        hypotheses.effects,
        lambda result, _: hypotheses.estimated_terms(result),
        "a formula with terms, and without a penalty",
    ),
    "forecasts": Plot("The forecasts", "model", series.fans, _has("series"), "a horizon"),
    "leads": Plot(
        "How far ahead it is useful",
        "model",
        series.by_lead,
        lambda result, _: result["question"].get("horizon", 0) > 1,
        "a horizon of 2 or more",
    ),
    "losses": Plot("Training, validation and test", "model", choosing.losses, lambda *_: True, "a selection"),
    "learning_curve": Plot(
        "Would more rows help?",
        "model",
        choosing.learning_curve,
        lambda result, _: result["learning_curve"],
        "the learning curve to have been computed",
    ),
    "confusion": Plot(
        "Which classes are confused",
        "model",
        classes.confusion,
        _has_if_all_observed("confusion"),
        "classes",
    ),
    "roc": Plot("ROC curve", "model", classes.roc, _has("roc"), "folds that each hold more than one class"),
    "calibration": Plot(
        "Can the probabilities be trusted?",
        "model",
        classes.calibration,
        _has_if_all_observed("calibration"),
        "probabilities",
    ),
    "threshold": Plot(
        "Where to draw the line",
        "model",
        classes.threshold,
        _has("threshold"),
        "probabilities of two classes",
    ),
    "boundary": Plot(
        "Decision boundary",
        "model",
        classes.boundary,
        lambda result, evidence: evidence.get("boundary") and len(result["classes"]) <= len(CLASSES),
        "a few classes and exactly two numeric predictors",
    ),
    "observed": Plot("Observed against predicted", "model", values.observed, _has("fit"), "a numeric target"),
    "tolerance": Plot("How close it gets", "model", values.tolerance, _has("tolerance"), "a numeric target"),
    "time": Plot(
        "Predictions through time",
        "model",
        values.through_time,
        lambda result, evidence: evidence["validation"].get("time") and "forecast" not in result,
        "a time column, and no horizon",
    ),
    "importance": Plot(
        "Which predictors matter",
        "model",
        choosing.importance,
        lambda result, _: lookups.by_importance(result),
        "the importance to have been computed",
    ),
    "response": Plot(
        "How the prediction responds",
        "model",
        responses.response,
        lambda _, evidence: evidence.get("responses"),
        "a model with predictors (select again if the study is an older one)",
    ),
    "errors": Plot(
        "Where it goes wrong",
        "model",
        maps.errors,
        lambda result, evidence: evidence.get("errors") and target_kind(result).all_observed,
        "coordinates, and rows that were all observed",
    ),
    "applicability": Plot(
        "The area of applicability",
        "model",
        maps.applicability,
        lambda _, evidence: evidence.get("applicability"),
        "coordinates, and a model with predictors",
    ),
    "coefficients": Plot(
        "Coefficients", "", choosing.coefficients, lambda result, _: choosing.slopes(result), "a linear model"
    ),
    "folds": Plot("The folds", "folds", design.folds, lambda _, evidence: evidence["folds"], "folds"),
    "map": Plot(
        "The folds on the map",
        "design",
        design.fold_map,
        lambda _, evidence: evidence.get("map"),
        "coordinates",
    ),
    "distances": Plot(
        "Do the folds imitate a map?",
        "design",
        design.distances,
        lambda result, _: result["spatial"],
        "coordinates",
    ),
    "variogram": Plot(
        "How far does likeness reach?",
        "design",
        design.variogram,
        lambda result, _: result["spatial"] and result["spatial"]["variogram"],
        "coordinates, with enough distinct places",
    ),
}


def available(result: Result, evidence: Evidence) -> list[str]:
    """The names of the plots that can be drawn for this result."""
    return [name for name, plot in PLOTS.items() if plot.applies(result, evidence)]


def figure(name: str, result: Result, evidence: Evidence) -> Figure:
    """One plot, to show in a notebook, restyle or `savefig`."""
    if name not in PLOTS:
        raise unknown("plot", name, PLOTS)
    if not PLOTS[name].applies(result, evidence):
        raise InputError(
            f"The {name!r} plot needs {PLOTS[name].needs}; "
            f"this result has {listing(available(result, evidence), most=len(PLOTS))}."
        )
    return PLOTS[name].draw(result, evidence).figure
