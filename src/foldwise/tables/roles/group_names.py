"""Columns that name sites, subjects and the like, and whole numbers that are such names."""

import re

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.tables.cells.column import whole
from foldwise.tables.names import without_digits, words
from foldwise.tables.roles.label_evidence import LabelEvidence

FEW_LABELS = 10  # as many as are a factor of the design, like its blocks

# A number under one of these names can only say which one.
_UNITS = (
    "(sub)?(site|plot|block)|station|transect|quadrat|location|locality|region|cluster"
    "|subject|patient|participant|observer|batch"
)
# Under these it may also be a distance or an area, and under the others a count, a size or a cover.
_PLACES = "lake|pond|river|stream|farm|school|hospital|village|catchment|watershed"
_THINGS = (
    f"{_PLACES}|group|field|trap|stand|tree|nest|brood|clutch|litter|chick|colony|herd|family|animal"
    "|individual|household"
)
_GROUP = re.compile(rf"(^| )(id|({_UNITS}|{_THINGS})(id| name| code| number| num| no| nr)?)$")
# The whole name, since "trees per plot" and "distance to station" are amounts.
_WHICH = "((study|sample|sampling|survey|field|gps|weather) ?)?"
_LABEL = re.compile(rf"{_WHICH}({_UNITS})( ?(id|code|number|num|no|nr))?|{_WHICH}({_THINGS}) ?(id|code)")
_CODE = re.compile(r"(.+ )?(id|code|type)")
_MOST_CODES = 30  # more may be an index, like the drought code
_LABEL_OR_AMOUNT = re.compile(rf"{_WHICH}({_THINGS})( ?(number|num|no|nr))?")


def names_a_group(name: str) -> bool:
    return bool(_GROUP.search(without_digits(name)))


def may_be_labels(name: str, values: Floats) -> bool:
    """Whether a column's name and whole numbers allow labels. Two values fit the same either way."""
    if not any(pattern.fullmatch(without_digits(name)) for pattern in (_LABEL, _CODE, _LABEL_OR_AMOUNT)):
        return False
    present = values[~np.isnan(values)]
    return whole(present) and len(np.unique(present)) > 2 and present.min() >= 0


def are_labels(name: str, values: Floats, data: Data) -> bool:
    """Whether a column of whole numbers is labels.

    The training rows must bear its name out, since losing a quantity is worse than keeping a label.
    """
    if not may_be_labels(name, values) or not _look_like_labels(name, values):
        return False
    if len(np.unique(values[~np.isnan(values)])) <= FEW_LABELS:
        return True  # as categories, so few lose nothing
    evidence = LabelEvidence.of(values, data)
    # Digits in a name, as in plot_2019 or block_500, are often the year or the radius of a measurement.
    plain = bool(_LABEL.fullmatch(" ".join(words(name))))
    if evidence.ordered:
        return evidence.in_runs and (plain or evidence.serial)
    return plain or evidence.in_runs or evidence.differ or bool(_CODE.fullmatch(without_digits(name)))


def _look_like_labels(name: str, values: Floats) -> bool:
    """Whether the numbers look like labels: under a doubtful name, they must be many and evenly used."""
    if _LABEL.fullmatch(without_digits(name)):
        return True
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if _CODE.fullmatch(without_digits(name)):
        return len(distinct) <= min(_MOST_CODES, counts.sum() / 2)
    if re.search(_PLACES, name.lower()) and np.median(np.diff(distinct)) > 1:
        return False
    # A count or a size has a peak and thin tails.
    uneven = np.abs(np.cumsum(counts / counts.sum() - 1 / len(distinct))).max()
    return bool(FEW_LABELS < len(distinct) <= counts.sum() / 2 and distinct[0] > 0 and uneven < 0.1)
