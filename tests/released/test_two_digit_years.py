"""A study in which commit 96ca6f0 read the years 30 to 59 as 2030 to 2059. It made the folder by:

foldwise select summers.csv --target y --features date --model linear --study study
foldwise predict study summers.csv -o predicted.csv
"""

import shutil
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from foldwise.cli import run


def test_the_study_predicts_as_it_did(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "two-digit-years", tmp_path / "copy"))
    monkeypatch.setattr("sklearn.__version__", "1.9.1")  # under another, an untested study of then is refused
    assert run(["predict", "study", "summers.csv", "-o", "out.csv", "--rows", "training"]) == 0
    assert_frame_equal(pl.read_csv("out.csv").drop("novelty", "dissimilarity"), pl.read_csv("predicted.csv"))
