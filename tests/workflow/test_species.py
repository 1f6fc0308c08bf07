"""Presences with background, from the table to the verdict."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial import KDTree
from sklearn.metrics import roc_auc_score

import foldwise as fw
from foldwise.cli import run
from foldwise.splitters.cv import as_splitter

QUICK = ["maxent", "forest:trees=20", "blend"]


def clustered(seed=0, *, habitat=0.0):
    """Ten clusters of records. `smooth` varies only with place, and so lets a model recognise them."""
    rng = np.random.default_rng(seed)
    records = rng.uniform(20, 80, (10, 2)).repeat(12, axis=0) + rng.normal(0, 1.5, (120, 2))
    xy, occ = np.vstack([records, rng.uniform(0, 100, (1_500, 2))]), (np.arange(1_620) < 120) * 1
    smooth = np.cos(xy @ rng.normal(0, 0.06, (2, 4)) + rng.uniform(0, 6, 4))
    columns = {"a": smooth[:, 0], "b": smooth[:, 1], "c": smooth[:, 2], "d": rng.normal(habitat * occ)}
    return pl.DataFrame({"x": 3e5 + 1e3 * xy[:, 0], "y": 6e6 + 1e3 * xy[:, 1], "occ": occ, **columns})


def declared(table, **roles):
    return fw.Dataset(table, "occ", coords=("x", "y"), presence_background=True, **roles)


def codes(result):
    return [each["code"] for each in result["findings"]]


def test_folds_and_the_test_set_are_matched_on_the_presences():
    dataset = declared(clustered())
    data, folds = dataset.data, fw.KNNDM().folds(dataset)
    present, fold = data.y == 1, np.empty(len(data), dtype=int)
    fold[folds.layout.rows] = folds.layout.split
    nearest = KDTree(data.coords[present]).query(data.coords)[1]
    assert folds.n_splits == 5 and (fold == fold[present][nearest]).all()
    assert (folds.units == folds.units[present][nearest]).all()
    measured = fw.diagnostics.distances(dataset, folds)
    assert len(measured.folds) == 120 and np.median(measured.folds) > 8 * np.median(measured.sample)
    tested = fw.Study(dataset)._division.seal.sets != 0
    assert (tested == tested[present][nearest]).all() and 19 <= tested[present].sum() <= 29


def test_groups_stay_whole():
    table = clustered().with_columns(site=(pl.col("x") // 9e3 * 1e3 + pl.col("y") // 9e3))
    data = declared(table, groups="site").data
    assert all(not set(data.groups[train]) & set(data.groups[rows]) for train, rows in fw.KNNDM().folds(data))


@pytest.mark.parametrize("cv", ["blocks:size=15000", "clusters:3", "buffered:8000", "nndm"])
def test_other_spatial_splitters_follow_the_role(cv):
    dataset = declared(clustered()[60:900])
    folds, present = as_splitter(cv).folds(dataset), dataset.data.y == 1
    assert all(present[rows].any() for _, rows in folds)
    if cv.startswith(("buffered", "nndm")):
        assert folds.n_splits == present.sum()


@pytest.mark.slow
@pytest.mark.parametrize("roles", [{}, {"coords": ("x", "y")}])
def test_a_model_that_only_knows_the_place_gets_a_finding_without_the_role(roles):
    data = fw.Dataset(clustered(), "occ", features=["a", "b", "c", "d"], **roles)
    selection = fw.evaluate(data, "forest:trees=30,leaf=2").select()
    assert selection.baseline.beats and "no-better-than-distance" in codes(selection.to_dict())
    assert "--presence-background" in str(selection.findings) and "geographic null" in str(selection)


def test_the_null_is_the_auc_of_nearness_and_real_habitat_beats_it():
    selection = fw.evaluate(declared(clustered(habitat=3)), QUICK).select()
    data, result = selection.choice.held_out.data, selection.to_dict()
    aucs, counts = [], []
    for train, rows in selection.choice.held_out.folds:
        distances = KDTree(data.coords[train[data.y[train] == 1]]).query(data.coords[rows])[0]
        aucs.append(roc_auc_score(data.y[rows], -distances))
        counts.append(data.y[rows].sum())
    null = result["geographic_null"]
    assert null["score"] == pytest.approx(np.average(aucs, weights=counts))
    assert null["score"] == pytest.approx(result["spatial"]["sorting_bias"]["null_auc"])
    assert null["difference"] > 0.1 and "no-better-than-distance" not in codes(selection.to_dict())


def test_columns_named_x_and_y_that_are_sizes_get_no_null():
    table = clustered().with_columns(pl.col("x", "y") / 1e5)
    assert fw.evaluate(fw.Dataset(table, "occ"), "logistic:C=1").select().geographic_null is None


@pytest.mark.slow
def test_the_default_is_an_equal_blend_that_is_never_flat():
    table = clustered()[115:].with_columns(pl.col("a", "b", "c").shuffle(0))  # five records, and noise
    selection = fw.evaluate(declared(table)).select()
    result = selection.to_dict()
    assert (result["metric"], result["selected"]["model"], result["selected"]["tuned_for"]) == (
        "auc",
        "blend",
        "tss",
    )
    assert [each["weight"] for each in result["selected"]["members"]] == [0.2] * 5
    columns = selection.fit().columns(table)
    assert list(columns) == ["suitability", "predicted", "outside_area", "novelty", "dissimilarity"]
    assert columns["suitability"].std() > 0.02 and "probabilit" not in str(selection)


def test_only_a_clear_gain_overrules_the_blend():
    rng, y = np.random.default_rng(0), (np.arange(1_500) < 150) * 1
    X = np.column_stack([rng.normal(y), rng.normal(size=len(y))])
    data = fw.Dataset.from_arrays(X, y, presence_background=True)
    for noise, chosen in (("forest:features=x1,trees=1", "maxent"), ("gam:features=x1", "blend")):
        evaluation = fw.evaluate(data, ["maxent:features=x0,classes=l", noise, "blend"])
        assert evaluation.scores().score.argmax() == 0 and evaluation.select().model == chosen


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", ["maxent:output=balanced", "forest", "gam", "logistic", "lightgbm", "boosting"]
)
def test_the_members_share_a_scale_whatever_the_amount_of_background(model):
    rng, points = np.random.default_rng(0), np.array([[-0.5], [0.5], [1.5]])
    for background in (4_000, 16_000):
        y = (np.arange(400 + background) < 400) * 1
        data = fw.Dataset.from_arrays(rng.normal(y)[:, None], y, presence_background=True)
        fitted = fw.evaluate(data, model, cv=fw.Holdout()).select().fit()
        around = [
            fitted.predict_proba(each + np.linspace(-0.3, 0.3, 200)[:, None])[:, 1].mean() for each in points
        ]
        assert around == pytest.approx(
            1 / (1 + np.exp(0.5 - points[:, 0])), abs=0.2 if model == "forest" else 0.08
        )


@pytest.mark.slow
def test_a_stored_study_keeps_the_role(tmp_path):
    table = clustered(habitat=2)
    study = fw.Study(declared(table), path=tmp_path / "study")
    selection = study.evaluate(QUICK).select("boyce")
    stored = fw.open_study(tmp_path / "study")
    final = stored.test()
    assert {"auc", "boyce", "omission:10", "tss"} <= final.metrics.keys() and "brier" not in final.metrics
    assert stored.fit().columns(table)["suitability"] == pytest.approx(
        selection.fit().columns(table)["suitability"]
    )
    assert (
        "suitability" in stored.fit("all").columns(table) and "suitability" in stored.predictions().to_dict()
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", ["", "--coords x,y --crs 7845", "--coords x,y --crs 7845 --presence-background"]
)
def test_the_blockcv_species_gets_no_all_clear(shared, tmp_path, options):
    table, study = shared / "data/blockcv_species_pb.csv", tmp_path / "study"
    assert (
        run(["select", str(table), "--target", "occ", "--study", str(study), "--jobs", "1", *options.split()])
        == 0
    )
    result = fw.open_study(study).to_dict()
    if "background" in options:
        # The folds are far enough apart that nearness is no help, so the lower estimate is the warning.
        assert result["estimate"]["value"] < result["random_folds"]["score"] - 0.1
        assert result["geographic_null"]["score"] < 0.7
    else:
        assert result["geographic_null"]["score"] > 0.95 and "no-better-than-distance" in codes(result)


def test_the_null_is_never_worse_than_chance():
    selection = fw.evaluate(declared(clustered()[::3]), "logistic:features=d", cv="buffered:8000").select()
    assert selection.geographic_null.baseline == pytest.approx(0.5) and not selection.geographic_null.beats


def test_a_flat_map_has_no_boyce_index_from_its_folds_levels():
    assert fw.evaluate(declared(clustered()), "baseline").scores("boyce").score.tolist() == [0]


@pytest.mark.parametrize("seed", range(4))
def test_the_test_set_leaves_most_of_the_background(seed):
    assert fw.Study(declared(clustered(seed)), seed=seed)._division.counts["test"] <= 0.4 * 1_620


def test_the_default_threshold_touches_neither_the_baseline_nor_nested_predictions():
    data = fw.Dataset(clustered(habitat=2), "occ", features=["d"], presence_background=True)
    selection = fw.evaluate(data, "logistic").select("recall", threshold=0.9)
    assert selection.baseline.baseline == 1 and selection.score < 0.6
    assert selection.nested.to_dict()["value"] == pytest.approx(selection.score, abs=0.05)
