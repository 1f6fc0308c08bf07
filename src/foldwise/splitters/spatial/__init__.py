"""Splitters for rows that have a place."""

from foldwise.splitters.spatial.holdout import matched_holdout
from foldwise.splitters.spatial.knndm import KNNDM
from foldwise.splitters.spatial.survey import spatial_units

__all__ = ["KNNDM", "matched_holdout", "spatial_units"]
