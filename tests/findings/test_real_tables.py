import re

import polars as pl
import pytest

import foldwise as fw


def findings(path, target, models, **roles):
    selection = fw.Study(fw.Dataset(path, target=target, **roles)).evaluate(models, cv=5).select()
    return {each["code"]: each for each in selection.report_values()[0]["findings"]}


@pytest.mark.slow
def test_the_bikeshare_leak(shared):
    found = findings(shared / "data/islp_bikeshare.csv", "bikers", ["ridge"])
    assert list(found) == ["target-leak"]
    assert found["target-leak"]["evidence"]["predictors"] == ["casual", "registered"]


@pytest.mark.slow
@pytest.mark.parametrize("features", [["b12", "b34", "b54", "b75", "b87"], ["field", "b12", "b34"]])
def test_the_fields_of_maipo(shared, features):
    model = {"knn": fw.Model("knn", grid={"k": [3]})}
    found = findings(shared / "data/maipo.csv", "croptype", model, features=features)
    assert list(found) == ["undeclared-groups"]
    assert found["undeclared-groups"]["evidence"]["columns"] == ["field"]


@pytest.mark.slow
@pytest.mark.parametrize(("table", "target"), [("kelp", "status"), ("penguins", "species")])
def test_clean_tables(shared, table, target):
    assert findings(shared / f"data/{table}.csv", target, ["logistic", "knn"]) == {}


def test_every_code_is_documented(root):
    source = "".join(path.read_text() for path in (root / "src/foldwise/findings").glob("*.py"))
    codes = set(re.findall(r'Finding\(\s*"([a-z-]+)",', source))
    codes |= {f"undeclared-{role}" for role in ("groups", "time", "coords")}
    assert set(re.findall(r"^\| `([a-z-]+)` \|", (root / "docs/findings.md").read_text(), re.M)) == codes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "target", "roles", "columns"),
    [
        ("cookfarm_30cm", "VW", {"groups": "SOURCEID"}, [["Date"]]),
        ("cookfarm_30cm", "VW", {"time": "Date"}, [["SOURCEID"]]),
        ("cookfarm_30cm", "VW", {"groups": "SOURCEID", "time": "Date"}, []),
        ("portal_surveys", "weight", {"groups": "plot_id"}, []),
        ("lter_pie_crab", "size", {"groups": "site"}, []),
        ("meuse", "zinc", {"coords": ("x", "y"), "crs": "planar"}, []),
        ("islp_auto", "mpg", {"time": "year"}, []),
    ],
)
def test_structure_beside_a_declared_role(shared, table, target, roles, columns):
    rows = pl.read_csv(shared / f"data/{table}.csv", null_values="NA", infer_schema_length=None)
    rows = rows.sample(min(len(rows), 3000), seed=0)
    found = findings(rows, target, ["forest:trees=15,leaf=3"], **roles)
    assert [each["evidence"]["columns"] for code, each in found.items() if "undeclared" in code] == columns


def test_the_numbers_of_maipos_fields_are_no_predictor(shared):
    assert "field" not in fw.Dataset(shared / "data/maipo.csv", target="croptype").training().data.features
