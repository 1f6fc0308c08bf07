"""The work of one split: fit the preprocessing once, then every estimator that follows it."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.utils import get_tags

from foldwise.arrays import Floats, Ints
from foldwise.engines import REFIT, ensembles
from foldwise.engines.protocol import Problem
from foldwise.folds import Folds, Layout
from foldwise.models import fitting
from foldwise.models.estimators import weight_key
from foldwise.models.fitting import Answer, reason_of
from foldwise.models.warned import collecting_warnings
from foldwise.predictions import Predictions
from foldwise.running.offers import Deal, Offer
from foldwise.running.pieces import Piece, lines, stacked
from foldwise.running.plans import Plan, Step
from foldwise.running.table import Table, as_matrix, block, take

FAST = "fast"  # whichever engine takes the split's rows once they are preprocessed
# Their solvers are the same for sparse and dense rows; those of least squares and neighbours are not.
_INDIFFERENT = {"LogisticRegression", "PoissonRegressor", "Lasso", "ElasticNet"}
_MOST_DENSE_COLUMNS, _MOST_DENSE_CELLS = 300, 2**25


@dataclass(frozen=True, eq=False)
class Unit:
    """Candidates that are fitted in one go."""

    engine: str  # FAST, or the name of the ensemble or refit engine
    plans: Sequence[Plan]
    declined: str | None = None


@dataclass(frozen=True, eq=False)
class Task:
    """Units with the same columns and preprocessing, on one split."""

    units: Sequence[Unit]
    split: int

    @property
    def first(self) -> Plan:
        return self.units[0].plans[0]


def perform(task: Task, table: Table, *, alone: bool = True) -> Iterator[Piece]:
    """Yield each result as it is ready. Unless `alone`, estimators start no workers of their own."""
    numbers = sorted(plan.number for unit in task.units for plan in unit.plans)
    with collecting_warnings() as warned:
        try:
            split = _Split.prepare(task, table, alone)
        except Exception as error:
            split, failure = None, reason_of(error)
    if split is None:
        yield Piece(candidates=numbers, split=task.split, failure=failure)
        return
    for unit in task.units:
        for piece in split.by_engines(unit.plans) if unit.engine == FAST else [split.by_fitting(unit)]:
            yield replace(piece, warnings=[*warned, *piece.warnings]) if warned else piece


def _build(step: Step, own: Any, seed: int | None, alone: bool) -> Any:
    estimator = fitting.build(step.template, own, seed, path=step.path)
    if not alone and hasattr(estimator, "get_params"):
        settings = estimator.get_params()
        if crowded := [key for key in settings if key.rpartition("__")[2] == "n_jobs" and settings[key]]:
            estimator.set_params(**dict.fromkeys(crowded, 1))
    return estimator


@dataclass(frozen=True, eq=False)
class _Split:
    table: Table
    number: int
    rows: Ints  # the training rows
    train: Any  # preprocessed, as is `held_out`
    held_out: Any
    shared: bool  # by several fits, any of which might overwrite its input
    alone: bool

    @classmethod
    def prepare(cls, task: Task, table: Table, alone: bool) -> "_Split":
        plan, rows = task.first, table.folds.train(task.split)
        train, held_out = (
            block(table.X, each, plan.columns) for each in (rows, table.folds.validation(task.split))
        )
        if is_pairwise(plan):
            if table.X.shape[0] != table.X.shape[1]:
                raise ValueError("X should be a square kernel matrix")
            train, held_out = take(train, rows, axis=1), take(held_out, rows, axis=1)
        with config_context(**table.config):
            for step in plan.prefix:
                transformer, y = _build(step, {}, table.seed, alone), table.y[rows]
                if hasattr(transformer, "fit_transform"):
                    train = transformer.fit_transform(train, y)
                else:
                    train = transformer.fit(train, y).transform(train)
                held_out = transformer.transform(held_out)
        shared = len(task.units) > 1 or task.units[0].engine == FAST
        return cls(table, task.split, rows, train, held_out, shared, alone)

    @property
    def weights(self) -> Floats | None:
        return None if self.table.weights is None else self.table.weights[self.rows]

    def by_fitting(self, unit: Unit) -> Piece:
        """One real fit: of a candidate, or of the largest of several ensembles."""
        table, plan = self.table, unit.plans[0]
        piece = Piece(candidates=[each.number for each in unit.plans], split=self.number)
        train, held_out = (
            deepcopy((self.train, self.held_out)) if self.shared else (self.train, self.held_out)
        )
        size = ensembles.size_setting(plan.final.kind) if unit.engine == ensembles.NAME else None
        sizes = [each.settings(None)[size] for each in unit.plans] if size else []
        with collecting_warnings() as warned, config_context(**table.config):
            try:
                own = {**plan.own, size: max(sizes)} if size else plan.own
                estimator = _build(plan.final, own, table.seed, self.alone)
                fitting.fit(estimator, train, table.y[self.rows], self.weights)
                wanted = {"proba": table.proba, "decision": table.decision}
                if size:
                    answers = ensembles.predict(estimator, held_out, sizes, table.classes, **wanted)
                else:
                    answers = [fitting.predict(estimator, held_out, table.classes, **wanted)]
                if len(answers[0].predicted) != len(table.folds.validation(self.number)):
                    raise ValueError("its preprocessing changed the number of rows")
            except Exception as error:
                return replace(piece, failure=reason_of(error))
        answer = stacked(answers)
        return replace(piece, answer=answer, engine=unit.engine, declined=unit.declined, warnings=warned)

    def by_engines(self, plans: Sequence[Plan]) -> Iterator[Piece]:
        offer = self._offer(plans[0].final)
        deals: list[Deal] = []
        if isinstance(offer, str):
            declined = {plan.number: offer for plan in plans}
        else:
            deals, declined = offer.to_engines(plans, self.table)
        for deal in deals:
            layout, n_classes = deal.problem.folds.layout, self.table.n_classes
            shape = (len(deal.plans), len(layout.rows))
            predicted: NDArray[Any] = np.zeros(shape, dtype=np.intp if n_classes else np.float64)
            proba = np.zeros((*shape, n_classes)) if n_classes and self.table.proba else None
            out = Predictions(layout=layout, predicted=predicted, proba=proba)
            with collecting_warnings() as warned:
                handbacks = deal.engine.run(deal.batch, deal.problem, out, lambda splits: None)
            declined |= {deal.plans[each.candidate].number: each.reason for each in handbacks}
            if kept := [place for place, number in enumerate(deal.numbers) if number not in declined]:
                yield Piece(
                    candidates=[deal.plans[place].number for place in kept],
                    split=self.number,
                    answer=lines(Answer(predicted, proba), kept if handbacks else slice(None)),
                    engine=deal.engine.name,
                    warnings=warned,
                )
        for plan in plans:
            if plan.number in declined:
                yield self.by_fitting(Unit(REFIT, [plan], declined[plan.number]))

    def _offer(self, final: Step) -> Offer | str:
        """The training rows followed by the held-out ones, as a problem with one split."""
        table, target = self.table, self.table.target
        if isinstance(target, str):
            return target
        parts = []
        for rows in (self.train, self.held_out):
            dense = issparse(rows) and final.kind.__name__ in _INDIFFERENT and self._is_narrow
            if isinstance(matrix := as_matrix(rows.toarray() if dense else rows), str):
                return matrix
            parts.append(matrix)
        order = np.concatenate([self.rows, table.folds.validation(self.number)])
        X = np.concatenate([part.values for part in parts])
        if len(X) != len(order) or not X.shape[1]:
            return "the preprocessing dropped rows, or every column"
        X.flags.writeable = False
        layout = Layout.of([np.arange(len(self.rows), len(order))])
        weighted = table.weights is not None and weight_key(final.template)
        problem = Problem(
            X=X,
            y=target[order],
            folds=Folds(scheme=table.folds.scheme, n_rows=len(order), held_out=layout),
            n_classes=table.n_classes,
            weights=take(table.weights, order) if weighted else None,
        )
        return Offer(problem, any(part.converted for part in parts))

    @property
    def _is_narrow(self) -> bool:
        width = self.train.shape[1]
        return bool(width <= _MOST_DENSE_COLUMNS and width * self.table.folds.n_rows <= _MOST_DENSE_CELLS)


def is_pairwise(plan: Plan) -> bool:
    """Whether X holds a kernel or distances between rows, so that its columns are split as well."""
    step = plan.prefix[0] if plan.prefix else plan.final
    first = step.template
    try:
        if step is plan.final and any(isinstance(value, str) for value in plan.own.values()):
            first = fitting.build(first, plan.own, None)  # "precomputed" may come from the grid
        return bool(get_tags(first).input_tags.pairwise)
    except Exception:  # it has no tags, or is so ill-formed that fitting will say so
        return False
