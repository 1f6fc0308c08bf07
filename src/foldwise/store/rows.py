"""Rows as Parquet, with the facts that give their numbers meaning as JSON."""

from collections.abc import Mapping
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.data import Data
from foldwise.core.question import Question
from foldwise.core.target_kinds import TARGET_KINDS
from foldwise.splitters.copies import COPIES
from foldwise.store.folder import StudyFolder

if TYPE_CHECKING:
    import polars as pl

_FACTS = ("target", "positive", "lonlat", "crs")


def put_columns(folder: StudyFolder, stem: str, columns: Mapping[str, NDArray[Any]]) -> str:
    import polars as pl

    typed = {name: values.tolist() if values.dtype == object else values for name, values in columns.items()}
    return put_frame(folder, stem, pl.DataFrame(typed))


def put_frame(folder: StudyFolder, stem: str, frame: "pl.DataFrame") -> str:
    """Store a frame as Parquet, and return its file's name."""
    buffer = BytesIO()
    frame.write_parquet(buffer, compression="lz4", statistics=False)
    return folder.put(stem, ".parquet", buffer.getbuffer())


def get_columns(folder: StudyFolder, name: str) -> dict[str, NDArray[Any]]:
    import polars as pl

    return {column.name: column.to_numpy() for column in pl.read_parquet(folder.get(name))}


def put_data(folder: StudyFolder, stem: str, data: Data) -> dict[str, Any]:
    """Store the rows, and return the manifest's entry for them."""
    return {
        "file": put_columns(folder, stem, _columns(data)),
        "features": list(data.features),
        "levels": {name: list(levels) for name, levels in data.levels.items()},
        "classes": list(data.classes),
        "kind": data.declared_kind and data.declared_kind.name,
        "question": data.question.to_dict(),
        **{fact: getattr(data, fact) for fact in _FACTS},
    }


def get_data(folder: StudyFolder, entry: Mapping[str, Any]) -> Data:
    columns = get_columns(folder, entry["file"])
    X = np.empty((len(columns["target"]), len(entry["features"])))
    for position, name in enumerate(entry["features"]):
        X[:, position] = columns[f"predictor:{name}"]
    others = {
        name.partition(":")[2]: values for name, values in columns.items() if name.startswith("column:")
    }
    return Data(
        X=X,
        y=columns["target"],
        features=tuple(entry["features"]),
        levels={name: tuple(levels) for name, levels in entry["levels"].items()},
        classes=tuple(entry["classes"]),
        declared_kind=TARGET_KINDS.get(entry["kind"]),
        question=Question(**entry["question"]),
        weights=columns.get("weights"),
        groups=columns.get("groups"),
        time=columns.get("time"),
        coords=np.column_stack([columns["x"], columns["y"]]) if "x" in columns else None,
        columns={name: values for name, values in others.items() if name == COPIES},
        efforts={name: values for name, values in others.items() if name != COPIES},
        **{fact: entry[fact] for fact in _FACTS},
    )


def _columns(data: Data) -> dict[str, NDArray[Any]]:
    roles = {"target": data.y, "weights": data.weights, "groups": data.groups, "time": data.time}
    if data.coords is not None:
        roles |= {"x": data.coords[:, 0], "y": data.coords[:, 1]}
    return {
        **{role: values for role, values in roles.items() if values is not None},
        **{f"predictor:{name}": data.X[:, position] for position, name in enumerate(data.features)},
        **{f"column:{name}": values for name, values in {**data.efforts, **data.columns}.items()},
    }
