"""The how-to pages' commands, on made-up tables whose truth is known."""

import re
import shlex
from pathlib import Path

import geopandas
import numpy as np
import polars as pl
import pytest
import rasterio
import shapely
from scipy.stats import spearmanr

import foldwise as fw
from foldwise.cli import run

pytestmark = pytest.mark.slow


@pytest.fixture
def follow(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def commands_of(page):
        blocks = re.findall(
            r"^```sh\n(.*?)^```", (root / "docs" / page).read_text("utf-8"), flags=re.M | re.S
        )
        for line in "".join(blocks).replace("\\\n", "").splitlines():
            assert run(shlex.split(line)[1:]) == 0, line

    return commands_of


def visits(sites, seed):
    """Six at each site, with the count to expect."""
    rng, site = np.random.default_rng(seed), np.repeat(np.arange(sites), 6)
    depth, habitat = rng.uniform(2, 30, sites).round(1)[site], rng.choice(["reef", "sand"], sites)[site]
    hours = rng.uniform(0.5, 4, len(site)).round(1)
    expected = hours * np.exp(2.5 - 0.05 * depth + 0.7 * (habitat == "reef"))
    table = {"site": [f"s{seed}-{each}" for each in site], "hours": hours, "depth": depth, "habitat": habitat}
    return pl.DataFrame(table), expected, rng.poisson(expected * rng.lognormal(0, 0.1, sites)[site])


def test_counts_at_sites(follow):
    table, _, fish = visits(40, seed=0)
    table.with_columns(fish=fish).with_row_index("visit").write_csv("counts.csv")
    new, expected, fish = visits(30, seed=1)
    new.write_csv("new-sites.csv")
    follow("how-to-counts-at-sites.md")
    (by_site,) = fw.open_study("fish.study").to_dict()["scores_by"]
    assert len(by_site["subgroups"]) == pl.read_csv("held-out.csv")["site"].n_unique() == 32
    found = pl.read_csv("predictions.csv")
    assert found["predicted"].to_numpy() == pytest.approx(expected, rel=0.2)
    assert 0.8 < np.mean((found["low"].to_numpy() <= fish) & (fish <= found["high"].to_numpy())) < 0.99


def test_comparing_hypotheses(follow):
    rng, site = np.random.default_rng(0), np.repeat(np.arange(160), 5)
    elev, forest, own = rng.uniform([200, 0, -0.5], [2000, 1, 0.5], (160, 3))[site].T
    hours = rng.uniform(1, 3, len(site))
    usual = hours * np.exp(2 - 0.001 * elev + 1.5 * forest)
    count = rng.poisson(usual * np.exp(own) * rng.gamma(10, 0.1, len(site)))
    table = pl.DataFrame({"site": site, "hours": hours, "elev": elev, "forest": forest, "count": count})
    known = site < 80
    table.filter(known).write_csv("birds.csv")
    table.drop("count").write_csv("next.csv")
    follow("how-to-compare-hypotheses.md")
    hypotheses = fw.open_study("birds.study").hypotheses
    assert {entry["label"] for entry in hypotheses if entry["indistinguishable"]} == {"both", "interaction"}
    effects = {entry["term"]: entry for entry in pl.read_csv("effects.csv").to_dicts()}
    for term, truth in (("elev", -0.001), ("forest", 1.5)):
        assert effects[term]["low"] < truth < effects[term]["high"]
    predicted, low, high = (
        pl.read_csv("predictions.csv", infer_schema_length=None)["predicted", "low", "high"].to_numpy().T
    )
    assert np.corrcoef(np.log(predicted / usual)[known], own[known])[0, 1] > 0.6
    assert predicted[~known] == pytest.approx(usual[~known] * np.exp(own).mean(), rel=0.25)
    assert np.isnan(low[known]).all() and 0.85 < np.mean(((low <= count) & (count <= high))[~known]) < 0.97


def test_a_forecast(follow):
    year, lake = np.repeat(np.arange(1965, 2026), 2), np.tile(["Long", "Round"], 61)
    expected = 130 - 0.7 * (year - 1965) + 12 * (lake == "Round")
    ice = (expected + np.random.default_rng(0).normal(0, 5, len(year))).round()
    table = pl.DataFrame({"lake": lake, "year": year, "ice_days": ice})
    table[:-4].write_csv("ice.csv")
    table[-4:-2].write_csv("this-year.csv")
    follow("how-to-forecast.md")
    assert pl.read_csv("forecast.csv")["year"].to_list() == [*range(2024, 2029)] * 2
    assert fw.open_study("ice.study").to_dict()["baseline"]["model"] == "persistence"
    found = pl.read_csv("updated.csv").filter(year=2025)
    assert found["predicted"].to_numpy() == pytest.approx(expected[-2:], abs=5)  # the noise's sd
    assert (found["low"].to_numpy() < expected[-2:]).all() and (
        found["high"].to_numpy() > expected[-2:]
    ).all()
    assert (found["high"] - found["low"]).is_between(10, 30).all()  # the truth is 16
    assert {"lake", "year", "lead"} <= set(pl.read_csv("errors.csv", infer_schema=False).columns)


def test_a_species_map(follow, landscape, root):
    follow("how-to-map-a-species.md")
    with rasterio.open("map.tif") as now, rasterio.open("future.tif") as later:
        assert now.descriptions == ("suitability", "predicted", "outside_area", "novelty", "dissimilarity")
        bands, future = now.read(), later.read()
    land = ~np.isnan(landscape)
    assert (np.isnan(bands) == ~land).all()
    assert spearmanr(bands[0][land], landscape[land]).statistic > 0.85
    assert bands[2][land].mean() < 0.05 < 0.15 < future[2][land].mean()
    assert np.nanmean(future[1]) < np.nanmean(bands[1])  # it is too warm
    kept, lost, _ = pl.read_csv("range.csv")["km2"]
    assert [kept + lost, lost] == pytest.approx(
        [np.nansum(bands[1]) / 100, np.sum(bands[1] > future[1]) / 100], rel=1e-3
    )
    page = Path("species.study/report.html").read_text("utf-8")
    assert 'id="plot-prediction_map"' in page and "geographic null" in page
    assert "probabilit" not in page.lower()
    (code,) = re.findall(
        r"^```python\n(.*?)^```", (root / "docs/how-to-map-a-species.md").read_text("utf-8"), re.M | re.S
    )
    exec(code, {})
    with rasterio.open("suitability.tif") as alone:
        assert alone.count == 1 and spearmanr(alone.read(1)[land], bands[0][land]).statistic > 0.98


def test_adding_a_season(follow, capsys):
    rng = np.random.default_rng(0)
    year, site = np.indices((17, 15)).reshape(2, -1)
    rain = rng.normal(size=len(site)).round(2)
    expected = np.exp(rng.normal(2.5, 0.6, 15)[site] + 0.3 * rain)
    table = pl.DataFrame({"site": site, "year": 2010 + year, "rain": rain, "count": rng.poisson(expected)})
    table = table.with_row_index("visit")
    table[:-30].write_csv("surveys.csv")
    table[-30:-15].write_csv("season.csv")
    table[:-15].write_csv("all-surveys.csv")
    table[-15:].drop("count").write_csv("next-year.csv")
    follow("how-to-add-a-season.md")
    said = capsys.readouterr().out
    assert "The estimate holds" in said and "learned from all 240 rows" in said
    result = fw.open_study("birds.study").to_dict()
    assert result["opened"] == 1 and [part["rows"] for part in result["further"]["left_out"]] == [15]
    assert pl.read_csv("predictions.csv")["predicted"].to_numpy() == pytest.approx(expected[-15:], rel=0.3)


def test_a_land_cover_map(follow, save_raster, root, capsys):
    rng = np.random.default_rng(0)
    classes = np.array(["crop", "forest", "grass", "water"])
    spectra = np.array([[70, 90, 80, 150], [30, 50, 30, 190], [65, 90, 70, 160], [50, 40, 20, 10]])
    patches = rng.permutation(np.arange(64) % 4).reshape(8, 8)
    truth = np.kron(patches, np.ones((6, 6), int))
    image = spectra[truth] + np.kron(rng.normal(0, 2, (8, 8, 4)), np.ones((6, 6, 1)))
    image += rng.normal(0, 5, image.shape)
    save_raster("image.tif", np.moveaxis(image * 10 + 500, 2, 0).astype("uint16"))
    row, column = np.indices((8, 8)).reshape(2, -1)
    discs = geopandas.GeoSeries.from_xy(500_300 + 600 * column, 4_999_700 - 600 * row, crs=32633).buffer(170)
    polygons = geopandas.GeoDataFrame({"cover": classes[patches.ravel()]}, geometry=discs)
    polygons.to_crs(4326).to_file("training.gpkg")
    undrawn = np.flatnonzero(np.hypot(*(np.indices(truth.shape) % 6 - 2.5)) > 1.7)
    row, column = np.divmod(rng.choice(undrawn, 200, replace=False), 48)
    points = geopandas.GeoSeries.from_xy(500_050 + 100 * column, 4_999_950 - 100 * row, crs=32633)
    geopandas.GeoDataFrame({"cover": classes[truth[row, column]]}, geometry=points).to_file("reference.gpkg")
    follow("how-to-map-land-cover.md")
    areas = pl.read_csv("areas.csv")
    assert (areas["low"] < truth.size / 400).all() and (areas["high"] > truth.size / 400).all()
    assert "768 cells of 64 shapes" in (said := capsys.readouterr().out) and "Producer's" in said
    with rasterio.open("cover.tif") as raster:
        assert np.mean(raster.read(1) == truth) > 0.88  # the best possible is about 0.95
    (code,) = re.findall(
        r"^```python\n(.*?)^```", (root / "docs/how-to-map-land-cover.md").read_text("utf-8"), re.M | re.S
    )
    exec(code, {})
    cells = pl.read_csv("cells.csv", schema_overrides={"split": pl.String}).filter(split="test")
    assert set(cells["polygon"].value_counts()["count"]) == {12}
    for line in pl.read_csv("error-matrix.csv").iter_rows(named=True):
        mapped = cells.filter(predicted=line["predicted"])["observed"].to_list()
        assert [line[name] for name in classes] == [mapped.count(name) for name in classes]


def test_a_soil_map(follow, save_raster, root):
    rng = np.random.default_rng(0)
    row, column = np.indices((60, 60))
    rain = rng.normal(900, 100, row.shape)
    carbon = rain / 20 + 6 * np.sin(row / 7) * np.cos(column / 9) + rng.normal(size=row.shape)
    save_raster("layers/rain.tif", rain)
    cells = rng.choice(carbon.size, 150, replace=False)
    places = geopandas.GeoSeries.from_xy(
        500_050 + 100 * (cells % 60), 4_999_950 - 100 * (cells // 60), crs=32633
    )
    lon, lat = places.to_crs(4326).get_coordinates().to_numpy().T
    pl.DataFrame({"longitude": lon, "latitude": lat, "carbon": carbon.flat[cells]}).write_csv("cores.csv")
    halves = [shapely.box(x, 4_994_000, x + 3000, 5_000_000) for x in (500_000, 503_000)]
    geopandas.GeoDataFrame({"name": ["West", "East"]}, geometry=halves, crs=32633).to_file("districts.gpkg")
    follow("how-to-map-soil.md")
    for line, half in zip(pl.read_csv("districts.csv").to_dicts(), np.hsplit(carbon, 2), strict=True):
        assert line["total_low"] < half.sum() < line["total_high"]  # a cell is a hectare
        assert line["high"] - line["low"] < 2 * half.std() / 75**0.5  # half that of the cores alone
    page = (root / "docs/how-to-map-soil.md").read_text("utf-8")
    exec(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)[0], {})
