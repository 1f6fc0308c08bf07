"""A GIS's vector files give the rows that the same table gives as CSV."""

import gzip
import json
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import geopandas
import numpy as np
import polars as pl
import pytest
import shapely

import foldwise as fw
from foldwise.cli import run
from foldwise.tables import read_table

RNG = np.random.default_rng(0)
X, Y = 500_000 + RNG.uniform(0, 5_000, 60), 5_000_000 - RNG.uniform(0, 5_000, 60)
DEPTH, COVER = RNG.uniform(1, 30, 60).round(2), np.array(["forêt", "prairie", None] * 20)
PLOTS = geopandas.GeoDataFrame(
    {"depth": DEPTH, "cover": COVER, "mass": (2 * DEPTH + RNG.normal(size=60)).round(2)},
    geometry=geopandas.points_from_xy(X, Y),
    crs=32633,
)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def zipped(name, folder="", **shapefiles):
    with ZipFile(name, "w") as archive:
        for stem, plots in shapefiles.items():
            plots.to_file(f"{stem}.shp")
            for part in Path().glob(f"{stem}.*"):
                if part.suffix != ".zip":
                    archive.write(part, f"{folder}{part.name}")
            archive.writestr(f"__MACOSX/{folder}._{stem}.shp", "a resource fork")
    return name


def saved(name, plots=PLOTS, **options):
    plots.to_file(name, **options)
    return name


@pytest.mark.parametrize(
    "save",
    [
        lambda: saved("plots.shp"),
        lambda: saved("plots.gpkg"),
        lambda: saved("plots.geojson"),
        lambda: saved("plots.fgb", SPATIAL_INDEX="NO"),
        lambda: saved("plots.gpkg", PLOTS.set_geometry(PLOTS.force_3d(12))),
        lambda: saved("plots.gpkg", promote_to_multi=True),
        lambda: zipped("plots.zip", plots=PLOTS),
        lambda: zipped("plots.zip", "field work/", plots=PLOTS),
        lambda: zipped("both.zip", roads=PLOTS[:3], plots=PLOTS) + ":plots",
        lambda: saved("all.gpkg", PLOTS[:3], layer="roads") and saved("all.gpkg", layer="plots") + ":plots",
    ],
)
def test_every_format_gives_the_fields_and_the_points(save):
    data = fw.Dataset(save(), target="mass").data
    assert (data.features, data.levels, data.crs) == (
        ("depth", "cover"),
        {"cover": ("forêt", "prairie")},
        32633,
    )
    np.testing.assert_allclose(data.X, np.column_stack([DEPTH, [0, 1, np.nan] * 20]))
    np.testing.assert_allclose(data.coords, np.column_stack([X, Y]), rtol=1e-13)
    np.testing.assert_allclose(data.y, PLOTS["mass"])


@pytest.mark.parametrize(
    ("encoding", "stated", "word"),
    [("utf-8", None, "Łąka"), ("cp1252", None, "cœur"), ("cp1250", "cp1250", "Łąka")],
)
def test_a_shapefile_without_its_code_page(encoding, stated, word):
    saved("plots.shp", PLOTS.assign(cover=[word, "moor"] * 30), encoding=encoding)
    Path("plots.cpg").unlink()
    assert word in fw.Dataset("plots.shp", target="mass", encoding=stated).data.levels["cover"]


def test_fields_keep_their_types_beside_gaps():
    fields = [
        {"plot": 7, "wet": True, "seen": "2021-04-03T23:30:00-02:00", "geometry": "a", "tags": [1, 2]},
        {"plot": None, "wet": None, "seen": None, "geometry": "b", "tags": None},
    ]
    shapes = [{"type": "Point", "coordinates": [15, 45]}, None]
    features = [
        {"type": "Feature", "properties": field, "geometry": shape}
        for field, shape in zip(fields, shapes, strict=True)
    ]
    Path("plots.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    table = read_table("plots.geojson")
    assert table.frame.select("plot", "wet", "geometry").rows() == [(7, True, "a"), (None, None, "b")]
    assert table.frame["plot"].dtype == pl.Int64
    assert table.column("seen").values[0] == np.datetime64("2021-04-04T01:30")
    np.testing.assert_array_equal(table.geometry.coords(), [[15, 45], [np.nan, np.nan]])


def test_a_layer_is_asked_for_and_a_broken_file_is_named():
    saved("all.gpkg", layer="plots")
    saved("all.gpkg", layer="roads")
    saved("lone.shp")
    saved("bare.shp")
    Path("lone.shx").unlink()
    Path("bare.dbf").unlink()
    Path("torn.gpkg").write_bytes(Path("all.gpkg").read_bytes()[:300])
    Path("all.gpkg.gz").write_bytes(gzip.compress(Path("all.gpkg").read_bytes()))
    refusals = {
        "all.gpkg.gz": "unpack it, and name 'all.gpkg'",
        "all.gpkg": "as in 'all.gpkg:plots'",
        "all.gpkg:plot": "did you mean 'plots'",
        "none.gpkg:plots": "There is no file 'none.gpkg'",
        "lone.shp": "needs its .shx and .dbf",
        "bare.shp": "needs its .shx and .dbf",
        "torn.gpkg": "can't be read as a map",
    }
    for path, words in refusals.items():
        with pytest.raises(fw.InputError, match=words):
            fw.Dataset(path, target="mass")


@pytest.mark.slow
def test_every_command_takes_them(capsys):
    saved("survey.gpkg", PLOTS[:40], layer="spring")
    saved("survey.gpkg", PLOTS[40:50].to_crs(4326), layer="summer")
    zipped("autumn.zip", autumn=PLOTS[50:].to_crs(3857))
    line = np.polyfit(DEPTH[:40], PLOTS["mass"][:40], 1)
    errors = PLOTS["mass"] - np.polyval(line, DEPTH)

    def printed(words):
        assert run(words.split()) == 0
        return capsys.readouterr().out

    select = "select survey.gpkg:spring --target mass --features depth --model linear --study s --json"
    tested = json.loads(printed(f"{select} --test-data survey.gpkg:summer --test"))["test"]
    assert tested["score"] == pytest.approx(np.sqrt(np.mean(errors[40:50] ** 2)))
    scored = json.loads(printed("score s autumn.zip --json"))
    assert scored["score"] == pytest.approx(np.sqrt(np.mean(errors[50:] ** 2)))
    printed("predict s autumn.zip -o out.csv")
    assert pl.read_csv("out.csv")["predicted"].to_numpy() == pytest.approx(np.polyval(line, DEPTH[50:]))
    printed("split survey.gpkg:spring -o folds.csv")
    folds = pl.read_csv("folds.csv")
    assert shapely.get_x(shapely.from_wkt(folds["geometry"].to_list())) == pytest.approx(X[:40])
    assert set(folds["set"]) >= {"train", "test"}


@pytest.mark.slow
def test_pandas_is_not_needed():
    saved("plots.gpkg")
    program = (
        "import sys; sys.modules.update(pandas=None, geopandas=None, pyarrow=None); import foldwise;"
        "print(len(foldwise.Dataset('plots.gpkg', target='mass')))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "60\n"
