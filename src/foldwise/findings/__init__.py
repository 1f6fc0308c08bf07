"""Coded checks on an evaluation. Each finding carries its evidence and a remedy."""

from collections.abc import Callable, Sequence

from foldwise.core.arrays import Ints
from foldwise.findings.classes import never_predicted, rare_class, small_test_set
from foldwise.findings.concentration import concentrated_loss
from foldwise.findings.dispersion import overdispersed
from foldwise.findings.duplicates import duplicate_rows
from foldwise.findings.finding import Finding, ValidatedModel
from foldwise.findings.further_rows import on_further_rows
from foldwise.findings.geography import no_better_than_distance
from foldwise.findings.leak import target_leak
from foldwise.findings.reach import domain_out_of_reach, few_clusters
from foldwise.findings.residuals import error_runs, missed_extremes
from foldwise.findings.scores import after_test, grid_edge, no_skill, overfitting
from foldwise.findings.series import known_ahead, own_past
from foldwise.findings.undeclared import refit_for_undeclared_structure
from foldwise.results.result import UntestedResult

__all__ = [
    "Finding",
    "ValidatedModel",
    "after_test",
    "check",
    "on_further_rows",
    "refit_for_undeclared_structure",
]


def check(
    model: ValidatedModel,
    result: UntestedResult,
    undeclared: Sequence[Finding],
    describe: Callable[[Ints], list[str]],
    subgroups: Sequence[Finding] = (),
) -> list[Finding]:
    """Everything that is worth a look, starting with what puts the estimate in doubt. Nothing is fitted.

    `undeclared` is what `refit_for_undeclared_structure` found, `subgroups` what `failed_subgroups` did, and
    `describe` names training rows.
    """
    # Forecasts rightly repeat their rows, err in runs, tend to the mean, and train on other times.
    is_forecast = model.data.ahead is not None
    findings = [
        *target_leak(model),
        *own_past(model),
        *known_ahead(result),
        *(() if is_forecast else duplicate_rows(model)),
        *undeclared,
        *few_clusters(result),
        *domain_out_of_reach(result),
        *concentrated_loss(model, describe),
        *no_skill(model, result),
        *no_better_than_distance(model, result),
        *subgroups,
        *rare_class(model),
        *never_predicted(model),
        *(() if is_forecast else overfitting(model, result)),
        *grid_edge(model, result),
        *overdispersed(model.overdispersion),
        *(() if is_forecast else (*missed_extremes(model), *error_runs(model))),
        *small_test_set(model.rows, result["rows"]["test"]),
    ]
    # A group's id can determine the target; the remedy is then to declare the groups, not to drop it.
    groups = [finding.evidence["columns"] for finding in findings if finding.code == "undeclared-groups"]
    return [
        finding
        for finding in findings
        if finding.code != "target-leak" or finding.evidence["predictors"] not in groups
    ]
