"""What a notebook, a network drive and a table of several targets need."""

import errno
import os

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.cli import run
from foldwise.store.folder import StudyFolder

rng = np.random.default_rng(0)
TABLE = pl.DataFrame(rng.normal(size=(100, 4)), schema=["a", "b", "fat", "water"])
DATA = fw.Dataset(TABLE, "fat")


@pytest.mark.slow
def test_a_notebook_is_given_pictures_and_tables():
    evaluation = fw.evaluate(DATA, {"<near>": "knn:k=3,9"}, progress=False)
    selection = evaluation.select()
    for figure in (*map(selection.plot, selection.plots), selection.response("a").plot()):
        assert figure._repr_png_().startswith(b"\x89PNG")
    scores, comparison = evaluation.scores("mae"), selection.comparison
    assert scores.to_polars()["name", "score"].rows() == list(
        zip(evaluation.names, scores.score, strict=True)
    )
    assert comparison.to_polars()["difference"].to_list() == comparison.differences.tolist()
    for table in (scores, comparison):
        assert "<table" in table._repr_html_() and "&lt;near&gt; (k=9)" in table._repr_html_()
    with pytest.raises(fw.InputError, match="reported to a function"):
        fw.evaluate(DATA, "linear", progress=True)


def test_the_targets_of_a_table_with_copies_get_the_same_test_rows_and_folds():
    table = pl.concat([TABLE, TABLE[:20]])
    fat, water = (
        fw.Study(fw.Dataset(table, target, features="a:b"))
        .evaluate("linear")
        .predictions("linear")
        .to_polars()
        for target in ("fat", "water")
    )
    assert fat["row", "split"].equals(water["row", "split"]) and len(fat) < 110


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOTSUP, None])
def test_a_study_on_a_drive_without_locks_still_keeps_others_out(tmp_path, monkeypatch, code):
    def refuse(*arguments, **options):  # older releases of filelock turn ENOSYS into the second
        raise OSError(code, os.strerror(code)) if code else NotImplementedError()

    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    study = fw.Study(DATA, path=tmp_path / "study")
    with StudyFolder(tmp_path / "study").locked(), pytest.raises(fw.InputError, match=r"Another.*lock\.held"):
        study.evaluate("linear")
    study.evaluate("linear").select()
    assert fw.open_study(tmp_path / "study").to_dict()["selected"]["name"] == "linear"


@pytest.mark.slow
def test_by_takes_a_list_of_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.with_columns(wet=pl.col("water") > 0, high=pl.col("a") > 0).write_csv("t.csv")
    assert (
        run(
            [
                "select",
                "t.csv",
                "--target",
                "fat",
                "--model",
                "linear",
                "--by",
                "wet,high",
                "--jobs",
                "1",
                "--study",
                "s",
            ]
        )
        == 0
    )
    assert [scores["column"] for scores in fw.open_study("s").to_dict()["scores_by"]] == ["wet", "high"]
