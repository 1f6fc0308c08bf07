"""A fitted model that forecasts: it reads each row with the past of its series, up to one origin."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError, counted, listing
from foldwise.core.forecasts import as_forecasts, history_of, later_forecasts, series_and_steps
from foldwise.core.notes import Note
from foldwise.core.series.ahead import Ahead
from foldwise.core.series.history import History
from foldwise.core.series.steps import repeated_rows
from foldwise.prediction.fitted_model import PREDICTION_LEVEL, FittedModel
from foldwise.prediction.forecast_intervals import ForecastIntervals
from foldwise.prediction.future_rows import future_rows
from foldwise.tables import ReadOptions


def fitted_model(*, training: Data, **parts: Any) -> FittedModel:
    """The model of these training rows, from the fields of a FittedModel."""
    if training.question.horizon is None:
        return FittedModel(training=training, **parts)
    return ForecastModel(training=training, validated=training, **parts)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ForecastModel(FittedModel):
    """A fitted model with a horizon. Its origin is the last observed step, in training or newer rows."""

    validated: Data  # the training rows of its selection, whose forecasts its calibration refers to
    newer: tuple[Data, ...] = ()  # observations that it starts from, but was not fitted to
    notes_on_newer: tuple[Note, ...] = ()
    # The test, the checks and the refit all need the same states, which last as long as a history has them.
    _last_scored: list[History] = field(default_factory=list, init=False)

    @cached_property
    def history(self) -> History:
        """The training rows and the newer ones, as observations."""
        return history_of(self.training, *self.newer)

    def with_observations(self, rows: object, options: ReadOptions | None = None) -> "ForecastModel":
        newer, schema, notes = self.schema.read_observations(rows, options)
        self._check_one_per_step(newer)
        if len(newer.classes) > len(self.classes):
            raise InputError(
                f"The observations have the class {listing(newer.classes[2:])}, and the model knows only "
                f"{listing(self.classes)}; correct them."
            )
        return replace(
            self, schema=schema, newer=(*self.newer, newer), notes_on_newer=(*self.notes_on_newer, *notes)
        )

    def next_rows(self) -> Data:
        return self._from_origin(future_rows([self.training, *self.newer], self.history))

    def read(self, rows: object, options: ReadOptions | None = None) -> Data:
        return self._from_origin(self.schema.read(rows, options))

    def to_score(self, rows: Data, only: Ints | None = None) -> Data:
        if rows.ahead is not None:
            return rows
        if rows.time is None or (rows.groups is None) != (self.training.groups is None):
            names = [
                self.schema.role_name(role) for role in ("time", "groups") if role in self.schema.role_formats
            ]
            raise InputError(f"Forecasts are scored on rows that have {listing(names)}; add what is missing.")
        self._check_one_per_step(rows)
        self._last_scored[:] = [history_of(self.training, *self.newer, rows), *self._last_scored[:1]]
        forecasts = later_forecasts(rows, self._last_scored[0], self.history.end)
        return (
            forecasts if only is None else forecasts.take(np.flatnonzero(np.isin(forecasts.table_rows, only)))
        )

    def nearest_predictions(self, rows: Data) -> Floats:
        """The forecast nearest to each row's value.

        A slip spoils the forecasts that start from it, so the value at the model's origin counts as one too.
        """
        forecasts, history = self.to_score(rows), self.history
        latest = history.latest(series_and_steps(rows)[0], np.full(len(rows), history.end))
        effort = self.fitted.candidate.effort_in(rows)
        last = np.where(latest < 0, rows.y, history.values[latest] * (1 if effort is None else effort))
        row, predicted = np.arange(len(rows)), last
        if len(forecasts):
            row = np.append(row, forecasts.table_rows)
            predicted = np.append(last, self.predictions_for(forecasts).predicted[0])
        order = np.lexsort((np.abs(predicted - rows.y[row]), row))
        return np.asarray(predicted[order[np.unique(row[order], return_index=True)[1]]])

    def expected_growth(self, rows: Data) -> Floats:
        """How many times larger than in validation each row's series has lately changed, and at least 1."""
        validated, history = self._held_out_forecasts.ahead, history_of(self.training, *self.newer, rows)
        assert validated is not None
        series, index = series_and_steps(rows)
        before = history.latest(series, index - 1)
        recent = np.where(before < 0, 0, history.states.spreads[before, 0])
        return np.asarray(np.maximum(1, recent / np.sqrt(np.mean(np.square(validated.spreads[:, 0])))))

    def columns_for(
        self, data: Data, level: float = PREDICTION_LEVEL, only: Sequence[str] | None = None
    ) -> dict[str, NDArray[Any]]:
        assert data.ahead is not None
        return {"lead": data.ahead.lead, **super().columns_for(data, level, only)}

    def intervals_for(
        self, data: Data, predicted: Floats, level: float, outside: Bools | None = None
    ) -> Floats:
        reasons = self.blank_rows(data), self._in_unseen_season(data), *self._withheld(data, level, outside)
        withheld = np.any(reasons, axis=0)
        return self._intervals.around(np.where(withheld, np.nan, predicted), data, level)

    def notes_on_rows(self, data: Data, level: float = PREDICTION_LEVEL) -> list[Note]:
        """Where these forecasts start from, and what some of them lack."""
        assert data.ahead is not None
        notes = [Note("forecast-origin", origin=self._label(self.history.end))]
        if count := len(np.unique(data.ahead.series[self._after_long_gaps(data)])):
            notes.append(Note("series-stopped", count=count))
        if count := len(np.intersect1d(data.ahead.series, self._wild_series)):
            notes.append(Note("observations-wild", count=count))
        if count := int(self._in_unseen_season(data).sum()):
            notes.append(Note("season-unseen", count=count))
        return [*notes, *self.notes_on_newer, *super().notes_on_rows(data, level)]

    @cached_property
    def _held_out_forecasts(self) -> Data:
        """The validation forecasts that the model's intervals are learned from."""
        assert self.calibration is not None
        return as_forecasts(self.validated).take(self.calibration.rows)

    def held_out_values(self) -> Floats:
        return self._held_out_forecasts.y

    def _from_origin(self, rows: Data) -> Data:
        """The rows as forecasts from the model's origin. Any that can't be forecast are refused."""
        history, question, time = self.history, self.training.question, self.schema.role_name("time")
        assert rows.time is not None and question.horizon is not None
        if blank := int(np.count_nonzero(~np.isfinite(rows.time))):
            raise InputError(
                f"{time!r} is missing in {counted(blank, 'row')}; say when each forecast is for."
            )
        series, index = series_and_steps(rows)
        lead, label = index - history.end, self._label
        if len(lead) and (lead.min() < 1 or lead.max() > question.horizon):
            origin, first, last = (label(history.end + steps) for steps in (0, 1, question.horizon))
            span = f"from {origin}, for {first if first == last else f'{first} to {last}'}"
            if lead.max() > question.horizon:
                furthest = int(lead.max())
                raise InputError(
                    f"{label(index.max())} is {question.steps_in_words(furthest, furthest)} ahead, which is "
                    f"beyond the horizon of {question.horizon:,}: the model forecasts {span}. Give it newer "
                    "observations (--observed, or with_observations), open the test if it is sealed, or "
                    "select again with a longer horizon."
                )
            raise InputError(
                f"{label(index.min())} is not in the future: the model forecasts {span}. Leave out the "
                "earlier rows; `foldwise held-out` lists the past forecasts."
            )
        ahead = Ahead(history=history, series=series, index=index, lead=lead, row=np.arange(len(rows)))
        if unknown := int(np.count_nonzero(ahead.latest < 0)):
            raise InputError(
                f"In {counted(unknown, 'row')}, {self.schema.role_name('groups')!r} is blank or names a "
                "series without a past to forecast from; correct it, or give that series' observations "
                "(--observed, or with_observations)."
            )
        return replace(rows, ahead=ahead)

    def _check_one_per_step(self, rows: Data) -> None:
        series, index = series_and_steps(rows)
        if len(repeats := repeated_rows(index, series)):
            step = f"{self.history.step.name} of {self._label(index[repeats[0, 0]])}"
            raise InputError(
                f"A series has more than one row for the {step}; make them one row, as in the study's table."
            )

    def _label(self, index: int) -> str:
        """A step's time as text, marked as UTC if the table's times had a zone."""
        label = self.history.step.label(index)
        return f"{label} UTC" if self.schema.role_formats["time"].zoned else label

    def _after_long_gaps(self, data: Data) -> Bools:
        """The forecasts that look much further past their series' last value than validation did."""
        assert data.ahead is not None and self.examples.ahead is not None
        validated = np.quantile(self.examples.ahead.distance, 0.99)
        return np.asarray(data.ahead.distance > max(validated, 2 * (data.question.horizon or 0)))

    def _in_unseen_season(self, data: Data) -> Bools:
        assert data.ahead is not None
        return self.history.lacks_season(data.ahead.index)

    def _outside(self, data: Data, index: Floats | None = None) -> Bools:
        assert data.ahead is not None
        unlike = self._after_long_gaps(data) | self._in_unseen_season(data)
        return super()._outside(data, index) | unlike | np.isin(data.ahead.series, self._wild_series)

    @cached_property
    def _wild_series(self) -> Ints:
        """The series with a newer value that is beyond the training rows' range by more than its width."""
        known = history_of(self.training).values if self.newer else self.history.values
        width, values = np.ptp(known), self.history.values
        return np.unique(self.history.series[(values < known.min() - width) | (values > known.max() + width)])

    @cached_property
    def _intervals(self) -> ForecastIntervals:  # type: ignore[override]
        assert self.calibration is not None
        return ForecastIntervals.learn(
            self.fitted.candidate, self._held_out_forecasts, self.calibration.predicted
        )
