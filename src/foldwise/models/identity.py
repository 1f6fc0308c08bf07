"""What makes two candidates the same model, however each was named or spelled."""

from dataclasses import astuple
from typing import Any

from foldwise.models.blend import Blend
from foldwise.models.candidate import Candidate
from foldwise.models.estimators import settings_of

_DECIMAL = ("C", "alpha", "gamma", "learning_rate")  # 1 means 1.0 here, as it doesn't for max_features


def identity(candidate: Candidate, seed: int | None) -> list[Any]:
    """Values that differ whenever the same rows could give another fit."""
    if isinstance(candidate, Blend):
        members = [identity(member, seed) for member in candidate.members]
        # Seals hold these values' digest, so a blend without a range must list nothing more.
        return [members, candidate.weights, candidate.floor, *(candidate.target_range or ())]
    estimator = candidate.build(None)
    source = candidate.source
    for key, value in settings_of(estimator).items():
        if key.rpartition("__")[2] in _DECIMAL and type(value) is int:
            estimator.set_params(**{key: float(value)})
    return [
        estimator,
        candidate.columns,
        source.transform,
        source.offset,
        candidate.scaling and astuple(candidate.scaling),
        dict(candidate.config),
        seed if candidate.is_random else None,
    ]
