import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import foldwise as fw

SELECT = "select kelp.csv --target status"
QUICK = f"{SELECT} --model logistic:C=1 --cv kfold:k=3 --no-learning-curve"
STUDY = "kelp-status.study"


@pytest.mark.slow
def test_the_main_job_prints_the_contracts_json(foldwise):
    result = foldwise(f"{SELECT} --test --jobs 1 --json").json
    assert result["rows"] == {"read": 300, "used": 300, "train": 240, "test": 60, "left_out": 0}
    assert (result["metric"], result["cv"]["scheme"], result["cv"]["splits"]) == ("brier", "kfold", 10)
    engines = {each["model"]: each["engine"] for each in result["candidates"]}
    assert list(engines) == ["baseline", "logistic", "gam", "kernel", "extratrees", "lightgbm", "blend"]
    assert "refit" not in (engines["logistic"], engines["lightgbm"])
    best = min(candidate["score"] for candidate in result["candidates"])
    assert result["estimate"]["low"] < best < result["estimate"]["value"] < result["estimate"]["high"]
    trained = [
        each["name"] for each in result["candidates"] if each["metrics"]["error"]["train_mean"] is not None
    ]
    assert trained == [result["selected"]["name"]]
    assert result["test"]["opened"] == 1 and result["test"]["score"] == result["test"]["metrics"]["brier"]
    assert result["findings"] == []
    assert foldwise(f"test {STUDY} --json").json == result


@pytest.mark.slow
def test_the_command_and_python_agree(foldwise):
    result = foldwise(f"{SELECT} --model knn:k=1..9 --metric error --seed 4 --nested --test --json").json
    study = fw.Study(fw.Dataset("kelp.csv", target="status"), seed=4)
    ours = study.test(study.evaluate(["knn:k=1..9"]).select("error", nested=True)).to_dict()
    assert all(result[key] == ours[key] for key in ("selected", "estimate", "nested", "test"))


@pytest.mark.slow
def test_a_second_selection_needs_reopening_and_every_output_then_says_so(foldwise):
    assert "foldwise test kelp-status.study" in foldwise(QUICK).out
    assert "60 sealed rows" in foldwise(f"test {STUDY}").out
    refused = foldwise(f"{SELECT} --model knn:k=5 --cv kfold:k=3 --test")
    assert refused.code == 3 and "--reopen" in refused.err and "sealed rows." not in refused.out
    assert foldwise(f"test {STUDY}").code == 3
    for words in (f"test {STUDY} --reopen", f"predict {STUDY} kelp.csv -o out.csv", f"report {STUDY}", QUICK):
        assert "opened 2 times" in " ".join(foldwise(words).out.split())
    assert "opened 2 times" in Path(STUDY, "report.html").read_text()


def test_predict_keeps_every_row_and_matches_columns_by_name(foldwise):
    threshold = foldwise(f"{QUICK} --threshold f1 --positive degraded --json").json["selected"]["threshold"]
    Path("kelp.csv").unlink()
    Path("new.csv").write_text(
        "station;Nitrate;TEMP_ANOMALY\n007;2,5;2\n=1+1;14;-0,5\n009;;0,4\n010;900;30\n"
    )
    assert foldwise(f"predict {STUDY} new.csv -o out.csv").code == 0
    found = fw.Dataset("out.csv", categorical=["station"]).data.columns
    assert found["station"].tolist() == ["007", "=1+1", "009", "010"]
    assert "'=1+1" in Path("out.csv").read_text()
    assert found["predicted"].tolist()[:2] == ["degraded", "healthy"]
    assert ((found["probability_degraded"] >= threshold) == (found["predicted"] == "degraded")).all()
    assert [str(each).lower() in ("true", "1.0") for each in found["outside_area"]] == [
        False,
        False,
        False,
        True,
    ]


@pytest.mark.slow
def test_split_writes_the_rows_and_folds_that_select_uses(foldwise):
    assert foldwise("split kelp.csv --target status --cv kfold:k=3 -o split.csv").code == 0
    table = pl.read_csv("split.csv")
    assert table.drop("set", "fold").equals(pl.read_csv("kelp.csv"))
    assert (table["fold"].is_null() == (table["set"] == "test")).all()
    given = foldwise(
        "select split.csv --target status --test-column set --cv column:column=fold --model logistic:C=1 "
        "--json"
    )
    assert given.json["candidates"] == foldwise(f"{QUICK} --json").json["candidates"]


def test_split_keeps_a_studys_test_rows(foldwise):
    foldwise("split kelp.csv --target status --seed 4 --test-size 0.3 -o drawn.csv")
    foldwise(f"{QUICK} --seed 4 --test-size 0.3")
    assert STUDY in foldwise("split kelp.csv --target status -o kept.csv").out
    assert pl.read_csv("kept.csv")["set"].equals(pl.read_csv("drawn.csv")["set"])


def test_split_spells_out_splits_that_a_fold_number_cannot(foldwise):
    pl.DataFrame({"year": np.repeat(np.arange(2000, 2006), 2), "x": np.arange(12.0)}).write_csv("years.csv")
    assert "split_1" in foldwise("split years.csv --time year --cv forward:k=2 --test-size 0 -o out.csv").out
    table = pl.read_csv("out.csv")
    for name in ("split_1", "split_2"):
        train, validation = (table.filter(pl.col(name) == part)["year"] for part in ("train", "validation"))
        assert train.max() < validation.min()


@pytest.mark.slow
def test_named_longitude_and_latitude_are_adopted_unless_switched_off(foldwise):
    rng = np.random.default_rng(0)
    places = rng.uniform(0, 10, (12, 2)).repeat(10, axis=0) + rng.normal(0, 0.05, (120, 2))
    pl.DataFrame({"lon": places[:, 0], "lat": places[:, 1], "z": np.sin(places).sum(axis=1)}).write_csv(
        "map.csv"
    )
    words = "select map.csv --target z --features lon,lat --model knn:k=3 --json"
    adopted, plain = foldwise(words).json, foldwise(f"{words} --no-coords --study other").json
    assert (adopted["cv"]["scheme"], plain["cv"]["scheme"]) == ("knndm", "kfold")
    assert adopted["features"] == ["lon", "lat"]
    assert adopted["random_folds"]["score"] < adopted["estimate"]["value"] / 3


@pytest.mark.slow
def test_rows_without_a_target_are_dropped_and_counted(foldwise):
    with Path("kelp.csv").open("a") as file:
        file.write("0.5,7.1,\n0.2,8.1,NA\n")
    rows = foldwise(f"{QUICK} --json").json["rows"]
    assert (rows["read"], rows["used"]) == (302, 300)


BAD = [
    ("select kelp.csv --target stauts", "did you mean 'status'"),
    (f"{SELECT} --features nitrat", "did you mean 'nitrate'"),
    (f"{SELECT} --cv kfold:k=999", "999"),
    (f"{SELECT} --model knn:k=1..400", "216"),
    (f"{SELECT} --model knn:kk=3", "did you mean 'k'"),
    (f"{SELECT} --model knn:k=1..1000000000", "limit"),
    (f"{SELECT} --model knn:k=0", "n_neighbors"),
    (f"{SELECT} --model knn:5", "knn:k=1..50"),
    (f"{SELECT} --model knn:k=1:50", "1..50"),
    (f"{SELECT} --model knn,logistic", "its own --model"),
    (f"{SELECT} --model forrest", "did you mean 'forest'"),
    (f"{SELECT} --model ridge", "'logistic'"),
    (f"{SELECT} --metric rmse", "brier"),
    (f"{SELECT} --threshold auc", "f1"),
    (f"{SELECT} --cv lpo:p=10", "sample"),
    (f"{SELECT} --seed=-1", "seed"),
    (f"{SELECT} --jobs 0", "jobs"),
    (f"{SELECT} --rule worst", "one-se"),
    (f"{SELECT} --test-size 0.3 --test-column status", "only one"),
    (f"{SELECT} --test-column nitrate", "--test-value"),
    (f"{SELECT} --study kelp.csv", "not a study"),
    (f"{SELECT} --frobnicate", "frobnicate"),
    ("select kelp.csv", "--target"),
    ("select absent.csv --target status", "absent.csv"),
    (f"select one.csv --target status --study {STUDY}", "class"),
    (f"select infinite.csv --target status --study {STUDY}", "infinite"),
    (f"select empty.csv --target status --study {STUDY}", "empty"),
    ("test nowhere", "no study"),
    (f"predict {STUDY} kelp.csv -o kelp.csv", "kelp"),
    (f"report {STUDY} -o kelp.csv", ""),
]


@pytest.mark.slow
def test_bad_input_gets_one_sentence_and_changes_nothing(foldwise, contents):
    lines = Path("kelp.csv").read_text().splitlines()
    Path("one.csv").write_text("\n".join(line for line in lines if "degraded" not in line))
    Path("infinite.csv").write_text("\n".join([*lines[:-1], "inf,3,healthy"]))
    Path("empty.csv").touch()
    for existing in (False, True):
        assert not existing or foldwise(QUICK).code == 0
        before, names = contents(Path()), set(Path().iterdir())
        for words, remedy in BAD:
            ending = foldwise(words)
            assert (ending.code, ending.out, ending.err.count("\n")) == (2, "", 1), (words, ending)
            assert remedy in ending.err, (words, ending.err)
            assert contents(Path()) == before and set(Path().iterdir()) == names, words


def test_users_text_stays_text(foldwise):
    pl.read_csv("kelp.csv").rename({"status": "../[red]a/b", "nitrate": "\x1b[31m$x$"}).write_csv("odd.csv")
    ending = foldwise("select odd.csv --model logistic:C=1 --target", "../[red]a/b")
    assert "../[red]a/b" in ending.out and "\x1b" not in ending.out
    assert Path("odd-.._[red]a_b.study").is_dir()


def test_help_loads_nothing_heavy():
    script = "import sys; from foldwise.cli import run; run(['select', '--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "--target" in loaded and not {"sklearn", "numpy", "polars", "matplotlib"} & set(loaded.split())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "linear"),
    [
        ("penguins", "species", "logistic"),
        ("islp_default", "default", "logistic"),
        ("airquality", "Ozone", "ridge"),
        ("diamonds", "price", "ridge"),
    ],
)
def test_the_default_run_on_real_tables(foldwise, shared, name, target, linear):
    result = foldwise(f"select --target {target} --jobs 1 --test --json", shared / f"data/{name}.csv").json
    assert not [each for each in result["candidates"] if each["failure"]]
    assert "refit" not in {
        each["engine"] for each in result["candidates"] if each["model"] in ("knn", linear)
    }
    assert result["baseline"]["beaten"] and result["test"]["score"] < result["baseline"]["score"]
