"""Sends candidates to engines and collects their held-out predictions."""

from foldwise.running.dispatch import finals_if_faster
from foldwise.running.runs import fit, predict, run
from foldwise.running.work import Cache, Notice, Outcome, RunSettings, Work

__all__ = ["Cache", "Notice", "Outcome", "RunSettings", "Work", "finals_if_faster", "fit", "predict", "run"]
