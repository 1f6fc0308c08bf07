"""Draws the manual's pictures, with foldwise's own folds and intervals on made-up data.

python docs/pictures/draw.py [FOLDER]  # needs the extra `mixed`
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import geopandas
import numpy as np
import polars as pl
import rasterio
import shapely
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy import stats
from scipy.ndimage import gaussian_filter

import foldwise as fw
from foldwise.report.plots.canvas import FAINT, GREY, INK, TEST, TRAINING, VALIDATION

UNUSED, KNOWN, TRAINS, VALIDATES = range(4)
PART_COLOURS = ListedColormap([FAINT, "#8ec4e3", TRAINING, VALIDATION])
PART_NAMES = {"trains": TRAINS, "validates": VALIDATES, "left out": UNUSED}
MISSED = "#b4372f"


def panels(rows, columns, size, **sharing):
    figure = Figure(figsize=size, layout="constrained")
    all_axes = figure.subplots(rows, columns, squeeze=False, **sharing).ravel()
    for axes in all_axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, all_axes


def parts(folds):
    """What each row does in each split, as (splits, rows)."""
    table = np.full((folds.n_splits, folds.n_rows), UNUSED)
    for split, (train, validation) in enumerate(folds):
        table[split, train] = TRAINS
        table[split, validation] = VALIDATES
    return table


def name_parts(figure, names=PART_NAMES):
    patches = [Patch(color=PART_COLOURS(part), label=name) for name, part in names.items()]
    figure.legend(handles=patches, loc="outside lower center", ncols=3, frameon=False)


def stripes(axes, table, title):
    axes.pcolormesh(table, cmap=PART_COLOURS, vmin=UNUSED, vmax=VALIDATES, edgecolor="white", linewidth=1)
    axes.invert_yaxis()
    axes.set_yticks(np.arange(len(table)) + 0.5, [f"split {split + 1}" for split in range(len(table))])
    axes.set_title(title, loc="left", size=11)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def made_up(n_rows, **roles):
    rng = np.random.default_rng(0)
    return fw.Dataset.from_arrays(rng.normal(size=(n_rows, 2)), rng.normal(size=n_rows), **roles)


def folds():
    site = np.repeat(np.arange(8), 4)
    questions = {
        "New rows: any row may be held out": made_up(32),
        "New sites (--groups): a site is held out whole": made_up(32, groups=site),
        "The same sites (--same-groups): every site trains": made_up(32, groups=site, same_groups=True),
    }
    figure, all_axes = panels(3, 1, (7, 4.6), sharex=True)
    for axes, (title, data) in zip(all_axes, questions.items(), strict=True):
        stripes(axes, parts(fw.KFold(4, seed=0).folds(data)), title)
        axes.vlines(np.arange(4, 32, 4), 0, 4, color=INK, linewidth=1.2)
        axes.set_xticks(np.arange(2, 32, 4), [f"site {letter}" for letter in "ABCDEFGH"])
    name_parts(figure, {"trains": TRAINS, "validates": VALIDATES})
    return figure


def time_folds():
    years = np.arange(2001, 2025)
    splitters = {
        "Forward(3): predict later years": fw.Forward(3),
        "Forward(3, gap=2, window=6): outcomes come late, and old years mislead": fw.Forward(
            3, gap=2, window=6
        ),
        "TimeBlocks(4, gap=1): fill gaps in the record": fw.TimeBlocks(4, gap=1),
    }
    figure, all_axes = panels(3, 1, (7, 4.2), sharex=True, height_ratios=[3, 3, 4])
    for axes, (title, splitter) in zip(all_axes, splitters.items(), strict=True):
        stripes(axes, parts(splitter.folds(made_up(24, time=years))), title)
        axes.set_xticks(np.arange(4, 24, 5) + 0.5, years[4::5])
    name_parts(figure)
    return figure


def rolling_origins():
    rng = np.random.default_rng(0)
    years = np.arange(1991, 2025)
    series = pl.DataFrame({"year": years, "value": rng.normal(size=len(years)).cumsum()})
    held_out = fw.evaluate(fw.Dataset(series, "value", time="year", horizon=3), "persistence", cv=3).held_out
    ahead, lines = held_out.data.ahead, []
    for train, validation in held_out.folds:
        for origin in np.unique(ahead.origin[validation]):
            line = np.full(len(years), UNUSED)
            line[: origin + 1] = KNOWN
            line[: ahead.index[train].max() + 1] = TRAINS
            line[ahead.index[validation[ahead.origin[validation] == origin]]] = VALIDATES
            lines.append(line)
    figure, (axes,) = panels(1, 1, (7, 4.2))
    stripes(axes, np.array(lines), "A horizon of 3 years, validated in 3 periods")
    axes.set(yticks=[], ylabel="One line for each origin")
    axes.set_xticks(np.arange(4, len(years), 5) + 0.5, years[4::5])
    name_parts(
        figure, {"the model is fitted to": TRAINS, "also known at the origin": KNOWN, "forecast": VALIDATES}
    )
    return figure


def spatial_folds():
    rng = np.random.default_rng(1)
    coords = np.repeat(rng.uniform(5, 95, (20, 2)), 15, axis=0) + rng.normal(0, 2, (300, 2))
    domain = rng.uniform(0, 100, (2_000, 2))
    data = made_up(300, coords=coords, crs="planar")
    splitters = {
        "Random: too easy": fw.KFold(5, seed=0),
        "kNNDM: like the map": fw.KNNDM(5, domain=domain, seed=0),
        "Buffered blocks: harder": fw.SpatialBlocks(4, size=50, buffer=15, seed=0),
    }
    figure, all_axes = panels(2, 3, (8, 5.2), sharey="row", height_ratios=[5, 3])
    for (title, splitter), on_map, curves in zip(splitters.items(), all_axes[:3], all_axes[3:], strict=True):
        made = splitter.folds(data)
        on_map.scatter(*coords.T, c=parts(made)[0], cmap=PART_COLOURS, vmin=UNUSED, vmax=VALIDATES, s=9)
        on_map.set(title=title, aspect="equal", xticks=[], yticks=[], xlim=(0, 100), ylim=(0, 100))
        on_map.spines[:].set(visible=True, color=GREY)
        distances = fw.diagnostics.distances(data, made, domain=domain)
        curves.ecdf(distances.domain, color=INK, linestyle="--", label="the map's cells")
        curves.ecdf(distances.folds, color=VALIDATION, linewidth=2, label="held-out rows")
        curves.set(xlim=(0, 50), xlabel="km to the nearest training row")
    all_axes[3].set_ylabel("Share within")
    all_axes[3].legend(frameon=False, loc="lower right", fontsize=9)
    name_parts(figure)
    return figure


def estimates(studies=25):
    def sample(n_rows, rng):
        X = rng.normal(size=(n_rows, 4))
        return X, (X[:, 0] / 2 + rng.normal(size=n_rows) > 0).astype(int)

    figure, (naive, corrected) = panels(1, 2, (7.5, 3.6), sharex=True, sharey=True)
    for study in range(studies):
        rng = np.random.default_rng(study)
        evaluation = fw.evaluate(fw.Dataset.from_arrays(*sample(100, rng)), "knn:k=1..50", seed=study)
        selection, scores = evaluation.select("error"), evaluation.scores("error")
        X, y = sample(5_000, rng)
        truth = np.mean(selection.fit().predict(X) != y)
        margin = 1.96 * scores.sd[selection.choice.winner] / np.sqrt(10)
        best, estimate = selection.score, selection.estimate
        for axes, figures in (
            (naive, (best - margin, best, best + margin)),
            (corrected, (estimate.low, estimate.value, estimate.high)),
        ):
            low, value, high = np.subtract(figures, truth)
            colour = GREY if low <= 0 <= high else MISSED
            axes.hlines(study, low, high, color=colour)
            axes.plot(value, study, "o", color=colour, markersize=4)
    for axes, title in ((naive, "Best score ± 1.96 standard errors"), (corrected, "The estimate")):
        axes.axvline(0, color=INK, linewidth=1)
        axes.set(title=title, xlabel="Error rate, minus the true one", yticks=[])
    naive.set_ylabel(f"{studies} simulated studies")
    return figure


def prediction_intervals():
    rng = np.random.default_rng(0)
    depth = rng.uniform(1, 20, 800)
    biomass = 2 * depth + rng.normal(size=800) * depth / 2
    data = fw.Dataset.from_arrays(depth[:400, None], biomass[:400])
    model = fw.evaluate(data, "linear").select().fit()
    along, new_depth, new_biomass = np.linspace(1, 20, 100), depth[400:], biomass[400:]
    low, high = model.predict_interval(new_depth[:, None]).T
    is_held = (low <= new_biomass) & (new_biomass <= high)
    figure, (axes,) = panels(1, 1, (6, 3.4))
    axes.fill_between(along, *model.predict_interval(along[:, None]).T, color=FAINT, label="90% interval")
    axes.plot(along, model.predict(along[:, None]), color=INK, label="prediction")
    for rows, colour, name in ((is_held, TEST, "inside"), (~is_held, MISSED, "outside")):
        axes.scatter(
            new_depth[rows], new_biomass[rows], s=7, color=colour, label=f"{rows.sum()} new rows {name}"
        )
    axes.set(xlabel="Depth", ylabel="Biomass")
    axes.legend(frameon=False)
    return figure


def area_of_applicability():
    rng = np.random.default_rng(0)
    warmth = rng.normal(size=200)
    X = np.column_stack([12 + 3 * warmth, 900 - 150 * warmth + rng.normal(0, 70, 200)])
    area = fw.diagnostics.applicability(X)
    temperature, rain = np.meshgrid(np.linspace(2, 22, 200), np.linspace(350, 1450, 200))
    index = area.index(np.column_stack([temperature.ravel(), rain.ravel()])).reshape(rain.shape)
    figure, (axes,) = panels(1, 1, (6, 3.4))
    axes.contourf(temperature, rain, index, [0, area.threshold], colors=FAINT)
    axes.scatter(*X.T, s=7, color=TRAINING)
    axes.plot(16, 1150, "X", color=MISSED, markersize=9)
    axes.annotate("within both ranges,\nbut outside the area", (16.5, 1120))
    axes.set(xlabel="Temperature (°C)", ylabel="Rain (mm)")
    return figure


def smooth_field(rng, side, scale):
    field = gaussian_filter(rng.normal(size=(side, side)), scale)
    return field / field.std()


def kriging(side=60):
    rng = np.random.default_rng(3)
    field = 10 + 2 * smooth_field(rng, side, 5) + 0.6 * smooth_field(rng, side, 1.5)
    row, column = np.indices(field.shape)
    cells = pl.DataFrame({"x": column.ravel(), "y": row.ravel(), "value": field.ravel()})
    is_gap = smooth_field(rng, side, 3) > 0.5
    known, gaps = cells.filter(~is_gap.ravel()), cells.filter(is_gap.ravel())
    data = fw.Dataset(known, "value", coords=("x", "y"), crs="planar")
    model = fw.evaluate(data, "localkriging", cv=fw.KNNDM(3, domain=gaps["x", "y"].to_numpy())).select().fit()
    filled, width = field.copy(), np.full(field.shape, np.nan)
    filled[is_gap], width[is_gap] = model.predict(gaps), np.ptp(model.predict_interval(gaps), axis=1)
    maps = {"Known cells": np.where(is_gap, np.nan, field), "With the gaps kriged": filled}
    figure, all_axes = panels(1, 3, (8, 2.7))
    for axes, (title, values) in zip(all_axes, maps.items(), strict=False):
        axes.imshow(values, vmin=field.min(), vmax=field.max())
        axes.set_title(title, size=11)
    figure.colorbar(all_axes[2].imshow(width, cmap="Oranges", vmin=0), shrink=0.9)
    all_axes[2].set_title("The 90% interval's width", size=11)
    for axes in all_axes:
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=GREY)
    return figure


def areas(side=80, cell=100):
    rng = np.random.default_rng(1)
    rain = smooth_field(rng, side, 4)
    carbon = 50 + 8 * rain + np.linspace(-6, 6, side) + rng.normal(0, 3, rain.shape)
    row, column = rng.integers(side, size=(2, 200))
    cores = pl.DataFrame(
        {"x": (column + 0.5) * cell, "y": (-row - 0.5) * cell, "carbon": carbon[row, column]}
    )
    names, edges = ["A", "B", "C", "D"], np.linspace(0, side * cell, 5)
    strips = shapely.box(edges[:-1], -side * cell, edges[1:], 0)
    crs = "EPSG:6933"
    profile = {"height": side, "width": side, "count": 1, "dtype": "float32", "crs": crs}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with rasterio.open(
            "rain.tif", "w", transform=rasterio.Affine.scale(cell, -cell), **profile
        ) as raster:
            raster.write(rain, 1)
        data = fw.Dataset(cores, "carbon", coords=("x", "y"), rasters="rain.tif")
        selection = fw.Study(data, path="study", test_size=0).select("linear", learning_curve=False)
        selection.fit().predict_raster("rain.tif", "map.tif", bands="predicted")
        districts = geopandas.GeoDataFrame({"name": names}, geometry=strips, crs=crs)
        table = fw.open_study("study").areas("map.tif", zones=districts).to_polars()
        with rasterio.open("map.tif") as raster:
            mapped = raster.read(1)
    figure, (on_map, means) = panels(1, 2, (7.5, 3.4), width_ratios=[2, 3])
    on_map.imshow(mapped, extent=(0, side * cell, -side * cell, 0))
    on_map.scatter(cores["x"], cores["y"], s=4, color="white")
    on_map.vlines(edges[1:-1], -side * cell, 0, color=INK, linewidth=1.2)
    on_map.set_xticks((edges[:-1] + edges[1:]) / 2, names)
    on_map.set_yticks([])
    on_map.set_title("The map, its cores and districts", size=11)
    at = np.arange(len(names))
    truth = [strip.mean() for strip in np.hsplit(carbon, len(names))]
    means.hlines(truth, at - 0.3, at + 0.3, color=INK, label="true")
    means.plot(at - 0.12, table["mapped"], "X", color=MISSED, label="as mapped")
    margins = [table["estimate"] - table["low"], table["high"] - table["estimate"]]
    means.errorbar(at + 0.12, table["estimate"], margins, fmt="o", color=TRAINING, label="estimate")
    means.set_xticks(at, names)
    means.set_ylabel("Mean carbon (t/ha)")
    means.legend(frameon=False)
    return figure


def formula_fit(table, model, **roles):
    data = fw.Dataset(table, target="y", task="regression", **roles)
    return fw.evaluate(data, model, cv=3).select(learning_curve=False)


def count_models():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": rng.normal(size=400), "y": rng.poisson(4 * rng.gamma(1, 1, 400))})
    effects, counts = formula_fit(table, "negbin ~ 1").effects.to_dict(), np.arange(21)
    mean, size = np.exp(effects["terms"][0]["estimate"]), effects["size"]
    figure, (axes,) = panels(1, 1, (6, 2.8))
    axes.hist(table["y"], np.arange(22) - 0.5, color=FAINT, rwidth=0.85, label="400 visits")
    axes.plot(counts, 400 * stats.poisson.pmf(counts, mean), "s-", color=MISSED, ms=3, label="poisson")
    shares = stats.nbinom.pmf(counts, size, size / (size + mean))
    axes.plot(counts, 400 * shares, "o-", color=INK, ms=3, label="negbin")
    axes.set(xlabel="Count", ylabel="Visits", xticks=counts[::5])
    axes.legend(frameon=False)
    return figure


def random_effects():
    rng, visits = np.random.default_rng(3), np.repeat([1, 2, 4, 8, 24], 4)
    site = np.repeat(np.arange(len(visits)), visits)
    y = 10 + rng.normal(size=len(visits))[site] + rng.normal(0, 1.5, len(site))
    table = pl.DataFrame({"site": site, "x": rng.normal(size=len(site)), "y": y})
    model = formula_fit(table, "linear ~ 1 + (1|site)").fit()
    sites, own = np.arange(len(visits)), np.bincount(site, y) / visits
    *known, new = model.predict(pl.DataFrame({"site": [*sites, len(sites)]}))
    figure, (axes,) = panels(1, 1, (6, 2.8))
    axes.axhline(new, color=GREY, linestyle="--", label="a new site")
    axes.vlines(sites, own, known, color=GREY)
    axes.plot(sites, own, "o", color=GREY, markerfacecolor="white", label="the site's own mean")
    axes.plot(sites, known, "o", color=VALIDATION, label="its prediction")
    axes.set(xlabel="Visits to the site", ylabel="Mass")
    axes.set_xticks(sites, visits)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def effect_intervals(studies=10):
    site = np.repeat(np.arange(20), 10)
    figure, all_axes = panels(1, 2, (7.5, 2.8), sharex=True, sharey=True)
    for study in range(studies):
        rng = np.random.default_rng(study)
        forest, level = rng.normal(size=(2, 20))[:, site]
        table = pl.DataFrame({"site": site, "forest": forest, "y": level + rng.normal(size=len(site))})
        for axes, groups in zip(all_axes, (None, "site"), strict=True):
            rows = table if groups else table.drop("site")
            effect = formula_fit(rows, "linear ~ forest", groups=groups).effects.to_records()[1]
            colour = GREY if effect["low"] <= 0 <= effect["high"] else MISSED
            axes.hlines(study, effect["low"], effect["high"], color=colour)
            axes.plot(effect["estimate"], study, "o", color=colour, markersize=4)
    for axes, title in zip(all_axes, ("Visits taken as independent", "With --groups site"), strict=True):
        axes.axvline(0, color=INK, linewidth=1)
        axes.set(title=title, xlabel="Effect of forest, which has none", yticks=[])
    all_axes[0].set_ylabel(f"{studies} simulated studies")
    return figure


def forward_selection():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 100))
    data = fw.Dataset.from_arrays(X, X[:, :3] @ [1, 0.8, 0.6] + rng.normal(size=120))
    return fw.evaluate(data, "ridge:alpha=1,select=forward").select(learning_curve=False).plot("forward")


PICTURES = (
    folds,
    time_folds,
    rolling_origins,
    spatial_folds,
    estimates,
    prediction_intervals,
    area_of_applicability,
    kriging,
    areas,
    count_models,
    random_effects,
    effect_intervals,
    forward_selection,
)


def draw_all(folder):
    for picture in PICTURES:
        path = Path(folder, f"{picture.__name__.replace('_', '-')}.png")
        picture().savefig(path, dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    draw_all(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent)
