"""The words of notes on reading rasters at a table's rows, and on drawing background from them."""

from collections.abc import Callable

from foldwise.core.errors import counted, listing
from foldwise.tables.options import option


def _only_layers_predict(columns: list[str], can_be_named: bool) -> str:
    unless = f", unless {option('features')} names them" if can_be_named else ""
    return f"The layers are the predictors, and the table's own columns ({listing(columns)}) are not{unless}."


def _dropped_on_empty_cells(count: int, has_area: bool) -> str:
    outside = ", or outside the study area" if has_area else ""
    return f"Dropped {counted(count, 'row')} on cells without data in any layer{outside}."


def _background_drawn(count: int, asked: int) -> str:
    fewer = ", as many as can be drawn by area" if count < asked else ""
    return f"Drew {counted(count, 'background cell')} from the rasters{fewer}."


WORDING: dict[str, Callable[..., str]] = {
    "layers-aligned": lambda moved, finest: (
        f"Aligned {listing(moved)} to the grid of {finest!r}, the finest, by the nearest cell."
    ),
    "layers-replace-columns": lambda names: (
        f"The rasters' values replace the table's own in {listing(names)}."
    ),
    "layers-of-whole-numbers": lambda names: (
        f"A few whole numbers fill {listing(names)}; name any layer of categories in {option('categorical')}."
    ),
    "only-layers-predict": _only_layers_predict,
    "coords-in-raster-system": lambda names, system: (
        f"{listing(names)} are taken to be in the rasters' system, {system}; if not, set {option('crs')}."
    ),
    "dropped-outside-rasters": lambda count: f"Dropped {counted(count, 'row')} outside the rasters.",
    "dropped-on-empty-cells": _dropped_on_empty_cells,
    "dropped-on-gaps": lambda count, layers: (
        f"Dropped {counted(count, 'row')} on cells without data in {listing(layers)}."
    ),
    "dropped-in-same-cell": lambda count, left: (
        f"Dropped {counted(count, 'presence')} in the same cell as an earlier one, which leaves {left:,}."
    ),
    "kept-in-same-cell": lambda count: f"Kept {counted(count, 'row')} in the same cell as an earlier one.",
    "polygons-as-cells": lambda polygons, cells, name: (
        f"Each cell that a shape covers is a row: {counted(cells, 'cell')} of {counted(polygons, 'shape')}. "
        f"{name!r} says whose they are, and each shape's cells stay together."
    ),
    "polygons-as-points": lambda count: (
        f"Read {counted(count, 'shape')} at one point each, for lack of a cell's centre inside."
    ),
    "dropped-in-overlaps": lambda count: (
        f"Dropped {counted(count, 'row')} where shapes overlap, so that each cell counts once."
    ),
    "dropped-in-disputes": lambda count, target, rows: (
        f"Dropped {counted(count, 'row')} where shapes overlap and disagree on {target!r}; they are the "
        f"table's rows {listing(rows)}."
    ),
    "dropped-zero-counts": lambda count, name: (
        f"Dropped {counted(count, 'record')} with 0 in {name!r}, which is no presence."
    ),
    "background-drawn": _background_drawn,
    "background-beyond-domain": lambda: (
        "The domain shapes the folds, but only study_area= (--study-area) limits the background."
    ),
}
