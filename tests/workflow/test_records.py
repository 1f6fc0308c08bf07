"""Species records as their owners write them, with background drawn from rasters."""

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.cli import run

DRAW = {"rasters": "present", "draw_background": 200}


@pytest.fixture
def records(landscape):
    return pl.read_csv("records.csv")


def assert_same_rows(table, clean):
    dataset, expected = fw.Dataset(table, **DRAW), fw.Dataset(clean, **DRAW).data
    np.testing.assert_array_equal(dataset.data.X, expected.X)
    np.testing.assert_array_equal(dataset.data.y, expected.y)
    np.testing.assert_allclose(dataset.data.coords, expected.coords, atol=1e-7)
    return dataset


@pytest.mark.parametrize("name", ["individualCount", "organismQuantity", "OBSERVATION COUNT", "abundance"])
@pytest.mark.parametrize("counts", [[0, 2, None], ["0", "X", "12"], [0.0, 0.5, 10.0]])
def test_a_count_of_zero_is_no_presence(records, name, counts):
    table = records.with_columns(pl.Series(name, counts * 40))
    # A zero that comes first in a cell must not stand for the presence there.
    table = pl.concat([table[1:2].with_columns(table[name][:1]), table])
    dataset = assert_same_rows(table, records.filter(np.arange(120) % 3 > 0))
    assert f"Dropped 41 records with 0 in {name!r}, which is no presence." in dataset.notes


def test_nothing_but_zeros_is_refused(records):
    with pytest.raises(fw.InputError, match="none is a presence"):
        fw.Dataset(records.with_columns(individualCount=0), **DRAW)


@pytest.mark.parametrize("statuses", [["PRESENT", None, None], ["present", "Present", ""], [None] * 3])
def test_a_blank_occurrence_status_is_a_presence(records, statuses):
    table = records.with_columns(occurrenceStatus=pl.Series(statuses * 40, dtype=pl.String))
    assert_same_rows(table, records)
    assert fw.Dataset(table, target="occurrenceStatus", **DRAW).data.y.sum() == 120


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("occurrenceStatus", ["PRESENT", "ABSENT", None]),
        ("occurrenceStatus", ["ABSENT", None, None]),
        ("detected", ["heard", "not detected", "seen"]),
        ("present", ["x", None, None]),
    ],
)
def test_what_may_be_an_absence_is_asked_about(records, name, values):
    with pytest.raises(fw.InputError, match="for a table of presences"):
        fw.Dataset(records.with_columns(pl.Series(name, values * 40)), **DRAW)


def sexagesimal(degrees, letter):
    minutes, seconds = divmod(round(abs(degrees) * 3600, 4), 60)
    return f"{minutes // 60:.0f}°{minutes % 60:02.0f}'{seconds:07.4f}\"{letter}"


@pytest.mark.slow
@pytest.mark.parametrize("spell", [sexagesimal, lambda degrees, letter: f"{abs(degrees):.8f} {letter}"])
def test_coordinates_in_words_are_the_same_places_in_every_command(save_raster, tmp_path, monkeypatch, spell):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    heat = rng.normal(size=(180, 360))
    save_raster("heat.tif", heat, cell=1, west=-180, north=90, crs=4326)
    row, column = np.divmod(rng.choice(400, 40, replace=False), 20)
    lon, lat = -79.6 + column, -10.3 - row
    words = {"longitude": [spell(x, "W") for x in lon], "latitude": [spell(y, "S") for y in lat]}
    pl.DataFrame(words).write_csv("tapirs.csv")
    given = "tapirs.csv --rasters heat.tif --draw-background 200"
    assert run(f"split {given} -o split.csv".split()) == 0
    written = pl.read_csv("split.csv").filter(presence=1)
    np.testing.assert_allclose(written["longitude", "latitude"], np.column_stack([lon, lat]), atol=1e-7)
    assert run(f"select {given} --model maxent --study s --no-learning-curve".split()) == 0
    assert run(["predict", "s", "tapirs.csv", "--rasters", "heat.tif", "-o", "out.csv"]) == 0
    for table in (written, pl.read_csv("out.csv")):
        np.testing.assert_allclose(table["heat"], heat[100 + row, 100 + column])


def test_more_background_keeps_to_the_sets_of_a_fold_column(records):
    records = records.with_columns(part=(pl.col("longitude").rank() - 1) // 24).with_row_index("tag")
    for count in (200, 400):
        dataset = fw.Dataset(records, id="tag", rasters="present", draw_background=count)
        study = fw.Study(dataset, cv="column:part", path="study")
        if count == 200:
            first = study.rows
    assert study.rows["train"] > first["train"] + 120


def test_text_that_is_no_coordinate_is_refused(records):
    with pytest.raises(fw.InputError, match="'longitude' has 'upstream' in row 1"):
        fw.Dataset(records.with_columns(longitude=pl.Series(["upstream", "ford"] * 60)), **DRAW)


@pytest.mark.slow
@pytest.mark.parametrize("test_size", [0, 0.2])
def test_drawn_background_takes_its_nearest_presences_fold(records, test_size):
    records.with_columns(part=(pl.col("longitude").rank() - 1) // 24 + 1).write_csv("records.csv")
    given = f"records.csv --rasters present --draw-background 200 --cv column:part --test-size {test_size}"
    assert run(f"split {given} -o split.csv".split()) == 0
    written = pl.read_csv("split.csv")
    presences, background = written.filter(presence=1), written.filter(presence=0)
    here, there = (
        rows["longitude", "latitude"].to_numpy() * [np.cos(np.radians(45.1)), 1]
        for rows in (background, presences)
    )
    nearest = presences[np.linalg.norm(here[:, None] - there, axis=2).argmin(axis=1)]
    assert background["set", "fold"].rows() == nearest["set", "fold"].rows()
    assert run(f"select {given} --model maxent --study s --no-learning-curve".split()) == 0
    assert fw.open_study("s").to_dict()["estimate"]["value"] > 0.7


@pytest.mark.parametrize("name", ["species", "scientificName", "COMMON NAME", "spid"])
def test_several_species_are_mapped_as_one_only_on_request(records, name):
    table = records.with_columns(pl.Series(name, ["Abies alba", "Picea abies", None] * 40))
    with pytest.raises(fw.InputError, match=f"2 species in '{name}'.*Abies alba.*--drop"):
        fw.Dataset(table, **DRAW)
    assert fw.Dataset(table, drop=[name], **DRAW).data.y.sum() == 120
    assert fw.Dataset(table, drop=[name], features=["rain"], **DRAW).data.y.sum() == 120
    assert fw.Dataset(table, groups=name, **DRAW).data.y.sum() == 80


def test_other_names_of_one_species_are_not_several(records):
    names = ["Abies alba Mill.", "Abies alba", "Abies alba subsp. apennina"]
    assert_same_rows(records.with_columns(scientificName=pl.Series(names * 40)), records)
    synonyms = records.with_columns(scientificName=pl.Series(["Abies alba", "Abies pectinata"] * 60))
    assert_same_rows(synonyms.with_columns(species=pl.lit("Abies alba")), records)
    with pytest.raises(fw.InputError, match="2 species"):
        fw.Dataset(synonyms.with_columns(species=pl.lit(None, pl.String)), **DRAW)
