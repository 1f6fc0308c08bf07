"""A seal as a manifest's entry and its files."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.question import Question
from foldwise.splitters.region import Region
from foldwise.store import format_1
from foldwise.store.folder import StudyFolder
from foldwise.store.row_hashes import RowHashes
from foldwise.store.rows import get_columns, put_columns
from foldwise.store.seal import Ids, Seal

_FACTS = ("target", "design", "located", "column")


def put_seal(folder: StudyFolder, seal: Seal) -> dict[str, Any]:
    """Store a seal, and return its manifest entry. Absent ids follow the table's rows, without hashes."""
    assert isinstance(seal.rows, RowHashes) and not isinstance(seal.test_table, str)
    columns = {name: np.pad(hashes, (0, len(seal.absent))) for name, hashes in _as_columns(seal.rows).items()}
    columns["set"] = np.concatenate([seal.sets, np.array(list(seal.absent.values()), dtype=np.int8)])
    if seal.ids is not None:
        columns["id"] = np.array([*seal.ids.values.tolist(), *seal.absent], dtype=object)
    test_table = seal.test_table and {"file": put_columns(folder, "seal", _as_columns(seal.test_table))}
    return {
        "file": put_columns(folder, "seal", columns),
        "rows": len(seal.sets),
        "id": seal.ids and seal.ids.column,
        "shared_roles": list(seal.shared_roles),
        "test_table": test_table,
        "question": seal.question and seal.question.to_dict(),
        "region": asdict(seal.region),
        **{name: getattr(seal, name) for name in _FACTS},
    }


def get_seal(folder: StudyFolder, entry: Mapping[str, Any]) -> Seal:
    stored = get_columns(folder, entry["file"])
    n_rows = entry["rows"]
    test_table = entry["test_table"]
    columns = {name: values[:n_rows] for name, values in stored.items()}
    absent = zip(stored.get("id", ())[n_rows:], stored["set"][n_rows:].tolist(), strict=True)
    if isinstance(test_table, dict):
        test_table = _from_columns(get_columns(folder, test_table["file"]))
    return Seal(
        sets=columns["set"],
        rows=format_1.Digests(entry["prints"], columns.get("target_hash"), columns.get("row_hash"))
        if "prints" in entry
        else _from_columns(columns),
        ids=Ids(entry["id"], columns["id"]) if "id" in columns else None,
        absent=dict(absent),
        shared_roles=tuple(entry["shared_roles"]),
        test_table=test_table,
        question=entry["question"] and Question(**entry["question"]),
        region=Region(**entry["region"]),
        **{name: entry[name] for name in _FACTS},
    )


def _as_columns(rows: RowHashes) -> dict[str, NDArray[Any]]:
    parts = {"hash": rows.cells, "rank": rows.ranks}
    return {f"{kind}:{name}": hashes for kind, columns in parts.items() for name, hashes in columns.items()}


def _from_columns(columns: Mapping[str, NDArray[Any]]) -> RowHashes:
    cells, ranks = (
        {name.removeprefix(kind): hashes for name, hashes in columns.items() if name.startswith(kind)}
        for kind in ("hash:", "rank:")
    )
    return RowHashes(cells, ranks)
