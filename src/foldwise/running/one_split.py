"""Performs a task: fits the preprocessing once, then every estimator that follows it."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context

from foldwise.core.arrays import Ints
from foldwise.core.predictions import Predictions
from foldwise.engines.protocol import DeclinedError, Engine, SharedFitEngine
from foldwise.models import estimators
from foldwise.models.estimators import fitting
from foldwise.models.estimators.warned import collecting_warnings
from foldwise.running import problems
from foldwise.running.dispatch import Assignment
from foldwise.running.plans import Plan, Step
from foldwise.running.tasks import SplitTask
from foldwise.running.work import Fits, Work, take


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
        engine = batch[0].engine
        for fits in (
            split.by_engine(engine, batch) if isinstance(engine, Engine) else [split.by_fitting(batch)]
        ):
            yield replace(fits, warnings=[*warned, *fits.warnings]) if warned else fits


class _Preprocessed:
    """One split's rows, as they reach the final estimators."""

    def __init__(self, task: SplitTask, work: Work, threads: int | None) -> None:
        plan = task.batches[0][0]
        self._work, self._split, self._threads, self._seed = work, task.split, threads, plan.seed
        self._train, self._held_out = work.folds.train(task.split), work.folds.validation(task.split)
        # Any of several fits might overwrite its input.
        self._shared = len(task.batches) > 1 or isinstance(plan.engine, Engine)
        train, held_out = (_block(work.X, rows, plan.columns) for rows in (self._train, self._held_out))
        if plan.is_pairwise:
            if work.X.shape[0] != work.X.shape[1]:
                raise ValueError("X should be a square kernel matrix")
            train, held_out = take(train, self._train, axis=1), take(held_out, self._train, axis=1)
        for step in plan.preprocessing:
            transformer = self._build(step, {})
            train = fitting.fit_transform(transformer, train, work.y[self._train], work.roles_of(self._train))
            held_out = transformer.transform(held_out)
        self._inputs = train, held_out

    def by_fitting(self, plans: Sequence[Plan]) -> Fits:
        """One real fit: of a candidate, or one that an engine reads several off."""
        work, plan, engine = self._work, plans[0], plans[0].engine
        fits = Fits([each.number for each in plans], self._split, declined=plan.declined)
        train, held_out = deepcopy(self._inputs) if self._shared else self._inputs
        if isinstance(engine, SharedFitEngine):
            settings = [each.settings for each in plans]
            plan, fits = plans[engine.to_fit(plan.final.kind, settings)], replace(fits, engine=engine.name)
        wanted = {"proba": work.proba, "decision": work.decision}
        with collecting_warnings() as warned, config_context(**work.config):
            try:
                fitted, weights = self._build(plan.final, plan.own), work.weights
                weights = None if weights is None else weights[self._train]
                y, roles = work.y[self._train], work.roles_of(self._train)
                fit = partial(fitting.fit, fitted, train, y, weights, roles)
                if isinstance(engine, SharedFitEngine):
                    found = engine.predict(engine.fit(fit), held_out, settings, work.classes, **wanted)
                else:
                    fit()
                    found = fitting.predict(
                        fitted, held_out, work.classes, work.roles_of(self._held_out), **wanted
                    )
                if len(found.layout.rows) != len(self._held_out):
                    raise ValueError("its preprocessing changed the number of rows")
            except Exception as error:
                return replace(fits, failure=fitting.reason_of(error))
        return replace(fits, predictions=found, warnings=warned)

    def by_engine(self, engine: Engine, plans: Sequence[Plan]) -> Iterator[Fits]:
        work = self._work
        try:
            problem = problems.for_one_split(
                work, plans[0], self._split, self._inputs, densify=engine.densifies
            )
        except DeclinedError as error:
            yield from (self.by_fitting([plan.refitted(str(error))]) for plan in plans)
            return
        assignment = Assignment(plans, problem, work)
        left = assignment.declined
        if assignment.plans:
            shape = (len(assignment.plans), len(self._held_out))
            predicted: NDArray[Any] = np.zeros(shape, dtype=np.intp if work.n_classes else np.float64)
            proba = np.zeros((*shape, work.n_classes)) if work.n_classes and work.proba else None
            out = Predictions(layout=problem.folds.layout, predicted=predicted, proba=proba)
            fits, handbacks = assignment.run(out, self._split, lambda splits: None)
            reasons = {each.candidate: each.reason for each in handbacks}
            left += [assignment.plans[place].refitted(reason) for place, reason in reasons.items()]
            if kept := [place for place in range(len(out)) if place not in reasons]:
                numbers = [assignment.numbers[place] for place in kept]
                yield (
                    replace(fits, candidates=numbers, predictions=out.take(np.array(kept)))
                    if reasons
                    else fits
                )
        yield from (self.by_fitting([plan]) for plan in left)

    def _build(self, step: Step, settings: Mapping[str, Any]) -> Any:
        estimator = fitting.build(step.template, settings, self._seed, path=step.path)
        if self._threads is not None:
            estimators.limit_threads(estimator, self._threads)
        return estimator


def _block(X: Any, rows: Ints, columns: Ints | None) -> Any:
    """Some rows of some columns, laid out in memory as if the table had only those columns.

    The layout changes the last bits of a scaler's sums, and so how tied distances fall.
    """
    if columns is not None and isinstance(X, np.ndarray):
        return np.asarray(X[np.ix_(rows, columns)])
    return take(take(X, columns, axis=1), rows)
