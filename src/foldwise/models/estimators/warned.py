"""Collects the warnings that estimators raise, for each thread apart."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from threading import Lock
from typing import Any

_FOR_DEVELOPERS = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
_NOT_THE_USERS = (
    "X does not have valid feature names, but LGBM",  # LightGBM 4.6 makes up names for an array
    "'C' was deprecated",  # by scikit-learn 1.10; the built-in logistic models are stored and sealed with it
    "`sklearn.utils.parallel.delayed` should be used",  # when another thread has just emptied the filters
)
_thread = threading.local()


class Shared:
    """A context that the first thread to arrive enters, and the last to leave exits."""

    def __init__(self, context: Callable[[], AbstractContextManager[Any]]) -> None:
        self._context = context
        self._lock = Lock()
        self._inside = 0
        self._held = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._held.enter_context(self._context())
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._held.close()


@contextmanager
def _diverting() -> Iterator[None]:
    with warnings.catch_warnings():
        show = warnings.showwarning

        def divert(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
            warned = getattr(_thread, "warned", None)
            if issubclass(category, _FOR_DEVELOPERS) or str(message).startswith(_NOT_THE_USERS):
                return
            if warned is None:
                show(message, category, *rest, **named)
            elif (warning := (category.__name__, str(message).strip())) not in warned:
                warned.append(warning)

        # scikit-learn rebuilds the filters for each task, so another thread may see any of them, or none.
        warnings.resetwarnings()
        warnings.simplefilter("always")
        warnings.showwarning = divert
        usual = warnings.defaultaction  # type: ignore[attr-defined]
        warnings.defaultaction = "always"  # type: ignore[attr-defined]
        try:
            yield
        finally:
            warnings.defaultaction = usual  # type: ignore[attr-defined]


diverting_warnings = Shared(_diverting)  # sends them to `collecting_warnings`


@contextmanager
def collecting_warnings() -> Iterator[list[tuple[str, str]]]:
    """The distinct warnings that this thread raises inside `diverting_warnings`."""
    outer = getattr(_thread, "warned", None)
    _thread.warned = []
    try:
        yield _thread.warned
    finally:
        _thread.warned = outer
