"""Predictions for splits that are listed one by one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Ints
from foldwise.core.folds import Folds, Layout
from foldwise.core.predictions import Predictions
from foldwise.engines.neighbours.families import OUT_OF_RANGE, Family
from foldwise.engines.neighbours.search import Lists, Search, grouped
from foldwise.engines.neighbours.space import Space
from foldwise.engines.neighbours.ties import TieBreaker, scaler_orders
from foldwise.engines.neighbours.votes import tally
from foldwise.engines.protocol import Handback

SCALE_CELLS = 2**20  # splits x columns whose scales are held at once, if that is more than the table


def predict(family: Family, out: Predictions, handbacks: list[Handback]) -> Iterator[int]:
    """Fill in one family's predictions, and yield the number of splits that each wave finishes."""
    problem, n_splits = family.problem, out.layout.n_splits
    step = max(len(problem.X), SCALE_CELLS // max(problem.X.shape[1], 1))
    if n_splits <= step:
        yield from _predict(family, out, handbacks, 0)
        return
    for start in range(0, n_splits, step):
        folds, span = _part(problem.folds, start, min(start + step, n_splits))
        proba = None if out.proba is None else out.proba[:, span]
        window = Predictions(layout=folds.layout, predicted=out.predicted[:, span], proba=proba)
        gaps = problem.gaps and replace(problem.gaps, moves=problem.gaps.moves[start : start + step])
        part = replace(
            problem, folds=folds, gaps=gaps, irregular=[split - start for split in problem.irregular]
        )
        yield from _predict(replace(family, problem=part), window, handbacks, start)


def _part(folds: Folds, start: int, stop: int) -> tuple[Folds, slice]:
    """Some consecutive splits as folds of their own, and their entries."""
    offsets = folds.layout.offsets[start : stop + 1]
    span = slice(offsets[0], offsets[-1])
    layout = Layout(folds.layout.rows[span], offsets - offsets[0], folds.layout.repeat[start:stop])
    training = None if folds.complementary else lambda split: folds.train(start + split)
    return folds.with_splits(layout, training), span


def _predict(family: Family, out: Predictions, handbacks: list[Handback], first_split: int) -> Iterator[int]:
    folds = family.problem.folds
    sizes, space = folds.train_sizes, family.space()
    reason = "K is above the number of training rows" if space else OUT_OF_RANGE
    for member, split in np.argwhere((family.ks[:, None] > sizes) | (space is None)).tolist():
        handbacks.append(Handback(int(family.members[member]), first_split + split, reason))
    feasible = family.ks <= sizes.max()
    if space is None or not feasible.any():
        return
    family = family.only(feasible)
    by_products = family.uses_brute_force(int(sizes.min()))
    search = Search(space, folds, int(family.ks.max()))
    for wave in search.waves():
        doubts = [
            doubt
            for lists in search.lists(wave)
            if len(lists.entries)
            for doubt in _fill(family, space, lists, out, by_products=by_products)
        ]
        if doubts:
            candidates, entries = np.hstack(doubts)
            for candidate, split in _settle(family, candidates, entries, out):
                handbacks.append(
                    Handback(
                        candidate,
                        first_split + split,
                        "rounding in the scaler decides a tie",
                        needs_real_scaler=True,
                    )
                )
        yield len(wave)


def _fill(
    family: Family, space: Space, lists: Lists, out: Predictions, *, by_products: bool
) -> Iterator[Ints]:
    """Write what the lists predict, and yield the candidates and entries where that is in doubt."""
    problem, entries = family.problem, lists.entries
    splits = problem.folds.layout.split[entries]
    rounding = space.rounding(problem.folds.layout.rows[entries], splits, by_products=by_products)
    targets = problem.y.take(lists.rows)
    for by_distance in set(family.by_distance.tolist()):
        alike = family.by_distance == by_distance
        members, ks = family.members[alike], family.ks[alike]
        result = tally(
            targets,
            lists.distances,
            rounding,
            ks,
            n_classes=problem.n_classes,
            by_distance=by_distance,
            proba=out.proba is not None,
        )
        cells = (members[:, None], entries)
        out.predicted[cells] = result.predicted
        if out.proba is not None and result.proba is not None:
            for label, shares in enumerate(result.proba):
                out.proba[:, :, label][cells] = shares
        if result.doubted.any():
            lines, columns = np.nonzero(result.doubted & (ks[:, None] <= problem.folds.train_sizes[splits]))
            yield np.array([members[lines], entries[columns]])


def _settle(family: Family, candidates: Ints, entries: Ints, out: Predictions) -> Iterator[tuple[int, int]]:
    """Write the real estimator's answers, and yield each candidate and split that has no single answer."""
    problem, layout, proba = family.problem, family.problem.folds.layout, out.proba is not None
    for split, in_split in grouped(layout.split[entries]):
        if split in problem.irregular:
            continue
        tie_breakers = [
            TieBreaker(family.batch.estimator, problem, split, family.power, order)
            for order in scaler_orders(problem)
        ]
        for candidate, own in grouped(candidates[in_split]):
            asked = entries[in_split[own]]
            settings, places = family.batch.settings[candidate], asked - layout.offsets[split]
            first, *others = (
                tie_breaker.predict(settings, places, proba=proba) for tie_breaker in tie_breakers
            )
            out.predicted[candidate, asked], shares = first
            if out.proba is not None:
                out.proba[candidate, asked] = shares
            if not all(_alike(*pair) for other in others for pair in zip(first, other, strict=True)):
                yield candidate, split


def _alike(one: NDArray[Any] | None, other: NDArray[Any] | None) -> bool:
    return one is None or other is None or np.allclose(one, other, rtol=1e-10, atol=0)
