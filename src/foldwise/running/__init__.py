"""Sends candidates to engines and collects their held-out predictions."""

from foldwise.engines import is_quick
from foldwise.running.candidates import cross_validate, fit
from foldwise.running.dispatch import finals_if_faster
from foldwise.running.runs import run
from foldwise.running.work import Cache, Notice, Outcome, Progress, RunSettings, Work

__all__ = [
    "Cache", "Notice", "Outcome", "Progress", "RunSettings", "Work",
    "cross_validate", "finals_if_faster", "fit", "is_quick", "run",
]  # fmt: skip
