"""Intervals and comparisons: arrays and a rule in, numbers out."""

from foldwise.inference.bootstrap import Draws, bootstrap_interval, widen_to_chance_level
from foldwise.inference.bounds import why_no_interval
from foldwise.inference.classical import conservative_z, corrected_t
from foldwise.inference.estimate import LEVEL, Estimate, half_width
from foldwise.inference.instability import (
    UNKNOWN,
    Instability,
    one_parameter_error,
    unstable_shares,
    widening,
)
from foldwise.inference.paired import allowances_for_rivals, paired_errors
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
    "allowances_for_rivals",
    "bootstrap_interval",
    "conservative_z",
    "corrected_t",
    "estimate_test",
    "half_width",
    "one_parameter_error",
    "paired_errors",
    "period_half_widths",
    "sampling_error",
    "standard_error",
    "stratification_correction",
    "unstable_shares",
    "why_no_interval",
    "widen_to_chance_level",
    "widening",
]
