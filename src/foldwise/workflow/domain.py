"""Reading the domain as carefully as the table itself."""

from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.data import Data, HasData, as_data
from foldwise.errors import InputError
from foldwise.tables import read_table
from foldwise.tables.names import find


def resolve_domain(domain: Any, dataset: Data | HasData) -> Floats | None:
    """Any kind of domain as an (m, 2) array in the dataset's coordinates; None stays None.

    A table's coordinates are the columns named like the dataset's own, or else plainly named as x and y.
    """
    if domain is None:
        return None
    from foldwise.geometry.domain import checked_coords, coordinate_columns, is_table

    data = as_data(dataset)
    if data.coords is None:
        raise InputError("A domain is compared with where the rows are; name the table's coordinate columns.")
    if is_table(domain):
        table = read_table(domain)
        own = getattr(getattr(dataset, "roles", None), "coords", None) or ()
        names = [match for name in own if (match := find(name, table.names))]
        names = names if len(names) == 2 else coordinate_columns(list(table.names))
        domain = np.column_stack([table.column(name, expect="number").checked().numbers() for name in names])
    return checked_coords(domain, data)
