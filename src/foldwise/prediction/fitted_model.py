"""The chosen model, fitted: the one way from a table's row to a prediction."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from foldwise import running
from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data, Label
from foldwise.core.errors import InputError, counted
from foldwise.core.fingerprint import fingerprint
from foldwise.core.forecasts import as_forecasts
from foldwise.core.notes import Note
from foldwise.core.predictions import Predictions
from foldwise.maps.layers import RasterSource, find_layers
from foldwise.models import FittedCandidate
from foldwise.models.identity import identity
from foldwise.models.target import count_negative
from foldwise.prediction import raster_map
from foldwise.prediction.area import Area, AreaCheck
from foldwise.prediction.calibration_rows import Calibration, unvalidated_codes
from foldwise.prediction.forecasts import Forecasts
from foldwise.prediction.future_rows import naming_columns
from foldwise.prediction.intervals import PredictionIntervals, check_level, why_too_few
from foldwise.report.notes import sentences, worded
from foldwise.selection.threshold import apply_threshold
from foldwise.tables import ReadOptions, Schema
from foldwise.tables.options import texts

PREDICTION_LEVEL = 0.9
_NO_HORIZON = (
    "This model was chosen without a horizon, so it doesn't forecast from a series' past; select again with "
    "time= and horizon= (--time, --horizon), or use predict."
)
_SAMPLED_ROWS = 100


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class FittedModel:
    """Predicts for a path, a pandas or polars frame, or an array, read as the training table was.

    `Selection.fit` and a stored study's `fit` return one. Use it for new rows, and ask `outside_area`
    which of them the estimate doesn't speak for.

    Columns are matched by name. An array holds all the training predictors in their order, or, where the
    model uses fewer, just its `features`. A row in which every predictor is missing gets no prediction.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> model = fw.evaluate(kelp, ["logistic"]).select().fit()
        >>> stations = [[-0.5, 11.0], [9.0, 4.0]]  # temp_anomaly and nitrate
        >>> print(model.predict(stations), model.outside_area(stations))
        ['healthy' 'degraded'] [False  True]
    """

    fitted: FittedCandidate
    schema: Schema
    threshold: float | None
    training: Data  # from `Candidate.narrowed`
    area: Area | None
    calibration: Calibration | None  # None for classes, or if a stored study kept none
    seed: int
    origin: str | None = None  # `learned_from`, unless that is the training rows

    @property
    def learned_from(self) -> str:
        """Which rows it was fitted to, in words."""
        return self.origin or f"the {counted(len(self.training), 'training row')}"

    @property
    def estimator(self) -> Any:
        """A scikit-learn estimator that gives this model's answers, for partial dependence and the like.

        It passes on the steps and attributes of the estimator that was fitted, which is its `inner`.
        """
        from foldwise.prediction.adapter import ClassifierAdapter, RegressorAdapter

        return (ClassifierAdapter if self.classes else RegressorAdapter)(self)

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that it reads as predictors, in order."""
        return self.training.features

    @property
    def classes(self) -> tuple[Label, ...]:
        """The order of `predict_proba`'s columns."""
        return self.training.classes

    def predict(self, rows: object, options: ReadOptions | None = None) -> NDArray[Any]:
        """A class (at the selection's threshold) or a value for every row, in order; None or NaN for none.

        Args:
            rows: A path, a frame or an array.
            options: How to read a file, where it differs from the training table.
        """
        return self._answers(self.read(rows, options))[0]

    def predict_proba(self, rows: object, options: ReadOptions | None = None) -> Floats:
        """Each row's probabilities, with a column for each of `classes`. For presences it is the suitability.

        Args:
            rows: A path, a frame or an array.
            options: How to read a file, where it differs from the training table.
        """
        proba = self._answers(self.read(rows, options))[1]
        if proba is None:
            raise InputError(f"The model {self.fitted.candidate.name} gives no probabilities; use predict.")
        return proba

    def predict_interval(
        self, rows: object, level: float = PREDICTION_LEVEL, options: ReadOptions | None = None
    ) -> Floats:
        """A low and a high for every row, between which its value lies with probability `level`.

        They are learned from held-out errors, so they hold for what the folds stood for: new rows, groups,
        places or dates. A row gets NaN if it has no prediction, or if too few held-out rows were of its
        kind: it has a new category or group, lacks a predictor that they had, or lies far outside the area.
        `gaps` says which.

        Args:
            rows: A path, a frame or an array.
            options: How to read a file, where it differs from the training table.
            level: The share of values that an interval should hold.
        """
        if reason := self.why_no_interval(level):
            raise InputError(f"There are no prediction intervals: {reason}.")
        data = self.read(rows, options)
        return self.intervals_for(data, self._answers(data)[0], level)

    def why_no_interval(self, level: float = PREDICTION_LEVEL) -> str | None:
        """Why `predict_interval` would refuse this level, with the remedy; None if it wouldn't.

        Args:
            level: The share of values that an interval should hold.
        """
        check_level(level)
        if self.classes:
            return f"they are for numbers, and {self.training.target!r} holds classes; use its probabilities"
        if self.calibration is None:
            return (
                "an earlier foldwise made this study, and kept no held-out predictions; run `foldwise "
                "select` on it again, with --replace if it has been tested"
            )
        too_few = why_too_few(self.calibration.count, self.calibration.noun, level)
        return too_few or self._intervals.why_too_alike(level)

    def outside_area(self, rows: object, options: ReadOptions | None = None) -> Bools:
        """Which rows are further from the training rows than held-out ones were, in anything that it reads.

        Args:
            rows: A path, a frame or an array.
            options: How to read a file, where it differs from the training table.
        """
        return self._outside(self.read(rows, options))

    def columns(
        self, rows: object, options: ReadOptions | None = None, *, level: float = PREDICTION_LEVEL
    ) -> dict[str, NDArray[Any]]:
        """All the columns that `foldwise predict` writes, by name.

        They are the prediction, each class's probability or the suitability, `outside_area`, `low` and `high`
        where there are intervals, `novelty`, and the `dissimilarity` index.

        Args:
            rows: A path, a frame or an array.
            options: How to read a file, where it differs from the training table.
            level: The share of values that an interval should hold.
        """
        return self.columns_for(self.read(rows, options), level)

    def forecast(self, level: float = PREDICTION_LEVEL) -> Forecasts:
        """With a horizon: every series at every lead, as a table.

        A model with predictors that change from step to step needs their values, so give those to `predict`.

        Args:
            level: The share of values that an interval should hold.
        """
        rows = self.next_rows()
        columns = self.columns_for(rows, level)
        notes = [*self.notes_on_rows(rows, level), *self.notes_on_predictions(columns["predicted"])]
        return Forecasts(naming_columns(rows, self.schema), columns, sentences(notes))

    def with_observations(self, rows: object, options: ReadOptions | None = None) -> "FittedModel":
        """With a horizon: the same fit, forecasting from the last step of these newer rows.

        Args:
            rows: A path or a frame, with the target, the time and any series. A row replaces one that the
                model had for the same step.
            options: How to read a file, where it differs from the training table.
        """
        raise InputError(_NO_HORIZON)

    def predict_raster(
        self,
        rasters: RasterSource,
        path: str | os.PathLike[str],
        *,
        bands: str | Sequence[str] | None = None,
        level: float = PREDICTION_LEVEL,
        at: Mapping[str, Any] | None = None,
        study_area: Any = None,
        options: ReadOptions | None = None,
        n_jobs: int | None = -1,
        progress: running.Progress | None = None,
    ) -> raster_map.RasterMap:
        """Write a GeoTIFF with a band for each of `columns`. A cell that lacks any layer has no prediction.

        Args:
            rasters: A file, a folder or a list, with a layer named like each predictor.
            path: The file to write. It appears whole or not at all.
            bands: Only these, which is quicker.
            level: Of the intervals.
            at: One value for every cell, for a column that has no layer.
            study_area: A polygon or its file. The cells beyond it get no prediction.
            options: More values that are `missing`.
            n_jobs: Cores to use; -1 for all.
            progress: Called with what is running, the cells done and the cells in all.
        """
        layers = find_layers(rasters)
        raster_map.check_map_path(path, layers)
        wanted = texts(bands) or None
        predictor = raster_map.CellPredictor(
            self, layers, level=level, bands=wanted, at=at, study_area=study_area, options=options
        )
        tags = {"target": self.training.target, "model": self.fitted.candidate.name}
        tags |= {"fingerprint": self.fingerprint, "rows": "all" if self.origin else "training"}
        if self.schema.effort in predictor.at:
            tags["effort"] = str(predictor.at[self.schema.effort])
        tags |= {"level": f"{level:g}"} if {"low", "high"} & set(predictor.bands) else {}
        return raster_map.write_map(predictor, path, tags, n_jobs=n_jobs, progress=progress, worded=worded)

    def gaps(self, rows: object, options: ReadOptions | None = None) -> list[str]:
        """A sentence for each predictor that is missing, or has a category new to the model, in some rows.

        It also says which rows get no 90% interval, and why.

        Args:
            rows: A path, a frame or an array.
            options: How to read a file, where it differs from the training table.
        """
        data = self.read(rows, options)
        return sentences(self.notes_on_rows(data))

    def __repr__(self) -> str:
        return f"<FittedModel: {self.fitted.candidate.name}, from {self.learned_from}>"

    def read(self, rows: object, options: ReadOptions | None = None) -> Data:
        """Rows to predict, as the methods that end in `_for` take them."""
        return self.schema.read(rows, options)

    def next_rows(self) -> Data:
        """With a horizon: every series at every lead, as rows that it can predict."""
        raise InputError(_NO_HORIZON)

    def to_score(self, rows: Data, only: Ints | None = None) -> Data:
        """Labelled rows, or `only` some, as it is scored on them. A forecast has several entries for each."""
        return rows if only is None else rows.take(only)

    def nearest_predictions(self, rows: Data) -> Floats:
        """For each labelled row of numbers, the nearest that it comes to the row's value."""
        return np.asarray(self.predictions_for(rows).predicted[0])

    def expected_growth(self, rows: Data) -> Floats:
        """For each labelled row, how many times larger than in validation its error may well be."""
        return np.ones(len(rows))

    def held_out_values(self) -> Floats:
        """The targets that its calibration has the predictions of."""
        assert self.calibration is not None
        return self.training.y[self.calibration.rows]

    @cached_property
    def examples(self) -> Data:
        """What it was fitted to: the training rows or, with a horizon, the forecasts of them."""
        return as_forecasts(self.training)

    def gaps_in(self, data: Data, *, least: float = 0.0) -> list[Note]:
        """Gaps in no more than the share `least` of the rows go unmentioned."""
        roles = sorted(self.fitted.candidate.term_roles - {"groups"})
        notes = []
        columns = {
            **dict(zip(data.features, data.X.T, strict=True)),
            **{self.schema.role_name(role): getattr(data, role) for role in roles},
        }
        for name, values in columns.items():
            missing = int(np.isnan(values).reshape(len(data), -1).any(axis=1).sum())
            if missing > least * len(data):
                notes.append(Note("predictor-missing", name=name, count=missing, rows=len(data)))
            unseen = int(np.sum(values == len(data.levels[name]))) if name in data.levels else 0
            if unseen > least * len(data):
                notes.append(Note("predictor-has-new-category", name=name, count=unseen, rows=len(data)))
        for name, is_new in self.area_check.new_factor_levels(data).items():
            if (unseen := int(is_new.sum())) > least * len(data):
                notes.append(Note("predictor-has-new-category", name=name, count=unseen, rows=len(data)))
        for term, undefined in self.fitted.undefined_terms(data):
            if (count := int(undefined.sum())) > least * len(data):
                notes.append(Note("term-undefined", term=term, count=count, rows=len(data)))
        if (unknown := int(self.area_check.unknown_groups(data).sum())) > least * len(data):
            name = self.schema.role_name("groups")
            notes.append(Note("groups-unknown", name=name, count=unknown, rows=len(data)))
        if (single := int(self.area_check.in_unvalidated_groups(data).sum())) > least * len(data):
            notes.append(Note("groups-unvalidated", count=single, rows=len(data)))
        return notes

    @cached_property
    def area_check(self) -> AreaCheck:
        """Says which rows lie outside the area of applicability, and why."""
        return AreaCheck(self.fitted.candidate, self.training, self.area)

    def predictions_for(self, data: Data) -> Predictions:
        """The predictions for rows that the schema has read, made just as validation rows' were."""
        return apply_threshold(self.training, running.predict(self.fitted, data), self.threshold)

    def intervals_for(
        self, data: Data, predicted: Floats, level: float, outside: Bools | None = None
    ) -> Floats:
        """Prediction intervals for rows that the schema has read, unless `why_no_interval`.

        They are NaN for the rows that `notes_on_intervals` counts. `outside`, if known, saves a search.
        """
        outside = self._outside(data) if outside is None else outside
        withheld = np.any([self.blank_rows(data), *self._withheld(data, level, outside)], axis=0)
        weighed = np.zeros(len(data), dtype=bool)
        if data.weights is not None and self.training.weights is not None:
            weighed = np.isfinite(data.weights) & (data.weights > 0)
        bounds = self._intervals.around(np.where(withheld | weighed, np.nan, predicted), data, level, outside)
        if (weighed := weighed & ~withheld).any():
            rows = np.flatnonzero(weighed)
            bounds[rows] = self._weighed_intervals.around(
                predicted[rows], data.take(rows), level, outside[rows]
            )
        return bounds

    def notes_on_rows(self, data: Data, level: float = PREDICTION_LEVEL) -> list[Note]:
        """What to say beside its predictions of these rows."""
        return [*self.gaps_in(data), *self.notes_on_intervals(data, level)]

    def notes_on_predictions(self, predicted: NDArray[Any]) -> list[Note]:
        """How many of these are below 0, of a number that never was."""
        if negative := count_negative(self.training, predicted):
            return [Note("predicted-negative", count=negative, among=int(np.sum(~np.isnan(predicted))))]
        return []

    def notes_on_intervals(self, data: Data, level: float = PREDICTION_LEVEL) -> list[Note]:
        """How many rows get a prediction but no interval, for each reason."""
        if self.why_no_interval(level):
            return []
        predicted = ~self.blank_rows(data)
        group, random, category, gaps, far = (
            int((rows & predicted).sum()) for rows in self._withheld(data, level)
        )
        notes = [
            Note("no-interval-for-group", count=group),
            Note("no-interval-for-random-group", count=random),
            Note("no-interval-for-category", count=category),
            Note("no-interval-for-gaps", count=gaps),
            Note("no-interval-for-far-rows", count=far),
        ]
        return [note for note in notes if note.arguments["count"]]

    def held_out_intervals(self, level: float) -> tuple[Data, Floats, Floats]:
        """Rows that were held out, their predictions and their intervals, unless `why_no_interval`."""
        return self._intervals.rows, self._intervals.predicted, self._intervals.around_held_out(level)

    def columns_for(
        self, data: Data, level: float = PREDICTION_LEVEL, only: Sequence[str] | None = None
    ) -> dict[str, NDArray[Any]]:
        """The output columns for these rows. With `only`, the costly ones among the others are skipped."""

        def wanted(*names: str) -> bool:
            return only is None or not set(names).isdisjoint(only)

        predicted, proba = self._answers(data)
        columns = self.training.kind.output_columns(predicted, proba, self.classes, self.training.positive)
        index = self._dissimilarity(data) if wanted("dissimilarity") else None
        if wanted("outside_area"):
            columns["outside_area"] = self._outside(data, index)
        if wanted("low", "high") and not self.why_no_interval(level):
            columns["low"], columns["high"] = self.intervals_for(
                data, predicted, level, columns.get("outside_area")
            ).T
        if wanted("novelty"):
            columns["novelty"] = np.where(self.blank_rows(data), np.nan, self.area_check.novelty(data))
        return columns if index is None else columns | {"dissimilarity": index}

    @cached_property
    def fingerprint(self) -> str:
        """Equal for the same model from the same rows, whatever it was called or compared with."""
        data, candidate = self.training, self.fitted.candidate
        coding = data.features, sorted(data.levels.items()), data.classes, candidate.labels(data)
        cutoff = None if self.threshold is None else (self.threshold, int(data.positive))
        horizon = [data.question.horizon] if data.question.horizon else []
        digest = fingerprint(
            [identity(candidate, self.seed), cutoff, coding, candidate.values_read(data), *horizon]
        )
        return digest or uuid4().hex  # what can't be compared counts as different

    @cached_property
    def sample_predictions(self) -> list[float]:
        """The predictions of evenly spaced training rows, to check another fit against."""
        rows = self.examples.take(np.arange(0, len(self.examples), len(self.examples) // _SAMPLED_ROWS + 1))
        predictions = self.fitted.predict(rows)
        values = (
            predictions.predicted[0]
            if predictions.proba is None
            else predictions.proba[0, np.arange(len(rows)), rows.y]
        )
        return list(np.nan_to_num(values, posinf=0, neginf=0).tolist())

    def _answers(self, data: Data) -> tuple[NDArray[Any], Floats | None]:
        blank = self.blank_rows(data)
        if blank.any():  # another row stands in, since an estimator may refuse these
            source = self.examples if blank.all() else data
            data = source.take(np.where(blank, np.argmin(blank), np.arange(len(blank))))
        predictions = self.predictions_for(data)
        predicted = (
            np.array(self.classes)[predictions.predicted[0]] if self.classes else predictions.predicted[0]
        )
        proba = None if predictions.proba is None else np.asarray(predictions.proba[0])
        if blank.any():
            predicted = np.where(blank, np.array(None if self.classes else np.nan), predicted)
            proba = None if proba is None else np.where(blank[:, None], np.nan, proba)
        return predicted, proba

    def blank_rows(self, data: Data) -> Bools:
        """The rows that get no prediction: those that lack their inputs, or in which a term has no value."""
        blank = self.lacks_inputs(data)
        for _, undefined in self.fitted.undefined_terms(data):
            blank |= undefined
        return blank

    def lacks_inputs(self, data: Data) -> Bools:
        """The rows without any predictor, or without what its rate is multiplied by."""
        training, candidate = self._training_table, self.fitted.candidate
        blank = candidate.lacks_effort(data)
        if len(training.levels) == len(training.features) and np.isnan(training.X).all(axis=1).any():
            return blank  # having no predictor was a category in training, as for a tick box
        return np.asarray(blank | np.isnan(candidate.table(data).X).all(axis=1))

    def _withheld(self, data: Data, level: float, outside: Bools | None = None) -> list[Bools]:
        """The rows whose errors too few held-out rows stand for: by group, category, gaps and distance."""
        area = self.area_check
        X = data.keep(self.features).X
        new_category = np.isfinite(X) & np.greater_equal(X, self._new_category_codes)
        of_new_group = area.unknown_groups(data) | area.in_unvalidated_groups(data)
        of_new_kind = [
            of_new_group,
            area.in_unvalidated_random_groups(data) & ~of_new_group,
            np.any([new_category.any(axis=1), *area.new_factor_levels(data).values()], axis=0),
            self._intervals.unvalidated_gaps(data, level),
        ]
        far = ~np.any(of_new_kind, axis=0)
        if outside is not None:
            far &= outside
        if far.any():
            far[far] = area.far_outside(data.take(np.flatnonzero(far)))
        return [*of_new_kind, far]

    @cached_property
    def _new_category_codes(self) -> Floats:
        """The groups of random effects are judged apart."""
        is_label = [name in self.fitted.candidate.group_labels for name in self.features]
        return np.where(is_label, np.inf, unvalidated_codes(self.training))

    def _dissimilarity(self, data: Data) -> Floats | None:
        index = self.area_check.dissimilarity(data)
        return None if index is None else np.where(self.blank_rows(data), np.nan, index)

    def _outside(self, data: Data, index: Floats | None = None) -> Bools:
        return self.blank_rows(data) | self.area_check.outside(data, index)

    @cached_property
    def _training_table(self) -> Data:
        return self.fitted.candidate.table(self.examples)

    @cached_property
    def _weighed_intervals(self) -> PredictionIntervals:
        assert self.calibration is not None
        candidate = self.fitted.candidate
        return PredictionIntervals.learn(candidate, self.training, self.calibration, self.seed, weighed=True)

    @cached_property
    def _intervals(self) -> PredictionIntervals:
        assert self.calibration is not None
        return PredictionIntervals.learn(self.fitted.candidate, self.training, self.calibration, self.seed)
