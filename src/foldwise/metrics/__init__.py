"""Metrics, and the scoring of held-out predictions."""

from foldwise.metrics.catalogue import Costs, applicable, default_metric, get_metric
from foldwise.metrics.classification import Confusion, LabelMetric
from foldwise.metrics.held import Bins, Held
from foldwise.metrics.metric import Metric, SumMetric
from foldwise.metrics.own import own_metric
from foldwise.metrics.scoring import Scores, defined_mean, score, unavailable

__all__ = [
    "Bins",
    "Confusion",
    "Costs",
    "Held",
    "LabelMetric",
    "Metric",
    "Scores",
    "SumMetric",
    "applicable",
    "default_metric",
    "defined_mean",
    "get_metric",
    "own_metric",
    "score",
    "unavailable",
]
