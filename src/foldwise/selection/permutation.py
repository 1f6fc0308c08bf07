"""A permutation test of the whole procedure: would it score this well if the predictors told it nothing?"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.data import Data
from foldwise.errors import InputError
from foldwise.models.target import effort_of
from foldwise.selection.choice import Choice
from foldwise.selection.rules import ROUNDING
from foldwise.selection.trial import Trial, choose_alike
from foldwise.splitters import is_listed
from foldwise.streams import Stream


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """The share of shuffled targets, the real one included, on which the winner scores at least as well."""

    p_value: float
    scores: Floats = field(repr=False)  # of the winner on each shuffled target

    def to_dict(self) -> dict[str, Any]:
        return {"p_value": self.p_value, "permutations": len(self.scores)}


def check_permutations(permutations: int) -> None:
    if permutations < 19:
        raise InputError(
            f"{permutations} permutations can't give a p-value of 0.05; use at least 19, such as 199."
        )


def permutation_test(trial: Trial, choice: Choice, permutations: int) -> PermutationTest:
    """Shuffle the target, and evaluate and choose all over again (Ojala and Garriga 2010)."""
    check_permutations(permutations)
    data, rng = trial.data, Stream.PERMUTATION.generator(trial.seed)
    # Folds that were balanced for the real classes would treat the shuffled ones differently.
    redraw = bool(data.classes) and not is_listed(trial.cv)
    # A count's effort and a row's weight describe its target, so they travel with it.
    models = {each.source.offset: each.source for each in trial.candidates}
    efforts = {name: effort_of(model, data) for name, model in models.items() if name}
    scores = np.empty(permutations)
    for number in range(permutations):
        trial.step("permutation test", number, permutations)
        source = donors(data, trial.folds.units, rng)
        moved = {name: effort[source] for name, effort in efforts.items() if effort is not None}
        shuffled = replace(
            data,
            y=data.y[source],
            weights=None if data.weights is None else data.weights[source],
            columns={**data.columns, **moved} if moved else data.columns,
        )
        scores[number] = choose_alike(trial.again(shuffled, None if redraw else trial.folds), choice).score
    trial.step("permutation test", permutations, permutations)
    real = float(choice.metric.loss(choice.score))
    as_good = np.count_nonzero(choice.metric.loss(scores) <= real + ROUNDING * abs(real))
    return PermutationTest((1 + int(as_good)) / (1 + permutations), scores)


def donors(data: Data, units: Ints | None, rng: np.random.Generator) -> Ints:
    """For each row, the row whose target it gets. The target keeps its own dependence, and loses only its
    link to the predictors: groups and clusters trade places whole, and a series is shifted round in time.
    """
    source = np.empty(len(data), dtype=np.intp)
    if data.groups is None and data.time is not None:
        order = np.argsort(data.time, kind="stable")
        source[order] = np.roll(order, rng.integers(len(data)))
        return source
    if units is None:
        return rng.permutation(len(data))
    unit = np.unique(units, return_inverse=True)[1]
    order = np.argsort(unit, kind="stable") if data.time is None else np.lexsort((data.time, unit))
    sizes = np.bincount(unit)
    starts, partner = np.cumsum(sizes) - sizes, rng.permutation(len(sizes))[unit[order]]
    # A partner of another size is stretched or thinned to fit.
    place = (np.arange(len(data)) - starts[unit[order]]) * sizes[partner] // sizes[unit[order]]
    source[order] = order[starts[partner] + place]
    return source
