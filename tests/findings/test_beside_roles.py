"""With one role declared, the others are still looked for. Each fault has an innocent twin."""

import numpy as np
import polars as pl
import pytest

import foldwise as fw

pytestmark = pytest.mark.slow

SITES, VISITS = 80, 12
SITE, VISIT = np.divmod(np.arange(SITES * VISITS), VISITS)


def survey(shared_by, seed):
    """Sites in regions, on a map, visited over the years. Rows are alike only by the site and `shared_by`."""
    rng = np.random.default_rng(seed)
    east, north = rng.random((2, SITES))[:, SITE]
    year = 1960 + 5 * VISIT + rng.integers(5, size=len(SITE))
    fields = {
        None: np.zeros((len(SITE), 3)),
        "site": rng.normal(size=(SITES, 3))[SITE],
        "region": rng.normal(size=(10, 3))[SITE % 10],
        "year": rng.normal(size=(60, 3)).cumsum(axis=0)[year - 1960] / 2,
        "place": np.column_stack([east, north, np.sin(9 * east) * np.cos(9 * north)]) * 4,
    }
    a, b, y = (fields[shared_by] + 0.1 * rng.normal(size=(len(SITE), 3))).T
    if shared_by is None:  # a real effect of a predictor that is measured once at each site
        a = a + rng.normal(size=SITES)[SITE]
        y = y + a + 0.5 * rng.normal(size=SITES)[SITE]
    labels = {"site": SITE, "region": SITE % 10, "year": year, "easting": east, "northing": north}
    return pl.DataFrame({"a": a, "b": b, "y": y, **labels})


def undeclared(table, model="knn:k=3", features=("a", "b"), **roles):
    data = fw.Dataset(table, target="y", features=features, **roles)
    found = fw.evaluate(data, [model]).select(learning_curve=False).findings
    return {each["code"]: each for each in found if each["code"].startswith("undeclared")}


PLACED = {"coords": ("easting", "northing"), "crs": "planar"}


@pytest.mark.parametrize(
    ("shared_by", "roles", "code", "remedy"),
    [
        ("region", {"groups": "site"}, "groups", "--groups region instead"),
        ("year", {"groups": "site"}, "time", "--time year as well"),
        ("place", {"groups": "site"}, "coords", "--coords easting,northing as well"),
        ("site", {"time": "year"}, "groups", "--groups site as well"),
        ("year", PLACED, "time", "--time year as well"),
        ("region", PLACED, "groups", "--groups region as well"),
    ],
)
def test_structure_beside_a_declared_role(shared_by, roles, code, remedy):
    found = undeclared(survey(shared_by, 0), **roles)
    assert list(found) == [f"undeclared-{code}"]
    assert remedy in found[f"undeclared-{code}"]["remedy"]


@pytest.mark.parametrize(
    ("shared_by", "roles"),
    [
        (None, {"groups": "site"}),
        (None, PLACED),
        ("site", {"groups": "site"}),
        ("site", PLACED),  # no fold divides a location
        ("region", {"groups": "region"}),
        ("year", {"time": "year", "groups": "site"}),
    ],
)
def test_what_the_folds_already_respect_is_not_raised(shared_by, roles):
    assert [undeclared(survey(shared_by, seed), **roles) for seed in range(3)] == [{}] * 3


def test_numbers_that_act_as_labels_are_found_under_any_name():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"Gewann": SITE, "a": rng.normal(size=len(SITE))})
    noise, options = 0.3 * rng.normal(size=len(SITE)), {"model": "forest:trees=10,leaf=1", "features": None}
    found = undeclared(table.with_columns(y=rng.normal(size=SITES)[SITE] + noise), **options)
    assert found["undeclared-groups"]["evidence"]["columns"] == ["Gewann"]
    assert undeclared(table.with_columns(y=np.sin(SITE / 5) + noise), **options) == {}
