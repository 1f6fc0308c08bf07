"""Reading tables, giving their columns roles, and writing them back. Importing this doesn't import polars."""

from foldwise.tables.framing import Framing
from foldwise.tables.options import ReadOptions
from foldwise.tables.reading import read_table
from foldwise.tables.roles import Roles
from foldwise.tables.schema import Schema
from foldwise.tables.table import Table
from foldwise.tables.writing import write_csv, write_results

__all__ = ["Framing", "ReadOptions", "Roles", "Schema", "Table", "read_table", "write_csv", "write_results"]
