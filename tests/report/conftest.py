import numpy as np
import polars as pl
import pytest

import foldwise as fw


@pytest.fixture(scope="session")
def awkward():
    """A name that HTML, matplotlib, rich and a terminal would each act on."""
    return "_<img src=x>$\\a$[/b]\x1b[2J海"


@pytest.fixture(scope="session")
def everything(awkward):
    """A tested selection with places, two predictors and two classes, in which every name is awkward."""
    rng = np.random.default_rng(0)
    a, b, east, north = rng.normal(size=(4, 120))
    name = "_<img src=x>$\\a$[/b]海"
    target = np.where(a + b + rng.normal(size=120) > 0, f"{name}1", f"{name}2")
    table = pl.DataFrame({f"{name}a": a, f"{name}b": b, "east": east, "north": north, name: target})
    data = fw.Dataset(table, target=name, coords=("east", "north"), crs="planar")
    study = fw.Study(data, domain=rng.normal(size=(400, 2)))
    models = {awkward: fw.Model("logistic", grid={"C": [0.001, 0.1, 1]}), "baseline": "baseline"}
    return study.test(study.evaluate(models, cv=fw.SpatialClusters(4)).select()).report_values()
