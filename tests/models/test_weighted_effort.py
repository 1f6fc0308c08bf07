"""With both weights and an effort, a rate is the weighted count over the weighted effort."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

import foldwise as fw


@pytest.mark.parametrize(
    "model",
    ["poisson:offset=hours,alpha=0", "linear:offset=hours", fw.Model(LinearRegression(), offset="hours")],
    ids=["poisson", "linear", "own"],
)
def test_each_habitats_rate_follows_the_weights_and_the_effort(model):
    rng, reef = np.random.default_rng(0), np.arange(48) % 2
    hours, trust = rng.uniform(0.5, 4, 48), rng.choice([1.0, 6.0], 48)
    fish = rng.poisson(hours * (2 + 3 * reef + trust))  # so ignoring the weights gives lower rates
    table = pl.DataFrame({"reef": reef, "hours": hours, "trust": trust, "fish": fish})

    def expected(train):
        counts, efforts = (np.bincount(reef[train], (trust * part)[train]) for part in (fish, hours))
        return (counts / efforts)[reef] * hours

    data = fw.Dataset(table, target="fish", features=["reef"], weights="trust", task="regression")
    selection = fw.evaluate(data, [model], cv=KFold(3)).select("rmse")
    held_out = np.concatenate([expected(train)[rows] for train, rows in KFold(3).split(fish)])
    lines = selection.predictions().to_polars().sort("row")
    assert lines["predicted"].to_numpy() == pytest.approx(held_out, rel=1e-3)
    assert selection.fit().predict(table) == pytest.approx(expected(np.arange(48)), rel=1e-3)
