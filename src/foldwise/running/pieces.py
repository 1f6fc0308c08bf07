"""The result of some fits, on its way from wherever it was computed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.engines import REFIT
from foldwise.models.fitting import Answer

ALL_SPLITS = -1


@dataclass(frozen=True, eq=False, kw_only=True)
class Piece:
    """What some candidates predicted for one split, or why they failed."""

    candidates: Sequence[int]  # in increasing order
    split: int
    answer: Answer | None = None  # one line per candidate
    failure: str | None = None
    engine: str = REFIT
    declined: str | None = None
    warnings: Sequence[tuple[str, str]] = ()  # category and message


def stacked(answers: Sequence[Answer]) -> Answer:
    """Several candidates' answers as one, with a line for each."""
    fields: Any = (None if each[0] is None else np.stack(each) for each in zip(*answers, strict=True))
    return Answer(*fields)


def lines(answer: Answer, which: Any) -> Answer:
    fields: Any = (None if each is None else each[which] for each in answer)
    return Answer(*fields)
