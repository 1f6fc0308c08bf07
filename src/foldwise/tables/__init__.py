"""Reading tables, giving their columns roles, and writing them back. Importing this doesn't import polars."""

from foldwise.tables.files.reading import read_table
from foldwise.tables.files.writing import check_output, write_results, write_table
from foldwise.tables.options import ReadOptions
from foldwise.tables.roles.declared import Roles
from foldwise.tables.schema import Schema
from foldwise.tables.table import Table
from foldwise.tables.training import TrainingRows

__all__ = [
    "ReadOptions",
    "Roles",
    "Schema",
    "Table",
    "TrainingRows",
    "check_output",
    "read_table",
    "write_results",
    "write_table",
]
