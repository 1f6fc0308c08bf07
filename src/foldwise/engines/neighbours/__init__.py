"""Nearest neighbours for every K at once."""

from foldwise.engines.neighbours.engine import NeighboursEngine

ENGINES = (NeighboursEngine(),)

__all__ = ["ENGINES"]
