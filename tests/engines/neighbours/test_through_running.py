import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from foldwise import running
from foldwise.core.folds import Folds

CONTAINERS = {
    "rows": np.asarray,
    "columns": np.asfortranarray,
    "pandas": pd.DataFrame,
    "pandas around rows": lambda X: pd.DataFrame(X, copy=False),
    "polars": pl.DataFrame,
}
PREFIXES = {
    "scaled": [StandardScaler()],
    "imputed and scaled": [SimpleImputer(), StandardScaler()],
    "fitted per split": [MinMaxScaler()],
}


@pytest.mark.slow
@pytest.mark.parametrize("columns", [None, [np.array([4, 0, 2, 1])] * 3], ids=["all", "some"])
@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("container", CONTAINERS)
def test_ties_fall_as_in_refitting_whatever_holds_the_table(container, prefix, columns):
    rng = np.random.default_rng(0)
    work = running.Work(
        make_pipeline(*PREFIXES[prefix], KNeighborsRegressor()),
        [{"kneighborsregressor__n_neighbors": k} for k in (1, 4, 9)],
        CONTAINERS[container](rng.integers(5, size=(300, 5)) * 1.0),
        rng.normal(size=300),
        None,
        Folds.from_labels(np.arange(300) % 2, scheme="kfold"),
        columns=columns,
    )
    fast, refitted = (running.run(work, running.RunSettings(fast=fast)) for fast in (True, False))
    assert not fast.failures
    np.testing.assert_allclose(fast.predictions.predicted, refitted.predictions.predicted, atol=1e-12)
    for engine, declined in zip(fast.engines, fast.declined, strict=True):
        assert engine == "knn" or "decides a tie" in declined
