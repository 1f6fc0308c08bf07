"""Fast engines for linear models."""

from sklearn.linear_model import LogisticRegression, PoissonRegressor

from foldwise.engines.linear.glm import NewtonEngine
from foldwise.engines.linear.lasso import LassoEngine
from foldwise.engines.linear.least_squares import LeastSquaresEngine
from foldwise.engines.protocol import Engine

ENGINES: tuple[Engine, ...] = (
    LeastSquaresEngine(),
    LassoEngine(),
    NewtonEngine("logistic-path", (LogisticRegression,)),
    NewtonEngine("poisson-path", (PoissonRegressor,)),
)

__all__ = ["ENGINES"]
