"""Offers candidates to the fast engines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foldwise.engines import engines_for
from foldwise.engines.protocol import Batch, Engine, Problem, Scaling
from foldwise.running.plans import Plan, Step
from foldwise.running.table import Matrix, Table, as_matrix, take

MOST_EXPANDED_CELLS = 2**28
_MOST_TREE_COLUMNS = 15  # with more, scikit-learn searches for neighbours by brute force


@dataclass(frozen=True, eq=False)
class Deal:
    """Candidates that an engine has agreed to run on a problem."""

    engine: Engine
    problem: Problem
    plans: list[Plan] = field(default_factory=list)
    settings: list[dict[str, Any]] = field(default_factory=list)
    by_columns: bool = False  # whether the problem has more columns than each candidate uses

    @property
    def batch(self) -> Batch:
        columns: Any = [plan.columns for plan in self.plans] if self.by_columns else None
        return Batch(estimator=self.plans[0].final.kind, settings=self.settings, columns=columns)

    @property
    def numbers(self) -> list[int]:
        return [plan.number for plan in self.plans]


@dataclass(frozen=True, eq=False)
class Offer:
    """A problem that any candidates with the same final class and preprocessing can be offered on."""

    problem: Problem
    converted: bool = False
    by_columns: bool = False

    def to_engines(self, plans: Sequence[Plan], table: Table) -> tuple[list[Deal], dict[int, str]]:
        """The engines' shares, and why each other candidate has none."""
        kind = plans[0].final.kind
        deals = [Deal(engine, self.problem, by_columns=self.by_columns) for engine in engines_for(kind)]
        declined = {}
        for plan in plans:
            settings = plan.settings(table.seed)
            reason = _number_classes(settings, table) or self._needs_integers(plan, settings)
            for deal in () if reason else deals:
                refusal = deal.engine.declines(kind, settings, self.problem)
                if refusal is None:
                    deal.plans.append(plan)
                    deal.settings.append(settings)
                    break
                reason = reason or refusal
            else:
                declined[plan.number] = str(reason)
        return [deal for deal in deals if deal.plans], declined

    def _needs_integers(self, plan: Plan, settings: dict[str, Any]) -> str | None:
        """scikit-learn's brute-force search breaks ties one way for integers and another for floats."""
        if not self.converted or not seeks_neighbours(plan):
            return None
        folds, width = self.problem.folds, self.problem.X.shape[1]
        fewest = folds.n_rows - folds.leave_out if folds.leave_out else folds.train_sizes.min()
        crowded = width > _MOST_TREE_COLUMNS or (settings["n_neighbors"] or 0) >= fewest // 2
        if settings["algorithm"] == "brute" or (settings["algorithm"] == "auto" and crowded):
            return "the predictors are integers, whose ties are broken differently; convert them to floats"
        return None


def whole_table_offers(
    plans: Sequence[Plan], table: Table, weighted: bool
) -> Iterator[tuple[Offer | str, Sequence[Plan]]]:
    """Problems that cover every split at once, or why preprocessing must be fitted split by split."""
    steps = list(plans[0].prefix)
    imputed = False
    while steps and _only_fills_gaps(steps[0]):
        imputed = bool(steps.pop(0))
    expansion = steps.pop(0) if steps and _is(steps[0], "PolynomialFeatures") else None
    scaler = steps.pop(0).template if steps and _is(steps[0], "StandardScaler") else None
    target = table.target
    if steps or isinstance(target, str):
        yield f"{steps[0].kind.__name__} is fitted anew for each split" if steps else str(target), plans
        return

    def offer(matrix: Matrix | str, by_columns: bool = False) -> Offer | str:
        if expansion is not None and not isinstance(matrix, str):
            matrix = _expanded(matrix, expansion)
        if isinstance(matrix, str):
            return matrix
        if not matrix.values.shape[1] and plans[0].final.kind.__module__ != "sklearn.dummy":
            return "there are no predictors"
        # An array's training rows reach the scaler row by row, which neighbours need to know to settle ties.
        by_rows = isinstance(table.X, np.ndarray) and seeks_neighbours(plans[0])
        problem = Problem(
            X=np.ascontiguousarray(matrix.values) if by_rows else matrix.values,
            y=target,
            folds=table.folds,
            n_classes=table.n_classes,
            weights=table.weights if weighted else None,
            scaling=scaler and Scaling(bool(scaler.with_mean), bool(scaler.with_std)),
        )
        return Offer(problem, matrix.converted and scaler is None and not imputed, by_columns)

    matrix = as_matrix(table.X)
    if plans[0].columns is None:
        yield offer(matrix), plans
    elif expansion is None and not isinstance(matrix, str):
        yield offer(matrix, by_columns=True), plans
    else:
        by_columns: dict[Any, list[Plan]] = {}
        for plan in plans:
            by_columns.setdefault(plan.columns_key, []).append(plan)
        for alike in by_columns.values():
            yield offer(as_matrix(take(table.X, alike[0].columns, axis=1))), alike


def seeks_neighbours(plan: Plan) -> bool:
    return "n_neighbors" in plan.final.settings


def _is(step: Step, name: str) -> bool:
    """Whether the step is exactly scikit-learn's class of that name, without importing it."""
    return step.kind.__name__ == name and step.kind.__module__.startswith("sklearn.") and not step.invalid


def _only_fills_gaps(step: Step) -> bool:
    if not _is(step, "SimpleImputer"):
        return False
    gap, settings = step.settings["missing_values"], step.settings
    plain = settings["strategy"] in ("mean", "median") and not settings["add_indicator"]
    return plain and isinstance(gap, float) and bool(np.isnan(gap))


def _expanded(matrix: Matrix, step: Step) -> Matrix | str:
    """Polynomial terms learn nothing from the rows, so all splits can share them."""
    try:
        expansion = step.kind(**step.settings).fit(matrix.values[:1])
    except ValueError as error:
        return str(error)
    if len(matrix.values) * expansion.n_output_features_ > MOST_EXPANDED_CELLS:
        return "the polynomial terms are too many to keep"
    with np.errstate(over="ignore"):
        expanded = as_matrix(expansion.transform(matrix.values))
    return expanded if isinstance(expanded, str) else replace(expanded, converted=False)


def _number_classes(settings: dict[str, Any], table: Table) -> str | None:
    """Engines know classes by position, so restate any class weights that way."""
    weights = settings.get("class_weight")
    if isinstance(weights, dict) and table.classes is not None:
        position = {label: place for place, label in enumerate(table.classes.tolist())}
        if not weights.keys() <= position.keys():
            return "class_weight names a class that the target doesn't have"
        settings["class_weight"] = {position[label]: weight for label, weight in weights.items()}
    return None
