"""Settings that are global to the process, held safely while several threads need them."""

from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from foldwise.models.estimators.warned import Shared


@cache
def thread_pools() -> Any:
    """Looking for the libraries takes milliseconds, so it is done once."""
    return ThreadpoolController()


one_blas_thread = Shared(lambda: thread_pools().limit(limits=1, user_api="blas"))
