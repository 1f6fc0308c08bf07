"""Splitters for rows that have a place."""

from foldwise.splitters.spatial.blocks import SpatialBlocks
from foldwise.splitters.spatial.buffered import Buffered
from foldwise.splitters.spatial.clusters import SpatialClusters
from foldwise.splitters.spatial.knndm import KNNDM
from foldwise.splitters.spatial.nndm import NNDM

__all__ = ["KNNDM", "NNDM", "Buffered", "SpatialBlocks", "SpatialClusters"]
