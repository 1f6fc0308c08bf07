"""A file's layers have the names, gaps, categories and place that a GIS gives them."""

import shlex

import numpy as np
import polars as pl
import pyogrio
import pytest
import rasterio
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import CRS, Transformer
from rasterio.enums import Resampling
from scipy.io import netcdf_file

import foldwise as fw
from foldwise.cli import run
from foldwise.maps.band_reader import FillValues
from foldwise.maps.layers import find_layers
from foldwise.maps.rasters import Rasters

PERCENT = (np.arange(400).reshape(20, 20) * 37 % 101).astype("uint8")
ROW, COLUMN = np.indices((20, 20)).reshape(2, -1)
PLOTS = pl.DataFrame({"x": 500_050.0 + 100 * COLUMN, "y": 4_999_950.0 - 100 * ROW, "z": np.sin(ROW + COLUMN)})
NAMES = {11: "water", 21: "urban", 41: "oak", 42: "pine"}
COVER = np.array(list(NAMES), dtype="uint8")[PERCENT % 4]
BIOMASS = np.array([0.5, 30.2, 10.7, 20.1])[PERCENT % 4]


def values(source, **options):
    rasters = Rasters(find_layers(source), FillValues.of(fw.ReadOptions(**options)))
    return next(rasters.read([(slice(0, rasters.grid.height), slice(0, rasters.grid.width))]))


def names(source):
    return [layer.name for layer in find_layers(source)]


def linear(dataset):
    return fw.evaluate(dataset, "linear", cv=fw.KFold(2), n_jobs=1).select().fit()


def first_band(made):
    with rasterio.open(made.path) as raster:
        return raster.read(1)


def test_each_band_of_an_aligned_stack_keeps_its_gaps(save_raster):
    stack = save_raster("a.tif", np.array([np.where(PERCENT < 30, 255, PERCENT), PERCENT]), nodata=255)
    read = values([stack, save_raster("b.tif", np.ones((40, 40)), cell=50)])[:2, ::2, ::2]
    assert_array_equal(read, [np.where(PERCENT < 30, np.nan, PERCENT), PERCENT])


@pytest.mark.parametrize("titles", [(None,) * 4, ("forest", "grass", "crop", "urban")])
def test_a_fourth_byte_band_is_a_layer(save_raster, titles):
    stack = np.array([PERCENT, PERCENT.T, PERCENT[::-1], PERCENT * (COLUMN.reshape(20, 20) > 9)])
    path = save_raster("a.tif", stack, edit=lambda raster: setattr(raster, "descriptions", titles))
    assert_array_equal(values(path), stack)


@pytest.mark.parametrize(("dtype", "count"), [("uint8", 3), ("uint8", 1), ("float32", 1), ("int16", 3)])
def test_transparent_cells_are_gaps(save_raster, dtype, count):
    stack = np.array([PERCENT] * count + [255 * (PERCENT > 50)], dtype=dtype)
    path = save_raster("a.tif", stack, alpha="YES", photometric="RGB" if count == 3 else "MINISBLACK")
    assert_array_equal(values(path), [np.where(PERCENT > 50, PERCENT, np.nan)] * count)


def test_a_fill_that_was_widened_is_still_a_gap(save_raster):
    widened = np.where(PERCENT < 9, 1e20, PERCENT).astype("float32").astype("float64")
    assert_array_equal(np.isnan(values(save_raster("a.tif", widened, nodata=1e20))[0]), PERCENT < 9)


def test_a_types_extreme_can_be_real(save_raster):
    path = save_raster("a.tif", np.full((2, 2), 65535, dtype="uint16"), nodata=0)
    assert np.isnan(values(path)).all() and (values(path, literal=[65535]) == 65535).all()
    packed = np.array([[32767, -9999, -32767]], dtype="int16")
    path = save_raster("b.tif", packed, nodata=-32767, edit=lambda raster: setattr(raster, "scales", [0.5]))
    assert_array_equal(values(path).ravel(), [16383.5, -4999.5, np.nan])


@pytest.mark.slow
def test_undeclared_255_among_percentages_is_a_question(save_raster, tmp_path):
    path = save_raster("gaps/trees.tif", np.where(ROW.reshape(20, 20) < 4, 255, PERCENT))
    with pytest.raises(fw.InputError, match=r"'trees' runs from 0 to 100.*--missing 255.*--literal 255"):
        fw.Dataset(PLOTS, target="z", rasters=path)
    assert len(fw.Dataset(PLOTS, target="z", rasters=path, missing=[255]).data) == 320
    assert fw.Dataset(PLOTS, target="z", rasters=path, literal=[255]).data.X.max() == 255
    model = linear(fw.Dataset(PLOTS, target="z", rasters=save_raster("trees.tif", PERCENT)))
    with pytest.raises(fw.InputError, match="undeclared no-data"):
        model.predict_raster(path, tmp_path / "map.tif")
    bright = save_raster("red.tif", np.minimum(3 * PERCENT.astype(int), 255).astype("uint8"))
    assert len(fw.Dataset(PLOTS, target="z", rasters=bright).data) == 400


@pytest.mark.parametrize("step", [1, 20])
def test_a_colour_ramp_leaves_a_number(save_raster, step):
    ramp = {value: (0, 255 - 2 * (value // step * step), 0, 255) for value in range(101)}
    path = save_raster("trees.tif", PERCENT, edit=lambda raster: raster.write_colormap(1, ramp))
    data = fw.Dataset(PLOTS, target="z", rasters=path).data
    assert not data.levels and (data.X[:, 0] == PERCENT.ravel()).all()


def name_the_cover(path, how, named=NAMES):
    if how == "list":
        listed = "".join(f"<Category>{named.get(value, '')}</Category>" for value in range(max(named) + 1))
        inner = f"<CategoryNames>{listed}</CategoryNames>"
    elif how == "table":
        fields = [("count", 0, 1), ("value", 0, 5), ("cover", 2, 2)]
        inner = "".join(
            f'<FieldDefn index="{at}"><Name>{name}</Name><Type>{kind}</Type>'
            f"<Usage>{usage}</Usage></FieldDefn>"
            for at, (name, kind, usage) in enumerate(fields)
        )
        for at, (value, name) in enumerate(named.items()):
            inner += f'<Row index="{at}"><F>100</F><F>{value}</F><F>{name}</F></Row>'
        inner = f'<GDALRasterAttributeTable tableType="thematic">{inner}</GDALRasterAttributeTable>'
    elif how == "flags":
        with rasterio.open(path, "r+") as raster:
            raster.update_tags(1, flag_values="{11,21,41,42}", flag_meanings=" ".join(named.values()))
        return path
    else:
        columns = [np.array(list(named)), np.array(list(named.values()), dtype=object)]
        pyogrio.raw.write(f"{path}.vat.dbf", None, columns, ["Value", "Cover"], driver="ESRI Shapefile")
        return path
    path.with_name(f"{path.name}.aux.xml").write_text(
        f'<PAMDataset><PAMRasterBand band="1">{inner}</PAMRasterBand></PAMDataset>'
    )
    return path


@pytest.mark.parametrize("how", ["list", "table", "flags", "arcgis"])
def test_named_classes_are_categories_with_their_names(save_raster, how):
    data = fw.Dataset(PLOTS, target="z", rasters=name_the_cover(save_raster("cover.tif", COVER), how)).data
    read = [data.levels["cover"][int(code)] for code in data.X[:, 0]]
    assert read == [NAMES[value] for value in COVER.ravel()]


@pytest.mark.slow
@pytest.mark.parametrize("trained_on", ["the raster", "names", "codes"])
def test_a_named_layer_meets_the_models_categories(save_raster, tmp_path, trained_on):
    path = name_the_cover(save_raster("cover.tif", COVER), "table")
    plots = PLOTS.with_columns(z=BIOMASS.ravel())
    if trained_on == "the raster":
        dataset = fw.Dataset(plots, target="z", rasters=path)
    else:
        cover = [NAMES[value] if trained_on == "names" else int(value) for value in COVER.ravel()]
        dataset = fw.Dataset(plots.select("z", cover=pl.Series(cover)), target="z", categorical=["cover"])
    model = linear(dataset)
    assert_allclose(first_band(model.predict_raster(path, tmp_path / "map.tif")), BIOMASS, atol=1e-4)
    if trained_on != "codes":
        renumbered = {value + 1: name for value, name in NAMES.items()}
        other = name_the_cover(save_raster("later/cover.tif", COVER + 1), "list", renumbered)
        assert_allclose(first_band(model.predict_raster(other, tmp_path / "map.tif")), BIOMASS, atol=1e-4)
        with pytest.raises(fw.InputError, match="gives none of its values those names"):
            model.predict_raster(save_raster("bare/cover.tif", COVER), tmp_path / "map.tif")


@pytest.mark.slow
@pytest.mark.parametrize("named_in_training", [True, False])
def test_new_points_meet_the_models_categories(save_raster, tmp_path, monkeypatch, named_in_training):
    monkeypatch.chdir(tmp_path)
    path = save_raster("cover.tif", COVER)
    if named_in_training:
        name_the_cover(path, "table")
    PLOTS.with_columns(z=BIOMASS.ravel()).write_csv("a.csv")
    select = "select a.csv --target z --rasters cover.tif --categorical cover --model linear --cv kfold:3"
    assert run(shlex.split(f"{select} --study s --jobs 1")) == 0
    name_the_cover(path, "table")
    assert run(shlex.split("predict s a.csv --rasters cover.tif -o out.csv")) == 0
    assert_allclose(pl.read_csv("out.csv")["predicted"], BIOMASS.ravel(), atol=1e-4)


def test_a_name_in_latin_1(save_raster):
    path = save_raster("a.tif", np.array([PERCENT] * 2), edit=lambda it: it.set_band_description(1, "in XC"))
    path.write_bytes(path.read_bytes().replace(b"in XC", b"in \xb0C"))
    assert fw.Dataset(PLOTS, target="z", rasters=path).data.features == ("in °C", "a_2")


def test_bands_that_nobody_named_dont_collide(save_raster):
    stacks = [save_raster(f"{stem}.img", np.array([PERCENT] * 2), driver="HFA") for stem in ("soil", "heat")]
    assert names(stacks) == ["soil_1", "soil_2", "heat_1", "heat_2"]
    twins = save_raster(
        "a.tif", np.array([PERCENT] * 2), edit=lambda it: setattr(it, "descriptions", ["t"] * 2)
    )
    assert names(twins) == ["a_1", "a_2"]


def test_a_links_sidecars_may_be_at_either_end(save_raster, tmp_path):
    path = save_raster("here/a.bil", PERCENT, driver="EHdr")
    (tmp_path / "b.bil").symlink_to(path)
    assert_array_equal(values(tmp_path / "b.bil")[0], PERCENT)
    path.symlink_to(path.rename(tmp_path / "3f2a"))
    assert_array_equal(values(path)[0], PERCENT)


def test_points_on_every_border_are_inside(save_raster):
    rasters = Rasters(find_layers(save_raster("a.tif", PERCENT, cell=0.1, west=0.3, north=2.7, crs=4326)))
    xy = np.array([[0.3, 2.7], [2.3, 2.7], [0.3, 0.7], [2.3, 0.7], [2.301, 1], [1, 0.699]])
    assert rasters.grid.cells(xy).tolist() == [0, 19, 380, 399, -1, -1]


def test_overviews_are_not_sampled(save_raster):
    patchy = (np.random.default_rng(0).random((400, 400)) < 0.2).astype("int16")
    path = save_raster(
        "a.tif", patchy, nodata=0, edit=lambda it: it.build_overviews([2, 4], Resampling.average)
    )
    (sample,) = Rasters(find_layers(path)).coarse((80, 80))
    assert_array_equal(np.isnan(sample), patchy[2::5, 2::5] == 0)


def test_bands_with_overviews_keep_their_names(save_raster):
    def edit(raster):
        raster.descriptions = ("red", "nir")
        raster.build_overviews([2])

    layers = find_layers(save_raster("image.tif", np.ones((2, 8, 8)), edit=edit))
    assert [layer.name for layer in layers] == ["red", "nir"]


def save_netcdf(path, variables, days=None):
    """On a grid from 0 to 360 with no grid mapping. A variable's value is its longitude plus a shift."""
    axes = {
        "lat": (np.arange(-89.0, 90, 2), "degrees_north"),
        "lon": (np.arange(1.0, 360, 2), "degrees_east"),
    }
    if days:
        axes = {"time": (days, "days since 2000-01-01"), **axes}
    with netcdf_file(path, "w") as file:
        for name, (steps, units) in axes.items():
            file.createDimension(name, len(steps))
            file.createVariable(name, "d", (name,))[:] = steps
            file.variables[name].units = units
        file.createDimension("ends", 2)
        file.createVariable("lat_bounds", "d", ("lat", "ends"))[:] = 0
        later = np.reshape(days, (-1, 1, 1)) if days else 0
        for name, shift in variables.items():
            file.createVariable(name, "f", tuple(axes))[:] = axes["lon"][0] + shift + later
    return path


SITES = pl.DataFrame({"lon": [-4.5, -0.5, 0.5, 6.5], "lat": [45.5] * 4, "z": [1.5, 2.5, 3.1, 4.7]})
CENTRES = np.array([355.0, 359, 1, 7])


def at_sites(rasters):
    table = fw.Dataset(SITES, target="z", rasters=rasters).table
    return {name: table.frame[name].to_list() for name in table.names if name not in SITES.columns}


def test_netcdf_variables_are_layers_in_degrees(save_raster, tmp_path):
    path = save_netcdf(tmp_path / "climate.nc", {"heat": 0, "rain": 1000})
    both = {"heat": CENTRES.tolist(), "rain": (CENTRES + 1000).tolist()}
    assert at_sites(path) == both
    assert at_sites(f"{path}:rain") == {"rain": both["rain"]}
    finer = save_raster("dem.tif", np.ones((20, 40)), cell=0.5, west=-10, north=50, crs=4326)
    assert at_sites([path, finer]) == both | {"dem": [1] * 4}
    assert names(save_netcdf(tmp_path / "one.nc", {"heat": 0}, days=[5])) == ["one"]
    with pytest.raises(fw.InputError, match="did you mean 'rain'"):
        find_layers(f"{path}:rainn")


def test_a_time_axis_is_a_question(tmp_path):
    path = save_netcdf(tmp_path / "climate.nc", {"heat": 0, "rain": 1000}, days=[0, 31, 60])
    for unsettled in (path, tmp_path, f"{path}:time=2000", f"{path}:time=1999-01"):
        with pytest.raises(fw.InputError, match=r"3 steps on its axis 'time'.*time=2000-01-01.*time=all"):
            find_layers(unsettled)
    assert at_sites(f"{path}:heat:time=2000-02") == {"heat": (CENTRES + 31).tolist()}
    assert names(f"{path}:time=all") == [f"{name}_{step}" for name in ("heat", "rain") for step in (1, 2, 3)]
    with pytest.raises(fw.InputError, match="'depth'"):
        find_layers(f"{path}:time=all:depth=5")


def save_variable(path, values, axes, **attributes):
    """`axes` gives each axis's steps and attributes, in the order of storage."""
    with netcdf_file(path, "w") as file:
        for name, (steps, said) in axes.items():
            file.createDimension(name, len(steps))
            file.createVariable(name, "d", (name,))[:] = steps
            file.variables[name]._attributes.update(said)
        file.createVariable("heat", "f", tuple(axes))[:] = values
        file.variables["heat"]._attributes.update(attributes)
    return path


LAT = np.arange(40.5, 50), {"units": "degrees_north"}
LON = np.arange(-4.5, 5), {"units": "degrees_east"}


@pytest.mark.parametrize("columns", [10, 7])
@pytest.mark.parametrize("marks", [(LAT[1], LON[1]), ({"axis": "Y"}, {"axis": "X"})])
def test_a_variable_stored_on_its_side_is_refused(tmp_path, columns, marks):
    axes = {"lat": (LAT[0], marks[0]), "lon": (LON[0][:columns], marks[1])}
    heat = LAT[0][:, None] + np.zeros(columns)
    assert_array_equal(values(save_variable(tmp_path / "upright.nc", heat, axes))[0], heat[::-1])
    with pytest.raises(fw.InputError, match="'lat' as its last axis"):
        find_layers(save_variable(tmp_path / "side.nc", heat.T, dict(reversed(axes.items()))))


def test_a_missing_value_beside_a_fill_value_is_a_gap(tmp_path):
    heat = np.resize([1.5, -888, 2.5, 777], (10, 10))
    codes = {"_FillValue": np.float32(-888), "missing_value": np.float32(777)}
    path = save_variable(tmp_path / "heat.nc", heat, {"lat": LAT, "lon": LON}, **codes)
    assert_array_equal(values(path)[0, ::-1], np.where(np.abs(heat) > 3, np.nan, heat))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("fill", [1e20, np.float32(1e20), np.float32(9.96921e36)])
def test_a_climate_files_fill_is_a_gap_though_no_longer_declared(save_raster, dtype, fill):
    path = save_raster("heat.tif", np.where(PERCENT > 50, np.float64(fill), PERCENT).astype(dtype))
    assert_array_equal(values(path)[0], np.where(PERCENT > 50, np.nan, PERCENT))


def test_longitudes_may_run_to_360_in_a_file_without_a_system(save_raster):
    heat = np.tile(np.arange(1.0, 360, 2), (90, 1))
    path = save_raster("heat.tif", heat, cell=2, west=0, north=90, crs=None)
    assert at_sites(path) == {"heat": CENTRES.tolist()}


@pytest.mark.parametrize("crs", [None, 32633, "32633", "epsg:32633", CRS.from_epsg(32633)])
def test_a_result_spells_its_system_in_one_way(save_raster, crs):
    dataset = fw.Dataset(PLOTS[::9], target="z", rasters=save_raster("trees.tif", PERCENT), crs=crs)
    selection = fw.evaluate(dataset, "linear", cv=fw.KFold(2), n_jobs=1).select()
    assert selection.to_dict()["roles"]["crs"] == "EPSG:32633"


def save_area(path, outline, crs):
    to_crs = Transformer.from_crs(4326, crs, always_xy=True).transform
    moved = shapely.transform(outline, to_crs, interleaved=False)
    pyogrio.raw.write(path, shapely.to_wkb([moved]), [], [], geometry_type="Polygon", crs=f"EPSG:{crs}")
    return path


FIJI = shapely.segmentize(shapely.box(176, -20, 184, -15), 0.5)


@pytest.mark.parametrize("raster_crs", [4326, None])
@pytest.mark.parametrize(
    ("outline", "crs"), [(FIJI, 4326), (FIJI, 3460), (shapely.box(176, -20, -176, -15), 4326)]
)
def test_a_study_area_over_the_antimeridian(save_raster, tmp_path, raster_crs, outline, crs):
    heat = np.random.default_rng(0).random((30, 360))
    path = save_raster("heat.tif", heat, cell=1, west=-180, north=0, crs=raster_crs)
    records = pl.DataFrame({"lon": [177.5, 178.5, -178.5, -177.5], "lat": [-16.5, -17.5, -18.5, -16.5]})
    area = save_area(tmp_path / "area.gpkg", outline, crs)
    dataset = fw.Dataset(records, rasters=path, draw_background=30, study_area=area)
    lon, lat = dataset.table.frame["lon", "lat"].to_numpy()[4:].T
    assert len(lon) == 30 and shapely.contains_xy(FIJI, lon % 360, lat).all() and lon.min() < 0 < lon.max()


def test_a_study_area_round_a_pole(save_raster, tmp_path):
    ring = shapely.Polygon([(lon, -70) for lon in range(-180, 180, 2)] + [(179, -70.01)])
    path = save_raster(
        "ice.tif", np.random.default_rng(0).random((20, 180)), cell=2, west=-180, north=-50, crs=4326
    )
    records = pl.DataFrame({"lon": [10.0, 100, -120], "lat": [-75.0, -85, -60]})
    area = save_area(tmp_path / "area.gpkg", ring, 3031)
    table = fw.Dataset(records, rasters=path, draw_background=200, study_area=area).table
    assert table.usable()[:3].tolist() == [True, True, False] and table.frame["lat"][3:].max() == -71


HERE, THERE = (f"+proj=laea +lat_0=45 +lon_0={lon} +datum=WGS84" for lon in (10, 11))


@pytest.mark.slow
def test_a_study_remembers_a_system_without_a_code(save_raster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = np.meshgrid(np.arange(-195e3, 2e5, 1e4), np.arange(195e3, -2e5, -1e4))
    lon = {crs: Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)[0] for crs in (HERE, THERE)}
    for folder, crs in (("here", HERE), ("there", THERE)):
        save_raster(f"{folder}/east.tif", lon[crs], cell=1e4, west=-2e5, north=2e5, crs=crs)
    middle = np.s_[10:30:2, 10:30:2]
    pl.DataFrame({"x": x[middle].ravel(), "y": y[middle].ravel(), "z": lon[HERE][middle].ravel()}).write_csv(
        "a.csv"
    )
    assert (
        run(
            shlex.split(
                "select a.csv --target z --rasters here --model linear --cv kfold:3 --study s --jobs 1"
            )
        )
        == 0
    )
    assert run(shlex.split("predict s a.csv --rasters there -o out.csv")) == 0
    out = pl.read_csv("out.csv")
    assert (out["predicted"] - out["z"]).abs().max() < 0.07  # half a cell; the other system is 1 degree off


@pytest.mark.parametrize("stated", [HERE, CRS(HERE), CRS(HERE).to_wkt(), rasterio.CRS.from_string(HERE)])
def test_a_system_can_be_stated_in_any_form(stated):
    data = fw.Dataset(PLOTS.with_columns(a=ROW), target="z", coords=("x", "y"), crs=stated).data
    assert CRS(data.crs) == CRS(HERE) and not data.lonlat


def test_shapes_without_a_code_meet_rasters_without_a_system(save_raster):
    geopandas = pytest.importorskip("geopandas")
    points = geopandas.points_from_xy(PLOTS["x"], PLOTS["y"])
    plots = geopandas.GeoDataFrame({"z": PLOTS["z"].to_numpy()}, geometry=points, crs=HERE)
    data = fw.Dataset(plots, target="z", rasters=save_raster("a.tif", PERCENT, crs=None)).data
    assert_array_equal(data.X[:, 0], PERCENT.ravel())
