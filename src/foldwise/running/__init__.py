"""Sends candidates to engines and collects their held-out predictions."""

from foldwise.running.dispatch import could_speed_up
from foldwise.running.runs import fit, predict, run
from foldwise.running.work import Cache, Notice, Outcome, RunSettings, Work

__all__ = ["Cache", "Notice", "Outcome", "RunSettings", "Work", "could_speed_up", "fit", "predict", "run"]
