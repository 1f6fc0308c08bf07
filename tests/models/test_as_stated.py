"""A setting is used or refused, and never ignored."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import foldwise as fw
from foldwise.models import list_candidates, named_models
from foldwise.models.candidate import Candidate

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"a": rng.normal(size=150), "b": rng.normal(size=150), "c": rng.choice(list("uvw"), 150)}
)
HEAVY = rng.random(150) < 0.3
TABLE["y"] = np.exp(np.where(HEAVY, TABLE.a, TABLE.b) / 2 + rng.normal(0, 0.1, 150))
DATA = fw.Dataset(TABLE, "y")
BOOSTED = "lightgbm:extra_trees=false,"


def scores(models, data=DATA):
    return fw.evaluate(data, models, cv=fw.KFold(2)).scores().score.tolist()


def booster(**settings):
    return LGBMRegressor(n_estimators=5, verbose=-1, n_jobs=1, **settings)


@pytest.mark.parametrize(
    ("alias", "usual"),
    [
        ("trees=5,eta=0.001,0.5", "trees=5,rate=0.001,0.5"),
        ("trees=5,max_leaves=2,30", "trees=5,leaves=2,30"),
        ("trees=5,l2_regularization=0,500", "trees=5,reg_lambda=0,500"),
        ("trees=5,application=poisson,mape", "trees=5,loss=poisson,mape"),
        ("num_iterations=2,9", "trees=2,9"),
    ],
)
def test_an_alias_of_lightgbms_is_used(alias, usual):
    first, second = scores(BOOSTED + alias)
    assert [first, second] == scores(BOOSTED + usual) and first != second


def test_an_alias_is_used_in_the_grid_of_your_own_lightgbm():
    aliased, usual = (fw.Model(booster(), grid={key: [0.01, 0.5]}) for key in ("eta", "learning_rate"))
    assert scores(aliased) == scores(usual)


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ("lightgbm:num_leavs=2", "num_leaves"),
        ("lightgbm:depth=1", "max_depth"),
        (fw.Model(booster(), grid={"num_leavs": [2]}), "num_leaves"),
        ("lightgbm:eta=0.1,rate=0.2", "one setting"),
        ("knn:k=3,n_neighbors=5", "one setting"),
        ("linear:features=a,c,a:c", "degree=2"),
        ("linear:features=a:b,a:c", "degree=2"),
    ],
)
def test_what_would_not_run_as_stated_is_refused(model, said):
    with pytest.raises(fw.InputError, match=said):
        scores(model)


def test_a_range_of_predictors_is_no_interaction():
    assert fw.Dataset(TABLE, "y", features=["a:b", "c"]).data.features == ("a", "b", "c")
    with pytest.raises(fw.InputError, match="column of their product"):
        fw.Dataset(TABLE, "y", features=["a", "c", "a:c"])


@pytest.mark.parametrize("name", ["log_hours", "lnArea", "log(hours)", "logeffort"])
def test_an_effort_named_as_a_logarithm_gets_a_question(name):
    table = TABLE.assign(**{name: 1 + HEAVY, "logbook_days": 1 + HEAVY})
    with pytest.raises(fw.InputError, match="a logarithm"):
        scores(fw.Model("poisson", offset=name), fw.Dataset(table, "y"))
    with pytest.raises(fw.InputError, match="a logarithm"):
        scores("poisson", fw.Dataset(table, "y", effort=name))
    assert np.isfinite(scores("linear", fw.Dataset(table, "y", effort="logbook_days"))).all()


@pytest.mark.parametrize(
    ("model", "said"),
    [
        (booster(monotone_constraints=[1, 0, 1]), "holds categories"),
        (booster(mc="0,0,-1"), "holds categories"),
        (GridSearchCV(booster(monotone_constraints=[1, 0, 1]), {}), "holds categories"),
        ("lightgbm:trees=5,monotone_constraints=1", "each of the 3 columns"),
    ],
)
@pytest.mark.parametrize("from_file", [False, True])
def test_a_constraint_that_would_abort_lightgbm_fails_its_candidate(model, said, from_file, tmp_path):
    TABLE.to_csv(tmp_path / "table.csv", index=False)
    data = fw.Dataset(tmp_path / "table.csv", "y") if from_file else DATA
    models = {"sound": booster(monotone_constraints=[1, 0, 0]), "unsound": model}
    sound, unsound, *_ = fw.evaluate(data, models, cv=2).to_dict()["candidates"]
    assert sound["failure"] is None and said in unsound["failure"]


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_booster_takes_any_column_name_from_pandas(library):
    model = booster() if library == "lightgbm" else pytest.importorskip(library).XGBRegressor(n_estimators=5)
    renamed = TABLE.rename(columns={"a": "depth [m]", "c": 'soil, "top" <5'})
    odd, plain = (
        fw.evaluate(fw.Dataset(table, "y"), model, cv=2).select().fit().predict(table)
        for table in (renamed, TABLE)
    )
    assert (odd == plain).all()


def weighted(target):
    table = TABLE.assign(w=np.where(HEAVY, 50, 1), high=TABLE.y > 1)
    return fw.Dataset(table, target, features=["a", "b"], weights="w")


@pytest.mark.parametrize(
    "options", [{}, {"scoring": "r2"}, {"scoring": ["r2", "neg_mean_squared_error"], "refit": "r2"}]
)
def test_a_search_over_a_pipeline_is_weighted_as_one_over_its_last_step(options):
    bare = GridSearchCV(Ridge(), {"alpha": [1, 1e4]}, cv=3, **options)
    grids = {"ridge__alpha": [1, 1e4]}, {"ridge": [Ridge(1), Ridge(1e4)]}
    piped = [GridSearchCV(make_pipeline("passthrough", Ridge()), grid, cv=3, **options) for grid in grids]
    expected, *others = scores([bare, *piped], weighted("y"))
    assert others == pytest.approx([expected] * 2)


def test_a_calibrated_pipeline_is_weighted_unless_an_older_study_stored_it():
    dataset, pipeline = weighted("high"), make_pipeline("passthrough", LogisticRegression())
    bare, piped = (CalibratedClassifierCV(model, cv=3) for model in (LogisticRegression(), pipeline))
    assert scores(piped, dataset) == pytest.approx(scores(bare, dataset))
    data = dataset.data
    recipe = list_candidates(named_models(piped), data, 100)[0].to_recipe()
    older = {key: value for key, value in recipe.items() if key != "past_calibrators"}
    with pytest.warns(UserWarning, match="sample_weight"):
        piped.fit(data.X, data.y, sample_weight=data.weights)
    for stored, truth in ((recipe, bare.fit(data.X, data.y, sample_weight=data.weights)), (older, piped)):
        refitted = Candidate.from_recipe(stored, data).fit(data, 0)
        assert refitted.predict(data).proba[0] == pytest.approx(truth.predict_proba(data.X))
