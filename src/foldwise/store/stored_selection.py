"""A selection as a manifest's entry and its files: enough to report, test and predict without its table."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from foldwise.core.data import Data
from foldwise.core.errors import InputError, counted
from foldwise.core.framing import Framing
from foldwise.core.predictions import Predictions
from foldwise.metrics import Metric, get_metric
from foldwise.metrics.own import OwnMetric
from foldwise.prediction.all_rows import FurtherRows
from foldwise.results.evidence import Evidence
from foldwise.results.result import UntestedResult
from foldwise.store.folder import StudyFolder
from foldwise.store.format_1 import same_scores
from foldwise.store.held_out_rows import get_predictions, get_source, put_predictions, put_source
from foldwise.store.key import TestKey, agree
from foldwise.store.rows import get_columns, get_data, put_columns, put_data
from foldwise.tables import ReadOptions, Schema, read_table
from foldwise.tables.source_rows import SourceRows

if TYPE_CHECKING:  # a report is made without scikit-learn
    from foldwise.prediction.calibration_rows import Calibration
    from foldwise.prediction.fitted_model import FittedModel


class AnySelection(Protocol):
    """What a live selection and a stored one both give."""

    @property
    def result(self) -> UntestedResult: ...
    @property
    def evidence(self) -> Evidence: ...
    @property
    def key(self) -> TestKey: ...
    @property
    def scoring(self) -> str: ...
    @property
    def metric(self) -> Metric: ...
    @property
    def tuned_for(self) -> Metric | None: ...
    @property
    def test_rows(self) -> Data | None: ...
    @property
    def further_rows(self) -> FurtherRows | None: ...
    @property
    def id_column(self) -> str | None: ...
    @property
    def has_test_table(self) -> bool: ...
    def held_out(self) -> tuple[Data, Predictions]: ...
    def source_rows(self, *, test: bool = False, to_store: bool = False) -> SourceRows: ...
    def fit(self) -> "FittedModel": ...


@dataclass(frozen=True)
class StoredSelection:
    folder: StudyFolder
    entry: dict[str, Any]

    @classmethod
    def put(cls, folder: StudyFolder, selection: AnySelection, sources: list[str]) -> "StoredSelection":
        model, test_rows, further = selection.fit(), selection.test_rows, selection.further_rows
        entry = {
            **selection.key.to_dict(),
            "scoring": selection.scoring,
            "own_metric": isinstance(selection.metric, OwnMetric),
            "sources": sources,
            "recipe": model.fitted.candidate.to_recipe(),
            "threshold": model.threshold,
            "seed": model.seed,
            "schema": model.schema.to_dict(),
            "frame": model.training.framing.to_dict(),
            "area": model.area and asdict(model.area),
            "calibration": model.calibration and _put_calibration(folder, model.calibration),
            "result": folder.put_json("result", selection.result),
            "evidence": folder.put_json("evidence", selection.evidence),
            "train": put_data(folder, "train", model.training),
            "test": None if test_rows is None else put_data(folder, "test", test_rows),
            "further": further and {**vars(further), "data": put_data(folder, "further", further.data)},
            "by_row": {
                "predictions": put_predictions(folder, selection.held_out()[1]),
                "train": put_source(folder, selection.source_rows(to_store=True)),
                "test": test_rows and put_source(folder, selection.source_rows(test=True, to_store=True)),
                "id": selection.id_column,
                "cells": {
                    "train": _cells(selection.source_rows(), selection.id_column),
                    "test": test_rows and _cells(selection.source_rows(test=True), selection.id_column),
                },
                "test_table": selection.has_test_table,
            },
        }
        return cls(folder, entry)

    @property
    def key(self) -> TestKey:
        return TestKey.from_dict(self.entry)

    @property
    def scoring(self) -> str:
        return str(self.entry["scoring"])

    @property
    def is_format_1(self) -> bool:
        return self.entry["schema"] is None

    @property
    def sources(self) -> list[str]:
        """The names of the files that its rows came from."""
        return list(self.entry["sources"] or filter(None, [self.result["source"]]))

    @cached_property
    def result(self) -> UntestedResult:
        return cast(UntestedResult, self.folder.get_json(self.entry["result"]))

    @cached_property
    def evidence(self) -> Evidence:
        return cast(Evidence, self.folder.get_json(self.entry["evidence"]))

    @cached_property
    def test_rows(self) -> Data | None:
        return get_data(self.folder, self.entry["test"]) if self.entry["test"] else None

    @property
    def further_rows(self) -> FurtherRows | None:
        if entry := self.entry.get("further"):
            data = get_data(self.folder, entry["data"])
            return FurtherRows(**{**entry, "data": data, "groups": tuple(entry["groups"])})
        if (test := self.test_rows) is None:
            return None
        # Format 1 kept the test rows alone, in the training rows' categories.
        lost = [f"the {counted(count, 'row')} left out"] if (count := self.result["rows"]["left_out"]) else []
        if any((test.X[:, test.features.index(name)] >= len(own)).any() for name, own in test.levels.items()):
            lost.append("categories that only test rows have")
        caveat = f"which an earlier foldwise stored{' without ' * bool(lost)}{' or '.join(lost)}"
        return FurtherRows(data=test, caveat=caveat)

    @property
    def id_column(self) -> str | None:
        return cast(str | None, self._by_row["id"])

    @property
    def has_test_table(self) -> bool:
        return bool(self._by_row["test_table"])

    def held_out(self) -> tuple[Data, Predictions]:
        return self._training, get_predictions(self.folder, self._by_row["predictions"])

    def source_rows(self, *, test: bool = False, to_store: bool = False) -> SourceRows:
        return get_source(self.folder, self._by_row["test" if test else "train"])

    def source_rows_in(self, source: object, *, test: bool) -> SourceRows:
        """With every column of the table that it was made from, provided that these rows are as they were."""
        if self.result.get("rasters"):
            raise InputError(
                "This study read its predictors from rasters, so its table can't be checked against it; "
                "leave the table out, and join its columns by `row`, which counts its rows from 0."
            )
        kept, stored = self.source_rows(test=test), self._by_row["cells"]["test" if test else "train"]
        rows, schema = self.test_rows if test else self._training, Schema.from_dict(self.entry["schema"])
        table = read_table(source, schema.options)
        assert rows is not None
        if kept.positions.max() < len(table):
            labels = [name for name, each in kept.columns.items() if not each.dtype.is_numeric()]
            target = table.column_name(schema.target)
            found = SourceRows.of(
                table, kept.positions, [each for each in table.names if each != target], labels
            )
            # A role's column may have been made from others, as groups of several columns are.
            columns = dict(found.columns) | {
                name: each for name, each in kept.columns.items() if name not in found.columns
            }
            known = SourceRows(
                kept.positions, {name: columns[name] for name in stored["columns"] if name in columns}
            )
            with suppress(InputError):
                read = schema.code(
                    schema.adapt(table, same_file=True).take(kept.positions), {"target": target}
                )
                same = np.array_equal(read.y, rows.y) and np.array_equal(read.X, rows.X, equal_nan=True)
                if same and _cells(known, self.id_column) == stored:
                    return SourceRows(kept.positions, columns)
        raise InputError(
            "That table's rows are not those that the study was made from, in the same order; give the table "
            "as it was, run `foldwise select` on it again, or leave it out."
        )

    @property
    def _by_row(self) -> dict[str, Any]:
        if "by_row" not in self.entry:
            raise InputError(
                "An earlier foldwise made this study, and kept no predictions by row; run the same "
                "`foldwise select` again, with --replace if it has been tested."
            )
        return dict(self.entry["by_row"])

    @property
    def metric(self) -> Metric:
        if self.entry["own_metric"]:
            raise InputError(
                f"This selection was made by your own metric {self.result['metric']!r}, and a study never "
                "stores code; test it in Python, with study.test(selection)."
            )
        return get_metric(self.result["metric"], self._training)

    @property
    def tuned_for(self) -> Metric | None:
        """The metric that the threshold was tuned for, unless it is the user's own code."""
        if name := self.result["selected"]["tuned_for"]:
            with suppress(InputError):
                return get_metric(name, self._training)
        return None

    def fit(self) -> "FittedModel":
        return self._model

    @cached_property
    def _model(self) -> "FittedModel":
        """Refit from the recipe, and check that this gives the model that was validated."""
        from foldwise.models import candidate_from_recipe
        from foldwise.prediction.fitted_model import Area, FittedModel

        entry, training = self.entry, self._training
        candidate = candidate_from_recipe(entry["recipe"], training)
        if self.is_format_1:  # it kept only the coding
            schema = Schema.of(training, predictors=entry["predictors"])
            schema = replace(schema, options=ReadOptions(first_year=1970))  # as its training rows were read
            schema = schema.for_model(candidate.features, effort=candidate.effort)
        else:
            schema = Schema.from_dict(entry["schema"])
        model = FittedModel(
            fitted=candidate.fit(training, entry["seed"]),
            schema=schema,
            threshold=entry["threshold"],
            training=training,
            area=entry["area"] and Area(**entry["area"]),
            calibration=_get_calibration(self.folder, entry.get("calibration")),
            seed=entry["seed"],
        )
        if not self._is_as_chosen(model):
            versions = self.result["versions"]
            libraries = [name for name in ("scikit-learn", "lightgbm", "xgboost") if name in versions]
            verb = "doesn't" if entry["predictions"] else "may not"
            raise InputError(
                f"Refitting {candidate.name} {verb} give the predictions that it gave when it was chosen, "
                f"under {' and '.join(f'{name} {versions[name]}' for name in libraries)}; install the same, "
                "use the Python script that made it, or run the selection again."
            )
        return model

    def _is_as_chosen(self, model: "FittedModel") -> bool:
        """Format 1 kept no predictions, so under another scikit-learn a recorded test has to tell.

        Without one, only the built-in models are known to be the same, and only on checked releases.
        """
        from foldwise.models.estimators import release
        from foldwise.prediction.scoring import score_test

        if self.entry["predictions"]:
            return agree(self.entry["predictions"], model.sample_predictions)
        if release.series(self.result["versions"]["scikit-learn"]) == release.installed():
            return True
        openings = [each for each in self.folder.manifest()["openings"] if each["key"] == self.entry["key"]]
        recorded = [test["result"]["metrics"] for each in openings for test in each["tests"].values()]
        if not recorded or (rows := self.test_rows) is None:
            return model.fitted.candidate.source.built_in and release.is_checked()
        scores = score_test(model, rows, get_metric("error" if rows.classes else "mse", rows))[0]["metrics"]
        return any(same_scores(each, scores) for each in recorded)

    @cached_property
    def _training(self) -> Data:
        return replace(
            get_data(self.folder, self.entry["train"]), framing=Framing.from_dict(self.entry["frame"])
        )


def _cells(rows: SourceRows, id: str | None) -> dict[str, Any]:
    """Enough to know the rows again, without keeping their columns."""
    return {"columns": sorted(rows.columns), "digest": rows.digest(whole=[id] if id else [])}


def _put_calibration(folder: StudyFolder, calibration: "Calibration") -> dict[str, Any]:
    columns = asdict(calibration)
    facts = {name: columns.pop(name) for name in ("count", "noun")}
    return {"file": put_columns(folder, "calibration", columns), **facts}


def _get_calibration(folder: StudyFolder, entry: dict[str, Any] | None) -> "Calibration | None":
    from foldwise.prediction.calibration_rows import Calibration

    if entry is None:
        return None
    return Calibration(**get_columns(folder, entry["file"]), count=entry["count"], noun=entry["noun"])
