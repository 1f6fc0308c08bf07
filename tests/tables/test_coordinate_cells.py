"""Coordinates give the same degrees however a field sheet writes them, or get a question."""

import numpy as np
import polars as pl
import pytest

from foldwise.core.errors import InputError
from foldwise.tables import ReadOptions, Schema, read_table
from foldwise.workflow.dataset import Dataset

SECONDS = np.random.default_rng(0).integers(0, [100, 50] * np.array(3600), (30, 2)) // 36 * 36
EVERYWHERE = SECONDS / 3600 * np.random.default_rng(1).choice([-1, 1], (30, 2))
SOUTH_WEST = -SECONDS / 3600
UNSIGNED = "{d}°{m}'{s}\""


def spelled(degrees, form, letters):
    d, rest = divmod(round(abs(degrees) * 3600), 3600)
    h = letters[int(degrees < 0)]
    word = {"N": "north", "S": "South", "E": "East", "W": "west"}[h]
    parts = {"d": d, "m": rest // 60, "s": rest % 60, "dm": rest / 60, "dd": abs(degrees)}
    text = form.format(h=h, word=word, sign="-" if degrees < 0 else "", **parts)
    return text.replace(".", ",").rstrip(";") if form.endswith(";") else text


def sheet(places, form, names=("longitude", "latitude"), **more):
    columns = {
        name: [spelled(degrees, form, letters) for degrees in values]
        for name, values, letters in zip(names, places.T, ("EW", "NS"), strict=True)
    }
    return pl.DataFrame(columns | more | {"depth": np.arange(30) % 7, "y": np.arange(30) + 0.5})


def coords(table, **options):
    return Dataset(table, "y", adopt_coords=True, **options).data.coords


def schema_of(table, **options):
    schema = Dataset(table, "y", adopt_coords=True, **options).training(None).schema
    return Schema.from_dict(schema.to_dict()).for_model(["depth"], roles=["coords"])


@pytest.mark.parametrize(
    "form",
    [
        "{d}°{m:02}'{s:02}\"{h}",
        "{d}º {m}′ {s}.0″ {h}",
        "{d}°{m}’{s}’’ {h}",
        "{d}˚{m}´{s}.0”{h};",
        "{h}{d} {dm:.1f}",
        "{h} {d:03}°{dm:.2f}';",
        "{dd:.2f} {h}",
        "{dd:.2f}{h}",
        "{dd:.3f}°{h};",
        "{dd:.2f} {word}",
        "{d}d{m}m{s}s{h}",
        "{d} deg {m}' {s}\" {h}",
        "{d}-{m:02}-{s:02}{h}",
        "{d}.{m:02}.{s:02} {h}",
        "{sign}{d}:{m:02}:{s:02}",
        "{sign}{d}°{dm:.1f}'",
    ],
)
def test_every_notation_gives_the_degrees(save, form):
    table = sheet(EVERYWHERE, form)
    np.testing.assert_allclose(coords(save(table.write_csv())), EVERYWHERE)
    renamed = table.rename({"longitude": "a", "latitude": "b"})
    data = Dataset(renamed, "y", coords=["a", "b"], crs="lonlat", features=["a", "b"]).data
    np.testing.assert_allclose([data.coords, data.X], [EVERYWHERE] * 2)
    np.testing.assert_allclose(schema_of(sheet(SOUTH_WEST, "-{dd}")).read(table).coords, EVERYWHERE)


def test_a_known_place():
    table = read_table(pl.DataFrame({"x": ["65°36'14\"W", "-0°30'", "NA"], "y": ["4 30 s", "0.5N", "-9999"]}))
    np.testing.assert_allclose(
        table.coordinates(["x", "y"]), [[-65.603889, -4.5], [-0.5, 0.5], [np.nan] * 2], atol=1e-6
    )


@pytest.mark.parametrize(
    "table",
    [
        sheet(SOUTH_WEST, UNSIGNED),
        sheet(SOUTH_WEST, "{dd}", ("lon_w", "lat_s")),
        sheet(SOUTH_WEST, "{dd}", side=["S"] * 30),
        pl.concat([sheet(SOUTH_WEST, "{dd} {h}")[:29], sheet(SOUTH_WEST, "{dd}")[29:]]),
        sheet(SOUTH_WEST, "{dd} {h}").with_columns(pl.col("longitude").str.replace("W", "O")),
    ],
)
def test_a_sign_that_is_not_given_is_asked_for_and_remembered(table):
    with pytest.raises(InputError, match="--hemisphere SW"):
        coords(table)
    np.testing.assert_allclose(coords(table, hemisphere="SW"), SOUTH_WEST)
    schema = schema_of(table, hemisphere="SW")
    np.testing.assert_allclose(schema.read(table[29:]).coords, SOUTH_WEST[29:])
    signed = sheet(EVERYWHERE, "{sign}{dd}", table.columns[:2])
    np.testing.assert_allclose(schema.read(signed).coords, EVERYWHERE)


def test_new_rows_without_a_sign_are_asked_about():
    schema, unsigned = schema_of(sheet(SOUTH_WEST, "{dd} {h}")), sheet(SOUTH_WEST, UNSIGNED)
    with pytest.raises(InputError, match="--hemisphere"):
        schema.read(unsigned)
    np.testing.assert_allclose(schema.read(unsigned, ReadOptions(hemisphere="sw")).coords, SOUTH_WEST)


@pytest.mark.parametrize("form", ["{dd}", "-{dd}", UNSIGNED])
def test_a_plain_heading_gives_the_sign(form):
    np.testing.assert_allclose(coords(sheet(SOUTH_WEST, form, ("Long (°W)", "Lat (S)"))), SOUTH_WEST)


@pytest.mark.parametrize("form", ["{dd}", "{sign}{dd}", UNSIGNED])
@pytest.mark.parametrize("names", [("E/W", "N/S"), ("GPSLongitudeRef", "GPSLatitudeRef"), ("hem1", "hem2")])
def test_a_column_of_hemispheres_gives_the_signs(form, names):
    letters = np.where(EVERYWHERE < 0, ["W", "S"], ["E", "N"])
    table = sheet(EVERYWHERE, form, **dict(zip(names, letters.T, strict=True)))
    np.testing.assert_allclose(coords(table), EVERYWHERE)
    np.testing.assert_allclose(schema_of(table).read(table[:1]).coords, EVERYWHERE[:1])


def test_a_northing_keeps_its_sign_in_the_south():
    table = pl.DataFrame({"e": [5e5, 6e5, 7e5], "n": [7e6, 8e6, 9e6], "hemisphere": "S", "y": [0.5, 1, 2]})
    assert coords(table, coords=["e", "n"])[:, 1].tolist() == [7e6, 8e6, 9e6]


@pytest.mark.parametrize("cell", ["65°71'W", "65.5°30'W", "4°30'N", "-65.6 E", "6536.2W", "near the weir"])
def test_a_cell_that_is_no_longitude_is_refused(cell):
    table = sheet(SOUTH_WEST, "{dd} {h}")
    table[3, "longitude"] = cell
    with pytest.raises(InputError, match="in row 4, which is not a longitude"):
        coords(table)


def test_text_never_becomes_category_codes():
    table = sheet(SOUTH_WEST, "grid {d}/{m}")
    for read in (coords, lambda table: read_table(table).coordinates(table.columns[:2])):
        with pytest.raises(InputError, match="which is no coordinate"):
            read(table)


def test_degrees_are_not_parted_from_their_minutes():
    table = sheet(SOUTH_WEST, "{d}", ("lon_deg", "lat_deg"), lat_min=np.arange(30.0))
    with pytest.raises(InputError, match="their minutes"):
        coords(table)


def test_other_columns_keep_their_letters():
    table = pl.DataFrame({"lamp": ["40 W", "60 W"] * 3, "latitude": ["40-45", "45-50"] * 3, "y": range(6)})
    assert Dataset(table, "y").data.levels == {"lamp": ("40 W", "60 W"), "latitude": ("40-45", "45-50")}


@pytest.mark.parametrize("names", [("location-long", "location-lat"), ("GPSLongitude", "GPSLatitude")])
def test_the_names_that_trackers_write_are_adopted(names):
    table = sheet(EVERYWHERE, "{sign}{dd}", names)
    np.testing.assert_allclose(coords(table), EVERYWHERE)
    np.testing.assert_allclose(coords(table.with_columns(lon="depth", lat="depth"))[:, 0], table["depth"])
