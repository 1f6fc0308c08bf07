"""Performs a task: fits the preprocessing once, then every estimator that follows it."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import config_context

from foldwise.core.arrays import Ints
from foldwise.engines.protocol import Problem, SplitAnswer
from foldwise.models import estimators
from foldwise.models.estimators import fitting
from foldwise.models.estimators.warned import collecting_warnings
from foldwise.running import problems
from foldwise.running.plans import PipelineStep, Plan, batch_of
from foldwise.running.tasks import SplitTask
from foldwise.running.work import Fits, SplitFit, Work, take


def perform(task: SplitTask, work: Work, threads: int | None = None) -> Iterator[Fits]:
    """Yield each result as it is ready. In a worker, `threads` is its share of the cores."""
    try:
        with collecting_warnings() as warned, config_context(**work.config):
            split = _Preprocessed(task, work, threads)
    except Exception as error:
        numbers = sorted(plan.number for batch in task.batches for plan in batch)
        yield Fits(numbers, task.split, failure=fitting.reason_of(error))
        return
    for batch in task.batches:
        # Any of several fits might overwrite its input.
        for fits in _run_batch(batch, split, copy=len(task.batches) > 1):
            yield replace(fits, warnings=[*warned, *fits.warnings]) if warned else fits


class _Preprocessed:
    """One split's rows, as they reach the final estimators."""

    def __init__(self, task: SplitTask, work: Work, threads: int | None) -> None:
        plan = task.batches[0][0]
        self.work = work
        self.number = task.split
        self._threads = threads
        self._seed = plan.seed
        self.train_rows = work.folds.train(task.split)
        self.held_out_rows = work.folds.validation(task.split)
        train = _block(work.X, self.train_rows, plan.columns)
        held_out = _block(work.X, self.held_out_rows, plan.columns)
        if plan.is_pairwise:
            if work.X.shape[0] != work.X.shape[1]:
                raise ValueError("X should be a square kernel matrix")
            train = take(train, self.train_rows, axis=1)
            held_out = take(held_out, self.train_rows, axis=1)
        self.transformers = []
        for step in plan.preprocessing:
            transformer = self.build(step, {})
            roles = work.roles_of(self.train_rows)
            train = fitting.fit_transform(transformer, train, work.y[self.train_rows], roles)
            held_out = transformer.transform(held_out)
            self.transformers.append(transformer)
        self.train_X = train
        self.held_out_X = held_out

    def build(self, step: PipelineStep, settings: Mapping[str, Any]) -> Any:
        """A new, seeded estimator for the step, kept to this worker's share of the cores."""
        estimator = fitting.build(step.template, settings, self._seed, path=step.path)
        if self._threads is not None:
            estimators.limit_threads(estimator, self._threads)
        return estimator


class _BatchRows:
    """The `SplitRows` of some plans. With `copy`, a real estimator gets rows that it is free to overwrite."""

    def __init__(self, plans: Sequence[Plan], split: _Preprocessed, *, copy: bool) -> None:
        self._plans = plans
        self._split = split
        self._copy = copy
        self.classes = split.work.classes
        self.proba = split.work.proba
        self.decision = split.work.decision

    def as_problem(self, *, densify: bool) -> Problem:
        split = self._split
        parts = (split.train_X, split.held_out_X)
        return problems.for_one_split(split.work, self._plans[0], split.number, parts, densify=densify)

    def fit(self, candidate: int, /, **fit_arguments: Any) -> Any:
        plan = self._plans[candidate]
        work = self._split.work
        rows = self._split.train_rows
        estimator = self._split.build(plan.final, plan.own)
        X = deepcopy(self._split.train_X) if self._copy else self._split.train_X
        weights = None if work.weights is None else work.weights[rows]
        fitting.fit(estimator, X, work.y[rows], weights, work.roles_of(rows), **fit_arguments)
        return estimator

    def held_out(self) -> Any:
        return deepcopy(self._split.held_out_X) if self._copy else self._split.held_out_X


def _run_batch(plans: Sequence[Plan], split: _Preprocessed, *, copy: bool) -> Iterator[Fits]:
    """Give the plans to their engine, and refit those that it leaves. A plan with no engine is alone."""
    engine = plans[0].engine
    if engine is None:
        yield _refit(plans[0], split, copy=copy)
        return
    with collecting_warnings() as warned, config_context(**split.work.config):
        answer = engine.run_split(batch_of(plans), _BatchRows(plans, split, copy=copy))
    if numbers := [plan.number for place, plan in enumerate(plans) if place not in answer.to_refit]:
        yield _completed(Fits(numbers, split.number, engine=engine.name), answer, warned, split)
    for place, reason in answer.to_refit.items():
        yield _refit(plans[place].refitted(reason), split, copy=True)


def _refit(plan: Plan, split: _Preprocessed, *, copy: bool) -> Fits:
    """Fit one candidate's real estimator, and predict the held-out rows with it."""
    work = split.work
    rows = _BatchRows([plan], split, copy=copy)
    with collecting_warnings() as warned, config_context(**work.config):
        try:
            fitted = rows.fit(0)
            roles = work.roles_of(split.held_out_rows)
            predictions = fitting.predict(
                fitted, rows.held_out(), work.classes, roles, proba=work.proba, decision=work.decision
            )
            answer = SplitAnswer(predictions=predictions, fitted=[lambda: fitted])
        except Exception as error:  # a real estimator may raise anything
            answer = SplitAnswer(error=error)
    return _completed(Fits([plan.number], split.number, declined=plan.declined), answer, warned, split)


def _completed(
    fits: Fits, answer: SplitAnswer, warned: Sequence[tuple[str, str]], split: _Preprocessed
) -> Fits:
    """Add the answer's predictions and their warnings to `fits`, or else the reason for its failure."""
    if answer.error is not None:
        return replace(fits, failure=fitting.reason_of(answer.error))
    assert answer.predictions is not None
    if len(answer.predictions.layout.rows) != len(split.held_out_rows):
        error = ValueError("its preprocessing changed the number of rows")
        return replace(fits, failure=fitting.reason_of(error))
    kept = answer.fitted if split.number in split.work.kept_splits else ()
    fitted = [SplitFit(split.transformers, final) for final in kept]
    return replace(fits, predictions=answer.predictions, warnings=warned, fitted=fitted)


def _block(X: Any, rows: Ints, columns: Ints | None) -> Any:
    """Some rows of some columns, laid out in memory as if the table had only those columns.

    The layout changes the last bits of a scaler's sums, and so how tied distances fall.
    """
    if columns is not None and isinstance(X, np.ndarray):
        return np.asarray(X[np.ix_(rows, columns)])
    return take(take(X, columns, axis=1), rows)
