"""The chosen candidate's held-out predictions as a file, and the rows' own cells that go beside them."""

from io import BytesIO

import numpy as np

from foldwise.core.folds import Layout
from foldwise.core.predictions import Predictions
from foldwise.store.folder import StudyFolder
from foldwise.store.rows import get_columns, put_columns
from foldwise.tables.source_rows import SourceRows


def put_predictions(folder: StudyFolder, predictions: Predictions) -> str:
    layout, proba, mass = predictions.layout, predictions.proba, predictions.mass
    columns = {"row": layout.rows, "split": layout.split, "predicted": predictions.predicted[0]}
    columns |= {} if proba is None else {f"proba:{at}": each for at, each in enumerate(proba[0].T)}
    return put_columns(folder, "heldout", columns | ({} if mass is None else {"mass": mass[0]}))


def get_predictions(folder: StudyFolder, name: str) -> Predictions:
    """For listing, not for scoring: the splits have lost their repeats."""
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

    buffer, columns = BytesIO(), {f"column:{name}": each for name, each in rows.columns.items()}
    pl.DataFrame({"row": rows.positions, **columns}).write_parquet(
        buffer, compression="lz4", statistics=False
    )
    return folder.put("source", ".parquet", buffer.getbuffer())


def get_source(folder: StudyFolder, name: str) -> SourceRows:
    import polars as pl

    positions, *columns = pl.read_parquet(folder.get(name))
    return SourceRows(positions.to_numpy(), {each.name.removeprefix("column:"): each for each in columns})
