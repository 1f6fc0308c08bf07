"""Splitters: small values that divide a Data's rows into folds, and the draw of the test rows.

The spatial ones are in `foldwise.splitters.spatial`, which loads SciPy and so is imported only when used.
"""

from foldwise.splitters.cv import (
    as_splitter,
    domain_of,
    fold_column,
    for_other_rows,
    for_table,
    is_listed,
    make_folds,
)
from foldwise.splitters.defaults import random_counterpart
from foldwise.splitters.given import Predefined
from foldwise.splitters.holdout import Holdout, MonteCarlo
from foldwise.splitters.kfold import KFold
from foldwise.splitters.leave_out import LeaveGroupOut, LeaveOneOut, LeavePOut
from foldwise.splitters.parsing import SCHEMES, parse
from foldwise.splitters.protocol import Splitter
from foldwise.splitters.questions import question_by_roles, question_of
from foldwise.splitters.sealing import TestSplit, draw_test, plan_draw
from foldwise.splitters.temporal import Forward, TimeBlocks

__all__ = [
    "SCHEMES",
    "Forward",
    "Holdout",
    "KFold",
    "LeaveGroupOut",
    "LeaveOneOut",
    "LeavePOut",
    "MonteCarlo",
    "Predefined",
    "Splitter",
    "TestSplit",
    "TimeBlocks",
    "as_splitter",
    "domain_of",
    "draw_test",
    "fold_column",
    "for_other_rows",
    "for_table",
    "is_listed",
    "make_folds",
    "parse",
    "plan_draw",
    "question_by_roles",
    "question_of",
    "random_counterpart",
]
