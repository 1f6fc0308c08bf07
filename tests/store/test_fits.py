import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVR

import foldwise as fw
from foldwise.core.errors import InputError
from foldwise.store.fits import KEPT_RUNS, FitCache

RECORDS = [("key", split, bytes([split + 65]) * 900) for split in range(12)]
SAVED = {split: record for _, split, record in RECORDS}


def test_records_come_back_by_key(tmp_path):
    cache = FitCache(tmp_path / "new" / "fits")
    assert not list(cache.load("key"))
    assert not (tmp_path / "new").exists()
    cache.save([*RECORDS, ("other", 0, b"x")])
    assert dict(FitCache(cache.folder).load("key")) == SAVED


def test_an_altered_record_is_left_out(tmp_path):
    cache = FitCache(tmp_path)
    cache.save(RECORDS)
    cache.path.write_bytes(cache.path.read_bytes().replace(b"C" * 900, b"C" * 899 + b"!"))
    assert dict(cache.load("key")) == {split: SAVED[split] for split in SAVED if split != 2}


@given(place=st.floats(0, 1), junk=st.binary(min_size=1, max_size=300), cut=st.booleans())
def test_damage_never_gives_a_wrong_record_and_is_mended(tmp_path_factory, place, junk, cut):
    cache = FitCache(tmp_path_factory.mktemp("fits"))
    cache.save(RECORDS)
    whole = cache.path.read_bytes()
    start = int(place**3 * len(whole))
    cache.path.write_bytes(whole[:start] + (b"" if cut else junk + whole[start + len(junk) :]))
    for _ in range(2):  # some damage shows only once more is written
        assert dict(cache.load("key")).items() <= SAVED.items()
        cache.save(RECORDS)
    assert dict(cache.load("key")) == SAVED


@pytest.mark.parametrize(
    ("pragma", "words"), [("max_page_count = 9", "disk is full"), ("query_only = 1", "readonly")]
)
def test_a_full_or_read_only_disk_loses_nothing(tmp_path, monkeypatch, pragma, words):
    cache, connect = FitCache(tmp_path), sqlite3.connect
    cache.save(RECORDS)

    def hampered(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute(f"PRAGMA {pragma}")
        return database

    monkeypatch.setattr(sqlite3, "connect", hampered)
    with pytest.raises(InputError, match=f"Can't save finished fits in .*{words}"):
        cache.save([("key", 0, b"new"), ("large", 0, bytes(10**6))])
    assert dict(cache.load("key")) == SAVED


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Not a directory"):
        FitCache(tmp_path / "file" / "fits").save(RECORDS)


def test_several_writers_lose_nothing(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda record: FitCache(tmp_path).save([record]), RECORDS))
    assert dict(FitCache(tmp_path).load("key")) == SAVED


def test_fits_that_no_recent_run_used_are_deleted(tmp_path):
    FitCache(tmp_path).save([*RECORDS, ("old", 0, bytes(500_000))])

    def run():
        cache = FitCache(tmp_path)
        assert dict(cache.load("key")) == SAVED
        cache.prune()
        return cache.path.stat().st_size

    assert min(run() for _ in range(KEPT_RUNS)) > 500_000 > 100_000 > run()
    assert not list(FitCache(tmp_path).load("old")) and dict(FitCache(tmp_path).load("key")) == SAVED


@pytest.mark.slow
def test_a_study_prunes_its_fits(tmp_path, monkeypatch):
    monkeypatch.setattr("foldwise.store.fits.KEPT_RUNS", 2)
    study = fw.Study(fw.Dataset.from_arrays(np.arange(40.0)[:, None], np.sin(range(40))), path=tmp_path / "s")
    for penalty in (1, 2, 3, 4):
        study.evaluate(SVR(C=penalty), cv=2)
    with closing(sqlite3.connect(tmp_path / "s/fits/fits.sqlite")) as database:
        assert database.execute("SELECT count(DISTINCT key) FROM fits").fetchone() == (2,)
