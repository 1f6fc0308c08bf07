import numpy as np
import polars as pl
import pytest


@pytest.fixture
def survey():
    """120 plots at 20 sites, with a category, gaps, a count and a class."""
    rng = np.random.default_rng(5)
    n = 120
    depth, cover = rng.uniform(2, 30, n).round(2), rng.normal(50, 12, n).round(1)
    habitat, hours = rng.choice(["reef", "sand", "weed"], n), rng.uniform(0.5, 4, n).round(2)
    signal = 0.08 * depth - 0.03 * cover + 0.6 * (habitat == "reef")
    return pl.DataFrame(
        {
            "plot": [f"p{number:03}" for number in range(n)],
            "site": [f"s{number % 20}" for number in range(n)],
            "year": 2000 + np.arange(n) // 10,
            "depth": depth,
            "cover": cover,
            "habitat": habitat,
            "hours": hours,
            "mass": np.exp(signal + rng.normal(0, 0.3, n)),
            "fish": rng.poisson(hours * np.exp(1 + signal)),
            "seen": np.where(signal + rng.normal(0, 0.5, n) > 0, "yes", "no"),
        }
    )
