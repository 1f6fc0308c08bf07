"""A blend: a candidate that predicts a weighted mean of its members' predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.predictions import Predictions
from foldwise.models.candidate import Candidate, FittedCandidate
from foldwise.models.model import Model
from foldwise.models.variants import Traits

BLEND = "blend"


@dataclass(frozen=True, eq=False)
class Blend(Candidate):
    members: tuple[Candidate, ...]
    weights: tuple[float, ...]  # they add up to 1
    floor: float | None  # for counts: the least that it predicts

    @classmethod
    def of(
        cls,
        name: str,
        members: Sequence[Candidate],
        weights: Sequence[float],
        floor: float | None,
        data: Data,
    ) -> "Blend":
        """The members have one column of effort between them, at most."""
        used = {feature for each in members for feature in each.features}
        effort = next((each.effort for each in members if each.effort), None)
        traits = Traits(
            family="ensemble",
            form="array",
            weights=all(each.traits.weights for each in members),
            roles=frozenset().union(*(each.traits.roles for each in members)),
            roles_to_predict=frozenset().union(*(each.traits.roles_to_predict for each in members)),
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
            terms=tuple(dict.fromkeys(term for each in members for term in each.terms)),
            complexity=(inf,),
            variant=None,
            traits=traits,
            config={},
            units=None,
            members=tuple(members),
            weights=tuple(weights),
            floor=floor,
        )

    @property
    def slow_to_predict(self) -> bool:
        return any(each.slow_to_predict for each in self.members)

    def fit(self, data: Data, seed: int | None) -> "FittedBlend":
        fitted = tuple(each.fit(data, seed) for each in self.members)
        estimators = [each.estimator for each in fitted]
        return FittedBlend(self, estimators, self.coding(data), self.presences(data), fitted)

    def combine(self, members: Sequence[Predictions]) -> Predictions:
        """From a line for each member."""
        values = [each.predicted[0] if each.proba is None else each.proba[0] for each in members]
        return as_blend(members[0], np.tensordot(self.weights, values, axes=1), self.floor)

    def within(self, data: Data) -> "Blend":
        """A member that has lost all of its predictors is dropped."""
        weights = {
            each.within(data): weight
            for each, weight in zip(self.members, self.weights, strict=True)
            if not each.features or each.terms or not set(each.features).isdisjoint(data.features)
        }
        shares = [each / sum(weights.values()) for each in weights.values()]
        return self.of(self.model, list(weights), shares, self.floor, data)

    def for_rows(self, data: Data) -> "Blend":
        return replace(self, members=tuple(each.for_rows(data) for each in self.members))

    def to_recipe(self) -> dict[str, Any]:
        members = [each.to_recipe() for each in self.members]
        return {"model": self.model, "members": members, "weights": list(self.weights), "floor": self.floor}


@dataclass(frozen=True, eq=False)
class FittedBlend(FittedCandidate):
    """Its `estimator` is the list of its members'."""

    candidate: Blend
    members: tuple[FittedCandidate, ...]

    def without_percentiles(self, data: Data, ask: Callable[..., Predictions]) -> Predictions:
        return self.candidate.combine([each.without_percentiles(data, ask) for each in self.members])


def as_blend(like: Predictions, values: Floats, floor: float | None) -> Predictions:
    """One line, from blended values or probabilities."""
    if like.proba is not None:
        return replace(like, predicted=values.argmax(axis=1)[None], proba=values[None], decision=None)
    return replace(like, predicted=(values if floor is None else np.maximum(values, floor))[None])


def candidate_from_recipe(recipe: Mapping[str, Any], data: Data) -> Candidate:
    if "members" not in recipe:
        return Candidate.from_recipe(recipe, data)
    members = [Candidate.from_recipe(each, data) for each in recipe["members"]]
    return Blend.of(recipe["model"], members, recipe["weights"], recipe["floor"], data)
