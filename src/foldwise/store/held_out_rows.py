"""The chosen candidate's held-out predictions as a file, and the rows' own cells that go beside them."""

import numpy as np

from foldwise.core.folds import Layout
from foldwise.core.predictions import Predictions
from foldwise.store.folder import StudyFolder
from foldwise.store.rows import get_columns, put_columns, put_frame
from foldwise.tables.source_rows import SourceRows


def put_predictions(folder: StudyFolder, predictions: Predictions) -> str:
    layout = predictions.layout
    proba = predictions.proba
    mass = predictions.mass
    columns = {"row": layout.rows, "split": layout.split, "predicted": predictions.predicted[0]}
    if proba is not None:
        columns |= {f"proba:{at}": values for at, values in enumerate(proba[0].T)}
    if mass is not None:
        columns["mass"] = mass[0]
    return put_columns(folder, "heldout", columns)


def get_predictions(folder: StudyFolder, name: str) -> Predictions:
    """Stored held-out predictions, to list but not to score: their splits have lost their repeats."""
    columns = get_columns(folder, name)
    proba = [values for column, values in columns.items() if column.startswith("proba:")]
    sizes = np.bincount(columns["split"])
    return Predictions(
        layout=Layout(columns["row"], np.append(0, np.cumsum(sizes)), np.zeros_like(sizes)),
        predicted=columns["predicted"][None],
        proba=np.column_stack(proba)[None] if proba else None,
        mass=columns["mass"][None] if "mass" in columns else None,
    )


def put_source(folder: StudyFolder, rows: SourceRows) -> str:
    import polars as pl

    columns = {f"column:{name}": cells for name, cells in rows.columns.items()}
    return put_frame(folder, "source", pl.DataFrame({"row": rows.positions, **columns}))


def get_source(folder: StudyFolder, name: str) -> SourceRows:
    import polars as pl

    positions, *columns = pl.read_parquet(folder.get(name))
    return SourceRows(
        positions.to_numpy(), {column.name.removeprefix("column:"): column for column in columns}
    )
