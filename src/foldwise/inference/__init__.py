"""Intervals and comparisons: arrays and a rule in, numbers out."""

from foldwise.inference.balance import without_stratifying
from foldwise.inference.bootstrap import Draws, around, reaching_chance, refitting_factor
from foldwise.inference.bounds import reach, unseen_share, why_no_interval
from foldwise.inference.classical import conservative_z, corrected_t
from foldwise.inference.estimate import LEVEL, Estimate, decimals_for
from foldwise.inference.paired import simultaneous_half_widths
from foldwise.inference.single import estimate_test, sampling_error, standard_error
from foldwise.inference.units import Resampling

__all__ = [
    "LEVEL",
    "Draws",
    "Estimate",
    "Resampling",
    "around",
    "conservative_z",
    "corrected_t",
    "decimals_for",
    "estimate_test",
    "reach",
    "reaching_chance",
    "refitting_factor",
    "sampling_error",
    "simultaneous_half_widths",
    "standard_error",
    "unseen_share",
    "why_no_interval",
    "without_stratifying",
]
