"""The result of some fits, on its way from wherever it was computed."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.engines import refit
from foldwise.engines.refit import Answer
from foldwise.running.threads import Shared

ALL_SPLITS = -1
_FOR_DEVELOPERS = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
_listening = threading.local()


@dataclass(frozen=True, eq=False, kw_only=True)
class Piece:
    """What some candidates predicted for one split, or why they failed."""

    candidates: Sequence[int]  # in increasing order
    split: int
    answer: Answer | None = None  # one line per candidate
    failure: str | None = None
    engine: str = refit.NAME
    declined: str | None = None
    warnings: Sequence[tuple[str, str]] = ()  # category and message


def stacked(answers: Sequence[Answer]) -> Answer:
    """Several candidates' answers as one, with a line for each."""
    fields: Any = (None if each[0] is None else np.stack(each) for each in zip(*answers, strict=True))
    return Answer(*fields)


def lines(answer: Answer, which: Any) -> Answer:
    fields: Any = (None if each is None else each[which] for each in answer)
    return Answer(*fields)


def reason_of(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")


@contextmanager
def _diverting() -> Iterator[None]:
    with warnings.catch_warnings():
        show = warnings.showwarning

        def divert(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
            heard = getattr(_listening, "heard", None)
            if issubclass(category, _FOR_DEVELOPERS):
                return
            if heard is None:
                show(message, category, *rest, **named)
            elif (warning := (category.__name__, str(message).strip())) not in heard:
                heard.append(warning)

        warnings.simplefilter("always")
        warnings.showwarning = divert
        yield


diverting_warnings = Shared(_diverting)  # sends them to `hearing`


@contextmanager
def hearing() -> Iterator[list[tuple[str, str]]]:
    """The distinct warnings that this thread raises inside `diverting_warnings`."""
    outer = getattr(_listening, "heard", None)
    _listening.heard = []
    try:
        yield _listening.heard
    finally:
        _listening.heard = outer
