"""A permutation test of the whole procedure: would it score this well if the predictors told it nothing?"""

from dataclasses import dataclass, field

import numpy as np

from foldwise import splitters
from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.streams import Stream
from foldwise.results.result import PermutationDict
from foldwise.selection.choice import Choice
from foldwise.selection.procedure import Procedure
from foldwise.selection.rules import ROUNDING


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """The share of shuffled targets, the real one included, on which the winner scores at least as well."""

    p_value: float
    scores: Floats = field(repr=False)  # of the winner on each shuffled target

    def to_dict(self) -> PermutationDict:
        return {"p_value": self.p_value, "permutations": len(self.scores)}


def check_permutations(permutations: int, data: Data) -> None:
    if data.question.horizon is not None:
        raise InputError(
            "A forecast's predictors are its target's own past, so the two can't be shuffled apart; leave "
            "out the permutations, and read the comparison with persistence and climatology."
        )
    if permutations < 19:
        raise InputError(
            f"{permutations} permutations can't give a p-value of 0.05; use at least 19, such as 199."
        )


def permutation_test(procedure: Procedure, choice: Choice, permutations: int) -> PermutationTest:
    """Shuffle the target, and repeat the whole procedure (Ojala and Garriga 2010)."""
    check_permutations(permutations, choice.held_out.data)
    held_out, rng = choice.held_out, Stream.PERMUTATION.generator(procedure.seed)
    data, folds = held_out.data, held_out.folds
    # Folds that were balanced for the real classes would treat the shuffled ones differently.
    redraw = bool(data.classes) and not splitters.is_listed(procedure.splitter)
    data = data.with_columns(splitters.fold_column(procedure.splitter))
    scores = np.empty(permutations)
    for permutation in procedure.with_progress("permutation test", permutations):
        shuffled = data.with_targets_of(shuffled_rows(data, folds.units, rng))
        scores[permutation] = procedure.choose(procedure.repeat(shuffled, None if redraw else folds)).score
    real = float(choice.metric.loss(choice.score))
    as_good = np.count_nonzero(choice.metric.loss(scores) <= real + ROUNDING * abs(real))
    return PermutationTest((1 + int(as_good)) / (1 + permutations), scores)


def shuffled_rows(data: Data, units: Ints | None, rng: np.random.Generator) -> Ints:
    """For each row, the row whose target it gets. The target keeps its own dependence, and loses only its
    link to the predictors: groups and clusters trade places whole, and a series is shifted round in time.
    """
    source = np.empty(len(data), dtype=np.intp)
    if data.known_groups is not None:  # the baseline knows each group's own level, so that must stay
        order = np.argsort(data.known_groups, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(data.known_groups[order])) + 1):
            if data.time is None:
                source[members] = rng.permutation(members)
            else:
                in_time = members[np.argsort(data.time[members], kind="stable")]
                source[in_time] = np.roll(in_time, rng.integers(len(members)))
        return source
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
