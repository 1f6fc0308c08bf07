"""Intervals and comparisons: arrays and a rule in, numbers out."""

from foldwise.inference.bootstrap import Draws, bootstrap_interval, widen_to_chance_level
from foldwise.inference.bounds import why_no_interval
from foldwise.inference.classical import conservative_z, corrected_t
from foldwise.inference.estimate import LEVEL, Estimate, half_width
from foldwise.inference.instability import UNKNOWN, Instability
from foldwise.inference.paired import simultaneous_half_widths
from foldwise.inference.periods import period_half_widths
from foldwise.inference.resampling import Resampling
from foldwise.inference.single import estimate_test, sampling_error, standard_error
from foldwise.inference.stratification import stratification_correction
from foldwise.inference.tails import UnitLosses

__all__ = [
    "LEVEL",
    "UNKNOWN",
    "Draws",
    "Estimate",
    "Instability",
    "Resampling",
    "UnitLosses",
    "bootstrap_interval",
    "conservative_z",
    "corrected_t",
    "estimate_test",
    "half_width",
    "period_half_widths",
    "sampling_error",
    "simultaneous_half_widths",
    "standard_error",
    "stratification_correction",
    "why_no_interval",
    "widen_to_chance_level",
]
