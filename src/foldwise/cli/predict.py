"""`foldwise predict`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from foldwise.cli.options import Output, Reading, Values
from foldwise.core.errors import InputError

if TYPE_CHECKING:
    from foldwise.prediction.fitted_model import FittedModel
    from foldwise.prediction.raster_map import RasterMap
    from foldwise.tables import Table


def predict(
    study: Path,
    new_data: Path,
    /,
    *,
    output: Output,
    rows: Literal["training", "all"] | None = None,
    level: float | None = None,
    observed: Path | None = None,
    rasters: Values = (),
    bands: str | None = None,
    at: Values = (),
    study_area: Path | None = None,
    jobs: Annotated[int, Parameter(allow_leading_hyphen=True)] = -1,
    reading: Reading = Reading(),
) -> None:
    """Add the chosen model's predictions to a new table, or make a map from rasters.

    Parameters
    ----------
    study
        The study's folder.
    new_data
        A table with the model's predictors, under the same names; or a raster, or a folder of them.
    output
        The file to write: CSV, or TSV or Parquet if its name says so. For rasters, a .tif.
    rows
        The rows that the model learns from. By default the training rows, and once the test is opened all
        but a separate test table.
    level
        For a numeric target: the share of new values that should lie between the columns low and high.
        By default 0.9.
    observed
        For a forecast: a table with newer observations, to forecast from the last of them.
    rasters
        More rasters for a map; or those to read a table's predictors from. May be repeated.
    bands
        For a map: only these bands, as A,B, which is quicker.
    at
        For a map: one value for every cell, as in hours=1 or year=2030. May be repeated.
    study_area
        For a map: a polygon file. The cells beyond it get no prediction.
    jobs
        For a map: how many cores to use. By default all of them.
    """
    from foldwise.api.stored_study import open_study
    from foldwise.cli.inputs import read_options
    from foldwise.cli.options import names_in
    from foldwise.cli.output import check_writable, say, untested_note
    from foldwise.cli.progress import progress_display
    from foldwise.maps import geotiff
    from foldwise.maps.layers import find_layers, names_a_raster
    from foldwise.prediction.fitted_model import PREDICTION_LEVEL
    from foldwise.report.new_rows import doubts_about_estimate
    from foldwise.report.notes import sentences
    from foldwise.report.text import no_prediction_intervals, seal_warning
    from foldwise.workflow.reading import read_unlabelled

    stored, options = open_study(study), read_options(reading)
    as_map = new_data.expanduser().is_dir() or names_a_raster(new_data)
    if as_map != (output.suffix.lower() in geotiff.SUFFIXES) or (not as_map and (bands or at or study_area)):
        raise InputError(
            f"{str(new_data)!r} holds rasters, which make a map; end the output's name in .tif."
            if as_map
            else f"A map, with its --bands, --at and --study-area, is made from rasters, and "
            f"{str(new_data)!r} is no raster or folder; check the path, or write a table such as "
            "predictions.csv."
        )
    check_writable(output, stored.status, observed, allowing=geotiff.SUFFIXES)
    result, (model, learned) = stored.to_dict(), stored.fit_to_predict(rows)
    if observed is not None:
        model = model.with_observations(observed, options)
    asked, level = level is not None, PREDICTION_LEVEL if level is None else level
    reason = model.why_no_interval(level)
    if asked and model.classes:
        raise InputError(
            f"--level is for a numeric target, and {result['target']!r} holds classes; leave it out, and "
            "read each class's probability."
        )
    if as_map:
        with progress_display() as progress:
            made = model.predict_raster(
                [new_data, *rasters],
                output,
                bands=names_in(bands),
                level=level,
                at=dict(map(_name_and_value, at)),
                study_area=study_area,
                options=options,
                n_jobs=jobs,
                progress=progress,
            )
        written = _Written.of_map(made, is_clipped=study_area is not None)
    else:
        table = read_unlabelled(new_data, model.schema, find_layers(rasters) if rasters else (), options)
        written = _write_table(model, table, level, output)
        say(*sentences(table.layout_notes))
    names = written.names
    doubts = doubts_about_estimate(result)
    promises = "the estimate and intervals don't" if "low" in names else "the estimate doesn't"
    say(
        f"Wrote {written.count:,} {written.what} to {output}, with {', '.join(names.values())} from "
        f"{result['selected']['name']}.",
        learned,
        *doubts,
        f"For {result['estimate']['purpose']}, {100 * level:g}% of values should lie "
        f"between {names['low']} and {names['high']}."
        if {"low", "high"} <= names.keys() and not doubts
        else None,
        "Suitability ranks places from 0 to 1; it is not the probability of a presence."
        if "suitability" in names
        else None,
        no_prediction_intervals(reason) if reason and not model.classes else None,
        f"{written.outside:,} of the {written.what} are unlike the training rows ({names['outside_area']}), "
        f"so {promises} hold for them."
        if written.outside
        else None,
        *written.remarks,
        seal_warning(result),
        untested_note(stored.status),
    )


@dataclass(frozen=True)
class _Written:
    count: int
    what: str
    names: dict[str, str]  # that the model's columns got
    outside: int | None  # of the area of applicability
    remarks: list[str]

    @classmethod
    def of_map(cls, made: "RasterMap", *, is_clipped: bool) -> "_Written":
        remarks = list(made.notes)
        if made.no_data:
            beyond = "lie beyond the study area or " if is_clipped else ""
            remarks.insert(0, f"{made.no_data:,} cells {beyond}lack a value in some layer, and have none.")
        names = {name: name for name in made.bands}
        return cls(made.cells, "cells", names, made.outside, remarks)


def _write_table(model: "FittedModel", table: "Table", level: float, output: Path) -> _Written:
    from foldwise.report.notes import sentences
    from foldwise.tables import write_table

    new = model.read(table)
    columns = model.columns_for(new, level)
    names, blank, remarks = write_table(table, columns, output), int(model.blank_rows(new).sum()), []
    if "low" in columns:
        beyond = (columns["predicted"] < columns["low"]) | (columns["predicted"] > columns["high"])
        if count := int(beyond.sum()):
            remarks.append(
                f"{count:,} predictions are beyond what the target can be; their intervals keep within it."
            )
    if "predicted" in columns:
        remarks += sentences(model.notes_on_predictions(columns["predicted"]))
    if far := model.area_check.far_forecasts(new):
        remarks.append(
            f"{far:,} of them are further ahead than half the length of the training record; the estimate "
            "and intervals are for nearer forecasts."
        )
    if lacking := int(model.lacks_inputs(new).sum()):
        remarks.append(
            f"{lacking:,} of them lack all of its predictors or their effort, and so have no prediction."
        )
    if undefined := blank - lacking:
        remarks.append(f"{undefined:,} of them have no prediction, since a term of the formula has no value.")
    outside = int(columns["outside_area"].sum()) - blank
    notes = model.notes_on_rows(new, level)
    return _Written(len(table), "rows", names, outside, [*remarks, *sentences(notes)])


def _name_and_value(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name or not value:
        raise InputError(f"Can't read --at {text!r}; write NAME=VALUE, as in hours=1.")
    return name.strip(), value.strip()
