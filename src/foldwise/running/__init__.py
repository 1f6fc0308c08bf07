"""Sends candidates to engines and collects their held-out predictions."""

from foldwise.engines import is_quick
from foldwise.running.candidates import cross_validate, fit, run_all
from foldwise.running.predicting import predict
from foldwise.running.schedule import run
from foldwise.running.work import Cache, Notice, Outcome, Progress, RunSettings, SplitFit, Work

__all__ = [
    "Cache", "Notice", "Outcome", "Progress", "RunSettings", "SplitFit", "Work",
    "cross_validate", "fit", "is_quick", "predict", "run", "run_all",
]  # fmt: skip
