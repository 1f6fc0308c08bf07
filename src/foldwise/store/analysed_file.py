"""An analysed selection as a manifest's entry and its files."""

from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, cast

from foldwise.core.data import Data
from foldwise.core.errors import InputError, counted
from foldwise.core.forecasts import as_forecasts
from foldwise.core.framing import Framing
from foldwise.core.predictions import Predictions
from foldwise.metrics import Metric, get_metric
from foldwise.prediction.all_rows import FurtherRows
from foldwise.results.evidence import Evidence
from foldwise.results.result import UntestedResult
from foldwise.store.analysed import Analysed, SourceCells
from foldwise.store.folder import StudyFolder
from foldwise.store.format_1 import same_scores
from foldwise.store.held_out_rows import get_predictions, get_source, put_predictions, put_source
from foldwise.store.key import TestKey, agree
from foldwise.store.migration import migrated_result
from foldwise.store.rows import get_columns, get_data, put_columns, put_data
from foldwise.tables import Schema
from foldwise.tables.options import ReadOptions

if TYPE_CHECKING:  # a report is made without scikit-learn
    from foldwise.prediction.calibration_rows import Calibration
    from foldwise.prediction.fitted_model import FittedModel


def put_analysed(folder: StudyFolder, analysed: Analysed) -> dict[str, Any]:
    """Store its files, and return the manifest's entry for it."""
    model = analysed.model()
    test_rows = analysed.test_rows()
    further = analysed.further_rows()
    training_cells = analysed.training_cells()
    test_cells = None if test_rows is None else analysed.test_cells()
    return {
        **analysed.key.to_dict(),
        "scoring": analysed.scoring,
        "own_metric": analysed.has_own_metric,
        "sources": analysed.sources,
        "recipe": model.fitted.candidate.to_recipe(),
        "threshold": model.threshold,
        "seed": model.seed,
        "schema": model.schema.to_dict(),
        "frame": model.training.framing.to_dict(),
        "area": model.area and asdict(model.area),
        "calibration": model.calibration and _put_calibration(folder, model.calibration),
        "result": folder.put_json("result", analysed.result),
        "evidence": folder.put_json("evidence", analysed.evidence()),
        "train": put_data(folder, "train", model.training),
        "test": None if test_rows is None else put_data(folder, "test", test_rows),
        "further": further and _put_further(folder, further),
        "left_out_digest": analysed.left_out_digest,
        "by_row": {
            "predictions": put_predictions(folder, analysed.held_out()[1]),
            "train": put_source(folder, training_cells.stored),
            "test": test_cells and put_source(folder, test_cells.stored),
            "id": training_cells.id_column,
            "cells": {"train": training_cells.digest, "test": test_cells and test_cells.digest},
        },
    }


def get_analysed(folder: StudyFolder, entry: dict[str, Any]) -> Analysed:
    """The selection that a manifest's entry names. Only its result is read at once."""
    files = _Files(folder, entry)
    return Analysed(
        result=files.result,
        key=TestKey.from_dict(entry),
        scoring=entry["scoring"],
        sources=list(entry["sources"] or filter(None, [files.result["source"]])),
        left_out_digest=entry["left_out_digest"],
        has_own_metric=entry["own_metric"],
        has_test_table=files.has_test_table,
        evidence=cache(lambda: cast(Evidence, folder.get_json(entry["evidence"]))),
        schema=files.schema,
        model=cache(files.refit),
        metrics=files.metrics,
        held_out=files.held_out,
        training_cells=partial(files.cells, "train"),
        test_rows=lambda: files.test_rows,
        test_cells=partial(files.cells, "test"),
        further_rows=files.further_rows,
    )


class _Files:
    """Reads the parts of one entry."""

    def __init__(self, folder: StudyFolder, entry: dict[str, Any]) -> None:
        self._folder = folder
        self._entry = entry
        self.result = cast(UntestedResult, migrated_result(folder.get_json(entry["result"])))

    @property
    def has_test_table(self) -> bool:
        rows = self.result["rows"]
        return rows["test"] > 0 and rows["used"] == rows["train"] + rows["left_out"]

    @cached_property
    def training(self) -> Data:
        rows = get_data(self._folder, self._entry["train"])
        rows = replace(rows, framing=Framing.from_dict(self._entry["frame"]))
        return rows if self._entry["schema"] is None else replace(rows, derivations=self.schema().derivations)

    @cached_property
    def test_rows(self) -> Data | None:
        if not self._entry["test"]:
            return None
        return replace(get_data(self._folder, self._entry["test"]), derivations=self.schema().derivations)

    def further_rows(self) -> FurtherRows | None:
        if entry := self._entry["further"]:
            by_row = get_columns(self._folder, entry["rows"]) if entry["rows"] else {}
            return FurtherRows(
                data=get_data(self._folder, entry["data"]),
                groups=tuple(entry["groups"]),
                left_out=entry["left_out"],
                caveat=entry["caveat"],
                is_test=by_row.get("is_test"),
                row_numbers=by_row.get("row_number"),
                is_separate_table=self.has_test_table,
            )
        if (test := self.test_rows) is None:
            return None
        # Format 1 kept the test rows alone, in the training rows' categories.
        lost = []
        if left_out := self.result["rows"]["left_out"]:
            lost.append(f"the {counted(left_out, 'row')} left out")
        if any(
            (test.X[:, test.features.index(name)] >= len(levels)).any()
            for name, levels in test.levels.items()
        ):
            lost.append("categories that only test rows have")
        caveat = "which an earlier foldwise stored"
        if lost:
            caveat += f" without {' or '.join(lost)}"
        return FurtherRows(data=test, caveat=caveat, is_separate_table=self.has_test_table)

    def held_out(self) -> tuple[Data, Predictions]:
        return self.training, get_predictions(self._folder, self._by_row()["predictions"])

    def cells(self, part: str) -> SourceCells:
        by_row = self._by_row()
        rows = get_source(self._folder, by_row[part])
        return SourceCells(shown=rows, stored=rows, digest=by_row["cells"][part], id_column=by_row["id"])

    def _by_row(self) -> dict[str, Any]:
        if self._entry["by_row"] is None:
            raise InputError(
                "An earlier foldwise made this study, and kept no predictions by row; run the same "
                "`foldwise select` again, with --replace if it has been tested."
            )
        return dict(self._entry["by_row"])

    def metrics(self) -> tuple[Metric, Metric | None]:
        if self._entry["own_metric"]:
            raise InputError(
                f"This selection was made by your own metric {self.result['metric']!r}, and a study never "
                "stores code; test it in Python, with study.test(selection)."
            )
        tuned_for = None
        if name := self.result["selected"]["tuned_for"]:
            with suppress(InputError):  # it was the user's own code
                tuned_for = get_metric(name, self.training)
        return get_metric(self.result["metric"], self.training), tuned_for

    def schema(self) -> Schema:
        entry = self._entry
        if entry["schema"] is not None:
            return Schema.from_dict(entry["schema"])
        schema = Schema.of(self.training, predictors=entry["predictors"])  # format 1 kept only the coding
        schema = replace(schema, options=ReadOptions(first_year=1970))  # as its training rows were read
        return schema.for_rows(self.training)

    def refit(self) -> "FittedModel":
        """Refit from the recipe, and check that this gives the model that was validated."""
        from foldwise.models import candidate_from_recipe
        from foldwise.prediction.area import Area
        from foldwise.prediction.forecast_model import fitted_model

        entry, training = self._entry, self.training
        examples = as_forecasts(training)
        candidate = candidate_from_recipe(entry["recipe"], examples)
        model = fitted_model(
            fitted=candidate.fit(examples, entry["seed"]),
            schema=self.schema(),
            threshold=entry["threshold"],
            training=training,
            area=entry["area"] and Area(**entry["area"]),
            calibration=_get_calibration(self._folder, entry["calibration"]),
            seed=entry["seed"],
        )
        if not self._is_as_chosen(model):
            versions = self.result["versions"]
            libraries = [
                name for name in ("scikit-learn", "lightgbm", "xgboost", "gpboost") if name in versions
            ]
            verb = "doesn't" if entry["predictions"] else "may not"
            raise InputError(
                f"Refitting {candidate.name} {verb} give the predictions that it gave when it was chosen, "
                f"under {' and '.join(f'{name} {versions[name]}' for name in libraries)}; install the same, "
                "use the Python script that made it, or run the selection again."
            )
        return model

    def _is_as_chosen(self, model: "FittedModel") -> bool:
        """Whether the refit is the model that was chosen.

        Format 1 kept no predictions, so under another scikit-learn a recorded test has to tell. Without one,
        only the built-in models are known to be the same, and only on checked releases.
        """
        from foldwise.models.estimators import release
        from foldwise.prediction.scoring import score_test

        if self._entry["predictions"]:
            return agree(self._entry["predictions"], model.sample_predictions)
        if release.series(self.result["versions"]["scikit-learn"]) == release.installed():
            return True
        recorded = [
            test["result"]["metrics"]
            for opening in self._folder.manifest()["openings"]
            if opening["key"] == self._entry["key"]
            for test in opening["tests"].values()
        ]
        if not recorded or (rows := self.test_rows) is None:
            return model.fitted.candidate.source.built_in and release.is_checked()
        scores = score_test(model, rows, get_metric("error" if rows.classes else "mse", rows))[0]["metrics"]
        return any(same_scores(metrics, scores) for metrics in recorded)


def _put_further(folder: StudyFolder, further: FurtherRows) -> dict[str, Any]:
    assert further.is_test is not None and further.row_numbers is not None
    return {
        "data": put_data(folder, "further", further.data),
        "rows": put_columns(
            folder, "further", {"is_test": further.is_test, "row_number": further.row_numbers}
        ),
        "groups": further.groups,
        "left_out": further.left_out,
        "caveat": further.caveat,
    }


def _put_calibration(folder: StudyFolder, calibration: "Calibration") -> dict[str, Any]:
    columns = {name: values for name, values in asdict(calibration).items() if values is not None}
    facts = {name: columns.pop(name) for name in ("count", "noun")}
    return {"file": put_columns(folder, "calibration", columns), **facts}


def _get_calibration(folder: StudyFolder, entry: dict[str, Any] | None) -> "Calibration | None":
    from foldwise.prediction.calibration_rows import Calibration

    if entry is None:
        return None
    return Calibration(**get_columns(folder, entry["file"]), count=entry["count"], noun=entry["noun"])
