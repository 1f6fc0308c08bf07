"""Fast engines for linear models."""

from foldwise.engines.linear.least_squares import LeastSquaresEngine
from foldwise.engines.protocol import Engine

ENGINES: tuple[Engine, ...] = (LeastSquaresEngine(),)

__all__ = ["ENGINES"]
