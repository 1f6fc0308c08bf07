import numpy as np
import pytest

from foldwise.core.data import Data


def build(y=None, *, n=None, classes=False, **roles):
    """A Data with the given target (classes or numbers) and roles."""
    if y is None:
        y = np.random.default_rng(0).normal(size=n or len(next(iter(roles.values()))))
    labels, y = np.unique(y, return_inverse=True) if classes else ((), np.asarray(y, dtype=float))
    if "groups" in roles:
        roles["groups"] = np.unique(roles["groups"], return_inverse=True)[1]
    if "time" in roles:
        time = np.asarray(roles["time"])
        roles["time"] = time.astype(float if time.dtype.kind in "if" else "M8[us]")
    X = np.random.default_rng(1).normal(size=(len(y), 2))
    return Data(X=X, y=y, features=("a", "b"), classes=tuple(np.asarray(labels).tolist()), **roles)


@pytest.fixture(scope="session")
def table():
    return build
