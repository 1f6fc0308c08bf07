"""Coded checks on an evaluation. Each finding carries its evidence and a remedy."""

from foldwise.findings.case import Case, Finding
from foldwise.findings.classes import never_predicted, rare_class, small_test_set
from foldwise.findings.duplicates import duplicate_rows
from foldwise.findings.leak import target_leak
from foldwise.findings.residuals import error_runs, missed_extremes
from foldwise.findings.scores import after_test, grid_edge, no_skill, overfitting
from foldwise.findings.undeclared import undeclared_structure

__all__ = ["Case", "Finding", "after_test", "check"]

# Those that put the estimate itself in doubt come first.
_CHECKS = (
    target_leak,
    duplicate_rows,
    undeclared_structure,
    no_skill,
    rare_class,
    never_predicted,
    overfitting,
    grid_edge,
    missed_extremes,
    error_runs,
    small_test_set,
)


def check(case: Case) -> list[Finding]:
    """Everything that is worth a look, the most serious first. Only training rows are read."""
    found = [finding for each in _CHECKS for finding in each(case)]
    # A field's number gives its crop away, but the cure is to declare the groups, not to drop the column.
    groups = [each.evidence["columns"] for each in found if each.code == "undeclared-groups"]
    return [each for each in found if each.code != "target-leak" or each.evidence["predictors"] not in groups]
