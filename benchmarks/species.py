"""The default presence-background selection on the disdat species, scored on their independent surveys.

python benchmarks/species.py REFERENCE_FOLDER [--every 1] [--jobs 2]
python benchmarks/species.py REFERENCE_FOLDER --every 6 --rscript PATH    # times, against R's maxnet
"""

import argparse
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from harness import best_time, print_table
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import foldwise as fw

# The predictors of Valavi and others (2022), those that are categories, and the coordinates' EPSG code.
REGIONS = {
    "AWT": ("bc04 bc05 bc06 bc12 bc15 slope topo tri", [], 28355),
    "NSW": (
        "cti disturb mi rainann raindq rugged soildepth soilfert solrad tempann topo vegsys",
        ["vegsys"],
        4326,
    ),
    "SWI": ("bcc calc ccc ddeg nutri pday precyy sfroyy slope sradyy swb topo", ["calc"], 21781),
}
MEMBERS = ("maxent", "forest", "forest:extra_trees=true", "gam", "lightgbm")
MAXNET = """
library(maxnet); given <- commandArgs(TRUE); rows <- read.csv(given[1])
for (name in given[-1]) rows[[name]] <- factor(rows[[name]])
cat(system.time(try(maxnet(rows$occ, rows[-1]), silent = TRUE))[["elapsed"]])
"""


@dataclass(frozen=True)
class Species:
    region: str
    records: pl.DataFrame  # with the background
    survey: pl.DataFrame

    def dataset(self) -> fw.Dataset:
        names, categories, code = REGIONS[self.region]
        roles = {"features": names.split(), "coords": ("x", "y"), "crs": code, "categorical": categories}
        return fw.Dataset(self.records, "occ", presence_background=True, **roles)

    def survey_auc(self, selection: fw.Selection) -> float:
        return roc_auc_score(self.survey["observed"], selection.fit().predict_proba(self.survey)[:, 1])


def all_species(folder: Path) -> Iterator[Species]:
    def read(name: str) -> pl.DataFrame:
        return pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)

    for region, (names, _, _) in REGIONS.items():
        columns = ["occ", "x", "y", *names.split()]
        background = read(f"{region}train_bg").select(columns)
        for (name, group), rows in sorted(read(f"{region}train_po").group_by("spid", "group")):
            if len(rows) > 2:
                ending = "" if region == "SWI" else f"_{group}"
                observed = read(f"{region}test_pa{ending}").select("siteid", observed=name)
                survey = read(f"{region}test_env{ending}").join(observed, on="siteid")
                yield Species(
                    region, pl.concat([rows.select(columns), background], how="vertical_relaxed"), survey
                )


def accuracy(species: Species) -> tuple[str, list[float]]:
    """What the default chose, its survey AUC, and each member's."""
    data = species.dataset()
    with threadpool_limits(1):
        selection = fw.evaluate(data, n_jobs=1).select()
        alone = (fw.evaluate(data, name, cv=fw.Holdout(), n_jobs=1).select("auc") for name in MEMBERS)
        return selection.model, [species.survey_auc(each) for each in (selection, *alone)]


def seconds(species: Species, rscript: str) -> list[float]:
    """maxnet's one fit; then ours, the default selection with its final fit, and the same with its report."""
    names, categories, _ = REGIONS[species.region]
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        species.records.select("occ", *names.split()).write_csv(table := Path(folder, "rows.csv"))
        done = subprocess.run([rscript, "-e", MAXNET, table, *categories], capture_output=True, check=True)
        model = fw.evaluate(species.dataset(), "maxent", cv=fw.Holdout(), n_jobs=1).select().fit()
        one_fit = best_time(lambda: model.fitted.candidate.fit(model.training, 0), most=3)[0]
        start = time.perf_counter()
        selection = fw.evaluate(species.dataset(), n_jobs=1).select()
        selection.fit()
        selected = time.perf_counter() - start
        selection.report(Path(folder, "report.html"))
        return [float(done.stdout), one_fit, selected, time.perf_counter() - start]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every nth species, by its records")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--rscript", help="the Rscript of an R that has maxnet")
    given = parser.parse_args()
    every = sorted(all_species(given.reference / "data" / "disdat"), key=lambda each: len(each.records))
    chosen = every[given.every // 2 :: given.every]
    if given.rscript:
        seconds(chosen[0], given.rscript)  # loads the libraries
        times = np.array([seconds(each, given.rscript) for each in chosen])
        names = (
            "maxnet, one fit",
            "maxent, one fit",
            "default selection and final fit",
            "the same to its report",
        )
        ratios = times[:, :1] / times
        rows = zip(
            names,
            np.median(times, axis=0).round(3),
            *np.quantile(ratios, [0.5, 0], axis=0).round(2),
            strict=True,
        )
        print_table(
            [f"{len(chosen)} species", "Median seconds", "Median speed against maxnet", "Least"], rows
        )
        return
    models, scores = zip(*Parallel(given.jobs)(map(delayed(accuracy), chosen)), strict=True)
    regions, aucs = np.array([each.region for each in chosen]), np.array(scores)
    means = [aucs[regions == region].mean(axis=0) for region in REGIONS] + [aucs.mean(axis=0)]
    lines = ([name, *(f"{each[at]:.4f}" for each in means)] for at, name in enumerate(("default", *MEMBERS)))
    print_table(["Model", *REGIONS, f"All {len(chosen)}"], lines)
    print("Chosen:", dict(Counter(models)))


if __name__ == "__main__":
    main()
