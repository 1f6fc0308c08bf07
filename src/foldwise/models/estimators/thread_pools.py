"""The thread pools of the numerical libraries."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from math import prod
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from foldwise.models.estimators.recognising import HISTOGRAM_BOOSTING, extends

SMALL_CELLS = 100_000  # below this, a library's own threads only slow a fit down


@cache
def thread_pools() -> Any:
    """The controller of the libraries' thread pools. Finding them takes milliseconds, so it is cached."""
    return ThreadpoolController()


def threads_for(estimator: Any, X: Any) -> AbstractContextManager[Any]:
    """A context that keeps histogram boosting of a small table to one thread.

    Its threads meet at every node of a tree, so where another program holds a core, they mostly wait.
    """
    if extends(estimator, *HISTOGRAM_BOOSTING) and prod(np.shape(X)) < SMALL_CELLS:
        return thread_pools().limit(limits=1, user_api="openmp")  # type: ignore[no-any-return]
    return nullcontext()
