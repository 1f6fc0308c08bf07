import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def birds():
    """Five visits to each of 30 sites, which differ by more than their predictors say."""
    rng, site = np.random.default_rng(0), np.repeat(np.arange(30), 5)
    elev, habitat = rng.uniform(200, 2000, 30)[site], np.array(["open", "wet", "wood"])[site % 3]
    wind, hours = rng.normal(size=150), rng.uniform(0.5, 3, 150)
    linear = 2 - 0.001 * elev + 0.3 * wind + 0.5 * (habitat == "wood") + rng.normal(0, 0.6, 30)[site]
    return pl.DataFrame(
        {
            "site": 100 + site,
            "year": 2010 + np.arange(150) % 5,
            "elev": elev,
            "habitat": habitat,
            "wind": wind,
            "hours": hours,
            "trust": rng.uniform(0.5, 2, 150),
            "count": rng.poisson(hours * np.exp(linear)),
            "mass": linear + rng.normal(0, 0.3, 150),
            "seen": (linear + rng.logistic(size=150) > 1).astype(int),
        }
    )
