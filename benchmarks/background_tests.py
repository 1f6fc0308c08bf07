"""How often does the test's interval hold the whole map's AUC, for presences with background?

python benchmarks/background_tests.py [--samples 60] [--seed 1]
"""

import argparse

import numpy as np
import polars as pl
from coverage_designs import DESIGNS
from harness import print_table
from sklearn.metrics import roc_auc_score

import foldwise as fw


def measure(design, seed, number):
    """The true AUC, the test's, whether its interval holds the truth, and its width."""
    sample = design.draw(np.random.default_rng([seed, design.n, number]))
    rows, names = sample.data, list(sample.data.features)
    table = pl.DataFrame(np.column_stack([rows.X, rows.coords]), schema=[*names, "east", "north"])
    roles = {"coords": ("east", "north"), "crs": "planar", "presence_background": True}
    study = fw.Study(fw.Dataset(table.with_columns(seen=rows.y), "seen", features=names, **roles))
    selection = study.evaluate(["gam"], n_jobs=1).select()
    test = study.test(selection)
    mapped = np.tile(selection.fit().predict_proba(sample.fresh.X)[:, 1], 2)
    truth = roc_auc_score(sample.outcomes.y, mapped, sample_weight=sample.outcomes.weights)
    if test.low is None:
        return truth, test.score, False, np.nan
    return truth, test.score, test.low <= truth <= test.high, test.high - test.low


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    lines = []
    for design in (design for design in DESIGNS if design.kind == "background"):
        samples = [measure(design, options.seed, number) for number in range(options.samples)]
        truth, score, covered, width = np.nanmean(np.array(samples, dtype=float), axis=0)
        lines.append((design.label, f"{truth:.3f}", f"{score:.3f}", f"{covered:.0%}", f"{width:.2f}"))
    print_table(["Design", "The map's AUC", "The test's", "Coverage", "Width"], lines)


if __name__ == "__main__":
    main()
