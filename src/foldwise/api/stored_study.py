"""A study's folder, used without the table or the script that made it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from foldwise.api.areas import Areas
from foldwise.api.final import Final
from foldwise.api.new_score import NewScore
from foldwise.api.reported import Reported
from foldwise.api.row_predictions import RowPredictions
from foldwise.core.errors import InputError
from foldwise.results.areas import AreaUnit
from foldwise.store.analysed import Analysed
from foldwise.store.folder import REPORT, StudyFolder
from foldwise.store.record import StudyRecord
from foldwise.tables.options import ReadOptions
from foldwise.workflow.opening import AllRowsError, Rows, default_rows, final_model, record_test
from foldwise.workflow.rejoining import with_all_columns
from foldwise.workflow.reporting import updating

if TYPE_CHECKING:  # a report is made without scikit-learn
    from foldwise.maps.layers import RasterSource
    from foldwise.prediction.fitted_model import FittedModel


class StoredStudy(Reported):
    """What `open_study` returns. Reporting fits nothing; `test` and `fit` refit from the recipe."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        folder = StudyFolder(path)
        folder.manifest()
        record = StudyRecord(folder)
        if record.selection is None:
            raise InputError("This study has no selection yet; run `foldwise select` first.")
        super().__init__(record)
        self.report_path: Path = folder.path / REPORT
        self._reported: Analysed = record.selection
        self._latest = record.untested or record.selection

    @property
    def _analysed(self) -> Analysed:
        return self._reported

    def fit(self, rows: Rows = "training") -> "FittedModel":
        """The study's model, refitted from its recipe.

        Args:
            rows: "training" gives the model that is tested. "all" also learns from the test rows, and is
                refused until the test has been opened.
        """
        return final_model(self._study_record, self._reported, rows)

    @property
    def default_rows(self) -> Rows:
        """The rows that its model learns from by default: as many as the seal allows."""
        return default_rows(self._study_record, self._reported)

    def fit_to_predict(self, rows: Rows | None) -> tuple["FittedModel", str]:
        """The model, by default from as many rows as the seal allows, and a sentence on which they were."""
        remark = ""
        if rows is not None:
            model = self.fit(rows)
        elif self.default_rows == "training":
            model = self.fit()
            if not self._study_record.is_sealed:
                remark = " --rows all adds the test table, which then can't check its predictions."
        else:
            try:
                model = self.fit("all")
                remark = " --rows training gives the model of the training rows alone."
            except AllRowsError as error:
                model = self.fit()
                remark = f" It can't learn from all rows: {error.__cause__}"
        return model, f"It learned from {model.learned_from}.{remark}"

    def score(
        self,
        table: object,
        *,
        rows: Rows | None = None,
        target: str | None = None,
        rasters: "RasterSource | None" = None,
        options: ReadOptions | None = None,
    ) -> NewScore:
        """Score the model on new labelled rows, such as the next season's. The study is left as it was.

        Args:
            table: A path or a frame with the target and the model's predictors. None of its rows may be
                the study's own.
            rows: Those that the model learns from. By default they are those of `foldwise predict`.
            target: The target's name in this table, if it differs.
            rasters: To read the predictors from, at each row's coordinates.
            options: How to read the file, where it differs from the study's table.
        """
        from foldwise.workflow.new_rows import score_new_table

        model = self.fit_to_predict(rows)[0]
        scores = score_new_table(
            self._study_record, self._reported, model, table, target=target, rasters=rasters, options=options
        )
        return NewScore(self.to_dict(), scores, model.learned_from)

    def areas(
        self,
        map: str | os.PathLike[str],
        *,
        zones: object = None,
        zone_name: str | None = None,
        change: str | os.PathLike[str] | None = None,
        reference: object = None,
        rasters: "RasterSource | None" = None,
        per: AreaUnit = "km2",
        level: float = 0.95,
        n_jobs: int | None = -1,
    ) -> Areas:
        """A number's mean and total, or each class's area, corrected by held-out errors and with an interval.

        Args:
            map: A GeoTIFF that this study's model wrote, with the band `predicted`.
            zones: Polygons, as a file or a GeoDataFrame, each of which gets its own figures.
            zone_name: The field that names the zones. Polygons of one name are one zone.
            change: A later map of the same model, for the area kept, lost and gained.
            reference: Labelled points that were drawn at random, from the whole map or class by class.
            rasters: Those that the map was made from, to read the reference points' predictors.
            per: The area that a number is an amount per, for its total: "km2", "ha" or "m2".
            level: Of the intervals.
            n_jobs: Cores to use; -1 for all.
        """
        from foldwise.workflow.areas import AreasRequest, measure_areas

        request = AreasRequest(
            map=map,
            zones=zones,
            zone_name=zone_name,
            change=change,
            reference=reference,
            rasters=rasters,
            per=per,
            level=level,
            n_jobs=n_jobs,
        )
        return Areas(measure_areas(self._study_record, self._reported, request))

    def predictions(self, table: object = None, *, test: bool = True) -> RowPredictions:
        """The held-out predictions by row and then, once the model has been tested, those of the test rows.

        Args:
            table: The table that the study was made from, to add all of its columns.
            test: False leaves out the test rows.
        """
        analysed = self._reported
        cells = analysed.training_cells() if table is None else with_all_columns(analysed, table, test=False)
        held_out = RowPredictions.held_out(analysed, cells)
        if not test or not self._study_record.recorded_test(analysed):
            return held_out
        if table is None or analysed.has_test_table:
            cells = analysed.test_cells()
        else:
            cells = with_all_columns(analysed, table, test=True)
        return held_out.followed_by(RowPredictions.tested(analysed, cells))

    def test(self, *, reopen: bool = False) -> Final:
        """Score the latest stored selection on the sealed rows, as `Study.test` does.

        Args:
            reopen: Test it although another selection has been tested. Every output then says how often the
                test set was opened.
        """
        record, latest = self._study_record, self._latest
        if record.recorded_test(latest):
            # It needs no writing, so the folder may be read-only. But a crash may have left an old report.
            with suppress(InputError), updating(record):
                pass
            return Final(record, latest)
        with updating(record):
            if latest not in (record.untested, record.selection):
                raise InputError("The study has had a new selection since it was opened; open it again.")
            record_test(record, latest, reopen=reopen)
        self._reported = latest
        return Final(record, latest)


def open_study(path: str | os.PathLike[str]) -> StoredStudy:
    """Open a study's folder to report, test or predict. It runs none of its author's code.

    Use it to come back to a study without its table or script, or to use one that a colleague sent.

    Args:
        path: The folder.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> _ = fw.Study(kelp, path="kelp.study").evaluate(["logistic"]).select()
        >>> print(fw.open_study("kelp.study").fit().predict([[-0.5, 11.0]]))
        ['healthy']
    """
    return StoredStudy(path)
