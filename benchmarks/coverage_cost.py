"""What the corrected estimate costs, beside the evaluation that it follows.

python benchmarks/coverage_cost.py [ROWS]
"""

import sys
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
from coverage_designs import Design
from coverage_study import models
from harness import best_time, print_table
from threadpoolctl import threadpool_limits

from foldwise import splitters
from foldwise.running import RunSettings
from foldwise.selection.choice import choose
from foldwise.selection.estimate import estimate
from foldwise.selection.procedure import Procedure

CANDIDATES = 100


def estimate_anew(choice):
    return estimate(replace(choice))  # a choice's bootstrap draws are kept, and a copy has none


def lines(rows):
    for metrics in (("rmse", "mae"), ("error", "brier", "log_loss", "auc")):
        design = Design("signal", rows, metrics, {"knn": CANDIDATES}, p=6)
        data = design.draw(np.random.default_rng(0)).data
        procedure = Procedure(
            models=models(design, data),
            splitter=splitters.as_splitter(None),
            domain=None,
            settings=RunSettings(seed=0),
        )
        evaluating, held_out = best_time(partial(procedure.run, data))
        for metric in metrics:
            work = partial(estimate_anew, choose(held_out, metric))
            estimating, _ = best_time(work)
            tracemalloc.start()
            work()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield (
                metric,
                f"{evaluating:.2f}",
                f"{estimating:.3f}",
                f"{estimating / evaluating:.0%}",
                f"{peak / 1e6:.0f}",
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        header = ("Metric", "KNN evaluation (s)", "Estimate (s)", "Share", "Estimate's peak (MB)")
        print_table(header, lines(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000))
