from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise import running
from foldwise.core.folds import Folds
from foldwise.models import list_candidates, named_models

N = 150
FOLDS = Folds.from_labels(np.arange(N) % 3, scheme="kfold")


@pytest.fixture
def plots():
    """`grade` is ordered, and not alphabetically; `soil` and `zone` have no order."""
    rng = np.random.default_rng(0)
    soil, grade, zone = (rng.integers(count, size=N) for count in (4, 4, 3))
    depth, slope = rng.normal(size=(2, N)).round(3)
    mass = (np.sin(2 * depth) + slope + np.array([0, 3, 0.5, 2])[soil] + grade + zone % 2).round(3)
    return pd.DataFrame(
        {
            "depth": depth,
            "slope": slope,
            "soil": np.array(["clay", "loam", "peat", "sand"])[soil],
            "grade": pd.Categorical.from_codes(grade, ["low", "mid", "high", "top"], ordered=True),
            "zone": np.array([2, 10, 30])[zone],
            "mass": mass,
            "sick": np.where(mass + rng.normal(size=N) > 4.5, "yes", "no"),
            "w": rng.integers(1, 9, size=N) * 1.0,
            "site": rng.integers(12, size=N),
            "year": 1990.0 + rng.integers(30, size=N),
        }
    )


@pytest.fixture(scope="session")
def ours():
    """One model's candidates, with their held-out predictions in table order: values, or class 1's chance."""

    def run(dataset, model, settings=None):
        data = dataset.training().data
        candidates = list_candidates(named_models({"m": model}), data, N)
        outcomes = running.cross_validate(candidates, data, FOLDS, settings or running.RunSettings(seed=None))
        assert [each.failures for each in outcomes] == [{}] * len(outcomes)

        def values(found):
            return found.predicted if found.proba is None else found.proba[:, :, 1]

        held_out = np.vstack([values(each.predictions) for each in outcomes])[:, FOLDS.layout.rows.argsort()]
        train, validation = next(iter(FOLDS))
        for candidate, line in zip(candidates, held_out, strict=True):  # the final fit takes the same route
            alone = candidate.fit(data.take(train), None).predict(data.take(validation))
            np.testing.assert_allclose(values(alone)[0], line[validation], rtol=1e-6, atol=1e-9)
        return SimpleNamespace(data=data, candidates=candidates, outcomes=outcomes, held_out=held_out)

    return run


@pytest.fixture(scope="session")
def by_hand():
    """The same predictions from a plain loop. `make` gives a new estimator; `per_row` goes to its `fit`."""

    def run(make, X, y, **per_row):
        found, y = np.empty(N), np.asarray(y)
        for train, validation in FOLDS:
            rows = X.iloc if isinstance(X, pd.DataFrame) else X
            model = make()
            model.fit(rows[train], y[train], **{key: np.array(each)[train] for key, each in per_row.items()})
            if hasattr(model, "predict_proba"):
                found[validation] = model.predict_proba(rows[validation]).reshape(len(validation), -1)[:, -1]
            else:
                found[validation] = model.predict(rows[validation])
        return found

    return run


@pytest.fixture(params=["csv", "pandas", "polars"])
def dataset(request, plots, tmp_path):
    """A Dataset of `plots`, from each form of table."""

    def make(target, features, **options):
        table = plots
        if request.param != "pandas":
            plots.to_csv(table := tmp_path / "plots.csv", index=False)
        if request.param == "polars":
            import polars as pl

            table = pl.read_csv(
                table, schema_overrides={"grade": pl.Enum(plots.grade.cat.categories.tolist())}
            )
        make.table = table
        return fw.Dataset(table, target=target, features=features, **options)

    make.form = request.param
    return make
