"""From a choice to the frozen value that is reported, stored and tested."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from foldwise import findings
from foldwise.analyses.classical_intervals import check_interval, classical_interval
from foldwise.analyses.learning_curve import is_affordable
from foldwise.analyses.permutation import check_permutations, permutation_test
from foldwise.analyses.random_splits import score_on_random_folds
from foldwise.core.limits import SUBGROUPS
from foldwise.core.question import LEAD
from foldwise.evidence.selection_evidence import evidence_for
from foldwise.findings.subgroups import failed_subgroups
from foldwise.metrics.own import OwnMetric
from foldwise.models.storable import storage_notes
from foldwise.report.notes import sentences
from foldwise.selection.held_out import HeldOut
from foldwise.selection.subgroups import scores_by
from foldwise.store.analysed import Analysed, SourceCells, digest_of_cells
from foldwise.store.key import TestKey, scoring_key
from foldwise.tables.options import texts
from foldwise.workflow import summary
from foldwise.workflow.division import Division
from foldwise.workflow.examination import Examination

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Requested:
    """The analyses that run only when asked for."""

    nested: bool = False
    permutations: int = 0
    learning_curve: bool | None = None
    intervals: tuple[str, ...] = ()
    by: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, *, intervals: str | Sequence[str] = (), by: str | Sequence[str] = (), **others: Any
    ) -> "Requested":
        """The analyses from options as users give them, where one name may stand for a list of one."""
        return cls(intervals=texts(intervals), by=texts(by), **others)

    def columns(self, division: Division) -> list[str]:
        """The table's columns to score by. A forecast is always scored by its series, and by lead."""
        dataset, by = division.dataset, list(self.by)
        if dataset.data.question.horizon is not None:
            by = [name for name in by if name != LEAD]
            if (term := division.training.data.group_term) and len(term.labels) <= SUBGROUPS.most:
                by.insert(0, term.column)
        return list(dict.fromkeys(map(dataset.column_name, by)))

    def check(self, division: Division) -> None:
        """Refuse now what would otherwise fail only after the fitting."""
        for column in self.columns(division):
            division.subgroups(column)
        if self.permutations:
            check_permutations(self.permutations, division.training.data)
        for method in self.intervals:
            check_interval(method, division.training.data)


def analyse(
    examination: Examination,
    requested: Requested,
    *,
    on_training: HeldOut | None,
    command: str | None,
    to_store: bool,
) -> Analysed:
    """Run every analysis that a result holds, and fit the final model. Nothing after this fits.

    `on_training` has every candidate's predictions of its own training rows, if those were asked for.
    """
    division, choice = examination.division, examination.choice
    by = requested.columns(division)
    result = summary.summarise(examination, _analyses(examination, requested, by), on_training, command)
    if to_store:
        result["notes"] += sentences(storage_notes([choice.candidate]))
    model = examination.model
    evidence = evidence_for(
        examination.procedure,
        choice,
        model,
        area=examination.applicability,
        responses=examination.leading_responses,
        rasters=division.dataset.rasters,
    )
    test_rows = division.test_rows(model.schema)
    return Analysed(
        result=result,
        key=TestKey.of(model, test_rows),
        scoring=scoring_key(choice.metric, choice.held_out.data, choice.tuned_for),
        sources=division.sources,
        left_out_digest=division.left_out_digest,
        has_own_metric=isinstance(choice.metric, OwnMetric),
        has_test_table=division.test_table is not None,
        evidence=partial(_at_hand, evidence),
        schema=partial(_at_hand, model.schema),
        model=partial(_at_hand, model),
        metrics=partial(_at_hand, (choice.metric, choice.tuned_for)),
        held_out=partial(_at_hand, (choice.held_out.data, choice.predictions)),
        training_cells=partial(_source_cells, division, by, test=False),
        test_rows=partial(_at_hand, test_rows),
        test_cells=partial(_source_cells, division, by, test=True),
        further_rows=partial(division.further_rows, model.schema),
    )


def _at_hand(value: T) -> T:
    """A part that is already computed. Unlike a lambda, this lets an analysed selection be pickled."""
    return value


def _analyses(examination: Examination, requested: Requested, by: list[str]) -> summary.Analyses:
    procedure, choice = examination.procedure, examination.choice
    subgroups = [examination.subgroups(column) for column in by]
    leads = [] if choice.held_out.data.ahead is None else [examination.subgroups(LEAD)]
    with_curve = is_affordable(choice) if requested.learning_curve is None else requested.learning_curve
    shuffles = requested.permutations
    validated = summary.validated_model(choice, procedure.seed)
    jobs: list[Callable[[], Any]] = [
        examination.work_ahead,
        partial(score_on_random_folds, procedure, choice),
        partial(findings.refit_for_undeclared_structure, validated, partial(procedure.rescore, choice)),
    ]
    _, random_folds, undeclared = examination.run_all(jobs)
    return summary.Analyses(
        random_folds=random_folds,
        learning_curve=examination.learning_curve if with_curve else None,
        nested=examination.nested if requested.nested else None,
        permutation=permutation_test(procedure, choice, shuffles) if shuffles else None,
        intervals=[classical_interval(procedure, choice, method) for method in requested.intervals],
        scores_by=[scores_by(choice, column, procedure.seed) for column in (*leads, *subgroups)],
        failed_subgroups=list(failed_subgroups(choice, subgroups)),
        undeclared=undeclared,
    )


def _source_cells(division: Division, by: list[str], *, test: bool) -> SourceCells:
    shown = division.source_rows(test=test)
    id_column = division.dataset.id_column
    return SourceCells(
        shown=shown,
        stored=division.source_rows(test=test, only=by),
        digest=digest_of_cells(shown, id_column),
        id_column=id_column,
    )
