"""The last step: fit the chosen model to all training rows, and score it once on the sealed ones."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np

from foldwise import running
from foldwise.data import Data
from foldwise.errors import InputError, counted, listing
from foldwise.fingerprint import fingerprint
from foldwise.folds import Folds
from foldwise.inference import estimate_test
from foldwise.metrics import Metric, applicable
from foldwise.metrics.own import OwnMetric
from foldwise.models import Candidate, FittedCandidate
from foldwise.models.identity import identity
from foldwise.models.target import effort_of
from foldwise.predictions import Predictions
from foldwise.result import strict
from foldwise.selection.trial import at_threshold, headline
from foldwise.splitters.roles import independent_units
from foldwise.store.folder import digest_of
from foldwise.store.key import TestKey
from foldwise.store.record import Record
from foldwise.store.rows import fit_digest, unordered_digest
from foldwise.workflow.fitted import describe_gaps

if TYPE_CHECKING:
    from foldwise.geometry.applicability import Applicability

NO_TEST_SET = "This study has no test set; report its estimate, or start a study with a test size above 0."


@dataclass(frozen=True, eq=False)
class Finalist:
    """All that it takes to make the chosen model."""

    candidate: Candidate
    threshold: float | None
    data: Data
    settings: running.RunSettings

    @cached_property
    def used(self) -> Data:
        """The training rows, with only the columns that the model reads."""
        offset = self.candidate.source.offset
        effort = {} if offset is None else {offset: effort_of(self.candidate.source, self.data)}
        return replace(self.data.keep(self.candidate.features), columns=effort)  # type: ignore[arg-type]

    def key(self, rows: Data | None) -> TestKey:
        """Matches for two selections that make the same model, whatever it was called or compared with."""
        made_by = fingerprint(identity(self.candidate, self.settings.seed)) or uuid4().hex
        some = self.fitted.predict(self.data.take(np.arange(0, len(self.data), len(self.data) // 100 + 1)))
        return TestKey(
            model=digest_of([made_by, self._cutoff, fit_digest(self.used)]),
            test_rows="" if rows is None else unordered_digest(rows),
            predictions=strict(
                np.nan_to_num(some.predicted[0] if some.proba is None else some.proba[0, :, 0]).tolist()
            ),
        )

    @property
    def _cutoff(self) -> tuple[float, int] | None:
        return None if self.threshold is None else (self.threshold, int(self.data.positive))

    @cached_property
    def fitted(self) -> FittedCandidate:
        return running.fit(self.candidate, self.data, self.settings)

    def area(self, folds: Folds | None, weights: dict[str, float] | None) -> "Applicability | None":
        from foldwise.geometry.applicability import find_applicability

        return find_applicability(self.used, folds, weights=weights) if self.candidate.features else None

    def test(
        self, rows: Data | None, metric: Metric, key: TestKey, scoring: str, record: Record, *, reopen: bool
    ) -> None:
        """Score the model on `rows` and record it, unless that has been done. The caller holds the lock."""
        from foldwise.report.summaries import summarise

        if rows is None:
            raise InputError(NO_TEST_SET)
        if record.tested(key, scoring):
            return
        record.check_open(key, self.candidate.name, reopen=reopen)
        record.open_test(key, self.candidate.name)
        result, (scored, predictions) = self.scored(rows, metric)
        record.close_test(key, scoring, result, dict(strict(summarise(scored, predictions))))

    def scored(self, rows: Data, metric: Metric) -> tuple[dict[str, Any], tuple[Data, Predictions]]:
        predictions = at_threshold(self.data, self.fitted.predict(rows), self.threshold)
        whole = rows, _widened(predictions, rows)
        usual = (_positive_or_not(rows), predictions) if len(self.data.classes) == 2 else whole

        def scored(each: Metric) -> tuple[Data, Predictions]:
            return whole if each.name in ("error", "accuracy") else usual

        interval = estimate_test(
            metric, *scored(metric), seed=self.settings.seed or 0, **independent_units(rows)
        )
        scores = {each.name: headline(each, *scored(each)) for each in (*applicable(usual[0]), metric)}
        result = {
            **{name: getattr(interval, name) for name in ("low", "high", "method", "reason")},
            "score": scores[metric.name],
            "metrics": scores,
            "selection": self.candidate.name,
            "rows": len(rows),
            "notes": [*describe_gaps(rows.X, self.used, least=0.5), *_new_classes(rows, self.data)],
        }
        return strict(result), usual


def scoring_key(metric: Metric, data: Data) -> str:
    """Tells apart the ways in which one model can be tested; a metric's name alone doesn't."""
    own = (
        [fingerprint(metric.function) or uuid4().hex, metric.reads] if isinstance(metric, OwnMetric) else None
    )
    return digest_of([metric.name, own, int(data.positive)])


def _positive_or_not(rows: Data) -> Data:
    """A third class among the test rows must not turn two-class metrics into their multiclass namesakes."""
    return replace(rows, y=np.where(rows.y < 2, rows.y, 1 - rows.positive), classes=rows.classes[:2])


def _new_classes(rows: Data, training: Data) -> list[str]:
    known = len(training.classes)
    if len(rows.classes) == known:
        return []
    others = ", and as not positive in the other metrics" if known == 2 else ""
    return [
        f"No training row has the class of {counted(int(np.sum(rows.y >= known)), 'test row')} "
        f"({listing(rows.classes[known:])}); each counts as an error{others}."
    ]


def _widened(predictions: Predictions, rows: Data) -> Predictions:
    """A class that only the test rows have gets no probability, and the lowest rank."""

    def pad(values: Any, fill: float) -> Any:
        if values is None:
            return None
        return np.pad(
            values, [(0, 0), (0, 0), (0, len(rows.classes) - values.shape[2])], constant_values=fill
        )

    return replace(predictions, proba=pad(predictions.proba, 0), decision=pad(predictions.decision, -np.inf))
