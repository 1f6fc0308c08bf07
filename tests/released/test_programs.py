"""The programs in the docs of commit c585643, and every call that those docs promise. They must keep running.

The folder `programs` has a frozen copy of each page's code, so never edit one to suit a change. Only the
public interface is used.
"""

import json
import pickle
import re
import shlex
import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyogrio
import pytest
import rasterio
import shapely
from matplotlib.figure import Figure
from scipy.stats import spearmanr
from sklearn import model_selection as sk
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

import foldwise as fw
from foldwise import cli, model_selection

PROGRAMS = Path(__file__).parent / "programs"
RESULT_KEYS = """
task target classes positive features roles notes rows metric better cv candidates selected estimate intervals
baseline comparison indistinguishable random_folds spatial coefficients importance learning_curve nested
permutation findings test opened test_design test_caveats seed command versions rasters geographic_null models
scores_by
"""
NUMBERS = ["depth", "slope"]


@pytest.fixture(autouse=True)
def plots(tmp_path, monkeypatch, root):
    """A folder with the example, and a made-up survey of 12 sites in a park as plots.csv and park.gpkg."""
    shutil.copytree(root / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    rng, site = np.random.default_rng(0), np.arange(96) % 12
    lon, lat = (rng.uniform(0.1, 0.9, (12, 2))[site] + rng.normal(0, 0.01, (96, 2)) + (10, 45)).T
    depth, slope, hours = rng.uniform(1, 9, (3, 96)).round(2)
    table = pl.DataFrame(
        {
            "plot": [f"p{row}" for row in range(96)],
            "site": [f"s{number}" for number in site],
            "date": [date(2020, 1, 1) + timedelta(7 * (row // 2)) for row in range(96)],
            **{"lon": lon, "lat": lat, "depth": depth, "slope": slope, "hours": hours},
            "fold": np.arange(96) % 3,
            "part": ["test" if row % 5 == 0 else "train" for row in range(96)],
            "fish": rng.poisson(hours * depth / 3),
            "seen": np.where(depth + rng.normal(size=96) > 5, "yes", "no"),
            "biomass": 3 + 2 * depth + rng.normal(0, 0.5, 96),
        }
    )
    table.write_csv("plots.csv")
    park = shapely.to_wkb(np.array([shapely.box(10, 45, 11, 46)]))
    pyogrio.raw.write("park.gpkg", park, [], [], geometry_type="Polygon", crs="EPSG:4326")
    return table


@pytest.fixture
def foldwise(capsys):
    """Run a line as the shell would, check its exit code, and return what it printed."""

    def call(line, code=0):
        returned = cli.run(shlex.split(line)[1:])
        out, err = capsys.readouterr()
        assert returned == code, err
        return out

    return call


def blocks(page, language):
    code = (PROGRAMS / f"{page}.txt").read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", code, flags=re.MULTILINE | re.DOTALL)


def commands(page):
    lines = (line for line in "".join(blocks(page, "sh")).splitlines() if line.startswith("foldwise "))
    return [line.partition("#")[0] for line in lines]


def run(page, **names):
    for block in blocks(page, "python"):
        exec(block, names)
    return names


def dataset(target="biomass", **roles):
    return fw.Dataset("plots.csv", target=target, features=NUMBERS, **roles)


def test_the_readme():
    assert run("readme")["final"].opened == 1
    assert "Predicting status" in Path("kelp.html").read_text("utf-8")


@pytest.mark.slow
def test_the_tutorial():
    names = run("tutorial")
    assert names["final"].opened == 1
    with pytest.raises(fw.SealError):
        names["study"].test(names["cautious"])
    assert len(names["evaluation"].names) == 52
    assert names["model"].outside_area(names["stations"]).tolist() == [False, False, True]
    assert Path("kelp.html").exists() and Path("kelp.png").exists()


@pytest.mark.slow
def test_the_first_run(foldwise):
    (line,) = re.findall(r"\.venv/bin/(foldwise .*)", blocks("readme", "sh")[0])
    foldwise(line)
    assert fw.open_study("kelp-status.study").to_dict()["test"]["rows"] == 60


@pytest.mark.slow
@pytest.mark.parametrize(("page", "study"), [("readme", "kelp.study"), ("tutorial", "tutorial.study")])
def test_the_commands(page, study, foldwise):
    for line in commands(page):
        foldwise(line)
    written = pl.read_csv("predictions.csv")
    assert written.height == 300 and Path(study, "report.html").exists()
    assert {"predicted", "probability_degraded", "probability_healthy", "outside_area"} < set(written.columns)


@pytest.mark.slow
def test_counts_at_sites(foldwise, plots):
    habitat = np.where(plots["slope"] > 5, "reef", "sand")
    visits = plots.select("site", "hours", "depth", "fish", visit="plot").with_columns(habitat=habitat)
    visits.write_csv("counts.csv")
    visits.drop("fish", "visit").with_columns(site=pl.lit("new")).write_csv("new-sites.csv")
    for line in commands("how-to-counts-at-sites"):
        foldwise(line)
    assert {"observed", "predicted", "visit", "depth"} < set(pl.read_csv("held-out.csv").columns)
    written = pl.read_csv("predictions.csv")
    assert np.corrcoef(written["predicted"], plots["hours"] * plots["depth"])[0, 1] > 0.95
    assert (written["low"] < written["high"]).all() and not written["outside_area"].any()


@pytest.mark.slow
def test_a_forecast(foldwise):
    year, lake = np.repeat(np.arange(1965, 2026), 2), np.tile(["Long", "Round"], 61)
    expected = 130 - 0.7 * (year - 1965) + 12 * (lake == "Round")
    ice = (expected + np.random.default_rng(0).normal(0, 5, len(year))).round()
    table = pl.DataFrame({"lake": lake, "year": year, "ice_days": ice})
    table[:-2].write_csv("ice.csv")
    table[-2:].drop("ice_days").write_csv("next-year.csv")
    for line in commands("how-to-forecast"):
        foldwise(line)
    low, high = pl.read_csv("forecast.csv")["low", "high"].to_numpy().T
    assert (low < expected[-2:]).all() and (expected[-2:] < high).all() and (high - low < 30).all()
    assert {"year", "lake", "observed", "predicted"} < set(pl.read_csv("errors.csv").columns)


@pytest.mark.slow
def test_a_species_map(foldwise, landscape):
    for line in commands("how-to-map-a-species"):
        foldwise(line)
    run("how-to-map-a-species")
    land, bands = (
        ~np.isnan(landscape),
        ("suitability", "predicted", "outside_area", "novelty", "dissimilarity"),
    )
    for name, count in (("map.tif", 5), ("suitability.tif", 1)):
        with rasterio.open(name) as raster:
            assert raster.descriptions == bands[:count]
            assert spearmanr(raster.read(1)[land], landscape[land]).statistic > 0.85
    with rasterio.open("map.tif") as now, rasterio.open("future.tif") as later:
        assert np.nanmean(now.read(3)) < np.nanmean(later.read(3))


@pytest.mark.slow
def test_a_map_with_every_option(foldwise, plots, save_raster):
    depth = np.linspace(1, 9, 12, dtype="float32").reshape(3, 4)
    save_raster("RASTERS/depth.tif", depth)
    plots.with_columns(year=2000 + pl.int_range(96) // 4).write_csv("years.csv")
    options = "--target biomass --features depth --time year --no-coords --model linear:with=time"
    foldwise(f"foldwise select years.csv {options} --study STUDY")
    (line,) = commands("rasters")
    foldwise(line.replace("[", "").replace("]", ""))
    with rasterio.open("map.tif") as raster:
        assert raster.descriptions == ("predicted", "low", "high")
        assert raster.read(1) == pytest.approx(3 + 2 * depth, abs=0.6)


@pytest.mark.slow
def test_sharing_a_model(foldwise, plots):
    soil = np.array(["clay", "loam", "sand"])[plots["fold"]]
    table = plots.select("plot", "slope", "biomass", rain="depth").with_columns(soil=soil)
    table.write_csv("plots.csv")
    table.drop("biomass").write_csv("new-plots.csv")
    names = run("how-to-share-a-model")
    (line,) = commands("how-to-share-a-model")
    foldwise(line)
    expected = names["selection"].fit(rows="all").predict(pd.read_csv("new-plots.csv"))
    assert pl.read_csv("predictions.csv")["predicted"].to_numpy() == pytest.approx(expected)
    assert names["final"].score < 1


@pytest.mark.slow
def test_prediction_intervals(foldwise, plots):
    selection = fw.Study(dataset(), path="survey.study").evaluate("linear").select()
    plots.write_csv("new.csv")
    at_90 = run("prediction-intervals", selection=selection, rows=plots)["bounds"]
    at_80 = selection.fit().predict_interval(plots, level=0.8)
    for line, bounds in zip(commands("prediction-intervals"), (at_90, at_80), strict=True):
        foldwise(line)
        assert pl.read_csv("out.csv")["low", "high"].to_numpy() == pytest.approx(bounds)
    assert (np.diff(at_80) < np.diff(at_90)).all()


@pytest.mark.slow
def test_a_cluster(foldwise):
    distributed = pytest.importorskip("distributed")
    pl.read_csv("examples/kelp.csv").write_csv("survey.csv")
    (line,) = commands("scaling")
    line += " --model logistic:C=1 --model forest:trees=5,leaf=10 --json"
    local = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, dashboard_address=None, **local
    ) as cluster:
        result = json.loads(foldwise(line.replace("tcp://HOST:8786", cluster.scheduler_address)))
    assert [0 < candidate["score"] < 0.25 for candidate in result["candidates"]] == [True, True]


def test_an_estimator_that_asks_for_coordinates(plots):
    nearest = run("models")["NearestPlot"]()
    evaluation = fw.evaluate(dataset(coords=("lon", "lat")), nearest, cv=sk.KFold(3))
    expected = sk.cross_val_predict(KNeighborsRegressor(1), plots["lon", "lat"], plots["biomass"], cv=3)
    lines = evaluation.predictions(evaluation.names[0]).to_polars().sort("row")
    assert lines["predicted"].to_numpy() == pytest.approx(expected)


def test_the_drop_in_search():
    names = run("drop-ins")
    best = names["model"].set_params(**names["search"].best_params_)
    scores = sk.cross_val_score(best, names["X"], names["y"], cv=10)
    assert names["search"].best_score_ == pytest.approx(scores.mean())


def test_an_own_metric(plots):
    names = run("metrics")
    selection = fw.evaluate(dataset(), "linear", cv=sk.KFold(3)).select(names["metric"])
    predicted = sk.cross_val_predict(LinearRegression(), plots[NUMBERS], plots["biomass"], cv=3)
    assert selection.score == pytest.approx(names["worst_tenth"](plots["biomass"].to_numpy(), predicted))


def test_the_spatial_folds():
    folds = run("spatial")["folds"]
    assert folds.purpose == "a map of the given domain" and folds.details["w"] > 0


def test_folds_as_scikit_learns_cv(capsys):
    run("splitters")
    assert capsys.readouterr().out.splitlines() == [
        "5-fold cross-validation, stratified, repeated 2 times",
        "new rows like these",
    ]


@pytest.mark.slow
def test_the_options_of_the_commands(foldwise, plots):
    plots.write_csv("field.txt", separator=";", decimal_comma=True)
    shared = (
        "field.txt --target seen --drop part,fold,fish,biomass,hours --id plot --groups site --no-coords "
        "--encoding utf-8 --separator ';' --header 1 --decimal comma --date-order dmy --missing=-999 "
        "--literal NA --keep-case --cv kfold:k=3 --seed 1 --test-size 0.25 --study a"
    )
    select = f"foldwise select {shared} --task classification --positive no --jobs 1 --json"
    options = "--metric f1 --rule one-se --threshold tss --nested --permutations 19 --learning-curve"
    result = json.loads(foldwise(f"{select} --model logistic:C=0.1,1 {options} --interval corrected-t"))
    assert set(RESULT_KEYS.split()) <= result.keys() and result["test"] is None
    assert all(result[key] for key in ("nested", "permutation", "learning_curve", "importance", "intervals"))
    foldwise(f"foldwise split {shared} -o sets.csv")
    assert (pl.read_csv("sets.csv", separator=";")["set"] == "test").sum() == result["rows"]["test"] == 24
    assert json.loads(foldwise("foldwise test a --json"))["test"]["opened"] == 1
    foldwise(f"{select} --model knn:k=5 --test", code=3)
    assert json.loads(foldwise(f"{select} --model knn:k=5 --test --reopen"))["opened"] == 2
    foldwise("foldwise report a -o page.html")
    assert "opened 2 times" in Path("page.html").read_text("utf-8")
    foldwise("foldwise select plots.csv --target nothing", code=2)
    assert "--scheduler" in foldwise("foldwise select --help")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ("--test-column fold --test-value 2 --coords lon,lat --crs lonlat --domain park.gpkg", 32),
        ("--test-data later.csv --test-target mass --time date --weights hours --no-coords", 16),
    ],
)
def test_the_options_for_roles_and_test_rows(options, rows, foldwise, plots):
    plots[:80].write_csv("early.csv")
    plots[80:].rename({"biomass": "mass"}).write_csv("later.csv")
    table = "early.csv" if "later" in options else "plots.csv"
    line = f"foldwise select {table} --target biomass --features depth,slope --model linear --test --json"
    assert json.loads(foldwise(f"{line} {options}"))["test"]["rows"] == rows


def test_datasets_and_test_sets(plots):
    arrays = fw.Dataset.from_arrays(plots[NUMBERS].to_numpy(), plots["biomass"].to_numpy())
    frames = [
        fw.Dataset(frame, target="biomass", features=NUMBERS) for frame in (plots, pd.read_csv("plots.csv"))
    ]
    scores = [
        fw.evaluate(data, "linear", cv=3, seed=1).scores("mae").score[0]
        for data in (dataset(), arrays, *frames)
    ]
    assert scores == pytest.approx([scores[0]] * 4)
    assert any(
        "'plot'" in note
        for note in fw.evaluate(fw.Dataset(plots, target="biomass"), "baseline").to_dict()["notes"]
    )
    assert any("'fold'" in note for note in fw.Dataset(plots, target="fold").notes)
    early, late = (fw.Dataset(part, target="biomass", features=NUMBERS) for part in (plots[:80], plots[80:]))
    studies = {
        72: fw.Study(dataset(), test_size=0.25, seed=3),
        76: fw.Study(dataset(), test_column="part"),
        80: fw.Study(early, test_data=late),
    }
    for rows, study in studies.items():
        assert sum(len(validation) for _, validation in fw.KFold(3).folds(study)) == rows
    with pytest.raises(fw.InputError):
        dataset("nothing")


@pytest.mark.slow
def test_every_member_of_a_selection_and_its_test(plots):
    study, steps = fw.Study(dataset("seen", positive="yes"), path="seen.study"), []
    evaluation = study.evaluate(
        ["baseline", "logistic:C=0.1,1"],
        cv=3,
        train_scores=True,
        n_jobs=1,
        progress=lambda *step: steps.append(step),
    )
    for scores in (evaluation.scores("auc"), evaluation.scores("auc", training=True)):
        assert scores.per_split.shape == (len(evaluation.names), 3) == (len(scores.score), 3)
        assert scores.mean == pytest.approx(scores.per_split.mean(axis=1))
        assert scores.sd == pytest.approx(scores.per_split.std(axis=1, ddof=1))
    selection = evaluation.select(
        "brier",
        rule="best",
        threshold=0.3,
        nested=True,
        permutations=19,
        learning_curve=True,
        intervals=("corrected-t",),
    )
    assert steps and Path("seen.study/report.html").exists()
    assert (selection.name, selection.model, selection.params) == ("logistic (C=1)", "logistic", {"C": 1})
    assert (selection.threshold, selection.score) == pytest.approx(
        (0.3, evaluation.scores("brier").score.min()), rel=1e-12
    )
    intervals = map(selection.interval, ("corrected-t", "conservative-z"))
    for estimate in (selection.estimate, selection.estimate_of("auc"), selection.nested.estimate, *intervals):
        assert estimate.low < estimate.value < estimate.high and estimate.method and estimate.reason is None
    assert selection.baseline.beats and 0 not in selection.comparison.indistinguishable
    assert sum(selection.nested.wins.values()) == 3 and selection.permutation_test(19).p_value == 0.05
    assert len(selection.learning_curve) > 2 and selection.importance[0].feature == "depth"
    assert len(selection.holdout_spread().holdout) == 30 and selection.applicability.threshold > 0
    assert [term["term"] for term in selection.coefficients["terms"]] == ["(intercept)", *NUMBERS]
    assert "small-test-set" in [finding["code"] for finding in selection.findings]
    assert all(finding.keys() == {"code", "message", "remedy", "evidence"} for finding in selection.findings)

    model = selection.fit()
    proba, columns = model.predict_proba(plots), model.columns(plots)
    assert model.predict(plots).tolist() == np.where(proba[:, 1] >= 0.3, "yes", "no").tolist()
    assert list(columns) == [
        "predicted",
        "probability_no",
        "probability_yes",
        "outside_area",
        "novelty",
        "dissimilarity",
    ]
    assert columns["outside_area"].tolist() == model.outside_area(plots).tolist()
    assert model.estimator.predict_proba(plots[NUMBERS].to_numpy()) == pytest.approx(proba)
    assert "'depth' is missing" in model.gaps(pl.DataFrame({"depth": [None, 1.0], "slope": [1.0, 2.0]}))[0]

    final = study.test(selection, reopen=False)
    assert final.low < final.score < final.high and (final.metrics["brier"], final.opened) == (final.score, 1)
    stored = fw.open_study("seen.study")
    assert stored.test().score == final.score and stored.fit().predict_proba(plots) == pytest.approx(proba)
    for result in (evaluation, selection, final, stored):
        result.to_csv("table.csv")
        assert pl.read_csv("table.csv").shape == result.to_polars().shape == result.to_pandas().shape
        assert json.dumps(result.to_dict(), allow_nan=False) and "<table" in result._repr_html_()
    for number, result in enumerate((selection, final, stored)):
        result.report(f"{number}.html")
        assert selection.name in Path(f"{number}.html").read_text("utf-8")
        assert {"losses", "confusion", "roc", "calibration", "threshold", "boundary"} <= set(result.plots)
        assert isinstance(result.plot("roc"), Figure)


@pytest.mark.slow
def test_rows_subgroups_responses_and_the_model_of_all_rows(plots):
    study = fw.Study(dataset(id="plot"), path="biomass.study")
    selection = study.evaluate(["linear", "ridge:alpha=30", "blend"], cv=3).select(by=["fold"])
    assert selection.analyse() is selection and selection.geographic_null is None
    assert selection.scores_by("fold").to_polars().height == 3
    response = selection.response("depth")
    assert np.polyfit(response.values, response.predicted, 1)[0] == pytest.approx(2, abs=0.1)
    assert (response.low <= response.high).all() and len(response.rug) and isinstance(response.plot(), Figure)
    assert isinstance(selection.importance, list) and isinstance(selection.findings, list)
    assert isinstance(selection.coefficients, dict)
    for shown in (selection.importance, selection.findings, selection.coefficients, response):
        shown.to_csv("table.csv")
        assert pl.read_csv("table.csv").shape == shown.to_polars().shape == shown.to_pandas().shape
    with pytest.raises(fw.SealError):
        selection.fit(rows="all")

    final, stored = study.test(selection), fw.open_study("biomass.study")
    lines = stored.predictions(plots).to_polars()
    assert len(selection.predictions()) + len(final.predictions()) == lines["plot"].n_unique() == 96
    tested, whole = selection.fit(), pickle.loads(pickle.dumps(stored.fit(rows="all")))
    assert tested.learned_from != whole.learned_from and tested.why_no_interval() is None
    line = LinearRegression().fit(plots[NUMBERS], plots["biomass"])
    assert whole.predict(plots) == pytest.approx(line.predict(plots[NUMBERS]))
    assert tested.estimator.inner is not None
    study.save(study.evaluate("knn:k=5", cv=3).select())
    assert fw.open_study("biomass.study").to_dict()["selected"]["name"] == "knn (k=5)"


def test_the_models(plots):
    texts = [
        *("baseline", "linear:degree=1..2", "ridge:alpha=0.01..100", "lasso", "ridge:transform=log"),
        *("knn:k=5,15,weights=uniform,distance", "knn:k=3,scale=false", "linear:features=depth"),
        *("pls:components=1", "gam:loss=lognormal,alpha=1", "kernel:alpha=0.1", "lightgbm:trees=10"),
        *("poisson:offset=hours", "forest:trees=5,leaf=2", "boosting:trees=10,rate=0.2"),
    ]
    own = {
        "sets": fw.Model(Ridge(), grid={"alpha": [1, 2], "features": [["depth"], NUMBERS]}),
        "rate": fw.Model(Ridge(), features=["depth"], offset="hours"),
        "log": fw.Model(Ridge(), transform="log1p"),
    }
    for target, models in (("biomass", texts), ("fish", own)):
        evaluation = fw.evaluate(dataset(target, task="regression"), models, cv=3)
        for metric in ("rmse", "mse", "mae", "mbe", "r2", "within:0.5"):
            assert np.isfinite(evaluation.scores(metric).score).all()
    assert len(evaluation.names) == 6


def test_the_metrics_and_thresholds_of_classes():
    evaluation = fw.evaluate(dataset("seen"), "logistic:C=1", cv=3)
    names = (
        "brier log_loss error accuracy balanced_accuracy precision recall specificity f1 tss mcc kappa auc"
    )
    for metric in (*names.split(), "average_precision", "cost:fp=1,fn=5"):
        assert 0 < evaluation.scores(metric).score[0] <= 1
    costs = fw.Costs(false_positive=1, false_negative=5)
    assert (
        evaluation.select(threshold=costs).threshold
        == evaluation.select(threshold="cost:fp=1,fn=5").threshold
    )
    brier = fw.own_metric(lambda y, p: np.mean((y - p) ** 2), better="lower", reads="probabilities")
    assert evaluation.scores(brier).score == pytest.approx(evaluation.scores("brier").score)


PLACES = {"coords": ("lon", "lat")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("splitter", "text", "roles"),
    [
        (
            fw.KFold(3, repeats=2, stratify=True, shuffle=True, seed=1),
            "kfold:3,repeats=2,stratify=true,seed=1",
            {},
        ),
        (fw.Holdout(share=0.3, stratify=False), "holdout:share=0.3", {}),
        (fw.MonteCarlo(repeats=3, share=0.3), "montecarlo:repeats=3,share=0.3", {}),
        (fw.LeaveOneOut(), "loo", {}),
        (fw.LeavePOut(p=2, sample=5), "lpo:p=2,sample=5", {}),
        (fw.LeaveGroupOut(), "logo", {"groups": "site"}),
        (fw.Predefined("fold"), "column:fold", {}),
        (
            fw.Forward(3, gap=timedelta(7), window="6mo", horizon="30d"),
            "forward:3,gap=1w,window=6mo,horizon=30d",
            {"time": "date"},
        ),
        (
            fw.Forward(2, across=fw.LeaveGroupOut()),
            "forward:k=2,across=logo",
            {"time": "date", "groups": "site"},
        ),
        (fw.TimeBlocks(k=4, gap="2w"), "timeblocks:k=4,gap=2w", {"time": "date"}),
        (fw.KNNDM(3, domain="park.gpkg", max_share=0.6), "knndm:3,domain=park.gpkg,max_share=0.6", PLACES),
        (fw.NNDM(phi=9000, min_train=0.6), "nndm:phi=9000,min_train=0.6", PLACES),
        (
            fw.SpatialBlocks(3, size=20000, shape="hexagon", assignment="systematic", buffer=500),
            "blocks:3,size=20000,shape=hexagon,assignment=systematic,buffer=500",
            PLACES,
        ),
        (fw.SpatialClusters(3, balance=True), "clusters:3,balance=true", PLACES),
        (fw.SpatialClusters(3, on="predictors"), "clusters:3,on=predictors", {}),
        # The changelog's upgrade step: presence_background is now the Dataset's alone.
        (
            fw.Buffered(5000, validate_background=False),
            "buffered:5000,validate_background=false",
            PLACES | {"presence_background": True},
        ),
    ],
    ids=lambda value: value.partition(":")[0] if isinstance(value, str) else "",
)
def test_each_splitter_as_a_value_as_text_and_as_pairs(splitter, text, roles, plots):
    target = "seen" if "background" in text else "biomass"
    data = dataset(target, **roles)
    folds = splitter.folds(data)
    assert folds.description and folds.purpose and folds.details is not None
    assert set(folds.never_validated) == set(range(96)) - {row for _, held_out in folds for row in held_out}
    model, metric = ("logistic:C=1", "auc") if target == "seen" else ("linear", "mae")
    first, *others = (
        fw.evaluate(data, model, cv=cv).scores(metric).per_split
        for cv in (splitter, text, folds, list(folds))
    )
    assert first.shape == (1, len(folds)) and all(
        other == pytest.approx(first, nan_ok=True) for other in others
    )


def test_the_diagnostics(plots):
    data, xy, seen = (
        dataset("seen", **PLACES),
        plots["lon", "lat"].to_numpy(),
        (plots["seen"] == "yes").to_numpy(),
    )
    folds, tools = fw.KNNDM(3).folds(data), fw.diagnostics
    distances = tools.distances(data, folds, domain=shapely.box(10, 45, 11, 46))
    assert distances.clustered and distances.w_folds < distances.w_sample
    assert len(distances.sample) == len(distances.folds) == 96 and len(distances.domain) == 2000
    variogram = tools.variogram(data, "depth")
    bare = tools.variogram(xy, plots["depth"].to_numpy(), lonlat=True)
    assert (variogram.range, variogram.levels_off) == (bare.range, bare.levels_off)
    sides = xy[48:][seen[48:]], xy[48:][~seen[48:]], xy[:48][seen[:48]]
    bias = tools.sorting_bias(*sides, lonlat=True)
    assert bias.ratio > 0 and bias.calibrated_auc(0.9) == pytest.approx(1.4 - max(0.5, bias.null_auc))
    area, rows = tools.applicability(data, folds, weights={"depth": 1}), [[5.0, 5.0], [99.0, 5.0]]
    assert area.inside(rows).tolist() == (area.index(rows) <= area.threshold).tolist() == [True, False]
    assert (area.density(rows) > 0).tolist() == [True, False]
    others = [
        tools.fold_sorting_bias(data, folds),
        tools.pairwise_distance_sample(*sides, lonlat=True),
        tools.spatial_summary(data, folds, "park.gpkg"),
    ]
    for result in (distances, variogram, bias, area, *others):
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))


def test_the_other_drop_ins(plots):
    given, grid = (KNeighborsRegressor(), plots[NUMBERS].to_numpy(), plots["biomass"].to_numpy()), [1, 3, 5]

    def results(library):
        search = library.RandomizedSearchCV(given[0], {"n_neighbors": grid}, n_iter=2, random_state=0)
        return [
            search.fit(*given[1:]).cv_results_["mean_test_score"],
            library.cross_validate(*given)["test_score"],
            library.cross_val_score(*given),
            library.cross_val_predict(*given),
            library.validation_curve(*given, param_name="n_neighbors", param_range=grid)[1],
        ]

    for ours, theirs in zip(results(model_selection), results(sk), strict=True):
        assert ours == pytest.approx(theirs)
