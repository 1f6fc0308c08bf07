"""The result, as JSON values, from a choice and its analyses."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from foldwise import findings
from foldwise.analyses.forward import forward_selection
from foldwise.analyses.learning_curve import LearningPoint
from foldwise.analyses.nested import Nested
from foldwise.analyses.permutation import PermutationTest
from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.core.notes import Note
from foldwise.core.target_kinds import PRESENCES
from foldwise.findings.series import changing_predictors
from foldwise.inference import Estimate, sampling_error
from foldwise.metrics import Metric, applicable, score
from foldwise.models import Blend, Candidate, are_counts, estimators, unordered_settings
from foldwise.models.description import describe
from foldwise.report.notes import sentences
from foldwise.report.text import why_chosen
from foldwise.results.result import (
    BaselineDict,
    CandidateDict,
    ComparisonDict,
    FoldsDict,
    ForecastDict,
    MemberDict,
    MetricDict,
    ModelDict,
    PresencesDict,
    RastersDict,
    ResultHeader,
    ScoresByDict,
    SelectedDict,
    SpatialDict,
    UntestedResult,
    strict,
)
from foldwise.selection.choice import Choice
from foldwise.selection.comparison import BaselineComparison, Comparison
from foldwise.selection.held_out import HeldOut
from foldwise.selection.leads import useful_leads
from foldwise.selection.procedure import Procedure
from foldwise.splitters.within_groups import unvalidated_groups
from foldwise.tables.coordinates import system_text
from foldwise.tables.roles.declared import Roles
from foldwise.workflow.caveats import caveats_of
from foldwise.workflow.division import Division
from foldwise.workflow.examination import Examination
from foldwise.workflow.series import notes_on_horizon


@dataclass(frozen=True, eq=False, kw_only=True)
class Analyses:
    """The analyses of a choice that only its result holds, or that were asked for."""

    random_folds: float | None
    learning_curve: Sequence[LearningPoint] | None
    nested: Nested | None
    permutation: PermutationTest | None
    intervals: Sequence[Estimate]
    undeclared: Sequence[findings.Finding]
    scores_by: Sequence[ScoresByDict]
    failed_subgroups: Sequence[findings.Finding]


def summarise(
    examination: Examination, analyses: Analyses, training: HeldOut | None, command: str | None
) -> UntestedResult:
    """A selection's result, as JSON values.

    `training` has every candidate's predictions of its own training rows, if those were asked for.
    """
    division, procedure, choice = examination.division, examination.procedure, examination.choice
    comparison, inspection = examination.comparison, examination.inspection
    held_out, metric, curve = choice.held_out, choice.metric, analyses.learning_curve
    data, purpose = held_out.data, held_out.folds.purpose
    about = header(division, held_out, procedure, command)
    entries = candidates(held_out, metric, training=training, choice=choice)
    if training is None and inspection.on_training is not None:
        for reported in (*applicable(data), metric, choice.tuned_for or metric):
            fitted = score(reported, data, inspection.on_training)
            entries[choice.winner]["metrics"][reported.name].update(
                {"train_mean": fitted.mean[0], "train_sd": fitted.sd[0]}
            )
    result: UntestedResult = {
        **about,  # type: ignore[typeddict-item]  # mypy looks here for the optional keys
        "notes": [*about["notes"], *sentences(_unordered_settings(choice))],
        "metric": metric.name,
        "better": metric.better,
        "cv": {
            **folds(held_out.folds),
            "sampling_error": sampling_error(metric, data, choice.predictions)[0],
        },
        "candidates": entries,
        "models": _models(held_out),
        "selected": _selected(choice, examination.settled, division.dataset.roles),
        "estimate": {**examination.estimate.to_dict(), "purpose": purpose},
        "intervals": [{**interval.to_dict(), "purpose": purpose} for interval in analyses.intervals],
        "baseline": _baseline(examination.baseline, metric.better, choice.baseline.effort),
        "geographic_null": _baseline(examination.geographic_null, "higher"),
        "comparison": _best_of_each_model(choice, comparison),
        "indistinguishable": [held_out.candidates[index].name for index in comparison.indistinguishable],
        "default_models": procedure.is_default,
        "simplest": _simplest(choice, comparison),
        "random_folds": None if analyses.random_folds is None else {"score": analyses.random_folds},
        "coefficients": examination.coefficients,
        "importance": [predictor.to_dict() for predictor in inspection.importance] or None,
        "learning_curve": None if curve is None else [point.to_dict() for point in curve],
        "nested": analyses.nested.to_dict() if analyses.nested else None,
        "permutation": analyses.permutation.to_dict() if analyses.permutation else None,
        "spatial": _spatial(held_out, procedure.domain),
        "scores_by": list(analyses.scores_by),
        "findings": [],
    }
    if examination.effects:
        result["effects"] = examination.effects
    if forward := forward_selection(choice):
        result["forward"] = forward
    if data.ahead is not None:
        result["forecast"] = _forecast(examination)
        validated = np.unique(data.table_rows[held_out.folds.layout.rows])
        result["cv"]["never_validated"] = len(division.training.data) - len(validated)
        if result["baseline"]:
            result["baseline"]["model"] = choice.baseline.as_model().estimator
    result = strict(result)
    result["selected"]["reason"] = why_chosen(result)
    raised = findings.check(
        replace(validated_model(choice, procedure.seed), overdispersion=examination.overdispersion),
        result,
        analyses.undeclared,
        division.describe,
        analyses.failed_subgroups,
    )
    return {**result, "findings": [finding.to_dict() for finding in raised]}


def _forecast(examination: Examination) -> ForecastDict:
    choice, baseline = examination.choice, examination.baseline
    ahead = choice.held_out.data.ahead
    assert ahead is not None
    history = ahead.history
    return {
        "series": len(np.unique(history.series)),
        "origin": history.step.label(history.end),
        "known_ahead": changing_predictors(choice.held_out.data.keep(choice.candidate.features)),
        "useful_leads": useful_leads(
            choice, examination.procedure.seed, beats_baseline=bool(baseline and baseline.beats)
        ),
    }


def validated_model(choice: Choice, seed: int) -> findings.ValidatedModel:
    return findings.ValidatedModel(
        data=choice.held_out.data,
        folds=choice.held_out.folds,
        metric=choice.metric,
        held_out=choice.predictions,
        seed=seed,
        is_baseline=choice.candidate.ignores_predictors,
    )


def header(
    division: Division, held_out: HeldOut, procedure: Procedure, command: str | None = None
) -> ResultHeader:
    """What was understood, and what it takes to repeat the run."""
    dataset, roles, data = division.dataset, division.dataset.roles, held_out.data
    used = {
        name for features in {candidate.features for candidate in held_out.candidates} for name in features
    }
    caveats = caveats_of(division, held_out.folds, procedure.splitter, procedure.domain)
    notes = [*division.training.notes, *division.notes, *procedure.notes, *caveats, *held_out.notes]
    notes += notes_on_horizon(data, roles.groups)
    if single := len(unvalidated_groups(data)):
        notes.append(Note("groups-of-one-row", count=single))
    return {
        "version": _versions()["foldwise"],
        "source": dataset.path.name if dataset.path else None,
        "target": data.target,
        "task": data.task,
        "counts": not data.classes and are_counts(data.y),
        "classes": list(data.classes),
        "positive": data.classes[data.positive] if len(data.classes) == 2 else None,
        "seed": procedure.seed,
        "command": command,
        "versions": _versions() | _booster_versions(held_out),
        "roles": {
            "groups": roles.groups,
            "time": roles.time,
            "coords": list(roles.coords) if roles.coords else None,
            "crs": system_text(roles.crs),
            "weights": roles.weights,
            "id": roles.id,
            "effort": roles.effort,
            "presence_background": data.kind == PRESENCES,
        },
        "question": held_out.folds.question.to_dict(),
        "rasters": _rasters(division),
        "notes": sentences(notes),
        "features": [name for name in data.features if name in used or name not in data.efforts]
        + _role_columns(held_out.candidates, data, roles),
        "rows": division.counts,
        "presences": _presences(dataset.data, data),
        "test_caveats": sentences(caveats),
        "test_design": division.seal.design if division.seal and division.counts["test"] else None,
    }


def _rasters(division: Division) -> RastersDict | None:
    dataset, test_table = division.dataset, division.test_table
    if dataset.rasters is None:
        return None
    return {
        "layers": list(dataset.rasters.names),
        "drawn": dataset.drawn,
        "bias": dataset.bias,
        "polygons": bool(dataset.roles.polygon_columns),
        "test_polygons": test_table is not None and bool(test_table.roles.polygon_columns),
    }


def _presences(table: Data, training: Data) -> PresencesDict | None:
    if training.kind.all_observed:
        return None
    return {"used": int(table.observed.sum()), "train": int(training.observed.sum())}


def _models(held_out: HeldOut) -> dict[str, ModelDict]:
    models = {}
    for name, candidate in {compared.model: compared for compared in held_out.candidates}.items():
        is_limited = candidate.source.features is not None and "features" not in candidate.params
        models[name] = describe(candidate.source, list(candidate.features) if is_limited else None)
    return models


def _role_columns(candidates: Sequence[Candidate], data: Data, roles: Roles) -> list[str]:
    """The columns of time, coordinates and groups that any of these candidates predicts from."""
    tried = {role for candidate in candidates for role in candidate.term_roles}
    names = []
    if "time" in tried:
        names.append(roles.time or "time")
    if "coords" in tried:
        names += roles.coords or ("x", "y")
    if "groups" in tried:
        names.append(roles.groups or "groups")
    return [name for name in names if name not in data.features]


def folds(folds: Folds) -> FoldsDict:
    return {
        "scheme": folds.scheme,
        "splits": folds.n_splits,
        "description": folds.description,
        "purpose": folds.purpose,
        "unit": folds.unit,
        "never_validated": len(folds.never_validated),
        "details": dict(folds.details),
    }


def candidates(
    held_out: HeldOut, headline: Metric, *, training: HeldOut | None, choice: Choice | None = None
) -> list[CandidateDict]:
    by_metric: dict[str, list[MetricDict]] = {}
    thresholds = choice.thresholds if choice else None
    metrics = (*applicable(held_out.data), headline, (choice and choice.tuned_for) or headline)
    for name, metric in {reported.name: reported for reported in metrics}.items():
        scored, fitted = held_out.scores(metric, thresholds), training and training.scores(metric, thresholds)
        train = (fitted.mean, fitted.sd) if fitted else [[None] * len(held_out)] * 2
        by_metric[name] = [
            MetricDict(score=value, mean=mean, sd=sd, train_mean=train_mean, train_sd=train_sd)
            for value, mean, sd, train_mean, train_sd in zip(
                scored.score, scored.mean, scored.sd, *train, strict=True
            )
        ]
    return [
        {
            "name": candidate.name,
            "model": candidate.model,
            "family": candidate.family,
            "params": candidate.plain_params,
            "engine": held_out.engines[index],
            "declined": held_out.declined[index],
            "failure": held_out.failures.get(index),
            "score": by_metric[headline.name][index]["score"],
            "threshold": None if thresholds is None else thresholds[index],
            "metrics": {name: figures[index] for name, figures in by_metric.items()},
        }
        for index, candidate in enumerate(held_out.candidates)
    ]


def _selected(choice: Choice, settled: Candidate, roles: Roles) -> SelectedDict:
    winner = choice.candidate
    columns = [*settled.features, *_role_columns([winner], choice.held_out.data, roles)]
    return {
        "name": winner.name,
        "model": winner.model,
        "family": winner.family,
        "params": winner.plain_params,
        "features": [] if winner.ignores_predictors else list(settled.columns),
        "columns": [] if winner.ignores_predictors else columns,
        "members": _members(winner),
        "score": choice.score,
        "index": choice.winner,
        "rule": choice.rule,
        "ground": choice.ground,
        "reason": "",  # worded once the result is whole
        "ties": [choice.held_out.candidates[index].name for index in choice.ties],
        "threshold": choice.threshold,
        "tuned_for": choice.tuned_for.name if choice.tuned_for else None,
    }


def _members(candidate: Candidate) -> list[MemberDict] | None:
    if not isinstance(candidate, Blend):
        return None
    pairs = zip(candidate.members, candidate.weights, strict=True)
    return [{"name": member.name, "weight": weight} for member, weight in pairs]


def _unordered_settings(choice: Choice) -> list[Note]:
    if choice.rule != "one-se":
        return []
    model = choice.candidate.model
    keys = unordered_settings(
        [candidate for candidate in choice.held_out.candidates if candidate.model == model]
    )
    return [Note("setting-unordered", model=model, setting=key) for key in keys]


def _baseline(
    versus: BaselineComparison | None, better: str, effort: str | None = None
) -> BaselineDict | None:
    """The difference is the chosen model's score minus the baseline's."""
    if versus is None or versus.baseline is None:
        return None
    gain, sign = versus.gain, 1 if better == "higher" else -1
    value, *ends = (None if number is None else sign * number for number in (gain.value, gain.low, gain.high))
    low, high = ends[::sign]
    return {
        "score": versus.baseline,
        "rule": versus.rule,
        "effort": effort,
        "difference": value,
        "low": low,
        "high": high,
        "beaten": versus.beats,
    }


def _best_by_model(choice: Choice) -> dict[str, int]:
    """The index of each model's best candidate, or of its chosen one."""
    held_out, best = choice.held_out, {choice.candidate.model: choice.winner}
    for index in np.lexsort((held_out.simplicity, choice.metric.loss(choice.scores))).tolist():
        if not np.isnan(choice.scores[index]):
            best.setdefault(held_out.candidates[index].model, index)
    return best


def _simplest(choice: Choice, compared: Comparison) -> str | None:
    """The simplest model's best candidate, among those not shown to be worse; None without intervals."""
    if compared.reason:
        return None
    alike = [index for index in _best_by_model(choice).values() if index in compared.indistinguishable]
    return choice.held_out.candidates[min(alike, key=choice.held_out.simplicity.__getitem__)].name


def _best_of_each_model(choice: Choice, compared: Comparison) -> list[ComparisonDict]:
    return [
        {
            "name": choice.held_out.candidates[index].name,
            "model": model,
            "difference": compared.differences[index],
            "low": compared.low[index],
            "high": compared.high[index],
            "indistinguishable": index in compared.indistinguishable,
        }
        for model, index in _best_by_model(choice).items()
    ]


def _spatial(held_out: HeldOut, domain: Floats | None) -> SpatialDict | None:
    if held_out.data.coords is None:
        return None
    from foldwise.workflow.diagnostics import spatial_summary  # it loads SciPy

    summary = spatial_summary(held_out.data, held_out.folds, domain)
    return summary.to_dict() if summary else None


def _booster_versions(held_out: HeldOut) -> dict[str, str]:
    variants = {id(candidate.variant): candidate.variant for candidate in held_out.candidates}.values()
    boosters = (
        part for variant in variants for part in estimators.parts(variant) if estimators.is_booster(part)
    )
    used = {estimators.library_of(booster) for booster in boosters}
    if any(candidate.random_groups for candidate in held_out.candidates):
        used.add("gpboost")
    return {
        name: sys.modules[name].__version__ for name in ("lightgbm", "xgboost", "gpboost") if name in used
    }


@cache
def _versions() -> dict[str, str]:
    from importlib.metadata import version
    from platform import python_version

    packages = ("foldwise", "scikit-learn", "numpy", "scipy")
    return {**{name: version(name) for name in packages}, "python": python_version()}
