"""A blend: a candidate that predicts a weighted mean of its members' predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.model_names import BUILT_IN_NAMES
from foldwise.core.predictions import Predictions
from foldwise.models.builtin import built_in
from foldwise.models.candidate import Candidate, FittedCandidate
from foldwise.models.model import Model
from foldwise.models.variants import Traits

BLEND = "blend"


@dataclass(frozen=True, eq=False)
class Blend(Candidate):
    members: tuple[Candidate, ...]
    weights: tuple[float, ...]  # they add up to 1
    floor: float | None  # for counts: the least that it predicts
    target_range: Sequence[float] | None = None  # of the training values, or of their rates with an effort

    @classmethod
    def of(
        cls,
        name: str,
        members: Sequence[Candidate],
        weights: Sequence[float],
        floor: float | None,
        data: Data,
        target_range: Sequence[float] | None = None,
    ) -> "Blend":
        """The members have one column of effort between them, at most."""
        used = {feature for member in members for feature in member.features}
        effort = next((member.effort for member in members if member.effort), None)
        traits = Traits(
            family="ensemble",
            form="array",
            weights=all(member.traits.weights for member in members),
            roles=frozenset().union(*(member.traits.roles for member in members)),
            roles_to_predict=frozenset().union(*(member.traits.roles_to_predict for member in members)),
            probabilities=bool(data.classes),
            numbers_classes=False,
        )
        return cls(
            model=name,
            params={},
            source=Model(BLEND, offset=effort),
            estimator=None,
            settings={},
            features=tuple(feature for feature in data.features if feature in used),
            terms=tuple(dict.fromkeys(term for member in members for term in member.terms)),
            term_roles=frozenset().union(*(member.term_roles for member in members)),
            complexity=(inf,),
            variant=None,
            traits=traits,
            config={},
            scaling=None,
            members=tuple(members),
            weights=tuple(weights),
            floor=floor,
            target_range=target_range,
        )

    @property
    def random_groups(self) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(columns for member in self.members for columns in member.random_groups))

    @cached_property
    def group_labels(self) -> frozenset[str]:
        predictors = {name for member in self.members for name in {*member.features} - member.group_labels}
        return frozenset(self.features) - predictors

    def factor_sets(self, data: Data) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(names for member in self.members for names in member.factor_sets(data)))

    @property
    def slow_to_predict(self) -> bool:
        return any(member.slow_to_predict for member in self.members)

    def fit(self, data: Data, seed: int | None) -> "FittedBlend":
        return self.of_fits([member.fit(data, seed) for member in self.members], data)

    def of_fits(self, fits: Sequence[FittedCandidate], data: Data) -> "FittedBlend":
        """The fitted blend, from each member's fit to these rows."""
        estimators = [fitted.estimator for fitted in fits]
        return FittedBlend(self, estimators, self.coding(data), self.presences(data), tuple(fits))

    def combine(self, members: Sequence[Predictions], data: Data) -> Predictions:
        """The blend's predictions of these rows, from a line for each member."""
        values = [member.predicted[0] if member.proba is None else member.proba[0] for member in members]
        mean = self.weighted_mean(values, self.weights, data, members[0].layout.rows)
        return as_blend(members[0], mean, self.floor)

    def weighted_mean(
        self, values: Sequence[Floats], weights: Sequence[float], data: Data, rows: Ints
    ) -> Floats:
        """The weighted mean of some members' values for these rows, a line each.

        With a `target_range`, each is first brought within its width of the member that is nearest its
        middle. A model with a log link can predict billions for a row beyond the training rows, and no weight
        makes that harmless. Values within the range never move.
        """
        lines = np.asarray(values)
        if self.target_range is not None:
            effort = self.effort_in(data)
            least, greatest = np.outer(self.target_range, 1.0 if effort is None else effort[rows])
            nearest = np.abs(lines - (least + greatest) / 2).argmin(axis=0)
            tamest = np.take_along_axis(lines, nearest[None], axis=0)
            lines = lines.clip(tamest - (greatest - least), tamest + (greatest - least))
        return np.asarray(np.tensordot(weights, lines, axes=1))

    def bounded(self, data: Data, rows: Ints | slice = slice(None)) -> "Blend":
        """The same blend, with the `target_range` of these rows."""
        effort = self.effort_in(data)
        values = (data.y if effort is None else data.y / effort)[rows]
        return replace(self, target_range=(float(values.min()), float(values.max())))

    def within(self, data: Data) -> "Blend":
        """A member that has lost all of its predictors is dropped."""
        weights = {
            member.within(data): weight
            for member, weight in zip(self.members, self.weights, strict=True)
            if not member.features or member.terms or not set(member.features).isdisjoint(data.features)
        }
        shares = [weight / sum(weights.values()) for weight in weights.values()]
        return self.of(self.model, list(weights), shares, self.floor, data, self.target_range)

    def settled(self, data: Data) -> "Blend":
        members = tuple(member.settled(data) for member in self.members)
        if members == self.members:
            return self
        return self.of(self.model, members, self.weights, self.floor, data, self.target_range)

    def for_rows(self, data: Data) -> "Blend":
        return replace(self, members=tuple(member.for_rows(data) for member in self.members))

    def to_recipe(self) -> dict[str, Any]:
        members = [member.to_recipe() for member in self.members]
        recipe = {"model": self.model, "members": members, "weights": list(self.weights), "floor": self.floor}
        return recipe if self.target_range is None else recipe | {"target_range": list(self.target_range)}


@dataclass(frozen=True, eq=False)
class FittedBlend(FittedCandidate):
    """A blend after fitting. Its `estimator` is the list of its members' estimators."""

    candidate: Blend
    members: tuple[FittedCandidate, ...]

    def undefined_terms(self, data: Data) -> list[tuple[str, Bools]]:
        return list(dict(term for member in self.members for term in member.undefined_terms(data)).items())

    def without_percentiles(self, data: Data, ask: Callable[..., Predictions]) -> Predictions:
        return self.candidate.combine(
            [member.without_percentiles(data, ask) for member in self.members], data
        )


def is_balanced(candidate: Candidate) -> bool:
    """Whether a candidate predicts as if the classes weighed alike, so that an equal blend can take it."""
    if not candidate.source.built_in:
        return False
    balancing = built_in(candidate.source.estimator).balancing
    return balancing is not None and balancing.holds_for(candidate.params)


def balanced_models(data: Data) -> list[str]:
    """The names of the built-in models that can make the classes weigh alike, the defaults first."""
    names = dict.fromkeys([*data.kind.default_models, *BUILT_IN_NAMES])
    return [name for name in names if built_in(name).balancing]


def as_blend(like: Predictions, values: Floats, floor: float | None) -> Predictions:
    """One line, from blended values or probabilities."""
    if like.proba is not None:
        return replace(like, predicted=values.argmax(axis=1)[None], proba=values[None], decision=None)
    return replace(like, predicted=(values if floor is None else np.maximum(values, floor))[None])


def candidate_from_recipe(recipe: Mapping[str, Any], data: Data) -> Candidate:
    if "members" not in recipe:
        return Candidate.from_recipe(recipe, data)
    members = [Candidate.from_recipe(member, data) for member in recipe["members"]]
    return Blend.of(
        recipe["model"], members, recipe["weights"], recipe["floor"], data, recipe.get("target_range")
    )


def can_be_blended(candidates: Sequence[Candidate]) -> list[bool]:
    """Which candidates may be members of one blend. A new row can bring only one column of effort."""
    effort = next((candidate.effort for candidate in candidates if candidate.effort), None)
    return [candidate.effort in (None, effort) for candidate in candidates]
