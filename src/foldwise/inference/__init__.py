"""Intervals and comparisons: arrays and a rule in, numbers out."""

from foldwise.inference.estimate import LEVEL, Estimate, decimals_for
from foldwise.inference.single import estimate_test, standard_error
from foldwise.inference.units import Resampling

__all__ = ["LEVEL", "Estimate", "Resampling", "decimals_for", "estimate_test", "standard_error"]
