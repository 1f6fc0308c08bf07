import json
from types import SimpleNamespace

import polars as pl
import pytest

from foldwise.core.folds import Folds

GOLDENS = [
    "proj_clustered",
    "proj_random",
    "proj_regular",
    "proj_ties",
    "lonlat_clustered",
    "lonlat_dateline",
]


@pytest.fixture(params=GOLDENS)
def golden(request, shared):
    """One of the data sets that the R packages were run on, with their results."""
    folder = shared / "golden" / request.param

    def results(name):
        path = folder / f"{name}.json"
        return json.loads(path.read_text()) if path.exists() else {"cases": []}

    points, places = pl.read_csv(folder / "points.csv"), pl.read_csv(folder / "predpoints.csv")
    return SimpleNamespace(
        points=points,
        places=places,
        xy=points["x", "y"].to_numpy(),
        domain=places["x", "y"].to_numpy(),
        lonlat=request.param.startswith("lonlat"),
        folds=Folds.from_labels(points["fold"].to_numpy(), scheme="column"),
        results=results,
    )
