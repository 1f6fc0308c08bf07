"""The distributions of the generalised linear models: their links, and their likelihoods' derivatives."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from foldwise.core.arrays import Floats

DistributionName: TypeAlias = Literal["gaussian", "binomial", "poisson", "negbin"]

POISSON_SIZE = 1e6  # a negative binomial of this size stands for its limit, Poisson's distribution

_LINKS = {"gaussian": "identity", "binomial": "logit", "poisson": "log", "negbin": "log"}
_LARGEST_LOG = 300  # its square is still finite
_QUADRATURE_POINTS = 40


@dataclass(frozen=True)
class Distribution:
    """How a target varies about its mean."""

    family: DistributionName  # in R's sense
    dispersion: float = 1.0  # a Gaussian's variance, or a negative binomial's size

    @property
    def link(self) -> str:
        return _LINKS[self.family]

    def mean(self, linear: Floats) -> Floats:
        """The mean at these values of the linear predictor."""
        if self.link == "identity":
            return linear
        odds = np.exp(linear.clip(-_LARGEST_LOG, _LARGEST_LOG))
        return np.asarray(odds if self.link == "log" else odds / (1 + odds))

    def mean_over(self, linear: Floats, variance: Floats) -> Floats:
        """The mean when a normal random effect with this variance is added to the linear predictor."""
        if self.link != "logit":
            return self.mean(linear + variance / 2 if self.link == "log" else linear)
        points, weights = np.polynomial.hermite_e.hermegauss(_QUADRATURE_POINTS)
        sd = np.sqrt(variance)
        total = sum(
            weight * self.mean(linear + sd * point) for point, weight in zip(points, weights, strict=True)
        )
        return np.asarray(total / weights.sum()).clip(0, 1)

    def derivatives(self, y: Floats, mean: Floats) -> tuple[Floats, Floats]:
        """Each row's score and observed information, with respect to its linear predictor."""
        if self.family == "gaussian":
            return (y - mean) / self.dispersion, np.full(len(y), 1 / self.dispersion)
        if self.family == "negbin":
            size = self.dispersion
            return (y - mean) * size / (size + mean), mean * size * (size + y) / (size + mean) ** 2
        return y - mean, mean if self.family == "poisson" else mean * (1 - mean)


def as_counts(rates: Floats, weights: Floats | None, effort: Floats | None) -> tuple[Floats, Floats, Floats]:
    """The counts, the log of their effort and their own weights, with a mean of 1.

    An estimator is given rates weighted by their effort, which is an offset only for Poisson's model.
    """
    effort = np.ones(len(rates)) if effort is None else effort
    own = np.ones(len(rates)) if weights is None else weights / effort
    return np.round(rates * effort), np.log(effort), own / own[own > 0].mean()
