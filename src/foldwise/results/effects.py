"""The types of a result's `effects`."""

from typing import Literal, TypeAlias, TypedDict

# The likelihood's own; robust to unequal variances; robust to likeness within units; a mixed model's.
ErrorBasis: TypeAlias = Literal["model", "rows", "clusters", "mixed"]


class EffectDict(TypedDict):
    term: str
    estimate: float | None
    se: float | None
    low: float | None
    high: float | None
    # Why figures are missing: other terms determine it, it runs off without end, or too few units inform it.
    lacking: Literal["aliased", "unbounded", "replicates"] | None


class RandomEffectDict(TypedDict):
    groups: str
    count: int
    term: str
    sd: float
    correlation: float | None  # of a slope with its intercept


class UnitsDict(TypedDict):
    unit: str
    count: int


class EffectsDict(TypedDict):
    distribution: str
    link: str
    terms: list[EffectDict]  # the intercept first
    references: dict[str, str]  # by column: the level that the others are compared with
    random: list[RandomEffectDict]
    residual_sd: float | None
    size: float | None  # a negative binomial's
    overdispersion: float | None  # a Poisson model's, if it is clear
    errors: ErrorBasis
    units: list[UnitsDict]  # that the errors follow; for a mixed model, those that no random effect covers
    rows: int
    incomplete: int  # further rows, which were left out for a missing value
